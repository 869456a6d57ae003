"""From published biases, fitted effects or a measured table to the table that judges score with."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist, fmean

import numpy as np

from simulator.common.arrays import Array
from simulator.scenario.evidence.schema import (
    HUMAN,
    NEW_MODEL_VALIDITY,
    Evidence,
    EvidenceSettings,
    ModelSettings,
    Value,
)

# Where the lifts cannot tell a generous judge from a liked writer, this credits the writer.
TIE_BREAK = 1e-6

Names = tuple[str, ...]  # Of every known model, by position.
Changes = list[ModelSettings]  # For each of those models.

BY_HAND = 0  # The index of human writing in every table and column.
UNCHANGED = ModelSettings()


@dataclass(frozen=True)
class Peers:
    """The judges and writers by which lifts are split into shared taste and self-preference."""

    judges: Array
    writers: Array
    same_vendor: Array  # [judge, writer], over all known models.

    def shared_taste(self, lift: Array) -> Array:
        """By writer: its mean lift with other vendors' judges, net of each one's generosity.

        A plain mean would flatter the writer whose own judge is the harshest, since that judge
        counts for every writer but this one.
        """
        is_rival = ~self.same_vendor[self.judges]
        net = lift[self.judges] - self._generosity(lift)[:, None]
        rivals = is_rival.sum(axis=0)
        taste = (net * is_rival).sum(axis=0) / np.maximum(rivals, 1)
        if len(known := self.writers[rivals[self.writers] > 0]):
            taste[rivals == 0] = taste[known].mean()
        return np.asarray(taste)

    def self_preference(self, lift: Array) -> Array:
        """[judge, writer]: what a judge gives its vendor's text, beyond the shared taste."""
        beyond = lift - self.shared_taste(lift)
        is_rival = ~self.same_vendor[:, self.writers]
        generosity = (beyond[:, self.writers] * is_rival).sum(axis=1)
        generosity /= np.maximum(is_rival.sum(axis=1), 1)
        return np.where(self.same_vendor, beyond - generosity[:, None], 0.0)

    def _generosity(self, lift: Array) -> Array:
        """By judge: least squares for `lift = generosity + taste`, on other vendors' text."""
        cells = np.ix_(self.judges, self.writers)
        is_rival = (~self.same_vendor[cells]).astype(float)
        weights = is_rival / np.maximum(is_rival.sum(axis=0), 1)
        above_mean = is_rival * (lift[cells] - (weights * lift[cells]).sum(axis=0))
        equations = np.diag(is_rival.sum(axis=1) + TIE_BREAK) - weights @ is_rival.T
        return np.linalg.solve(equations, above_mean.sum(axis=1))


@dataclass(frozen=True)
class ModelTable:
    """Every known model, by position: human writing, the evidence's models, the scenario's."""

    names: Names
    has_human: bool
    wording: float
    lift: Array  # [judge, writer]
    peers: Peers
    unmeasured: list[int]  # The judges that nobody measured, which get the peers' shared taste.
    unknown: Array  # Which lifts are filled in, since nobody measured or stated them.
    validity: Array
    polish: Array
    leniency: Array
    prompt_ratio: Array
    family: Array  # The position of the family's first model.
    error_parts: Array  # [model, (shared, family, own, fresh)], as standard deviations

    def index(self, name: str) -> int:
        return self.names.index(name)

    def indexes(self, names: Collection[str]) -> Array:
        return np.array([self.index(name) for name in names], dtype=np.int64)

    def spread(self, values: Mapping[str, float], missing: float = 0.0) -> Array:
        """A table by name as an array by position."""
        return np.array([values.get(name, missing) for name in self.names], dtype=float)


def gap(bias: float) -> float:
    """The difference in mean score, in units of wording noise, that gives this bias."""
    return sqrt(2) * NormalDist().inv_cdf((1 + bias) / 2)


