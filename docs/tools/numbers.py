"""The numbers that the docs quote, as text with their intervals. Each is read from a named run."""

from docs.tools.runs import results
from simulator.experiments.intervals import mean_interval
from simulator.reporting import wording
from simulator.studies.compare import policy_findings
from simulator.studies.results import build_report

LEADER = "top_model_share"


def row(run, table, **where):
    rows = wording.records(results(run).tables[table])
    (found,) = (row for row in rows if all(row[key] == value for key, value in where.items()))
    return found


def level(run, arm="baseline", metric=LEADER):
    return wording.level(row(run, "summary", arm=arm, metric=metric))


def early(run, arm):
    """The leader's share over the ten rounds up to round 120."""
    rounds = results(run).rounds
    own = rounds[(rounds["arm"] == arm) & rounds["round"].between(110, 119)]
    return wording.share(*mean_interval(own.groupby("replicate")[LEADER].mean()))


def per_thousand(run, arm):
    cost = row(run, "summary", arm=arm, metric="cost")
    return wording.dollars(*(1000 * cost[end] for end in ("mean", "low", "high")))


def effect(run, arm):
    found = row(run, "concentration", arm=arm)
    if found["effect"] == "only delays":
        return f"only delays, by {policy_findings.delay(results(run).scenario, found)}"
    return found["effect"]


def horizon(run):
    return f"{results(run).long_run['rounds'].max():,}"


def own_edge(run):
    found = wording.records(results(run).edges)[0]
    return wording.cell(found["edge"], found["low"], found["high"])


def edge_needed(run, arm="baseline"):
    found = row(run, "threshold", arm=arm)
    if found["crossing"] == "never":
        return "none up to 2"
    return wording.cell(*wording.columns(found, "edge"))


def share_needed(run, arm="baseline"):
    found = row(run, "threshold", arm=arm)
    return wording.share(found["threshold"], found["low"], found["high"])


def lowest_edge_needed():
    """Over the plausible intensities."""
    (found,) = wording.records(results("tipping").intensities.nsmallest(1, "edge"))
    return wording.cell(*wording.columns(found, "edge"))


def measured_edges():
    edges = results("tipping").edges["edge"].iloc[1:]
    return f"{edges.min():.2f} to {edges.max():.2f}"


def verdict(run, arm="baseline"):
    return row(run, "verdicts", arm=arm)["verdict"]


def from_start(run, column="share", arm="baseline", model="gpt-4o"):
    """A column of `starts`, when the model begins with 80% of both sides."""
    found = row(run, "starts", arm=arm, start=model, model=model)
    return wording.share(*wording.columns(found, column))


def time_to_tip(run):
    (line,) = (line for line in sheet(run, "Time until").rows if line[0] == "baseline")
    return line[-1]


def knock_out(name, metric=LEADER):
    found = row("knock-outs", "knockouts", arm="baseline", knockout=name, metric=metric)
    return wording.level(found)


def by_group(run, arm, group, measure="callback_rate"):
    found = row(run, "groups", arm=arm, group=group, measure=measure)
    decimals = 1 if measure == "callback_rate" else 0
    return wording.cell(found["mean"], found["low"], found["high"], True, decimals=decimals)


def final_share(run, arm, model):
    shares = results(run).shares.query("side == 'writer'")
    own = shares[(shares["arm"] == arm) & (shares["model"] == model)]
    last = own[own["round"] > own["round"].max() - 10]
    return wording.share(*mean_interval(last.groupby("replicate")["share"].mean()))


def panel(judges, column, vote="majority"):
    found = next(
        row
        for row in wording.records(results("panels").panels)
        if row["panel"] == judges and row["vote"] == vote
    )
    return wording.cell(*wording.columns(found, column), percent=column == "bias")


def influence(parameter):
    found = row("sensitivity", "sensitivity", arm="baseline", parameter=parameter)
    return wording.cell(found["index"], found["low"], found["high"], True, unit=" points")


def worlds_met(run, arm, column="meets"):
    """The share of the search's worlds with every target met, or of the `fresh` ones."""
    found = row(run, "decision", arm=arm)
    if column == "meets":
        return wording.share(found["meets"], found["low"], found["high"])
    return wording.share(*wording.columns(found, column))


def monitored(run, measure):
    (found,) = (f for f in results(run).findings if f.kind == "monitor" and measure in f.values)
    return found.values[measure]


def sheet(run, title):
    return next(each for each in build_report(results(run)).tables if each.title.startswith(title))
