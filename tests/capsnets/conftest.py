import pytest
import torch

from clustergym.capsnets import Schedule, join, train
from tests.capsnets.toys import toy_dijets


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def toy():
    return join([toy_dijets("wide", 0.25, 100), toy_dijets("narrow", 0.04, 100)])


@pytest.fixture(scope="session")
def trained(toy):
    return train(toy, "pooling", Schedule(epochs=3, batch_size=8), device="cpu")[0]
