"""Reading pairwise judgements, a row each or as counts, and telling them from scores."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from simulator.common.arrays import Array
from simulator.common.english import listing
from simulator.common.errors import InputError, error_context
from simulator.files.cells import fold
from simulator.files.tables import JUDGE_HEADINGS, Table, read_headings, read_table, shared_columns
from simulator.files.tool_logs import UNNAMED
from simulator.judges.calibrate import sides
from simulator.judges.log_reading import (
    ITEMS,
    JOBS,
    LogFiles,
    or_name_a_column,
    with_human_in_lower_case,
)
from simulator.judges.scores.reading import SCORE_HEADINGS, cells_among

MOST_NAMES = 500
FEWEST_ITEMS = 10  # With fewer, a clustered variance is too noisy to stand alone.


HEADINGS = {
    "judge": JUDGE_HEADINGS,
    "a": sides.A_NAMES,
    "b": sides.B_NAMES,
    "winner": [
        *("winner", "g1_winner", "game1_winner", "choice", "preferred", "preference", "verdict"),
        *("pick", "result", "score"),
    ],
    "swapped_winner": ["g2_winner", "game2_winner", "swapped_winner", "winner_swapped"],
    "p_a": ["p_a", "prob_a", "p_a_wins", "winner_model_a"],
    "p_b": ["p_b", "prob_b", "p_b_wins", "winner_model_b"],
    "item": ITEMS,
    "job": JOBS,
    "order": ["shown_first", "first_shown", "first", "display_order", "order"],
    "swapped": ["swapped", "flipped", "reversed"],
    "opponent": ["opponent", "against", "versus", "vs"],
    "n": ["n", "pairs", "comparisons", "total", "trials", "count"],
    "own_wins": ["own_wins", "self_wins", "wins"],
    "ties": ["ties", "draws"],
}
VERDICTS = ("winner", "p_a", "p_b")
LAYOUTS = (*(("a", "b", verdict) for verdict in VERDICTS), ("opponent", "n", "own_wins"))

PAIRS, SCORES = "pairs", "scores"


@dataclass(frozen=True)
class Judgements:
    """`a` won `wins` of `n` comparisons with `b`, ties as halves. Names are coded by `names`."""

    names: list[str]
    judge: Array
    a: Array
    b: Array
    wins: Array
    n: Array
    a_first: Array  # 1 if a was shown first, -1 if b was, 0 if nobody knows.
    item: Array | None
    notes: list[str]
    item_names: list[str]
    doubtful_order: Array  # Where it is only a guess that a was shown first.
    doubtful_winner: Array  # Where the verdict may name the other author.
    questions: dict[str, str] = field(default_factory=dict)  # What to ask if a doubt matters.
    unused: dict[str, Array] = field(default_factory=dict)  # Columns that may hold the items.

    @property
    def authors(self) -> list[str]:
        return [self.names[who] for who in np.union1d(self.a, self.b)]


def read_judgements(files: LogFiles) -> Judgements:
    parts = {}
    for name, path in zip(files.names(), files.paths, strict=True):
        with error_context(path):
            parts[name] = _read_file(files, path)
    log = _joined(parts) if len(parts) > 1 else next(iter(parts.values()))
    if len(log.names) > MOST_NAMES:
        raise InputError(
            f"{len(log.names)} judges and authors is beyond the limit of {MOST_NAMES}. "
            "Leave some out. To count many raters as one judge, add --column judge= --judge human."
        )
    # One item, or a mere row number, groups nothing.
    item = None if len(log.item_names) in (0, 1, len(log.n)) else log.item
    files.refuse_name_variants(log.names, log.judge, log.a, log.b)
    return replace(log, names=with_human_in_lower_case(log.names), item=item)


def from_ranks(ranks: pd.DataFrame, notes: list[str]) -> Judgements:
    """Ranks within an item say only which of each two versions won."""
    keys = ["judge", "item", "writer"]
    rows = pd.DataFrame({key: ranks[key].cat.codes.astype(np.int64) for key in keys})
    rows = rows.assign(score=ranks["score"], reading=rows.groupby(keys).cumcount())
    pairs = rows.merge(rows, on=["judge", "item", "reading"]).query("writer_x < writer_y")
    judge, a, b, item = pairs[["judge", "writer_x", "writer_y", "item"]].to_numpy().T
    wins = (np.sign(pairs["score_x"] - pairs["score_y"]).to_numpy() + 1) / 2
    names, items = (list(ranks[key].cat.categories) for key in ("judge", "item"))
    names, n = with_human_in_lower_case(names), np.ones(len(a))
    notes = [*notes, "The scores are ranks, so each two versions of an item are one judgement."]
    return replace(_unordered(names, (judge, a, b), wins, n, notes), item=item, item_names=items)


def _unordered(
    names: list[str], who: tuple[Array, Array, Array], wins: Array, n: Array, notes: list[str]
) -> Judgements:
    """With no display order, no items and no doubts. `who` holds the judge, a and b."""
    unknown, never = np.zeros(len(n)), np.zeros(len(n), bool)
    return Judgements(names, *who, wins, n, unknown, None, notes, [], never, never)


def _joined(parts: dict[str, Judgements]) -> Judgements:
    """Files that use one name, or one item's name, mean the same by it."""
    logs = list(parts.values())
    names, of_name = _merged([log.names for log in logs])
    columns = {
        role: np.concatenate([new[getattr(g, role)] for g, new in zip(logs, of_name, strict=True)])
        for role in ("judge", "a", "b")
    }
    for role in ("wins", "n", "a_first", "doubtful_order", "doubtful_winner"):
        columns[role] = np.concatenate([getattr(log, role) for log in logs])
    notes = [f"{name}: {note}" for name, log in parts.items() for note in log.notes]
    questions = {topic: text for log in logs for topic, text in log.questions.items()}
    lacking = [name for name, log in parts.items() if log.item is None]
    if 0 < len(lacking) < len(logs):
        raise InputError(
            f"some files name their items, but not {listing(lacking, 5)}, and the intervals depend "
            "on them. Add that column, or add --column item= to take all rows as independent."
        )
    items, item = list[str](), None
    if not lacking:
        items, of_item = _merged([log.item_names for log in logs])
        item = np.concatenate([new[log.item] for log, new in zip(logs, of_item, strict=True)])
    unused = shared_columns([log.unused for log in logs])
    return Judgements(
        names,
        item=item,
        notes=notes,
        item_names=items,
        questions=questions,
        unused=unused,
        **columns,
    )


