"""Writes a decoder as a GGUF file that llama.cpp runs, with random weights unless some are given."""

from dataclasses import dataclass, field
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray


@dataclass
class Model:
    architecture: str
    layers: int
    width: int
    hidden: int
    heads: int
    key_heads: int
    head_dim: int
    vocabulary: int
    metadata: dict[str, int | float | str] = field(default_factory=dict)  # without the architecture's prefix
    frequency_factors: bool = False
    weights: dict[str, NDArray[np.float32]] = field(default_factory=dict)

    def block_shapes(self) -> dict[str, tuple[int, ...]]:
        width, queries, keys = self.width, self.heads * self.head_dim, self.key_heads * self.head_dim
        shapes: dict[str, tuple[int, ...]] = {
            "attn_norm.weight": (width,),
            "attn_q.weight": (queries, width),
            "attn_k.weight": (keys, width),
            "attn_v.weight": (keys, width),
            "attn_output.weight": (width, queries),
            "ffn_norm.weight": (width,),
            "ffn_gate.weight": (self.hidden, width),
            "ffn_up.weight": (self.hidden, width),
            "ffn_down.weight": (width, self.hidden),
        }
        if self.architecture == "qwen2":
            shapes |= {"attn_q.bias": (queries,), "attn_k.bias": (keys,), "attn_v.bias": (keys,)}
        if self.architecture in ("qwen3", "gemma3"):
            shapes |= {"attn_q_norm.weight": (self.head_dim,), "attn_k_norm.weight": (self.head_dim,)}
        if self.architecture in ("gemma2", "gemma3"):
            shapes |= {"post_attention_norm.weight": (width,), "post_ffw_norm.weight": (width,)}
        return shapes

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The output shares the embedding's weights."""
        shapes = {"token_embd.weight": (self.vocabulary, self.width), "output_norm.weight": (self.width,)}
        factors = {"rope_freqs.weight": (self.head_dim // 2,)} if self.frequency_factors else {}
        blocks = {f"blk.{i}.{name}": shape for i in range(self.layers) for name, shape in self.block_shapes().items()}
        return {**shapes, **factors, **blocks}

    def write(self, path: Path, q4_0: bool = False) -> Path:
        writer = gguf.GGUFWriter(path, self.architecture)
        writer.add_tokenizer_model("no_vocab")
        sizes = {
            "context_length": 32768,
            "block_count": self.layers,
            "embedding_length": self.width,
            "feed_forward_length": self.hidden,
            "vocab_size": self.vocabulary,
            "attention.head_count": self.heads,
            "attention.head_count_kv": self.key_heads,
            "attention.key_length": self.head_dim,
            "attention.value_length": self.head_dim,
            "attention.layer_norm_rms_epsilon": 1e-5,
        }
        types = {int: gguf.GGUFValueType.UINT32, float: gguf.GGUFValueType.FLOAT32, str: gguf.GGUFValueType.STRING}
        for key, value in (sizes | self.metadata).items():
            writer.add_key_value(f"{self.architecture}.{key}", value, types[type(value)])
        random = np.random.default_rng(0)
        for name, shape in self.shapes().items():
            if self.weights:
                writer.add_tensor(name, self.weights[name])
            elif len(shape) == 1:
                writer.add_tensor(name, random.uniform(1, 1.5, shape).astype(np.float32))
            else:  # quantizing takes long, so a large matrix repeats its first rows
                rows = random.normal(0, shape[1] ** -0.5, (min(shape[0], 256), shape[1])).astype(np.float32)
                kind = gguf.GGMLQuantizationType.Q4_0 if q4_0 else gguf.GGMLQuantizationType.F32
                stored = gguf.quantize(rows, kind)
                writer.add_tensor(name, np.resize(stored, (shape[0], stored.shape[1])), raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        return path
