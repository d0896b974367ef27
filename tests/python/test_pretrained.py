"""Trained models with posenc in place of their positional parts, set up from their own config.json.

Each runs again with positions that are off by one, which must show. `pytest -s` prints both differences.
"""

from pathlib import Path
from pydoc_data.topics import topics
from unittest import mock

import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub import hf_hub_download
from matplotlib.cbook import get_sample_data
from PIL import Image
from torch.nn.functional import cross_entropy

import posenc
from posenc.torch import SinkCache, patch

hf.logging.set_verbosity_error()
hf.logging.disable_progress_bar()

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROSE = " ".join(topics["objects"].split())
SENTENCES = ["The ferry left before dawn, and the harbour was quiet again until noon.", "She keeps bees."]


def download(name, kind, processor=hf.AutoTokenizer, dtype=torch.float32):
    """The model, what prepares its input, and the stacks of its scheme."""
    try:
        config = Path(hf_hub_download(name, "config.json")).read_bytes()
        model, prepare = kind.from_pretrained(name, dtype=dtype), processor.from_pretrained(name)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    for weight in model.parameters():
        weight.data = weight.clone()  # GPT-2's and RoBERTa's are misaligned in their files
    scheme = posenc.parse_positional_scheme(config)
    assert not scheme.left_out
    return model, prepare, scheme.stacks


def take(weight):
    """Leaves zeros in the model, so that positions can reach it only through posenc."""
    taken = weight.clone()
    weight.zero_()
    return taken


def take_table(weight, stack):
    assert len(weight) == stack.input.table.rows
    return posenc.PositionTable(take(weight), stack.input.table.offset)


def check(label, expected, run, tolerance, margin=100):
    """`run` takes the amount by which its positions are to be wrong."""
    right, wrong = ((run(slip) - expected).abs().max().item() for slip in (0, 1))
    print(f"\n{label}: largest difference {right:.2g}, or {wrong:.2g} with wrong positions; tolerance {tolerance:.2g}")
    assert right <= tolerance
    assert wrong > margin * tolerance


def test_gpt2():
    model, tokenizer, (stack,) = download("openai-community/gpt2", hf.AutoModelForCausalLM)
    ids = tokenizer(PROSE[:500], return_tensors="pt").input_ids
    expected = model(ids).logits
    table = take_table(model.transformer.wpe.weight, stack)

    def run(slip):
        x = posenc.embed(table, stack.first_position + slip, model.transformer.wte.weight, ids)
        return model(inputs_embeds=x).logits

    check("GPT-2", expected, run, 1e-3)


@pytest.mark.parametrize("name", ["google-bert/bert-base-uncased", "FacebookAI/roberta-base"])
def test_an_encoder_on_a_padded_batch_of_pairs(name):
    model, tokenizer, (stack,) = download(name, hf.AutoModel)
    layer = model.embeddings
    # On the left, padding moves the tokens after it unless it is skipped, as RoBERTa's is and BERT's is not.
    options = {"padding": True, "padding_side": "left", "return_token_type_ids": True, "return_tensors": "pt"}
    batch = tokenizer(SENTENCES, [PROSE[:300], "They swarm in May."], **options)
    assert not batch.attention_mask.all()
    assert batch.token_type_ids.max() == model.config.type_vocab_size - 1
    expected = model(**batch).last_hidden_state
    table = take_table(layer.position_embeddings.weight, stack)

    def run(slip):
        layer.forward = lambda input_ids, token_type_ids, **_: posenc.embed(
            table,
            stack.first_position + slip,
            layer.word_embeddings.weight,
            input_ids,
            type_table=layer.token_type_embeddings.weight,
            type_ids=token_type_ids,
            padding_id=stack.input.padding_id,
            norm=posenc.LayerNorm(layer.LayerNorm.weight, layer.LayerNorm.bias, layer.LayerNorm.eps),
        )
        return model(**batch).last_hidden_state

    check(name, expected, run, 1e-4)


