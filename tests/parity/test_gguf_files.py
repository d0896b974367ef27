"""posenc inspect on GGUF files as users have them."""

import json
import subprocess
import sys

import gguf
import numpy as np
import pytest

from build_directory import BUILD
from gguf_models import factors, llama_weights, write_model

FREQUENCIES = factors("rope_freqs")


def inspect(*arguments, **options):
    return subprocess.run([BUILD / "posenc", "inspect", *arguments], capture_output=True, **options)


def reads_the_factors(*arguments, **options):
    done = inspect(*arguments, "--json", **options)
    assert (done.returncode, done.stderr) == (0, b"")
    (group,) = json.loads(done.stdout)["stacks"][0]["groups"]
    wavelengths = 2 * np.pi * 10000 ** (np.arange(16) / 16) * FREQUENCIES["rope_freqs.weight"]
    assert (group["pairing"], group["longest_wavelength"]) == ("adjacent", pytest.approx(wavelengths.max()))


def refuses(cause, *arguments, **options):
    done = inspect(*arguments, **options)
    assert (done.returncode, done.stdout) == (1, b"")
    assert cause in done.stderr.decode() and done.stderr.count(b"\n") == 1


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model.gguf", "llama", FREQUENCIES | llama_weights())


def test_a_file_is_known_by_its_bytes(model):
    reads_the_factors(model.rename(model.with_name("sha256-0123")))


def test_the_standard_input(model):
    with model.open("rb") as file:
        reads_the_factors("-", stdin=file)
    refuses("from a pipe", "-", input=model.read_bytes())


def test_a_directory(model):
    refuses(f"such as {model}", model.parent)
    model.with_name("config.json").write_text('{"model_type": "llama"}')
    done = inspect(model.parent)
    assert b"half" in done.stdout and b"one of its GGUF files" in done.stderr


def test_a_split_model(tmp_path):
    whole = write_model(tmp_path / "whole.gguf", "llama", llama_weights() | FREQUENCIES)
    split = [f"{sys.prefix}/bin/llama-gguf-split", "--split-max-tensors", "30", whole, tmp_path / "model"]
    subprocess.run(split, capture_output=True, check=True)
    first, second, last = sorted(tmp_path.glob("model-*"))
    assert b"rope_freqs" in last.read_bytes()
    for part in (first, second, last):
        reads_the_factors(part)
    subprocess.run([split[0], "--merge", first, tmp_path / "merged.gguf"], capture_output=True, check=True)
    reads_the_factors(tmp_path / "merged.gguf")
    second.unlink()
    refuses(f"{second}, a part of this split model, is missing", first)
    refuses("is part 1 of 3", first.rename(tmp_path / "renamed.gguf"))


def test_a_download_that_stopped(model):
    whole, data = model.read_bytes(), gguf.GGUFReader(model).data_offset
    for size in (4, 30, data // 2, data + 10):
        model.write_bytes(whole[:size])
        refuses("cut short", model)
    model.write_bytes(whole[: data + FREQUENCIES["rope_freqs.weight"].nbytes])
    reads_the_factors(model)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"<!DOCTYPE html>", "does not start with the bytes GGUF"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 4920734016\n", "Git LFS pointer"),
        (b"GGUF\1" + bytes(40), "GGUFv1"),
        (b"GGUF\3" + bytes(11) + b"\1" + bytes(40), "damaged"),  # a key with no name
    ],
)
def test_a_file_that_is_no_model(model, content, cause):
    model.write_bytes(content)
    refuses(cause, model)


@pytest.mark.parametrize(
    ("architecture", "changes", "cause"),
    [
        ("clip", {"general.type": "mmproj"}, "mmproj"),
        ("llama", {"general.type": "adapter"}, "LoRA"),
        ("novel", {}, 'general.architecture is "novel"'),
        ("llama", {"rope.names": ["a", "b"]}, "llama.rope.names"),
        ("llama", {"rope_freqs.weight": np.ones(16, np.float16)}, "F32"),
    ],
)
def test_a_model_that_is_refused(tmp_path, architecture, changes, cause):
    refuses(cause, write_model(tmp_path / "model.gguf", architecture, changes))


def test_the_other_byte_order(tmp_path):
    refuses("endianness", write_model(tmp_path / "model.gguf", "llama", {}, endianess=gguf.GGUFEndian.BIG))


def test_the_options_and_a_file_with_no_tensors(tmp_path):
    done = inspect(write_model(tmp_path / "model.gguf", "novel", {}), "--family", "smollm3", "--layer", "3")
    assert done.stdout.split()[:4] == [b"layer", b"3:", b"encoding", b"none"] and b"no tensors" in done.stderr
