"""Tables and input layers, against PyTorch and the models' own code. The peers' f32 angles set the tolerances."""

import math

import pytest
import torch
import transformers as hf
from torch.testing import assert_close
from transformers.models.bert.modeling_bert import BertEmbeddings
from transformers.models.detr.modeling_detr import DetrSinePositionEmbedding
from transformers.models.m2m_100.modeling_m2m_100 import M2M100SinusoidalPositionalEmbedding
from transformers.models.marian.modeling_marian import MarianSinusoidalPositionalEmbedding
from transformers.models.musicgen.modeling_musicgen import MusicgenSinusoidalPositionalEmbedding
from transformers.models.roberta.modeling_roberta import RobertaEmbeddings
from transformers.models.vit_mae.modeling_vit_mae import ViTMAEEmbeddings
from transformers.models.whisper.modeling_whisper import sinusoids

import posenc

LENGTH, WIDTH = 40, 48
IDS = torch.tensor([[5, 9, 2, 7, 1, 1], [1, 3, 1, 8, 8, 4]])


def agree(ours, theirs):
    assert_close(ours, theirs, atol=1e-5, rtol=0)


def table(preset, dim):
    return torch.from_numpy(posenc.table(LENGTH, dim, preset=preset))


def randomized(module):
    for parameter in module.parameters():
        parameter.normal_()
    return module.eval()


def norm_of(module):
    return posenc.LayerNorm(module.weight, module.bias, module.eps)


def test_pytorch_positional_encoding():
    angles = torch.arange(LENGTH)[:, None] * torch.exp(torch.arange(0, 512, 2) * (-math.log(10000) / 512))
    rows = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
    agree(table("transformer", 512), rows)
    x = torch.randn(2, 20, 512)
    agree(posenc.encode(posenc.Sinusoid(512), 0, x), x + rows[:20])


def test_whisper():
    agree(table("whisper", 384), sinusoids(LENGTH, 384))


@pytest.mark.parametrize("dim", [48, 51])
def test_marian_and_musicgen(dim):
    agree(table("marian", dim), MarianSinusoidalPositionalEmbedding(LENGTH, dim).create_weight())
    agree(table("musicgen", dim), MusicgenSinusoidalPositionalEmbedding.get_embedding(LENGTH, dim))


@pytest.mark.parametrize("dim", [48, 51])
def test_m2m100(dim):
    weights = torch.randn(10, dim)
    theirs = 2 * weights[IDS] + M2M100SinusoidalPositionalEmbedding(LENGTH, dim, 1)(IDS, past_key_values_length=3)
    agree(posenc.embed(posenc.Sinusoid.preset("m2m100", dim), 3, weights, IDS, scale=2, padding_id=1), theirs)


def test_vit_mae():
    module = ViTMAEEmbeddings(hf.ViTMAEConfig(hidden_size=WIDTH, image_size=80, patch_size=16))
    module.initialize_weights()
    grid = torch.stack(torch.meshgrid(torch.arange(5), torch.arange(5), indexing="ij")).reshape(2, 1, 25)
    agree(posenc.fill_table(posenc.Sinusoid.preset("mae", WIDTH), grid), module.position_embeddings[:, 1:])


def test_detr():
    mask = torch.ones(2, 4, 6)
    mask[1, 3:] = mask[1, :, 4:] = 0
    theirs = DetrSinePositionEmbedding(WIDTH // 2, normalize=True)(torch.Size([2, 1, 4, 6]), "cpu", torch.float32, mask)
    y, x = mask.cumsum(1), mask.cumsum(2)
    grid = 2 * math.pi * torch.stack([y / (y[:, -1:] + 1e-6), x / (x[:, :, -1:] + 1e-6)]).flatten(2)
    agree(posenc.fill_table(posenc.Sinusoid.preset("detr", WIDTH), grid), theirs.flatten(2).transpose(1, 2))


@pytest.mark.parametrize(
    ("build", "config", "padding_id"), [(BertEmbeddings, hf.BertConfig, None), (RobertaEmbeddings, hf.RobertaConfig, 1)]
)
def test_bert_and_roberta(build, config, padding_id):
    module = randomized(build(config(vocab_size=10, hidden_size=WIDTH)))
    options = {
        "type_table": module.token_type_embeddings.weight,
        "norm": norm_of(module.LayerNorm),
        "padding_id": padding_id,
    }
    encoding, weights = posenc.PositionTable(module.position_embeddings.weight), module.word_embeddings.weight
    agree(posenc.embed(encoding, 0, weights, IDS, **options), module(IDS))
    agree(posenc.embed(encoding, 0, weights, IDS, type_ids=IDS % 2, **options), module(IDS, token_type_ids=IDS % 2))


def test_gpt2():
    model = randomized(hf.GPT2Model(hf.GPT2Config(vocab_size=10, n_embd=WIDTH, n_layer=1)))
    ours = posenc.embed(posenc.PositionTable(model.wpe.weight), 0, model.wte.weight, IDS)
    agree(ours, model(IDS, output_hidden_states=True).hidden_states[0])


def test_bart():
    config = hf.BartConfig(vocab_size=10, d_model=WIDTH, encoder_layers=1, decoder_layers=1, scale_embedding=True)
    encoder = randomized(hf.BartModel(config).encoder)
    encoding, norm = (
        posenc.PositionTable(encoder.embed_positions.weight, offset=2),
        norm_of(encoder.layernorm_embedding),
    )
    ours = posenc.embed(encoding, 0, encoder.embed_tokens.weight, IDS, scale=WIDTH**0.5, norm=norm)
    agree(ours, encoder(IDS, output_hidden_states=True).hidden_states[0])


def test_complex_order():
    amplitudes, frequencies, phases = torch.rand(3, 10, WIDTH)
    out = posenc.embed(None, 0, amplitudes, IDS, combine="complex", frequencies=frequencies, phases=phases)
    agree(
        out.view(torch.complex64),
        torch.polar(amplitudes[IDS], frequencies[IDS] * torch.arange(6)[:, None] + phases[IDS]),
    )
