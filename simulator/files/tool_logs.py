"""The nested logs of evaluation tools, as flat rows with our own headings.

Each layout is taken from its tool: Inspect 0.3's JSON logs, promptfoo's output of version 3 as
JSON or JSONL, and the judgements of Arena-Hard-Auto 0.1 and 2.0.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from simulator.common.errors import InputError

Record = dict[str, Any]
UNNAMED = "(baseline)"  # Arena-Hard 0.1 does not say whom each model met.
# Inspect's own conversion, in lower case.
GRADES = {"c": 1, "p": 0.5, "i": 0, "n": 0, "yes": 1, "no": 0, "true": 1, "false": 0}
API = r":(chat|completion|responses|messages)(?=:)"  # promptfoo drops it from some providers' ids.
ALL_FAILED = "every call failed in this run, so nothing was graded."
MODEL_GRADED = r"rubric|g-eval|factuality|model-graded|relevance|context-"  # promptfoo's types.


def _first(frame: pd.DataFrame, *names: str) -> Any:
    """In each row, the first of these columns that is filled."""
    return frame.reindex(columns=list(names)).astype(object).bfill(axis=1).iloc[:, 0]


def _model(given: Any) -> str | None:
    """A name, a table that holds one, or a list of either, which votes as one judge."""
    if isinstance(given, list):
        return "+".join(str(_model(each)) for each in given)
    return given.get("model") if isinstance(given, dict) else given


def _grader(scorer: Record, run: Record, events: list[Record]) -> str | None:
    """The models that a scorer called. In a log without events, its model or that of its role."""
    name, params = scorer["scorer"], scorer.get("params", {})
    begun = [e for e in events if e["event"] == "span_begin" and e.get("type") == "scorer"]
    spans = {event["id"] for event in begun if event["name"] == name}
    calls = [e for e in events if e["event"] == "model" and e.get("span_id") in spans]
    if called := {call["model"] for call in calls}:
        return _model(sorted(called))
    role = params.get("model_role", "grader" if "model_graded" in name else None)
    of_role = (run.get("model_roles") or {}).get(role["name"] if isinstance(role, dict) else role)
    itself = run["model"] if "model_graded" in name or role else None  # If nobody else is named.
    return _model(params.get("model") or of_role or itself)


def _criteria(scorer: Record, scores: pd.DataFrame) -> list[str]:
    """The columns of a scorer's grades: a listed key of its dictionary, every key, or one value."""
    listed, own = f"{scorer['scorer']}.value.{scorer['name']}", f"{scorer['name']}.value"
    return [c for c in scores.columns if c == listed or c.startswith(f"{own}.")] or [own]


def _inspect(logs: list[Record]) -> pd.DataFrame:
    parts = []
    for log in logs:
        run, samples = log["eval"], log.get("samples") or []
        if samples and all(sample.get("error") for sample in samples):
            raise InputError(f"{ALL_FAILED} Fix the error that the log shows, and run it again.")
        if not samples or not (log.get("results") or {}).get("scores"):
            raise InputError(
                "this Inspect log has no scored samples. Run the evaluation to its end, with "
                "scoring and the logging of samples left on."
            )
        scores = pd.json_normalize([sample.get("scores") or {} for sample in samples], max_level=2)
        events = [event for sample in samples for event in sample.get("events", ())]
        for scorer in log["results"]["scores"]:
            for criterion in _criteria(scorer, scores):
                columns = {
                    "item": [f"{sample['id']}/{sample['epoch']}" for sample in samples],
                    "writer": run["model"],
                    "judge": _grader(scorer, run, events),
                    "score": [GRADES.get(str(v).lower(), v) for v in _first(scores, criterion)],
                    "criterion": criterion.replace(".value", ""),
                    "scorer": criterion.partition(".value")[0],  # For `--column judge=scorer`.
                }
                parts.append(pd.DataFrame(columns))
    rows = pd.concat(parts)
    return rows.dropna(subset="judge") if rows["judge"].notna().any() else rows


def _checks(result: Record) -> list[Record]:
    """If the writer's call failed, the checks that were planned, which have no score."""
    planned = [{"assertion": each} for each in result.get("testCase", {}).get("assert", ())]
    return list((result.get("gradingResult") or {}).get("componentResults", planned))


