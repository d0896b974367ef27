"""An unmodified llama.cpp, with and without the preload library, on a small random model."""

import os
import subprocess
import sys

import gguf
import numpy as np
import pytest

from posenc_c import BUILD

PRELOAD = {"LD_PRELOAD": str(BUILD / "lib/libposenc_ggml_preload.so")}
WIDTH, HEADS, KEY_HEADS, HEAD_DIM, HIDDEN, VOCABULARY, LAYERS = 128, 4, 2, 32, 64, 50, 2


def write_model(path, architecture, extended):
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_context_length(256)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KEY_HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("no_vocab")
    shapes = {"token_embd": (VOCABULARY, WIDTH), "output": (VOCABULARY, WIDTH), "output_norm": (WIDTH,)}
    keys = KEY_HEADS * HEAD_DIM
    block = {"attn_norm": (WIDTH,), "attn_q": (WIDTH, WIDTH), "attn_k": (keys, WIDTH), "attn_v": (keys, WIDTH)}
    block |= {"attn_output": (WIDTH, WIDTH), "ffn_norm": (WIDTH,), "ffn_gate": (HIDDEN, WIDTH)}
    block |= {"ffn_up": (HIDDEN, WIDTH), "ffn_down": (WIDTH, HIDDEN)}
    if architecture == "qwen3":
        block |= {"attn_q_norm": (HEAD_DIM,), "attn_k_norm": (HEAD_DIM,)}
    shapes |= {f"blk.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in block.items()}
    if extended:
        writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
        writer.add_rope_scaling_factor(4)
        writer.add_rope_scaling_orig_ctx_len(64)
        shapes["rope_freqs"] = (HEAD_DIM // 2,)
    for name, shape in shapes.items():
        values = random.normal(0, 0.1, shape) if len(shape) == 2 else random.uniform(1, 1.5, shape)
        writer.add_tensor(f"{name}.weight", values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def run(model, cache, environment):
    command = [BUILD / "tests/llama_logits", model, cache]
    printed = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout
    *logits, counts = printed.splitlines()
    return np.loadtxt(logits), [int(count) for count in counts.split()]


def test_a_host_that_loads_ggml_privately():
    host = f"""
import ctypes as c
class Params(c.Structure): _fields_ = [("size", c.c_size_t), ("buffer", c.c_void_p), ("no_alloc", c.c_bool)]
ggml, hooks = c.CDLL("{sys.prefix}/lib/libggml-base.so"), c.CDLL(None)
ggml.ggml_init.restype = ggml.ggml_new_tensor_1d.restype = c.c_void_p
context = c.c_void_p(ggml.ggml_init(Params(1 << 20)))
x = c.c_void_p(ggml.ggml_new_tensor_1d(context, 0, c.c_int64(8)))
at = c.c_void_p(ggml.ggml_new_tensor_1d(context, 26, c.c_int64(1)))
hooks.ggml_rope(context, x, at, 8, 0)"""
    done = subprocess.run(
        [sys.executable, "-c", host], env=os.environ | PRELOAD, capture_output=True, text=True, check=True
    )
    assert "posenc: rotary nodes run on" in done.stderr


@pytest.mark.parametrize(("architecture", "extended"), [("llama", False), ("llama", True), ("qwen3", False)])
@pytest.mark.parametrize(("cache", "tolerance"), [("f32", 1e-4), ("f16", 1e-2)])
def test_prefill_decode_and_context_shift(tmp_path, architecture, extended, cache, tolerance):
    model = tmp_path / "model.gguf"
    write_model(model, architecture, extended)
    theirs, (own_nodes, custom_nodes) = run(model, cache, {})
    ours, counts = run(model, cache, PRELOAD)
    assert own_nodes > 0 and custom_nodes == 0
    assert counts == [0, own_nodes]
    assert theirs.shape == (3, VOCABULARY) and theirs.std() > 0.5
    print(f"worst difference: {np.abs(ours - theirs).max():.1e}")
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)
