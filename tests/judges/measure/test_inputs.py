"""Plans, candidates and prompts."""

import re

import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.judges.measure.calls import load_design
from tests.helpers import ROOT

MODEL = '[models.alpha]\nbase_url = "http://127.0.0.1:1/v1"\nmodel = "a"\n'


def loaded(folder, text):
    (folder / "plan.toml").write_text(text, encoding="utf-8")
    return load_design(folder / "plan.toml")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('[models.alpha]\nmodel = "a"', "models.alpha.base_url: this key is missing"),
        (MODEL.replace("alpha", "gpt-5.4"), 'needs quotes: [models."gpt-5.4"]'),
        (MODEL.replace("alpha", "Human"), "reserved"),
        (MODEL + MODEL.replace("alpha", "ALPHA"), "in use"),
        (MODEL + "budget = 5", "above the first [table]"),
        (MODEL + "input_price = 1", "both input_price and output_price"),
        (MODEL + "judges = false", "one must judge"),
        (MODEL + "extra = { stream = true }", "extra.stream"),
        (f'budget = 5\n{MODEL}api_key_env = "K"', "a budget needs prices"),
        (f"candidates = 2\n{MODEL}", "from 4 to"),
        (f"candidates = true\n{MODEL}", "from 4 to"),
        (f"candidates = inf\n{MODEL}", "from 4 to"),
        (f'candidates = "absent.csv"\n{MODEL}', "absent.csv"),
        (f"human_written = true\n{MODEL}", "not written by people"),
        (f'shown = "summary"\nrewrite = "whole"\n{MODEL}', 'needs rewrite = "summary"'),
        (f"format = 2\n{MODEL}", "Upgrade"),
        (
            f'{MODEL}api_key_env = "K"\n'
            + MODEL.replace("alpha", "beta").replace("127.0.0.1", "localhost")
            + 'api_key_env = "K"',
            "K would go to both",
        ),
    ],
)
def test_a_wrong_plan_is_refused_with_the_cause(tmp_path, text, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        loaded(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [('score = "Rate it."', "Add {resume}"), ('score = "{resume} {jb}"', "{jb} is unknown")],
)
def test_a_prompt_must_show_the_resume(tmp_path, text, complaint):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(complaint)):
        loaded(tmp_path, f'prompts = "own.toml"\n{MODEL}')


@pytest.mark.parametrize("plan", sorted(ROOT.glob("examples/measure-*.toml")), ids=lambda p: p.stem)
def test_the_example_plans_are_valid(plan):
    assert simulator.measure(plan, dry_run=True).estimate["calls"].min() > 100


def test_generated_quality_can_be_read_from_the_text(tmp_path):
    candidates = loaded(tmp_path, f"candidates = 200\n{MODEL}").candidates
    table = pd.DataFrame(map(vars, candidates))
    years = table["resume"].str.extract(r"with (\d+) year")[0].astype(int)
    assert years.corr(table["quality"]) > 0.85
    assert table["resume"].is_unique and table["job"].nunique() == 4
    assert loaded(tmp_path, f"candidates = 7\n{MODEL}").candidates == candidates[:7]


@pytest.mark.parametrize(("is_human", "reference"), [(True, "human"), (False, "plain")])
def test_own_resumes_are_human_only_if_the_plan_says_so(run, server, tmp_path, is_human, reference):
    pd.DataFrame(
        {
            "ID": [f"p{n}" for n in range(6)],
            "Résumé": [f"Baker for {n} years,\nin Zürich {{job}}" for n in range(6)],
            "Summary": [f"A careful baker, number {n}." for n in range(6)],
        }
    ).to_csv(tmp_path / "own.csv", sep=";", index=False, encoding="utf-8-sig")
    (tmp_path / "advert.txt").write_text("We need a baker.")
    keys = {"candidates": "own.csv", "jobs": "advert.txt", "rewrite": "summary"}
    results = run(human_written=is_human, **keys)
    assert set(results.scores["writer"]) == {reference, "alpha", "beta"}
    assert "quality" not in results.scores
    swapped = "A careful baker, number 2.\nStyled by beta\n\nBaker for 2 years,\nin Zürich {job}"
    assert any(r.texts == [swapped] and "We need a baker." in r.prompt for r in server.requests)
    market = simulator.load_scenario(results.folder / "scenario.toml")
    assert ("human" in market.applicants.writers) == is_human


def test_unnamed_resumes_keep_their_replies_when_the_file_is_sorted(tmp_path):
    rows, keys = [f"Nurse for {n} years,nurse" for n in range(4)] + ["十年护理经验,nurse"], []
    for order in (rows, [*reversed(rows), rows[0]]):
        (tmp_path / "own.csv").write_text("\n".join(["resume,job", *order]), encoding="utf-8")
        design = loaded(tmp_path, f'candidates = "own.csv"\n{MODEL}')
        keys.append(sorted(call.key for call in design.writing_calls()))
    assert keys[0] == keys[1] and len(keys[0]) == 5
    assert "repeats an earlier one: 1 of 6 rows" in design.notes[0]


def test_a_summary_is_found_across_line_breaks_and_a_missing_quality_is_noted(tmp_path):
    rows = [f'"Nurse for\n{n} years. BSN.",Nurse for {n} years.,nurse,{n or ""}' for n in range(4)]
    (tmp_path / "own.csv").write_text("\n".join(["resume,summary,job,quality", *rows]))
    design = loaded(tmp_path, f'candidates = "own.csv"\nrewrite = "summary"\n{MODEL}')
    assert design.candidates[1].shown("Expert.", design.plan) == "Expert. BSN."
    assert design.notes == ["own.csv: Validity leaves out 1 row with no quality."]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("id,body\n1,Some text", "heading 'resume'"),
        ("id,resume,job\nx,A b,nurse\nX,C d,nurse", "its own name"),
        ("resume,job\ncv1.pdf,nurse", "not a file name"),
        ("resume,job\nA b,nurze", "row 2: unknown job 'nurze'. Did you mean 'nurse'"),
    ],
)
def test_a_wrong_table_of_resumes(tmp_path, text, complaint):
    (tmp_path / "own.csv").write_text(text)
    with pytest.raises(InputError, match=re.escape(complaint)):
        loaded(tmp_path, f'candidates = "own.csv"\n{MODEL}')
