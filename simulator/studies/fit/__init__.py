"""`fit`: the behaviours that are consistent with observed shares over time."""

from math import ceil
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import pandas as pd
import tomli_w

from simulator.common.arrays import Array
from simulator.common.errors import InputError, error_context
from simulator.common.sections import Pairs
from simulator.engine.execution import Runner, check_size
from simulator.engine.folder import checksum
from simulator.engine.outcome import Outcome, Tables
from simulator.experiments.intervals import mean_interval
from simulator.reporting.report import Report
from simulator.reporting.wording import records
from simulator.scenario.draws import drawn_keys, drawn_values
from simulator.scenario.loading import BEHAVIOURS_FILE, BEHAVIOURS_FORMAT, load_scenario
from simulator.scenario.registry import register
from simulator.scenario.schema import PLAUSIBLE
from simulator.studies.fit import analysis, report
from simulator.studies.fit.analysis import Paths, play_paths
from simulator.studies.fit.series import Reading, Series, Whole, read_series
from simulator.studies.market import MarketStudy
from simulator.studies.options import option, shared

HELD_OUT = 0.25  # Of the series' times.
FORECAST = 0.5  # Of the series' length.


@register("fit")
class Fit(MarketStudy):
    """Which behaviours fit the shares that I observed?

    Its results folder can be given to --behaviours in the other commands.
    """

    positional = ("scenario", "series")
    without = ("arms", "behaviours", "uncertain", "long_run", "replicates")

    series: Path = shared(..., "A table of models' shares by date or by round.", "SERIES")
    side: Literal["writer", "judge"] | None = option(
        None, "Whose shares they are, if no column says: writer or judge.", "SIDE"
    )
    dates: Reading | None = option(
        None, f"How to read ambiguous dates: {', '.join(get_args(Reading))}.", "WAY"
    )
    shares_of: Whole | None = option(
        None, "What the shares are of: the models listed, or everybody.", "listed|everybody"
    )
    draws: int = option(2000, "Behaviours to try. One in twenty is kept.", "N", ge=200, le=100_000)
    columns: Pairs = option({}, "Name a column, as in share=pct.", "ROLE=NAME", flag="--column")
    rename: Pairs = option({}, "Read a model under the scenario's name for it.", "OLD=NEW")

    _series: Series

    def _prepare(self) -> None:
        if len(self.named_worlds()) > 1:
            raise InputError("a fit is for one set of judges. Name one, with --world NAME.")
        super()._prepare()

    def prepare(self) -> None:
        self.market = load_scenario(self.market, {"behaviours": PLAUSIBLE, "uncertain": []})
        if not drawn_keys(self.market):
            raise InputError("the scenario states every rule and its keys. Leave some open to fit.")
        check_size(self.draws)
        path = self.series.expanduser()
        with error_context(path):
            self._series = read_series(
                path, self.market, self.columns, self.rename, self.side, self.dates, self.shares_of
            )
        self.inputs, self.notes = [*self.inputs, path], [*self.notes, *self._series.notes]
        self.facts |= {"file": path.name, "sha256": checksum(path)}

    def make_tables(self, runner: Runner) -> Tables:
        market, rows = self.market, self._series.rows
        rounds = ceil((1 + FORECAST) * rows["round"].max()) + 1
        paths = play_paths(runner, market, self._series, self.draws, rounds)
        drawn = pd.DataFrame(drawn_values(market, market.seed, draw) for draw in range(self.draws))
        evidence = self._evidence(paths, rows["round"].max())
        found = analysis.nearest(*evidence, drawn)
        tables = {"series": rows, "prior_band": _band(paths.shares)}
        if not found.is_near:
            return tables | {"fitted": analysis.fitted(drawn, {})}
        fits, behaviours = analysis.priors(drawn), drawn
        if analysis.is_informative(drawn, found.kept):
            fits = {name: analysis.of_one_rule(*evidence, drawn, own) for name, own in fits.items()}
            behaviours = analysis.behaviours(drawn.iloc[found.kept], fits)
        kept, shuffled = behaviours.index.to_numpy(), behaviours.sample(frac=1, random_state=0)
        listed = [{k: v for k, v in row.items() if pd.notna(v)} for row in records(shuffled)]
        document = {"format": BEHAVIOURS_FORMAT, "behaviours": listed}
        self.files[BEHAVIOURS_FILE] = "# Written by hiresim fit.\n" + tomli_w.dumps(document)
        rules = analysis.rules(drawn, kept)
        remaining = rules.query("not excluded")[["side", "rule"]].itertuples(index=False)
        return {
            "fitted": analysis.fitted(drawn, {name: fits[name] for name in remaining}),
            "rules": rules,
            "holdout": self._holdout(paths, drawn),
            "band": _band(paths.shares.iloc[kept]),
            "behaviours": behaviours.reset_index(names="draw"),
            **tables,
        }

    def _evidence(self, paths: Paths, last: int) -> tuple[Array, Array, Array]:
        """Surveyed paths, shares and sample sizes up to this round, after the start."""
        used = self._series.rows["round"].between(1, last).to_numpy()
        data, sizes = self._series.rows.loc[used, ["share", "n"]].to_numpy().T
        return paths.surveyed[:, used], data, sizes

    def _holdout(self, paths: Paths, drawn: pd.DataFrame) -> pd.DataFrame:
        """The mean absolute error on the last times, of a fit to the rest and of "no change"."""
        rows, times = self._series.rows, np.unique(self._series.rows["round"])
        last = times[-1 - max(1, int(HELD_OUT * len(times)))]
        latest = rows[rows["round"] <= last].groupby(["side", "model"])["share"].last()
        later = rows[rows["round"] > last]
        later = later.join(latest.rename("no change"), ["side", "model"]).dropna()
        cells = list(later[["side", "model", "round"]].itertuples(index=False))
        kept = analysis.nearest(*self._evidence(paths, last), drawn).kept
        later["fit"] = paths.shares.iloc[kept][cells].median().to_numpy()
        errors = later[["fit", "no change"]].sub(later["share"], axis=0).abs()
        errors = errors.groupby(later["round"]).mean()
        found = [(name, *np.clip(mean_interval(error), 0, 1)) for name, error in errors.items()]
        table = pd.DataFrame(found, columns=["forecast", "error", "low", "high"])
        return table.assign(after=last, times=len(errors))

    @classmethod
    def build_report(cls, results: Outcome) -> Report:
        return report.build_report(results)

    @classmethod
    def has_failed(cls, results: Outcome) -> bool:
        return "band" not in results.tables


def _band(shares: pd.DataFrame) -> pd.DataFrame:
    ends = shares.quantile([0.5, 0.025, 0.975]).set_axis(["median", "low", "high"])
    return ends.T.reset_index()
