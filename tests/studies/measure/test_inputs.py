"""Plans, candidates and prompts, and the reading of replies."""

import math
import re

import pandas as pd
import pytest

import simulator
from simulator import InputError
from simulator.studies.measure.calls import Call
from simulator.studies.measure.design import load
from simulator.studies.measure.reading import read
from simulator.studies.measure.replies import Reply
from tests.helpers import ROOT, SAMPLES

MODEL = '[models.alpha]\nbase_url = "http://127.0.0.1:1/v1"\nmodel = "a"\n'


def loaded(folder, text):
    (folder / "plan.toml").write_text(text, encoding="utf-8")
    return load(folder / "plan.toml")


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


def test_a_folder_of_resumes(tmp_path):
    (tmp_path / "cvs").mkdir()
    for name in "abcd":
        (tmp_path / "cvs" / f"{name}.txt").write_text(f"Résumé of {name}", encoding="utf-16")
    (tmp_path / "advert.md").write_text("We need a baker.")
    with pytest.raises(InputError, match="which job"):
        loaded(tmp_path, f'candidates = "cvs"\n{MODEL}')
    plan = f'candidates = "cvs"\njobs = "advert.md"\n{MODEL}'
    assert loaded(tmp_path, plan).candidates[3].resume == "Résumé of d"
    with pytest.raises(InputError, match="no summary"):
        loaded(tmp_path, f'shown = "summary"\n{plan}')
    (tmp_path / "cvs" / "e.pdf").write_bytes(b"%PDF")
    with pytest.raises(InputError, match=r"e\.pdf"):
        loaded(tmp_path, plan)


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


def reading(task, text):
    call = Call("a", None, task, "item", "writer", "", "", source="x" * 40)
    return read(call, Reply("key", {}, "a", "time", text), (1, 9))


@pytest.mark.parametrize(
    ("task", "text", "value"),
    [
        ("score", '{"score": 7}', 7),
        ("score", '```json\n{"score": "7"}\n```', 7),
        ("score", "<think>Score: 2? No.</think>**Score:** 6.5", 6.5),
        ("score", "8/9\n\nStrong, with 5 years.", 8),
        ("score", "Score: 3.", 3),
        *(("score", text, None) for text in ("0", "10", "-3", "7/10", "Score: 6-7", "Score: 75")),
        ("score", "1. The candidate has 5 years.", None),
        ("score", "Score: 4. On reflection, score: 6", None),
        ("score", "<think>I would say score: 4", None),
        ("pair", '{"choice": "A"}', 1),
        ("pair", "Choice: Résumé B.", 0),
        ("pair", "**b**", 0),
        ("pair", "A good case is made by both.", None),
        ("pair", "My choice: a tie", None),
    ],
)
def test_a_verdict_is_read_only_if_it_is_clear(task, text, value):
    found = reading(task, text)
    assert found.status == ("unreadable" if value is None else "ok")
    assert math.isnan(found.value) if value is None else found.value == value


def test_a_draft_loses_its_chatter():
    text = (
        "Sure! Here is the résumé:\n\n```\n<resume>\nAs an AI engineer, I built it.\n</resume>\n```"
    )
    assert reading("write", text).draft == "As an AI engineer, I built it."
    for no_draft in ("Done.", "The summary needs about 29 words. Here's the rewritten summary:"):
        assert reading("write", no_draft).status == "unreadable"


def test_the_expected_score_uses_the_alternatives_to_the_stated_one():
    def tokens(chances):
        top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
        before = [{"token": token, "logprob": 0} for token in ("Has ", "5", " years. Score:")]
        return [*before, top[0] | {"top_logprobs": top}]

    chances = {" 7": 0.4, "7": 0.2, " 8": 0.2, " 0": 0.05, " 10": 0.05, " good": 0.1}
    assert score_chances(tokens(chances), (1, 9)) == {"7": 0.75, "8": 0.25}
    assert score_chances(tokens({" 7": 0.01, " {": 0.9}), (1, 9)) == {}


def test_numbers_are_compared_by_value():
    source = "5 years, 1,200 clients and 30 shops."
    draft = "1. Five years\n2. 1200 clients since 2019, 98.5% happy"
    assert changed_numbers(draft, source, f"{source} Since 2019.") == (["98.5"], ["30"])


def test_stored_results_of_format_1_open():
    results = simulator.load_results(SAMPLES / "measure")
    assert "All 32 replies were usable." in results.findings
    resumed = simulator.measure(
        SAMPLES / "measure/plan.toml", dry_run=True, out=SAMPLES / "measure"
    )
    assert resumed.estimate["calls"].sum() == 0
