"""How often the intervals of `fit` hold planted values, over many series.

Each series comes from a behaviour that is drawn as the others are, and is then left out of them.
`python -m tests.studies.fit.coverage` prints the figures of docs/studies.md.
"""

import numpy as np
import pandas as pd

import simulator
from simulator.engine.execution import Runner
from simulator.scenario.draws import drawn_values
from simulator.scenario.parameters import SIDES
from simulator.studies.fit import analysis
from simulator.studies.fit.analysis import play_paths, survey
from simulator.studies.fit.series import Series, offers


def design(scenario, rounds, n):
    rows = [
        (round, side, model, share, n)
        for round in rounds
        for side, offer in offers(scenario).items()
        for model, share in offer.items()
    ]
    return pd.DataFrame(rows, columns=["round", "side", "model", "share", "n"])


def trials(scenario, draws, series, sizes, rounds=range(0, 25, 3), workers=1):
    """For each size of survey: a row per series and key, under the series' own rules."""
    scenario = simulator.load_scenario(scenario, {"behaviours": "plausible"})
    planned = Series(design(scenario, rounds, 1000), ["writer", "judge"], [])
    with Runner(workers) as runner:
        shares = play_paths(runner, scenario, planned, draws + series, rounds[-1] + 1).shares
    drawn = pd.DataFrame(drawn_values(scenario, scenario.seed, n) for n in range(draws + series))
    for n in sizes:
        rows = design(scenario, rounds[1:], n)
        surveyed, found = survey(shares, rows, np.random.default_rng(0)), []
        for planted in range(draws, draws + series):
            evidence = surveyed[:draws], surveyed[planted], rows["n"].values, drawn[:draws]
            near, priors = analysis.nearest(*evidence), analysis.priors(drawn[:draws])
            true_rules = [(side, drawn[f"{side}.rule"][planted]) for side in SIDES]
            fits = {name: analysis.of_one_rule(*evidence, priors[name]) for name in true_rules}
            table = analysis.fitted(drawn[:draws], fits)
            truth = table["key"].map(drawn.iloc[planted])
            rules = analysis.rules(drawn[:draws], near.kept).query("excluded")
            found.append(
                table.assign(
                    covered=truth.between(table["low"], table["high"]),
                    width=(table["high"] - table["low"])
                    / (table["prior_high"] - table["prior_low"]),
                    refused=not near.is_near,
                    informative=analysis.is_informative(drawn[:draws], near.kept),
                    wrongly_excluded=any(
                        drawn[f"{r.side}.rule"][planted] == r.rule for r in rules.itertuples()
                    ),
                )
            )
        yield pd.concat(found)


if __name__ == "__main__":
    for table in trials("lock-in", 2000, 200, [1000, 1], workers=None):
        print(
            table.drop(columns=["key", "rule"]).mean().iloc[5:],
            table.groupby(["key", "rule"])[["covered", "width"]].mean(),
        )
