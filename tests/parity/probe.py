"""Observe the rotation that a transformers 5.17 model applies to the queries of one layer.

The text or audio stack is built on the meta device and its own forward pass is run up to the
attention product of the wanted layer. Projections return seeded noise, norms and the other
layers are skipped, and only the rotary tables are real. A second pass, with the family's
apply function made the identity, gives the unrotated queries. A stack that counts its own
positions is run over all of them, and the wanted rows are picked.
"""

import contextlib
import copy
import functools
import inspect
import json
import operator
import re
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import CONFIG_MAPPING, PreTrainedConfig
from transformers.initialization import no_init_weights

_APPLY = ("apply_rotary_pos_emb", "apply_rotary_pos_emb_interleave", "apply_rotary_emb")
_ATTENTION = re.compile(r"(?<!Lightning)(?<!Cross)(Attention|MLA)$")
_SKIPPED = re.compile(r"^mamba$|\.(qk?|query)_(layer)?norm$")
_TAKES_EMBEDDINGS = re.compile(r"BltLocalDecoder|CsmBackbone|Kyutai|Qwen3OmniMoe(Talker|Code)|VoxtralRealtimeEncoder")
_FRONT_ENDS = ("conv1", "conv2", "subsampler", "embedder", "patch_embedder")

# The class of a stack, by the stem of its config's class, where it is not that stem and "Model".
_STACKS = {
    "Csm": "CsmBackboneModel",
    "DiffusionGemmaText": "DiffusionGemmaEncoderTextModel",
    "Mimi": "MimiTransformerModel",
    "Moonshine": "MoonshineDecoder",
    "MoonshineStreaming": "MoonshineStreamingDecoder",
    "NeuCodec": "NeuCodecDecoder",
    "Qwen2_5OmniText": "Qwen2_5OmniThinkerTextModel",
    "Qwen3OmniMoeCode2Wav": "Qwen3OmniMoeCode2WavTransformerModel",
    "Qwen3OmniMoeTalkerText": "Qwen3OmniMoeTalkerModel",
    "Qwen3OmniMoeText": "Qwen3OmniMoeThinkerTextModel",
    "SaProt": "EvollaSaProtProteinEncoder",
    "SeamlessM4T": "SeamlessM4TConformerEncoder",
    "T5Gemma2Text": "T5Gemma2TextEncoder",
    "T5GemmaModule": "T5GemmaEncoder",
    "Wav2Vec2Bert": "Wav2Vec2BertEncoder",
    "Wav2Vec2Conformer": "Wav2Vec2ConformerEncoder",
    "Xcodec2": "Xcodec2Decoder",
}


class Observation(NamedTuple):
    """Queries as [tokens, heads, head_dim] f32. Both include any query-only scale."""

    unrotated: Tensor
    rotated: Tensor
    scaling: float | None  # Softmax scale; None where the family passes none.
    rotates: bool


class _Reached(Exception):
    """Carries (query, scaling) out of the forward pass."""


def _config(config_dict: dict[str, Any]) -> PreTrainedConfig:
    data = copy.deepcopy(config_dict)
    if data["model_type"] == "mistral" and "layer_types" in data:
        data["model_type"] = "ministral"
    return CONFIG_MAPPING[data["model_type"]].from_dict(data)


def text_config(config_dict: dict[str, Any]) -> PreTrainedConfig:
    """Read a parsed config.json as AutoConfig does, and return its text part."""
    return _config(config_dict).get_text_config()


@functools.lru_cache(maxsize=2)
def _model(config_json: str, stack: str) -> nn.Module:
    data = json.loads(config_json)
    config = operator.attrgetter(stack)(_config(data)) if stack else text_config(data)
    config._attn_implementation = "sdpa" if config.model_type == "falcon" else "eager"
    name = type(config).__module__.replace("configuration_", "modeling_")
    __import__(name)
    stem = type(config).__name__.removesuffix("Config")
    names = (_STACKS.get(stem, ""), stem + "Model", stem.removesuffix("Text") + "Model", stem)
    if stem == "T5GemmaModule" and config.is_decoder:
        names = ("T5GemmaDecoder",)
    build = next(getattr(sys.modules[name], n) for n in names if hasattr(sys.modules[name], n))
    with torch.device("meta"), no_init_weights():
        model = build(config).eval()
    model.config = config  # Not every stack keeps it.
    return model


def _layers(model: nn.Module) -> nn.ModuleList:
    stack = getattr(model, "L_module", model)  # hrm_text repeats two identical stacks.
    return next(getattr(s, n) for s in stack.modules() for n in ("h", "blocks", "layer", "layers") if hasattr(s, n))


def _materialise(module: nn.Module, config: PreTrainedConfig, skipped: set[nn.Module]) -> None:
    """Give weights one shared element each, and rebuild the rotary tables on the CPU."""
    if type(module).__name__.endswith(("RotaryEmbedding", "RotaryPositionalEmbedding")):
        module.__dict__ = type(module)(getattr(module, "config", config)).__dict__
        return
    if hasattr(module, "create_weight"):  # roformer
        rows = module.create_weight()
        module.forward = lambda shape, _: rows[: shape[1]]
    for store in (module._parameters, module._buffers):
        for key, value in store.items():
            if value is not None and value.is_meta:
                store[key] = torch.ones((), dtype=value.dtype).expand(value.shape)
    if hasattr(module, "pos_embd_dim"):  # gptj, codegen
        table = sys.modules[type(module).__module__].create_sinusoidal_positions
        module.embed_positions = table(len(module.embed_positions), module.pos_embd_dim)
    for child in module.children():
        if child not in skipped:
            _materialise(child, config, skipped)


