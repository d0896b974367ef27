"""The onnx package's RotaryEmbedding cases, through posenc.rotate and through a session with the custom ops."""

import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import pytest
import torch
from onnx import helper, numpy_helper

import posenc
from build_directory import BUILD

LIBRARY = BUILD / "lib/libposenc_onnxruntime.so"
FOLDERS = sorted((Path(onnx.__file__).parent / "backend/test/data/node").glob("test_rotary_embedding*"))
CASES = [folder for folder in FOLDERS if not folder.name.endswith("_expanded")]
RANDOM = np.random.default_rng(0)


def session(model, on_posenc=True):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2
    options.log_severity_level = 4
    if on_posenc:
        options.register_custom_ops_library(str(LIBRARY))
    return ort.InferenceSession(model.SerializeToString(), options)


def model_of(nodes, inputs, output_type):
    described = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    result = helper.make_tensor_value_info("y", helper.np_dtype_to_tensor_dtype(np.dtype(output_type)), None)
    opsets = [helper.make_opsetid("", 23), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(
        helper.make_graph(nodes, "graph", described, [result]), opset_imports=opsets, ir_version=11
    )


def rotation(domain, source="x", target="y", **attributes):
    names = [source, "ids", "cos", "sin"] if domain else [source, "cos", "sin", "ids"]
    return helper.make_node("RotaryEmbedding", names, [target], domain=domain, **attributes)


def inputs_of(shape, dtype, pairs):
    angles = RANDOM.uniform(0, 7, (600, pairs))
    tables = {"cos": np.cos(angles).astype(dtype), "sin": np.sin(angles).astype(dtype)}
    return {
        "x": RANDOM.uniform(-1, 1, shape).astype(dtype),
        "ids": RANDOM.integers(600, size=(shape[0], shape[-2])),
        **tables,
    }


def assert_as_built_in(model, inputs, tolerance):
    ours, theirs = (session(model, on_posenc).run(None, inputs)[0] for on_posenc in (True, False))
    np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)


def assert_our_kernel_refuses(model, inputs):
    """Only posenc's kernel has this message, so it also shows which kernel runs."""
    bad = inputs | {"ids": np.full_like(inputs["ids"], 600)}
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument, match=r"posenc: positions\S+ is 600"):
        session(model).run(None, bad)


def test_there_are_eight_cases():
    assert len(CASES) == 8


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_onnx_case(folder):
    model = onnx.load(folder / "model.onnx")
    *arrays, expected = (
        numpy_helper.to_array(onnx.load_tensor(p)) for p in sorted(folder.glob("test_data_set_0/*.pb"))
    )
    attributes = {attribute.name: attribute.i for attribute in model.graph.node[0].attribute}
    x, cos, sin, *ids = map(torch.tensor, arrays)
    heads = x if x.dim() == 4 else x.unflatten(-1, (attributes["num_heads"], -1))
    positions = ids[0] if ids else torch.arange(cos.shape[0] * cos.shape[1]).view(cos.shape[:2])
    pairing = "adjacent" if attributes.get("interleaved") else "half"
    tables = posenc.CosSinTable(cos.flatten(0, -2), sin.flatten(0, -2), pairing)
    y = posenc.rotate(tables, positions, heads, heads_first=x.dim() == 4).view_as(x)
    np.testing.assert_allclose(y, expected, atol=5e-7, rtol=0)

    feed = {described.name: array for described, array in zip(model.graph.input, arrays, strict=True)}
    np.testing.assert_array_equal(session(model).run(None, feed)[0], y)


