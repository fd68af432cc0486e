"""Q-networks in torch. Each has a compiled twin in `core.network`, which `layers()` feeds."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from clustergym.agents.agent import Layers
from clustergym.core.compiled.network import SMALL_LEAD
from clustergym.core.errors import InputError, whole_number
from clustergym.envs.interface import Interface

#: The value of a masked action. It is finite so that multiplying it by zero gives zero.
NEVER = -1e9


def export_layers(modules: Sequence[nn.Module]) -> Layers:
    linear = [part for module in modules for part in module.modules() if isinstance(part, nn.Linear)]
    return [(part.weight.numpy(force=True).copy(), part.bias.numpy(force=True).copy()) for part in linear]


def _hidden_layers(widths: Sequence[int], dropout: float) -> nn.Sequential:
    """Dropout comes between hidden layers only."""
    parts: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        parts += [nn.Dropout(dropout)] if parts and dropout else []
        parts += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*parts)


class QNetwork(nn.Module):
    """One MLP over the whole observation. A dueling value head never changes the best action."""

    kind = "flat"

    def __init__(
        self, interface: Interface, hidden: Sequence[int], dueling: bool, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.n_features = len(interface.features)
        n_inputs, n_rows, n_outputs = self._sizes(interface)
        self.body = _hidden_layers([n_inputs, *hidden], dropout)
        self.head = nn.Linear(n_rows * hidden[-1], n_outputs)
        self.value = nn.Linear(n_rows * hidden[-1], 1) if dueling else None

    def _sizes(self, interface: Interface) -> tuple[int, int, int]:
        """The body's inputs, how many of its outputs the head sees at once, and the head's outputs."""
        return interface.n_inputs, 1, interface.n_actions

    def _encode(self, observations: Tensor) -> Tensor:
        return self.body(observations)

    def forward(self, observations: Tensor) -> Tensor:
        hidden = self._encode(observations)
        values = self.head(hidden)
        return values if self.value is None else self.value(hidden) + values - values.mean(1, keepdim=True)

    def layers(self) -> Layers:
        return export_layers([self.body, self.head])


class PaperNetwork(QNetwork):
    """Keras's Dense layers on a (features, slots) matrix, then Flatten and a linear head."""

    kind = "by_feature"

    def __init__(
        self, interface: Interface, hidden: Sequence[int], dueling: bool, dropout: float = 0.0
    ) -> None:
        super().__init__(interface, hidden, dueling, dropout)
        for part in self.modules():
            if isinstance(part, nn.Linear):  # Keras's defaults
                nn.init.xavier_uniform_(part.weight)
                nn.init.zeros_(part.bias)

    def _sizes(self, interface: Interface) -> tuple[int, int, int]:
        return interface.n_actions, self.n_features, interface.n_actions

    def _encode(self, observations: Tensor) -> Tensor:
        return self.body(observations.unflatten(1, (-1, self.n_features)).transpose(1, 2)).flatten(1)


class SlotNetwork(QNetwork):
    """Scores each slot with shared weights, from its features and their lead over the other real slots'."""

    kind = "by_slot"

    def _sizes(self, interface: Interface) -> tuple[int, int, int]:
        return 3 * self.n_features, 1, 1

    def _with_leads(self, slots: Tensor, real: Tensor) -> Tensor:
        """`slots` has the batch last, which makes reducing over slots several times quicker."""
        others = real & ~torch.eye(len(real), dtype=torch.bool, device=real.device)[..., None]
        barrier = torch.where(others, 0.0, 1e30)[:, :, None]
        leads = torch.cat([slots - (slots - barrier).amax(1), slots - (slots + barrier).amin(1)], 1)
        leads = leads * others.any(1)[:, None]
        root = (leads.abs() + SMALL_LEAD).sqrt()
        return torch.cat([slots, leads / (root * root.sqrt())], 1)

    def forward(self, observations: Tensor) -> Tensor:
        slots = observations.T.contiguous().unflatten(0, (-1, self.n_features))
        real = slots[:, 0] >= 0
        hidden = self.body(self._with_leads(slots, real).transpose(1, 2).contiguous())
        values = self.head(hidden)[..., 0]
        if self.value is not None:
            values = values + ((self.value(hidden)[..., 0] - values) * real).sum(0) / real.sum(0).clamp(min=1)
        return values.masked_fill(~real, NEVER).T


class GatedNetwork(QNetwork):
    """An MLP turns the features that all slots share into weights for the first `n_gated` of each."""

    kind = "gated"

    def __init__(self, *arguments: Any, n_gated: int) -> None:
        self.n_gated = n_gated
        super().__init__(*arguments)

    def _sizes(self, interface: Interface) -> tuple[int, int, int]:
        return (
            self.n_features - whole_number("n_gated", self.n_gated, 1, self.n_features - 1),
            1,
            self.n_gated,
        )

    def forward(self, observations: Tensor) -> Tensor:
        slots = observations.unflatten(1, (-1, self.n_features))
        hidden = self.body(slots[:, 0, self.n_gated :])
        values = (slots[..., : self.n_gated] * self.head(hidden)[:, None]).sum(2)
        values = values if self.value is None else values + self.value(hidden)
        return values.masked_fill(slots[..., 0] < 0, NEVER)


def build_network(
    kind: str,
    interface: Interface,
    hidden: Sequence[int],
    dueling: bool,
    dropout: float = 0.0,
    n_gated: int = 2,
) -> QNetwork:
    """`kind` "auto" is the slot network where the env has slots, and otherwise the flat one."""
    kinds: dict[str, Any] = {network.kind: network for network in (QNetwork, PaperNetwork, SlotNetwork)}
    kinds["gated"] = partial(GatedNetwork, n_gated=n_gated)
    kinds = kinds | {"auto": SlotNetwork} if interface.features else {"flat": QNetwork, "auto": QNetwork}
    if kind not in kinds or not hidden:
        env = "this env" if interface.features else "an env without slots, or with altered observations,"
        raise InputError(f"{env} takes a network among {sorted(kinds)}, with a hidden layer; not {kind!r}")
    return kinds[kind](interface, hidden, dueling, dropout)
