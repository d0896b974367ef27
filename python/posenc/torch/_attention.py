"""What a patched model runs in place of its rotary module and its attention modules."""

import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

import posenc
from posenc.torch._growth import growing_layer, make_room, show
from posenc.torch._sinks import SinkCache

# With more, PyTorch's matrix products are faster than a pass over the cache.
_MOST_QUERIES = 8
_TYPES = (torch.float32, torch.bfloat16, torch.float16)


class Step:
    """The positions of one forward pass. It unpacks as transformers' (cos, sin), which are made only if asked for."""

    def __init__(self, module: Any, x: Tensor, position_ids: Tensor, *layer_type: str) -> None:
        self.positions = position_ids[0] if len(position_ids) == 1 else position_ids
        self._arguments = module, x, position_ids, *layer_type
        self._masks: tuple[Tensor, Tensor] | None = None

    @functools.cached_property
    def _tables(self) -> tuple[Tensor, Tensor]:
        tables: tuple[Tensor, Tensor] = type(self._arguments[0]).forward(*self._arguments)
        return tables

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self._tables)

    @functools.cached_property
    def as_table(self) -> tuple[posenc.CosSinTable, Tensor]:
        """transformers' own cos and sin, and each token's row of them."""
        cos, sin = (table[..., : table.shape[-1] // 2].flatten(0, 1) for table in self._tables)
        return posenc.CosSinTable(cos, sin), torch.arange(len(cos)).view(self.positions.shape)

    def additive(self, mask: Tensor | None) -> Tensor | None:
        if mask is None or mask.dtype != torch.bool:
            return mask
        if self._masks is None or self._masks[0] is not mask:
            self._masks = mask, torch.where(mask, 0.0, -torch.inf)
        return self._masks[1]


@dataclass(eq=False)
class RotaryForward:
    module: Any

    def __call__(self, x: Tensor, position_ids: Tensor, *layer_type: str) -> Any:
        if torch.compiler.is_compiling() or torch.jit.is_tracing() or not x.is_cpu:  # type: ignore[attr-defined, no-untyped-call]
            return type(self.module).forward(self.module, x, position_ids, *layer_type)
        return Step(self.module, x, position_ids, *layer_type)


@dataclass(eq=False)
class AttentionForward:
    module: Any
    rotary: posenc.Rotary | None  # None where transformers keeps a state or has rules of its own: its tables are used
    window: int
    gain_offset: float | None  # of the norms of queries and keys, if there are any

    def __call__(
        self,
        hidden_states: Tensor,
        position_embeddings: Any = None,
        attention_mask: Tensor | None = None,
        past_key_values: Any = None,
        **kwargs: Any,
    ) -> Any:
        module, step, cache = self.module, position_embeddings, past_key_values
        if not self._can_run(hidden_states, step, kwargs):
            return type(module).forward(module, hidden_states, step, attention_mask, cache, **kwargs)
        batch, tokens, _ = hidden_states.shape
        q = module.q_proj(hidden_states).view(batch, tokens, -1, module.head_dim)
        k = module.k_proj(hidden_states).view(batch, tokens, -1, module.head_dim)
        v = module.v_proj(hidden_states).view(batch, tokens, -1, module.head_dim)
        if isinstance(cache, SinkCache):
            out = self._attend_with_sinks(q, k, v, attention_mask, cache)
        else:
            q, k, v = self._rotate_and_store(step, q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), cache)
            out = self._attend(step, q, k, v, attention_mask, kwargs)
        return module.o_proj(out.reshape(batch, tokens, -1)), None

    def _can_run(self, x: Tensor, step: Any, options: dict[str, Any]) -> bool:
        """Gradients, dropout and attention weights stay with the model's own code."""
        module = self.module
        if type(step) is not Step or torch.is_grad_enabled() or x.dtype not in _TYPES:
            return False
        if module.training and module.attention_dropout:
            return False
        config = module.config
        wants_weights = options.get("output_attentions", config.output_attentions)
        return config._attn_implementation in ("sdpa", "eager") and not wants_weights

    def _norms(self) -> tuple[posenc.RmsNorm | None, posenc.RmsNorm | None]:
        if self.gain_offset is None:
            return None, None
        module, epsilon = self.module, self.module.config.rms_norm_eps
        # A weight that is mapped from a file may be misaligned, and a gain is small.
        q, k = (norm.weight.clone() for norm in (module.q_norm, module.k_norm))
        return posenc.RmsNorm(q, epsilon, self.gain_offset), posenc.RmsNorm(k, epsilon, self.gain_offset)

    def _rotate_and_store(self, step: Step, q: Tensor, k: Tensor, v: Tensor, cache: Any) -> tuple[Tensor, ...]:
        """All have their heads first. Returns the queries, and all the keys and values that they may see."""
        encoding, at = (self.rotary, step.positions) if self.rotary else step.as_table
        q_norm, k_norm = self._norms()
        layer = None if cache is None else growing_layer(cache, self.module.layer_idx)
        if layer is None:
            q, k = posenc.rotate_qk(encoding, at, q, k, heads_first=True, q_norm=q_norm, k_norm=k_norm)
            return (q, k, v) if cache is None else (q, *cache.update(k, v, self.module.layer_idx))
        tokens = k.shape[2]
        room, held = make_room(layer, k)
        k_out = room.keys.narrow(2, room.end, tokens)
        q, _ = posenc.rotate_qk(encoding, at, q, k, k_out=k_out, heads_first=True, q_norm=q_norm, k_norm=k_norm)
        posenc.store(v, out=room.values.narrow(2, room.end, tokens), heads_first=True)
        return q, *show(layer, room, held, tokens)

    def _attend(self, step: Step, q: Tensor, k: Tensor, v: Tensor, mask: Any, options: dict[str, Any]) -> Tensor:
        """Returns [batch, tokens, heads, head_dim]. The mask says all, unless several queries have none."""
        module = self.module
        if q.shape[2] <= (1 if mask is None else _MOST_QUERIES):
            mask = step.additive(mask)
            out: Tensor = posenc.attend(
                None, 0, 0, q, k, v, heads_first=True, scale=module.scaling, causal=False, mask=mask
            )
            return out.transpose(1, 2)
        eager = sys.modules[type(module).__module__].eager_attention_forward
        attention = ALL_ATTENTION_FUNCTIONS.get_interface(module.config._attn_implementation, eager)
        out, _ = attention(module, q, k, v, mask, dropout=0.0, scaling=module.scaling, **options)
        return out

    def _attend_with_sinks(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, cache: SinkCache) -> Tensor:
        if self.rotary is None or not self.module.is_causal:
            raise ValueError("a SinkCache needs a causal model whose frequencies do not depend on the length")
        q_norm, k_norm = self._norms()
        if q_norm:
            q, k = posenc.store(q, norm=q_norm), posenc.store(k, norm=k_norm)
        if mask is None:
            real: Any = np.ones(q.shape[:2], bool)
        elif mask.shape[-1] == q.shape[1]:
            own_key = mask[:, 0].diagonal(dim1=1, dim2=2).expand(q.shape[:2])  # which only padding does not see
            real = (own_key if mask.dtype == torch.bool else own_key == 0).numpy()
        else:
            raise ValueError("a SinkCache takes an attention mask of [batch, tokens], and none of four dimensions")
        layer = cache.layer(self.module.layer_idx)
        out: Tensor = layer.attend(self.rotary, q, k, v, real, scale=self.module.scaling, window=self.window)
        return out
