"""`correction` and `lottery`."""

import numpy as np
import pytest

from simulator import InputError
from tests.helpers import FROZEN, played, with_policy

MARKET = FROZEN | {"applicants.count": 2000, "employers.count": 20}
PERFECT = MARKET | {"employers.attribution": 1}


def corrected(keys, rounds=10, **policy):
    return played(with_policy({"kind": "correction", **policy}, keys), "p", rounds)


def test_a_guess_belongs_to_the_text_and_is_right_as_often_as_stated():
    state = corrected(MARKET | {"employers.attribution": 0.7}, 1).state
    ids = np.arange(state.applications.employer.size)
    guesses = state.attributed(ids, np.full(len(ids), 1)).reshape(2000, -1)
    assert not np.ptp(guesses, axis=1).any()
    shares = np.bincount(guesses[:, 0])[state.writers_on_offer().nonzero()[0]] / 2000
    assert shares == pytest.approx([0.1, 0.7, 0.1, 0.1], abs=0.03)


@pytest.mark.parametrize("policy", [{"items": 5000}, {"source": "pool"}])
def test_with_perfect_guesses_the_edge_goes(policy):
    assert abs(corrected(PERFECT, **policy).metrics["edge"]) < 0.05


def test_wrong_guesses_leave_their_share_of_the_edge():
    before = played(with_policy({"kind": "prompt"}, MARKET)).metrics["edge"]
    keys = MARKET | {"employers.attribution": 0.7}
    after = [corrected(keys | {"seed": n}, 1, items=5000).metrics["edge"] for n in range(5)]
    assert np.mean(after) == pytest.approx(before * 0.3 * 4 / 3, abs=0.03)  # Of four writers.


def test_an_audits_error_is_that_of_the_wording_over_its_items():
    def lead(seed):
        state = corrected(PERFECT | {"seed": seed, "applicants.count": 50}, 1, items=25).state
        estimates = state.screenings[0][0].notes["correction"]
        return estimates[1, 1] - estimates[1, 0] - state.table.lift[1, 1]

    errors = [lead(seed) for seed in range(60)]
    assert np.std(errors) == pytest.approx(0.446 * (2 / 25) ** 0.5, rel=0.25)
    assert abs(np.mean(errors)) < 0.05


def test_it_takes_off_polish_too_and_pays_for_its_calls():
    keys = PERFECT | {"evidence.strength": 0, "models.gpt-4o.polish": 0.5}
    market = corrected(keys, items=1200, every=6)
    estimates = market.state.screenings[0][0].notes["correction"]
    assert estimates[1, 1] - estimates[1, 0] == pytest.approx(0.5, abs=0.05)
    audits = 1200 * (3 + 4 * 3) * 0.004 / 6 / 10_000  # Three rewrite, and three judge four texts.
    assert market.metrics["cost"] == pytest.approx(0.004 + 0.0002 + audits)


def test_an_audit_is_stale_after_a_release_until_the_next():
    release = {"kind": "drift", "lift": 1, "start": 1, "over": 1, "every_arm": True}
    keys = PERFECT | {"policies.release": release}
    stale, renewed = (corrected(keys, rounds, items=5000, every=3) for rounds in (3, 4))
    assert stale.metrics["edge"] > 0.5 > 0.05 > abs(renewed.metrics["edge"])


def test_a_key_of_the_other_source_is_refused():
    with pytest.raises(InputError, match="items does nothing"):
        with_policy({"kind": "correction", "source": "pool", "items": 10})


def test_a_lottery_draws_evenly_from_the_best():
    keys = MARKET | {"employers.count": 200}
    drawn = played(with_policy({"kind": "lottery", "depth": 30}, keys), "p").state.applications
    top_10, top_30 = (
        played(
            with_policy({"kind": "prompt"}, keys | {"employers.shortlist": n})
        ).state.applications
        for n in (10, 30)
    )
    assert drawn.called.sum() == 2000 and not (drawn.called & ~top_30.called).any()
    assert (drawn.called & top_10.called).sum() / 2000 == pytest.approx(1 / 3, abs=0.03)
