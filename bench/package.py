"""Times the Python package beside what its users have, and remakes the tables of docs/python.md.

Usage: package.py [TABLE...]
"""

import copy
import math
import random
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from timeit import timeit
from typing import Any

import numpy as np
import torch
import transformers as hf
from torch import Tensor
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding, apply_rotary_pos_emb

import posenc
from posenc.torch import PositionalEncoding, patch
from report import replace_table, short, table

Run = Callable[[], object]
Row = list[str]
TYPES = {"f32": torch.float32, "bf16": torch.bfloat16}
SMOLLM2: dict[str, Any] = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30, "vocab_size": 49152}
SMOLLM2 |= {"num_attention_heads": 9, "num_key_value_heads": 3, "tie_word_embeddings": True}


def microseconds(*runs: Run, turns: int = 9, seconds: float = 0.01) -> list[float]:
    """Medians. The runs take turns in a drawn order, so that each meets the same noise."""
    samples: list[list[float]] = [[] for _ in runs]
    for run in runs:
        run()
    counts = [math.ceil(seconds / timeit(run, number=1)) for run in runs]
    for index in random.sample(range(len(runs)), turns * len(runs), counts=[turns] * len(runs)):
        samples[index].append(1e6 * timeit(runs[index], number=counts[index]) / counts[index])
    return [statistics.median(each) for each in samples]


def cell(theirs: float, ours: float, target: float) -> str:
    return f"{short(theirs)} / {short(ours)}: {theirs / ours:.2f}x" + " (missed)" * (theirs / ours < target)


def calls() -> Iterator[Row]:
    """Of no tokens, so the time is Python's and the library's checks."""
    rope, sinusoid = posenc.Rotary(64), posenc.Sinusoid(64)

    def verbs(zeros: Callable[[tuple[int, ...]], Any], ids: Any) -> dict[str, Run]:
        q, k, rows, weights = zeros((0, 12, 64)), zeros((0, 4, 64)), zeros((0, 64)), zeros((9, 64))
        return {
            "encode": lambda: posenc.encode(sinusoid, 5, rows, out=rows),
            "embed": lambda: posenc.embed(sinusoid, 5, weights, ids, out=rows),
            "rotate": lambda: posenc.rotate(rope, 5, q, out=q),
            "rotate_qk": lambda: posenc.rotate_qk(rope, 5, q, k, q_out=q, k_out=k),
            "attend": lambda: posenc.attend(rope, 5, 0, q, k, k, out=q),
            "rotate, to a new array": lambda: posenc.rotate(rope, 5, q),
        }

    with_numpy = verbs(partial(np.zeros, dtype=np.float32), np.zeros(0, int))
    with_torch = verbs(torch.zeros, torch.zeros(0, dtype=torch.int64))
    yield ["Call", "NumPy; target 1.5 µs", "torch; target 4 µs"]
    for name, run in with_numpy.items():
        times = zip(microseconds(run, with_torch[name]), (1.5, 4), strict=True)
        yield [name, *(f"{taken:.2f}" + " (missed)" * (taken > target) for taken, target in times)]


class UsualEncoding(torch.nn.Module):
    def __init__(self, width: int, dropout: float, max_len: int = 5000) -> None:
        super().__init__()
        angles = torch.arange(max_len)[:, None] * torch.exp(torch.arange(0, width, 2) * (-math.log(10000) / width))
        self.pe = torch.nn.Buffer(torch.stack([angles.sin(), angles.cos()], -1).view(1, max_len, width))
        self.dropout = torch.nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Any:
        return self.dropout(x + self.pe[:, : x.size(1)])


def layer() -> Iterator[Row]:
    yield ["Batch x tokens x width", "Training; target 5x", "Eval; target 1x"]
    for shape in [(2, 20, 512), (1, 300, 256), (1, 2048, 768), (8, 128, 768), (32, 128, 768), (32, 512, 1024)]:
        x, modules = (
            torch.randn(shape, requires_grad=True),
            (UsualEncoding(shape[2], 0.1), PositionalEncoding(shape[2])),
        )
        with torch.enable_grad():
            theirs, ours = microseconds(*(partial(module, x) for module in modules))
        training = cell(theirs, ours, 5)
        torch.testing.assert_close(*(module.eval()(x) for module in modules), atol=1e-3, rtol=0)
        theirs, ours = microseconds(*(partial(module, x) for module in modules))
        yield [" x ".join(map(str, shape)), training, cell(theirs, ours, 1)]


def rotation() -> Iterator[Row]:
    """Both make new tensors. transformers is given its cos and sin, and posenc computes them."""
    yield ["Tokens of 32 + 8 heads of 128", *(f"{name}; target 5x" for name in TYPES)]
    for tokens in [1, 7, 64, 512, 4096]:
        row = [f"{tokens:,}"]
        for dtype in TYPES.values():
            q, k = (torch.randn(1, tokens, heads, 128).to(dtype).transpose(1, 2) for heads in (32, 8))
            cos, sin = LlamaRotaryEmbedding(hf.LlamaConfig())(q, torch.arange(tokens)[None])
            runs = (
                partial(apply_rotary_pos_emb, q, k, cos, sin),
                partial(posenc.rotate_qk, posenc.Rotary(128), 0, q, k, heads_first=True),
            )
            torch.testing.assert_close(*(run() for run in runs), atol=0.07, rtol=0)
            theirs, ours = microseconds(*runs)
            row.append(cell(theirs, ours, 5))
        yield row


def step_of(model: Any, cached: int, tokens: int) -> Run:
    """A prompt starts anew each time, and a token goes on from the last."""
    ids, cache = torch.zeros(1, tokens, dtype=torch.int64), hf.DynamicCache()
    for index in range(len(model.model.layers) if cached else 0):
        keys, values = torch.randn(2, 1, 3, cached, 64).to(model.dtype)
        cache.update(keys, values, index)
    return partial(model, ids, logits_to_keep=1, past_key_values=cache if cached else None)


def models() -> Iterator[Row]:
    cases: dict[str, tuple[int, int, list[float]]] = {  # cached tokens, new tokens, and the target of each type
        "A token after 16": (16, 1, [1, 1]),
        "A token after 512": (512, 1, [1, 1]),
        "A token after 4,096": (4096, 1, [1.3, 2]),
        "A prompt of 16": (0, 16, [1, 1]),
        "A prompt of 512": (0, 512, [1, 1]),
    }
    rows = {name: [name] for name in cases}
    for column, dtype in enumerate(TYPES.values()):
        plain: Any = hf.AutoModelForCausalLM.from_config(hf.LlamaConfig(**SMOLLM2), dtype=dtype).eval()  # type: ignore[no-untyped-call]
        patched = copy.deepcopy(plain, {id(weight): weight for weight in plain.parameters()})  # with the same memory
        patch(patched)
        for name, (cached, tokens, targets) in cases.items():
            theirs, ours = microseconds(
                *(step_of(each, cached, tokens) for each in (plain, patched)), turns=7 if tokens > 100 else 21
            )
            rows[name].append(cell(theirs / 1000, ours / 1000, targets[column]))
    yield ["SmolLM2-135M's shape, ms", "f32; target 1.3x at 4,096", "bf16; target 2x at 4,096"]
    yield from rows.values()


if __name__ == "__main__":
    torch.set_num_threads(2)
    torch.set_grad_enabled(False)
    tables = {make.__name__: make for make in (calls, layer, rotation, models)}
    for name in sys.argv[1:] or tables:
        header, *body = tables[name]()
        print(text := table(header, body))
        replace_table("docs/python.md", name, text)
