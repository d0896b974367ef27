"""Whole models: every type that rotates, wrappers, vision towers, and models that come with code of their own."""

import json

import pytest
import torch
import transformers as hf
from torch.testing import assert_close

import posenc
from probe import observe
from scheme import REQUIRED, ROTARY, ROWS, UNOBSERVED, inspect, minimal, model_types, parsed_stacks
from scheme_probe import diffusion_rotation, tower_rotation

hf.logging.set_verbosity_error()

POSITIONS = torch.tensor([0, 1, 7, 90, 300])
ORIGINAL = "original_max_position_embeddings"


def default_config(model_type):
    """None where transformers cannot make one without more arguments or packages."""
    try:
        return hf.CONFIG_MAPPING[model_type]()
    except Exception:
        return None


DEFAULTS = {name: config for name in hf.CONFIG_MAPPING if (config := default_config(name)) is not None}
KNOWN = {row.model_type for row in ROWS}


def test_every_type_with_rotary_keys_has_a_row_unless_it_is_a_tower():
    def is_tower(name, config):
        is_named_so = "vision" in name or name in ("deepseek_ocr2_encoder", "efficientloftr")
        return is_named_so or hasattr(config, "patch_size") or hasattr(config, "image_size")

    with_keys = {name for name, config in DEFAULTS.items() if getattr(config, "rope_parameters", None)}
    missing = {name for name in with_keys - KNOWN if not is_tower(name, DEFAULTS[name])}
    print(f"{len(ROTARY)} types agree with their own code; {len(UNOBSERVED)} cannot be run")
    assert missing == set()
    assert len(UNOBSERVED) < 0.05 * len(ROTARY)


def nests_a_rotary_model(config):
    try:
        text = config.get_text_config()
    except ValueError:  # it has several
        return False
    return text is not config and text.model_type in ROTARY


@pytest.mark.parametrize("wrapper", sorted(name for name, config in DEFAULTS.items() if nests_a_rotary_model(config)))
def test_a_wrapper_as_transformers_saves_it(wrapper):
    text = DEFAULTS[wrapper].get_text_config()
    text.update(REQUIRED.get(text.model_type, {}))
    if "partial_rotary_factor" in REQUIRED.get(text.model_type, {}):
        text.rope_parameters["partial_rotary_factor"] = text.partial_rotary_factor
    whole, alone = (inspect(json.loads(config.to_json_string())) for config in (DEFAULTS[wrapper], text))
    assert whole["stacks"][0]["groups"] == alone["stacks"][0]["groups"]
    assert not any("is unknown" in note for note in whole["notes"])
    said = " ".join([stack["path"] for stack in whole["stacks"]] + whole["left_out"])
    parts = [name for name in DEFAULTS[wrapper].sub_configs if getattr(DEFAULTS[wrapper], name) is not None]
    assert [name for name in parts if name not in said and (wrapper, name) != ("colpali", "text_config")] == []


@pytest.mark.parametrize(
    "wrapper", ["glmasr", "pe_audio", "voxtral", "voxtral_realtime", "llava", "gemma3", "t5gemma2"]
)
def test_a_wrapper_gives_its_text_model_a_type_and_defaults(wrapper):
    config = {"model_type": wrapper, "decoder" if wrapper == "t5gemma2" else "text_config": {"rms_norm_eps": 1e-4}}
    text = hf.CONFIG_MAPPING[wrapper].from_dict(json.loads(json.dumps(config))).get_text_config()
    assert inspect(config)["stacks"][0]["groups"] == inspect(json.loads(text.to_json_string()))["stacks"][0]["groups"]


def assert_rotates_alike(encoding, positions, seen):
    ours = posenc.rotate(encoding, positions, seen.unrotated)
    assert_close(ours, seen.rotated, atol=1e-4 * seen.rotated.abs().max(), rtol=0)


@pytest.mark.parametrize(
    ("model_type", "path"),
    [
        ("blt", "global_config"),
        ("blt", "patcher_config"),
        ("csm", "codec_config"),
        ("dia", "encoder_config"),
        ("evolla", "protein_encoder_config"),
        ("qwen3_omni_moe", "code2wav_config"),
        ("t5gemma2", "encoder.text_config"),
    ],
)
def test_stacks_beside_the_text_model(model_type, path):
    config = json.loads(DEFAULTS[model_type].to_json_string())
    if model_type == "qwen3_omni_moe":
        config["thinker_config"]["text_config"] |= REQUIRED["qwen3_omni_moe_text"]
    stack = next(stack for stack in parsed_stacks(config) if stack.path == path)
    assert_rotates_alike(stack.layer(0).rotary, POSITIONS, observe(config, 0, POSITIONS, path))


