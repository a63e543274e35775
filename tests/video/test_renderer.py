"""The VQGAN, on generated footage of a figure in a room."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw
from safetensors.torch import load_file
from skimage import data

from kinetune import load_model
from kinetune.model_folder import read_model
from kinetune.rendering.config import PRESETS, RendererConfig
from kinetune.rendering.examples import draw_batch
from kinetune.rendering.footage import Footage
from kinetune.rendering.losses import PerceptualLoss, adaptive_weight
from kinetune.rendering.network import as_tensor, build_discriminator, build_generator, skeleton_picture
from kinetune.rendering.quality import measure
from kinetune.rendering.renderer import Stage
from kinetune.rendering.training import Trainer
from kinetune.skeleton.layouts import BODY15
from kinetune.skeleton.motion import height, to_motion

TINY = RendererConfig(size=32, widths=(8, 16), codes=64, discriminator_width=4, batch=2, steps=120, learning_rate=5e-3)
STAGE = Stage(height=20, floor=28, left=14, right=18)


@pytest.fixture(scope="module")
def footage(demo_clips):
    """White lines on blue. The held-out frames show another dance, further to the right."""
    poses = np.concatenate([STAGE.place(to_motion(clip).joints)[::4] for clip in demo_clips[:8:2]])
    held_out = np.arange(len(poses)) >= len(poses) - 12
    poses[held_out, :, 0] += 4
    pictures = []
    for pose in poses:
        pen = ImageDraw.Draw(picture := Image.new("RGB", (128, 128), (20, 60, 120)))
        for bone in np.hstack([pose, pose[BODY15.parents]]) * 4:
            pen.line(bone.tolist(), "white", 7)
        pictures.append(np.asarray(picture.reduce(4)))
    return Footage(np.array(pictures), poses, np.zeros(len(poses), int), held_out, ("generated",))


def test_it_learns_to_draw_poses_that_it_never_saw(footage, weights, tmp_path):
    trainer = Trainer(footage, TINY, weights[1].read_bytes())
    assert trainer.advance(TINY.steps).keys() == {"l1", "perceptual", "codebook", "adversarial", "discriminator"}
    trainer.renderer().save(tmp_path)
    scores = measure(load_model(tmp_path), footage)
    assert scores == measure(trainer.renderer(), footage)
    own = scores.pop("renderer")
    for other in scores.values():
        assert own["psnr"] > other["psnr"] + 3
        assert own["ssim"] > other["ssim"] + 0.2


def test_an_interrupted_training_ends_as_an_unbroken_one_and_sees_no_held_out_frame(footage, weights, tmp_path):
    config, perceptual = TINY.model_copy(update={"steps": 6, "adversarial_from": 0.3}), weights[1].read_bytes()
    blinded = np.where(footage.held_out[:, None, None, None], 0, footage.pictures)
    unbroken = Trainer(Footage(**vars(footage) | {"pictures": blinded}), config, perceptual)
    first, second = (Trainer(footage, config, perceptual) for _ in range(2))
    unbroken.advance(6)
    first.advance(3)
    first.checkpoint().write(tmp_path)
    second.restore(read_model(tmp_path))
    second.advance(100)
    np.testing.assert_equal(second.checkpoint().arrays, unbroken.checkpoint().arrays)


def test_augmentation_moves_the_skeleton_with_the_picture(footage):
    pictures = np.array([skeleton_picture(pose, footage.body_height(0), 32) for pose in footage.poses])
    drawn, config = Footage(**vars(footage) | {"pictures": pictures}), TINY.model_copy(update={"batch": 16})
    inputs, real = draw_batch(drawn, config, np.random.default_rng(0), torch.device("cpu"))
    # Mirroring swaps the colours of left and right, so only the outlines compare.
    skeletons, frames = (each[:, :3].amax(dim=1) for each in (inputs, real))
    assert (skeletons - frames).abs().mean() < (skeletons - frames.roll(1, 2)).abs().mean() / 2


def test_any_motion_is_put_on_the_stage(demo_clips):
    joints = to_motion(demo_clips[0]).joints
    walking = (joints + np.linspace((0, 0), (9, 0), len(joints))[:, None]) * 300 + 1000
    poses = STAGE.place(walking)
    assert height(poses) == pytest.approx(20)
    assert np.median(poses[..., 1].max(axis=1)) == pytest.approx(28)
    assert_allclose(poses[[0, -1], BODY15.root, 0], [11.5, 20.5], atol=0.1)


def test_the_perceptual_network_is_the_resnet_that_knows_a_cat(weights):
    cat = as_tensor([data.chelsea()[:, 75:375]], torch.device("cpu"))
    *_, features = PerceptualLoss(weights[1].read_bytes(), cat.device).stages(cat, 4)
    head = load_file(weights[1])
    assert (
        281 <= (head["fc.weight"] @ features.mean(dim=(0, 2, 3)) + head["fc.bias"]).argmax() <= 285
    )  # ImageNet's cats


def test_the_adversarial_weight_is_the_ratio_of_gradient_norms():
    layer = torch.ones(2, requires_grad=True)
    assert adaptive_weight(layer @ torch.tensor([3.0, 4]), 2 * layer[0], layer).item() == pytest.approx(2.5, abs=1e-3)


def test_the_papers_preset_has_vqgans_shapes():
    config = PRESETS["paper"]
    with torch.device("meta"):
        generator, inputs = build_generator(config), torch.zeros(1, 6, 512, 512)
        assert generator.encode(inputs).latents.shape == (1, 256, 32, 32)
        made = generator(inputs).sample
        assert build_discriminator(config.discriminator_width)(made).shape == (1, 1, 62, 62)
    assert_array_equal(made.shape, (1, 3, 512, 512))
    assert generator.quantize.embedding.weight.shape == (1024, 256)
