"""An unmodified llama.cpp, with and without the preload library."""

import os
import subprocess
from dataclasses import replace
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from build_directory import BUILD
from gguf_decoder import Model

LLAMA = Model("llama", layers=2, width=128, hidden=64, heads=4, key_heads=2, head_dim=64, vocabulary=50)
YARN = {"rope.scaling.type": "yarn", "rope.scaling.factor": 4.0, "rope.scaling.original_context_length": 64}
MODELS = {
    "llama": LLAMA,
    "YaRN and frequency factors": replace(LLAMA, metadata=YARN, frequency_factors=True),
    "qwen3": replace(LLAMA, architecture="qwen3"),
    "a window and a soft cap": replace(
        LLAMA, architecture="gemma2", metadata={"attention.sliding_window": 100, "attn_logit_softcapping": 2.0}
    ),
    "ALiBi": replace(LLAMA, architecture="refact", head_dim=32),
}


def logits(model, cache, tokens, preload, sequences=1, steps=2):
    """Returns [before or after the shift, step, sequence and token], and the kinds of node that posenc took."""
    library = str(BUILD / "lib/libposenc_ggml_preload.so") if preload else ""
    environment = os.environ | {"LD_PRELOAD": library, "GGML_NO_BACKTRACE": "1"}  # its debugger can hang
    command = [BUILD / "tests/llama_logits", model, cache, str(sequences), str(steps)]
    given = " ".join(map(str, tokens)).encode()
    done = subprocess.run(command, input=given, env=environment, capture_output=True, check=True)
    lines = done.stderr.decode(errors="replace").splitlines()
    taken = {line.split()[1] for line in lines if line.startswith("posenc: ")}
    return np.frombuffer(done.stdout, np.float32).reshape(2, steps, -1), taken


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("sequences", [1, 3])
def test_prefill_decode_and_context_shift(tmp_path, name, sequences):
    model = MODELS[name].write(tmp_path / "model.gguf")
    tokens = np.random.default_rng(0).integers(50, size=400)
    rotary = set() if name == "ALiBi" else {"rotary"}
    exact, _ = logits(model, "f32", tokens, False, sequences)
    assert exact.std() > 0.5
    ours, taken = logits(model, "f32", tokens, True, sequences)
    assert taken == rotary
    np.testing.assert_allclose(ours, exact, atol=1e-4, rtol=0)
    for cache, tolerance in [("f16", 1e-2), ("bf16", 8e-2), ("q8_0", None), ("q4_0", None)]:  # bf16 has 3 bits fewer
        ours, taken = logits(model, cache, tokens, True, sequences)
        assert taken == rotary | {"attention"}
        if tolerance:
            np.testing.assert_allclose(ours, exact, atol=tolerance, rtol=0)
        if cache != "bf16":  # on which llama.cpp's own shift aborts
            theirs, _ = logits(model, cache, tokens, False, sequences)
            assert rms(ours - exact) < 1.2 * rms(theirs - exact)  # the cache's own rounding falls by chance


def converted(llama):
    """llama.cpp pairs adjacent channels, so the rows of each head of Q and K are interleaved."""
    config = llama.config
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    weights = {}
    for name, weight in llama.state_dict().items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        weights[names.get_name(name, [".weight"])] = weight.numpy()
    return Model(
        "llama",
        layers=config.num_hidden_layers,
        width=config.hidden_size,
        hidden=config.intermediate_size,
        heads=config.num_attention_heads,
        key_heads=config.num_key_value_heads,
        head_dim=config.head_dim,
        vocabulary=config.vocab_size,
        metadata={
            "rope.freq_base": float(config.rope_parameters["rope_theta"]),
            "attention.layer_norm_rms_epsilon": config.rms_norm_eps,
        },
        weights=weights,
    )


def test_a_pretrained_model_at_long_context(tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    try:
        original = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    model = converted(original).write(tmp_path / "model.gguf")
    count, steps, kept = 2048, 16, 4
    text = (Path(__file__).parents[2] / "LICENSE").read_text()
    tokens = tokenizer(text).input_ids[:count]
    assert len(tokens) == count

    # The shift as llama_logits makes it. Only distances count, so the kept tokens move up instead of the rest down.
    before = original(torch.tensor([tokens[:-steps]]), logits_to_keep=steps)
    cache, removed = before.past_key_values, count // 4
    cos, sin = original.model.rotary_emb(before.logits, torch.tensor([[removed]]))
    for layer in cache.layers:
        first = layer.keys[:, :, :kept]
        moved = first * cos + torch.cat([-first[..., 32:], first[..., :32]], dim=-1) * sin
        layer.keys = torch.cat([moved, layer.keys[:, :, kept + removed :]], dim=2)
        layer.values = torch.cat([layer.values[:, :, :kept], layer.values[:, :, kept + removed :]], dim=2)
    positions = torch.arange(count - steps, count)[None]
    after = original(torch.tensor([tokens[-steps:]]), position_ids=positions, past_key_values=cache)
    exact = torch.cat([before.logits, after.logits]).numpy()

    theirs, _ = logits(model, "f16", tokens, False, steps=steps)
    ours, taken = logits(model, "f16", tokens, True, steps=steps)
    assert taken == {"rotary", "attention"}
    for half, when in enumerate(["before the shift", "after it"]):
        own, other = rms(ours[half] - exact[half]), rms(theirs[half] - exact[half])
        print(f"{when}: {own:.1e} from transformers, against llama.cpp's {other:.1e}")
        assert own <= other
        assert (ours[half].argmax(-1) == exact[half].argmax(-1)).all()
