"""Drop-ins: `cluster` in the shapes that scanpy, networkx and scikit-learn expect."""

from typing import TYPE_CHECKING

from clustergym.core.lazy import lazy_names

if TYPE_CHECKING:
    from clustergym.interop.scanpy import leiden
    from clustergym.interop.sklearn import CommunityClustering

__all__ = ["CommunityClustering", "leiden"]
# Each needs its own library, and none needs the others'.
__getattr__ = lazy_names(__name__, {"CommunityClustering": "sklearn", "leiden": "scanpy"})
