import numba
import pytest

from simulator.market import reading
from tests.helpers import played, small


@pytest.mark.slow
@pytest.mark.parametrize("arm", ["baseline", "majority-vote"])
def test_loading_ahead_as_in_a_huge_market_changes_no_score(monkeypatch, arm):
    state = played(small(), arm, rounds=3).state
    ((screening, members),) = state.screenings
    pools = state.applications.pools.of(members)
    seats = screening.seats(state.employers.judge[pools.employers])
    usual = reading.read(state, screening, pools, seats)
    monkeypatch.setattr(reading, "FITS_IN_CACHE", 0)
    monkeypatch.setattr(reading, "_score", numba.njit(boundscheck=True)(reading._score.py_func))
    assert reading.read(state, screening, pools, seats) == pytest.approx(usual, abs=0)