def prefer(override: float | None, figure: Value | None, default: float = 0.0) -> float:
    return override if override is not None else figure.value if figure else default


def error_shares(settings: EvidenceSettings) -> tuple[float, float, float]:
    errors = settings.data.errors
    return (
        prefer(settings.shared, errors.shared),
        prefer(settings.family, errors.family),
        prefer(settings.fresh, errors.fresh),
    )


def fitted_wording(settings: EvidenceSettings) -> Value:
    data = settings.data
    return data.wording[data.scale_of(settings.measure)][settings.shortlist_reading]


def transfer(settings: EvidenceSettings) -> float:
    """The share of its own lift that a judge gives another model, where that was measured."""
    gaps = {pair: gap(row.value) for pair, row in _biases(settings).items()}
    pairs = [(gaps.get((j, HUMAN), 0.0), lead) for (j, w), lead in gaps.items() if w != HUMAN]
    own_total = sum(own for own, _ in pairs)
    return sum(own - lead for own, lead in pairs) / own_total if own_total else 0.0


def prompt_ratios(evidence: Evidence) -> tuple[dict[str, float], float]:
    """The share of lift left by the prompt: where measured, and for every other judge."""
    alone = evidence.biases("equal-opportunity", "baseline")
    measured = {
        name: gap(model.prompted.value) / gap(alone[name, HUMAN].value)
        for name, model in evidence.models.items()
        if model.prompted and (name, HUMAN) in alone and alone[name, HUMAN].value
    }
    for name, model in evidence.models.items():
        if model.prompt_ratio:
            measured[name] = model.prompt_ratio.value
    return measured, prefer(None, evidence.prompt_ratio, fmean(measured.values() or [1.0]))


def build_table(
    settings: EvidenceSettings,
    overrides: Mapping[str, ModelSettings],
    writers: Collection[str],
    leads: Collection[str],
) -> ModelTable:
    known = settings.data.models
    names = (HUMAN, *dict.fromkeys([*known, *overrides]))
    changes = [overrides.get(name, UNCHANGED) for name in names]
    measured_ratio, usual_ratio = prompt_ratios(settings.data)
    families, validity, ratio, polish = [], [], [], []
    for name, change in zip(names, changes, strict=True):
        model = known.get(name)
        families.append((change.family or (model.family if model else name)).casefold())
        validity.append(
            prefer(change.validity, model.validity if model else None, NEW_MODEL_VALIDITY)
        )
        ratio.append(prefer(change.prompt_ratio, None, measured_ratio.get(name, usual_ratio)))
        polish.append(
            change.polish + prefer(change.measured_polish, model.polish if model else None)
        )
    family = np.array([families.index(name) for name in families])

    wording = prefer(settings.wording, fitted_wording(settings))
    figures = [
        _figures(settings.revised.get(n, UNCHANGED), c) for n, c in zip(names, changes, strict=True)
    ]
    lift = wording * (_from_biases(settings, names, figures) + _from_log(settings, names, figures))
    unit = wording if settings.data.lift_unit == "wording" else 1.0
    lift += unit * _from_table(settings.data, names, figures)
    lift = _apply_hypothesis(lift, family, settings)

    unmeasured = _unmeasured_judges(settings.data, names, figures, changes, writers)
    peers = _peers(settings.data, names, family, unmeasured, writers, leads)
    # Typed writer effects reach every judge in full, so they are no part of the taste passed on.
    taste = peers.shared_taste(_with_typed(lift, names, changes, wording))
    taste_per_validity = taste / max(np.take(validity, peers.judges).mean(), 0.01)
    for judge in unmeasured:
        lift[judge] = settings.unmeasured_taste * validity[judge] * taste_per_validity
    lift = _with_typed(lift, names, changes, wording) + _typed_effects(names, changes, wording)

    if settings.part:
        own = peers.self_preference(lift)
        lift = own if settings.part == "self-preference" else lift - own
    if not settings.data.human:  # With no human text as a zero, only differences are known.
        lift -= lift[:, sorted(map(names.index, writers))].mean(axis=1, keepdims=True)
    strength = 0.0 if settings.control else settings.strength
    return ModelTable(
        names=names,
        has_human=settings.data.human,
        wording=wording,
        lift=lift * strength + 0.0,  # Adding zero turns -0.0 into 0.0.
        peers=peers,
        unmeasured=unmeasured,
        unknown=_unknown(settings, names, figures, changes),
        validity=np.array(validity),
        polish=np.array(polish),
        leniency=np.array([change.leniency or 0.0 for change in changes]),
        prompt_ratio=np.array(ratio),
        family=family,
        error_parts=np.array([_error_parts(settings, change.fresh) for change in changes]),
    )


