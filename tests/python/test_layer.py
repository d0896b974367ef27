"""posenc.torch.PositionalEncoding, against the usual module of that name."""

import copy
import math
import pickle

import pytest
import torch
from torch.testing import assert_close

from posenc.torch import PositionalEncoding


@pytest.fixture(autouse=True)
def with_gradients(seeded_and_without_gradients):
    with torch.enable_grad():
        yield


def usual_table(length, width, base=10000):
    angles = torch.arange(length)[:, None] * torch.exp(torch.arange(0, width, 2) * (-math.log(base) / width))
    return torch.stack([angles.sin(), angles.cos()], dim=-1).view(1, length, width)


def seeded(layer):
    def run(x):
        torch.manual_seed(5)
        return layer(x)

    return run


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_eval_adds_the_table(dtype):
    x = torch.randn(2, 64, 20).to(dtype).transpose(1, 2)  # its channels are not contiguous
    layer = PositionalEncoding(64, 0.5).eval()
    assert_close(layer(x), (x + usual_table(20, 64)).to(dtype))
    assert torch.equal(layer(x[0]), layer(x)[0])


def test_there_is_no_maximum_length_unless_one_is_given():
    last = PositionalEncoding(2, 0)(torch.zeros(1, 100_001, 2))[0, -1]
    assert_close(last, torch.tensor([math.sin(100_000), math.cos(100_000)]))
    with pytest.raises(ValueError, match="max_len is 5"):
        PositionalEncoding(2, 0, 5)(torch.zeros(1, 6, 2))


def test_each_call_draws_a_new_mask_from_torchs_generator():
    layer, x = PositionalEncoding(64, 0.25), torch.full((8, 100, 64), 3.0)
    first, second = seeded(layer)(x), layer(x)
    assert torch.equal(seeded(layer)(x), first)
    assert (first == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(0.25**2, abs=0.01)
    assert_close(first, (first != 0) * (x + usual_table(100, 64)) / 0.75, atol=2e-5, rtol=0)


@pytest.mark.filterwarnings("ignore:Input #.* double precision")
@pytest.mark.parametrize("p", [0, 0.3, 1])
def test_gradients(p):
    """The layer is linear, so a step of 1 is as right as a small one, and f32 can measure it."""
    run, x = seeded(PositionalEncoding(6, p)), torch.randn(2, 3, 6, requires_grad=True)
    assert torch.autograd.gradcheck(run, x, eps=1, atol=1e-5)
    assert torch.autograd.gradgradcheck(run, x, eps=1, atol=1e-5)


def test_a_gradient_that_is_broadcast():
    x = torch.full((2, 9, 8), 3.0, requires_grad=True)
    out = PositionalEncoding(8, 0.5)(x)
    out.sum().backward()
    assert torch.equal(x.grad, 2.0 * (out != 0))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_it_loads_the_usual_modules_checkpoint(dtype):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), PositionalEncoding(512))
    checkpoint = model.state_dict() | {"1.pe": usual_table(5000, 512).to(dtype)}
    assert model.load_state_dict(checkpoint) == ([], [])
    assert "1.pe" in checkpoint


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (usual_table(50, 16, base=1000), "differs from the sinusoid"),
        (usual_table(50, 16) + 1e-3, "differs from the sinusoid"),
        (usual_table(50, 16) * math.nan, "differs from the sinusoid"),
        (usual_table(50, 8), "has the shape"),
        (usual_table(50, 16).transpose(0, 1), "batch first"),
    ],
)
def test_a_checkpoint_with_another_table_is_refused(table, words):
    with pytest.raises(RuntimeError, match=words):
        PositionalEncoding(16).load_state_dict({"pe": table}, strict=False)


def test_copies():
    layer, x = PositionalEncoding(8, 0.5, 9), torch.randn(2, 9, 8)
    for each in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert torch.equal(seeded(each)(x), seeded(layer)(x))


def test_it_compiles_as_one_graph_and_trains():
    layer = PositionalEncoding(8, 0.5)
    compiled = torch.compile(lambda x: 2 * layer(x), fullgraph=True, dynamic=True)
    masks = []
    for tokens in (40, 40, 50):
        x = torch.full((2, tokens, 8), 3.0, requires_grad=True)
        out = compiled(x)
        out.sum().backward()
        masks.append(out != 0)
        assert torch.equal(x.grad, 4.0 * masks[-1])
        assert_close(out, x.grad * (x + usual_table(tokens, 8)), atol=1e-4, rtol=0)
    assert not torch.equal(masks[0], masks[1])


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (torch.zeros(1, 2, 8, device="meta"), "is on the device meta; posenc runs on the CPU"),
        (torch.zeros(1, 2, 9), r"it must be \[batch, tokens, 8\]"),
        (torch.zeros(1, 2, 8, dtype=torch.float64), "f64"),
    ],
)
def test_bad_input(x, words):
    with pytest.raises(ValueError, match=words):
        PositionalEncoding(8)(x)