def _merged(lists: list[list[str]]) -> tuple[list[str], list[Array]]:
    """The distinct names, whatever their case, and where each list's names stand among them."""
    spelling = {fold(name): name for names in reversed(lists) for name in names}
    code = {key: position for position, key in enumerate(sorted(spelling))}
    places = [np.array([code[fold(name)] for name in names]) for names in lists]
    return [spelling[key] for key in code], places


def _read_file(files: LogFiles, path: Path) -> Judgements:
    meanings = sides.meanings_of(files.winners)
    table = files.with_judge(read_table(path, HEADINGS, LAYOUTS, files.columns), path)
    if any(UNNAMED in table.columns.get(side, ()) for side in "ab"):
        problem = "this log does not name the baseline that each model met. Add --writer NAME"
        baseline = files.named("writer", path, problem)
        for side in "ab":
            cells = table.columns[side]
            table = table.assign(side, np.where(cells == UNNAMED, baseline, cells))
    table = files.renamed(table, "judge", "a", "b", "opponent", "winner", "swapped_winner", "order")
    table = table.without_totals("item", "a", "b", "opponent")
    verdicts = [role for role in VERDICTS if role in table.columns]
    if not verdicts or not {"a", "b"} <= table.columns.keys():
        files.use_columns("judge", "opponent", "n", "own_wins", "ties")
        return _from_counts(table)
    verdict = next((role for role in verdicts if files.columns.get(role)), verdicts[0])
    files.use_columns("judge", "a", "b", "item", "n")
    files.use_columns(*(("winner", "swapped_winner") if verdict == "winner" else ("p_a", "p_b")))
    table = files.with_job_in_item(table, "judge", "a", "b")
    if verdict == "winner" and "swapped_winner" in table.columns:
        table = _one_game_a_row(table)
    table = files.without_failed(table, verdict)
    if verdict == "winner" and meanings:
        files.use_values("--winner", sides.occurring(table, files.winners))
        table = sides.without_skipped(table, meanings)
    is_graded = verdict == "winner" and sides.is_graded_preference(table)
    if is_graded:
        table = table.without(table.is_missing("winner"), "the preference is missing")
    names, (judge, a, b) = table.names("judge", "a", "b")

    n, notes, questions = np.ones(len(a)), list(table.notes), {}
    doubtful_order = doubtful_winner = np.zeros(len(a), bool)
    if stated := [role for role in ("order", "swapped") if role in table.columns]:
        role = next((role for role in stated if role in files.columns), stated[0])
        files.use_columns(role)
        a_first = sides.display_order(table, role, names, (a, b))
    elif files.a_first or files.shuffled or is_graded:  # AlpacaEval always shuffles the two.
        files.acted.update(("--a-first", "--shuffled"))
        a_first = np.full(len(a), 1.0 if files.a_first else 0.0)
    else:
        a_first, doubtful_order = np.ones(len(a)), np.ones(len(a), bool)
        questions["order"] = (
            "no column gives the display order, and the result depends on it. If "
            f"'{table.headings['a']}' was always shown first, add --a-first. If not, add "
            f"--shuffled{or_name_a_column(table, 'order')}."
        )
    if verdict != "winner":
        wins = sides.chances(table, notes)
    elif is_graded:
        wins = sides.graded_preferences(table, meanings, notes)
    else:
        wins = sides.winners(table, names, (a, b), meanings, a_first)
        doubtful_winner, question = sides.column_or_place(table, names, meanings, a_first)
        if doubtful_winner.any():
            questions["winner"] = question
    item_names, item = _items(table, len(files.paths) == 1, notes)
    if "n" in table.columns:
        n = _counts(table)
        notes.append("Rows are weighted by their count column. Add --column n= to ignore it.")
    unused = {} if "item" in files.columns else table.other
    log = _unordered(names, (judge, a, b), wins * n, n, notes)
    log = replace(log, a_first=a_first, item=item, item_names=item_names, unused=unused)
    return replace(
        log, doubtful_order=doubtful_order, doubtful_winner=doubtful_winner, questions=questions
    )


