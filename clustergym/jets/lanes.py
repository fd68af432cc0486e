"""The engine's vector operations."""

from clustergym.core.intrinsics import LANES, close_lanes, first_lane, least_separation

__all__ = ["LANES", "close_lanes", "first_lane", "least_separation"]