def _noise(*shape: int) -> Tensor:
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def _unchanged(hidden_states: Tensor, *more: Tensor, **named: Any) -> Tensor | tuple[Tensor, ...]:
    if "padding_mask" in named:  # pe_audio's front end
        return hidden_states, named["padding_mask"]
    return (hidden_states, *more) if more else hidden_states  # zaya norms q and k together.


def _inputs(model: nn.Module, positions: Tensor) -> tuple[dict[str, Any], Tensor]:
    """Return the arguments of the forward pass, and the rows of its queries that are at `positions`."""
    config, takes = model.config, inspect.signature(model.forward).parameters
    counts = "position_ids" not in takes or config.model_type in ("clvp_encoder", "csm_depth_decoder_model")
    rows = positions if counts else torch.arange(positions.shape[-1])
    ids = torch.zeros(1, int(rows.max()) + 1, dtype=torch.long)
    states = _noise(*ids.shape, config.hidden_size)
    first = "inputs_embeds" if _TAKES_EMBEDDINGS.match(type(model).__name__) else next(iter(takes))
    inputs = {first: ids if first == "input_ids" else states}
    match config.model_type:
        case "blt_local_decoder":
            config.cross_attn_all_layers = False  # It cannot take the output of a skipped layer.
            inputs["patch_embeds"] = states
        case "dia_decoder":
            inputs["input_ids"] = ids[..., None].expand(-1, -1, config.num_channels)
        case "glmasr_encoder":
            inputs["input_features"] = states.mT
        case "idefics":
            inputs["image_encoder_embeddings"] = _noise(1, 1, 1, config.vision_config.embed_dim)
            inputs["image_attention_mask"] = ids[..., None] + 1
        case "moonshine_streaming":
            inputs["encoder_hidden_states"] = _noise(1, 1, config.encoder_config.hidden_size)
        case "muse_glimmer_assistant":
            inputs["context_hidden_states"] = states[:, :0]
        case "t5_gemma_module" | "t5gemma2_decoder" if "encoder_hidden_states" in takes:
            inputs["encoder_hidden_states"] = states
        case "timesfm2_5":
            inputs["past_values"] = _noise(1, ids.numel() * config.patch_length)
        case "voxtral_realtime_text":
            inputs["t_cond"] = states
    if not counts:
        inputs |= {"position_ids": positions.unsqueeze(-2), "use_cache": False}
    return inputs, rows


def _run(model: nn.Module, layer: nn.Module, positions: Tensor, rotate: bool) -> tuple[Any, ...]:
    """Return (query, scaling, whether the apply function ran)."""
    source = sys.modules[type(model).__module__]
    inputs, rows = _inputs(model, positions)
    hidden: list[Tensor] = []
    applied: list[bool] = []

    def spy(apply: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        applied.append(True)
        result = apply(*args, **kwargs)
        return result if rotate else args[: len(result)] if isinstance(result, tuple) else args[0]

    def stop(query: Tensor, *_: Any, scaling: float | None = None, **__: Any) -> None:
        raise _Reached(query, scaling)

    def skip(*args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        hidden.append(args[0] if args else kwargs["hidden_states"])
        return hidden[0], torch.zeros(1, len(rows), 1, dtype=torch.long)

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
    swaps += [(getattr(model, name), "forward", _unchanged) for name in _FRONT_ENDS if hasattr(model, name)]
    if model.config.model_type in ("clvp_encoder", "roformer"):
        swaps.append((torch, "matmul", stop))
    swaps += [(each, "forward", enter if each is layer else skip) for each in _layers(model)]
    for name in ("cross_attn_layers", "gated_cross_attn_layers"):  # blt, idefics
        swaps += [(each, "forward", skip) for each in getattr(model, name, ())]
    for name, part in layer.named_modules():
        if hasattr(part, "_attn"):
            swaps.append((part, "_attn", stop))
        elif hasattr(part, "apply_rotary_position_embeddings"):  # roformer, whose table comes first
            apply = part.apply_rotary_position_embeddings
            swaps.append((part, apply.__name__, lambda table, *x, f=apply: spy(functools.partial(f, table), *x)))
        elif hasattr(part, "_apply_rotary_embedding"):  # Conformers rotate before they project.
            swaps.append((part, "_apply_rotary_embedding", functools.partial(spy, part._apply_rotary_embedding)))
            swaps.append((part.linear_q, "forward", _unchanged))
        elif _SKIPPED.search(name):
            swaps.append((part, "forward", _unchanged))

    with contextlib.ExitStack() as stack, torch.no_grad():
        for owner, name, value in swaps:
            stack.enter_context(patch.object(owner, name, value, create=True))
        try:
            model(**inputs)
        except _Reached as reached:
            query, scaling = reached.args
            return query[0].transpose(0, 1)[rows].float().contiguous(), scaling, bool(applied)
    raise RuntimeError("the forward pass never reached an attention product")


def observe(config_dict: dict[str, Any], layer: int, positions: Tensor, stack: str = "") -> Observation | None:
    """Run one layer; None if it has no softmax self-attention.

    `positions` is [tokens], or [axes, tokens] for M-RoPE models. `stack` is the dotted path of a
    nested config, in place of the text part. Dynamic and longrope schedules start afresh on each
    call. Whatever the model raises is passed on.
    """
    model = _model(json.dumps(config_dict), stack)
    layers = _layers(model)
    target = layers[layer]
    if not any(_ATTENTION.search(type(part).__name__) for part in target.modules()):
        return None
    _materialise(model, model.config, set(layers) - {target})
    positions = torch.as_tensor(positions, dtype=torch.long)
    after, scaling, rotates = _run(model, target, positions, rotate=True)
    before = _run(model, target, positions, rotate=False)[0] if rotates else after
    return Observation(before, after, scaling, rotates)
