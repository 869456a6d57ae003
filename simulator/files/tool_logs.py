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
GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0, True: 1, False: 0}  # Inspect's own conversion.
MODEL_GRADED = r"rubric|g-eval|factuality|model-graded|relevance|context-"  # promptfoo's types.


def _first(frame: pd.DataFrame, *names: str) -> Any:
    """In each row, the first of these columns that is filled."""
    return frame.reindex(columns=list(names)).astype(object).bfill(axis=1).iloc[:, 0]


def _model(given: Any) -> str | None:
    """A name, a table that holds one, or a list of either, which votes as one judge."""
    if isinstance(given, list):
        return "+".join(str(_model(each)) for each in given)
    return given.get("model") if isinstance(given, dict) else given


def _inspect(logs: list[Record]) -> pd.DataFrame:
    parts = []
    for log in logs:
        run, samples = log["eval"], pd.json_normalize(log["samples"], max_level=2)
        grader = _model((run.get("model_roles") or {}).get("grader"))
        for scorer in (log.get("results") or {}).get("scores", ()):
            # With no grader named, Inspect has the model grade itself.
            usual = (grader or run["model"]) if "model_graded" in scorer["scorer"] else None
            columns = {
                "item": samples["id"].astype(str) + "/" + samples["epoch"].astype(str),
                "writer": run["model"],
                "judge": _model(scorer.get("params", {}).get("model")) or usual,
                "score": _first(samples, f"scores.{scorer['name']}.value").map(
                    lambda value: GRADES.get(value, value)
                ),
                "criterion": scorer["name"],
            }
            parts.append(pd.DataFrame(columns))
    if not parts:
        raise InputError("this Inspect log has no scores. Finish the run, or run `inspect score`.")
    rows = pd.concat(parts, ignore_index=True)
    return rows.dropna(subset="judge") if rows["judge"].notna().any() else rows


def _promptfoo(records: list[Record]) -> pd.DataFrame:
    results = [row for each in records for row in each.get("results", {}).get("results", [each])]
    checks = pd.json_normalize(
        [
            {
                "check": check,
                **{k: row.get(k) for k in ("provider", "prompt", "testIdx", "testCase")},
            }
            for row in results
            for check in (row.get("gradingResult") or {}).get("componentResults", ())
        ]
    )
    kinds = _first(checks, "check.assertion.type").fillna("").astype(str)
    if (checks := checks[kinds.str.contains(MODEL_GRADED)]).empty:
        raise InputError("no model graded this promptfoo run. Add a check such as llm-rubric.")
    places = ("check.assertion.provider", "testCase.options.provider")
    judge = _first(
        checks, *(f"{at}{key}" for at in places for key in ("", ".id", ".text", ".text.id"))
    )
    writer = _first(checks, "provider.label", "provider.id").replace("", None)
    writer = writer.fillna(checks["provider.id"])
    labels = writer.groupby(checks["provider.id"]).unique()
    is_failed = _first(checks, "check.metadata.graderError").eq(True)
    columns = {
        "item": checks["testIdx"].astype(str) + "/" + _first(checks, "prompt.label").astype(str),
        "writer": writer,
        "judge": judge.replace({key: own[0] for key, own in labels.items() if len(own) == 1}),
        "score": checks["check.score"].mask(is_failed),
        "criterion": _first(checks, "check.assertion.metric", "check.assertion.value").astype(str),
    }
    return pd.DataFrame(columns)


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
    return pd.DataFrame(columns).reset_index(drop=True)


# By the keys that tell a tool's records from any other's.
TOOLS: list[tuple[str, set[str], Callable[[list[Record]], pd.DataFrame]]] = [
    ("Inspect", {"eval", "samples"}, _inspect),
    ("promptfoo", {"results", "config"}, _promptfoo),
    ("promptfoo", {"results", "evalId"}, _promptfoo),
    ("promptfoo", {"testIdx", "provider"}, _promptfoo),
    ("Arena-Hard", {"games", "model"}, _arena_hard),
]


def is_tool_log(record: Any) -> bool:
    return isinstance(record, dict) and any(record.keys() >= keys for _, keys, _ in TOOLS)


def flattened(records: list[Record]) -> tuple[pd.DataFrame, list[str]]:
    """The rows, and notes on what was merged or left out."""
    tool, _, flatten = next(each for each in TOOLS if records[0].keys() >= each[1])
    try:
        rows = flatten(records).dropna(axis=1, how="all")
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"this is not a whole log of {tool} ({error!r}). Export it again."
        ) from None
    notes, verdict = [], "winner" if "model_a" in rows else "score"
    if failed := int(_first(rows, verdict).isna().sum()):
        notes.append(
            f"Left out, since {tool} has no verdict: {failed:,} of {len(rows):,} gradings."
        )
        rows = rows[_first(rows, verdict).notna()]
    keys = [key for key in ("item", "writer", "judge") if key in rows]
    if "criterion" in rows and "judge" in rows and rows.duplicated(keys).any():
        notes.append("Where one judge graded a text by several criteria, their mean is its score.")
        scores = pd.to_numeric(rows["score"], errors="coerce")
        rows = scores.groupby([rows[key] for key in keys], dropna=False).mean().reset_index()
    return rows, notes
