"""The preload library and the ONNX Runtime plugin, as guests in other processes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from build_directory import BUILD

PRELOAD = BUILD / "lib/libposenc_ggml_preload.so"

# Loads ggml privately, as Python's bindings do, and turns the pair (1, 0) by one radian.
ROTATING_HOST = f"""
import cffi
ffi = cffi.FFI()
ffi.cdef('''
    typedef struct {{ size_t size; void* buffer; bool no_alloc; }} params;
    void* ggml_init(params); void* ggml_new_graph(void*); void* ggml_new_tensor_1d(void*, int, int64_t);
    void* ggml_new_i32(void*, int); float* ggml_get_data(void*); void* ggml_rope(void*, void*, void*, int, int);
    void ggml_build_forward_expand(void*, void*); int ggml_graph_compute_with_ctx(void*, void*, int);''')
ggml = ffi.dlopen("{sys.prefix}/lib/libggml-cpu.so", ffi.RTLD_LOCAL)
context = ggml.ggml_init((1 << 20, ffi.NULL, False))
x = ggml.ggml_new_tensor_1d(context, 0, 2)
ggml.ggml_get_data(x)[0:2] = [1, 0]
node, graph = ggml.ggml_rope(context, x, ggml.ggml_new_i32(context, 1), 2, 0), ggml.ggml_new_graph(context)
ggml.ggml_build_forward_expand(graph, node)
ggml.ggml_graph_compute_with_ctx(context, graph, 2)
print("%.4f %.4f" % tuple(ggml.ggml_get_data(node)[0:2]))
"""


def run(command, preload=PRELOAD, **variables):
    environment = os.environ | {"LD_PRELOAD": str(preload), "LD_BIND_NOW": "1"} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    return done.stdout, done.stderr.splitlines()


def test_a_process_without_ggml_gets_no_other_library():
    def libraries(preload):
        maps, messages = run(["cat", "/proc/self/maps"], preload)
        assert not messages
        return {Path(line.split()[-1]).name for line in maps.splitlines() if ".so" in line}

    assert libraries(PRELOAD) - libraries("") == {PRELOAD.name}


@pytest.mark.parametrize("plugin", ["posenc/libposenc_ggml_takeover.so", "libposenc_onnxruntime.so"])
def test_a_plugin_loads_no_openmp_runtime(plugin):
    maps, _ = run(["cat", "/proc/self/maps"], BUILD / "lib" / plugin)
    assert plugin in maps and "omp.so" not in maps


def test_a_host_that_loads_ggml_privately():
    printed, messages = run([sys.executable, "-c", ROTATING_HOST])
    assert printed == "0.5403 0.8415\n"
    assert len(messages) == 1 and messages[0].startswith("posenc: rotary nodes run on")


def test_an_unknown_layout_is_left_alone():
    host = f"import ctypes; print(ctypes.CDLL('{BUILD}/tests/libother_ggml.so').compute_three_times())"
    assert run([sys.executable, "-c", host]) == (
        "3\n",
        ["posenc: the layout of this ggml's tensors is not known, so ggml is left alone"],
    )


@pytest.mark.parametrize(("fault", "words"), [("moved", "libposenc_ggml_takeover.so"), ("isa", "POSENC_ISA")])
def test_ggml_goes_on_if_posenc_cannot_start(tmp_path, fault, words):
    settings = {"preload": shutil.copy(PRELOAD, tmp_path)} if fault == "moved" else {"POSENC_ISA": "nonsense"}
    printed, messages = run([sys.executable, "-c", ROTATING_HOST], **settings)
    assert printed == "0.5403 0.8415\n"
    assert len(messages) == 1 and words in messages[0] and messages[0].endswith("so ggml is left alone")
