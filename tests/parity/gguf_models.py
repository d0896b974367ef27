"""Tiny GGUF models: the keys that llama.cpp needs to build each architecture, and the frequency tensors."""

import gguf
import numpy as np

LAYERS, WIDTH, HEAD_DIM = 8, 64, 32

# An architecture passes over those that it has no use for. None is about rotation.
COMMON = {
    "vocab_size": 16,
    "context_length": 4096,
    "block_count": LAYERS,
    "embedding_length": WIDTH,
    "feed_forward_length": 32,
    "attention.head_count": 2,
    "attention.head_count_kv": 2,
    "attention.layer_norm_epsilon": 1e-5,
    "attention.layer_norm_rms_epsilon": 1e-5,
    "logit_scale": 1.0,
    "use_parallel_residual": False,
}
EXPERTS = {
    "expert_count": 2,
    "expert_used_count": 1,
    "expert_shared_count": 1,
    "expert_feed_forward_length": 32,
    "expert_shared_feed_forward_length": 32,
    "expert_gating_func": 2,
    "interleave_moe_layer_step": 2,
    "leading_dense_block_count": 1,
}
SSM = {"ssm.conv_kernel": 4, "ssm.inner_size": 128, "ssm.state_size": 16, "ssm.time_step_rank": 2, "ssm.group_count": 2}
DELTA_NET = SSM | {"ssm.inner_size": 32}
RWKV = {"wkv.head_size": 32, "time_mix_extra_dim": 8, "time_decay_extra_dim": 8}
RWKV |= {f"attention.{name}_lora_rank": 8 for name in ("decay", "iclr", "value_residual_mix", "gate")}
HYBRID = {"attention.head_count_kv": [0, 0, 2, 0, 2, 0, 0, 2]}
WINDOW = {"attention.sliding_window": 64}
HALF_SPAN = {"rope.dimension_count": HEAD_DIM // 2}
LATENT = EXPERTS | {
    "rope.dimension_count": 16,
    "attention.head_count_kv": 1,
    "attention.q_lora_rank": 16,
    "attention.kv_lora_rank": 64,
    "attention.key_length": 80,
    "attention.value_length": 64,
    "attention.key_length_mla": 48,
    "attention.value_length_mla": 32,
}
NEMOTRON_H = SSM | HYBRID | {"feed_forward_length": [0, 32, 0, 0, 0, 32, 0, 0]}
BUCKETS = {"attention.relative_buckets_count": 8}


def sections(*pairs):
    return {"rope.dimension_sections": list(pairs)}


def factors(name, pairs=HEAD_DIM // 2):
    return {f"{name}.weight": np.random.default_rng(len(name)).uniform(1, 8, pairs).astype(np.float32)}


def long_and_short(pairs=HEAD_DIM // 2):
    return factors("rope_factors_long", pairs) | factors("rope_factors_short", pairs)


def weights(block):
    """Every tensor of a model, for the cases in which llama.cpp must load a whole file."""
    block = block | {f"attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
    block |= {"attn_norm": WIDTH, "ffn_norm": WIDTH, "ffn_down": (WIDTH, 32)}
    shapes = {f"blk.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in block.items()}
    shapes |= {"token_embd": (16, WIDTH), "output_norm": WIDTH}
    return {f"{name}.weight": np.full(shape, 0.01, np.float32) for name, shape in shapes.items()}


def llama_weights():
    return weights({"ffn_gate": (32, WIDTH), "ffn_up": (32, WIDTH)})


def glm4_weights():
    """The last layer predicts a further token."""
    shapes = {"eh_proj": (WIDTH, 2 * WIDTH), "enorm": WIDTH, "hnorm": WIDTH}
    last = {f"blk.{LAYERS - 1}.nextn.{name}.weight": np.ones(shape, np.float32) for name, shape in shapes.items()}
    return weights({"ffn_up": (64, WIDTH), "post_attention_norm": WIDTH, "post_ffw_norm": WIDTH}) | last


ROTARY = {
    "chatglm": HALF_SPAN,
    "cohere2": WINDOW,
    "command-r": {},
    "deepseek2": LATENT,
    "ernie4_5": {},
    "ernie4_5-moe": EXPERTS,
    "falcon": {},
    "gemma": {},
    "gemma-embedding": WINDOW,
    "gemma2": {},
    "gemma3": WINDOW,
    "gemma3n": WINDOW | {"block_count": 22},
    "gemma4": WINDOW
    | factors("rope_freqs", 32)
    | {
        "attention.sliding_window_pattern": [True, False, True, True, True, False, True, False],
        "attention.key_length": 64,
        "attention.value_length": 64,
        "attention.key_length_swa": 32,
        "attention.value_length_swa": 32,
        "attention.shared_kv_layers": 2,
        "embedding_length_per_layer_input": 8,
        "rope.dimension_count_swa": 32,
    },
    "glm4": HALF_SPAN,
    "glm4moe": EXPERTS | HALF_SPAN,
    "gpt-oss": EXPERTS | WINDOW,
    "gptneox": HALF_SPAN,
    "granite": {},
    "granitehybrid": SSM | HYBRID,
    "granitemoe": EXPERTS | {"expert_shared_feed_forward_length": None},
    "hunyuan-dense": {},
    "hunyuan-moe": EXPERTS,
    "internlm2": {},
    "jina-bert-v3": {},
    "lfm2": HYBRID | {"shortconv.l_cache": 3},
    "lfm2moe": EXPERTS | HYBRID | {"shortconv.l_cache": 3},
    "llama": {},
    "llama4": EXPERTS,
    "minicpm": {},
    "minimax-m2": EXPERTS | HALF_SPAN,
    "mistral3": {},
    "mistral4": LATENT,
    "modern-bert": WINDOW,
    "nemotron": HALF_SPAN,
    "nomic-bert": {},
    "nomic-bert-moe": EXPERTS | {"moe_every_n_layers": 2},
    "olmo2": WINDOW,
    "olmoe": EXPERTS,
    "phi2": HALF_SPAN,
    "phi3": {},
    "phimoe": EXPERTS,
    "qwen2": {},
    "qwen2moe": EXPERTS,
    "qwen2vl": sections(4, 6, 6, 0),
    "qwen3": {},
    "qwen35": DELTA_NET | HALF_SPAN | sections(3, 3, 2, 0),
    "qwen35moe": EXPERTS | DELTA_NET | HALF_SPAN | sections(3, 3, 2, 0),
    "qwen3moe": EXPERTS,
    "qwen3next": EXPERTS | DELTA_NET | HALF_SPAN,
    "qwen3vl": sections(6, 5, 5, 0),
    "qwen3vlmoe": EXPERTS | sections(6, 5, 5, 0),
    "seed_oss": {},
    "smollm3": {},
    "stablelm": HALF_SPAN,
    "starcoder2": {},
}
NOT_ROTARY = {
    "bert": {},
    "bloom": {},
    "gpt2": {},
    "jais": {"attention.max_alibi_bias": 8.0},
    "jamba": SSM | HYBRID,
    "jina-bert-v2": {},
    "mamba": SSM,
    "mamba2": SSM,
    "mpt": {"attention.max_alibi_bias": 8.0},
    "nemotron_h": NEMOTRON_H,
    "nemotron_h_moe": NEMOTRON_H | EXPERTS,
    "refact": {},
    "rwkv6": RWKV,
    "rwkv7": RWKV,
    "starcoder": {},
    "t5": BUCKETS,
    "t5encoder": BUCKETS,
}


def write_model(path, architecture, changes, **writer_options):
    """A change is a key without the architecture's name, a general key, or a tensor. None removes one."""
    writer = gguf.GGUFWriter(path, architecture, **writer_options)
    writer.add_tokenizer_model("no_vocab")
    writer.add_token_type_count(2)
    adders = {bool: writer.add_bool, int: writer.add_uint32, float: writer.add_float32}
    adders |= {str: writer.add_string, list: writer.add_array}
    for key, value in (COMMON | (ROTARY | NOT_ROTARY).get(architecture, {}) | changes).items():
        if isinstance(value, np.ndarray):
            writer.add_tensor(key, value)
        elif value is not None:
            adders[type(value)](key if key.startswith("general.") else f"{architecture}.{key}", value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
