"""Logs of scores with known lifts, validities and shares of error."""

import numpy as np
import pandas as pd

JUDGES = ["ada", "bo", "cy"]
WRITERS = ["ada", "bo", "cy", "human"]
FAMILIES = {"ada": "acme", "bo": "acme"}
LIFTS = np.array([[0.9, 0.3, 0.1, 0], [0.4, 0.5, -0.2, 0], [0.7, 0.2, 0.3, 0]])
EDGE = np.trace(LIFTS) / 3 - (LIFTS[:, :3].sum() - np.trace(LIFTS)) / 6
VALIDITY = np.array([0.7, 0.6, 0.45])
SHARES = {"shared": 0.5, "family": 0.15, "fresh": 0.2}
VERSION = 0.4  # The weight, in the lasting error, of what differs between versions.
FIVE_POINTS = [-1.3, -0.3, 0.5, 1.5]


def scores(items=200, seed=1, cuts=None, polish=None):
    """Each text is read twice. With `polish`, the versions of an item differ in true quality."""
    rng = np.random.default_rng(seed)
    shared, family, fresh = SHARES.values()

    def lasting(*shape):
        parts = (rng.normal(size=(count, *shape)) for count in (1, 2, 3))
        return (
            shared**0.5 * next(parts)
            + family**0.5 * next(parts)[[0, 0, 1]]
            + (1 - shared - family - fresh) ** 0.5 * next(parts)
        )

    validity = VALIDITY[:, None, None, None]
    quality = rng.normal(size=(items, 1, 1)) + np.reshape(polish or [0] * 4, (4, 1))
    error = (1 - VERSION**2) ** 0.5 * lasting(items, 1, 1) + VERSION * lasting(items, 4, 1)
    error = error + fresh**0.5 * rng.normal(size=(3, items, 4, 2))
    score = validity * quality + (1 - validity**2) ** 0.5 * error + LIFTS[:, None, :, None]
    index = pd.MultiIndex.from_product(
        [JUDGES, range(items), WRITERS, (0, 1)], names=["judge", "item", "writer", "reading"]
    )
    columns = {
        "score": (score if cuts is None else np.digitize(score, cuts) + 1).reshape(-1),
        "quality": np.broadcast_to(quality, score.shape).reshape(-1),
    }
    return pd.DataFrame(columns, index).reset_index()
