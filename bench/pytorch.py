"""Times posenc, through its Python package, beside PyTorch. Usage: pytorch.py RESULTS.json [resize]"""

import ctypes
import json
import math
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import T5Config
from transformers.models.bloom.modeling_bloom import build_alibi_tensor
from transformers.models.t5.modeling_t5 import T5Attention

import posenc

VOCABULARY = 30522
NEAR_FLOOR = 1.15  # within this many times the floor, a target is met too
LIBC = ctypes.CDLL(None)


@dataclass
class Contest:
    group: str
    name: str
    target: float
    out: Tensor  # both sides write it
    posenc: Callable[[], object]
    pytorch: Callable[[], object]
    before_each_run: Callable[[], object] = lambda: None
    comparable: Callable[[Tensor], Tensor] = lambda out: out.flatten()[:20000].double()  # where f32 angles still hold
    floor: Callable[[], object] | None = None


def name_of(*sizes: int) -> str:
    return " x ".join(map(str, sizes)) + ", f32"


def frequencies(width: int) -> Tensor:
    return torch.exp(torch.arange(0, width, 2) * (-math.log(10000) / width))


def table_of(length: int, width: int) -> Tensor:
    table = torch.empty(length, width)
    posenc.fill_table(posenc.Sinusoid(width), 0, out=table)
    return table


def refresh(ids: Tensor) -> Callable[[], object]:
    return lambda: ids.add_(7919).remainder_(VOCABULARY)


