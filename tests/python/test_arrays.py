"""How the package takes arrays, makes outputs and refuses. tests/parity has each verb's numbers."""

import copy
import inspect
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import posenc

ROPE, SINUSOID = posenc.Rotary(32), posenc.Sinusoid(32)
X = np.random.default_rng(0).normal(size=(2, 5, 3, 32)).astype(np.float32)


def turned(x, first):
    """As complex numbers, in f64."""
    angles = (first + np.arange(x.shape[-3]))[:, None, None] * 1e4 ** -(np.arange(16) / 16)
    pairs = (x[..., :16] + 1j * x[..., 16:]) * np.exp(1j * angles)
    return np.concatenate([pairs.real, pairs.imag], -1).astype(np.float32)


def python(code):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_table():
    assert_close(posenc.table(3, 2, start=5), np.float32([[np.sin(p), np.cos(p)] for p in (5, 6, 7)]))
    assert posenc.table(256, 512, preset="whisper", dtype=np.float16).dtype == np.float16
    assert np.array_equal(posenc.fill_table(SINUSOID, range(4)), posenc.table(4, 32))
    cos, sin = posenc.fill_cos_sin(ROPE, torch.arange(6).view(2, 3))
    assert_close(torch.atan2(sin, cos)[0, :, 0], torch.arange(3.0))


@pytest.mark.parametrize(
    "positions",
    [7, 7.0, np.int32(7), range(7, 12), [7, 8, 9, 10, 11], np.arange(7, 12), torch.arange(7.0, 12).expand(2, 5)],
    ids=lambda positions: type(positions).__name__,
)
def test_forms_of_positions(positions):
    assert_close(posenc.rotate(ROPE, positions, X), turned(X, 7))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_the_output_is_like_the_input(dtype):
    x = torch.from_numpy(X).to(dtype)
    assert_close(posenc.rotate(ROPE, 3, x), torch.from_numpy(turned(x.float().numpy(), 3)).to(dtype))


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_a_strided_view_is_rotated_where_it_lies(wrap):
    whole = X.copy()
    part = wrap(whole[:, 1:4, ::2])
    assert posenc.rotate(ROPE, 1, part, out=part) is part
    assert_close(whole[:, 1:4, ::2], turned(X[:, 1:4, ::2], 1))
    assert np.array_equal(whole[:, :, 1], X[:, :, 1])


def test_heads_first_is_stated():
    square = X[:, :3]
    swapped = posenc.rotate(ROPE, 0, square.swapaxes(1, 2), heads_first=True)
    assert_close(swapped.swapaxes(1, 2), turned(square, 0))
    assert not np.allclose(posenc.rotate(ROPE, 0, square.swapaxes(1, 2)), swapped)


@pytest.mark.parametrize(
    ("combine", "dim", "shape"),
    [
        ("multiply", 32, (5, 32)),
        ("concat", 6, (5, 38)),
        ("complex", 64, (5, 64)),
        ("complex_planes", 64, (2, 1, 5, 32)),
    ],
)
def test_shapes_of_new_outputs(combine, dim, shape):
    assert posenc.encode(posenc.Sinusoid(dim), 0, X[0, :, 0], combine=combine).shape == shape
    assert posenc.embed(posenc.Sinusoid(dim), 0, X[0, :, 0], [4, 3, 2, 1, 0], combine=combine).shape == shape


def test_a_quantized_cache():
    cache = posenc.Quantized(np.zeros((2, 5, 3, 34), np.int8), "q8_0")
    posenc.store(X, out=cache)
    decoded = cache.bytes[..., 2:] * cache.bytes[..., :2].copy().view(np.float16).astype(np.float32)
    assert_close(decoded, X, atol=np.abs(X).max() / 200, rtol=0)
    assert_close(posenc.attend(ROPE, 0, 0, X, cache, cache), posenc.attend(ROPE, 0, 0, X, decoded, decoded))


def test_slots_and_shift():
    cache = np.zeros((9, 3, 32), np.float32)
    posenc.rotate(ROPE, 10, X[0], out=cache, slots=[8, 7, 6, 5, 4])
    assert_close(posenc.shift(ROPE, -10, cache)[:3:-1].copy(), turned(X[0], 0))


def test_locate_and_reorder():
    order = np.array([3, 0, 4, 1, 2])
    found = posenc.locate(SINUSOID, posenc.table(5, 32)[order], limit=100)
    rows, report = posenc.reorder(found, X[0, :, 0][order])
    assert np.array_equal(rows, X[0, :, 0])
    assert (report.duplicates, report.gaps, report.unplaced) == (0, 0, 0)


