"""The address holds every setting, and each widget shows and changes its part of it."""

from typing import Any

import streamlit as st

from simulator.common.errors import InputError
from simulator.explorer.display import as_text
from simulator.explorer.settings import KEYS, Setting

HELD = "address"


def read() -> None:
    """Once in each run. The address may come from a link, a reload or the Back button."""
    st.session_state[HELD] = {key: st.query_params.get_all(key) for key in st.query_params}


def held() -> dict[str, list[str]]:
    """The most recent change comes last."""
    parameters: dict[str, list[str]] = st.session_state[HELD]
    return parameters


def change(changes: dict[str, list[str]]) -> None:
    """The whole address is written, since after quick clicks the browser's copy is behind."""
    kept = {key: texts for key, texts in held().items() if key not in changes}
    st.session_state[HELD] = {key: texts for key, texts in (kept | changes).items() if texts}
    st.query_params.from_dict(held())


def forget(prefix: str) -> None:
    change({key: [] for key in held() if key.startswith(prefix)})


def value_of(setting: Setting, prefix: str = "") -> tuple[Any, str]:
    """Its value, and a warning if the address gave one that is not possible."""
    try:
        texts = held().get(prefix + setting.name)
        return setting.parse(texts) if texts else setting.default, ""
    except InputError as error:
        return setting.default, str(error)


def widget(setting: Setting, prefix: str = "", kind: Any = None, **more: Any) -> Any:
    """Show the setting with its meaning, and return its value."""
    key, (value, warning) = prefix + setting.name, value_of(setting, prefix)
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value
    usual, arguments = _widget_for(setting)
    (kind or usual)(
        as_text(setting.label),
        key=key,
        on_change=lambda: change({key: setting.texts(st.session_state[key])}),
        **arguments | more,
    )
    if setting.meaning:
        key_name = f" ({KEYS[setting.name]})" if setting.group and setting.name in KEYS else ""
        st.caption(as_text(setting.meaning + key_name))
    if warning and setting.group:  # Other choices lapse in ordinary use, as when a policy goes.
        st.warning(as_text(warning))
    return value


def _widget_for(setting: Setting) -> tuple[Any, dict[str, Any]]:
    default, (least, most) = setting.default, setting.ends
    if isinstance(default, bool):
        return st.checkbox, {}
    if isinstance(default, list):
        return st.multiselect, {"options": list(setting.options), "placeholder": "None"}
    if isinstance(default, str):
        shown = dict(setting.options)
        if setting.group:  # The side panel is too narrow for a menu of sentences.
            return st.radio, {"options": list(shown), "format_func": lambda v: as_text(shown[v])}
        return st.selectbox, {"options": list(shown), "format_func": shown.get}
    ends = {"min_value": least, "max_value": most}
    if isinstance(default, int):
        return st.number_input, ends | {"step": 1}
    if most > 10:
        return st.number_input, ends | {"step": 0.25, "format": "%g"}
    return st.slider, ends | {"step": 0.005, "format": "%g"}
