"""Remakes docs/results.md, the README's headlines and the speed plot. Usage: report.py RESULTS.json PYTORCH.json"""

import json
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
Case = dict[str, Any]

# (group, case, what to call it, the rivals to show)
HEADLINES = [
    ("rotate", "1 x 40 x 128, f32, half, in place", "rotate 1 token, f32", ["ggml", "XNNPACK", "plain loop"]),
    ("rotate", "512 x 40 x 128, f32, half, in place", "rotate 512 tokens, f32", ["ggml", "XNNPACK", "plain loop"]),
    ("rotate", "32 x 40 x 128, f16, adjacent", "rotate 32 tokens, f16", ["ggml", "ONNX Runtime", "plain loop"]),
    ("norm, rotate and cache write", "32 x 8 x 128", "norm, rotate, cache write", ["ggml"]),
    ("scores", "4096 x 8 x 128, f16, half, 32 query heads", "scores on 4,096 keys", ["ggml", "ggml mul_mat alone"]),
    ("fill_table", "8192 x 512, f32", "table of 8,192 x 512", ["PyTorch"]),
    ("embed", "32 x 128 x 768, f32", "embed 32 x 128 tokens", ["PyTorch", "ONNX Runtime"]),
]


def short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}" if number >= 1 else f"{number:.2f}"


def table(header: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def ratio(case: Case, rival: str) -> str:
    times = case["nanoseconds"]
    return short(times[rival] / times["posenc"]) if rival in times else ""


def summary(cases: list[Case]) -> str:
    by_target: dict[tuple[str, str], list[Case]] = defaultdict(list)
    for case in cases:
        for target in case["targets"]:
            if "time limit" not in target["what"] and "from C" not in target["what"]:
                by_target[case["group"], target["what"]].append(target)
    rows = []
    for (group, what), targets in sorted(by_target.items()):
        ratios = [target["ratio"] for target in targets]
        spread = [short(value) for value in (min(ratios), statistics.geometric_mean(ratios), max(ratios))]
        rows.append([group, what, *spread, f"{sum(target['distance'] <= 1 for target in targets)} of {len(targets)}"])
    return table(["Work", "Comparison", "Least", "Geometric mean", "Most", "Target met"], rows)


def details(cases: list[Case]) -> str:
    text = ""
    for group in dict.fromkeys(case["group"] for case in cases):
        own = [case for case in cases if case["group"] == group]
        rivals = sorted({name for case in own for name in case["nanoseconds"]} - {"posenc", "posenc, serial"})
        rows = [[c["name"], short(c["nanoseconds"]["posenc"] / 1000), *(ratio(c, r) for r in rivals)] for c in own]
        text += f"\n### {group}\n\n" + table(["Case", "µs", *(r.replace("posenc/", "") for r in rivals)], rows)
    return text


def matching(cases: list[Case], group: str, name: str) -> list[Case]:
    return [case for case in cases if (case["group"], case["name"]) == (group, name)]


def headlines(cases: list[Case]) -> str:
    rows = []
    for group, name, label, rivals in HEADLINES:
        own = matching(cases, group, name)
        against = [f"{ratio(case, rival)}x {rival}" for rival in rivals for case in own if ratio(case, rival)]
        rows.append([label, short(own[0]["nanoseconds"]["posenc"] / 1000), ", ".join(against)])
    return table(["Work", "µs", "Speed"], rows)


def plot_by_isa(results: Case) -> None:
    times = [matching(results["cases"], group, name)[0]["nanoseconds"] for group, name, _, _ in HEADLINES]
    columns = {results["isa"]: "posenc"} | {
        n.removeprefix("posenc/"): n for n in sorted(times[0], reverse=True) if "/" in n
    }
    slowest = "posenc/baseline" if "posenc/baseline" in times[0] else "posenc"
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    for index, (isa, key) in enumerate(sorted(columns.items(), key=lambda item: times[2][item[1]])):
        places = [row + (index - 1.5) * 0.2 for row in range(len(times))]
        axes.barh(places, [time[slowest] / time[key] for time in times], 0.2, label=isa)
    axes.set_yticks(range(len(times)), [label for _, _, label, _ in HEADLINES])
    axes.invert_yaxis()
    axes.set(xlabel="speed, as a multiple of the baseline's", title=f"Speed by ISA: {results['cpu']}, one thread")
    axes.set_xscale("log")
    axes.set_xticks([1, 2, 5, 10, 20], ["1", "2", "5", "10", "20"])
    axes.set_xlim(left=0.7)
    axes.legend()
    figure.savefig(ROOT / "docs/images/speed.png", dpi=100)


def main(results: Case, pytorch: Case) -> None:
    facts = [[name, value] for name, value in (results | pytorch).items() if name != "cases"]
    (ROOT / "docs/results.md").write_text(
        "# Results\n\n"
        "`./dev bench` and `./dev report` make this page. [Benchmarks](benchmarks.md) has the method, the targets\n"
        "and the reasons for the misses. A ratio is the other's time over posenc's: above 1, posenc is faster.\n\n"
        f"{table(['Setting', 'Value'], facts)}\n## Summary\n\n{summary(results['cases'] + pytorch['cases'])}\n"
        f"## From C++\n{details(results['cases'])}\n## From Python, beside PyTorch\n{details(pytorch['cases'])}"
    )
    readme = ROOT / "README.md"
    figures = headlines(results["cases"] + pytorch["cases"])
    readme.write_text(re.sub(r"(?<=<!-- headlines -->\n)(\|.*\n)*", figures, readme.read_text()))
    plot_by_isa(results)


if __name__ == "__main__":
    main(*(json.loads(Path(path).read_text()) for path in sys.argv[1:3]))
