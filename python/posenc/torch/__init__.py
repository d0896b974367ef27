"""posenc in PyTorch: a PositionalEncoding layer, and a patch for transformers' models."""

import importlib
from typing import TYPE_CHECKING

from posenc.torch._layer import PositionalEncoding

if TYPE_CHECKING:
    from posenc.torch._patching import patch, unpatch
    from posenc.torch._sinks import SinkCache

__all__ = ["PositionalEncoding", "SinkCache", "patch", "unpatch"]

_NEED_TRANSFORMERS = {"patch": "_patching", "unpatch": "_patching", "SinkCache": "_sinks"}


def __getattr__(name: str) -> object:
    if name not in _NEED_TRANSFORMERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_NEED_TRANSFORMERS[name]}"), name)
