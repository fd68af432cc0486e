import errno
import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
import torch

from clustergym.core.files import atomic_path
from clustergym.core.torch_state import flatten_state, restore_state
from clustergym.core.weights import load_weights, save_weights


@pytest.fixture
def saved(tmp_path):
    save_weights(
        tmp_path / "w", "agent", {"seed": 3}, {"a": np.arange(6.0).reshape(2, 3).T, "none": np.zeros(0)}
    )
    return tmp_path / "w"


def test_a_round_trip_leaves_one_plain_safetensors_file(saved):
    description, arrays = load_weights(saved, "agent")
    assert description == {"seed": 3}
    assert (
        arrays["a"].tolist() == safetensors.numpy.load_file(saved)["a"].tolist() == [[0, 3], [1, 4], [2, 5]]
    )
    assert list(saved.parent.iterdir()) == [saved]


def test_any_changed_byte_or_cut_is_noticed(saved):
    content = saved.read_bytes()
    for position in range(0, len(content), 3):
        flipped = content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]
        for damaged in (flipped, content[:position]):
            saved.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged|format version"):
                load_weights(saved, "agent")


def test_other_files_are_refused(saved):
    with pytest.raises(ValueError, match="'agent', where 'tagger'"):
        load_weights(saved, "tagger")
    safetensors.numpy.save_file({}, saved, {"clustergym": json.dumps({"format_version": 99})})
    with pytest.raises(ValueError, match="version 99; upgrade"):
        load_weights(saved, "agent")
    saved.write_bytes(pickle.dumps({"weights": 1}))
    with pytest.raises(ValueError, match="not a clustergym agent"):
        load_weights(saved, "agent")


def test_nested_state_survives_the_file(tmp_path):
    state = {0: {"step": torch.tensor(3.0)}, "betas": (0.9, None), "rows": [np.ones(2, bool), 2**100]}
    tree, arrays = flatten_state(state)
    save_weights(tmp_path / "w", "agent", {"tree": tree}, arrays)
    description, arrays = load_weights(tmp_path / "w", "agent")
    assert repr(restore_state(description["tree"], arrays)) == repr(state)


def test_a_failed_write_keeps_the_old_file(saved):
    before = saved.read_bytes()
    with pytest.raises(OSError, match=rf"disk full.*{saved.name}'"), atomic_path(saved) as scratch:
        scratch.write_text("half")
        raise OSError(errno.ENOSPC, "disk full")
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]