@pytest.mark.parametrize("family", ["seamless_m4t", "wav2vec2-bert", "wav2vec2-conformer"])
def test_a_conformer_rotates_its_hidden_states(family):
    config = minimal(family) | {"rotary_embedding_base": 777}
    assert_rotates_alike(parsed_stacks(config)[0].layer(0).rotary, POSITIONS, observe(config, 0, POSITIONS))
    assert any("hidden states" in part for part in inspect(config)["left_out"])


@pytest.mark.parametrize("family", ["neucodec", "xcodec2"])
def test_a_rotation_that_is_the_same_for_every_token_is_none(family):
    """Each head turns by its own index, whatever the position. The model turns keys as it turns queries, so the
    queries stand in for them."""
    seen = observe({"model_type": family}, 0, POSITIONS)
    before, after = (torch.einsum("qhd,khd->hqk", x, x) for x in (seen.unrotated.double(), seen.rotated.double()))
    assert not torch.allclose(seen.rotated, seen.unrotated)
    assert_close(after, before, atol=1e-5, rtol=1.3e-6)  # each head's q . k, for every pair of tokens
    assert inspect({"model_type": family})["stacks"][0]["groups"][0]["encoding"] == "none"


# Vision


def positions_of(stack, grid):
    return posenc.patch_positions(stack.patches, posenc.PatchGrid(*grid))


SMALL = {"hidden_size": 32, "intermediate_size": 8, "patch_size": 2, "rope_theta": 50.0}
QWEN = SMALL | {"embed_dim": 32, "num_heads": 2, "depth": 1, "out_hidden_size": 8, "image_size": 8}
TOWER = SMALL | {"num_attention_heads": 2, "num_hidden_layers": 1}
TOWERS = {
    **dict.fromkeys(["qwen2_vl", "qwen2_5_vl", "qwen3_vl", "qwen3_vl_moe", "qwen3_5", "qwen3_5_moe"], QWEN),
    **dict.fromkeys(["glm4v", "glm4v_moe"], QWEN),
    **dict.fromkeys(["llava", "mistral3"], TOWER | {"model_type": "pixtral"}),
    "llama4": TOWER | {"image_size": 8, "projector_input_dim": 8, "projector_output_dim": 8},
    "gemma4": TOWER | {"model_type": "gemma4_vision", "head_dim": 24, "num_key_value_heads": 2},
}


@pytest.mark.parametrize("wrapper", TOWERS)
def test_towers(wrapper):
    text = REQUIRED.get(wrapper + "_text", {})
    config = {"model_type": wrapper, "text_config": text, "vision_config": TOWERS[wrapper]}
    grid = (1, 4, 4) if wrapper == "llama4" else (2 if "qwen" in wrapper else 1, 6, 10)
    stack = parsed_stacks(config)[1]
    assert_rotates_alike(stack.layer(0).rotary, positions_of(stack, grid), tower_rotation(config, *grid[1:], grid[0]))


def test_dinov3():
    config = TOWER | {"model_type": "dinov3_vit", "num_register_tokens": 2}
    stack = parsed_stacks(config)[0]
    positions = positions_of(stack, (1, 3, 5))
    assert_rotates_alike(stack.layer(0).rotary, positions, tower_rotation(config, 3, 5))


@pytest.mark.parametrize("keys", [{}, {"attention_head_dim": 32, "axes_dims_rope": [4, 12, 16]}])
def test_flux(keys):
    sizes = {"num_layers": 1, "num_single_layers": 1, "num_attention_heads": 2, "joint_attention_dim": 8}
    config = {"_class_name": "FluxTransformer2DModel"} | sizes | keys
    stack = parsed_stacks(config)[0]
    text, image = torch.zeros(3, 1, 1), torch.from_numpy(positions_of(stack, (1, 3, 4)))
    ids = torch.cat([torch.zeros(1, 3), torch.cartesian_prod(torch.zeros(1), torch.arange(3.0), torch.arange(4.0))])
    positions = torch.cat([text, image], -1)
    assert_rotates_alike(stack.layer(1).rotary, positions, diffusion_rotation(config, ids))


@pytest.mark.parametrize("head_dim", [128, 44])
def test_wan(head_dim):
    sizes = {"num_layers": 1, "num_attention_heads": 2, "attention_head_dim": head_dim, "text_dim": 8, "ffn_dim": 8}
    config = {"_class_name": "WanTransformer3DModel"} | sizes
    stack = parsed_stacks(config)[0]
    positions = positions_of(stack, (2, 3, 4))
    seen = diffusion_rotation(config, torch.tensor([2, 3, 4]))
    assert_rotates_alike(stack.layer(0).rotary, positions, seen)


