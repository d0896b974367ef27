"""The positions of images and video, against the models' own code."""

import inspect
import itertools
import math
import random
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import torch
import transformers as hf
from torch.nn.functional import interpolate
from torch.testing import assert_close
from transformers.models.dinov2.modeling_dinov2 import Dinov2Embeddings
from transformers.models.dinov2_with_registers.modeling_dinov2_with_registers import Dinov2WithRegistersEmbeddings
from transformers.models.dinov3_vit import modeling_dinov3_vit as dinov3
from transformers.models.glm4v import modeling_glm4v as glm4v
from transformers.models.llama4 import modeling_llama4 as llama4
from transformers.models.qwen2_5_vl import modeling_qwen2_5_vl as qwen2_5_vl
from transformers.models.qwen2_vl import modeling_qwen2_vl as qwen2_vl
from transformers.models.qwen3_vl import modeling_qwen3_vl as qwen3_vl
from transformers.models.siglip2.modeling_siglip2 import Siglip2VisionEmbeddings
from transformers.models.vit.modeling_vit import ViTEmbeddings
from transformers.vision_utils import get_vision_position_ids

import posenc
from posenc import PatchGrid, PromptRun, PromptSpec

MERGE = 2
TOKEN_TYPES = {"text": 0, "image": 1, "video": 2, "padding": -1}  # as transformers has the first three
TIMED = PromptSpec(MERGE, "seconds", tokens_per_second=2)
MODELS = {
    "qwen2_vl": (qwen2_vl.Qwen2VLModel, PromptSpec(MERGE, "frames")),
    "qwen2_5_vl": (qwen2_5_vl.Qwen2_5_VLModel, TIMED),
    "qwen3_vl": (qwen3_vl.Qwen3VLModel, PromptSpec(MERGE, "stamped")),
    "glm4v": (glm4v.Glm4vModel, PromptSpec(MERGE, "stamped")),
}

# Prompts


def length(run):
    return run.tokens + run.grid.frames * run.grid.rows * run.grid.columns // MERGE**2


class Batch:
    """Drawn prompts, padded on either side. Text parts the images and videos, as it does in every chat template."""

    def __init__(self, spec, seed, frame_rates):
        self.spec, self.frame_rates, self.dice = spec, frame_rates, random.Random(seed)
        self.images, self.videos, self.seconds = [], [], []
        prompts = [self.draw() for _ in range(3)]
        self.tokens = max(sum(map(length, runs)) for runs in prompts)
        self.prompts = []
        for runs in prompts:
            padding = [PromptRun("padding", self.tokens - sum(map(length, runs)))]
            self.prompts.append(self.dice.choice([padding + runs, runs + padding]))

    def text(self, least=1):
        return PromptRun("text", self.dice.randint(least, 9))

    def draw(self):
        runs = [self.text(least=0)]
        for kind in self.dice.sample(["image"] * 3 + ["video"] * 2, self.dice.randint(3, 5)):
            sides = [MERGE * self.dice.randint(1, 6) for _ in range(2)]
            grid = (self.dice.randint(1, 30) if kind == "video" else 1, *sides)
            (self.videos if kind == "video" else self.images).append(grid)
            seconds = 0
            if kind == "video" and self.spec.video_time == "seconds":
                seconds = 2 / self.dice.choice(self.frame_rates)
                self.seconds.append(seconds)
            if self.spec.video_time == "stamped":
                for _ in range(grid[0]):
                    runs += [PromptRun(kind, grid=PatchGrid(1, *sides)), self.text()]
            else:
                runs += [PromptRun(kind, grid=PatchGrid(*grid), seconds_per_frame=seconds), self.text()]
        return runs[: self.dice.choice([-1, None])]

    def ours(self):
        ids, offsets = zip(*(posenc.prompt_positions(self.spec, runs) for runs in self.prompts), strict=True)
        return torch.cat([torch.from_numpy(each) for each in ids], 1), torch.tensor(offsets)[:, None]

    def theirs(self, model_class, frame_ids=None):
        vision = SimpleNamespace(spatial_merge_size=MERGE, tokens_per_second=int(self.spec.tokens_per_second))
        model = SimpleNamespace(config=SimpleNamespace(vision_config=vision))
        model.get_vision_position_ids = partial(frame_ids or model_class.get_vision_position_ids, model)
        kinds = torch.tensor(
            [[TOKEN_TYPES[run.kind] for run in runs for _ in range(length(run))] for runs in self.prompts]
        )
        return model_class.get_rope_index(
            model,
            torch.zeros_like(kinds),
            kinds.clamp(min=0),
            image_grid_thw=torch.tensor(self.images),
            video_grid_thw=torch.tensor(self.videos) if self.videos else None,
            second_per_grid_ts=torch.tensor(self.seconds),
            attention_mask=kinds >= 0,
        )


