"""Windows, input layers and biases as the scheme gives them, against what each model's own code does."""

import json

import pytest
import torch
import transformers as hf
from torch.testing import assert_close
from transformers.models.musicgen.modeling_musicgen import MusicgenSinusoidalPositionalEmbedding

import posenc
from scheme import ROTARY, inspect, minimal, model_types, parsed_stacks, saved
from scheme_probe import Span, span_of, spans, stacks

hf.logging.set_verbosity_error()


def layers_of(stack):
    return [stack.layer(index) for index in range(stack.layer_count)]


def span_in(layer, tokens):
    if not layer.attends:
        return None
    window = layer.chunk or layer.window
    before = window if 0 < window < tokens else None
    return Span(before, 0 if layer.causal else before and before - 1, bool(layer.chunk and before))


# Windows of the rotary families

TOKENS = 16
SHORT = {"sliding_window": 5, "attention_chunk_size": 6, "use_sliding_window": True, "max_window_layers": 3}
SLIDING, FULL = "sliding_attention", "full_attention"

# The probe reads each layer's mask. These have none, or one in another form; the last two keep a window in the cache.
WITHOUT_MASK = (
    "blt_global_transformer blt_local_decoder blt_local_encoder clvp_encoder lasr_encoder pe_audio_encoder "
    "qwen3_omni_moe_talker_code_predictor roformer seamless_m4t t5gemma2_decoder timesfm2_5 wav2vec2-bert "
    "wav2vec2-conformer kyutai_speech_to_text moshi"
)

WINDOW_KEYS = [
    ("gemma3_text", {"use_bidirectional_attention": True, "sliding_window": 8}),
    ("gemma4_text", {"use_bidirectional_attention": "all", "sliding_window": 8}),
    ("gemma2", {"layer_types": [FULL, FULL, SLIDING] * 2, "num_hidden_layers": 6}),
    ("llama", {"is_causal": False}),
    ("mistral", {"is_causal": False}),
    ("mistral", {"sliding_window": None}),
    ("modernbert", {"local_attention": 8, "sliding_window": None}),
    ("modernbert-decoder", {"local_attention": 8, "sliding_window": None}),
    ("neomme", {"per_layer_config": {"1": {"sliding_window": 3}}}),
    ("qwen2", {"use_sliding_window": False}),
    ("qwen3_moe", {"use_sliding_window": False}),
    ("t5_gemma_module", {"is_decoder": True, "cross_attention_hidden_size": 8}),
    ("zaya", {"layer_types": ["hybrid", "hybrid_sliding"], "num_hidden_layers": 2}),
]


def check_windows(family, keys):
    fields = saved(minimal(family))
    short = {key: value for key, value in SHORT.items() if key in fields or key == "sliding_window"}
    config = minimal(family) | short | keys
    if family.startswith("modernbert") and "local_attention" in keys:
        del config["sliding_window"]
    ours = [span_in(layer, TOKENS) for layer in layers_of(parsed_stacks(config, TOKENS)[0])]
    chosen = sorted({*range(min(8, len(ours))), len(ours) - 1})
    assert [ours[layer] for layer in chosen] == spans(config, chosen, TOKENS)


@pytest.mark.parametrize("family", sorted({*ROTARY} - {*WITHOUT_MASK.split()}))
def test_windows(family):
    check_windows(family, {})


@pytest.mark.parametrize(("family", "keys"), WINDOW_KEYS, ids=[family for family, _ in WINDOW_KEYS])
def test_keys_of_windows(family, keys):
    check_windows(family, keys)


# Models without rotation

WIDTH, HEADS = 24, 6
TINY = {
    **dict.fromkeys(["hidden_size", "d_model", "n_embd", "emb_dim", "dim"], WIDTH),
    **dict.fromkeys(["num_attention_heads", "n_head", "n_heads", "num_heads", "attention_heads"], HEADS),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], HEADS),
    **dict.fromkeys(["num_hidden_layers", "n_layer", "n_layers", "num_layers", "encoder_layers"], 2),
    **dict.fromkeys(["decoder_layers", "num_decoder_layers"], 3),
    **dict.fromkeys(["intermediate_size", "d_ff", "ffn_dim", "encoder_ffn_dim", "decoder_ffn_dim"], 8),
    **dict.fromkeys(["vocab_size", "decoder_vocab_size", "max_position_embeddings", "n_positions"], 32),
    **dict.fromkeys(["num_sparse_encoder_layers", "num_sparse_decoder_layers", "decoder_start_token_id"], 0),
    **{"pronunciation_vocab_size": 8, "shape_vocab_size": 8, "num_experts": 2, "default_language": "en_XX"},
    **{"d_kv": 4, "pad_token_id": 1, "max_source_positions": 8, "word_embed_proj_dim": 16, "alibi": True},
    **{"window_size": 3, "attention_types": [[["global", "local"], 1]], "attention_type": "original_full"},
    "vision_config": {"hidden_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 8},
}
IDS = torch.tensor([[1, 1, 5, 6, 4, 7, 8, 9]])  # 1 is padding

