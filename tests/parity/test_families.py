"""The config reader, against each family's own rotary module and apply function.

A config has one of four outcomes: the rotated queries agree, transformers cannot run it, posenc refuses it for a key
that transformers would silently ignore, or posenc honours such a key and says so in a note.
"""

import json
import math
import re
from collections import Counter
from typing import Any, NamedTuple

import pytest
import torch
import transformers as hf

import posenc
from probe import observe
from scheme import ROTARY, inspect, minimal, model_types, saved

hf.logging.set_verbosity_error()

CONFORMERS = ["seamless_m4t", "wav2vec2-bert", "wav2vec2-conformer"]  # only their whole scheme is given
FAMILIES = [family for family in ROTARY if family not in CONFORMERS]
BY_LAYER_TYPE = model_types(lambda row: "by layer type" in row.notes)
POSITIONS = torch.tensor([0, 1, 7, 90, 300])
ORIGINAL = "original_max_position_embeddings"
YARN = {"rope_type": "yarn", "factor": 4.0, ORIGINAL: 256}

# Keys of one family's own. Each of these must agree.
OWN_KEYS = [
    ("clvp_encoder", {"num_attention_heads": 6}),
    ("cohere2", {"sliding_window_pattern": 2}),
    ("cohere_compass_text", {"rope_parameters": {"full_attention": {"rope_theta": 9.0, "mrope_section": [9, 20, 35]}}}),
    ("cohere2_moe", {"first_k_dense_replace": 2}),
    ("cosmos3_edge_text", {"rope_parameters": {"rope_theta": 777.0, "mrope_section": [32, 16, 16]}}),
    ("deepseek_v3", {"rope_interleave": False, "qk_nope_head_dim": 96}),
    ("deepseek_v4", {"compress_ratios": [0, 4, 128, 4, 0], "num_hidden_layers": 4, "rope_scaling": YARN}),
    ("deepseek_v4", {"compress_rope_theta": 777.0, "qk_rope_head_dim": 32}),
    ("esm", {"position_embedding_type": "absolute"}),
    ("exaone4", {"sliding_window": None, "layer_types": ["full_attention"] * 32}),
    ("falcon", {"alibi": True}),
    ("falcon", {"n_embed": 4096, "num_attention_heads": 32}),
    ("gemma3_text", {"rope_local_base_freq": 333, "rope_theta": 777, "sliding_window_pattern": 3}),
    ("gemma4_text", {"global_head_dim": 128}),
    ("gpt_neox", {"rotary_emb_base": 555, "rotary_pct": 0.5}),
    ("gptj", {"rotary_dim": 32, "n_embd": 1024, "n_head": 8}),
    ("granite_swa", {"layer_rope_theta": [0, 500.0] * 12}),
    ("granitemoehybrid", {"position_embedding_type": "nope"}),
    ("hunyuan_v1_dense", {"rope_scaling": {"type": "dynamic", "alpha": 1000.0, "factor": 1.0}}),
    ("jetmoe", {"kv_channels": 64}),
    ("lfm2", {"full_attn_idxs": [2]}),
    ("llama4_text", {"no_rope_layers": [0, 1] * 24}),
    ("modernbert", {"global_rope_theta": 999, "local_rope_theta": 222, "global_attn_every_n_layers": 2}),
    ("moonshine", {"decoder_num_attention_heads": 4, "encoder_num_attention_heads": 4, "partial_rotary_factor": 0.5}),
    ("muse_glimmer_text", {"layer_rope_theta": [0, 500.0] * 26}),
    ("neomme", {"rope_theta": 777.0}),
    ("olmo_hybrid", {"rope_theta": None}),
    ("olmo_hybrid", {"num_hidden_layers": 3}),
    ("phi3", {"rope_scaling": {"type": "yarn", "short_factor": [1.5] * 48, "long_factor": [3.0] * 48}, ORIGINAL: 256}),
    (
        "phimoe",
        {
            "rope_scaling": {
                "type": "longrope",
                "short_factor": [1.5] * 64,
                "long_factor": [3.0] * 64,
                "short_mscale": 1.1,
                "long_mscale": 1.2,
                ORIGINAL: 512,
            }
        },
    ),
    ("qwen2_vl_text", {"rope_scaling": {"type": "mrope", "mrope_section": [32, 16, 16]}}),
    ("qwen3_next", {"full_attention_interval": 2}),
    ("roformer", {"num_attention_heads": 6}),
    ("smollm3", {"no_rope_layer_interval": 2}),
    (
        "step3p5",
        {
            "num_hidden_layers": 4,
            "layer_types": ["full_attention", "sliding_attention"] * 2,
            "rope_theta": [900.0, 400.0] * 2,
            "partial_rotary_factors": [0.5, 1.0] * 2,
            "rope_scaling": YARN,
        },
    ),
    ("zamba2", {"use_mem_rope": False}),
]

