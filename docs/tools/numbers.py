"""The numbers that the docs quote, as text with their intervals. Each is read from a named run."""

from docs.tools.runs import results
from simulator.experiments.summary import NO_MAJORITY
from simulator.reporting import wording
from simulator.studies.results import build_report

LEADER = "top_model_share"


def row(run, table, **where):
    """`run` is a name, or `name/world`."""
    name, _, world = run.partition("/")
    tables = (results(name).world(world) if world else results(name)).tables
    rows = wording.records(tables[table])
    (found,) = (row for row in rows if all(row[key] == value for key, value in where.items()))
    return found


def level(run, arm="baseline", metric=LEADER):
    return wording.level(row(run, "summary", arm=arm, metric=metric))


def per_thousand(run, arm):
    cost = row(run, "summary", arm=arm, metric="cost")
    return wording.dollars(*(1000 * cost[end] for end in ("mean", "low", "high")))


def edge(label):
    found = row("tipping", "edges", label=label)
    return wording.cell(found["edge"], found["low"], found["high"])


def edge_needed(employers):
    found = row("tipping", "rules", applicant_rule="logit", employer_rule=employers)
    return wording.cell(*wording.columns(found, "edge"))


def threshold(run, arm="baseline", percent=False):
    found = row(run, "threshold", arm=arm)
    return wording.cell(found["threshold"], found["low"], found["high"], percent)


def majorities(world, applicants, arm, table="rules"):
    """Over the drawn markets with this rule for applicants, as `12 of 40`."""
    rows = results("behaviours").world(world).tables[table]
    rows = rows[(rows["applicant_rule"] == applicants) & (rows["arm"] == arm)]
    return f"{(rows['concentrated'] * rows['markets']).sum():.0f} of {rows['markets'].sum()}"


def from_start(run, column="share", model="gpt-4o"):
    """A column of `starts`, when the model begins with 80% of both sides."""
    found = row(run, "starts", arm="baseline", start=model, model=model)
    return wording.share(*wording.columns(found, column))


def by_group(run, arm, group, measure="callback_rate"):
    found = row(run, "groups", arm=arm, group=group, measure=measure)
    decimals = 1 if measure == "callback_rate" else 0
    return wording.cell(found["mean"], found["low"], found["high"], True, decimals=decimals)


def promotion_gain(run):
    found = row(run, "vendors", arm="one", model="llama-3.3-70b")
    return wording.dollars(*wording.columns(found, "diff"))


def influence(parameter):
    found = row("sensitivity", "sensitivity", arm="baseline", parameter=parameter)
    return wording.cell(found["index"], found["low"], found["high"], True, unit=" points")


def typical(run, arm="baseline", metric=LEADER):
    return wording.typical(row(run, "summary", arm=arm, metric=metric))


def removed(run, arm):
    found = row(run, "concentration", arm=arm)
    return wording.ranged(found["removed"], found["removed_p10"], found["removed_p90"], True)


def majority_count(run, arm="baseline"):
    open_markets = row(run, "winners", arm=arm, winner=NO_MAJORITY)
    return f"{open_markets['of'] - open_markets['wins']} of {open_markets['of']}"


def quality_change(run, arm):
    return wording.change(row(run, "summary", arm=arm, metric="hire_quality"))


def screen(run, world):
    """The recommended screen, and its figures in this world's fresh markets."""
    fresh = results(run).confirmation.query("world == @world and arm != 'baseline'")
    rows = wording.indexed(fresh, "metric")
    dollars = wording.dollars(1000 * rows["cost",]["mean"])
    figures = [wording.level(rows[name,]) for name in ("model_penalty", LEADER)]
    return " | ".join(
        [fresh["arm"].iloc[0], *figures, wording.change(rows["hire_quality",]), dollars]
    )


def first_table(run):
    return build_report(results(run)).tables[0]