# Their scores have another layout, or their inputs are codes of sound, so they have tests of their own.
OTHER_INPUTS = ["longformer", "longt5", "musicgen_decoder", "musicgen_melody_decoder"]
KINDS = ("learned table", "sinusoid", "ALiBi", "T5")
ADDITIVE = model_types(lambda row: any(kind in row.notes for kind in KINDS) and "deberta" not in row.model_type)
ADDITIVE_KEYS = [
    ("bert", {"is_decoder": True}),
    ("distilbert", {"sinusoidal_pos_embds": True}),
    ("m2m_100", {"pad_token_id": 5}),
    ("roberta", {"pad_token_id": 5}),
    ("t5", {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 6}),
    ("trocr", {"use_learned_position_embeddings": False}),
    ("xlm", {"sinusoidal_embeddings": True, "causal": True}),
]


def tiny(family):
    fields = hf.CONFIG_MAPPING[family].__dataclass_fields__
    return {"model_type": family} | {key: value for key, value in TINY.items() if key in fields}


def added_by(stack, table, tokens):
    """What posenc's embed adds to weights of zero."""
    sinusoid, learned = stack.input.sinusoid, stack.input.table
    if not sinusoid and not learned:
        return torch.zeros(1)
    assert sinusoid or len(table) == learned.rows
    encoding = sinusoid or posenc.PositionTable(table, learned.offset)
    weights = torch.zeros(32, WIDTH if sinusoid else table.shape[1])
    at = ((IDS != 1).cumsum(-1) - 1) if stack.skips_masked else 0
    return posenc.embed(encoding, at, weights, IDS[:, :tokens], padding_id=stack.input.padding_id)


def bias_of(layer, tables, index):
    """As [heads, queries, keys]."""
    bias, t5, zeros = layer.alibi, layer.t5, torch.zeros(HEADS, 8, 8)
    if t5:
        assert len(tables) == 1 or not t5.shared
        table = tables[0 if t5.shared else index]
        assert table.shape == (t5.buckets, t5.heads)
        bias = posenc.T5Bias(table, t5.max_distance, t5.bidirectional)
    return posenc.add_bias(bias, 0, 0, zeros, heads_first=True) if bias else zeros


@pytest.mark.parametrize(
    ("family", "keys"), [(family, {}) for family in ADDITIVE if family not in OTHER_INPUTS] + ADDITIVE_KEYS
)
def test_input_layers_and_biases(family, keys):
    config = tiny(family) | keys
    parsed = parsed_stacks(config)
    padded, whole = stacks(config, IDS, (IDS != 1).long())[::-1], stacks(config, IDS * 0 + 7)[::-1]  # the decoder first
    for index, (with_padding, seen) in enumerate(zip(padded, whole, strict=True)):
        buckets = [table for name, table in seen.tables.items() if "relative" in name]
        rows = [table for name, table in with_padding.tables.items() if "relative" not in name and "image" not in name]
        ours = added_by(parsed[index], rows[0] if rows else None, IDS.shape[1])
        ours = ours * (IDS != 1)[..., None] if family == "esm" else ours  # it zeroes what is masked
        assert_close(ours.expand_as(with_padding.added), with_padding.added, atol=1e-6, rtol=0)
        layers = layers_of(parsed[index])
        for number, (layer, theirs) in enumerate(zip(layers, seen.biases, strict=True)):
            assert span_in(layer, 8) == span_of(theirs[0, 0].isfinite())
            ours = bias_of(layer, buckets, number).masked_fill(theirs[0].isinf(), -torch.inf)
            tolerance = 1e-2 if family == "falcon" else 1e-6  # it rounds its bias to bf16
            assert_close(ours.log_softmax(-1), theirs[0].log_softmax(-1), atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    ("family", "keys", "stack"),
    [("longformer", {"attention_window": 4}, 0), ("longt5", {"local_radius": 2}, 1)],
)
def test_banded_windows(family, keys, stack):
    config = tiny(family) | keys
    most_keys = stacks(config, IDS * 0 + 7)[0].biases[0].isfinite().sum(-1).max()
    layer = parsed_stacks(config)[stack].layer(0)
    assert (layer.causal, 2 * layer.window - 1) == (False, most_keys)


def test_musicgen():
    ours = added_by(parsed_stacks({"model_type": "musicgen", "decoder": {"hidden_size": WIDTH}})[0], None, 8)
    assert_close(ours[0], MusicgenSinusoidalPositionalEmbedding.get_embedding(8, WIDTH), atol=1e-6, rtol=0)


@pytest.mark.parametrize(
    ("family", "keys"),
    [
        ("jamba", {"attn_layer_period": 3, "attn_layer_offset": 1}),
        (
            "kimi_linear",
            {"num_hidden_layers": 3, "linear_attn_config": {"full_attn_layers": [2], "kda_layers": [1, 3]}},
        ),
        ("nemotron_h", {"hybrid_override_pattern": "M*-E*"}),
        ("zamba", {"attn_layer_period": 3, "attn_layer_offset": 1}),
    ],
)
def test_which_layers_attend(family, keys):
    config = {"model_type": family} | keys
    types = hf.CONFIG_MAPPING[family].from_dict(json.loads(json.dumps(config))).layer_types
    assert [layer.attends for layer in layers_of(parsed_stacks(config)[0])] == [
        kind in (FULL, "hybrid") for kind in types
    ]


@pytest.mark.parametrize("family", model_types(lambda row: not row.pairing and "wraps" not in row.notes))
def test_defaults_are_those_that_transformers_saves(family):
    ours, theirs = (inspect(config)["stacks"] for config in ({"model_type": family}, saved({"model_type": family})))
    for stack, wanted in zip((each for each in ours if not each["path"]), theirs, strict=False):
        assert stack | {"model_type": ""} == wanted | {"model_type": ""}
