"""Markets that wait in memory to be played on. None is ever written to disk or read from it."""

from dataclasses import replace

from simulator.engine.jobs import PAUSED, Job, Output

MOST_BYTES = 500_000_000


class PausedMarkets:
    """A market that is not here starts again from round 0, which gives the same numbers.

    That happens beyond the memory allowed, if it cannot be pickled, and after an interruption.
    """

    def __init__(self) -> None:
        self._markets: dict[str, tuple[int, bytes]] = {}
        self.is_last_stage = False

    def hand_over(self, jobs: list[Job]) -> list[Job]:
        """The jobs, each with its market if that is here. Other markets are forgotten."""
        markets, self._markets = self._markets, {}
        handed, size = [], 0
        for job in jobs:
            played, market = markets.get(job.market, (0, None))
            size += job.paused_bytes()
            paused = market if played < job.scenario.rounds else None
            will_go_on = size <= MOST_BYTES and not self.is_last_stage
            handed.append(replace(job, paused=paused, will_go_on=will_go_on))
        return handed

    def take_back(self, jobs: list[Job], outputs: dict[str, Output]) -> None:
        """Remove the markets from these jobs' outputs, and keep them."""
        for job in jobs:
            if (market := outputs[job.key].pop(PAUSED, None)) is not None:
                self._markets[job.market] = job.scenario.rounds, market.tobytes()
