"""Each compiled kernel gives what its plain twin gives."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simulator.market.columns import Pools
from simulator.market.kernels import agents, calls
from simulator.market.kernels.compiling import TWINS
from tests.helpers import ROOT, markets, played, small, with_policy

JUDGES = ["gpt-4o", "gpt-4o-mini", "mistral-7b"]
POLICIES = [
    {"kind": "prompt"},
    {"kind": "panel", "add": JUDGES[:2]},
    {"kind": "panel", "add": JUDGES, "ties": "first"},
    {"kind": "panel", "judges": JUDGES, "vote": "mean", "weights": [1, 2, 0]},
    {"kind": "tailoring", "uptake": 1},
]
UNEVEN = {
    "models.gpt-4o": {"polish": 0.3, "masking": 0.4, "volume": 1.5},
    "groups": {"a": {"share": 0.5, "quality": 0.5}, "b": {"share": 0.5}},
}


@contextmanager
def twins_compared():
    """Wherever the market calls a kernel, call the plain twin too. Yields those that were met."""
    met = set()

    def both(kernel):
        def call(*arguments):
            quick, plain = kernel(*arguments), TWINS[kernel](*arguments)
            met.add(kernel)
            if kernel is calls.places_if:  # Places past the shortlist are not exact.
                plain, quick = plain.clip(max=arguments[-1]), quick.clip(max=arguments[-1])
            if isinstance(quick, Pools):
                np.testing.assert_equal(vars(quick), vars(plain))
            elif kernel is agents.take_pools:
                np.testing.assert_equal(quick, plain)
            else:
                np.testing.assert_allclose(quick, plain, atol=1e-5, err_msg=kernel.__name__)
            return quick

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.startswith("simulator.market.") and ".kernels" not in name:
                for attribute, value in list(vars(module).items()):
                    if any(value is kernel for kernel in TWINS):
                        patch.setattr(module, attribute, both(value))
        yield met


@settings(max_examples=12)
@given(markets(), st.sampled_from(POLICIES), st.sampled_from([{}, UNEVEN]))
def test_twins_agree_in_random_markets(keys, policy, uneven):
    keys["applicants.count"] = max(2, min(keys["applicants.count"], 60))
    with twins_compared() as met:
        played(with_policy(policy, keys | uneven), "p", rounds=2)
    assert met


@pytest.mark.parametrize("policy", POLICIES)
def test_every_kernel_meets_its_twin(policy):
    keys = UNEVEN | {"applicants.count": 60, "applicants.revision_rate": 0.6}
    with twins_compared() as met:
        policies = {"p": policy, "guessing": {"kind": "correction", "every_arm": True}}
        played(small(keys | {"policies": policies}), "p", rounds=2)
    assert met == set(TWINS)


def test_the_market_is_the_same_without_compiling():
    code = "import json; from tests.helpers import *; "
    code += "print(json.dumps(played(small(), 'majority-vote', 3).metrics))"
    done = subprocess.run(
        [sys.executable, "-W", "error::RuntimeWarning", "-c", code],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        cwd=ROOT,
        capture_output=True,
        check=False,
    )
    assert not done.returncode, done.stderr
    assert json.loads(done.stdout) == pytest.approx(played(small(), "majority-vote", 3).metrics)