def _one_game_a_row(table: Table) -> Table:
    """For rows that hold a second game, in which the same two texts were shown swapped."""
    if table.columns.keys() & {"order", "swapped"}:
        raise InputError(
            "the log has both a second, swapped game and a column for the display order. "
            "Add --column swapped_winner= to ignore the game, or --column order= --column swapped= "
            "to ignore the order."
        )
    if "item" not in table.columns:
        table = table.assign("item", table.rows.astype(str))
    games = {table.headings[role]: table.columns[role] for role in ("winner", "swapped_winner")}
    first, second = games
    note = f"Each row is read as two games: '{first}', and '{second}' with the order swapped."
    table = replace(table, other=table.other | games, notes=[*table.notes, note])
    table = table.stack([first, second], "game", "winner")
    return table.assign("swapped", np.where(table.columns["game"] == second, "true", "false"))


def _items(table: Table, is_alone: bool, notes: list[str]) -> tuple[list[str], Array | None]:
    names, codes = table.names("item") if "item" in table.columns else ([], [])
    item = codes[0] if names else None
    if len(names) < 2 or (is_alone and len(names) == len(table.rows) and _has_rivals(table)):
        notes.append(
            "No column groups the rows by item, so they are taken as independent. If some judge "
            "the same texts, add a column `item`: without it the intervals are too narrow."
        )
    elif len(names) < FEWEST_ITEMS:
        notes.append(
            f"The column '{table.headings['item']}' holds only {len(names)} items, so the "
            "intervals are rough and wide."
        )
    return names, item


def _has_rivals(table: Table) -> bool:
    """Whether there are several judges or pairs of authors, and so rows that may share a text."""
    return len({*table.columns["a"], *table.columns["b"]}) > 2 or len({*table.columns["judge"]}) > 1


def _counts(table: Table) -> Array:
    n = table.numbers("n", step=1)
    table.refuse(n == 0, "n", "A row needs comparisons. Delete it.")
    return n


def _from_counts(table: Table) -> Judgements:
    rows = pd.DataFrame(np.column_stack([*table.columns.values(), *table.other.values()]))
    if rows.duplicated(keep=False).all():
        table = table.without(rows.duplicated().to_numpy(), "the row is a copy of an earlier one")
    names, (judge, opponent) = table.names("judge", "opponent")
    n, wins = _counts(table), table.numbers("own_wins", step=0.5)
    ties = table.numbers("ties", step=1) if "ties" in table.columns else 0
    table.refuse(wins + ties > n, "own_wins", "With any ties, that is more than n. Fix one.")
    table.refuse(judge == opponent, "opponent", "That is the judge itself. Delete the row.")
    return _unordered(names, (judge, judge, opponent), wins + ties / 2, n, table.notes)


def kind_of(files: LogFiles, *more: Path) -> str:
    kinds = {}
    for path in (*files.paths, *more):
        with error_context(path):
            kinds[_kind_of_log(files, path)] = path.name
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[PAIRS]} holds pairwise judgements and {kinds[SCORES]} holds scores. "
            "Give each kind by itself."
        )
    return next(iter(kinds))


def _kind_of_log(files: LogFiles, path: Path) -> str:
    roles, others = read_headings(path, SCORE_HEADINGS | HEADINGS, files.columns)
    named = {role for role, column in files.columns.items() if column}
    found = roles.keys() | named
    has_verdict = bool(found & {"winner", "p_a", "p_b"})
    if "opponent" in found or ({"a", "b"} <= found and has_verdict):
        return PAIRS
    if {"writer", "item"} <= found:
        return SCORES
    if found & {"a", "b"} or (has_verdict and "score" not in found):
        return PAIRS
    if "score" in found or cells_among(others, files.cells):
        return SCORES
    raise InputError(
        f"these columns fit no known layout: {', '.join([*roles.values(), *others])[:200]}. "
        "If this is a table with one figure for each judge and writer, tell `calibrate` what it "
        "holds: --matrix pass-rate, win-rate or lift. If it has a column of scores for each judge "
        "and writer, say how they are headed, as in --cells JUDGE_WRITER. If it is a log, name its "
        "columns with --column ROLE=NAME: judge, item, writer and score, with a row per writer's "
        "version; or judge, a, b and winner."
    )
