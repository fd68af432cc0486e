"""The processes that `torchrun` starts for one training run. Without it there is one rank, and no group."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from clustergym.capsnets.networks import torch
from clustergym.capsnets.tagging.tagger import choose_device


class Ranks(NamedTuple):
    rank: int
    size: int
    device: torch.device

    def add_up(self, tensors: list[torch.Tensor]) -> None:
        """Replace each tensor by its sum over the ranks, in one exchange."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            torch.distributed.all_reduce(flat)
            for tensor, total in zip(tensors, flat.split([own.numel() for own in tensors]), strict=True):
                tensor.copy_(total.view_as(tensor))

    def total(self, value: float) -> float:
        if self.size == 1:
            return value
        summed = torch.tensor(value, dtype=torch.float64, device=self.device)
        self.add_up([summed])
        return summed.item()


@contextmanager
def joined_ranks(device_name: str) -> Iterator[Ranks]:
    """Join the group that `torchrun` describes in the environment, or use one that the caller has joined."""
    device = choose_device(device_name, int(os.environ.get("LOCAL_RANK", 0)))
    distributed = torch.distributed
    joined = distributed.is_available() and distributed.is_initialized()
    if not joined and int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Ranks(0, 1, device)
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if not joined:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Ranks(distributed.get_rank(), distributed.get_world_size(), device)
        distributed.barrier()
    finally:
        if not joined:
            distributed.destroy_process_group()
