"""ALiBi and T5's buckets, against BLOOM, MPT and T5."""

import math

import pytest
import torch
import transformers as hf
from torch.testing import assert_close
from transformers.models.bloom.modeling_bloom import build_alibi_tensor
from transformers.models.mpt.modeling_mpt import MptAttention, build_mpt_alibi_tensor
from transformers.models.t5.modeling_t5 import T5Attention

import posenc

HEADS = [1, 3, 6, 8, 12, 14, 20, 56, 71, 112]


def biases(bias, heads, queries, keys, first_query=0):
    """As [heads, queries, keys]."""
    return posenc.add_bias(bias, first_query, 0, torch.zeros(heads, queries, keys), heads_first=True)


def causal(tokens):
    return torch.full((tokens, tokens), -math.inf).triu(1)


@pytest.mark.parametrize("heads", HEADS)
def test_bloom(heads):
    """BLOOM adds the key's position alone, which differs by a constant in each row."""
    theirs = build_alibi_tensor(torch.ones(1, 40), heads, torch.float32) + causal(40)
    assert_close((biases(posenc.Alibi(heads), heads, 40, 40) + causal(40)).softmax(-1), theirs.softmax(-1))


@pytest.mark.parametrize("max_bias", [8, 16])
@pytest.mark.parametrize("heads", HEADS)
def test_mpt(heads, max_bias):
    assert_close(
        biases(posenc.Alibi(heads, max_bias), heads, 1, 300, 299), build_mpt_alibi_tensor(heads, 300, max_bias)
    )


def t5_attention(decoder, buckets=32, max_distance=128, heads=6):
    config = hf.T5Config(
        d_model=24,
        d_kv=8,
        num_heads=heads,
        is_decoder=decoder,
        relative_attention_num_buckets=buckets,
        relative_attention_max_distance=max_distance,
        attn_implementation="eager",
    )
    layer = T5Attention(config, has_relative_attention_bias=True, layer_idx=0).eval()
    return layer, posenc.T5Bias(layer.relative_attention_bias.weight, max_distance, bidirectional=not decoder)


@pytest.mark.parametrize("decoder", [False, True])
@pytest.mark.parametrize("buckets", [8, 30, 32, 64, 128, 320])
def test_t5_at_every_distance(decoder, buckets):
    for max_distance in [d for d in (20, 64, 81, 100, 128, 256, 512, 800, 1000, 1024, 2048, 4096) if d > buckets // 2]:
        layer, bias = t5_attention(decoder, buckets, max_distance)
        reach = max_distance + 40
        theirs = layer.compute_bias(1, 2 * reach, past_seen_tokens=reach)[0]
        assert torch.equal(biases(bias, 6, 1, 2 * reach, reach), theirs), max_distance


def attended(bias, q, k, v, heads):
    q, k, v = (x.unflatten(-1, (heads, -1)) for x in (q, k, v))
    return posenc.attend(bias, 0, 0, q, k, v).flatten(-2)


@pytest.mark.parametrize("decoder", [False, True])
def test_t5_layer_with_attends_defaults(decoder):
    layer, bias = t5_attention(decoder)
    x = torch.randn(2, 150, 24)
    theirs = layer(x, mask=causal(150)[None, None] if decoder else None)[0]
    assert_close(layer.o(attended(bias, layer.q(x), layer.k(x), layer.v(x), 6)), theirs)


def test_mpt_layer_with_attends_defaults():
    layer = MptAttention(hf.MptConfig(d_model=96, n_heads=12), layer_idx=0).eval()
    x = torch.randn(2, 70, 96)
    theirs = layer(x, build_mpt_alibi_tensor(12, 70), attention_mask=causal(70).isinf())[0]
    assert_close(layer.out_proj(attended(posenc.Alibi(12), *layer.Wqkv(x).chunk(3, -1), 12)), theirs)
