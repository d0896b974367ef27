"""posenc's C interface over torch tensors, for the parity tests and the PyTorch timings.

POSENC_BUILD names the build directory. Fields and constants have their names in posenc/c_api.h.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from cffi import FFI

BUILD = Path(os.environ["POSENC_BUILD"]).resolve()
_HEADER = (Path(__file__).parents[2] / "include/posenc/c_api.h").read_text()
_TYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64, torch.int8, torch.int32, torch.int64]

Position = int | torch.Tensor
Positions = Position | tuple[Position, Position] | None  # two are the queries' and the keys'

ffi = FFI()
ffi.cdef(re.sub(r'^#(.*\\\n)*.*|^extern "C" \{|^\}$|POSENC_API', "", _HEADER, flags=re.MULTILINE))
c = ffi.dlopen(str(BUILD / "lib/libposenc.so"))


class Refused(Exception):
    def __init__(self, status: Any) -> None:
        super().__init__(ffi.string(status.message).decode())
        self.code = status.code


def check(status: Any) -> None:
    if status.code != c.POSENC_OK:
        raise Refused(status)


def view(tensor: torch.Tensor) -> Any:
    data = ffi.cast("void*", tensor.data_ptr())
    return c.posenc_make_view(data, _TYPES.index(tensor.dtype), tensor.dim(), tensor.shape, tensor.stride())


def struct(name: str, *init_arguments: Any, **fields: Any) -> Any:
    made = ffi.new(f"posenc_{name}*")
    getattr(c, f"posenc_{name}_init_sized")(made, ffi.sizeof(made[0]), *init_arguments)
    for field, value in fields.items():
        setattr(made, field, view(value) if isinstance(value, torch.Tensor) else value)
    return made


def _create(kind: str, create: Callable[[Any], Any]) -> Any:
    handle = ffi.new(f"posenc_{kind}**")
    check(create(handle))
    return ffi.gc(handle[0], getattr(c, f"posenc_{kind}_destroy"))


def sinusoid(dim: int, preset: str = "transformer") -> Any:
    spec = struct("sinusoid_spec")
    check(c.posenc_sinusoid_preset(preset.encode(), dim, spec))
    return _create("sinusoid", lambda handle: c.posenc_sinusoid_create(spec, handle))


def rotary(sections: tuple[int, ...] = (), **fields: Any) -> Any:
    lists = {name: ffi.new("double[]", value) for name, value in fields.items() if isinstance(value, list)}
    spec = struct("rotary_spec", section_count=len(sections), sections=sections, **(fields | lists))
    return _create("rotary", lambda handle: c.posenc_rotary_create(spec, handle))


def rotary_from_config(text: str, layer: int = -1, length: int = 0) -> Any:
    data = text.encode()
    return _create("rotary", lambda out: c.posenc_rotary_from_config(data, len(data), layer, length, ffi.NULL, out))


def scheme_from_config(text: str, length: int = 0) -> Any:
    data = text.encode()
    return _create("scheme", lambda out: c.posenc_scheme_from_config(data, len(data), length, ffi.NULL, out))


def alibi(heads: int, max_bias: float = 8, scale: float = 1) -> Any:
    return _create("bias", lambda handle: c.posenc_alibi_create(heads, max_bias, scale, handle))


def t5_bias(table: torch.Tensor, max_distance: int, bidirectional: bool) -> Any:
    pointer = ffi.new("posenc_view*", view(table))
    return _create("bias", lambda handle: c.posenc_t5_bias_create(pointer, max_distance, bidirectional, handle))


def _encoding(verb: str, given: Any) -> list[Any]:
    """From a handle, or a dict of the fields of borrowed tables; an empty one means no encoding. The argument comes
    first, and then what it points to."""
    if verb == "attend":
        if ffi.typeof(given).cname == "posenc_bias *":
            return [struct("attend_encoding", bias=given)]
        turns = struct("rotary_encoding", given)
        return [struct("attend_encoding", rotary=turns), turns]
    kind = {"encode": "row", "embed": "row", "rotate": "rotary", "scores": "rotary"}.get(verb)
    if kind is None:
        return [given]
    if isinstance(given, dict):
        return [struct(f"{kind}_encoding", ffi.NULL, **(given or {"none": 1}))]
    return [struct(f"{kind}_encoding", given)]


def _positions(given: Position) -> Any:
    """The first position, or an array; one of three dimensions has axes."""
    if isinstance(given, int):
        return c.posenc_starting_at(given)
    return (c.posenc_positions_axes if given.dim() == 3 else c.posenc_positions_of)(view(given))


def bind(verb: str, encoding: Any, positions: Positions, *tensors: torch.Tensor, **options: Any) -> Callable[[], None]:
    """The call posenc_<verb>(encoding, positions, tensors..., options), with its arguments made ahead of time."""
    structs = _encoding(verb, encoding)
    each = positions if isinstance(positions, tuple) else () if positions is None else (positions,)
    arguments = [structs[0], *(ffi.new("posenc_positions*", _positions(given)) for given in each)]
    arguments += [ffi.new("posenc_view*", view(tensor)) for tensor in tensors]
    kind = "table" if "table" in verb else "shift" if "shift" in verb else verb
    arguments.append(struct(f"{kind}_options", **options))
    function = getattr(c, f"posenc_{verb}")

    def run(_borrowed: object = (encoding, structs, positions, tensors, options)) -> None:
        check(function(*arguments))

    return run


def call(verb: str, encoding: Any, positions: Positions, *tensors: torch.Tensor, **options: Any) -> Any:
    """Runs the call, and returns its last tensor."""
    bind(verb, encoding, positions, *tensors, **options)()
    return tensors[-1]


def bind_resize(
    spec: Any, source: Sequence[int], target: Sequence[int], x: torch.Tensor, out: torch.Tensor, **options: Any
) -> Callable[[], None]:
    """posenc_resize_grid, with its arguments made ahead of time. A grid is (frames, rows, columns)."""
    grids = [ffi.new("posenc_patch_grid*", tuple(grid)) for grid in (source, target)]
    views = [ffi.new("posenc_view*", view(tensor)) for tensor in (x, out)]
    arguments = [spec, *grids, *views, struct("resize_options", **options)]

    def run(_borrowed: object = (x, out)) -> None:
        check(c.posenc_resize_grid(*arguments))

    return run
