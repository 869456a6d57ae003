"""`audit`: matched-pair audits of judges, simulated or from a log of scores."""

from collections.abc import Mapping
from pathlib import Path

from simulator.common.errors import InputError
from simulator.files.rows import is_table
from simulator.judges.audit import design
from simulator.judges.log_reading import LogFiles, Names, as_list
from simulator.reporting.results import Results
from simulator.scenario.keys import Overrides
from simulator.scenario.loading import Source, choose_arms
from simulator.studies.options import Arms, Options, public_command, stored_options
from simulator.studies.running import run_experiment


@public_command
def audit(
    source: Source,
    policy: Arms = None,
    *,
    items: int | None = None,
    reference: str | None = None,
    columns: Mapping[str, str] | None = None,
    judge: Names = None,
    missing: Names | float = None,
    rename: Mapping[str, str] | None = None,
    low_is_best: Names = None,
    rescale: Names = None,
    overrides: Overrides | None = None,
    seed: int | None = None,
    workers: int | None = None,
    out: str | Path | None = None,
    force: bool = False,
    resume: bool = False,
    quiet: bool = True,
    report: bool = True,
) -> Results:
    """Is this judge biased, and could I tell?

    Args:
        source: A scenario, or a log of scores.
        policy: The arms to run beside the baseline; by default all. "a+b" combines two.
        items: The number of matched résumés to simulate; by default 1000.
        reference: The writer that counts as zero; by default "human".
        columns: Roles mapped to the file's headings, as in {"judge": "reviewer"}.
        judge: The judge of a log with no judge column; or which columns of a wide log are judges.
        missing: The value, or values, that mark a failed grading, such as -1.
        rename: Names of judges or writers, mapped to the names to use.
        low_is_best: The judges whose best score is the lowest; or "all", or "none".
        rescale: The judges whose scores are on two scales, to be put on the larger; or "none".
    """
    options = Options.among(locals())
    if isinstance(source, str | Path) and is_table(path := Path(source).expanduser()):
        if policy or items is not None or overrides:
            raise InputError(
                "--policy, --items and --set are for a scenario, not a log. Remove them."
            )
        files = LogFiles(
            [path],
            columns or {},
            as_list(judge),
            as_list(missing),
            rename or {},
            as_list(low_is_best),
            as_list(rescale),
        )
        experiment = design.plan_for_log(files, reference, seed)
        return run_experiment(experiment, options)
    for flag, given in (
        *(("--column", columns), ("--judge", judge), ("--missing", as_list(missing))),
        *(("--rename", rename), ("--low-is-best", low_is_best), ("--rescale", rescale)),
    ):
        if given:
            raise InputError(f"{flag} is for a log, not a scenario. Remove it.")
    market = options.scenario(source)
    own = stored_options(source, "audit", arms=policy, items=items, reference=reference)
    count = design.ITEMS if own["items"] is None else own["items"]
    arms = choose_arms(market, own["arms"])
    if policy:
        design.refuse_idle_arms(market, arms)
    return run_experiment(design.plan_for_scenario(market, arms, own["reference"], count), options)
