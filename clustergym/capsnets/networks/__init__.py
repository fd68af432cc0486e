"""Capsule layers and models. Take `torch` from here, so that its absence gives the install line."""

from clustergym.core.errors import require

require("torch", "tagger")

import torch  # noqa: E402

__all__ = ["torch"]