LONGROPE = {"type": "longrope", "long_factor": [3.0] * 64, "long_mscale": 1.2, "short_mscale": 1.1, ORIGINAL: 64}
ALPHA = {"head_dim": 128, "rope_scaling": {"type": "dynamic", "alpha": 1000.0, "factor": 1.0}}


class Honoured(NamedTuple):
    """Keys that transformers ignores, and a config that says the same in words that it reads."""

    model_type: str
    keys: dict[str, Any]
    same: dict[str, Any]
    layer: int = 0


HONOURED = [
    Honoured(
        "qwen3",
        keys={"rope_scaling": YARN | {"attn_factor": 0.5}},
        same={"rope_scaling": YARN | {"attention_factor": 0.5 * (1 + 0.1 * math.log(4))}},
    ),
    Honoured(
        "dbrx",
        keys={"attn_config": {"rope_theta": 777.0, "clip_qkv": 8.0}},
        same={"attn_config": {"rope_theta": 777.0, "clip_qkv": 8.0}, "rope_theta": 777.0},
    ),
    Honoured("olmo3", keys={"rope_theta": 777.0}, same={"model_type": "olmo2", "rope_theta": 777.0}),
    Honoured(
        "olmo3",
        keys={"rope_scaling": YARN | {"truncate": False}},
        same={"model_type": "olmo2", "rope_theta": 5e5, "rope_scaling": YARN | {"truncate": False}},
        layer=3,
    ),
    Honoured("minimax_m2", keys={"rotary_dim": 32}, same={"partial_rotary_factor": 0.25}),
    Honoured("minimax_m3_vl_text", keys={"rotary_dim": 32}, same={"partial_rotary_factor": 0.25}),
    Honoured(
        "phimoe",
        keys={"rope_scaling": LONGROPE | {"short_factor": [1.5] * 64}},
        same={"rope_scaling": LONGROPE | {"short_factor": LONGROPE["long_factor"]}},
    ),
    Honoured("hunyuan_v1_dense", keys=ALPHA | {"max_position_embeddings": 64}, same=ALPHA),
    *(
        Honoured("fuyu", keys=keys, same={"model_type": "persimmon"} | keys)
        for keys in ({"rope_theta": 777.0}, {"partial_rotary_factor": 0.25}, {"rope_scaling": YARN})
    ),
]


def groups(config, *options):
    """Each distinct reading, with its layers."""
    return inspect(config, *options)["stacks"][0]["groups"]


