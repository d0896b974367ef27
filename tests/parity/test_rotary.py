"""Rotations, norms, scores and attention, against the models' own attention layers."""

import json
import math
import sys
from unittest.mock import patch

import pytest
import torch
import transformers as hf
from torch.testing import assert_close
from transformers.models.dinov3_vit import modeling_dinov3_vit as dinov3
from transformers.models.gemma4 import modeling_gemma4 as gemma4
from transformers.models.llama4 import modeling_llama4 as llama4
from transformers.models.ministral3.modeling_ministral3 import get_llama_4_attn_scale
from transformers.models.pixtral import modeling_pixtral as pixtral
from transformers.models.qwen2_vl import modeling_qwen2_vl as qwen2_vl

import posenc
from probe import observe

POSITIONS = torch.tensor([[0, 1, 2, 3, 17, 40]])
SIZES = {"hidden_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32, "vocab_size": 8}
GRID = torch.cartesian_prod(torch.arange(3), torch.arange(3))  # (row, column) of nine patches


def agree(ours, theirs):
    assert_close(ours, theirs, atol=3e-5, rtol=0)


class Layer:
    """Runs a one-layer model, and keeps what its attention projected and what it multiplied, tokens first."""

    def __init__(self, build, config, positions=POSITIONS):
        model = build(config(num_hidden_layers=1, intermediate_size=8, attn_implementation="eager", **SIZES)).eval()
        self.attention = model.layers[0].self_attn
        self.encoding = posenc.parse_rotary_config(json.dumps(model.config.to_dict()), layer=0)
        for parameter in self.attention.parameters():
            parameter.normal_(std=0.15 if parameter.dim() == 2 else 0.5)
        self.projected = []
        for projection in (self.attention.q_proj, self.attention.k_proj):
            projection.register_forward_hook(lambda _, __, out: self.projected.append(out.unflatten(-1, (-1, 32))))
        self.attention.o_proj.register_forward_pre_hook(lambda _, given: setattr(self, "attended", given[0]))
        source = sys.modules[build.__module__]
        with patch.object(source, "eager_attention_forward", wraps=source.eager_attention_forward) as product:
            run = model(
                torch.randint(8, positions.shape),
                position_ids=positions,
                attention_mask=torch.ones_like(positions),
                output_attentions=True,
            )
        self.rotated = [x.transpose(1, 2) for x in product.call_args.args[1:3]]
        self.values = product.call_args.args[3].transpose(1, 2)
        self.weights = run.attentions[0]

    def check_q_and_k(self, **options):
        agree(posenc.rotate_qk(self.encoding, POSITIONS, *self.projected, **options), self.rotated)


def test_llama_q_and_k():
    Layer(hf.LlamaModel, hf.LlamaConfig).check_q_and_k()


@pytest.mark.parametrize(
    ("build", "config", "offset"), [(hf.Qwen3Model, hf.Qwen3Config, 0), (hf.Gemma3TextModel, hf.Gemma3TextConfig, 1)]
)
def test_norm_before_rotation(build, config, offset):
    layer = Layer(build, config)
    q_norm, k_norm = (
        posenc.RmsNorm(n.weight, gain_offset=offset) for n in (layer.attention.q_norm, layer.attention.k_norm)
    )
    layer.check_q_and_k(q_norm=q_norm, k_norm=k_norm)


def test_llama4_norm_after_rotation():
    layer = Layer(
        hf.Llama4TextModel, lambda **sizes: hf.Llama4TextConfig(moe_layers=[], intermediate_size_mlp=8, **sizes)
    )
    norm = posenc.RmsNorm(epsilon=layer.attention.qk_norm.eps, order="after_rotation")
    layer.check_q_and_k(q_norm=norm, k_norm=norm)


def test_llama_scores():
    layer = Layer(hf.LlamaModel, hf.LlamaConfig)
    scores = posenc.scores(layer.encoding, POSITIONS, layer.rotated[0], layer.projected[1], scale=32**-0.5)
    causal = torch.full((6, 6), -math.inf).triu(1)
    agree((scores.transpose(1, 2) + causal).softmax(-1), layer.weights)


def check_attention(layer, positions, **options):
    out = posenc.attend(layer.encoding, positions, positions, *layer.projected, layer.values, **options)
    agree(out.flatten(-2), layer.attended)


def test_llama_attention():
    check_attention(Layer(hf.LlamaModel, hf.LlamaConfig), POSITIONS)


def test_gemma2_attention_with_a_window_and_a_soft_cap():
    settings = {"sliding_window": 20, "attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 16}
    layer = Layer(hf.Gemma2Model, lambda **sizes: hf.Gemma2Config(**settings, **sizes), torch.arange(50)[None])
    check_attention(layer, 0, window=20, soft_cap=2, scale=0.25)


def test_gpt_oss_attention_with_sinks_and_yarn():
    settings = {"sliding_window": 20, "num_local_experts": 4}
    layer = Layer(hf.GptOssModel, lambda **sizes: hf.GptOssConfig(**settings, **sizes), torch.arange(50)[None])
    check_attention(layer, 0, window=20, sinks=layer.attention.sinks)


def test_ministral3_attention_with_its_query_scale():
    rope = hf.Ministral3Config().rope_parameters | {"original_max_position_embeddings": 16}
    settings = {"rope_parameters": rope, "max_position_embeddings": int(16 * rope["factor"]), "pad_token_id": 0}
    check_attention(Layer(hf.Ministral3Model, lambda **sizes: hf.Ministral3Config(**settings, **sizes)), POSITIONS)


def rotate_patches(x, coordinates, layout="axial", heads_first=False, **fields):
    encoding = posenc.Rotary(x.shape[-1], axes=posenc.Axes(layout, [x.shape[-1] // 4] * 2), **fields)
    return posenc.rotate(encoding, coordinates.T.contiguous()[:, None], x, heads_first=heads_first)


def test_qwen_vl_and_pixtral_vision():
    x = torch.randn(9, 2, 80)
    tables = qwen2_vl.Qwen2VLVisionRotaryEmbedding(hf.Qwen2VLConfig().vision_config)(x, GRID)
    agree(rotate_patches(x, GRID), qwen2_vl.apply_rotary_pos_emb_vision(x, x, *tables)[0])
    x = torch.randn(9, 2, 64)
    tables = pixtral.PixtralVisionRotaryEmbedding(hf.PixtralVisionConfig())(x, GRID)
    agree(rotate_patches(x, GRID, layout="pixtral"), pixtral.apply_rotary_pos_emb(x, x, *tables, 1)[0])


def test_llama4_vision():
    x = torch.randn(1, 10, 2, 48)
    phasors = llama4.Llama4VisionRotaryEmbedding(hf.Llama4VisionConfig(image_size=42))(x)
    coordinates = torch.cat([GRID.flip(1) + 1, torch.zeros_like(GRID[:1])])  # the class token is last
    agree(rotate_patches(x, coordinates, pairing="adjacent"), llama4.vision_apply_rotary_emb(x, x, phasors)[0])


def test_gemma4_vision():
    x = torch.randn(1, 9, 2, 64)
    tables = gemma4.Gemma4VisionRotaryEmbedding(hf.Gemma4VisionConfig())(x, GRID[None])
    agree(rotate_patches(x, GRID, base=100, block_dim=32), gemma4.apply_multidimensional_rope(x, *tables, GRID[None]))


def test_dinov3():
    x = torch.randn(1, 2, 9, 64)
    tables = dinov3.DINOv3ViTRopePositionEmbedding(hf.DINOv3ViTConfig()).eval()(torch.empty(1, 3, 48, 48))
    ours = rotate_patches(x, 2 * math.pi * ((2 * GRID + 1) / 3 - 1), heads_first=True, base=100)
    agree(ours, dinov3.apply_rotary_pos_emb(x, x, *tables)[0])


def test_query_scales():
    """Ministral 3's is a function of its own. Llama 4's is in the layers that do not rotate."""
    encoding = posenc.parse_rotary_config('{"model_type": "ministral3"}')
    positions = torch.tensor([[16383, 16384, 100000]])
    ours = [encoding.query_scale.at(p) for p in positions[0].tolist()]
    agree(torch.tensor(ours), get_llama_4_attn_scale(positions, 0.1, 16384).flatten())

    config = {"model_type": "llama4_text", "floor_scale": 3, "attn_scale": 0.3}
    scaled, plain = (
        observe(config | {"attn_temperature_tuning": on}, 3, torch.arange(8)).rotated for on in (True, False)
    )
    encoding = posenc.parse_rotary_config(json.dumps(config), layer=0)
    ours = [encoding.unrotated_query_scale.at(p) for p in range(8)]
    agree(plain * torch.tensor(ours)[:, None, None], scaled)
    assert ours[-1] > 1