@pytest.mark.parametrize("name", MODELS)
def test_prompt_ids_and_offsets(name):
    """At these frame rates a frame lasts whole seconds, so Qwen2.5-VL's truncation changes nothing."""
    model_class, spec = MODELS[name]
    for seed in range(30):
        batch = Batch(spec, seed, frame_rates=[0.5, 1, 2])
        assert_close(batch.ours(), batch.theirs(model_class), atol=0, rtol=0)


@pytest.mark.parametrize("tokens_per_second", [2, 4, 25])
def test_qwen2_5_vl_at_any_frame_rate(tokens_per_second):
    """Against the model with its truncation moved from the seconds to the time, as its fix has it."""
    model_class = qwen2_5_vl.Qwen2_5_VLModel

    def truncated_last(model, start, grid, temporal_merge, merge, interval, device):
        ids = model_class.get_vision_position_ids(model, 0, grid, temporal_merge, merge, 1, device)
        ids[0] = (ids[0] * interval).long()
        return ids + start

    for seed in range(30):
        rates = [0.7, 1.5, 2.5, 3, 4, 7, 23.976, 24, 25, 30, 60]
        batch = Batch(PromptSpec(MERGE, "seconds", tokens_per_second), seed, rates)
        with patch.object(qwen2_5_vl, "int", lambda seconds: seconds, create=True):
            assert_close(batch.ours(), batch.theirs(model_class, truncated_last), atol=0, rtol=0)


def test_transformers_stops_time_above_two_frames_a_second():
    """The manual says so. This fails once the peer has its fix."""
    batch = Batch(TIMED, 0, frame_rates=[4])
    batch.prompts = [[PromptRun("video", grid=PatchGrid(4, 2, 2), seconds_per_frame=0.5)]]
    batch.tokens, batch.videos, batch.seconds = 4, [(4, 2, 2)], [0.5]
    assert batch.theirs(qwen2_5_vl.Qwen2_5_VLModel)[0][0, 0].tolist() == [0, 0, 0, 0]
    assert batch.ours()[0][0, 0].tolist() == [0, 1, 2, 3]


# Patches


def patches(grid, out=None, **fields):
    """As [axes, 1, tokens]."""
    return torch.as_tensor(posenc.patch_positions(posenc.PatchSpec(**fields), PatchGrid(*grid), out=out))