def _promptfoo(records: list[Record]) -> pd.DataFrame:
    results = [row for each in records for row in each.get("results", {}).get("results", [each])]
    keys = ("provider", "prompt", "testIdx", "testCase")
    checks = pd.json_normalize(
        [
            {"check": check, "result": number, "place": place, **{k: row.get(k) for k in keys}}
            for number, row in enumerate(results)
            for place, check in enumerate(_checks(row), start=1)
        ]
    )
    kinds = _first(checks, "check.assertion.type").fillna("").astype(str)
    checks = checks[kinds.str.contains(MODEL_GRADED)]
    is_failed = _first(checks, "check.metadata.graderError").eq(True)
    score = _first(checks, "check.score").mask(is_failed)
    # A check that needs no model also sets `error`, when a text does not pass it.
    errors = [row.get("error") for row in results if len(checks) or not row.get("gradingResult")]
    if score.isna().all() and (error := next(filter(None, errors), None)):
        raise InputError(f"{ALL_FAILED} Fix the error ({error.splitlines()[0]}), and run it again.")
    if checks.empty:
        raise InputError("no model graded this promptfoo run. Add a check such as llm-rubric.")
    places = ("check.assertion.provider", "testCase.options.provider")
    spellings = [f"{at}{key}" for at in places for key in ("", ".id", ".text", ".text.id")]
    judge = _first(checks, *spellings).replace(API, "", regex=True)
    if judge.notna().any():
        judge = judge.fillna("default grader")
    provider = checks["provider.id"].replace(API, "", regex=True)
    writer = _first(checks, "provider.label").replace("", None).fillna(provider)
    labels = writer.groupby(provider).unique()
    columns = {
        "item": checks["testIdx"].astype(str) + "/" + _first(checks, "prompt.label").astype(str),
        "writer": writer,
        "judge": judge.replace({key: own[0] for key, own in labels.items() if len(own) == 1}),
        "score": score,
        "criterion": checks["place"],  # Two checks may share a name.
    }
    return pd.DataFrame(columns).set_index(checks["result"])


def _arena_hard(records: list[Record]) -> pd.DataFrame:
    """The baseline is shown first in the first game, and second in the other."""
    rows = pd.DataFrame(records).explode("games")
    is_swapped = rows.groupby(level=0).cumcount().to_numpy() % 2 == 1
    baseline = _first(rows, "baseline").fillna(UNNAMED)
    columns = {
        "item": _first(rows, "uid", "question_id"),
        "judge": _first(rows, "judge"),
        "model_a": baseline.mask(is_swapped, rows["model"]),
        "model_b": rows["model"].mask(is_swapped, baseline),
        "winner": rows["games"].str.get("score"),
        "shown_first": "a",
    }
    return pd.DataFrame(columns)


# By the keys that tell a tool's records from any other's.
TOOLS: list[tuple[str, set[str], Callable[[list[Record]], pd.DataFrame]]] = [
    ("Inspect", {"eval", "samples"}, _inspect),
    ("Inspect", {"eval", "plan"}, _inspect),
    ("promptfoo", {"results", "config"}, _promptfoo),
    ("promptfoo", {"results", "evalId"}, _promptfoo),
    ("promptfoo", {"testIdx", "provider"}, _promptfoo),
    ("Arena-Hard", {"games", "model"}, _arena_hard),
]


def is_tool_log(record: Any) -> bool:
    return isinstance(record, dict) and any(record.keys() >= keys for _, keys, _ in TOOLS)


def flattened(records: list[Record]) -> tuple[pd.DataFrame, list[str]]:
    """The rows, indexed by their sample or result, and notes. A failed score is left empty."""
    tool, _, flatten = next(each for each in TOOLS if records[0].keys() >= each[1])
    try:
        rows = flatten(records).dropna(axis=1, how="all")
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"this is not a whole log of {tool} ({error!r}). Export it again."
        ) from None
    if "score" not in rows and "winner" not in rows:
        raise InputError(f"no grading in this {tool} run has a verdict. Check the judges' replies.")
    if "winner" in rows and (failed := rows["winner"].isna().sum()):
        note = f"Left out, since {tool} has no verdict: {failed:,} of {len(rows):,} gradings."
        return rows.dropna(subset="winner"), [note]
    return rows, []
