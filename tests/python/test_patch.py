"""posenc.torch.patch and SinkCache, against the same models unpatched."""

import copy
import pickle
from unittest import mock

import pytest
import torch
import transformers as hf
from torch.testing import assert_close

import posenc
from posenc.torch import SinkCache, patch, unpatch

hf.logging.set_verbosity_error()

SIZES = {"hidden_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "intermediate_size": 32}
SIZES |= {"num_hidden_layers": 2, "vocab_size": 50, "pad_token_id": 0, "eos_token_id": None, "bos_token_id": None}
FAMILIES = {
    "llama": {},
    "mistral": {"sliding_window": 7},
    "qwen2": {"use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1},
    "qwen3": {"rope_scaling": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 16}},
    "gemma3_text": {"sliding_window": 7, "sliding_window_pattern": 2, "query_pre_attn_scalar": 9},
}
IDS = torch.randint(1, 50, (3, 24), generator=torch.Generator().manual_seed(0))
MASK = (torch.arange(24) >= torch.tensor([[0], [5], [13]])).long()  # padded on the left

each_family = pytest.mark.parametrize("family", FAMILIES)


def build(family="llama", **keys):
    """The model, and a patched copy."""
    config = hf.AutoConfig.for_model(family, **copy.deepcopy(SIZES | FAMILIES.get(family, {}) | keys))
    model = hf.AutoModelForCausalLM.from_config(config).eval()
    for weight in model.parameters():
        weight.detach().normal_(std=0.2 if weight.dim() == 2 else 0.7)
    patched = copy.deepcopy(model)
    patch(patched)
    return model, patched


def spy(name):
    return mock.patch.object(posenc, name, wraps=getattr(posenc, name))


def generated(model, tokens=80, **options):
    options = {"attention_mask": MASK, "output_logits": True, "return_dict_in_generate": True} | options
    run = model.generate(IDS * MASK, max_new_tokens=tokens, do_sample=False, **options)
    return run.sequences, torch.stack(run.logits)


def in_pieces(model, cache, sizes, ids=IDS):
    return torch.cat([model(piece, past_key_values=cache).logits for piece in ids.split(sizes, 1)], 1)


def agree(ours, theirs):
    assert_close(ours, theirs, atol=1e-4, rtol=0)


@each_family
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
@pytest.mark.parametrize("options", [{}, {"num_beams": 3}, {"cache_implementation": "static"}], ids=str)
def test_generate_on_a_padded_batch(family, attention, options):
    model, patched = build(family, attn_implementation=attention)
    with spy("attend") as attend:
        agree(generated(patched, **options), generated(model, **options))
    assert attend.call_count == 2 * 79


@each_family
def test_a_prompt_in_pieces_and_without_a_cache(family):
    model, patched = build(family)
    with spy("rotate_qk") as rotate:
        agree(in_pieces(patched, hf.DynamicCache(config=model.config), [9, 1, 3, 11]), model(IDS).logits)
        agree(in_pieces(patched, hf.DynamicCache(), [1, 23]), model(IDS).logits)
        agree(patched(IDS, use_cache=False).logits, model(IDS).logits)
    assert rotate.call_count == 2 * 7
    assert all(isinstance(call.args[0], posenc.Rotary) for call in rotate.call_args_list)


@each_family
def test_assisted_generation_crops_the_cache(family):
    model, patched = build(family)
    prompt = IDS[:1, :6].repeat(1, 4)
    ours = patched.generate(prompt, max_new_tokens=30, do_sample=False, prompt_lookup_num_tokens=3)
    assert torch.equal(ours, model.generate(prompt, max_new_tokens=30, do_sample=False))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@each_family
def test_half_precision_is_as_close_to_f32_as_the_model_is(family, dtype):
    model, patched = build(family)
    exact = model(IDS).logits
    errors = [(in_pieces(each.to(dtype), hf.DynamicCache(), 1) - exact).square().mean() for each in (patched, model)]
    assert errors[0] < 1.5 * errors[1]


def test_the_cache_grows_in_place_and_its_copies_go_their_own_ways():
    model, patched = build()
    cache = patched(IDS[:, :8]).past_key_values
    before, kept = cache.layers[0].keys, cache.layers[0].keys.clone()
    deep, shallow = copy.deepcopy(cache), copy.copy(cache)
    shallow.layers = [copy.copy(layer) for layer in cache.layers]
    patched(IDS[:, 8:9], past_key_values=cache)
    assert cache.layers[0].keys.data_ptr() == before.data_ptr()
    assert torch.equal(before, kept)
    other = torch.cat([IDS[:, :8], IDS[:, 12:14]], 1)
    for each in (deep, shallow):
        agree(in_pieces(patched, each, 1, other[:, 8:]), model(other).logits[:, 8:])
    unpatch(patched)
    agree(in_pieces(patched, cache, 1, IDS[:, 9:]), model(IDS).logits[:, 9:])


def test_a_cache_from_inference_mode_goes_on_outside_it():
    model, patched = build()
    with torch.inference_mode():
        cache = patched(IDS[:, :8]).past_key_values
    agree(in_pieces(patched, cache, 1, IDS[:, 8:]), model(IDS).logits[:, 8:])


@pytest.mark.parametrize(
    "scaling",
    [
        {"rope_type": "dynamic", "factor": 4.0},
        {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [3.0] * 8, "factor": 2.0},
        {"rope_type": "yarn", "factor": 4.0, "attn_factor": 0.5},  # which transformers ignores
    ],
    ids=lambda scaling: scaling["rope_type"],
)
def test_a_schedule_with_a_state_or_rules_of_its_own_keeps_them(scaling):
    model, patched = build(rope_scaling=scaling, max_position_embeddings=32)
    with spy("rotate_qk") as rotate:
        agree(generated(patched, 20), generated(model, 20))
    assert isinstance(rotate.call_args.args[0], posenc.CosSinTable)


def test_frequencies_that_were_changed_by_hand_are_kept():
    model, _ = build()
    model.model.rotary_emb.inv_freq /= 3
    wanted = model(IDS).logits
    patch(model)
    agree(model(IDS).logits, wanted)


def test_gradients_and_attention_weights_come_from_the_models_own_code():
    model, patched = build(attn_implementation="eager")
    assert_close(patched(IDS, output_attentions=True).attentions, model(IDS, output_attentions=True).attentions)
    with torch.enable_grad():
        for each in (model, patched):
            each(IDS, labels=IDS).loss.backward()
    assert_close(*([weight.grad for weight in each.parameters()] for each in (patched, model)), atol=0, rtol=0)


def test_it_survives_copies_and_is_undone():
    model, patched = build("qwen3")
    patch(patched)  # a second time
    for each in (copy.deepcopy(patched), pickle.loads(pickle.dumps(patched))):
        with spy("rotate_qk") as rotate:
            agree(each(IDS).logits, model(IDS).logits)
        assert rotate.called
    assert patched.state_dict().keys() == model.state_dict().keys()
    unpatch(patched)
    assert torch.equal(patched(IDS).logits, model(IDS).logits)


def test_a_compiled_model_runs_its_own_code():
    model, patched = build()
    agree(torch.compile(patched, backend="eager", fullgraph=True)(IDS).logits, model(IDS).logits)


def test_a_model_that_holds_one():
    tower = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 8}
    config = hf.Gemma3Config(text_config=SIZES | FAMILIES["gemma3_text"], vision_config=tower)
    model = hf.Gemma3ForConditionalGeneration(config).eval()
    wanted = generated(model, 9)
    patch(model)
    with spy("attend") as attend:
        agree(generated(model, 9), wanted)
    assert attend.called


