"""Mesa agents as live views of the columns: they hold no state of their own."""

from typing import Any

import mesa
import numpy as np

from simulator.common.arrays import Array
from simulator.common.errors import InputError, match_name
from simulator.market.columns import NOBODY
from simulator.market.state import MarketState
from simulator.scenario.model_names import known_names


class _View(mesa.Agent):  # type: ignore[misc]
    def __init__(self, model: Any, index: int) -> None:
        super().__init__(model)
        self.index = index

    @property
    def _state(self) -> MarketState:
        state: MarketState = self.model.state
        return state

    def _model_index(self, name: str, role: str) -> int:
        known = known_names(self._state.scenario.evidence.data, self._state.scenario.models)
        choices = known.writers if role == "writer" else known.judges
        return self._state.table.index(match_name(name, choices, role))

    def remove(self) -> None:
        raise NotImplementedError("A market has a fixed size. Change the scenario's count instead.")


def _label(names: dict[str, Any], position: int) -> str | None:
    return list(names)[position] if names else None


class Applicant(_View):
    """Whoever holds node `index` of the network."""

    @property
    def writer(self) -> str:
        return str(self._state.table.names[self._state.applicants.writer[self.index]])

    @writer.setter
    def writer(self, name: str) -> None:
        self._state.applicants.writer[self.index] = self._model_index(name, "writer")

    @property
    def quality(self) -> float:
        return float(self._state.applicants.quality[self.index])

    @property
    def age(self) -> int:
        """Rounds searched before the latest one."""
        return int(self._state.applicants.age[self.index])

    @property
    def hired(self) -> bool:
        """In the latest round. A newcomer takes the node in the next."""
        return bool(self._state.applicants.hired[self.index])

    @property
    def callbacks(self) -> int:
        """In the latest round."""
        return int(self._state.applications.called[self.index].sum()) if self.model.round else 0

    @property
    def applied_to(self) -> list[int]:
        """The `index` of each employer that it applied to in the latest round, favourite first."""
        picks = self._state.applications.employer[self.index] if self.model.round else []
        return [int(pick) for pick in picks if pick != NOBODY]

    @property
    def called_by(self) -> list[int]:
        """The `index` of each employer that called it back in the latest round."""
        called = self._state.applications.called[self.index] if self.model.round else []
        return [pick for pick, is_called in zip(self.applied_to, called, strict=False) if is_called]

    @property
    def hired_by(self) -> int | None:
        """The `index` of the employer that hired it in the latest round."""
        return int(self._state.applications.employer_of(self._hire())[0]) if self.hired else None

    @property
    def worth(self) -> float | None:
        """To the employer that hired it in the latest round: quality, and fit to the job."""
        return float(self._state.value(self._hire())[0]) if self.hired else None

    def _hire(self) -> Array:
        sent = self._state.applications
        return sent.hires.take([np.searchsorted(sent.hires, self.index * sent.employer.shape[1])])

    @property
    def person(self) -> int:
        """Tells apart the people who hold this node in turn."""
        return int(self._state.applicants.person[self.index])

    @property
    def group(self) -> str | None:
        return _label(self._state.scenario.groups, self._state.applicants.group[self.index])

    @property
    def occupation(self) -> str | None:
        position = self._state.applicants.occupation[self.index]
        return _label(self._state.scenario.occupations, position)


class Employer(_View):
    """The employer with this `index`."""

    @property
    def judge(self) -> str:
        """Its lead judge, or "human" where a person screens."""
        return str(self._state.table.names[self._state.employers.judge[self.index]])

    @judge.setter
    def judge(self, name: str) -> None:
        if self._state.employers.is_human[self.index]:
            raise InputError(f"a person screens at employer {self.index}, so it takes no judge.")
        self._state.employers.judge[self.index] = self._model_index(name, "judge")
        self._state.employers.since[self.index] = self.model.round

    @property
    def pool_size(self) -> int:
        """Applications received in the latest round."""
        return int(self._state.applications.pools.sizes[self.index]) if self.model.round else 0

    @property
    def hires(self) -> int:
        """In the latest round."""
        if not self.model.round:
            return 0
        sent = self._state.applications
        return int(np.count_nonzero(sent.employer_of(sent.hires) == self.index))

    @property
    def occupation(self) -> str | None:
        position = self._state.employers.occupation[self.index]
        return _label(self._state.scenario.occupations, position)

    @property
    def segment(self) -> str | None:
        state = self._state
        name = state.segments[state.employers.segment[self.index]].name
        return name if name in state.scenario.segments else None
