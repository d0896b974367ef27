"""The GGUF reader, held to the graph that llama.cpp builds from the same file."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from build_directory import BUILD
from gguf_models import (
    HALF_SPAN,
    NOT_ROTARY,
    ROTARY,
    factors,
    glm4_weights,
    llama_weights,
    long_and_short,
    sections,
    write_model,
)

ROOT = Path(__file__).parents[2]
POSITION = 16381  # the four tokens cross a step of every query scale below
AXES = 4

BASE = {"rope.freq_base": 50000.0}
LINEAR = BASE | {"rope.scaling.type": "linear", "rope.scaling.factor": 8.0}
YARN = BASE | {"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0, "rope.scaling.original_context_length": 1024}
ATTN_FACTOR = {"rope.scaling.attn_factor": 1.25}
LONGROPE = long_and_short() | ATTN_FACTOR | {"rope.scaling.original_context_length": 512}
NAMED = {"rope.scaling.type": "longrope"}
OWN_SLIDING = YARN | {"rope.freq_base_swa": 700.0, "attention.sliding_window_pattern": 3}
TEMPERATURE = {"attention.temperature_scale": 0.1}


def log_multiplier(value):
    return YARN | {"rope.scaling.yarn_log_multiplier": value}


# Every architecture is tried with each of these,
USUAL = {"defaults": {}, "linear": LINEAR, "yarn": YARN | ATTN_FACTOR}
# and those named with these.
SPECIAL = {
    "old linear key": ("llama", {"rope.scale_linear": 2.0}),
    "factor with no type": ("llama", {"rope.scaling.factor": 2.0}),
    "type none": ("command-r", {"rope.scaling.type": "none", "rope.scaling.factor": 1.0}),
    "yarn over the whole context": ("qwen2", YARN | {"rope.scaling.original_context_length": None}),
    "yarn below 1": ("qwen2", YARN | {"rope.scaling.factor": 0.5}),
    "repeated betas": ("gpt-oss", YARN | {"rope.scaling.yarn_beta_fast": 32.0, "rope.scaling.yarn_beta_slow": 1.0}),
    "wide heads": ("qwen3 gemma3", {"attention.key_length": 48, "attention.value_length": 48}),
    "rope_freqs": ("llama llama4 mistral3 granite granitemoe granitehybrid minicpm", YARN | factors("rope_freqs")),
    "longrope": ("phi3 phimoe", LONGROPE),
    "named longrope": ("llama mistral3 granite granitemoe minicpm", LONGROPE | NAMED),
    "partial longrope": ("phi3", LONGROPE | HALF_SPAN | long_and_short(8)),
    "partial": ("cohere2 granitehybrid", HALF_SPAN),
    "partial sliding": ("gemma4", {"rope.dimension_count_swa": 16, "rope.freq_base_swa": 700.0}),
    "stilled pairs": ("gemma4", {"rope_freqs.weight": np.float32([1] * 8 + [1e30] * 24)}),
    "own sliding": ("llama4 gemma2 gemma3 gemma-embedding gpt-oss modern-bert", OWN_SLIDING),
    "own period": ("cohere2 olmo2", YARN | {"attention.sliding_window_pattern": 3}),
    "own sliding, shared cache": ("gemma3n", OWN_SLIDING | {"attention.sliding_window_pattern": 4}),
    "listed sliding": ("olmo2", YARN | {"attention.sliding_window_pattern": [True, True, True, False] * 2}),
    "no window": ("gemma3 olmo2 modern-bert", YARN | {"attention.sliding_window": None}),
    "zero window": ("gemma3 llama4", YARN | {"attention.sliding_window": 0}),
    "window": ("lfm2 phi3", YARN | {"attention.sliding_window": 64}),
    "own interval": ("qwen3next qwen35 qwen35moe", {"full_attention_interval": 3}),
    "fourth axis": ("qwen3vl", sections(8, 4, 4, 0)),
    "four sections": ("qwen2vl", sections(4, 4, 5, 3)),
    "vision": ("glm4 glm4moe", sections(2, 3, 3, 0)),
    "empty sections": ("glm4", sections(0, 0, 0, 0)),
    "next-token layers": ("glm4", glm4_weights() | {"nextn_predict_layers": 1}),
    "whole file": ("llama", llama_weights() | YARN | factors("rope_freqs")),
    "mscale 1": ("deepseek2 mistral4", log_multiplier(0.1)),
    "mscale 0.707": ("deepseek2 mistral3 mistral4", log_multiplier(0.0707)),
    "own betas": ("mistral3", YARN | {"rope.scaling.yarn_beta_fast": 8.0, "rope.scaling.yarn_beta_slow": 2.0}),
    "query scale": ("mistral3", log_multiplier(1.0) | TEMPERATURE),
    "query scale and period": ("deepseek2 mistral4", TEMPERATURE | {"attention.temperature_length": 2048}),
    "uncompressed cache": (
        "deepseek2",
        log_multiplier(0.1)
        | {"attention.key_length_mla": None, "attention.value_length_mla": None, "attention.head_count_kv": 2}
        | {"attention.key_length": 48, "attention.value_length": 32},
    ),
}
CASES = {f"{name}, {variant}": (name, keys) for name in ROTARY for variant, keys in USUAL.items()}
CASES |= {f"{name}, {variant}": (name, keys) for variant, (names, keys) in SPECIAL.items() for name in names.split()}


def run(program, model, length, position=POSITION):
    command = [BUILD / "tests" / program, model, str(length), str(position)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr[-1500:]
    return json.loads(done.stdout)


def axes_of(group):
    pairs, counts = np.arange(len(group["frequencies"])), np.array(group["sections"])
    if group["interleaved"]:
        return np.where(pairs // 3 < counts[pairs % 3], pairs % 3, 0)
    if len(counts):
        return np.repeat(np.arange(len(counts)), counts)
    return np.array(group["pair_axes"] or pairs * 0)


def response_of(group, width):
    """What the spec makes of each unit vector, at position 1 on one axis and 0 on the others."""
    pairs = np.arange(len(group["frequencies"]))
    a, b = (2 * pairs, 2 * pairs + 1) if group["adjacent"] else (pairs, pairs + len(pairs))
    response = np.tile(np.eye(width), (AXES, 1, 1))
    for axis, matrix in enumerate(response):
        phasors = group["magnitude"] * np.exp(1j * np.array(group["frequencies"]) * (axes_of(group) == axis))
        matrix[a, a] = matrix[b, b] = phasors.real
        matrix[a, b], matrix[b, a] = phasors.imag, -phasors.imag
    return response


def check_model(model, length):
    theirs, groups = run("llama_rope_nodes", model, length), run("gguf_specs", model, length)["groups"]
    layers = {layer: group for group in groups for layer in group["layers"]}
    rotating = {layer: group for layer, group in layers.items() if "frequencies" in group}
    assert rotating and set(rotating) == {node["layer"] for node in theirs["ropes"]}
    assert {node["layer"] for node in theirs["softmaxes"]} <= set(layers)

    for layer, group in rotating.items():
        nodes = [node for node in theirs["ropes"] if node["layer"] == layer]
        query, span = nodes[0], 2 * len(group["frequencies"])
        assert query["head_dim"] == group["head_dim"]
        assert query["first"] == (group["head_dim"] - span if group["trailing"] else 0)
        expected = response_of(group, group["head_dim"] - query["first"])
        for node in nodes:  # the sines are near the frequencies, so each of those is held to the relative tolerance
            np.testing.assert_allclose(np.reshape(node["response"], expected.shape), expected, rtol=5e-6, atol=0)
        if group["trailing"]:
            (scale,) = [node["scale"] for node in theirs["softmaxes"] if node["layer"] == layer]
            assert scale * group["head_dim"] ** 0.5 == pytest.approx(group["softmax_factor"], rel=1e-6)
        else:
            assert group["softmax_factor"] == 1

    scales = {node["layer"]: node["factors"] for node in theirs["query_scales"]}
    unrotated = next(iter(rotating.values()))["unrotated_query_scale"]
    assert len(rotating) < len(layers) or unrotated == [1] * 4
    for layer, group in layers.items():
        np.testing.assert_allclose(scales.get(layer, [1] * 4), group.get("query_scale", unrotated), rtol=1e-6)


@pytest.mark.parametrize("case", CASES)
def test_each_layer_rotates_as_in_llama_cpp(tmp_path, case):
    model = write_model(tmp_path / "model.gguf", *CASES[case])
    for length in (512, 768) if "longrope" in case else (256,):
        check_model(model, length)


@pytest.mark.parametrize("name", [*NOT_ROTARY, "granite", "granitemoe", "granitehybrid"])
def test_a_model_with_no_rotation(tmp_path, name):
    model = write_model(tmp_path / "model.gguf", name, {"rope.scaling.finetuned": False})
    theirs, message = run("llama_rope_nodes", model, 256, 0), run("gguf_specs", model, 256)["no_rotary"]
    assert theirs["ropes"] == []
    assert ("ALiBi" in message) == any(node["alibi_bias"] > 0 for node in theirs["softmaxes"])


def test_every_architecture_is_tested_and_in_the_manual():
    table = set(re.findall(r'\.name = "(.+?)"', (ROOT / "lib/gguf/architectures.cc").read_text()))
    section = (ROOT / "docs/gguf.md").read_text().split("## Architectures")[1].split("\n## ")[0]
    listed = re.findall(r"`(.+?)`", "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)))
    assert table == {*ROTARY, *NOT_ROTARY} == set(listed)
