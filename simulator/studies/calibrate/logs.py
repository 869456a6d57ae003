"""Reading pairwise judgements, a row each or as counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError
from simulator.evidence.schema import HUMAN
from simulator.files.cells import fold, lookalikes
from simulator.files.tables import ITEM_HEADINGS, JUDGE_HEADINGS, Table, read_table
from simulator.studies.calibrate import sides

MOST_NAMES = 500
FEWEST_ITEMS = 10  # With fewer, a clustered variance is too noisy to stand alone.


HEADINGS = {
    "judge": JUDGE_HEADINGS,
    "a": sides.A_NAMES,
    "b": sides.B_NAMES,
    "winner": ["winner", "choice", "preferred", "preference", "verdict", "pick", "result", "score"],
    "item": ITEM_HEADINGS,
    "order": ["shown_first", "first_shown", "first", "display_order", "order"],
    "swapped": ["swapped", "flipped", "reversed"],
    "opponent": ["opponent", "against", "versus", "vs"],
    "n": ["n", "pairs", "comparisons", "total", "trials", "count"],
    "own_wins": ["own_wins", "self_wins", "wins"],
    "ties": ["ties", "draws"],
}
LAYOUTS = (("judge", "a", "b", "winner"), ("judge", "opponent", "n", "own_wins"))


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


def read_judgements(
    path: Path, columns: Mapping[str, str], winners: Mapping[str, str], shuffled: bool
) -> Judgements:
    table = read_table(path, HEADINGS, LAYOUTS, columns)
    is_rows = all(role in table.columns for role in LAYOUTS[0])
    meanings = sides.meanings_of(winners)
    if is_rows and meanings:
        table = sides.without_skipped(table, meanings)
    names, codes = table.names(*(("judge", "a", "b") if is_rows else ("judge", "opponent")))
    if len(names) > MOST_NAMES:
        raise InputError(f"{len(names)} judges and authors is beyond the limit of {MOST_NAMES}.")
    names = [HUMAN if fold(name) == HUMAN else name for name in names]
    table.notes.extend(lookalikes(names))
    if not is_rows:
        return _from_counts(table, names, *codes)
    judge, a, b = codes
    a_first, notes = np.ones(len(a)), list(table.notes)
    if table.columns.keys() & {"order", "swapped"}:
        a_first = sides.display_order(table, names, (a, b))
    elif shuffled:
        a_first *= 0
    else:
        notes.append(
            "No column is known to give the display order, so the first author is taken as shown "
            f"first. If that is not so, add --shuffled{_or_name(table, 'order')}."
        )
    wins = sides.winners(table, names, (a, b), meanings, a_first, notes)
    item = table.names("item")[1][0] if "item" in table.columns else None
    if item is None or item.max() + 1 in (1, len(item)):  # One item, or a mere row number.
        item = None
        notes.append(
            "No column is known to group rows by item, so they are taken as independent. If some "
            "judge the same texts, the intervals may be far too narrow: add an item column"
            f"{_or_name(table, 'item')}."
        )
    elif (items := item.max() + 1) < FEWEST_ITEMS:
        notes.append(
            f"The column '{table.headings['item']}' holds only {items} items, so the intervals are "
            "rough and wide. If those are not the items, name another with --column item=NAME."
        )
    n = np.ones(len(a))
    if "n" in table.columns:
        n = _counts(table)
        notes.append("Rows are weighted by their count column. To ignore it, add --column n=.")
    return Judgements(names, judge, a, b, wins * n, n, a_first, item, notes)


def _or_name(table: Table, role: str) -> str:
    unused = ", ".join(table.unused)[:200]
    return f", or name one of the unused columns ({unused}) with --column {role}=NAME" * bool(
        unused
    )


def _counts(table: Table) -> Array:
    n = table.numbers("n", step=1)
    table.refuse(n == 0, "n", "A row needs comparisons. Delete it.")
    return n


def _from_counts(table: Table, names: list[str], judge: Array, opponent: Array) -> Judgements:
    n, wins = _counts(table), table.numbers("own_wins", step=0.5)
    ties = table.numbers("ties", step=1) if "ties" in table.columns else 0
    table.refuse(wins + ties > n, "own_wins", "With any ties, that is more than n. Fix one.")
    table.refuse(judge == opponent, "opponent", "That is the judge itself. Delete the row.")
    unknown = np.zeros(len(n))
    return Judgements(names, judge, judge, opponent, wins + ties / 2, n, unknown, None, table.notes)