READ_ONLY = np.broadcast_to(X, X.shape)
REFUSALS = [
    (lambda: posenc.Rotary(7), "rotary_dim is 7"),
    (lambda: posenc.parse_rotary_config(b'{"model_type": "llama", "rope_theta": -1}'), "rope_theta is -1"),
    (lambda: posenc.rotate(ROPE, 2**31, X), "positions"),
    (lambda: posenc.rotate(ROPE, 2**70, X), "cannot fit"),
    (lambda: posenc.rotate(ROPE, 0, X[..., :16]), "16 channels"),
    (lambda: posenc.rotate(ROPE, 0, X[:, ::-1]), "stride"),
    (lambda: posenc.rotate(ROPE, 0, np.asfortranarray(X)), "contiguous|stride"),
    (lambda: posenc.rotate(ROPE, 0, X.astype(">f4")), "byte order"),
    (lambda: posenc.rotate(ROPE, 0, torch.zeros(1, 1, 32, dtype=torch.bool)), "torch.bool"),
    (lambda: posenc.store(np.frombuffer(bytes(9), np.float32, offset=1).reshape(1, 1, 2)), "clone it once"),
    (lambda: posenc.rotate(ROPE, 0, X[None]), "5 dimensions"),
    (lambda: posenc.rotate(ROPE, 0, X, out=READ_ONLY), "out is read-only"),
    (lambda: posenc.rotate(ROPE, 0, X[:, :4], out=X[:, 1:]), "overlap"),
    (lambda: posenc.rotate(ROPE, 0, X, slots=range(5)), "give the cache"),
    (lambda: posenc.rotate(ROPE, 0, X, threads=0), "thread"),
    (lambda: posenc.store(X, out=posenc.Quantized(np.zeros((2, 5, 3, 32), np.int8))), "whole blocks"),
    (lambda: posenc.fill_table(SINUSOID, 5), "give `out`"),
    (lambda: posenc.patch_positions(posenc.PatchSpec(), posenc.PatchGrid(2**40, 2**40, 2**40)), "frames"),
]


@pytest.mark.parametrize(("call", "words"), REFUSALS, ids=[words for _, words in REFUSALS])
def test_a_refusal_is_a_value_error(call, words):
    before = X.copy()
    with pytest.raises(ValueError, match=words):
        call()
    assert np.array_equal(X, before)


@pytest.mark.parametrize(
    "call",
    [
        lambda: posenc.rotate(ROPE, 0, X, out=X.tolist()),
        lambda: posenc.rotate(ROPE, 0, X, head_first=True),
        lambda: posenc.rotate(SINUSOID, 0, X),
        lambda: posenc.Rotary(8, pairing="interleaved"),
    ],
)
def test_a_wrong_kind_of_argument_is_a_type_error(call):
    with pytest.raises(TypeError):
        call()


def test_autograd_is_never_misled():
    with torch.enable_grad():
        weight, x = torch.ones((), requires_grad=True), torch.from_numpy(X.copy())
        product = weight * x
        with pytest.raises(ValueError, match="requires a gradient"):
            posenc.rotate(ROPE, 0, product)
        posenc.rotate(ROPE, 0, x, out=x)
        with pytest.raises(RuntimeError, match="inplace"):
            product.sum().backward()


def test_encodings_pickle():
    scaled = posenc.Rotary(8, scaling=posenc.Scaling("yarn", 4, 64), axes=posenc.Axes("sectioned", [2, 1, 1]))
    for each in (scaled, posenc.Sinusoid.preset("mae", 8), posenc.Alibi(3, scale=0.5)):
        assert repr(pickle.loads(pickle.dumps(each))) == repr(each) == repr(copy.deepcopy(each))
    bias = pickle.loads(pickle.dumps(posenc.T5Bias(X[0, :4, 0], max_distance=9)))
    assert np.array_equal(posenc.add_bias(bias, 1, 0, np.zeros((1, 32, 2), np.float32))[0].T, X[0, 1::-1, 0])


def test_a_large_call_lets_other_threads_run():
    """With the GIL held, the counter could not move: nothing else here lets go of it."""
    x, count, stop = np.zeros((4096, 64, 32), np.float32), [0], threading.Event()

    def counter():
        while not stop.wait(1e-4):
            count[0] += 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=counter)
    try:
        thread.start()
        before = count[0]
        moved = any(posenc.rotate(ROPE, 0, x, out=x, threads=1) is x and count[0] > before for _ in range(1000))
    finally:
        stop.set()
        sys.setswitchinterval(interval)
    assert moved


@pytest.mark.parametrize("modules", ["posenc, torch", "torch, posenc"])
def test_it_follows_torchs_threads_whichever_came_first(modules):
    added = python(f"""
import os, numpy, {modules}
x, threads = numpy.zeros((4096, 64, 32), "f"), lambda: len(os.listdir("/proc/self/task"))
torch.set_num_threads(1)
before = threads()
posenc.rotate(posenc.Rotary(32), 0, x, out=x)
print(threads() - before)
torch.set_num_threads(5)
before = threads()
posenc.rotate(posenc.Rotary(32), 0, x, out=x)
print(threads() - before)""")
    assert added == ["0", "4"]


def test_it_imports_neither_torch_nor_transformers_unasked():
    code = (
        "import sys, posenc; print('torch' in sys.modules); import posenc.torch; print('transformers' in sys.modules)"
    )
    assert python(code) == ["False", "False"]


class Rotated(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return posenc.rotate(ROPE, index, torch.ones(4096, 16, 32), threads=2)[:5]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_in_a_data_loaders_workers(start):
    here = Rotated()[1]  # OpenMP's threads now exist, and a forked child lacks them
    loader = torch.utils.data.DataLoader(Rotated(), num_workers=1, multiprocessing_context=start, timeout=60)
    assert torch.equal(list(loader)[1][0], here)


def test_the_stubs_are_current_and_everything_has_a_docstring(tmp_path):
    made = tmp_path / "_core.pyi"
    subprocess.run([sys.executable, "-m", "nanobind.stubgen", "-q", "-m", "posenc._core", "-o", made], check=True)
    assert made.read_text() == (Path(__file__).parents[2] / "python/posenc/_core.pyi").read_text()
    for name, each in inspect.getmembers(posenc._core, callable):
        assert name.startswith("_") or each.__doc__.endswith("."), name
