"""One study's results in several worlds: joined for storing, and split again for reading."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from simulator.common.english import listing
from simulator.engine.outcome import Outcome, Tables
from simulator.reporting.report import Finding, Report, ReportTable, kind_of
from simulator.scenario.loading import restore_scenario
from simulator.scenario.migrations import stated_scenario

BY_WORLD = "by_world"  # In the options: each world's scenario and options.


def joined(worlds: Mapping[str, Tables]) -> Tables:
    names = dict.fromkeys(name for tables in worlds.values() for name in tables)
    parts = {name: {w: own[name] for w, own in worlds.items() if name in own} for name in names}
    return {
        name: pd.concat(part, names=["world"]).reset_index("world").reset_index(drop=True)
        for name, part in parts.items()
    }


def split(outcome: Outcome) -> dict[str, Outcome]:
    """Each world's results, as if it had been played alone. There are none for one market."""
    found = {}
    for world, stored in outcome.options.get(BY_WORLD, {}).items():
        tables = {
            name: rows.drop(columns="world").reset_index(drop=True)
            for name, table in outcome.tables.items()
            if len(rows := table[table["world"] == world])
        }
        scenario = restore_scenario(stated_scenario(stored))
        found[world] = Outcome(
            outcome.command, scenario, stored["options"], tables, versions=outcome.versions
        )
    return found


def standing_in(replaced: Mapping[str, str]) -> str:
    return listing(f"{new} stands for {old}" for old, new in replaced.items())


def by_world(texts: Mapping[str, Sequence[str]]) -> list[str]:
    """Each sentence once, with the worlds that it is about unless it is about all."""
    worlds = defaultdict(list)
    for world, own in texts.items():
        for text in own:
            worlds[text].append(world)
    return [text if len(its) == len(texts) else _about(its, text) for text, its in worlds.items()]


def each_world(texts: Mapping[str, Sequence[str]]) -> list[str]:
    """What holds in all the worlds, and then the rest of each world's sentences together."""
    common = [text for text in next(iter(texts.values())) if all(text in t for t in texts.values())]
    return common + [_about([w], t) for w, own in texts.items() for t in own if t not in common]


def _about(worlds: list[str], text: str) -> Finding:
    values = text.values if isinstance(text, Finding) else {}
    return Finding(kind_of(text), f"In {listing(worlds)}: {text}", **values, worlds=worlds)


def side_by_side(outcome: Outcome, reports: Mapping[str, Report]) -> Report:
    """Each world's answer and main figure, and tables with a column for the world."""
    whole = Report(outcome.market.title)
    whole.findings += [_about([w], text) for w, own in reports.items() for text in own.findings[:1]]
    whole.details += each_world({w: [*r.findings[1:], *r.details] for w, r in reports.items()})
    whole.tables += _stacked({world: own.tables for world, own in reports.items()})
    for number, (world, own) in enumerate(reports.items(), start=1):
        label = world if re.fullmatch(r"[\w-]+", world) else number  # It becomes a file's name.
        whole.figures += [
            replace(figure, name=f"{figure.name}-{label}", caption=f"In {world}. {figure.caption}")
            for figure in own.figures[:1]
        ]
    whole.assumptions += _worlds(outcome)
    whole.assumptions += by_world({world: own.assumptions for world, own in reports.items()})
    parameters = {world: [own.parameters] for world, own in reports.items() if own.parameters}
    whole.parameters = next(_stacked(parameters, merge=True), None)
    return whole


def _worlds(outcome: Outcome) -> Iterator[str]:
    meanings = "; ".join(f"in {w['name']}, {w['meaning']}" for w in outcome.options["hypotheses"])
    yield (
        "Nobody has measured how applicants and employers choose a model. Each world is one "
        f"account of the judges: {meanings}."
    )
    for world, stored in outcome.options[BY_WORLD].items():
        if replaced := stored["options"]["replaced"]:
            yield f"In {world}, {standing_in(replaced)}."


def _stacked(sheets: Mapping[str, list[ReportTable]], merge: bool = False) -> Iterator[ReportTable]:
    """Tables of one title become one, with all their columns. With `merge`, so do equal rows."""
    alike: dict[str, dict[str, ReportTable]] = defaultdict(dict)
    for world, own in sheets.items():
        for sheet in own:
            alike[sheet.title][world] = sheet
    for parts in alike.values():
        widest = max(parts.values(), key=lambda sheet: len(sheet.columns))
        columns = list(dict.fromkeys(name for t in (widest, *parts.values()) for name in t.columns))
        rows = [
            [world, *_in_columns(row, sheet.columns, columns)]
            for world, sheet in parts.items()
            for row in sheet.rows
        ]
        if merge:
            rows = _merged(rows, len(parts))
        yield replace(widest, columns=["world", *columns], rows=rows)


def _in_columns(row: list[str], names: list[str], wanted: list[str]) -> list[str]:
    cells = dict(zip(names, row, strict=True))
    return [cells.get(name, "") for name in wanted]


def _merged(rows: list[list[str]], count: int) -> list[list[str]]:
    """Rows that differ only in their first cell, the world, become one."""
    worlds = defaultdict(list)
    for world, *row in rows:
        worlds[tuple(row)].append(world)
    return [["all" if len(its) == count else ", ".join(its), *row] for row, its in worlds.items()]
