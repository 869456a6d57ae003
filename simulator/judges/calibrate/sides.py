"""Which of a row's two authors a cell points to: the winner, or the one shown first."""

import re
from collections.abc import Iterable, Mapping, Set

import numpy as np

from simulator.common.arrays import Array
from simulator.common.english import quoted
from simulator.common.errors import InputError
from simulator.files.cells import fold, heading, parse_number
from simulator.files.tables import Table

NOUNS = (
    *("model", "author", "writer", "system", "candidate", "option", "resume", "response"),
    "generator",
)


def _names(letter: str, number: int, side: str) -> list[str]:
    return [f"{noun}_{end}" for end in (letter, number) for noun in NOUNS] + [letter, side]


A_NAMES, B_NAMES = _names("a", 1, "left"), _names("b", 2, "right")
A_WINS, B_WINS, TIE = 1.0, 0.0, 0.5
MEANINGS = {"a": A_WINS, "b": B_WINS, "tie": TIE, "first": A_WINS, "second": B_WINS}
PLACES = {"first": "first", "second": "second", "left": "first", "right": "second"}  # On display.
SKIP = "skip"  # For a row in which the judge gave no verdict.
SIDES = {
    **{heading(word): A_WINS for word in (*A_NAMES, "1")},
    **{heading(word): B_WINS for word in (*B_NAMES, "2")},
    **dict.fromkeys(("a>b", "a>>b", "b<a", "b<<a"), A_WINS),  # Arena-Hard's verdicts.
    **dict.fromkeys(("b>a", "b>>a", "a<b", "a<<b"), B_WINS),
}
TIES = dict.fromkeys(
    ("3", "tie", "tied", "draw", "equal", "both", "neither", "tiebothbad", "a=b", "b=a"), TIE
)
ROUNDING = 0.011  # By which two rounded chances may miss a sum of 1.
RELATION = re.compile(r"\w+[<>=]+\w+")


def _word(cell: str) -> str:
    """A spelling without punctuation, unless that is what tells verdicts apart: -1, A>B, +."""
    try:
        return f"{float(cell.replace(',', '.')):g}"
    except ValueError:
        marked = re.sub(r"[\s\[\]]", "", fold(cell))
        return marked if RELATION.fullmatch(marked) else heading(cell) or marked


def meanings_of(stated: Mapping[str, str]) -> dict[str, str]:
    for cell, meaning in stated.items():
        if meaning.lower() not in (*MEANINGS, SKIP):
            raise InputError(
                f"--winner {cell}={meaning}: a value can mean a, b, first, second, tie or skip."
                " Use one."
            )
    return {_word(cell): meaning.lower() for cell, meaning in stated.items()}


def occurring(table: Table, cells: Iterable[str]) -> list[str]:
    """Those of these cells that some row has as its winner, in any spelling."""
    words = set(table.convert("winner", _word, object))
    return [cell for cell in cells if _word(cell) in words]


def without_skipped(table: Table, meanings: Mapping[str, str]) -> Table:
    words = table.convert("winner", _word, object)
    skipped = np.isin(words, [word for word, meaning in meanings.items() if meaning == SKIP])
    return table.without(skipped, "the winner is one to skip")


def display_order(table: Table, role: str, names: list[str], authors: tuple[Array, Array]) -> Array:
    """1 where a was shown first and -1 where b was, from an `order` or a `swapped` column."""
    if role == "order":
        orders = {"ab": A_WINS, "afirst": A_WINS, "ba": B_WINS, "bfirst": B_WINS}
        fix = (
            "Write which was shown first (a, b or its author), or add --column order= to ignore it."
        )
        return np.asarray(2 * _side(table, "order", SIDES | orders, names, authors, fix) - 1)
    flags = dict.fromkeys(("0", "false", "no"), 1.0) | dict.fromkeys(("1", "true", "yes"), -1.0)
    a_first = table.convert("swapped", lambda cell: flags.get(_word(cell), np.nan))
    table.refuse(np.isnan(a_first), "swapped", "Write true or false.")
    return a_first


def winners(
    table: Table,
    names: list[str],
    authors: tuple[Array, Array],
    stated: Mapping[str, str],
    a_first: Array,
) -> Array:
    """A word for a place follows the display, unless a column or an author goes by that name."""
    taken = set(map(_word, [*table.headings.values(), *names])) - {"first"}
    meanings = {word: place for word, place in PLACES.items() if word not in taken} | dict(stated)
    wins = _as_columns(table, names, authors, meanings)
    words = table.convert("winner", _word, object)
    by_place = np.isin(words, [word for word, meaning in meanings.items() if meaning in PLACES])
    table.refuse(
        by_place & (a_first == 0) & ~np.isin(words, ["left", "right"]),
        "winner",
        "That is a place on display, but the order is unknown. Name it with --column order=NAME.",
    )
    return np.where(by_place & (a_first < 0), 1 - wins, wins)


