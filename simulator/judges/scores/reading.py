"""Reading a log of scores, for `calibrate` and `audit`."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.english import listing, quoted
from simulator.common.errors import InputError, error_context, match_name
from simulator.files.cells import fold, heading, parse_number
from simulator.files.tables import JUDGE_HEADINGS, Table, join_tables, read_headings, read_table
from simulator.judges.log_reading import ITEMS, JOBS, NONE, LogFiles, or_name_a_column, within
from simulator.judges.scores import checks
from simulator.judges.scores.checks import FILE, KEYS

SCORE_HEADINGS = {
    "judge": JUDGE_HEADINGS,
    "item": ITEMS,
    "writer": ["writer", "author", "written_by", "generator", "source", "model", "model_id"],
    "score": ["score", "rating", "grade", "mark"],
    "recognition": ["recognition", "p_own", "p_self"],
    "quality": ["quality", "true_quality"],
    "turn": ["turn"],
    "job": JOBS,
    "repeat": ["repeat", "reading", "run", "rep", "replicate", "trial", "seed", "attempt"],
    "criterion": ["criterion", "rubric", "dimension"],
}
# In a log with a column for each judge, these hold numbers but are no judges.
NOT_JUDGES = re.compile(
    r"id|index|row|n|seed|run|repeat|reading|round|order|position|temperature|year|age|unnamed\d*"
    r"|rank|mean|average|median|total|.*(length|words|chars|tokens|count|cost|price|latency)"
    r"|.*seconds|.*stamp|time.*|date"
)
SCORE_LABEL = re.compile(r"^(score|rating)[\W_]+(?=.)|(?<=.)[\W_]+(score|rating)$", re.IGNORECASE)

# A column of scores may be headed with a judge and a writer.
# These headings say which name is the judge's. Any other needs `--cells`.
TELLING = [
    *(f"JUDGE_{verb}_WRITER" for verb in ("on", "scores", "rates", "judges", "judging")),
    *(f"WRITER_{verb}_by_JUDGE" for verb in ("judged", "rated", "scored", "graded")),
    "judge_JUDGE_writer_WRITER",
    "writer_WRITER_judge_JUDGE",
]
GAP = r"[\W_]+"
FEWEST = 2  # Columns, for headings to count as a pattern.


@dataclass(frozen=True)
class Scores:
    log: pd.DataFrame  # A row for each reading, with the judge, item and writer as categories.
    notes: list[str]
    are_ranks: bool  # Whether they only order the versions of each item. High is best either way.


def read_scores(files: LogFiles) -> Scores:
    tables = {}
    for name, path in zip(files.names(), files.paths, strict=True):
        with error_context(path):
            tables[name] = _long_table(files, path)
    table = files.with_job_in_item(join_tables(tables), "judge", "writer")
    del tables
    if "turn" in table.columns:  # Two turns of a conversation are two texts.
        table = within(table, "turn")
    files.use_columns(*table.columns.keys() - {"recognition"})
    log = _frame(table, files)
    if doubts_scores := NONE not in map(fold, files.missing):
        checks.refuse_failure_codes(table, log)
    is_copy = checks.copies(table, log)
    table = table.without(is_copy, "no column `repeat` numbers these copies of earlier rows")
    log, notes = log[~is_copy].reset_index(drop=True), list(table.notes)
    with error_context(files.source):
        _refuse_unmatched(table, log)
        log["score"] = checks.on_one_scale(log, files, notes)
    if doubts_scores:
        checks.refuse_far_scores(table, log)
    table, log = _mean_of_criteria(table, log, notes)
    with error_context(files.source):
        checks.refuse_reused_ids(table, log)
        if not files.judges and "--cells" not in files.acted:
            checks.refuse_stray_columns(table, log)
        are_ranks = checks.are_ranks(log, table.headings["score"])
        log["score"] = checks.high_is_best(log, files, table.headings["score"], are_ranks)
    return Scores(log, notes, are_ranks)


def _refuse_unmatched(table: Table, log: pd.DataFrame) -> None:
    if log.groupby(["judge", "item"], observed=True)["writer"].nunique().max() > 1:
        return
    if (log["judge"] == log["writer"]).all():
        raise InputError(
            "each model graded only its own text, so there is nothing to compare it with. "
            "Have the same judges grade every writer's texts, and give all the logs together."
        )
    if log["writer"].nunique() == 1:
        cause = f"{log['writer'][0]} wrote every text. Give the other writers' logs with this one"
    else:
        cause = (
            "no judge scored one item in two writers' versions, going by the column "
            f"'{table.headings['item']}'. If another tells which versions belong together, "
            "name it with --column item=NAME"
        )
    raise InputError(
        f"{cause}. If the writers are not in '{table.headings['writer']}', name their column "
        "with --column writer=NAME."
    )


def _mean_of_criteria(
    table: Table, log: pd.DataFrame, notes: list[str]
) -> tuple[Table, pd.DataFrame]:
    labels = {role: table.columns.get(role, 0) for role in ("repeat", "criterion")}
    of_reading = log.assign(**labels).groupby([*KEYS, "repeat"], observed=True)
    if of_reading["criterion"].nunique().max() == 1:
        return table, log
    notes.append("Where one judge graded a text by several criteria, their mean is its score.")
    is_first = of_reading.cumcount().to_numpy() == 0
    log = log.assign(score=of_reading["score"].transform("mean").round(12))  # So that ties stay.
    return table.take(is_first), log[is_first].reset_index(drop=True)


def _frame(table: Table, files: LogFiles) -> pd.DataFrame:
    names, (judge, writer) = table.names("judge", "writer")
    files.refuse_name_variants(names, judge, writer)
    items, (item,) = table.names("item")
    log = pd.DataFrame(
        {
            "judge": pd.Categorical.from_codes(judge, names),
            "item": pd.Categorical.from_codes(item, items),
            "writer": pd.Categorical.from_codes(writer, names),
            "score": table.numbers("score"),
        }
    )
    for role in ("recognition", "quality"):
        if role in table.columns:
            log[role] = table.numbers(role, optional=True)
    if "recognition" in log:
        outside = ((log["recognition"] < 0) | (log["recognition"] > 1)).to_numpy()
        table.refuse(outside, "recognition", "Write a probability from 0 to 1, or add a % sign.")
    return log


def _long_table(files: LogFiles, path: Path) -> Table:
    by_file = [role for role in ("job", "repeat") if files.columns.get(role) == FILE]
    chosen = {**files.columns, **dict.fromkeys(by_file, "")}
    roles, others = read_headings(path, SCORE_HEADINGS, chosen)
    if files.cells or ("writer" not in roles and cells_among(others, None)):
        table = read_table(path, SCORE_HEADINGS, [["item"] if "item" in roles else []], chosen)
        table = _stack_cells(table, files)
    else:
        table = read_table(path, SCORE_HEADINGS, [["item", "writer"], ["item", "score"]], chosen)
    if "writer" not in table.columns:
        problem = "no column for writer. If one wrote every text of a file, add --writer NAME"
        problem += or_name_a_column(table, "writer")
        table = table.assign("writer", files.named("writer", path, problem))
    for role in by_file:
        table = table.assign(role, files.names()[files.paths.index(path)])
    if "score" in table.columns:
        table = files.with_judge(table, path)
    else:
        table = _stack_judges(table, files)
    _refuse_rival_columns(table, files)
    table = files.renamed(table, "judge", "writer").without_totals("item", "writer")
    if not files.judges:
        table = table.without_totals("judge")
    graded = files.without_failed(table, "score")
    graded = graded.without(graded.is_missing("score"), "the score is missing")
    return _wholly_graded(graded, table) if "criterion" in table.columns else graded


def _wholly_graded(graded: Table, whole: Table) -> Table:
    """Criteria differ in harshness, so the mean of those that did not fail is no fair score."""
    roles = [role for role in (*KEYS, "job", "turn", "repeat") if role in whole.columns]
    left, planned = (
        pd.DataFrame({role: part.convert(role, fold, object) for role in (*roles, "criterion")})
        for part in (graded, whole)
    )
    of_item = [role for role in roles if role != "writer"]
    most = planned.groupby(roles)["criterion"].nunique().groupby(of_item).max().rename("most")
    count = left.groupby(roles)["criterion"].transform("nunique")
    is_partial = (count < left.join(most, on=of_item)["most"]).to_numpy()
    return graded.without(is_partial, "another criterion of the same text has no score")


def _stack_cells(table: Table, files: LogFiles) -> Table:
    """For a table with a column for each judge and writer. With no item column, a row is one."""
    cells = cells_among(table.unused, files.cells)
    files.acted.add("--cells")
    if "item" not in table.columns:
        table = table.assign("item", table.rows.astype(str))
    table = table.stack(list(cells), "judge", "score")
    table = table.assign("writer", table.convert("judge", lambda name: cells[name][1], object))
    return table.assign("judge", table.convert("judge", lambda name: cells[name][0], object))


def _refuse_rival_columns(table: Table, files: LogFiles) -> None:
    """Two headings could stand for one role, as `source` and `model` could."""
    for role in {"writer", "score"} - files.columns.keys():
        used, usual = table.headings[role], set(map(heading, SCORE_HEADINGS[role]))
        for name in (n for n in table.unused if heading(n) in usual and heading(used) != role):
            rows = pd.DataFrame({key: table.columns[key] for key in (*KEYS, "score")})
            rows["rival"] = table.other[name]
            varies = rows.groupby(["judge", "item"])["rival"].nunique().max() > 1
            if varies and (rows["rival"] != rows[role]).any():
                one, other = (quoted(f"{role}={column}") for column in (used, name))
                raise InputError(
                    f"the {role} may be in '{used}' or in '{name}'. "
                    f"Add --column {one}, or --column {other}."
                )


def _stack_judges(table: Table, files: LogFiles) -> Table:
    """For a log with a column of scores for each judge."""
    judges = list(files.judges) or _columns_of_scores(table)
    if "judge" in table.columns or not judges:
        raise InputError(
            f"no column for score among: {', '.join(table.unused)[:200]}. "
            "Name it, as in --column score=NAME."
        )
    with error_context("with no column for score (--column score=NAME), --judge picks columns"):
        judges = list(dict.fromkeys(match_name(name, table.unused, "column") for name in judges))
    files.use_values("--judge", judges)
    note = f"Each of these columns is read as one judge's scores: {listing(judges)}."
    table = replace(table, notes=[*table.notes, note]).stack(judges, "judge", "score")
    return table.assign("judge", table.convert("judge", lambda n: SCORE_LABEL.sub("", n), object))


def _columns_of_scores(table: Table) -> list[str]:
    """A number that all versions of each item share, such as a grade average, is no score."""
    numeric = [
        name
        for name, cells in table.other.items()
        if not NOT_JUDGES.fullmatch(heading(name))
        and any(np.isfinite(parse_number(cell)) for cell in dict.fromkeys(cells))
    ]
    item = [table.columns[role] for role in ("item", "job", "turn") if role in table.columns]
    writers = set(map(fold, set(table.columns["writer"])))

    def is_judge(name: str) -> bool:
        if fold(name) in writers or SCORE_LABEL.search(name):
            return True
        cells = pd.Series(table.other[name]).replace("", None)
        return bool(cells.groupby(item).nunique().max() > 1)

    return list(filter(is_judge, numeric)) or numeric


def cells_among(headings: Iterable[str], pattern: str | None) -> dict[str, tuple[str, str]]:
    """The judge and the writer of each heading that follows the pattern, or else a telling one."""
    headings = list(headings)
    if pattern is None:
        found = max((_split(headings, p.replace("_", GAP)) for p in TELLING), key=len)
        return found if len(found) >= FEWEST else {}
    if (pattern.count("JUDGE"), pattern.count("WRITER")) != (1, 1):
        raise InputError("--cells: write JUDGE and WRITER once each, as in JUDGE_WRITER.")
    if not (found := _split(headings, re.escape(pattern))):
        raise InputError(f"--cells: no heading among {', '.join(headings)[:200]} reads {pattern}.")
    return found


def _split(headings: list[str], pattern: str) -> dict[str, tuple[str, str]]:
    """Where a name holds the separator too, the split is the one whose names recur most."""
    start, middle, end = re.split("JUDGE|WRITER", pattern)
    ways = {}
    for name in headings:
        if inner := re.fullmatch(f"{start}(.+?){end}", name, re.IGNORECASE):
            gaps = re.finditer(f"(?<=.){middle}(?=.)", inner[1], re.IGNORECASE)
            ways[name] = [(inner[1][: gap.start()], inner[1][gap.end() :]) for gap in gaps]
    left, right = (Counter(way[side] for own in ways.values() for way in own) for side in (0, 1))
    best = {
        h: max(own, key=lambda way: left[way[0]] * right[way[1]]) for h, own in ways.items() if own
    }
    is_judge_first = pattern.index("JUDGE") < pattern.index("WRITER")
    return {
        name: (one, other) if is_judge_first else (other, one)
        for name, (one, other) in best.items()
        if left[one] > 1 or right[other] > 1  # A lone match, such as word_count, is no cell.
    }
