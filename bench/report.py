"""Remakes docs/results.md, the README's headlines and the speed plot. Usage: report.py RESULTS.json PYTORCH.json"""

import json
import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
Record = dict[str, Any]  # a run, a case or a verdict, as the benchmarks write it


@dataclass
class Headline:
    label: str
    case: str
    rivals: list[str]
    subject: str = "posenc"


PLANNED = "posenc planned"
HEADLINES = [
    Headline(
        label="rotate 1 token, f32, planned",
        case="rotate, 1 x 40 x 128, f32, half, in place",
        rivals=["ggml", "XNNPACK", "plain loop"],
        subject=PLANNED,
    ),
    Headline(
        label="rotate 1 token, f32, unplanned",
        case="rotate, 1 x 40 x 128, f32, half, in place",
        rivals=["ggml", "XNNPACK", "plain loop"],
    ),
    Headline(
        label="rotate 512 tokens, f32, planned",
        case="rotate, 512 x 40 x 128, f32, half, in place",
        rivals=["ggml", "XNNPACK", "plain loop"],
        subject=PLANNED,
    ),
    Headline(
        label="rotate 32 tokens, f16, planned",
        case="rotate, 32 x 40 x 128, f16, adjacent",
        rivals=["ggml", "ONNX Runtime", "plain loop"],
        subject=PLANNED,
    ),
    Headline(
        label="norm, rotate, cache write, planned",
        case="norm, rotate and cache write, 32 x 8 x 128",
        rivals=["ggml"],
        subject=PLANNED,
    ),
    Headline(
        label="attend, Llama 3 8B, 4,096 keys",
        case="attend, groups of 4 or more, 4096 keys, 32 / 8 x 128, f16",
        rivals=["ggml", "ONNX Runtime", "PyTorch", "plain loop"],
    ),
    Headline(label="table of 8,192 x 512", case="fill_table, 8192 x 512, f32", rivals=["PyTorch"]),
    Headline(
        label="embed 32 x 128 tokens",
        case="embed, 32 x 128 x 768, f32",
        rivals=["PyTorch", "ONNX Runtime", "plain loop"],
    ),
]


