"""Plots SmolLM2-135M-Instruct's perplexity along a text of three times its trained length, with three caches."""

from pydoc_data.topics import topics
from typing import Any

import torch
import transformers as hf
from matplotlib.figure import Figure
from torch import Tensor

import posenc
from posenc.torch import SinkCache, patch
from posenc.torch._sinks import SinkLayer
from report import ROOT, replace_table, table

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SINKS, WINDOW = 4, 1020
PIECE = 1024  # tokens in one forward pass, and in one point of the plot


class ShiftedLayer(SinkLayer):  # type: ignore[no-untyped-call]
    """The same tokens, as engines keep them: rotated, and turned back by one for each token that is dropped."""

    def attend(self, rotary: posenc.Rotary, q: Tensor, k: Tensor, v: Tensor, real: Any, **options: Any) -> Tensor:
        if not self.is_initialized:
            self.lazy_initialization(k.transpose(1, 2), v.transpose(1, 2))
        out, window = torch.empty_like(q), self.keys[:, self.sinks :]
        for part in self.parts(real):
            if self.seen + part.tokens.stop > self.capacity:
                posenc.shift(rotary, -1, window, out=window)
            at, new = part.query_positions, (slice(None), part.tokens)
            turned, _ = posenc.rotate_qk(rotary, at, q[new], k[new], k_out=self.keys[0], k_slots=part.slots)
            posenc.store(v[new], out=self.values[0], slots=part.slots)
            posenc.attend(None, at, part.key_positions, turned, self.keys, self.values, out=out[new], **options)
        self.counts += q.shape[1]
        self.seen += q.shape[1]
        return out


def losses(model: Any, tokens: Tensor, cache: hf.Cache) -> Tensor:
    """The mean of each piece."""
    pieces = zip(torch.split(tokens[:-1], PIECE), torch.split(tokens[1:], PIECE), strict=True)
    loss = torch.nn.functional.cross_entropy
    return torch.stack(
        [loss(model(ids[None], past_key_values=cache).logits[0].float(), wanted) for ids, wanted in pieces]
    )


def main() -> None:
    model: Any = hf.AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.bfloat16)
    patch(model)
    trained = model.config.max_position_embeddings
    text = " ".join(" ".join(dict.fromkeys(topics.values())).split())  # Python's language reference
    tokenizer: Any = hf.AutoTokenizer.from_pretrained(NAME)
    tokens = torch.tensor(tokenizer(text, truncation=True, max_length=3 * trained + 1).input_ids)
    shifted = SinkCache(SINKS, WINDOW)
    shifted.layers = [ShiftedLayer(SINKS, WINDOW) for _ in model.model.layers]
    caches = {
        "Sinks, unrotated keys": SinkCache(SINKS, WINDOW),
        "Sinks, shifted bf16 keys": shifted,
        "Every token": hf.DynamicCache(),
    }

    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes, rows = figure.subplots(), []
    for label, cache in caches.items():
        loss = losses(model, tokens, cache)
        axes.semilogy(PIECE * torch.arange(1, len(loss) + 1), loss.exp(), ".-", label=label)
        rows.append([label, *(f"{third.mean().exp():,.1f}" for third in loss.chunk(3))])
        print(*rows[-1], flush=True)
    axes.axvline(trained, color="grey", linestyle=":", label="Trained length")
    axes.set(
        xlabel="tokens", ylabel="perplexity", title=f"SmolLM2-135M-Instruct, {SINKS} sinks and a window of {WINDOW:,}"
    )
    axes.legend()
    figure.savefig(ROOT / "docs/images/perplexity.png", dpi=100)
    replace_table("docs/python.md", "perplexity", table(["Perplexity", "First third", "Second", "Third"], rows))


if __name__ == "__main__":
    with torch.inference_mode():
        main()
