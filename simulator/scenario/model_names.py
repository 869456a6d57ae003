"""Field types that name a model. They are checked against the scenario, and respelt like it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ValidationInfo

from simulator.common.errors import find_name, match_name
from simulator.scenario.evidence.schema import HUMAN, Evidence


@dataclass(frozen=True)
class KnownNames:
    writers: tuple[str, ...]
    judges: tuple[str, ...]
    knows_rules: bool = True  # Whether all the rules that the scenario names are registered.


def known_names(evidence: Evidence, defined: Iterable[str]) -> KnownNames:
    """Who can write and who can judge. A model that a scenario adds can do both."""
    new = [name for name in defined if name not in evidence.models]
    writers = [name for name, model in evidence.models.items() if model.writes]
    judges = [name for name, model in evidence.models.items() if model.judges]
    by_hand = [HUMAN] if evidence.human else []
    return KnownNames((*by_hand, *writers, *new), (*judges, *new))


def _writer(name: str, info: ValidationInfo) -> str:
    return match_name(name, info.context.writers, "writer") if info.context else name


def _judge(name: str, info: ValidationInfo) -> str:
    return match_name(name, info.context.judges, "judge") if info.context else name


def _model(name: str, info: ValidationInfo) -> str:
    if not info.context:
        return name
    models = dict.fromkeys(info.context.writers + info.context.judges)
    return match_name(name, (model for model in models if model != HUMAN), "model")


def _named_once(table: Any) -> Any:
    if isinstance(table, dict):
        names = [str(name) for name in table]
        for position, name in enumerate(names):
            if twin := find_name(name, names[:position]):
                raise ValueError(f"'{twin}' and '{name}' are the same name. Keep one.")
    return table


AS_WRITER, AS_JUDGE = AfterValidator(_writer), AfterValidator(_judge)
Writer = Annotated[str, AS_WRITER]
Judge = Annotated[str, AS_JUDGE]
Model = Annotated[str, AfterValidator(_model)]
Once = BeforeValidator(_named_once)
