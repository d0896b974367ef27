"""Derives the polynomials of lib/kernels/sincos-inl.h, and prints them as C++.

For u in [-1, 1]:  sin(u pi/4) = u (s0 + s1 u^2 + s2 u^4 + s3 u^6)
                   cos(u pi/4) = 1 + c0 u^2 + c1 u^4 + c2 u^6
Each is a minimax fit of the absolute error. The coefficients are rounded to f32 one at a time, and
the later ones are fitted again to absorb the rounding.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
GRID = np.linspace(0, 1, 20001)[1:]


def minimax(target: Array, powers: list[int]) -> Array:
    """Lawson's algorithm: least squares, reweighted by the error until it is level."""
    basis = np.stack([GRID**power for power in powers], axis=1)
    weights = np.ones_like(GRID)
    for _ in range(500):
        root = np.sqrt(weights)
        fit = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ fit - target)
        weights /= weights.sum()
    return np.asarray(fit, dtype=np.float64)


def print_fit(name: str, function: Callable[[Array], Array], powers: list[int]) -> None:
    rest = function(GRID * np.pi / 4)
    literals = []
    for index, power in enumerate(powers):
        coefficient = float(np.float32(minimax(rest, powers[index:])[0]))
        rest = rest - coefficient * GRID**power
        literals.append(f"{coefficient:.9g}F")
    print(f"constexpr float {name}[] = {{{', '.join(literals)}}};  // within {np.abs(rest).max():.1e}")


if __name__ == "__main__":
    print_fit("kSin", np.sin, [1, 3, 5, 7])
    print_fit("kCos", lambda angle: np.cos(angle) - 1, [2, 4, 6])
