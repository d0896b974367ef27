"""Observe windows, input layers, score biases and vision rotations in the models' own code.

Each function takes a parsed config.json. `spans` runs on the meta device, so its sizes may be real; the others build
the weights, and want a tiny config.
"""

import contextlib
import copy
import inspect
import json
import re
import sys
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from transformers import CONFIG_MAPPING, AutoModel

import probe

Config = dict[str, Any]

_HIDDEN = -1e4  # The mildest mask, which is openai-gpt's.
_TABLE = re.compile(r"(wpe|positions_embed|embed_positions|position_embeddings?|relative_attention_bias)\.weight$")
_APPLY = (
    "apply_rotary_pos_emb_vision",
    "vision_apply_rotary_emb",
    "apply_multidimensional_rope",
    "apply_rotary_pos_emb",
)


class Span(NamedTuple):
    """The keys that a query sees. None: as far as the sequence goes."""

    before: int | None  # The query's own key included.
    after: int | None
    chunked: bool = False  # `before` is the length of a chunk, and no query sees out of its own.


class Stack(NamedTuple):
    added: Tensor  # [batch, tokens, width]: what the input layer adds. Zeros if it adds nothing.
    biases: list[Tensor]  # [batch, heads, queries, keys] for each softmax; -inf where a key is hidden.
    tables: dict[str, Tensor]  # The stored position tables and bucket tables, by name.


class Rotation(NamedTuple):
    """The first layer's queries, as [tokens, heads, head_dim]."""

    unrotated: Tensor
    rotated: Tensor


class _Seen(Exception):
    """Carries an observation out of the forward pass."""


def span_of(seen: Tensor) -> Span:
    """Describe a [queries, keys] table of booleans, which must be a band or causal chunks."""
    distance = torch.arange(len(seen))[:, None] - torch.arange(len(seen))
    before, after = int(distance[seen].max()) + 1, -int(distance[seen].min())
    band = (distance < before) & (-distance <= after)
    chunked = not torch.equal(seen, band)
    chunk = torch.arange(len(seen)) // before
    if chunked and not torch.equal(seen, band & (chunk[:, None] == chunk)):
        raise ValueError("the mask is neither a band nor chunks")
    return Span(None if before == len(seen) else before, None if after == len(seen) - 1 else after, chunked)