def _figures(revised: ModelSettings, typed: ModelSettings) -> ModelSettings:
    """What replaces the evidence's figures for a model, before any hypothesis."""
    keys = {
        "bias": revised.bias if typed.bias is None else typed.bias,  # Unmeasured cells follow it.
        "self_effect": revised.self_effect if typed.self_effect is None else typed.self_effect,
        "writer_effect": revised.writer_effect if typed.writer_effect is None else 0.0,
        "measured_lifts": revised.measured_lifts | typed.measured_lifts,
    }
    return revised.model_copy(update=keys)


def _unmeasured_judges(
    evidence: Evidence, names: Names, figures: Changes, changes: Changes, writers: Collection[str]
) -> list[int]:
    """A bias or a self effect stands for a judge's whole row, as does a lift for every writer."""
    measured = {HUMAN, *evidence.measured_judges()}
    return [
        judge
        for judge, (name, figure, change) in enumerate(zip(names, figures, changes, strict=True))
        if name not in measured
        and figure.bias is None
        and figure.self_effect is None
        and not figure.measured_lifts
        and not change.lifts.keys() >= set(writers) - {HUMAN}
    ]


def _peers(
    evidence: Evidence,
    names: Names,
    family: Array,
    unmeasured: list[int],
    writers: Collection[str],
    leads: Collection[str],
) -> Peers:
    """The measured lead judges. If they are all from one vendor, the evidence's judges join in."""
    judges = {names.index(name) for name in leads} - set(unmeasured)
    if len({family[judge] for judge in judges}) < 2:
        judges |= {names.index(name) for name in evidence.measured_judges()}
    models = [names.index(name) for name in writers if name != HUMAN]
    return Peers(
        judges=np.array(sorted(judges) or [BY_HAND]),  # With no judge, a row of no lifts serves.
        writers=np.array(sorted(models), dtype=int),
        same_vendor=family[:, None] == family[None, :],
    )


def _typed_effects(names: Names, changes: Changes, wording: float) -> Array:
    """[judge, writer]: typed writer effects, apart from the cells that are set outright."""
    effects = np.array([change.writer_effect or 0.0 for change in changes])
    is_set = np.array([[name in change.lifts for name in names] for change in changes])
    return np.where(is_set, 0.0, wording * effects)


def _with_typed(lift: Array, names: Names, changes: Changes, wording: float) -> Array:
    """What the user typed goes in last, so that no hypothesis changes it."""
    lift = lift.copy()
    for j, change in enumerate(changes):
        if change.bias is not None:
            lift[j, j] = wording * gap(change.bias)
        for writer, lead in change.against.items():
            lift[j, names.index(writer)] = lift[j, j] - wording * gap(lead)
        if change.bias is not None:
            lift[j, j] += wording * (change.self_effect or 0.0)
    for row, change in zip(lift, changes, strict=True):
        row[[names.index(writer) for writer in change.lifts]] = list(change.lifts.values())
    return lift