@pytest.mark.parametrize("domain", ["", "com.microsoft"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 5e-7), (np.float16, 2e-3)])
@pytest.mark.parametrize("shape", [(2, 5, 256), (2, 4, 5, 64), (1, 500, 1024), (1, 16, 500, 64)])
@pytest.mark.parametrize("attributes", [{}, {"interleaved": 1, "rotary_embedding_dim": 40}])
def test_as_the_built_in_op(domain, dtype, tolerance, shape, attributes):
    inputs = inputs_of(shape, dtype, attributes.get("rotary_embedding_dim", 64) // 2)
    heads = shape[1] if len(shape) == 4 else shape[2] // 64
    model = model_of([rotation(domain, num_heads=heads, **attributes)], inputs, dtype)
    assert_as_built_in(model, inputs, tolerance)
    assert_our_kernel_refuses(model, inputs)


@pytest.mark.parametrize("domain", ["", "com.microsoft"])
def test_a_bf16_node_is_valid_and_runs(domain):
    """NumPy has no bf16, so casts surround the node."""
    inputs = inputs_of((2, 4, 5, 64), np.float32, 32)
    inputs |= {name: torch.tensor(inputs[name]).bfloat16().float().numpy() for name in ("x", "cos", "sin")}
    node = rotation(domain, target="short_y")
    node.input[:] = [name if name == "ids" else f"short_{name}" for name in node.input]
    casts = [helper.make_node("Cast", [x], [f"short_{x}"], to=onnx.TensorProto.BFLOAT16) for x in ("x", "cos", "sin")]
    back = helper.make_node("Cast", ["short_y"], ["y"], to=onnx.TensorProto.FLOAT)
    got = session(model_of([*casts, node, back], inputs, np.float32)).run(None, inputs)[0]
    in_f32 = session(model_of([rotation(domain)], inputs, np.float32), on_posenc=False).run(None, inputs)[0]
    np.testing.assert_allclose(got, in_f32, atol=1e-7, rtol=2**-8)


@pytest.mark.parametrize("shape", [None, [None] * 4, ["batch", 4, "tokens", 64]])
def test_dynamic_shapes(shape):
    inputs = inputs_of((2, 4, 5, 64), np.float32, 32)
    model = model_of([rotation("", target="rotated"), helper.make_node("Shape", ["rotated"], ["y"])], inputs, np.int64)
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape))
    assert session(model).run(None, inputs)[0].tolist() == [2, 4, 5, 64]


def test_one_id_is_the_first_position():
    inputs = inputs_of((2, 5, 256), np.float32, 32) | {"ids": np.array([17])}
    model = model_of([rotation("com.microsoft")], inputs, np.float32)
    assert_as_built_in(model, inputs, 5e-7)
    assert_our_kernel_refuses(model, inputs)


@pytest.mark.parametrize("domain", ["", "com.microsoft"])
def test_transformer_block(domain, tmp_path, monkeypatch):
    inputs = inputs_of((2, 7, 64), np.float32, 8)
    inputs |= {f"w{name}": RANDOM.normal(0, 0.15, (64, 64)).astype(np.float32) for name in "qkvo"}
    nodes = [helper.make_node("MatMul", ["x", f"w{name}"], [name]) for name in "qkv"]
    nodes += [rotation(domain, name, f"rotated_{name}", num_heads=4) for name in "qk"]
    nodes += [
        helper.make_node(
            "Attention", ["rotated_q", "rotated_k", "v"], ["mixed"], q_num_heads=4, kv_num_heads=4, is_causal=1
        ),
        helper.make_node("MatMul", ["mixed", "wo"], ["projected"]),
        helper.make_node("Add", ["x", "projected"], ["y"]),
    ]
    model = model_of(nodes, inputs, np.float32)
    assert_as_built_in(model, inputs, 1e-5)
    assert_our_kernel_refuses(model, inputs)

    # The manual's recipe, as it is printed.
    recipe = re.search(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/integration.md").read_text(), re.DOTALL
    )
    monkeypatch.chdir(tmp_path)
    onnx.save(model, "model.onnx")
    Path("lib").symlink_to(LIBRARY.parent)
    names = {}
    exec(recipe[1], names)
    np.testing.assert_allclose(
        names["session"].run(None, inputs)[0], session(model, False).run(None, inputs)[0], atol=1e-5
    )