def rotate_patches(x, positions, heads_first=False, **fields):
    encoding = posenc.Rotary(x.shape[-1], axes=posenc.Axes("axial", [x.shape[-1] // 4] * 2), **fields)
    return posenc.rotate(encoding, positions, x, heads_first=heads_first)


class Reached(Exception):
    pass


def arguments_of(module, run):
    """What `module` is first called with during run(), which stops there."""

    def stop(_, arguments, options):
        raise Reached(list(inspect.signature(module.forward).bind(*arguments, **options).arguments.values()))

    with module.register_forward_pre_hook(stop, with_kwargs=True), pytest.raises(Reached) as reached:
        run()
    return reached.value.args[0]


SMALL = {"depth": 1, "hidden_size": 32, "num_heads": 2, "intermediate_size": 8, "out_hidden_size": 8, "patch_size": 2}
GRIDS = [(1, 4, 6), (3, 6, 2), (1, 2, 2), (1, 54, 70)]


def run_tower(tower, grids):
    return tower(torch.zeros(sum(map(math.prod, grids)), 3 * 2 * 2 * 2), torch.tensor(grids))


@pytest.mark.parametrize(
    ("build", "config"),
    [
        (qwen2_vl.Qwen2VisionTransformerPretrainedModel, partial(qwen2_vl.Qwen2VLVisionConfig, embed_dim=32)),
        (qwen2_5_vl.Qwen2_5_VisionTransformerPretrainedModel, qwen2_5_vl.Qwen2_5_VLVisionConfig),
        (qwen3_vl.Qwen3VLVisionModel, qwen3_vl.Qwen3VLVisionConfig),
        (glm4v.Glm4vVisionModel, glm4v.Glm4vVisionConfig),
    ],
)
def test_merged_towers(build, config):
    tower = build(config(**SMALL))
    theirs = arguments_of(tower.rotary_pos_emb, lambda: run_tower(tower, GRIDS))[1]
    assert torch.equal(torch.cat([patches(grid, merge=MERGE) for grid in GRIDS], -1)[:, 0].T, theirs)


def test_qwen2_vl_turns_in_merged_order_and_not_in_raster_order():
    tower = qwen2_vl.Qwen2VisionTransformerPretrainedModel(qwen2_vl.Qwen2VLVisionConfig(embed_dim=32, **SMALL))
    grid, x = (2, 4, 6), torch.randn(48, 2, 16)
    tables = tower.rotary_pos_emb(*arguments_of(tower.rotary_pos_emb, lambda: run_tower(tower, [grid])))
    theirs = qwen2_vl.apply_rotary_pos_emb_vision(x, x, *tables)[0]
    assert_close(rotate_patches(x, patches(grid, merge=MERGE)), theirs, atol=3e-6, rtol=0)
    assert (rotate_patches(x, patches(grid)) - theirs).abs().max() > 0.5


def test_pixtral():
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 8}
    tower = hf.PixtralVisionModel(hf.PixtralVisionConfig(patch_size=2, **sizes))
    theirs = arguments_of(tower.patch_positional_embedding, lambda: tower(torch.zeros(1, 3, 6, 10)))[1]
    assert torch.equal(patches((1, 3, 5))[:, 0].T, theirs)


def test_llama4():
    x = torch.randn(1, 26, 2, 48)
    phasors = llama4.Llama4VisionRotaryEmbedding(hf.Llama4VisionConfig(image_size=70))(x)
    positions = patches((1, 5, 5), axes="column_row", first=1, trailing_tokens=1)
    theirs = llama4.vision_apply_rotary_emb(x, x, phasors)[0]
    assert_close(rotate_patches(x, positions, pairing="adjacent"), theirs, atol=3e-6, rtol=0)


def test_gemma4():
    """Its processor makes the positions, and pads them with -1."""
    made = hf.Gemma4ImageProcessorPil()(torch.zeros(3, 96, 240, dtype=torch.uint8).numpy(), do_resize=False)
    theirs = torch.as_tensor(made["image_position_ids"][0])
    assert torch.equal(patches((1, 6, 15), axes="column_row")[:, 0].T, theirs[theirs[:, 0] >= 0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_dinov3_with_its_class_and_register_tokens(dtype):
    x = torch.randn(1, 2, 5 + 3 * 7, 64)
    tables = dinov3.DINOv3ViTRopePositionEmbedding(hf.DINOv3ViTConfig()).eval()(torch.empty(1, 3, 48, 112))
    positions = patches((1, 3, 7), out=torch.empty(2, 1, 5 + 3 * 7, dtype=dtype), extent=2 * math.pi, leading_tokens=5)
    ours = rotate_patches(x, positions, heads_first=True, base=100)
    assert_close(ours, dinov3.apply_rotary_pos_emb(x, x, *tables)[0], atol=5e-6, rtol=0)


@pytest.mark.parametrize(("grid", "merge"), [((1, 3, 5), 1), ((4, 3, 5), 1), ((3, 6, 9), 3)])
def test_a_frame_axis(grid, merge):
    """As MiniMax-M3 has it. test_scheme_models.py has FLUX and Wan."""
    theirs = get_vision_position_ids(torch.tensor([grid]), merge, include_temporal=True)
    assert torch.equal(patches(grid, axes="frame_row_column", merge=merge)[:, 0].T, theirs)


# Learned grids

SIZES = [(1, 1), (3, 40), (9, 9), (16, 24), (37, 38), (73, 50)]
# PyTorch's f32 coordinates are off by up to 2^-18 on a side of 64, and neighbours of unit variance differ by up to 8.
CLOSE = {"atol": 4e-5, "rtol": 0}


def resized(table, source, target, **fields):
    return posenc.resize_grid(posenc.ResizeSpec(**fields), PatchGrid(*source), PatchGrid(*target), table)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("antialias", [False, True])
def test_interpolate(mode, align_corners, antialias):
    """In f64, so that only posenc's own error shows."""
    flags = {"align_corners": align_corners, "antialias": antialias}
    sides = [(1, 2), (2, 1), (2, 3), (5, 14), (14, 14), (16, 7), (48, 37), (97, 128)]
    for source, target in itertools.product(sides, sides):
        table = torch.randn(*source, 19)
        planes = table.double().permute(2, 0, 1)[None]
        if antialias and target[1] == 1:  # PyTorch 2.10 gives each row of a lone column the first row's value
            theirs = interpolate(planes.mT, target[::-1], mode=mode, **flags).mT
        else:
            theirs = interpolate(planes, target, mode=mode, **flags)
        ours = resized(table.flatten(0, 1), (1, *source), (1, *target), filter=mode, **flags)
        assert_close(ours.double(), theirs[0].flatten(1).T, atol=1.5e-6, rtol=0, msg=f"{source} to {target}")


@pytest.mark.parametrize(
    ("build", "config", "side", "antialias"),
    [
        (ViTEmbeddings, hf.ViTConfig, 14, False),
        (Dinov2Embeddings, hf.Dinov2Config, 37, False),
        (Dinov2WithRegistersEmbeddings, hf.Dinov2WithRegistersConfig, 37, True),
    ],
)
def test_vit_and_dinov2(build, config, side, antialias):
    model = build(config(hidden_size=72, image_size=2 * side, patch_size=2))
    table = model.position_embeddings.normal_()[0]
    fields = {"filter": "bicubic", "antialias": antialias, "leading_tokens": 1}
    for rows, columns in SIZES:
        theirs = model.interpolate_pos_encoding(torch.empty(1, 1 + rows * columns, 72), 2 * rows, 2 * columns)[0]
        assert_close(resized(table, (1, side, side), (1, rows, columns), **fields), theirs, **CLOSE)


@pytest.mark.parametrize(("dtype", "ulp"), [(torch.float32, 0), (torch.float16, 2**-10), (torch.bfloat16, 2**-7)])
def test_siglip2(dtype, ulp):
    table = torch.randn(16, 16, 72).to(dtype)
    for size in SIZES:
        theirs = Siglip2VisionEmbeddings.resize_positional_embeddings(table, torch.tensor([size]), math.prod(size))[0]
        ours = resized(table.flatten(0, 1), (1, 16, 16), (1, *size), antialias=True)
        assert_close(ours, theirs, **CLOSE | {"rtol": ulp})


def test_qwen3_vl_grid():
    tower = qwen3_vl.Qwen3VLVisionModel(qwen3_vl.Qwen3VLVisionConfig(**SMALL))
    table = tower.pos_embed.weight.normal_()
    tower.patch_embed.proj.bias.zero_()  # so the first block gets the positions alone
    theirs = arguments_of(tower.blocks[0], lambda: run_tower(tower, GRIDS))[0]
    ours = torch.cat([resized(table, (1, 48, 48), grid, align_corners=True, merge=MERGE) for grid in GRIDS])
    assert_close(ours, theirs, **CLOSE)


def test_glm4v_grid():
    tower = glm4v.Glm4vVisionModel(glm4v.Glm4vVisionConfig(image_size=48, **SMALL))
    table = tower.embeddings.position_embedding.weight.normal_()
    tower.patch_embed.proj.bias.zero_()
    frames = [(1, rows, columns) for count, rows, columns in GRIDS for _ in range(count)]  # as the model passes them
    theirs = arguments_of(tower.blocks[0], lambda: run_tower(tower, frames))[0]
    ours = torch.cat([resized(table, (1, 24, 24), grid, filter="bicubic", merge=MERGE) for grid in GRIDS])
    assert_close(ours, theirs, **CLOSE)