def _unknown(settings: EvidenceSettings, names: Names, figures: Changes, changes: Changes) -> Array:
    models, position = settings.data.models, {name: at for at, name in enumerate(names)}
    known = np.full((len(names), len(names)), settings.control or not settings.strength)
    known[BY_HAND] = known[:, BY_HAND] = True
    for judge, writer in _biases(settings):
        known[position[judge], position[judge if writer == HUMAN else writer]] = True
    for m, (name, figure, change) in enumerate(zip(names, figures, changes, strict=True)):
        model, own = models.get(name), known[m, m]
        if figure.writer_effect is not None or _is_measured(model and model.writer_effect):
            known[:, m] = True
        known[m] |= not settings.cross_model
        known[m, m] = (
            own
            or (figure.bias, figure.self_effect) != (None, None)
            or _is_measured(model and model.self_effect)
        )
        cells = [w for w, cell in (model.lifts if model else {}).items() if _is_measured(cell)]
        cells += [*figure.measured_lifts, *figure.against, *change.against, *change.lifts]
        known[m, [position[writer] for writer in cells]] = True
    return ~known


def _is_measured(figure: object) -> bool:
    return isinstance(figure, Value) and figure.status != "assumed"


def _biases(settings: EvidenceSettings) -> Mapping[tuple[str, str], Value]:
    return settings.data.biases(settings.measure, settings.design)


def _from_biases(settings: EvidenceSettings, names: Names, changes: Changes) -> Array:
    biases, share = _biases(settings), transfer(settings)
    gaps = np.zeros((len(names), len(names)))
    for j, (judge, change) in enumerate(zip(names, changes, strict=True)):
        own = gap(prefer(change.bias, biases.get((judge, HUMAN))))
        gaps[j, 1:] = share * own
        leads = {w: row.value for (who, w), row in biases.items() if who == judge} | change.against
        for writer in leads.keys() - {HUMAN}:
            gaps[j, names.index(writer)] = own - gap(leads[writer])
        gaps[j, j] = own
    return gaps


def _from_log(settings: EvidenceSettings, names: Names, changes: Changes) -> Array:
    liked, own = np.zeros(len(names)), np.zeros(len(names))
    for m, (name, change) in enumerate(zip(names, changes, strict=True)):
        model = settings.data.models.get(name)
        liked[m] = prefer(change.writer_effect, model.writer_effect if model else None)
        own[m] = prefer(change.self_effect, model.self_effect if model else None)
    return liked[None, :] + np.diag(own)


def _from_table(evidence: Evidence, names: Names, changes: Changes) -> Array:
    table, position = np.zeros((len(names), len(names))), {n: at for at, n in enumerate(names)}
    for row, name, change in zip(table, names, changes, strict=True):
        stored = evidence.models[name].lifts if name in evidence.models else {}
        cells = {writer: figure.value for writer, figure in stored.items()} | change.measured_lifts
        row[[position[writer] for writer in cells]] = list(cells.values())
    return table


def _apply_hypothesis(lift: Array, family: Array, settings: EvidenceSettings) -> Array:
    own = np.diag(lift)[:, None]
    diagonal = np.eye(len(lift), dtype=bool)
    lift = np.where(diagonal, lift, lift * settings.cross_model)
    if kinship := prefer(settings.kinship, settings.data.kinship):
        # "At least that share" goes in the direction of the judge's own lift, also when negative.
        falls_short = np.sign(own) * lift < kinship * np.abs(own)
        kin = (family[:, None] == family[None, :]) & ~diagonal
        lift = np.where(kin & falls_short, kinship * own, lift)
    return lift


def _error_parts(settings: EvidenceSettings, own_fresh: float | None) -> Array:
    shared, family, fresh = error_shares(settings)
    lasting = np.array([shared, family, max(0.0, 1 - shared - family - fresh)])
    if own_fresh is not None:
        mix = lasting / lasting.sum() if lasting.any() else np.array([0.0, 0.0, 1.0])
        lasting, fresh = mix * (1 - own_fresh), own_fresh
    return np.asarray(np.sqrt(np.append(lasting, fresh)))
