"""Draws the manual's plots of error against position, and of a sinusoid table."""

import sys
from pathlib import Path

import torch
from cffi import FFI
from matplotlib.figure import Figure
from torch import Tensor
from transformers import LlamaConfig
from transformers.models.llama.modeling_llama import LlamaRotaryEmbedding

import posenc

IMAGES = Path(__file__).parents[1] / "docs/images"
WIDTH, BASE, SAMPLES = 128, 10000, 64


def from_ggml(positions: Tensor) -> Tensor:
    """Rotates pairs of (1, 0), which gives the cosines and then the sines."""
    ffi = FFI()
    ffi.cdef("""
        typedef struct { size_t size; void* buffer; bool no_alloc; } params;
        void* ggml_init(params); void* ggml_get_data(void*); void* ggml_new_graph(void*);
        void* ggml_new_tensor_3d(void*, int, int64_t, int64_t, int64_t); void* ggml_rope(void*, void*, void*, int, int);
        void ggml_build_forward_expand(void*, void*); int ggml_graph_compute_with_ctx(void*, void*, int);""")
    ggml = ffi.dlopen(f"{sys.prefix}/lib/libggml-cpu.so")
    context, count, f32, i32, neox = ggml.ggml_init((64 << 20, ffi.NULL, False)), len(positions), 0, 26, 2
    x, at = ggml.ggml_new_tensor_3d(context, f32, WIDTH, 1, count), ggml.ggml_new_tensor_3d(context, i32, count, 1, 1)
    ffi.memmove(
        ggml.ggml_get_data(x), (torch.arange(WIDTH) < WIDTH // 2).float().repeat(count).numpy(), 4 * WIDTH * count
    )
    ffi.memmove(ggml.ggml_get_data(at), positions.int().numpy(), 4 * count)
    node, graph = ggml.ggml_rope(context, x, at, WIDTH, neox), ggml.ggml_new_graph(context)
    ggml.ggml_build_forward_expand(graph, node)
    ggml.ggml_graph_compute_with_ctx(context, graph, 1)
    return torch.frombuffer(ffi.buffer(ggml.ggml_get_data(node), 4 * WIDTH * count), dtype=torch.float32).view(
        count, -1
    )


def from_transformers(positions: Tensor) -> Tensor:
    cos, sin = LlamaRotaryEmbedding(LlamaConfig())(torch.empty(1), positions[None])
    return torch.cat([cos[0, :, : WIDTH // 2], sin[0, :, : WIDTH // 2]], dim=1)


def from_posenc(positions: Tensor) -> Tensor:
    return torch.cat(posenc.fill_cos_sin(posenc.Rotary(WIDTH, base=BASE), positions), dim=1)


def plot_error() -> None:
    firsts = 2 ** torch.arange(3, 27)  # up to here, double is good to 1e-8
    positions = (firsts[:, None] * (1 + torch.arange(SAMPLES) / (7.1 * SAMPLES))).long().flatten()
    angles = positions.double()[:, None] * BASE ** (-torch.arange(0, WIDTH, 2).double() / WIDTH)
    truth = torch.cat([angles.cos(), angles.sin()], dim=1)
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes = figure.subplots()
    for label, source in [("ggml", from_ggml), ("transformers", from_transformers), ("posenc", from_posenc)]:
        axes.loglog(firsts, (source(positions) - truth).abs().view(len(firsts), -1).amax(1), ".-", label=label)
    axes.axhline(2**-23, color="grey", linestyle=":", label="posenc's bound")
    axes.set(xlabel="position", ylabel="worst error of cos or sin", title="Error against position: head of 128, f32")
    axes.legend()
    figure.savefig(IMAGES / "error.png", dpi=100)


def plot_table() -> None:
    table = torch.from_numpy(posenc.table(4096, 512))
    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    left.imshow(table[:256], aspect="auto", cmap="RdBu", vmin=-1, vmax=1)
    left.set(xlabel="channel", ylabel="position", title="The table, 256 x 512")
    right.semilogx(range(1, 4096), torch.cosine_similarity(table[:1], table[1:]))
    right.set(xlabel="distance between positions", ylabel="cosine similarity", title="Similarity against distance")
    figure.savefig(IMAGES / "table.png", dpi=100)


if __name__ == "__main__":
    plot_error()
    plot_table()