def spoil_an_attention(model):
    attention = model.model.layers[1].self_attn
    attention.__class__ = type("Mine", (type(attention),), {})


@pytest.mark.parametrize(
    ("family", "change", "words"),
    [
        ("gemma2", lambda model: None, "Gemma2ForCausalLM has none of"),
        ("llama", spoil_an_attention, "layer 1"),
        ("llama", lambda model: model.to("meta"), "not on the CPU"),
        ("llama", lambda model: model.config.update({"rope_twist": 3}), "rope_twist"),
        ("llama", lambda model: model.set_attn_implementation("flex_attention"), "flex_attention"),
        ("llama", lambda model: setattr(model.model.layers[1].self_attn, "forward", print), "something else"),
    ],
)
def test_a_model_that_it_does_not_know_is_left_as_it_was(family, change, words):
    model = hf.AutoModelForCausalLM.from_config(hf.AutoConfig.for_model(family, **SIZES))
    change(model)
    before = [dict(vars(module)) for module in model.modules()]
    with pytest.raises(ValueError, match=words):
        patch(model)
    assert [vars(module).keys() for module in model.modules()] == [each.keys() for each in before]


# Sinks


@each_family
def test_a_sink_cache_changes_nothing_until_it_is_full(family):
    model, patched = build(family)
    agree(generated(patched, 20, past_key_values=SinkCache(4, 40)), generated(model, 20))
    agree(generated(patched, 20, past_key_values=SinkCache(4, 40), num_beams=2), generated(model, 20, num_beams=2))


@pytest.mark.parametrize("family", ["llama", "qwen3"])
@pytest.mark.parametrize("sinks", [0, 3])
def test_one_layer_sees_just_the_sinks_and_the_window(family, sinks):
    """With one layer, a key depends on its own token alone, so the model can be given the tokens that are kept."""
    model, patched = build(family, num_hidden_layers=1)
    ours = in_pieces(patched, SinkCache(sinks, 5), [2, 12, 1, 9])
    for last in range(24):
        kept = [token for token in range(last + 1) if token < sinks or token > last - 5]
        agree(ours[:, last], model(IDS[:, kept]).logits[:, -1])


@each_family
@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_a_padded_sequence_has_sinks_of_its_own(family, attention):
    _, patched = build(family, attn_implementation=attention)
    tokens, logits = generated(patched, 30, past_key_values=SinkCache(2, 13))
    alone = in_pieces(patched, SinkCache(2, 13), 1, tokens[2:, 13:-1])
    agree(logits[:, 2], alone[0, -30:])


def test_memory_stays_the_same_past_the_trained_length():
    _, patched = build(max_position_embeddings=32)
    cache = SinkCache(2, 14)
    patched(IDS, past_key_values=cache)
    memory = [(layer.keys.data_ptr(), layer.keys.shape) for layer in cache.layers]
    assert in_pieces(patched, cache, 24, IDS.repeat(1, 20)).isfinite().all()
    assert [(layer.keys.data_ptr(), layer.keys.shape) for layer in cache.layers] == memory
    assert cache.get_seq_length() == 24 * 21


def test_a_sink_cache_refuses_what_it_cannot_do():
    model, patched = build()
    with pytest.raises(ValueError, match="has patched"):
        model(IDS, past_key_values=SinkCache())
    with pytest.raises(ValueError, match="no_grad"), torch.enable_grad():
        patched(IDS, past_key_values=SinkCache())
    with pytest.raises(ValueError, match="window is 0"):
        SinkCache(4, 0)
    with pytest.raises(ValueError, match="do not depend on the length"):
        build(rope_scaling={"rope_type": "dynamic", "factor": 2.0})[1](IDS, past_key_values=SinkCache())
