"""Times posenc, through its C interface, beside PyTorch. Usage: pytorch.py RESULTS.json"""

import json
import math
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from posenc_c import bind, c, call, rotary, sinusoid

SERIAL = (c.POSENC_THREADS_PART, 0, 1)
VOCABULARY = 30522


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


def name_of(*sizes: int) -> str:
    return " x ".join(map(str, sizes)) + ", f32"


def frequencies(width: int) -> Tensor:
    return torch.exp(torch.arange(0, width, 2) * (-math.log(10000) / width))


def table_of(length: int, width: int) -> Tensor:
    table = torch.empty(length, width)
    call("fill_sinusoid_table", sinusoid(width), 0, table)
    return table


def refresh(ids: Tensor) -> Callable[[], object]:
    return lambda: ids.add_(7919).remainder_(VOCABULARY)


def table(length: int, width: int) -> Contest:
    out, angles, plane = torch.empty(length, width), torch.empty(length, width // 2), torch.empty(length, width // 2)
    positions, ladder = torch.arange(length).float(), frequencies(width)

    def pytorch() -> None:
        torch.outer(positions, ladder, out=angles)
        out[:, 0::2] = torch.sin(angles, out=plane)
        out[:, 1::2] = torch.cos(angles, out=plane)

    ours = bind("fill_sinusoid_table", sinusoid(width), 0, out, threads=SERIAL)
    return Contest("fill_table", name_of(length, width), 10, out, ours, pytorch)


def embedding(batch: int, tokens: int, width: int) -> Contest:
    weights, ids = torch.rand(VOCABULARY, width), torch.randint(VOCABULARY, (batch, tokens))
    out, rows = torch.empty(batch, tokens, width), table_of(tokens, width)

    def pytorch() -> None:
        torch.index_select(weights, 0, ids.view(-1), out=out.view(-1, width))
        torch.add(rows, out, alpha=22.6, out=out)

    ours = bind("embed", sinusoid(width), 0, weights, ids, out, scale=22.6, threads=SERIAL)
    return Contest("embed", name_of(batch, tokens, width), 2.5, out, ours, pytorch, refresh(ids))


def dropout(batch: int, tokens: int, width: int) -> Contest:
    x, out, rows = torch.rand(batch, tokens, width), torch.empty(batch, tokens, width), table_of(tokens, width)
    ours = bind("encode", sinusoid(width), 0, x, out, dropout={"p": 0.1}, threads=SERIAL)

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

    ours = bind("embed", {}, 0, weights, ids, out, combine=c.POSENC_COMPLEX, frequencies=learned, threads=SERIAL)
    return Contest("complex embedding", name_of(batch, tokens, width), 5, out, ours, pytorch, refresh(ids))


def location(count: int, width: int, limit: int) -> Contest:
    rows = table_of(limit, width)
    noisy = rows[torch.randint(limit, (count,))] + 0.25 * torch.randn(count, width)
    found, products = torch.empty(count, dtype=torch.int64), torch.empty(count, limit)
    ours = bind("locate", sinusoid(width), None, noisy, found, limit=limit, threads=SERIAL)

    def pytorch() -> None:
        torch.argmax(torch.mm(noisy, rows.T, out=products), 1, out=found)

    return Contest("locate", f"{name_of(count, width)}, limit {limit}", 50, found, ours, pytorch)


def rotation(tokens: int, heads: int, width: int) -> Contest:
    x, out = torch.rand(2, tokens, heads, width)
    angles = torch.outer(torch.arange(tokens).float(), frequencies(width))[:, None]
    cos, sin, (a, b), (first, second) = angles.cos(), angles.sin(), x.chunk(2, -1), out.chunk(2, -1)

    def pytorch() -> None:
        torch.mul(a, cos, out=first).addcmul_(b, sin, value=-1)
        torch.mul(b, cos, out=second).addcmul_(a, sin)

    ours = bind("rotate", rotary(head_dim=width), 0, x, out, threads=SERIAL)
    return Contest("rotate", name_of(tokens, heads, width) + ", half", 2, out, ours, pytorch)


def contests() -> Iterator[Contest]:
    yield from (table(*shape) for shape in [(256, 512), (8192, 512), (131072, 128)])
    yield from (embedding(*shape) for shape in [(32, 128, 768), (32, 512, 1024)])
    yield from (dropout(*shape) for shape in [(2, 20, 512), (32, 128, 768)])
    yield from (complex_embedding(*shape) for shape in [(2, 20, 256), (32, 128, 256)])
    yield from (location(count, 512, 32768) for count in [16, 256])
    yield from (rotation(tokens, 40, 128) for tokens in [1, 512])


def median_nanoseconds(contest: Contest) -> dict[str, float]:
    sides = {"posenc": contest.posenc, "PyTorch": contest.pytorch}
    answers = []
    for run in sides.values():
        contest.out.zero_()
        run()
        answers.append(contest.comparable(contest.out).clone())
    torch.testing.assert_close(*answers, atol=0.02, rtol=0)
    times: dict[str, list[int]] = {name: [] for name in sides}
    for name in random.sample(list(sides), 2 * 9, counts=[9, 9]):
        sides[name]()
        deadline = time.perf_counter() + 0.02
        while time.perf_counter() < deadline:
            contest.before_each_run()
            start = time.perf_counter_ns()
            sides[name]()
            times[name].append(time.perf_counter_ns() - start)
    return {name: statistics.median(each) for name, each in times.items()}


def main(path: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    cases: list[dict[str, Any]] = []
    for contest in contests():
        nanoseconds = median_nanoseconds(contest)
        ratio = nanoseconds["PyTorch"] / nanoseconds["posenc"]
        print(f"{contest.group}, {contest.name}: {nanoseconds['posenc'] / 1000:.1f} us", end="")
        print(f", {ratio:.2f}x PyTorch; target {contest.target}x")
        target = {
            "work": contest.group,
            "comparison": "posenc against PyTorch",
            "goal": f"{contest.target}x",
            "ratio": ratio,
            "margin": ratio / contest.target,
        }
        cases.append({"group": contest.group, "name": contest.name, "nanoseconds": nanoseconds, "targets": [target]})
    path.write_text(json.dumps({"PyTorch": torch.__version__, "cases": cases}, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