def test_t5():
    model, tokenizer, (decoder, encoder) = download("google-t5/t5-small", hf.AutoModelForSeq2SeqLM)
    ids = tokenizer(PROSE[:700], return_tensors="pt").input_ids
    assert ids.shape[1] > encoder.layer(0).t5.max_distance  # so the farthest buckets are read
    prompt = tokenizer("translate English to German: " + SENTENCES[0], return_tensors="pt")
    expected, translation = model(ids, labels=ids), model.generate(**prompt, max_new_tokens=40)
    slips = {"encoder": 0, "decoder": 0}

    def replace(part, buckets):
        attention = getattr(model, part).block[0].layer[0].SelfAttention
        table = take(attention.relative_attention_bias.weight)
        assert buckets.shared and table.shape == (buckets.buckets, buckets.heads)
        bias = posenc.T5Bias(table, buckets.max_distance, buckets.bidirectional)

        def compute_bias(queries, keys, device, past_seen_tokens):
            zeros = torch.zeros(1, buckets.heads, queries, keys)
            return posenc.add_bias(bias, past_seen_tokens + slips[part], 0, zeros, heads_first=True)

        attention.compute_bias = compute_bias

    def encode(slip):
        slips["encoder"] = slip
        return model.encoder(ids).last_hidden_state

    def decode(slip):
        slips["decoder"] = slip
        return model(encoder_outputs=(expected.encoder_last_hidden_state,), labels=ids).logits

    replace("encoder", encoder.layer(0).t5)
    replace("decoder", decoder.layer(0).t5)
    assert model.generate(**prompt, max_new_tokens=40).tolist() == translation.tolist()
    assert "Hafen" in tokenizer.decode(translation[0])
    check("T5's encoder", expected.encoder_last_hidden_state, encode, 1e-4)
    check("T5's decoder", expected.logits, decode, 1e-4)


def test_whisper():
    model, processor, (decoder, encoder) = download("openai/whisper-tiny", hf.AutoModel, hf.AutoProcessor)
    rate = processor.feature_extractor.sampling_rate
    t = np.arange(30 * rate) / rate
    siren = np.sin(2 * np.pi * 440 * t + 200 * np.sin(3 * t)) * np.sin(t) ** 2
    audio = processor(siren, sampling_rate=rate, return_tensors="pt").input_features
    ids = processor.tokenizer(SENTENCES[0], return_tensors="pt").input_ids
    expected = model(audio, decoder_input_ids=ids)
    heard, stored = expected.encoder_last_hidden_state, take(model.encoder.embed_positions.weight)
    table = take_table(model.decoder.embed_positions.weight, decoder)

    def rows(slip):
        return posenc.fill_table(encoder.input.sinusoid, torch.arange(len(stored)) + encoder.first_position + slip)

    def encode(table):
        model.encoder.embed_positions.forward = lambda _: table.float()
        return model.encoder(audio).last_hidden_state

    def decode(slip):
        x = posenc.embed(table, decoder.first_position + slip, model.decoder.embed_tokens.weight, ids)
        return model.decoder(inputs_embeds=x, encoder_hidden_states=heard).last_hidden_state

    # The stored table was computed in f32 and then rounded to f16. That rounding alone moves the output by 0.12,
    # as it does with transformers' own sinusoids(). Rounded alike, 1 entry in 23,000 still falls on the other side.
    assert torch.equal(stored, stored.half().float())
    check("Whisper's stored table", stored, rows, 2**-12 + len(stored) * 2**-23)
    check("Whisper's encoder", heard, lambda slip: encode(rows(slip)), 0.3, margin=20)
    check("Whisper's encoder, rounded alike", heard, lambda slip: encode(rows(slip).half()), 0.02)
    check("Whisper's decoder", expected.last_hidden_state, decode, 1e-4)