def short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}" if number >= 1 else f"{number:.2f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def replace_table(page: str, marker: str, text: str) -> None:
    """The one after <!-- marker --> in a page of the manual."""
    path = ROOT / page
    path.write_text(re.sub(rf"(?<=<!-- {marker} -->\n)(\|.*\n)*", text, path.read_text()))


def title(case: Record) -> str:
    return f"{case['group']}, {case['name']}"


def times_of(headline: Headline, cases: list[Record]) -> list[dict[str, float]]:
    """From C++, and then from Python if the case was run there too."""
    found = [case["nanoseconds"] for case in cases if title(case) == headline.case]
    if not found:
        sys.exit(f"report.py: the results lack '{headline.case}'; run ./dev bench with no arguments")
    return found


def summary_row(work: str, comparison: str, verdicts: list[Record], best_isa: str) -> list[str]:
    ratios = [verdict["ratio"] for verdict in verdicts]
    mean = statistics.geometric_mean(ratios)
    goal = "; ".join(dict.fromkeys(verdict["goal"] for verdict in verdicts)).replace(" or near the floor", "†")
    met = f"{sum(verdict['margin'] >= 1 for verdict in verdicts)} of {len(verdicts)}"
    if mean_goal := verdicts[0].get("mean_goal"):
        goal += f"; mean {mean_goal}x"
        met += "; mean met" if mean >= mean_goal else "; mean missed"
    worst = min(verdicts, key=lambda verdict: verdict["margin"])
    where = worst["name"] if work.startswith(worst["group"]) else title(worst)
    if (isa := worst.get("isa", best_isa)) != best_isa:
        where += f" ({isa})"
    spread = " / ".join(short(value) for value in (min(ratios), mean, max(ratios)))
    return [work, comparison.removeprefix("posenc "), goal, met, spread, where]


def summary(cases: list[Record], best_isa: str) -> str:
    """One row for each target. ISAs share a row, unless each has a mean to reach."""
    by_target: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for case in cases:
        for verdict in case["targets"]:
            work = f"{verdict['work']}, {verdict['isa']}" if verdict.get("mean_goal") else verdict["work"]
            by_target[work, verdict["comparison"]].append(verdict | {"group": case["group"], "name": case["name"]})
    targets = sorted(by_target, key=lambda target: (target[0].lower(), target[1].lower()))
    rows = [summary_row(*target, by_target[target], best_isa) for target in targets]
    return table(["Work", "posenc", "Target", "Met", "Least / mean / most", "Worst case"], rows)


def results_page(results: Record, pytorch: Record) -> str:
    facts = {name: value for name, value in (results | pytorch).items() if name != "cases"}
    machine = f"{facts.pop('cpu')}, with {facts.pop('isa')}; built by {facts.pop('compiler')}"
    peers = "; ".join(f"{name} ({value})" for name, value in facts.items())
    return (
        "# Results\n\n"
        "`./dev bench` prints every case, and `./dev report` makes this page from it.\n"
        "[Benchmarks](benchmarks.md) has the method, the targets and the reasons for the misses.\n\n"
        f"- Machine: {machine}.\n"
        f"- Peers: {peers}.\n"
        "- A ratio is posenc's speed over the other's, so higher is better for posenc. The mean is geometric.\n"
        "- Where a target is only a time, the ratio is the time allowed over the time taken.\n"
        "- † Also met within 1.15 times the floor.\n\n"
        f"{summary(results['cases'] + pytorch['cases'], results['isa'])}"
    )


def headlines(results: Record, pytorch: Record) -> str:
    rows = []
    for headline in HEADLINES:
        runs = times_of(headline, results["cases"] + pytorch["cases"])
        against = [
            f"{short(times[rival] / times[headline.subject])}x {rival}"
            for rival in headline.rivals
            for times in runs
            if rival in times
        ]
        rows.append([headline.label, short(runs[0][headline.subject] / 1000), ", ".join(against)])
    return table([f"One core of {results['cpu']}, {results['isa']}", "µs", "Speed"], rows)


def times_by_isa(headline: Headline, results: Record) -> dict[str, float]:
    by_isa = {}
    for key, nanoseconds in times_of(headline, results["cases"])[0].items():
        contender, _, isa = key.partition("/")
        if contender == headline.subject:
            by_isa[isa or results["isa"]] = nanoseconds
    return by_isa


def plot_by_isa(results: Record) -> None:
    rows = [times_by_isa(headline, results) for headline in HEADLINES]
    isas = sorted(rows[0], key=lambda isa: statistics.geometric_mean(row[isa] for row in rows))  # fastest first
    slowest, thickness = isas[-1], 0.8 / len(isas)
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for index, isa in enumerate(isas):
        places = [place + (index - (len(isas) - 1) / 2) * thickness for place in range(len(rows))]
        axes.barh(places, [row[slowest] / row[isa] for row in rows], thickness, label=isa)
    axes.set_yticks(range(len(rows)), [headline.label for headline in HEADLINES])
    axes.invert_yaxis()
    axes.set(xlabel=f"speed, as a multiple of {slowest}'s", title=f"Speed by ISA: {results['cpu']}, one thread")
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes.set_xlim(left=0.7)
    axes.legend()
    figure.savefig(ROOT / "docs/images/speed.png", dpi=100)


def main(results: Record, pytorch: Record) -> None:
    figures = headlines(results, pytorch)
    (ROOT / "docs/results.md").write_text(results_page(results, pytorch))
    replace_table("README.md", "headlines", figures)
    plot_by_isa(results)


if __name__ == "__main__":
    main(*(json.loads(Path(path).read_text()) for path in sys.argv[1:3]))
