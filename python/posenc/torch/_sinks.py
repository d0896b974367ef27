"""A cache that keeps a sequence's first tokens and its latest, as in StreamingLLM."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers.cache_utils import Cache, CacheLayerMixin

import posenc

Integers = NDArray[np.int64]


@dataclass
class Part:
    """Tokens that are stored and attended together. Each array has a row for each sequence."""

    tokens: slice
    slots: Integers  # in the whole batch's rows; -1 for padding
    query_positions: Integers
    key_positions: Integers
    lengths: Integers


class SinkLayer(CacheLayerMixin):
    """Keys are stored unrotated, and stand at their place in the cache. The window is a ring, so none ever moves."""

    is_sliding = False
    supports_early_init = False
    keys: Tensor  # [batch, capacity, heads, head_dim], as are the values
    values: Tensor

    def __init__(self, sinks: int, window: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.sinks, self.window, self.capacity = sinks, window, sinks + window
        self.reset()

    def reset(self) -> None:
        self.is_initialized = False
        self.seen = 0  # padding too, as transformers counts

    def lazy_initialization(self, key_states: Tensor, value_states: Tensor) -> None:
        batch, heads, _, width = key_states.shape
        with torch.inference_mode(False):
            self.keys, self.values = (key_states.new_zeros(batch, self.capacity, heads, width) for _ in range(2))
        self.counts: Integers = np.zeros(batch, np.int64)  # of each sequence's real tokens
        self.is_initialized = True

    def parts(self, real: NDArray[np.bool_]) -> Iterator[Part]:
        """While nothing is dropped, tokens go together. After that each has its own view of the cache."""
        counts = self.counts[:, None] + real.cumsum(1)  # after each token
        rows = np.arange(self.capacity)
        together = int((counts <= self.capacity).all(0).sum())
        for first in [0] * (together > 0) + list(range(together, real.shape[1])):
            tokens = slice(first, max(together, first + 1))
            number, last = counts[:, tokens] - 1, counts[:, tokens.stop - 1, None]
            slots = np.where(number < self.capacity, number, self.sinks + (number - self.sinks) % self.window)
            in_ring = (rows >= self.sinks) & (last > self.capacity)
            yield Part(
                tokens=tokens,
                slots=np.where(real[:, tokens], slots + self.capacity * np.arange(len(real))[:, None], -1),
                query_positions=np.minimum(number, self.capacity - 1),
                key_positions=np.where(in_ring, self.sinks + (rows - last) % self.window, rows),
                lengths=np.minimum(last[:, 0], self.capacity),
            )

    def attend(
        self, rotary: posenc.Rotary, q: Tensor, k: Tensor, v: Tensor, real: NDArray[np.bool_], **options: Any
    ) -> Tensor:
        """Adds the tokens to the cache. All are [batch, tokens, heads, head_dim], with no position in them."""
        if not self.is_initialized:
            self.lazy_initialization(k.transpose(1, 2), v.transpose(1, 2))
        if len(self.counts) != len(q):
            raise ValueError(f"the cache has {len(self.counts)} sequences, and the input has {len(q)}")
        out, keys, values = q.new_empty(q.shape), self.keys.flatten(0, 1), self.values.flatten(0, 1)
        for part in self.parts(real):
            posenc.store(k[:, part.tokens], out=keys, slots=part.slots)
            posenc.store(v[:, part.tokens], out=values, slots=part.slots)
            at = part.query_positions, part.key_positions
            posenc.attend(
                rotary,
                *at,
                q[:, part.tokens],
                self.keys,
                self.values,
                out=out[:, part.tokens],
                lengths=part.lengths,
                **options,
            )
        self.counts = self.counts + real.sum(1)
        self.seen += real.shape[1]
        return out

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> NoReturn:
        raise ValueError("a SinkCache needs a model that posenc.torch.patch() has patched, and torch.no_grad()")

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        """A mask for the new tokens alone, which is enough to tell which are padding."""
        return query_length, self.seen

    def get_seq_length(self) -> int:
        return self.seen

    def get_max_length(self) -> int:
        return -1  # no limit

    def reorder_cache(self, beam_idx: Tensor) -> None:
        if self.is_initialized:
            self.keys, self.values = self.keys[beam_idx], self.values[beam_idx]
            self.counts = self.counts[beam_idx.numpy()]


class SinkCache(Cache):
    """Keeps the first `sinks` tokens and the latest `window`, so a patched model can go on in constant memory.

    A token's result is the same whether it came in a prompt or alone. Keep sinks + window within the trained length.
    """

    def __init__(self, sinks: int = 4, window: int = 1020) -> None:
        if sinks < 0 or window < 1:
            raise ValueError(f"sinks is {sinks} and window is {window}; they must be at least 0 and 1")
        super().__init__(layers=[])
        self.sinks, self.window = sinks, window

    def layer(self, index: int) -> Any:
        while len(self.layers) <= index:
            self.layers.append(SinkLayer(self.sinks, self.window))
        return self.layers[index]

    def update(self, key_states: Tensor, value_states: Tensor, layer_idx: int, *args: Any, **kwargs: Any) -> Any:
        return self.layer(layer_idx).update(key_states, value_states)

    def crop(self, tokens_to_remove: int) -> NoReturn:
        raise ValueError("a SinkCache cannot go back, as assisted generation needs: it has dropped earlier tokens")