def test_dinov2_at_another_resolution():
    model, processor, (stack,) = download("facebook/dinov2-small", hf.AutoModel, hf.BitImageProcessorPil)
    learned, side = stack.input.grid, model.config.patch_size
    target = posenc.PatchGrid(rows=42, columns=20)  # more rows than were learned, and fewer columns
    with Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)) as photograph:
        image = photograph.resize((target.columns * side, target.rows * side))
    pixels = processor(image, do_resize=False, do_center_crop=False, return_tensors="pt").pixel_values
    expected = model(pixels).last_hidden_state
    weight, leading = take(model.embeddings.position_embeddings)[0], learned.resize.leading_tokens

    def run(slip):
        rows = posenc.resize_grid(learned.resize, learned.grid, target, weight)
        rows[leading:] = rows[leading:].roll(slip, 0)
        model.embeddings.interpolate_pos_encoding = lambda *_: rows
        return model(pixels).last_hidden_state

    check("DINOv2", expected, run, 2e-3)  # PyTorch's coordinates are f32


def with_late_queries(slip):
    """Only distances count in a rotary model, so this moves the queries and leaves the keys."""
    rotate_qk = posenc.rotate_qk

    def slipped(rotary, *arguments, **options):
        assert isinstance(rotary, posenc.Rotary)  # the scheme's, and not the model's own tables
        q, k = rotate_qk(rotary, *arguments, **options)
        return posenc.shift(rotary, slip, q, heads_first=True) if slip else q, k

    return mock.patch.object(posenc, "rotate_qk", slipped)


# In bf16 the model's logits are up to 1.4 from those in f32, patched or not.
@pytest.mark.parametrize(("dtype", "tolerance", "margin"), [("float32", 1e-3, 100), ("bfloat16", 3, 5)])
def test_smollm2_on_a_padded_chat_batch(dtype, tolerance, margin):
    model, tokenizer, (stack,) = download(SMOLLM2, hf.AutoModelForCausalLM, dtype=dtype)
    tokenizer.padding_side = "left"
    questions = ["What is the capital of France?", "Repeat this sentence exactly: " + SENTENCES[0]]
    chats = [[{"role": "user", "content": question}] for question in questions]
    batch = tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")
    assert not batch.attention_mask.all()

    def generate():
        options = {"do_sample": False, "output_logits": True, "return_dict_in_generate": True}
        run = model.generate(**batch, max_new_tokens=12, **options)
        return run.sequences.tolist(), torch.stack(run.logits)

    def run(slip):
        with with_late_queries(slip):
            return model(**batch).logits[batch.attention_mask.bool()].float()

    expected, (answers, steps) = run(0), generate()
    patch(model)
    with mock.patch.object(posenc, "attend", wraps=posenc.attend) as attend:
        our_answers, our_steps = generate()
    assert attend.call_count == len(stack.layer(0).layers) * (len(steps) - 1)
    assert our_answers == answers and "Paris" in tokenizer.decode(answers[0])
    assert (our_steps - steps).abs().max() <= tolerance
    check(f"SmolLM2 in {dtype}", expected, run, tolerance, margin)


def test_smollm2_reads_far_past_the_capacity_of_a_sink_cache():
    model, tokenizer, _ = download(SMOLLM2, hf.AutoModelForCausalLM)
    capacity = 48
    ids = tokenizer(PROSE, return_tensors="pt").input_ids[:, : 5 * capacity]
    assert ids.shape[1] == 5 * capacity

    def loss(cache):
        logits = model(ids, past_key_values=cache).logits
        return cross_entropy(logits[0, capacity:-1], ids[0, capacity + 1 :]).item()

    whole = loss(None)
    patch(model)
    ours, sinkless = loss(SinkCache(4, capacity - 4)), loss(SinkCache(0, capacity))
    attend = posenc.attend
    with mock.patch.object(posenc, "attend", lambda rotary, at, *rest, **named: attend(rotary, at + 1, *rest, **named)):
        wrong = loss(SinkCache(4, capacity - 4))
    print(f"\nSmolLM2's loss: {whole:.2f} with every token, {ours:.2f} with a SinkCache of {capacity},", end=" ")
    print(f"{sinkless:.2f} without its sinks, {wrong:.2f} with wrong positions")
    assert ours < whole + 0.6 < min(sinkless, wrong)
