import numpy as np
import pytest

from clustergym.jets import sample_events


@pytest.fixture(scope="session")
def sample():
    """A few shipped events of every hard process."""
    return sample_events()[::12]


@pytest.fixture
def rng():
    return np.random.default_rng(7)
