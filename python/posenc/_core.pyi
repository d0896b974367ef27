from collections.abc import Sequence
from typing import Any, Literal


def version() -> str:
    """The library's version."""

def isas() -> dict[str, bool]:
    """Whether this CPU supports each compiled target."""

def active_isa() -> str:
    """The target that calls run on."""

def set_isa(name: str) -> None:
    """Chooses the target for the whole process."""

class Quantized:
    """
    int8 bytes that hold ggml's q8_0 or q4_0 blocks along their last dimension.
    """

    def __init__(self, bytes: Any, type: Literal["f32", "f16", "bf16", "f64", "i8", "i32", "i64", "q8_0", "q4_0"] = 'q8_0') -> None: ...

    @property
    def bytes(self) -> Any: ...

    @property
    def type(self) -> Literal["f32", "f16", "bf16", "f64", "i8", "i32", "i64", "q8_0", "q4_0"]: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class GridBlock:
    """A run of channels that encodes one axis of a grid."""

    def __init__(self, axis: int = 0, dim: int = 0) -> None: ...

    @property
    def axis(self) -> int: ...

    @property
    def dim(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class Sinusoid:
    """
    An additive encoding. Pair k turns at scale * base^(-(k + first_index) / denominator).
    """

    def __init__(self, dim: int, base: float = 10000.0, layout: Literal["sin_cos", "cos_sin", "sines_then_cosines", "cosines_then_sines"] = 'sin_cos', denominator: float = 0.0, first_index: int = 0, scale: float = 1.0, pad_odd: bool = False, offset: int = 0, zero_position: int | None = None, grid: Sequence[GridBlock] = []) -> None: ...

    @property
    def dim(self) -> int: ...

    @property
    def base(self) -> float: ...

    @property
    def layout(self) -> Literal["sin_cos", "cos_sin", "sines_then_cosines", "cosines_then_sines"]: ...

    @property
    def denominator(self) -> float: ...

    @property
    def first_index(self) -> int: ...

    @property
    def scale(self) -> float: ...

    @property
    def pad_odd(self) -> bool: ...

    @property
    def offset(self) -> int: ...

    @property
    def zero_position(self) -> int | None: ...

    @property
    def grid(self) -> list[GridBlock]: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

    @staticmethod
    def preset(name: str, dim: int) -> Sinusoid:
        """The table of a known model family, such as 'whisper'."""

class Scaling:
    """How a long-context model changes a Rotary's frequencies."""

    def __init__(self, schedule: Literal["none", "linear", "dynamic_ntk", "ntk_alpha", "yarn", "llama3", "longrope", "proportional"] = 'none', factor: float = 1.0, original_length: int = 0, length: int = 0, attention_factor: float = 0.0, beta_fast: float = 32.0, beta_slow: float = 1.0, truncate: bool = True, mscale: float = 0.0, mscale_all_dim: float = 0.0, low_freq_factor: float = 1.0, high_freq_factor: float = 4.0, short_factors: Sequence[float] = [], long_factors: Sequence[float] = [], fraction: float = 1.0) -> None: ...

    @property
    def schedule(self) -> Literal["none", "linear", "dynamic_ntk", "ntk_alpha", "yarn", "llama3", "longrope", "proportional"]: ...

    @property
    def factor(self) -> float: ...

    @property
    def original_length(self) -> int: ...

    @property
    def length(self) -> int: ...

    @property
    def attention_factor(self) -> float: ...

    @property
    def beta_fast(self) -> float: ...

    @property
    def beta_slow(self) -> float: ...

    @property
    def truncate(self) -> bool: ...

    @property
    def mscale(self) -> float: ...

    @property
    def mscale_all_dim(self) -> float: ...

    @property
    def low_freq_factor(self) -> float: ...

    @property
    def high_freq_factor(self) -> float: ...

    @property
    def short_factors(self) -> list[float]: ...

    @property
    def long_factors(self) -> list[float]: ...

    @property
    def fraction(self) -> float: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class Axes:
    """Which axis of the positions each pair follows."""

    def __init__(self, layout: Literal["none", "sectioned", "interleaved", "ernie", "axial", "pixtral", "listed"] = 'none', sections: Sequence[int] = [], pair_axes: Sequence[int] = []) -> None: ...

    @property
    def layout(self) -> Literal["none", "sectioned", "interleaved", "ernie", "axial", "pixtral", "listed"]: ...

    @property
    def sections(self) -> list[int]: ...

    @property
    def pair_axes(self) -> list[int]: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class QueryScale:
    """A factor on queries: 1 + beta * ln(1 + (position + offset) // period)."""

    def __init__(self, beta: float = 0.0, period: int = 1, offset: int = 0) -> None: ...

    @property
    def beta(self) -> float: ...

    @property
    def period(self) -> int: ...

    @property
    def offset(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

    def at(self, position: int) -> float:
        """The factor at this position."""

class Rotary:
    """
    A rotary encoding. Pair i turns at base^(-2i / rotary_dim), before scaling.
    """

    def __init__(self, head_dim: int, rotary_dim: int = 0, base: float = 10000.0, pairing: Literal["half", "adjacent", "deinterleave"] = 'half', span: Literal["leading", "trailing"] = 'leading', block_dim: int = 0, scaling: Scaling = ..., frequencies: Sequence[float] = [], divisors: Sequence[float] = [], axes: Axes = ..., reversed: bool = False, softmax_factor: float = 1.0, query_scale: QueryScale = ..., unrotated_query_scale: QueryScale = ...) -> None: ...

    @property
    def head_dim(self) -> int: ...

    @property
    def rotary_dim(self) -> int: ...

    @property
    def base(self) -> float: ...

    @property
    def pairing(self) -> Literal["half", "adjacent", "deinterleave"]: ...

    @property
    def span(self) -> Literal["leading", "trailing"]: ...

    @property
    def block_dim(self) -> int: ...

    @property
    def scaling(self) -> Scaling: ...

    @property
    def frequencies(self) -> list[float]: ...

    @property
    def divisors(self) -> list[float]: ...

    @property
    def axes(self) -> Axes: ...

    @property
    def reversed(self) -> bool: ...

    @property
    def softmax_factor(self) -> float: ...

    @property
    def query_scale(self) -> QueryScale: ...

    @property
    def unrotated_query_scale(self) -> QueryScale: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

    @property
    def scaled_frequencies(self) -> list[float]:
        """Radians per position for each pair, after scaling."""

    @property
    def magnitude(self) -> float:
        """It multiplies the rotated channels."""

class Alibi:
    """A bias of -slope[head] * |key position - query position|."""

    def __init__(self, heads: int, max_bias: float = 8.0, scale: float = 1.0) -> None: ...

    @property
    def heads(self) -> int: ...

    @property
    def max_bias(self) -> float: ...

    @property
    def scale(self) -> float: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class T5Bias:
    """
    A bias by buckets of distance. It copies its table, of [buckets, heads].
    """

    def __init__(self, table: Any, max_distance: int = 128, bidirectional: bool = False) -> None: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

class PositionTable:
    """A cached or learned table. Position p reads row p + offset."""

    def __init__(self, rows: Any, offset: int = 0) -> None: ...

    @property
    def rows(self) -> Any: ...

    @property
    def offset(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class LayerNorm:
    """gain * (x - mean) / sqrt(variance + epsilon) + bias, over each row."""

    def __init__(self, gain: Any | None = None, bias: Any | None = None, epsilon: float = 9.999999747378752e-06) -> None: ...

    @property
    def gain(self) -> Any | None: ...

    @property
    def bias(self) -> Any | None: ...

    @property
    def epsilon(self) -> float: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class Dropout:
    """
    Its mask is a function of (seed, sequence, token, channel), each with its offset.
    """

    def __init__(self, p: float, seed: int, sequence_offset: int = 0, token_offset: int = 0, channel_offset: int = 0) -> None: ...

    @property
    def p(self) -> float: ...

    @property
    def seed(self) -> int: ...

    @property
    def sequence_offset(self) -> int: ...

    @property
    def token_offset(self) -> int: ...

    @property
    def channel_offset(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

def fill_table(sinusoid: Sinusoid, positions: Any, *, out: Any | None = None, threads: int | None = None) -> Any:
    """Each position's row, as [tokens, dim] or [batch, tokens, dim]."""

def fill_cos_sin(rotary: Rotary, positions: Any, *, cos: Any | None = None, sin: Any | None = None, threads: int | None = None) -> tuple[Any, Any]:
    """
    The magnitude times cos and times sin, each as [tokens, pairs] or [batch, tokens, pairs].
    """

def encode(encoding: Sinusoid | PositionTable | None, positions: Any, x: Any, *, out: Any | None = None, combine: Literal["add", "multiply", "concat", "complex", "complex_planes"] = 'add', scale: float = 1.0, dropout: Dropout | None = None, threads: int | None = None) -> Any:
    """
    dropout(combine(scale * x, the encoding)). x is [tokens, channels] or [batch, tokens, channels].
    """

def embed(encoding: Sinusoid | PositionTable | None, positions: Any, weights: Any, ids: Any, *, out: Any | None = None, combine: Literal["add", "multiply", "concat", "complex", "complex_planes"] = 'add', scale: float = 1.0, row_scales: Any | None = None, type_table: Any | None = None, type_ids: Any | None = None, padding_id: int | None = None, norm: LayerNorm | None = None, frequencies: Any | None = None, phases: Any | None = None, dropout: Dropout | None = None, threads: int | None = None) -> Any:
    """
    A whole input layer: dropout(norm(combine(scale * weights[ids] + type_table[type_ids], the encoding))).
    """

def locate(sinusoid: Sinusoid, rows: Any, *, out: Any | None = None, limit: int = 0, confidence: Any | None = None, threads: int | None = None) -> Any:
    """
    The position of each noisy row of the table, or -1. `confidence` gets each row's cosine similarity with its own.
    """

class ReorderReport:
    """What reorder() found among the positions."""

    def __init__(self, duplicates: int = 0, gaps: int = 0, unplaced: int = 0) -> None: ...

    @property
    def duplicates(self) -> int: ...

    @property
    def gaps(self) -> int: ...

    @property
    def unplaced(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

def reorder(positions: Any, rows: Any, *, out: Any | None = None, order: Any | None = None) -> tuple[Any, ReorderReport]:
    """
    The rows sorted by position, stably, and a report. `order`, of int64, gets the row that each came from.
    """

class CosSinTable:
    """
    Tables of [length, pairs] that the caller keeps. Position p reads row p.
    """

    def __init__(self, cos: Any, sin: Any, pairing: Literal["half", "adjacent", "deinterleave"] = 'half', span: Literal["leading", "trailing"] = 'leading') -> None: ...

    @property
    def cos(self) -> Any: ...

    @property
    def sin(self) -> Any: ...

    @property
    def pairing(self) -> Literal["half", "adjacent", "deinterleave"]: ...

    @property
    def span(self) -> Literal["leading", "trailing"]: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class RmsNorm:
    """x / sqrt(mean(x^2) + epsilon) * (gain_offset + gain), over each head."""

    def __init__(self, gain: Any | None = None, epsilon: float = 9.999999974752427e-07, gain_offset: float = 0.0, order: Literal["before_rotation", "after_rotation"] = 'before_rotation') -> None: ...

    @property
    def gain(self) -> Any | None: ...

    @property
    def epsilon(self) -> float: ...

    @property
    def gain_offset(self) -> float: ...

    @property
    def order(self) -> Literal["before_rotation", "after_rotation"]: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

def rotate(encoding: Rotary | CosSinTable, positions: Any, x: Any, *, out: Any | None = None, heads_first: bool = False, inverse: bool = False, scale: float = 1.0, norm: RmsNorm | None = None, slots: Any | None = None, threads: int | None = None) -> Any:
    """
    Rotates x, of [batch, tokens, heads, head_dim], or with `heads_first` [batch, heads, tokens, head_dim].

    The batch may be left out. With `slots`, token t goes to row slots[t] of `out`, which has no batch.
    """

def rotate_qk(encoding: Rotary | CosSinTable, positions: Any, q: Any, k: Any, *, q_out: Any | None = None, k_out: Any | None = None, heads_first: bool = False, inverse: bool = False, q_scale: float = 1.0, k_scale: float = 1.0, q_norm: RmsNorm | None = None, k_norm: RmsNorm | None = None, k_slots: Any | None = None, threads: int | None = None) -> tuple[Any, Any]:
    """Two calls of rotate() that share their phases."""

def store(x: Any, *, out: Any | None = None, heads_first: bool = False, scale: float = 1.0, norm: RmsNorm | None = None, slots: Any | None = None, threads: int | None = None) -> Any:
    """
    rotate() without the rotation: it norms, converts or quantizes, and scatters.
    """

def shift(encoding: Rotary | Sinusoid, distances: Any, x: Any, *, out: Any | None = None, heads_first: bool = False, combine: Literal["add", "multiply", "concat", "complex", "complex_planes"] = 'add', frequencies: Any | None = None, ids: Any | None = None, threads: int | None = None) -> Any:
    """
    Moves rotated keys, or a sinusoid's rows, to other positions. One number is the distance of every token.
    """

def scores(encoding: Rotary | CosSinTable, key_positions: Any, queries: Any, keys: Any, *, out: Any | None = None, heads_first: bool = False, scale: float = 1.0, threads: int | None = None) -> Any:
    """
    scale * queries . rotate(keys), as [batch, queries, heads, keys]. The queries are already rotated.
    """

def add_bias(bias: Alibi | T5Bias, query_positions: Any, key_positions: Any, scores: Any, *, out: Any | None = None, heads_first: bool = False, threads: int | None = None) -> Any:
    """
    scores + bias. The scores are [batch, queries, heads, keys], or with `heads_first` as PyTorch has them.
    """

def attend(encoding: Rotary | CosSinTable | Alibi | T5Bias | None, query_positions: Any, key_positions: Any, queries: Any, keys: Any, values: Any, *, out: Any | None = None, heads_first: bool = False, scale: float | None = None, query_scale: QueryScale | None = None, causal: bool | None = None, window: int = 0, lengths: Any | None = None, mask: Any | None = None, soft_cap: float = 0.0, sinks: Any | None = None, threads: int | None = None) -> Any:
    """
    softmax(scale * q . k + bias + mask) . v for a few queries, where neither q nor k holds a position yet.

    The encoding is None for keys that are already rotated. It is causal unless a T5Bias is bidirectional.
    """

class PatchGrid:
    """An image or a video, counted in patches before any merging."""

    def __init__(self, frames: int = 1, rows: int = 0, columns: int = 0) -> None: ...

    @property
    def frames(self) -> int: ...

    @property
    def rows(self) -> int: ...

    @property
    def columns(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class PromptSpec:
    """How a model places a prompt's images and video."""

    def __init__(self, merge: int = 1, video_time: Literal["frames", "seconds", "stamped"] = 'frames', tokens_per_second: float = 0.0) -> None: ...

    @property
    def merge(self) -> int: ...

    @property
    def video_time(self) -> Literal["frames", "seconds", "stamped"]: ...

    @property
    def tokens_per_second(self) -> float: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class PromptRun:
    """Consecutive tokens of one kind."""

    def __init__(self, kind: Literal["text", "image", "video", "padding"] = 'text', tokens: int = 0, grid: PatchGrid = ..., seconds_per_frame: float = 0.0) -> None: ...

    @property
    def kind(self) -> Literal["text", "image", "video", "padding"]: ...

    @property
    def tokens(self) -> int: ...

    @property
    def grid(self) -> PatchGrid: ...

    @property
    def seconds_per_frame(self) -> float: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class PatchSpec:
    """The order and the coordinates of a vision tower's tokens."""

    def __init__(self, axes: Literal["row_column", "column_row", "frame_row_column"] = 'row_column', merge: int = 1, first: int = 0, extent: float = 0.0, leading_tokens: int = 0, trailing_tokens: int = 0) -> None: ...

    @property
    def axes(self) -> Literal["row_column", "column_row", "frame_row_column"]: ...

    @property
    def merge(self) -> int: ...

    @property
    def first(self) -> int: ...

    @property
    def extent(self) -> float: ...

    @property
    def leading_tokens(self) -> int: ...

    @property
    def trailing_tokens(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class ResizeSpec:
    """
    How a learned grid is resampled, in the terms of PyTorch's interpolate.
    """

    def __init__(self, filter: Literal["bilinear", "bicubic"] = 'bilinear', align_corners: bool = False, antialias: bool = False, merge: int = 1, leading_tokens: int = 0) -> None: ...

    @property
    def filter(self) -> Literal["bilinear", "bicubic"]: ...

    @property
    def align_corners(self) -> bool: ...

    @property
    def antialias(self) -> bool: ...

    @property
    def merge(self) -> int: ...

    @property
    def leading_tokens(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

def prompt_positions(spec: PromptSpec, runs: Sequence[PromptRun], *, out: Any | None = None, first: int = 0) -> tuple[Any, int]:
    """
    One sequence's M-RoPE ids, as [3, 1, tokens], and the offset of the tokens that are decoded after it.
    """

def patch_positions(spec: PatchSpec, grid: PatchGrid, *, out: Any | None = None) -> Any:
    """The positions of a vision tower's tokens, as [axes, 1, tokens]."""

def resize_grid(spec: ResizeSpec, source: PatchGrid, target: PatchGrid, rows: Any, *, out: Any | None = None, threads: int | None = None) -> Any:
    """Resamples a learned grid, of [leading tokens + patches, channels]."""

class LearnedTable:
    """The rows and the offset of a weight for a PositionTable."""

    def __init__(self, rows: int = 0, offset: int = 0) -> None: ...

    @property
    def rows(self) -> int: ...

    @property
    def offset(self) -> int: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class LearnedGrid:
    """The grid and the spec of a weight for resize_grid()."""

    def __init__(self, grid: PatchGrid = ..., resize: ResizeSpec = ...) -> None: ...

    @property
    def grid(self) -> PatchGrid: ...

    @property
    def resize(self) -> ResizeSpec: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class T5Buckets:
    """A T5Bias, but for its table, which is a weight."""

    def __init__(self, buckets: int = 0, heads: int = 0, max_distance: int = 0, bidirectional: bool = False, shared: bool = True) -> None: ...

    @property
    def buckets(self) -> int: ...

    @property
    def heads(self) -> int: ...

    @property
    def max_distance(self) -> int: ...

    @property
    def bidirectional(self) -> bool: ...

    @property
    def shared(self) -> bool: ...

    def __reduce__(self) -> tuple[Any, ...]: ...

    def __repr__(self) -> str: ...

class InputLayer:
    """
    What is added to the embeddings: at most one of a sinusoid, a table and a grid.
    """

    @property
    def sinusoid(self) -> Sinusoid | None: ...

    @property
    def table(self) -> LearnedTable | None: ...

    @property
    def grid(self) -> LearnedGrid | None: ...

    @property
    def padding_id(self) -> int | None: ...

class LayerScheme:
    """Layers that treat positions alike."""

    @property
    def layers(self) -> list[int]: ...

    @property
    def attends(self) -> bool: ...

    @property
    def rotary(self) -> Rotary | None: ...

    @property
    def alibi(self) -> Alibi | None: ...

    @property
    def t5(self) -> T5Buckets | None: ...

    @property
    def causal(self) -> bool: ...

    @property
    def window(self) -> int: ...

    @property
    def chunk(self) -> int: ...

    @property
    def query_scale(self) -> QueryScale: ...

class Stack:
    """
    An input layer and the layers after it: a text model, an encoder, a tower, a codec.
    """

    @property
    def path(self) -> str: ...

    @property
    def model_type(self) -> str: ...

    @property
    def is_encoder(self) -> bool: ...

    @property
    def first_position(self) -> int: ...

    @property
    def skips_masked(self) -> bool: ...

    @property
    def patches(self) -> PatchSpec | None: ...

    @property
    def input(self) -> InputLayer: ...

    @property
    def groups(self) -> list[LayerScheme]: ...

    @property
    def layer_count(self) -> int: ...

    def layer(self, index: int) -> LayerScheme:
        """The group that this layer is in."""

class PositionalScheme:
    """
    All that a config.json says of positions. The first stack is the text model.
    """

    @property
    def stacks(self) -> list[Stack]: ...

    @property
    def prompt(self) -> PromptSpec | None: ...

    @property
    def left_out(self) -> list[str]: ...

    @property
    def notes(self) -> list[str]: ...

    @property
    def vision(self) -> Stack | None: ...

def parse_positional_scheme(json: str | bytes, *, layer: int | None = None, length: int | None = None, family: str = '') -> PositionalScheme:
    """
    Reads the text of a config.json. Some schedules need the sequence's `length`.
    """

def parse_rotary_config(json: str | bytes, *, layer: int | None = None, length: int | None = None, family: str = '') -> Rotary | None:
    """
    The text model's rotary encoding, or None. It needs a `layer` where layers differ.
    """