def table(length: int, width: int) -> Contest:
    out, angles, plane = torch.empty(length, width), torch.empty(length, width // 2), torch.empty(length, width // 2)
    positions, ladder = torch.arange(length).float(), frequencies(width)
    sinusoid = posenc.Sinusoid(width)

    def pytorch() -> None:
        torch.outer(positions, ladder, out=angles)
        out[:, 0::2] = torch.sin(angles, out=plane)
        out[:, 1::2] = torch.cos(angles, out=plane)

    def ours() -> None:
        posenc.fill_table(sinusoid, 0, out=out, threads=1)

    return Contest("fill_table", name_of(length, width), 10, out, ours, pytorch)


def embedding(batch: int, tokens: int, width: int) -> Contest:
    weights, ids = torch.rand(VOCABULARY, width), torch.randint(VOCABULARY, (batch, tokens))
    out, rows = torch.empty(batch, tokens, width), table_of(tokens, width)
    sinusoid = posenc.Sinusoid(width)

    def pytorch() -> None:
        torch.index_select(weights, 0, ids.view(-1), out=out.view(-1, width))
        torch.add(rows, out, alpha=22.6, out=out)

    def ours() -> None:
        posenc.embed(sinusoid, 0, weights, ids, out=out, scale=22.6, threads=1)

    return Contest("embed", name_of(batch, tokens, width), 2.5, out, ours, pytorch, refresh(ids))


def dropout(batch: int, tokens: int, width: int) -> Contest:
    x, out, rows = torch.rand(batch, tokens, width), torch.empty(batch, tokens, width), table_of(tokens, width)
    sinusoid, tenth = posenc.Sinusoid(width), posenc.Dropout(0.1, seed=0)

    def ours() -> None:
        posenc.encode(sinusoid, 0, x, out=out, dropout=tenth, threads=1)

    def pytorch() -> None:
        torch.dropout_(torch.add(x, rows, out=out), 0.1, True)

    return Contest("encode with dropout", name_of(batch, tokens, width), 5, out, ours, pytorch, comparable=torch.mean)


def complex_embedding(batch: int, tokens: int, width: int) -> Contest:
    weights, learned = torch.rand(2, VOCABULARY, width)
    ids, out = torch.randint(VOCABULARY, (batch, tokens)), torch.empty(batch, tokens, 2 * width)
    (amplitudes, angles), positions = torch.empty(2, batch, tokens, width), torch.arange(tokens).float()[:, None]

    def pytorch() -> None:
        torch.index_select(weights, 0, ids.view(-1), out=amplitudes.view(-1, width))
        torch.index_select(learned, 0, ids.view(-1), out=angles.view(-1, width))
        torch.polar(amplitudes, angles.mul_(positions), out=out.view(torch.complex64))

    def ours() -> None:
        posenc.embed(None, 0, weights, ids, out=out, combine="complex", frequencies=learned, threads=1)

    return Contest("complex embedding", name_of(batch, tokens, width), 5, out, ours, pytorch, refresh(ids))


def location(count: int, width: int, limit: int) -> Contest:
    rows = table_of(limit, width)
    noisy = rows[torch.randint(limit, (count,))] + 0.25 * torch.randn(count, width)
    found, products = torch.empty(count, dtype=torch.int64), torch.empty(count, limit)
    sinusoid = posenc.Sinusoid(width)

    def ours() -> None:
        posenc.locate(sinusoid, noisy, out=found, limit=limit, threads=1)

    def pytorch() -> None:
        torch.argmax(torch.mm(noisy, rows.T, out=products), 1, out=found)

    return Contest("locate", f"{name_of(count, width)}, limit {limit}", 50, found, ours, pytorch)


def rotation(tokens: int, heads: int, width: int) -> Contest:
    x, out = torch.rand(2, tokens, heads, width)
    angles = torch.outer(torch.arange(tokens).float(), frequencies(width))[:, None]
    cos, sin, (a, b), (first, second) = angles.cos(), angles.sin(), x.chunk(2, -1), out.chunk(2, -1)
    rope = posenc.Rotary(width)

    def pytorch() -> None:
        torch.mul(a, cos, out=first).addcmul_(b, sin, value=-1)
        torch.mul(b, cos, out=second).addcmul_(a, sin)

    def ours() -> None:
        posenc.rotate(rope, 0, x, out=out, threads=1)

    return Contest("rotate", name_of(tokens, heads, width) + ", half", 2, out, ours, pytorch)


def attention(keys: int, heads: int, key_heads: int, width: int, dtype: torch.dtype) -> Contest:
    """One token through 128 MiB of layers. PyTorch has keys already rotated, a group's heads as its queries, and bf16,
    in which it is several times as fast as in f16."""
    layers = math.ceil(2**27 / (4 * keys * key_heads * width))
    k, v = (torch.rand(layers, 1, key_heads, keys, width).sub_(0.5).to(dtype) for _ in range(2))
    q, out = torch.randn(1, heads, 1, width).to(dtype), torch.empty(1, heads, 1, width, dtype=dtype)
    rope = posenc.Rotary(width, base=5e5)
    folded = posenc.rotate(rope, keys - 1, q, heads_first=True).view(1, key_heads, -1, width).bfloat16()
    turned_k = posenc.rotate(rope, 0, k[:, 0], heads_first=True)[:, None]
    caches = list(zip(k, v, strict=True))
    theirs = list(zip(turned_k.bfloat16(), v.bfloat16(), strict=True))

    def ours() -> None:
        for layer_k, layer_v in caches:
            posenc.attend(rope, keys - 1, 0, q, layer_k, layer_v, out=out, heads_first=True, threads=1)

    def pytorch() -> None:
        results = [scaled_dot_product_attention(folded, *cache) for cache in theirs]
        out.copy_(results[-1].view_as(out))

    grouped = heads // key_heads >= 4
    group = "attend, groups of 4 or more" if grouped else "attend, groups of 1 to 3"
    name = f"{keys} keys, {heads} / {key_heads} x {width}, {'f16' if dtype == torch.float16 else 'bf16'}"
    return Contest(group, name, 3 if grouped else 2, out, ours, pytorch)


def biased_scores(heads: int, tokens: int, t5: bool) -> Contest:
    """transformers builds its bias, and adds it in place."""
    scores = torch.empty(1, heads, tokens, tokens)
    layer = T5Attention(T5Config(num_heads=heads), has_relative_attention_bias=True).requires_grad_(False)
    bias = posenc.T5Bias(layer.relative_attention_bias.weight, 128, bidirectional=True) if t5 else posenc.Alibi(heads)
    ones = torch.ones(1, tokens)
    compute_bias: Callable[[int, int], Tensor] = layer.compute_bias

    def pytorch() -> None:
        scores.add_(compute_bias(tokens, tokens) if t5 else build_alibi_tensor(ones, heads, torch.float32))

    def ours() -> None:
        posenc.add_bias(bias, 0, 0, scores, out=scores, heads_first=True, threads=1)

    name = f"{name_of(heads, tokens, tokens)}, {'T5' if t5 else 'ALiBi'}"
    return Contest("add_bias", name, 5, scores, ours, pytorch, comparable=lambda out: out[0, :, -1].log_softmax(-1))


@dataclass
class Tower:
    name: str
    side: int
    width: int
    mode: Literal["bilinear", "bicubic"]
    align_corners: bool = False
    antialias: bool = False
    merge: int = 1


def moving(x: Tensor, read_bytes: int, out: Tensor) -> Callable[[], None]:
    """Reads so much of x, in which no byte is 0xFF, and writes all of out."""
    source, target, written = x.data_ptr(), out.data_ptr(), out.nbytes
    copied = min(read_bytes, written)
    rest = (ctypes.c_void_p(source + copied), 0xFF, ctypes.c_size_t(read_bytes - copied))

    def floor() -> None:
        ctypes.memmove(target, source, copied)
        ctypes.memset(target + copied, 0, written - copied)
        LIBC.memchr(*rest)

    return floor


def resizing(tower: Tower, rows: int, columns: int, dtype: torch.dtype = torch.float32) -> Contest:
    """PyTorch runs the kernel behind interpolate, which takes an `out`, on permuted views. Only merging copies."""
    side, width, merge = tower.side, tower.width, tower.merge
    x = torch.randint(64, (side * side, width)).div(64).to(dtype)
    out = torch.empty(rows * columns, width, dtype=dtype)
    spec = posenc.ResizeSpec(tower.mode, align_corners=tower.align_corners, antialias=tower.antialias, merge=merge)
    source, target = posenc.PatchGrid(1, side, side), posenc.PatchGrid(1, rows, columns)

    def ours() -> None:
        posenc.resize_grid(spec, source, target, x, out=out, threads=1)

    kernel = getattr(torch._C._nn, f"_upsample_{tower.mode}2d_aa" if tower.antialias else f"upsample_{tower.mode}2d")
    raster = out if merge == 1 else torch.empty_like(out)
    blocks = raster.view(rows // merge, merge, columns // merge, merge, width).transpose(1, 2)

    def pytorch() -> None:
        planes = raster.view(1, rows, columns, width).permute(0, 3, 1, 2)
        kernel(x.view(1, side, side, width).permute(0, 3, 1, 2), (rows, columns), tower.align_corners, out=planes)
        if merge > 1:
            out.view(blocks.shape).copy_(blocks)

    taps = side if tower.antialias else 4 if tower.mode == "bicubic" else 2
    floor = moving(x, min(side, taps * rows) * min(side, taps * columns) * x[0].nbytes, out)
    name = f"{tower.name}, {side} x {side} to {rows} x {columns} x {width}, {'f32' if x.itemsize == 4 else 'bf16'}"
    group = "antialiased" if tower.antialias else tower.mode + (", merged" if merge > 1 else "")
    return Contest(f"resize_grid, {group}", name, 3, out, ours, pytorch, floor=floor)


def resizings() -> Iterator[Contest]:
    """Three fixed sizes for each tower, and two that are drawn."""
    vit = Tower("ViT", 14, 768, "bicubic")
    qwen3 = Tower("Qwen3-VL", 48, 1152, "bilinear", align_corners=True, merge=2)
    dice = random.Random(7)
    for tower in (
        vit,
        Tower("DINOv2", 37, 1024, "bicubic"),
        Tower("DINOv2 with registers", 37, 384, "bicubic", antialias=True),
        Tower("SigLIP 2", 16, 1152, "bilinear", antialias=True),
        qwen3,
        Tower("no model", 24, 1024, "bilinear"),
    ):
        drawn = [(2 * dice.randint(2, 40), 2 * dice.randint(2, 40)) for _ in range(2)]
        yield from (resizing(tower, *size) for size in [(8, 12), (32, 32), (64, 96), *drawn])
    yield from (resizing(tower, 32, 32, torch.bfloat16) for tower in (vit, qwen3))


def contests() -> Iterator[Contest]:
    yield from (table(*shape) for shape in [(256, 512), (8192, 512), (131072, 128)])
    yield from (embedding(*shape) for shape in [(32, 128, 768), (32, 512, 1024)])
    yield from (dropout(*shape) for shape in [(2, 20, 512), (32, 128, 768)])
    yield from (complex_embedding(*shape) for shape in [(2, 20, 256), (32, 128, 256)])
    yield from (location(count, 512, 32768) for count in [16, 256])
    yield from (rotation(tokens, 40, 128) for tokens in [1, 512])
    for dtype in (torch.float16, torch.bfloat16):
        for shape in [(32, 8, 128), (14, 2, 64), (4, 1, 256), (9, 3, 64), (16, 8, 128), (12, 12, 64)]:
            yield attention(4096, *shape, dtype)
    yield from (attention(keys, 32, 8, 128, torch.float16) for keys in [1024, 65536])
    yield from (biased_scores(12, 512, t5) for t5 in [False, True])
    yield from resizings()


def median_nanoseconds(contest: Contest) -> dict[str, float]:
    sides = {"posenc": contest.posenc, "PyTorch": contest.pytorch}
    answers = []
    for run in sides.values():
        contest.out.zero_()
        run()
        answers.append(contest.comparable(contest.out).clone())
    torch.testing.assert_close(*answers, atol=0.02, rtol=0)
    if contest.floor:
        sides["floor"] = contest.floor
    times: dict[str, list[int]] = {name: [] for name in sides}
    for name in random.sample(list(sides), 9 * len(sides), counts=[9] * len(sides)):
        sides[name]()
        deadline = time.perf_counter() + 0.02
        while time.perf_counter() < deadline:
            contest.before_each_run()
            start = time.perf_counter_ns()
            sides[name]()
            times[name].append(time.perf_counter_ns() - start)
    return {name: statistics.median(each) for name, each in times.items()}


def main(path: Path, chosen: Iterator[Contest]) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cases: list[dict[str, Any]] = []
    for contest in chosen:
        nanoseconds = median_nanoseconds(contest)
        ratio = nanoseconds["PyTorch"] / nanoseconds["posenc"]
        print(f"{contest.group}, {contest.name}: {nanoseconds['posenc'] / 1000:.1f} us", end="")
        of_floor = nanoseconds.get("floor", 0) / nanoseconds["posenc"]
        print(f", {of_floor:.2f}x the floor" if contest.floor else "", end="")
        print(f", {ratio:.2f}x PyTorch; target {contest.target}x")
        target = {
            "work": contest.group,
            "comparison": "posenc against PyTorch",
            "goal": f"{contest.target}x" + (" or near the floor" if contest.floor else ""),
            "ratio": ratio,
            "margin": max(ratio / contest.target, of_floor * NEAR_FLOOR),
        }
        cases.append({"group": contest.group, "name": contest.name, "nanoseconds": nanoseconds, "targets": [target]})
    path.write_text(json.dumps({"PyTorch": torch.__version__, "cases": cases}, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]), {"": contests, "resize": resizings}[" ".join(sys.argv[2:])]())
