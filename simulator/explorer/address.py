"""The address holds every setting, and each widget shows and changes its part of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from simulator.common.errors import InputError
from simulator.explorer.display import as_text
from simulator.explorer.editing import Control, as_texts

HELD = "address"


def read() -> None:
    """Once in each run. The address may come from a link, a reload or the Back button."""
    st.session_state[HELD] = {key: st.query_params.get_all(key) for key in st.query_params}


def held(prefix: str = "") -> dict[str, list[str]]:
    pairs = st.session_state[HELD].items()
    return {key.removeprefix(prefix): texts for key, texts in pairs if key.startswith(prefix)}


def change(changes: dict[str, list[str]]) -> None:
    """The whole address is written, since after quick clicks the browser's copy is behind."""
    st.session_state[HELD] = {key: texts for key, texts in (held() | changes).items() if texts}
    st.query_params.from_dict(held())


def forget(prefix: str) -> None:
    change({prefix + key: [] for key in held(prefix)})


def choice(control: Control, kind: Any = None, **more: Any) -> Any:
    """A control that is no part of a scenario. Its value is the address's, if that is possible."""
    with suppress(InputError, KeyError):
        control = replace(control, value=control.parse(held()[control.key]))
    widget(control, lambda texts: change({control.key: texts}), kind, **more)
    return control.value


def widget(
    control: Control, on_change: Callable[[list[str]], None], kind: Any = None, **more: Any
) -> None:
    """It always shows the control's value, whatever was typed into it."""
    key, value, options = f"widget {control.key}", control.value, control.options
    usual: Any
    if isinstance(value, bool):
        usual = st.checkbox
    elif isinstance(value, list):
        usual, more = st.multiselect, {"options": list(options), "format_func": options.get}
        more["placeholder"] = "None"
    elif options:
        shown = {name: text if kind else as_text(text) for name, text in options.items()}
        usual, more = st.radio, {"options": list(options), "format_func": shown.get, **more}
        value = value if value in options else None
    else:  # A browser's own number box reads "0,5" as 5, and keeps a value that is out of range.
        usual, value = st.text_input, as_texts(value)[0]
    if st.session_state.get(key, ...) != value:
        st.session_state[key] = value
    (kind or usual)(
        as_text(control.label),
        key=key,
        on_change=lambda: on_change(as_texts(st.session_state[key])),
        **more,
    )
    if control.meaning:
        st.caption(as_text(control.meaning))
