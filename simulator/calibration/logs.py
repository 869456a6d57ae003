"""Reading pairwise judgements, a row each or as counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from simulator.arrays import Array
from simulator.errors import InputError
from simulator.evidence.schema import HUMAN
from simulator.files.cells import fold, heading, lookalikes
from simulator.files.tables import ITEM_HEADINGS, JUDGE_HEADINGS, Table, read_table

MOST_NAMES = 500
FEWEST_ITEMS = 10  # With fewer, a clustered variance is too noisy to stand alone.


def _sides(letter: str, number: int, side: str) -> list[str]:
    nouns = ("model", "author", "writer", "system", "candidate", "option", "resume", "response")
    return [f"{noun}_{end}" for end in (letter, number) for noun in nouns] + [letter, side]


HEADINGS = {
    "judge": JUDGE_HEADINGS,
    "a": _sides("a", 1, "left"),
    "b": _sides("b", 2, "right"),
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
A_WINS, B_WINS, TIE = 1.0, 0.0, 0.5
MEANINGS = {"a": A_WINS, "b": B_WINS, "tie": TIE, "first": A_WINS, "second": B_WINS}
PLACES = {"first": "first", "second": "second", "left": "first", "right": "second"}  # On display.
SKIP = "skip"  # For a row in which the judge gave no verdict.
SIDES = {
    **{heading(word): A_WINS for word in (*HEADINGS["a"], "1")},
    **{heading(word): B_WINS for word in (*HEADINGS["b"], "2")},
}
TIES = dict.fromkeys(("3", "tie", "tied", "draw", "equal", "both", "neither", "tiebothbad"), TIE)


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
    meanings = _meanings(winners)
    if is_rows:
        skipped = table.convert("winner", lambda cell: meanings.get(_word(cell)) == SKIP, bool)
        for word in sorted(meanings.keys() - set(map(_word, set(table.columns["winner"])))):
            table.notes.append(f"No winner is '{word}', so that --winner did nothing.")
        table = table.without(skipped, "the winner is one to skip")
    names, codes = table.names(*(("judge", "a", "b") if is_rows else ("judge", "opponent")))
    if len(names) > MOST_NAMES:
        raise InputError(f"{len(names)} judges and authors is beyond the limit of {MOST_NAMES}.")
    names = [HUMAN if fold(name) == HUMAN else name for name in names]
    table.notes.extend(lookalikes(names))
    if not is_rows:
        return _from_counts(table, names, *codes)
    judge, a, b = codes
    a_first, notes = np.ones(len(a)), list(table.notes)
    if "order" in table.columns:
        orders = {"ab": A_WINS, "afirst": A_WINS, "ba": B_WINS, "bfirst": B_WINS}
        mend = "Write which was shown first (a, b or its author), or ignore it: --column order=."
        a_first = 2 * _side(table, "order", SIDES | orders, names, (a, b), mend) - 1
    elif "swapped" in table.columns:
        flags = dict.fromkeys(("0", "false", "no"), 1.0) | dict.fromkeys(("1", "true", "yes"), -1.0)
        a_first = table.convert("swapped", lambda cell: flags.get(_word(cell), np.nan))
        table.refuse(np.isnan(a_first), "swapped", "Write true or false.")
    elif shuffled:
        a_first *= 0
    else:
        notes.append(
            "No column is known to give the display order, so the first author is taken as shown "
            f"first. If that is not so, add --shuffled{_or_name(table, 'order')}."
        )
    wins = _placed_winners(table, names, (a, b), meanings, a_first, notes)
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


def _word(cell: str) -> str:
    """A spelling without its punctuation. Numbers keep their sign and lose a needless `.0`."""
    try:
        return f"{float(cell.replace(',', '.')):g}"
    except ValueError:
        return heading(cell)


def _meanings(stated: Mapping[str, str]) -> dict[str, str]:
    for cell, meaning in stated.items():
        if meaning.lower() not in (*MEANINGS, SKIP):
            raise InputError(
                f"--winner {cell}={meaning}: a value can mean a, b, first, second, tie or skip."
                " Use one."
            )
    return {_word(cell): meaning.lower() for cell, meaning in stated.items()}


def _placed_winners(
    table: Table,
    names: list[str],
    authors: tuple[Array, Array],
    stated: Mapping[str, str],
    a_first: Array,
    notes: list[str],
) -> Array:
    """A word for a place follows the display, unless a column or an author goes by that name."""
    taken = set(map(_word, [*table.headings.values(), *names])) - {"first"}
    meanings = {word: place for word, place in PLACES.items() if word not in taken} | dict(stated)
    wins, words = _winners(table, names, authors, meanings), table.convert("winner", _word, object)
    by_place = np.isin(words, [word for word, meaning in meanings.items() if meaning in PLACES])
    table.refuse(
        by_place & (a_first == 0) & ~np.isin(words, ["left", "right"]),
        "winner",
        "That is a place on display, but the order is unknown. Name it with --column order=NAME.",
    )
    swapped = a_first < 0
    for unclear, reading, others in (
        (by_place, "the place on display, not the column", ("a", "b")),
        (~by_place, "the column, not the place on display", ("first", "second")),
    ):
        sides = SIDES | {word: MEANINGS[place] for word, place in PLACES.items()}
        if found := sorted(set(words[swapped & unclear]) & sides.keys() - stated.keys()):
            flags = " ".join(f"--winner {w}={others[sides[w] == B_WINS]}" for w in found)
            notes.append(f"The winner is taken to name {reading}. If that is wrong, add {flags}.")
    return np.where(by_place & swapped, 1 - wins, wins)


def _winners(
    table: Table, names: list[str], authors: tuple[Array, Array], stated: Mapping[str, str]
) -> Array:
    own = {word: MEANINGS[meaning] for word, meaning in stated.items() if meaning != SKIP}
    if "0" not in own and "0" not in map(fold, names):
        table.refuse(
            table.convert("winner", lambda cell: _word(cell) == "0", bool),
            "winner",
            "0 and 1 are ambiguous: either may mean that a won. "
            "Say what each means, as in --winner 1=a --winner 0=b.",
        )
    mend = (
        "Write a or b, 1 or 2, one of the row's authors, or tie; "
        "or say what it means, with --winner VALUE=a, b, tie or skip (--winner =skip if empty)."
    )
    # Once 0 is said to mean a, 1 cannot go on meaning a as well.
    renumbered = {meaning for word, meaning in own.items() if word.lstrip("-").isdecimal()}
    usual = {
        word: side for word, side in SIDES.items() if not word.isdecimal() or side not in renumbered
    }
    return _side(table, "winner", usual | TIES | own, names, authors, mend)


def _side(
    table: Table,
    role: str,
    words: Mapping[str, float],
    names: list[str],
    authors: tuple[Array, Array],
    mend: str,
) -> Array:
    """1 where the column points to a and 0 where to b, by a code or by the author's name."""
    by_word = table.convert(role, lambda cell: words.get(_word(cell), np.nan))
    code = {fold(name): position for position, name in enumerate(names)}
    named = table.convert(role, lambda cell: code.get(fold(cell), -1), np.int64)
    is_a, is_b = (named == side for side in authors)
    by_name = np.select([is_a & ~is_b, is_b & ~is_a, by_word == TIE], [A_WINS, B_WINS, TIE], np.nan)
    all_words, all_names = not np.isnan(by_word).any(), not np.isnan(by_name).any()
    if all_words != all_names:
        return by_word if all_words else by_name
    clash = np.abs(by_word - by_name) > 0
    table.refuse(clash, role, "That is both a side and the other side's author. Rename the author.")
    side = np.where(np.isnan(by_word), by_name, by_word)
    table.refuse(np.isnan(side), role, mend)
    return side


def _from_counts(table: Table, names: list[str], judge: Array, opponent: Array) -> Judgements:
    n, wins = _counts(table), table.numbers("own_wins", step=0.5)
    ties = table.numbers("ties", step=1) if "ties" in table.columns else 0
    table.refuse(wins + ties > n, "own_wins", "With any ties, that is more than n. Mend one.")
    table.refuse(judge == opponent, "opponent", "That is the judge itself. Delete the row.")
    unknown = np.zeros(len(n))
    return Judgements(names, judge, judge, opponent, wins + ties / 2, n, unknown, None, table.notes)
