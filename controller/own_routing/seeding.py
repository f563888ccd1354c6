"""Makes the random numbers of the worker process repeat from run to run."""

import os
import random
import sys
from typing import Any

_entropy = random.Random(0)


def replace_entropy() -> None:
    """Generators that are given no seed take one from the system, so stand in for the system."""
    os.urandom = _entropy.randbytes
    vars(random)["_urandom"] = _entropy.randbytes  # behind SystemRandom, secrets and NumPy
    usual_seed = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        usual_seed(self, _entropy.getrandbits(64) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    reseed("loading")


def reseed(key: str) -> None:
    """With a seed for each pair, a fault does not reshuffle the pairs that it leaves alone."""
    _entropy.seed(key)
    random.seed(_entropy.getrandbits(64))
    numpy_seed = _entropy.getrandbits(32)
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(numpy_seed)