def check_layer(config, layer, peer_config=None):
    """Fails the test on a silent disagreement. transformers reads `peer_config`, if there is one."""
    try:
        encoding = posenc.parse_rotary_config(json.dumps(config), layer=layer, length=int(POSITIONS.max()) + 1)
        complaint = None
    except ValueError as refusal:
        encoding, complaint = None, str(refusal)
    axes = encoding and (max(encoding.axes.pair_axes, default=-1) + 1 or len(encoding.axes.sections))
    positions = torch.stack([POSITIONS, POSITIONS.flip(0), POSITIONS // 2 + 3][:axes]) if axes else POSITIONS
    try:
        seen = observe(peer_config or config, layer, positions)
    except Exception:
        return "does not run"
    if complaint:
        assert re.search("would be ignored|is not read|must be inside|must be even", complaint), (
            f"layer {layer} of {config}"
        )
        return "refused"
    assert (encoding is not None) == bool(seen and seen.rotates), f"layer {layer} of {config}"
    if encoding:
        at = positions[:, None] if positions.dim() == 2 else positions
        ours = posenc.rotate(encoding, at, seen.unrotated)
        if not (ours - seen.rotated).abs().max() < 1e-4 * seen.rotated.abs().max():
            notes = inspect(config, "--layer", str(layer))["notes"]
            assert any("is honoured" in note for note in notes), f"layer {layer} of {config}"
            return "noted"
        if encoding.span == "trailing":
            assert encoding.softmax_factor * encoding.head_dim**-0.5 == pytest.approx(seen.scaling)
    return "agrees"


def check_every_layer_type(config):
    """Where layers differ, the first eight and each group's last; otherwise the two ends."""
    found = groups(config)
    layers = {layer for group in found for layer in (group["layers"][0], group["layers"][-1])}
    layers |= set(range(min(8 if len(found) > 1 else 4, max(layers))))
    assert {check_layer(config, layer) for layer in sorted(layers)} == {"agrees"}


@pytest.mark.parametrize("family", FAMILIES)
def test_only_the_required_keys(family):
    check_every_layer_type(minimal(family))


@pytest.mark.parametrize("family", FAMILIES)
def test_as_transformers_saves_it(family):
    assert groups(saved(minimal(family))) == groups(minimal(family))


@pytest.mark.parametrize(("family", "keys"), OWN_KEYS, ids=[family for family, _ in OWN_KEYS])
def test_own_keys(family, keys):
    check_every_layer_type(minimal(family) | keys)


@pytest.mark.parametrize("case", HONOURED, ids=lambda case: case.model_type)
def test_honoured_keys(case):
    model = {"model_type": case.model_type}
    assert check_layer(model | case.keys, case.layer) == "noted"
    assert check_layer(model | case.keys, case.layer, model | case.same) == "agrees"


def test_flat_fuyu():
    check_every_layer_type({"model_type": "fuyu", "hidden_size": 512, "num_attention_heads": 4})


def test_rotary_xlm_roberta_is_jina_embeddings_v3():
    config = {"model_type": "xlm-roberta", "position_embedding_type": "rotary", "rotary_emb_base": 777.0}
    assert check_layer(config, 0, {"model_type": "jina_embeddings_v3", "rope_theta": 777.0}) == "agrees"


def schedules(pairs):
    lists = {"short_factor": [1.5] * pairs, "long_factor": [3.0] * pairs}
    return [
        {"rope_type": "linear", "factor": 3.0},
        {"rope_type": "dynamic", "factor": 2.0},
        YARN,
        YARN | {"mscale": 1.0, "mscale_all_dim": 0.7, "truncate": False, "beta_fast": 16},
        YARN | {"attention_factor": 0.9, "factor": None},
        {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, ORIGINAL: 128},
        {"rope_type": "longrope", ORIGINAL: 64, **lists},
        {"rope_type": "longrope", ORIGINAL: 512, "factor": 4.0, **lists},
        {"rope_type": "proportional", "partial_rotary_factor": 0.5},
    ]


def variations(family, group):
    """Every schedule, in the new and the old spellings by turns, then the keys around them."""
    for turn, schedule in enumerate(schedules(group["rotary_dim"] // 2), len(family)):
        schedule = schedule | (
            {"llama_4_scaling_beta": 0.1, ORIGINAL: 512} if family in ("ministral3", "mistral4") else {}
        )
        if family in BY_LAYER_TYPE and turn % 2:
            types = saved(minimal(family))["rope_parameters"]
            keys = {"rope_parameters": {name: own | schedule for name, own in types.items() if own}}
        elif turn % 2:
            keys = {"rope_parameters": schedule | {"rope_theta": 888.0}}
        elif family in BY_LAYER_TYPE:
            keys = {"rope_scaling": schedule}
        else:
            keys = {"rope_scaling": {name.replace("rope_type", "type"): value for name, value in schedule.items()}}
        yield keys | {"max_position_embeddings": 256 if schedule["rope_type"] == "dynamic" else 1024}
    yield {"rope_theta": 777.0}
    yield {"partial_rotary_factor": 0.75}
    yield {"head_dim": 32}
    yield {"rotary_dim": 16}
    yield {"rope_scaling": {"rope_type": "yarn", "factor": 4.0, ORIGINAL: 512}, ORIGINAL: 128}


@pytest.mark.parametrize("family", FAMILIES)
def test_other_settings(family):
    outcomes = Counter(
        check_layer(minimal(family) | keys, group["layers"][0])
        for group in groups(minimal(family))
        if "rotary_dim" in group
        for keys in variations(family, group)
    )
    reads_none = family in ("clvp_encoder", "cosmos3_edge_text", "roformer")  # they are among OWN_KEYS
    assert outcomes["refused" if reads_none else "agrees"] > 0