def spans(config_dict: Config, layers: list[int], tokens: int) -> list[Span | None]:
    """The eager mask that these layers' attention is given in a rotary family; None without softmax self-attention.

    Only a window that is shorter than `tokens` shows.
    """
    model = probe._model(json.dumps(config_dict), "")

    def stop(module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        mask = inspect.signature(module.forward).bind(*args, **kwargs).arguments.get("attention_mask")
        mask = mask["causal"] if isinstance(mask, dict) else mask  # zaya
        raise _Seen(torch.ones(tokens, tokens, dtype=torch.bool) if mask is None else mask[0, 0] == 0)

    def span(index: int, layer: nn.Module) -> Span | None:
        attention = next((m for m in layer.modules() if probe._ATTENTION.search(type(m).__name__)), None)
        if attention is None:
            return None
        try:
            with attention.register_forward_pre_hook(stop, with_kwargs=True):
                probe.observe(config_dict, index, torch.arange(tokens))
        except _Seen as seen:
            return span_of(seen.args[0])
        raise RuntimeError("the forward pass never reached the attention")

    unpadded = {"attention_mask": torch.ones(1, tokens, dtype=torch.long)}  # Moshi builds no mask without one.
    with (
        patch.object(model.config, "_attn_implementation_internal", "eager"),
        model.register_forward_pre_hook(lambda _, args, kwargs: (args, kwargs | unpadded), with_kwargs=True),
    ):
        return [span(index, probe._layers(model)[index]) for index in layers]


def _build(config: Any, attention: str = "eager") -> nn.Module:
    torch.manual_seed(0)
    config._attn_implementation = attention
    name = type(config).__module__.replace("configuration_", "modeling_")
    __import__(name)
    stem = type(config).__name__.removesuffix("Config")
    own = (stem + "Model", stem + "Decoder", stem.replace("VLVision", "VisionTransformerPretrainedModel"))
    build = next((getattr(sys.modules[name], n) for n in own if hasattr(sys.modules[name], n)), AutoModel.from_config)
    return build(config).eval()


def _config(config_dict: Config) -> Any:
    return CONFIG_MAPPING[config_dict["model_type"]].from_dict(copy.deepcopy(config_dict))


class _Scores(TorchFunctionMode):
    """Collects what each softmax is given."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: list[Tensor] = []

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.__name__ == "softmax" and args[0].dim() > 2:  # A router has two.
            self.seen.append(args[0])
        elif func.__name__ == "scaled_dot_product_attention":
            self.seen.append(kwargs["attn_mask"])
        return func(*args, **kwargs)


def _observe_stack(stack: nn.Module, inputs: dict[str, Tensor]) -> Stack:
    normed: list[Tensor] = []
    for module in stack.modules():
        if type(module).__name__.endswith("Norm"):
            module.register_forward_pre_hook(lambda _, args: normed.append(args[0].clone()))
    with torch.no_grad(), _Scores() as scores:
        stack(**inputs)
    tables = {name: weight.detach() for name, weight in stack.named_parameters() if _TABLE.search(name)}
    added = next((x for x in normed if x.any()), normed[0])
    split = [x.unflatten(0, (len(added), -1)) if x.dim() == 3 else x for x in scores.seen]
    return Stack(added, [x.masked_fill(x <= _HIDDEN, -torch.inf) for x in split], tables)


def stacks(config_dict: Config, ids: Tensor, mask: Tensor | None = None) -> list[Stack]:
    """Run a model without rotary on ids [batch, tokens]: its one stack, or its encoder and then its decoder.

    Every weight but the position tables is zero. So the first norm that gets anything gets the position vectors, and
    each softmax gets only bias and mask. ALiBi's biases are right up to a constant for each query. Longformer and
    LongT5's encoder keep their banded layouts. Whisper's encoder runs on max_source_positions frames instead.
    """
    config = _config(config_dict)
    model = _build(config, "sdpa" if config.model_type == "falcon" else "eager")  # Eager Falcon adds its bias twice.
    for name, weight in model.named_parameters():
        if not _TABLE.search(name):
            weight.detach().zero_()
        elif (padding := model.get_submodule(name.removesuffix(".weight")).padding_idx) is not None:
            weight.detach()[padding].normal_()  # It starts as zeros, and would not show.
    text = {"input_ids": ids, "attention_mask": torch.ones_like(ids) if mask is None else mask, "use_cache": False}
    if not config.is_encoder_decoder:
        return [_observe_stack(model, text)]
    source = text
    if config.model_type == "whisper":
        source = {"input_features": torch.zeros(len(ids), config.num_mel_bins, 2 * config.max_source_positions)}
    return [_observe_stack(model.encoder, source), _observe_stack(model.decoder, text)]


def _image(config: Any, rows: int, columns: int, frames: int) -> dict[str, Tensor]:
    side = config.patch_size
    if hasattr(config, "temporal_patch_size"):  # Qwen, GLM
        patches = torch.randn(frames * rows * columns, 3 * config.temporal_patch_size * side**2)
        return {"hidden_states": patches, "grid_thw": torch.tensor([[frames, rows, columns]])}
    if config.model_type == "gemma4_vision":  # Its processor gives (column, row), row by row.
        places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).flip(-1)
        return {"pixel_values": torch.rand(1, rows * columns, 3 * side**2), "pixel_position_ids": places[None]}
    return {"pixel_values": torch.randn(1, 3, rows * side, columns * side)}


def _tower(config_dict: Config) -> nn.Module:
    config = _config(config_dict)
    return _build(getattr(config, "vision_config", config))


def tower_rotation(config_dict: Config, rows: int, columns: int, frames: int = 1) -> Rotation:
    """Run a tower, or a wrapper's tower, on a grid of patches. Llama 4's grid must be that of its image_size.

    Tokens are in the tower's own order, with class and register tokens.
    Only Qwen's towers take several frames.
    """
    tower = _tower(config_dict)
    source = sys.modules[type(tower).__module__]
    name = next(n for n in _APPLY if hasattr(source, n))
    apply = getattr(source, name)

    def stop(query: Tensor, *args: Any, **kwargs: Any) -> None:
        result = apply(query, *args, **kwargs)
        raise _Seen(query, result[0] if isinstance(result, tuple) else result)

    try:
        with torch.no_grad(), patch.object(source, name, stop):
            tower(**_image(tower.config, rows, columns, frames))
    except _Seen as seen:
        queries = [q.transpose(1, 2) if name == "apply_rotary_pos_emb" else q for q in seen.args]
        return Rotation(*(q.flatten(0, -3).contiguous() for q in queries))
    raise RuntimeError("the tower never rotated")


def diffusion_rotation(config_dict: Config, positions: Tensor) -> Rotation:
    """Run diffusers' Flux on positions [tokens, 3], of which the first is text, or Wan on a (frames, rows, columns)."""
    import diffusers

    torch.manual_seed(0)
    model = getattr(diffusers, config_dict["_class_name"]).from_config(config_dict).eval()
    config = model.config
    if "axes_dims_rope" in config:
        inputs = {
            "hidden_states": torch.randn(1, len(positions) - 1, config.in_channels),
            "encoder_hidden_states": torch.randn(1, 1, config.joint_attention_dim),
            "pooled_projections": torch.randn(1, config.pooled_projection_dim),
            "guidance": torch.ones(1) if config.guidance_embeds else None,
            "txt_ids": positions[:1],
            "img_ids": positions[1:],
        }
    else:
        size = (positions * torch.tensor(config.patch_size)).tolist()
        text = torch.randn(1, 1, config.text_dim)
        inputs = {"hidden_states": torch.randn(1, config.in_channels, *size), "encoder_hidden_states": text}
    normed: dict[str, Tensor] = {}
    for name, module in model.named_modules():
        if name.endswith(("norm_added_q", "norm_q")):
            module.register_forward_hook(lambda _, __, output, name=name: normed.update({name: output}))
    rotated: list[Tensor] = []

    def stop(query: Tensor, *_: Any, **__: Any) -> None:
        rotated.append(query[0])
        raise _Seen

    source = sys.modules[type(model).__module__]
    with torch.no_grad(), contextlib.suppress(_Seen), patch.object(source, "dispatch_attention_fn", stop):
        model(timestep=torch.ones(1), **inputs)
    unrotated = torch.cat([normed[name] for name in sorted(normed)], dim=1)  # Flux's text comes first.
    return Rotation(unrotated.reshape(rotated[0].shape), rotated[0])