@pytest.mark.parametrize(
    "family", ["clip_vision_model", "dinov2", "dinov2_with_registers", "siglip_vision_model", "vit"]
)
def test_a_learned_grid(family):
    config = TOWER | {"model_type": family, "image_size": 14}
    del config["rope_theta"]
    embeddings = next(
        m
        for m in hf.AutoModel.from_config(hf.AutoConfig.for_model(**config)).modules()
        if "Embeddings" in type(m).__name__
    )
    (weight,) = (value.detach().normal_() for name, value in embeddings.named_parameters() if "position" in name)
    learned = parsed_stacks(config)[0].input.grid
    ours = posenc.resize_grid(learned.resize, learned.grid, posenc.PatchGrid(1, 3, 9), weight.view(-1, 32))
    assert_close(ours, embeddings.interpolate_pos_encoding(ours[None], 6, 18)[0], atol=1e-5, rtol=0)


@pytest.mark.parametrize("family", model_types(lambda row: "patches" in row.notes))
def test_a_tower_as_transformers_saves_it(family):
    assert inspect(json.loads(DEFAULTS[family].to_json_string())) == inspect({"model_type": family})


# Models with code of their own, against the ports that transformers has under other names and keys

SIZES = {"hidden_size": 256, "num_attention_heads": 4, "num_hidden_layers": 2, "max_position_embeddings": 1024}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, ORIGINAL: 8192}
LISTS = {"short_factor": [1.5] * 32, "long_factor": [3.0] * 32}
MIMO = {"head_dim": 192, "num_hidden_layers": 2}
PARAMS = {"dim": 256, "n_heads": 4, "n_layers": 2, "rope_theta": 777.0}
LATENT = {"qk_nope_head_dim": 32, "qk_rope_head_dim": 16}
YARN = {"rope_type": "yarn", "factor": 4.0, ORIGINAL: 256}
MISTRAL = PARAMS | {"hidden_dim": 8, "head_dim": 64}


def port(model_type, **keys):
    return SIZES | {"model_type": model_type} | keys


PORTS = {
    "chatglm": (
        {"model_type": "chatglm", "num_layers": 2, "kv_channels": 64, "rope_ratio": 500, "padded_vocab_size": 151552},
        port("glm", head_dim=64, rope_theta=5e6),
    ),
    "kimi_k2": (port("kimi_k2", rope_scaling=YARN, **LATENT), port("deepseek_v3", rope_scaling=YARN, **LATENT)),
    "meta": (
        PARAMS | {"use_scaled_rope": True},
        port("helium", head_dim=64, rope_theta=777.0, rope_scaling=LLAMA3, max_position_embeddings=16384),
    ),
    "mimo_v2": (
        {
            "model_type": "mimo_v2_flash",
            "hybrid_layer_pattern": [0, 1],
            "partial_rotary_factor": 0.334,
            "swa_rope_theta": 1e4,
        }
        | MIMO,
        {"model_type": "mimo_v2_flash"} | MIMO,
    ),
    "mistral": (
        MISTRAL | {"yarn": {"factor": 4, ORIGINAL: 256, "beta": 8, "alpha": 2}},
        port("helium", head_dim=64, rope_theta=777.0, rope_scaling=YARN | {"beta_fast": 8, "beta_slow": 2}),
    ),
    "nomic_bert": (
        {"model_type": "nomic_bert", "n_embd": 256, "n_head": 4, "n_layer": 2, "rotary_emb_fraction": 1.0}
        | {"rotary_emb_base": 777, "rotary_scaling_factor": 2, "max_trained_positions": 64},
        port(
            "nomic_bert",
            rope_theta=777.0,
            rope_scaling={"rope_type": "dynamic", "factor": 2.0},
            max_position_embeddings=64,
        ),
    ),
    "phi-msft": (
        {"model_type": "phi-msft", "n_embd": 256, "n_head": 4, "n_layer": 2, "rotary_dim": 16},
        port("phi", partial_rotary_factor=0.25),
    ),
    "phi3_v": tuple(
        port(name, rope_scaling={"type": "su", ORIGINAL: 256} | LISTS) | {ORIGINAL: 256} for name in ("phi3_v", "phi3")
    ),
    "RefinedWeb": ({"model_type": "RefinedWeb", "hidden_size": 256, "n_head": 4, "n_layer": 2}, port("falcon")),
}


@pytest.mark.parametrize("name", PORTS)
def test_own_code_against_its_port(name):
    own, ported = PORTS[name]
    encoding = posenc.parse_rotary_config(json.dumps(own), layer=1, length=301)
    assert_rotates_alike(encoding, POSITIONS, observe(ported, 1, POSITIONS))
