"""What posenc says of the families and of a config, and what transformers needs to build each."""

import json
import re
import subprocess
from typing import NamedTuple

import transformers as hf

import posenc
from build_directory import BUILD


class Row(NamedTuple):
    model_type: str
    pairing: str  # empty without rotation
    notes: str


def run(*arguments, text=None):
    done = subprocess.run([BUILD / "posenc", *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


ROWS = [
    Row(name, pairing, notes)
    for names, pairing, notes in re.findall(r"^\| (`.*`) \| (\w*) \| \S* \| (.*) \|$", run("families"), re.MULTILINE)
    for name in re.findall(r"`(\S+)`", names)
]


def model_types(test):
    """Those of transformers that have a row which passes the test."""
    rows = (row for row in ROWS if "not tested" not in row.notes and test(row))
    return sorted({row.model_type for row in rows if row.model_type in hf.CONFIG_MAPPING})


def inspect(config, *options):
    return json.loads(run("inspect", "-", "--json", "--length", "301", *options, text=json.dumps(config)))


def parsed_stacks(config, length=None):
    return posenc.parse_positional_scheme(json.dumps(config), length=length).stacks


def saved(config):
    """As save_pretrained writes it."""
    return json.loads(
        hf.CONFIG_MAPPING[config["model_type"]].from_dict(json.loads(json.dumps(config))).to_json_string()
    )


# What transformers needs, beyond model_type, to build a model that rotates.
REQUIRED = {
    "bamba": {"attn_layer_indices": [3]},
    "chameleon": {"vocabulary_map": {"<image>": 1}},
    "cohere_compass_text": {"rope_parameters": {"full_attention": {"rope_theta": 5e4}}},
    "dbrx": {"attn_config": {"rope_theta": 1e4, "clip_qkv": 8.0}},
    "deepseek_ocr2_text": {"mlp_layer_types": ["dense"] * 32},
    "diffusion_gemma_text": {"num_experts": 4, "moe_intermediate_size": 8},
    "dots1": {"n_routed_experts": 4, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "esm": {"position_embedding_type": "rotary", "vocab_size": 33},
    "glm4v_text": {"partial_rotary_factor": 0.5},
    "glm_image_text": {"partial_rotary_factor": 0.5},
    "granitemoehybrid": {"layer_types": ["mamba", "attention"] * 16, "position_embedding_type": "rope"},
    "hunyuan_vl_text": {"head_dim": 128, "rope_parameters": {"mrope_section": [16] * 4}},
    "lfm2_moe": {"layer_types": ["conv", "full_attention"] * 16},
    "minimax_m3_vl_text": {"partial_rotary_factor": 0.5},
    "moonshine_streaming": {"num_key_value_heads": 8},
    "nemotron": {"num_key_value_heads": 8},
    "qwen3_omni_moe_talker_text": {"shared_expert_intermediate_size": 8},
    "qwen4_exp_text": {
        "indexer_n_heads": 4,
        "indexer_kv_heads": 1,
        "indexer_head_dim": 256,
        "indexer_budget": 64,
        "indexer_compress_ratio": 4,
    },
    "step3p5": {"sliding_window": 512},
    "zamba2": {"use_mem_rope": True},
}
for _names, _keys in [
    ("glm4_moe glm4v_moe_text hunyuan_v1_dense hunyuan_v1_moe ministral qwen3_omni_moe_text", {"head_dim": 128}),
    ("seamless_m4t wav2vec2-bert wav2vec2-conformer", {"position_embeddings_type": "rotary"}),
    ("t5_gemma_module t5gemma2_decoder t5gemma2_text", {"dropout_rate": 0.0}),
]:
    REQUIRED |= dict.fromkeys(_names.split(), _keys)


def minimal(family):
    return {"model_type": family, **REQUIRED.get(family, {})}


# The probe cannot build these: the first two need timm, and the third has inputs of its own.
UNOBSERVED = ["pe_audio_video_encoder", "pe_video_encoder", "qwen2_5_omni_dit"]
ROTARY = model_types(lambda row: row.pairing and "patches" not in row.notes and row.model_type not in UNOBSERVED)
