"""Lets transformers' own cache layers grow in place, where they would copy all of themselves for each token."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor
from transformers.cache_utils import Cache, DynamicLayer, DynamicSlidingWindowLayer

_LEAST_SPARE_TOKENS = 64


@dataclass
class Room:
    """Buffers of [batch, heads, capacity, head_dim], of which a layer's keys and values are the rows before `end`.

    Rows are only ever added, so earlier views stay right. A layer that was reordered, cropped or copied no longer has
    the views that were last made here, and moves to a new room.
    """

    keys: Tensor
    values: Tensor
    end: int
    shown: tuple[Tensor, Tensor] | None = None

    def takes(self, layer: Any, like: Tensor) -> bool:
        batch, _, capacity, _ = self.keys.shape
        is_current = self.shown is not None and self.shown[0] is layer.keys and self.shown[1] is layer.values
        fits = self.end + like.shape[2] <= capacity and batch == like.shape[0] and self.keys.dtype == like.dtype
        return is_current and fits and (like.is_inference() or not self.keys.is_inference())


def growing_layer(cache: Cache, index: int) -> Any:
    """None for a layer of another kind, which must do its own update."""
    if cache.offloading or type(cache).update is not Cache.update:
        return None
    if cache.layer_class_to_replicate is not None and index == len(cache.layers):
        cache.layers.append(cache.layer_class_to_replicate())
    layer = cache.layers[index] if index < len(cache.layers) else None
    return layer if type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) else None


def make_room(layer: Any, like: Tensor) -> tuple[Room, int]:
    """Room for as many more tokens as `like` has, and the number that the layer holds."""
    batch, heads, tokens, width = like.shape
    room: Room | None = layer.__dict__.get("posenc_room")
    if room is not None and room.takes(layer, like):
        return room, layer.keys.shape[2]
    if not layer.is_initialized:
        layer.lazy_initialization(like, like)
    held = layer.keys.shape[2] if layer.keys.numel() else 0
    if held and len(layer.keys) != batch:
        raise ValueError(f"the cache has {len(layer.keys)} sequences, and the input has {batch}")
    capacity = held + tokens + max(_LEAST_SPARE_TOKENS, (held + tokens) // 4)
    keys, values = (like.new_empty(batch, heads, capacity, width) for _ in range(2))
    room = layer.posenc_room = Room(keys, values, end=held)
    if held:
        room.keys[:, :, :held] = layer.keys
        room.values[:, :, :held] = layer.values
    return room, held


def show(layer: Any, room: Room, held: int, added: int) -> tuple[Tensor, Tensor]:
    """Adds the rows that were written after the end. Returns what the layer's own update() would."""
    first, count = room.end - held, held + added
    room.end += added
    seen = room.shown = room.keys.narrow(2, first, count), room.values.narrow(2, first, count)
    if layer.is_sliding:
        layer.cumulative_length += added
        if not layer.record_past and count >= layer.sliding_window:
            room.shown = seen[0][:, :, 1 - layer.sliding_window :], seen[1][:, :, 1 - layer.sliding_window :]
    layer.keys, layer.values = room.shown
    return seen
