"""Positional encodings for the CPU, on NumPy arrays and torch tensors, without a copy.

Each verb reads `verb(encoding, positions, inputs...)` and returns its output: `out` if that is given, and otherwise a
new array like its input. Positions are the first one as a number, or an array of [tokens], [batch, tokens] or
[axes, batch, tokens]. A refused call raises ValueError and writes nothing.
"""

import numpy as _np
import numpy.typing as _npt

from posenc._core import *  # noqa: F403
from posenc._core import Sinusoid, fill_table, version

__version__ = version()


def table(
    length: int, dim: int, *, preset: str = "transformer", start: int = 0, dtype: _npt.DTypeLike = _np.float32
) -> _npt.NDArray[_np.floating]:
    """The sinusoid's rows for `length` positions from `start` on."""
    rows = _np.empty((length, dim), dtype)
    fill_table(Sinusoid.preset(preset, dim), start, out=rows)
    return rows
