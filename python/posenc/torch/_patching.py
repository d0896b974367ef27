from typing import Any

import torch

import posenc
from posenc.torch._attention import AttentionForward, RotaryForward

# The text models whose attention is Llama's, by their classes in transformers. The value is the gain's offset in the
# norms of their queries and keys.
_MODELS = {"LlamaModel": None, "MistralModel": None, "Qwen2Model": None, "Qwen3Model": 0.0, "Gemma3TextModel": 1.0}


def _is_own(module: object, name: str) -> bool:
    return type(module).__module__.startswith("transformers.models.") and type(module).__name__.endswith(name)


def _agrees(rotary: posenc.Rotary | None, module: Any, layer_type: str | None) -> bool:
    """With the model's own frequencies, which may have been rounded to bf16, or changed by hand."""
    if rotary is None or rotary.scaling.schedule in ("dynamic_ntk", "longrope"):
        return False
    prefix = "" if layer_type is None else layer_type + "_"
    own = getattr(module, prefix + "inv_freq")
    ours = torch.tensor(rotary.scaled_frequencies).to(own)
    precision = torch.finfo(own.dtype)
    return (
        ours.shape == own.shape
        and torch.allclose(ours, own, rtol=max(precision.eps, 1e-5), atol=precision.tiny * precision.eps)
        and abs(getattr(module, prefix + "attention_scaling") / rotary.magnitude - 1) < 1e-6
    )


def _forwards(model: Any) -> list[AttentionForward | RotaryForward]:
    config, gain_offset = model.config, _MODELS[type(model).__name__]
    if config._attn_implementation not in ("sdpa", "eager"):
        raise ValueError(f"the model's attention is {config._attn_implementation}; load it with sdpa or eager")
    stack = posenc.parse_positional_scheme(config.to_json_string(use_diff=False), length=1).stacks[0]
    forwards: list[AttentionForward | RotaryForward] = [RotaryForward(model.rotary_emb)]
    for index, layer in enumerate(model.layers[: config.num_hidden_layers]):
        module, scheme = layer.self_attn, stack.layer(index)
        norms = [] if gain_offset is None else [module.q_norm, module.k_norm]
        if not _is_own(module, "Attention") or not all(_is_own(norm, "RMSNorm") for norm in norms):
            raise ValueError(f"layer {index} has an attention or a norm that is not transformers' own")
        layer_type = module.layer_type if isinstance(model.rotary_emb.rope_type, dict) else None
        rotary = scheme.rotary if _agrees(scheme.rotary, model.rotary_emb, layer_type) else None
        forwards.append(AttentionForward(module, rotary, scheme.window, gain_offset))
    return forwards


def _is_patched(module: torch.nn.Module) -> bool:
    return isinstance(module.__dict__.get("forward"), AttentionForward | RotaryForward)


def patch(model: torch.nn.Module) -> None:
    """Makes a transformers model rotate and decode with posenc, and makes its cache grow in place.

    It takes Llama, Mistral, Qwen2, Qwen3 and Gemma 3, and models that hold one of them. Any other gets a ValueError,
    and stays as it was.
    """
    known = [each for each in model.modules() if type(each).__name__ in _MODELS and _is_own(each, "Model")]
    if not known:
        raise ValueError(
            f"{type(model).__name__} has none of the text models that posenc patches: {', '.join(_MODELS)}"
        )
    if not all(weight.is_cpu for each in known for weight in each.parameters()):
        raise ValueError("the model has weights that are not on the CPU, where posenc runs")
    if not all(_is_own(each.rotary_emb, "RotaryEmbedding") for each in known):
        raise ValueError("the model has a rotary module that is not transformers' own")
    forwards = [forward for each in known for forward in _forwards(each)]
    if any("forward" in vars(each.module) and not _is_patched(each.module) for each in forwards):
        raise ValueError("something else has replaced the forward pass of the model's attention or rotary module")
    for forward in forwards:
        forward.module.forward = forward


def unpatch(model: torch.nn.Module) -> None:
    """Undoes patch(). A cache that the patched model filled stays usable, unless it is a SinkCache."""
    for module in filter(_is_patched, model.modules()):
        del module.forward
