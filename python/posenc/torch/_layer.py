import functools
from typing import Any

import torch
from torch import Tensor

import posenc

_MOST_CACHED_VALUES = 2**22  # 16 MiB. A longer table would come from memory, and computing it is as fast.


@functools.lru_cache(maxsize=16)
def _table(width: int, rows: int) -> posenc.Sinusoid | posenc.PositionTable:
    if rows * width > _MOST_CACHED_VALUES:
        return posenc.Sinusoid(width)
    return posenc.PositionTable(posenc.table(rows, width))


def _encode_now(x: Tensor, adds: bool, p: float, seed: Tensor | None) -> Tensor:
    """dropout(x + pe), or without `adds` the same dropout alone, which is its gradient."""
    shape = x.shape
    encoding = _table(shape[-1], 1 << (shape[-2] - 1).bit_length()) if adds else None
    dropout = None if seed is None else posenc.Dropout(p, int(seed))
    out: Tensor = posenc.encode(encoding, 0, x if x.stride(-1) == 1 else x.contiguous(), dropout=dropout)
    return out


# torch.compile needs an op. It costs several microseconds, so eager calls go around it.
_encode_op = torch.library.custom_op("posenc::encode", _encode_now, mutates_args=())
_encode_op.register_fake(lambda x, adds, p, seed: x.new_empty(x.shape))


def _encode(x: Tensor, adds: bool, p: float, seed: Tensor | None) -> Tensor:
    if x.requires_grad and torch.is_grad_enabled():
        return _Encode.apply(x, adds, p, seed)  # type: ignore[no-any-return, no-untyped-call]
    return (_encode_op if torch.compiler.is_compiling() else _encode_now)(x, adds, p, seed)


class _Encode(torch.autograd.Function):
    """It keeps the seed, and not the mask."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, adds: bool, p: float, seed: Tensor | None) -> Tensor:
        ctx.p, ctx.seed = p, seed
        return _encode(x, adds, p, seed)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,) = gradients
        return gradient if ctx.seed is None else _encode(gradient, False, ctx.p, ctx.seed), None, None, None


class PositionalEncoding(torch.nn.Module):
    """dropout(x + pe[:, :n]), for x of [batch, n, width] or [n, width], with the Transformer's sinusoid.

    Any length works, unless `max_len` sets a limit.
    """

    def __init__(self, width: int, dropout: float = 0.1, max_len: int | None = None) -> None:
        super().__init__()
        if not 0 <= dropout <= 1:
            raise ValueError(f"dropout is {dropout}; it must be in [0, 1]")
        posenc.Sinusoid(width)  # which refuses a bad width
        self.width, self.p, self.max_len = width, float(dropout), max_len

    def forward(self, x: Tensor) -> Tensor:
        shape = x.shape
        if len(shape) not in (2, 3) or shape[-1] != self.width:
            raise ValueError(f"x has the shape {tuple(shape)}; it must be [batch, tokens, {self.width}]")
        if self.max_len is not None and shape[-2] > self.max_len:
            raise ValueError(f"x has {shape[-2]} tokens, and max_len is {self.max_len}; leave max_len out for no limit")
        seed = torch.randint(2**62, (), device="cpu") if self.training and self.p > 0 else None
        return _encode(x, True, self.p, seed)

    def extra_repr(self) -> str:
        return f"{self.width}, dropout={self.p}, max_len={self.max_len}"

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        """Takes the usual module's `pe` buffer, if it holds this layer's table."""
        stored = state_dict.pop(prefix + "pe", None)
        if stored is not None and (fault := self._fault_of(stored)):
            errors = others[-1]
            errors.append(f"{prefix}pe {fault}")
        super()._load_from_state_dict(state_dict, prefix, *others)

    def _fault_of(self, stored: Tensor) -> str | None:
        rows = stored[0] if stored.dim() == 3 and len(stored) == 1 else stored
        if rows.dim() != 2 or rows.shape[1] != self.width:
            return f"has the shape {tuple(stored.shape)}; this layer has the batch first, and [1, n, {self.width}]"
        # The usual module's angle is an f32 product with an f32 exponential, so it is off by a few parts in 2^23.
        tolerance = torch.finfo(rows.dtype).eps + 2**-21 * torch.arange(1, len(rows) + 1)[:, None]
        error = (rows.detach().cpu().float() - torch.from_numpy(posenc.table(len(rows), self.width))).abs()
        return None if (error <= tolerance).all() else f"differs from the sinusoid by up to {error.max():.2g}"
