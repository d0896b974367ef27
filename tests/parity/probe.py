"""Observe the rotation that a transformers 5.17 model applies to the queries of one layer.

The text model is built on the meta device and its own forward pass is run up to the
attention product of the wanted layer. Projections return seeded noise, norms and the other
layers are skipped, and only the rotary tables are real. A second pass, with the family's
apply function made the identity, gives the unrotated queries.
"""

import contextlib
import copy
import functools
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import CONFIG_MAPPING, PreTrainedConfig, PreTrainedModel
from transformers.initialization import no_init_weights

_APPLY = ("apply_rotary_pos_emb", "apply_rotary_pos_emb_interleave", "apply_rotary_emb")
_ATTENTION = re.compile(r"(?<!Lightning)(?<!Cross)(Attention|MLA)$")


class Observation(NamedTuple):
    """Queries as [tokens, heads, head_dim] f32. Both include any query-only scale."""

    unrotated: Tensor
    rotated: Tensor
    scaling: float | None  # Softmax scale; None where the family passes none.
    rotates: bool


class _Reached(Exception):
    """Carries (query, scaling) out of the forward pass."""


def text_config(config_dict: dict[str, Any]) -> PreTrainedConfig:
    """Read a parsed config.json as AutoConfig does, and return its text part."""
    data = copy.deepcopy(config_dict)
    if data["model_type"] == "mistral" and "layer_types" in data:
        data["model_type"] = "ministral"
    return CONFIG_MAPPING[data["model_type"]].from_dict(data).get_text_config()


@functools.lru_cache(maxsize=2)
def _model(config_json: str) -> PreTrainedModel:
    config = text_config(json.loads(config_json))
    config._attn_implementation = "sdpa" if config.model_type == "falcon" else "eager"
    name = type(config).__module__.replace("configuration_", "modeling_")
    __import__(name)
    stem = type(config).__name__.removesuffix("Config")
    names = (stem + "Model", stem.removesuffix("Text") + "Model")
    build = next(getattr(sys.modules[name], n) for n in names if hasattr(sys.modules[name], n))
    with torch.device("meta"), no_init_weights():
        return build(config).eval()


def _layers(model: nn.Module) -> nn.ModuleList:
    stack = getattr(model, "L_module", model)  # hrm_text repeats two identical stacks.
    return getattr(stack, next((n for n in ("h", "blocks") if hasattr(stack, n)), "layers"))


def _materialise(module: nn.Module, skipped: set[nn.Module]) -> None:
    """Give weights one shared element each, and rebuild the rotary tables on the CPU."""
    if type(module).__name__.endswith("RotaryEmbedding"):
        module.__dict__ = type(module)(module.config).__dict__
        return
    for store in (module._parameters, module._buffers):
        for key, value in store.items():
            if value is not None and value.is_meta:
                store[key] = torch.ones((), dtype=value.dtype).expand(value.shape)
    if hasattr(module, "pos_embd_dim"):  # gptj, codegen
        table = sys.modules[type(module).__module__].create_sinusoidal_positions
        module.embed_positions = table(len(module.embed_positions), module.pos_embd_dim)
    for child in module.children():
        if child not in skipped:
            _materialise(child, skipped)


def _noise(*shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def _unchanged(hidden_states: Tensor, *more: Tensor, **_: Any) -> Tensor | tuple[Tensor, ...]:
    return (hidden_states, *more) if more else hidden_states  # zaya norms q and k together.


def _run(model: nn.Module, layer: nn.Module, positions: Tensor, rotate: bool) -> tuple[Any, ...]:
    """Return (query, scaling, whether the apply function ran)."""
    source = sys.modules[type(model).__module__]
    tokens = positions.shape[-1]
    hidden: list[Tensor] = []
    applied: list[bool] = []

    def spy(apply: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        applied.append(True)
        result = apply(*args, **kwargs)
        return result if rotate else args[:2] if isinstance(result, tuple) else args[0]

    def stop(query: Tensor, *_: Any, scaling: float | None = None, **__: Any) -> None:
        raise _Reached(query, scaling)

    def skip(*args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        hidden.append(args[0] if args else kwargs["hidden_states"])
        return hidden[0], torch.zeros(1, tokens, 1, dtype=torch.long)

    def enter(*args: Any, **kwargs: Any) -> Any:
        skip(*args, **kwargs)
        if "shared_kv_states" in kwargs:  # Keys and values of a skipped Gemma layer.
            kwargs["shared_kv_states"] = defaultdict(lambda: (hidden[0], hidden[0]))
        kwargs.pop("hidden_states", None)
        return type(layer).forward(layer, hidden[0], *args[1:], **kwargs)

    swaps: list[tuple[Any, str, Any]] = [
        (functional, "linear", lambda x, w, *_, **__: _noise(*x.shape[:-1], len(w))),
        (functional, "embedding", lambda x, w, *_, **__: _noise(*x.shape, w.shape[1])),
        (functional, "scaled_dot_product_attention", stop),
        (source, "eager_attention_forward", lambda _, *args, **kwargs: stop(*args, **kwargs)),
    ]
    for name in _APPLY:
        if hasattr(source, name):
            swaps.append((source, name, functools.partial(spy, getattr(source, name))))
    swaps += [(each, "forward", enter if each is layer else skip) for each in _layers(model)]
    for name, part in layer.named_modules():
        if hasattr(part, "_attn"):
            swaps.append((part, "_attn", stop))
        elif name == "mamba" or re.search(r"\.(qk?|query)_(layer)?norm$", name):
            swaps.append((part, "forward", _unchanged))

    with contextlib.ExitStack() as stack, torch.no_grad():
        for owner, name, value in swaps:
            stack.enter_context(patch.object(owner, name, value, create=True))
        try:
            ids = torch.zeros(1, tokens, dtype=torch.long)
            model(input_ids=ids, position_ids=positions.unsqueeze(-2), use_cache=False)
        except _Reached as reached:
            query, scaling = reached.args
            return query[0].transpose(0, 1).float().contiguous(), scaling, bool(applied)
    raise RuntimeError("the forward pass never reached an attention product")


def observe(config_dict: dict[str, Any], layer: int, positions: Tensor) -> Observation | None:
    """Run one layer; None if it has no softmax self-attention.

    `positions` is [tokens], or [3, tokens] (t, h, w) for M-RoPE models. Dynamic and longrope
    schedules start afresh on each call. Whatever the model raises is passed on.
    """
    model = _model(json.dumps(config_dict))
    layers = _layers(model)
    target = layers[layer]
    if not any(_ATTENTION.search(type(part).__name__) for part in target.modules()):
        return None
    _materialise(model, set(layers) - {target})
    positions = torch.as_tensor(positions, dtype=torch.long)
    after, scaling, rotates = _run(model, target, positions, rotate=True)
    before = _run(model, target, positions, rotate=False)[0] if rotates else after
    return Observation(before, after, scaling, rotates)