def column_or_place(
    table: Table, names: list[str], stated: Mapping[str, str], a_first: Array
) -> tuple[Array, str]:
    """The swapped rows whose A or 1 could name either, and the question that settles it."""
    words = table.convert("winner", _word, object)
    # A verdict that repeats a heading, as MT-Bench's model_1 does, names that column.
    headings = {_word(table.headings[role]) for role in "ab"} - {"a", "b"}
    found = sorted(set(words) & SIDES.keys() - {*stated, *headings, *PLACES, *map(_word, names)})

    def flags(for_a: str, for_b: str) -> str:
        meanings = (f"{word}={for_a if SIDES[word] == A_WINS else for_b}" for word in found)
        return " ".join(f"--winner {quoted(meaning)}" for meaning in meanings)

    by_column, by_place = flags("a", "b"), flags("first", "second")
    return np.isin(words, found) & (a_first < 0), (
        "where the order was swapped, a verdict may name the place on display or the column, and "
        f"the result depends on it. For the place, add {by_place}. For the column, add {by_column}."
    )


def _as_columns(
    table: Table, names: list[str], authors: tuple[Array, Array], stated: Mapping[str, str]
) -> Array:
    own = {word: MEANINGS[meaning] for word, meaning in stated.items() if meaning != SKIP}
    words = table.convert("winner", _word, object)
    _refuse_unexplained_fractions(table, own.keys() | set(map(_word, names)))
    if "0" not in own and "0" not in map(fold, names):
        table.refuse(words == "0", "winner", _about_zero(set(words)))
    fix = (
        "Write a or b, 1 or 2, one of the row's authors, or tie. If it marks a failed grading, add "
        "--missing VALUE. Otherwise say what it means, with --winner VALUE=a, b or tie."
    )
    if "" not in own:
        table.refuse(words == "", "winner", "Fill it in, or leave such rows out: --winner =skip.")
    # Once 0 is said to mean a, 1 cannot go on meaning a as well.
    renumbered = {meaning for word, meaning in own.items() if word.lstrip("-").isdecimal()}
    usual = {
        word: side for word, side in SIDES.items() if not word.isdecimal() or side not in renumbered
    }
    return _side(table, "winner", usual | TIES | own, names, authors, fix)


def _about_zero(words: set[str]) -> str:
    """No one flag is suggested, since each tool numbers its verdicts in its own way."""
    if "2" in words:
        return (
            "0 is ambiguous beside 2. If 1 and 2 mean a and b, add --winner 0=tie if 0 is a tie, "
            "or --missing 0 if it marks a failed grading. Otherwise say what each number means, "
            "with --winner VALUE=a, b or tie."
        )
    return (
        "0 and 1 are ambiguous: either may mean that a won. Say what each number means, with "
        "--winner VALUE=a, b or tie. If 1 is a win for a, that is --winner 1=a --winner 0=b."
    )


def _refuse_unexplained_fractions(table: Table, explained: Set[str]) -> None:
    is_new = table.convert("winner", lambda cell: _word(cell) not in explained, bool)
    values, column = table.convert("winner", parse_number), table.headings["winner"]
    if ((values >= 0) & (values <= 1)).all():
        table.refuse(
            is_new & (values % 1 != 0),
            "winner",
            f"If that is the chance that a wins, add --column {quoted(f'p_a={column}')}. "
            f"If it is the chance that b wins, add --column {quoted(f'p_b={column}')}.",
        )


def chances(table: Table, notes: list[str]) -> Array:
    """A's share of the win, from the chance that a wins, that b wins, or both."""
    given = {role: table.numbers(role) for role in ("p_a", "p_b") if role in table.columns}
    for role, values in given.items():
        problem = "Write a chance from 0 to 1, or add a % sign."
        table.refuse((values < 0) | (values > 1), role, problem)
    if len(given) == 1:
        return given["p_a"] if "p_a" in given else 1 - given["p_b"]
    rest = 1 - given["p_a"] - given["p_b"]
    problem = "With p_a, that is more than 1. Fix one, or add --column p_b= to ignore this one."
    table.refuse(rest < -ROUNDING, "p_b", problem)
    if (rest > ROUNDING).any():
        notes.append(
            f"Where '{table.headings['p_a']}' and '{table.headings['p_b']}' sum to less than 1, "
            "the rest counts as a tie."
        )
    return np.asarray(given["p_a"] + rest / 2)


def is_graded_preference(table: Table) -> bool:
    """Whether the log is laid out as AlpacaEval's are."""
    headings = heading(table.headings["a"]), heading(table.headings["winner"])
    return headings == ("generator1", "preference")


def graded_preferences(table: Table, stated: Mapping[str, str], notes: list[str]) -> Array:
    """A's share of the win, from a preference between 1 (a wins) and 2 (b wins), or 0 for a tie."""
    notes.append(
        "The log is read as AlpacaEval's: a preference runs from 1 (generator_1 wins) to 2 "
        "(generator_2 wins), 0 is a tie, and the display order is unknown."
    )
    own = {word: MEANINGS[meaning] for word, meaning in stated.items() if meaning != SKIP}
    by_word = table.convert("winner", lambda cell: ({"0": TIE} | own).get(_word(cell), np.nan))
    wins = np.where(np.isnan(by_word), 2 - table.convert("winner", parse_number), by_word)
    table.refuse(
        ~((wins >= 0) & (wins <= 1)),
        "winner",
        "A preference lies between 1 and 2. If this marks a failed grading, add --missing VALUE.",
    )
    return wins


def _side(
    table: Table,
    role: str,
    words: Mapping[str, float],
    names: list[str],
    authors: tuple[Array, Array],
    fix: str,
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
    if (unknown := np.isnan(side)).any():
        cell = table.columns[role][unknown.argmax()]
        table.refuse(unknown, role, fix.replace("VALUE", quoted(cell)))
    return side
