"""Times llama-bench with and without the preload library. Usage: llama_cpp.py LIBGGML_CPU

It remakes this ISA's table in docs/llama-cpp.md and, unless POSENC_ISA is set, the README's plot.
"""

import ctypes
import json
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from build_directory import BUILD
from gguf_decoder import Model
from report import ROOT, replace_table, short, table

GGML_VERSION = "0.9.11"  # of the environment's llama.cpp
ROUNDS = 3  # the settings take turns, so that each meets the same noise
DECODED, PROMPT = 8, 128  # tokens in a sample
THREADS = [1, 2]
FLASH, NO_FLASH, POSENC = "flash attention", "no flash attention", "posenc"

MODELS = {
    "Llama 3.2 1B": Model(
        "llama", layers=16, width=2048, hidden=8192, heads=32, key_heads=8, head_dim=64, vocabulary=128256
    ),
    "Qwen2.5 0.5B": Model(
        "qwen2", layers=24, width=896, hidden=4864, heads=14, key_heads=2, head_dim=64, vocabulary=151936
    ),
    "Qwen3 0.6B": Model(
        "qwen3", layers=28, width=1024, hidden=3072, heads=16, key_heads=8, head_dim=128, vocabulary=151936
    ),
    "Gemma 3 1B": Model(
        "gemma3",
        layers=26,
        width=1152,
        hidden=6912,
        heads=4,
        key_heads=1,
        head_dim=256,
        vocabulary=262144,
        metadata={"attention.sliding_window": 512},
    ),
    "GPT-2 medium, as a Llama": Model(
        "llama", layers=24, width=1024, hidden=2816, heads=16, key_heads=16, head_dim=64, vocabulary=50304
    ),
}


@dataclass
class Case:
    model: str
    targets: dict[int, float]  # by the tokens in the cache; 0 for none
    cache: str = "f16"
    prefill: bool = False

    def label(self) -> str:
        return self.model + ("" if self.cache == "f16" else f", {self.cache} cache") + (", prefill" * self.prefill)


PLOTTED = Case("Llama 3.2 1B", {0: 1, 4096: 1.5, 8192: 2, 16384: 0})
CASES = [
    PLOTTED,
    Case("Qwen2.5 0.5B", {0: 1, 4096: 1.5, 8192: 2}),
    Case("Llama 3.2 1B", {8192: 1.8}, cache="q8_0"),
    Case("Qwen2.5 0.5B", {8192: 1.8}, cache="q8_0"),
    Case("Qwen3 0.6B", {8192: 1.8}),
    Case("Gemma 3 1B", {8192: 1}),
    Case("GPT-2 medium, as a Llama", {4096: 1}),
    Case("Qwen2.5 0.5B", {0: 1, 4096: 1}, prefill=True),
]


class Timings:
    def __init__(self, ggml_cpu: Path) -> None:
        self.libraries = [
            BUILD / "bench/libskip_filling.so",
            ggml_cpu.with_name("libggml-base.so.0"),
            ggml_cpu.with_name("libggml-cpu.so.0"),
        ]
        self.samples: dict[tuple[str, str, int, int], list[float]] = defaultdict(list)
        self.isa = self.cpu = ""

    def add_samples(self, case: Case, setting: str) -> None:
        model = BUILD / "models" / f"{case.model}.gguf".replace(",", "")  # llama-bench splits at commas
        if not model.exists():
            model.parent.mkdir(exist_ok=True)
            MODELS[case.model].write(model.with_suffix(".part"), q4_0=True).rename(model)
        options = {
            "--model": model,
            "--n-gpu-layers": 0,
            "--threads": ",".join(map(str, THREADS)),
            "--n-depth": ",".join(map(str, case.targets)),
            "--n-prompt": PROMPT if case.prefill else 0,
            "--n-gen": 0 if case.prefill else DECODED,
            "--flash-attn": int(setting != NO_FLASH),
            "--cache-type-k": case.cache,
            "--cache-type-v": "f16" if setting == NO_FLASH else case.cache,  # only flash attention reads blocks of V
            "--repetitions": 1 if case.prefill else 2,
            "--output": "json",
        }
        preloaded = [BUILD / "lib/libposenc_ggml_preload.so"] * (setting == POSENC) + self.libraries
        done = subprocess.run(
            [f"{sys.prefix}/bin/llama-bench", *(str(word) for option in options.items() for word in option)],
            env=os.environ | {"LD_PRELOAD": " ".join(map(str, preloaded))},
            capture_output=True,
            text=True,
        )
        announced = re.search(r"posenc: attention nodes run on (\w+)", done.stderr)
        if done.returncode != 0 or bool(announced) != (setting == POSENC):
            sys.exit(f"llama-bench failed on {case.label()}, with {setting}:\n{done.stderr}")
        self.isa = announced[1] if announced else self.isa
        for test in json.loads(done.stdout):
            self.cpu = test["cpu_info"].split(", ")[-1]  # after the BLAS library
            self.samples[case.label(), setting, test["n_depth"], test["n_threads"]] += test["samples_ts"]

    def speed(self, case: Case, setting: str, depth: int, threads: int) -> float:
        """In tokens a second."""
        return statistics.median(self.samples[case.label(), setting, depth, threads])


def figures(timings: Timings) -> str:
    rows = []
    for case in CASES:
        for depth, target in case.targets.items():
            row = [case.label(), f"{depth:,}", f"{target:g}x" if target else ""]
            for threads in THREADS:
                on, off, ours = (timings.speed(case, each, depth, threads) for each in (FLASH, NO_FLASH, POSENC))
                ratio = ours / max(on, off)
                row += [" / ".join(map(short, (on, off, ours))), f"{ratio:.2f}x" + " (missed)" * (ratio < target)]
            rows.append(row)
    return table(["Shape", "Context", "Target", "One thread", "Gain", "Two threads", "Gain"], rows)


def plot(timings: Timings) -> None:
    figure = Figure(figsize=(8, 3.2), layout="constrained")
    axes = figure.subplots()
    depths = list(PLOTTED.targets)
    labels = {POSENC: "with posenc preloaded", FLASH: "llama.cpp", NO_FLASH: "llama.cpp, flash attention off"}
    for setting, label in labels.items():
        axes.plot(depths, [timings.speed(PLOTTED, setting, depth, 2) for depth in depths], "o-", label=label)
    axes.set(xlabel="tokens in the cache", ylabel="tokens a second", xticks=depths, ylim=(0, None))
    axes.set_title(f"Decoding with {PLOTTED.model}'s shape, Q4_0: two cores of {timings.cpu}")
    axes.legend()
    figure.savefig(ROOT / "docs/images/llama-cpp.png", dpi=100)


def main(ggml_cpu: Path) -> None:
    ggml = ctypes.CDLL(ggml_cpu)
    ggml.ggml_version.restype = ctypes.c_char_p
    if ggml.ggml_version().decode() != GGML_VERSION or not (ggml.ggml_cpu_has_avx2() or ggml.ggml_cpu_has_neon()):
        sys.exit(f"Build ggml {GGML_VERSION} for this CPU, and name its prefix in CMAKE_PREFIX_PATH; found {ggml_cpu}")
    timings = Timings(ggml_cpu)
    for case in CASES:
        print(f"== Timing {case.label()}", file=sys.stderr)
        for setting in [FLASH, NO_FLASH, POSENC] * ROUNDS:
            timings.add_samples(case, setting)
    text = figures(timings)
    print(text)
    replace_table("docs/llama-cpp.md", timings.isa.removesuffix("bf16"), text)
    if "POSENC_ISA" not in os.environ:
        plot(timings)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
