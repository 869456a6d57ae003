"""The sidebar. Each control sets scenario keys; the library decides whether they are allowed."""

import re
from typing import Any

import streamlit as st

from simulator.common.errors import InputError
from simulator.scenario.loading import load_scenario
from simulator.scenario.registry import EMPLOYER_RULES
from simulator.scenario.schema import BASELINE, Scenario, known_names
from simulator.scenario.sources import bundled_names

OWN_PANEL = "my-panel"


def as_text(text: str) -> str:
    """Streamlit reads Markdown; a user's names must stay text."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


class Form:
    """Applies each control's keys in turn, and shows a complaint right under the control."""

    def __init__(self, source: str) -> None:
        self.source, self.scenario, self.is_valid = source, load_scenario(source), True

    def set(self, changes: dict[str, Any]) -> None:
        try:
            self.scenario = load_scenario(self.scenario, changes)
        except InputError as error:
            st.error(as_text(str(error)))
            self.is_valid = False

    def dial(self, widget: Any, label: str, key: str, **more: Any) -> None:
        *sections, name = key.split(".")
        owner = getattr(self.scenario, sections[0]) if sections else self.scenario
        present = getattr(owner, name)
        if "options" in more:
            more["index"] = more["options"].index(present)
        else:
            more["value"] = present
        meaning = f"{type(owner).model_fields[name].description} (`{key}`)"
        value = widget(label, help=meaning, key=f"{self.source}/{key}", **more)
        self.set({} if value == present else {key: value})


def sidebar(first: str) -> Scenario | None:
    """The scenario that the controls describe, or None while one of them is wrong."""
    form = Form(st.selectbox("Scenario", list(dict.fromkeys([first, *bundled_names()]))))
    share = {"min_value": 0.0, "max_value": 1.0, "step": 0.01}
    widest = max(1.0, form.scenario.evidence.cross_model)
    label = "Liking for other models' text (0 own style, 1 as measured)"
    form.dial(st.slider, label, "evidence.cross_model", **share | {"max_value": widest})
    form.dial(st.number_input, "Strength of the bias", "evidence.strength", step=0.25)
    form.dial(st.slider, "How fast applicants switch", "applicants.revision_rate", **share)
    form.dial(st.slider, "How fast employers switch", "employers.revision_rate", **share)
    form.dial(st.selectbox, "What employers follow", "employers.rule", options=list(EMPLOYER_RULES))
    _policies(form)
    form.dial(st.number_input, "Replicates", "replicates", step=1)
    return form.scenario if form.is_valid else None


def _policies(form: Form) -> None:
    scenario, key = form.scenario, form.source
    offered = scenario.default_arms()
    first = offered if len(offered) <= 2 else offered[-1:]
    chosen = st.multiselect("Policies", offered, first, key=f"{key}/policies")
    if scenario.arms.keys() & set(chosen):
        st.caption("A combination is shown beside each of its parts.")
    kept = {n: p.model_dump() for n, p in scenario.policies_in([BASELINE, *chosen]).items()}
    form.set({"policies": kept, "arms": {n: p for n, p in scenario.arms.items() if n in chosen}})

    judges = known_names(scenario.evidence.data, scenario.models).judges
    if panel := st.multiselect("A panel of your own", judges, key=f"{key}/panel"):
        vote = st.radio("It decides by", ["majority", "mean"], horizontal=True)
        own = {"kind": "panel", "judges": panel, "vote": vote}
        if vote == "majority" and len(panel) % 2 == 0:
            labels = {"mean": "the mean score", "first": "the first judge"}
            own["ties"] = st.radio("A tie goes to", list(labels), format_func=labels.__getitem__)
        form.set({f"policies.{OWN_PANEL}": own})

    names = [name for name, policy in form.scenario.policies.items() if not policy.every_arm]
    start = st.number_input(
        "Policies start in round",
        value=None,
        step=1,
        placeholder="as in the scenario",
        key=f"{key}/start",
    )
    if start is not None:
        form.set({f'policies."{name}".start': start for name in names})
    is_new = len(chosen) + bool(panel) > 1
    if is_new and st.checkbox("Also try them together", key=f"{key}/together"):
        form.set({"arms.together": names})
