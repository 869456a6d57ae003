"""Models whose names suggest one vendor are linked, and the report says so."""

import pandas as pd
import pytest

from simulator.judges.calibrate.request import vendors_by_name
from tests.helpers import finding, row

KIN = ["gemini-2.5-pro", "gemma-3-27b"]
GRID = pd.DataFrame(0.0, [*KIN, "o3"], [*KIN, "o3", "human"])
GRID.loc[KIN, KIN] = 1
GRID = GRID.assign(n=500).reset_index(names="judge")


@pytest.mark.parametrize(
    "groups",
    [
        [["gpt-4o", "openai:o3-mini", "GPT35"], ["us.anthropic.claude-v2:1", "Opus 4"]],
        [["deepseek-r1-distill-llama-70b"], ["meta-llama/Llama-3-8B", "llama3.1:8b"]],
        [["Mixtral-8x7B", "ministral-3b", "mistral_large"], ["olmo2"], ["human"]],
        [["acme-large", "api/acme_small"], ["zenith-1"]],
        [["model-a"], ["model-b"], ["m1"], ["m2"], ["openai/alpha"], ["openai/beta"]],
        [["arm-1"], ["arm-2"], ["human"]],
    ],
)
def test_which_names_are_linked(groups):
    vendors = pd.Series(vendors_by_name([name for group in groups for name in group]))
    assert [list(kin.index) for _, kin in vendors.groupby(vendors, sort=False)] == groups


def test_a_bias_for_the_vendors_text_is_no_writer_effect(fit):
    linked = fit(GRID, matrix="lift")
    for term, size in (("self", 1), ("vendor", 1), ("writer", 0)):
        found = row(linked.tastes, term=term, name=KIN[0])["estimate"]
        assert found == pytest.approx(size, abs=1e-6)
    assert "gemma-3-27b (google)" in linked.notes[0]
    assert "--family gemini-2.5-pro=other" in linked.notes[0]
    parted = fit(GRID, matrix="lift", families={KIN[0]: "other"})
    assert "vendor" not in set(parted.tastes["term"]) and not parted.notes


def test_judges_of_one_vendor_cannot_show_a_writer_effect(fit):
    said = finding(fit(GRID[:2], matrix="lift"), "best_writer")
    assert "a vendor's liking for its own models" in said and "not self-preference" not in said
