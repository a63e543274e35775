"""On one core and generated data: a training step beside Algorithm 1 as written, and the time to transfer a clip."""

import sys
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from common import row, seconds
from kinetune import Clip
from kinetune.datasets.demo import DemoSet
from kinetune.datasets.performances import Performances
from kinetune.transfer.config import IDPresConfig, PaperConfig
from kinetune.transfer.training import Trainer, train

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import algorithm_one


def literal_step(trainer: Trainer, optimisers: list[torch.optim.Optimizer]) -> None:
    clips = trainer.network.roles(trainer.sampler.draw()).mT.contiguous()
    losses = algorithm_one.losses(trainer.network, trainer.discriminator, clips, np.random.randint(3))
    judged = losses.pop("discriminator")
    generated = sum(getattr(trainer.config, f"{name}_weight") * loss for name, loss in losses.items())
    for optimiser, loss in zip(optimisers, (generated, judged), strict=True):
        optimiser.zero_grad()
        loss.backward(inputs=optimiser.param_groups[0]["params"])
    for optimiser in optimisers:
        optimiser.step()


def training(takes: Performances) -> None:
    row("Width", "Batch", "Literal, ms", "kinetune, ms", "Ratio")
    for width, batch in (32, 8), (64, 16), (128, 64):
        config = PaperConfig(width=width, batch_size=batch, learning_rate=1e-4)
        ours, theirs = Trainer(takes, config), Trainer(takes, config)
        optimisers = [torch.optim.Adam(each.parameters(), 1e-4) for each in (theirs.network, theirs.discriminator)]
        steps = partial(literal_step, theirs, optimisers), lambda ours=ours: ours.train((ours.step + 0.5) / 2000)
        # In turns, so that both meet the same machine.
        literal, batched = np.median([[seconds(step) for step in steps] for _ in range(9)][2:], axis=0)
        row(width, batch, f"{1000 * literal:.0f}", f"{1000 * batched:.0f}", f"{literal / batched:.1f}x")


def inference(takes: Performances) -> None:
    model = train(takes, IDPresConfig(steps=5))
    source, target = takes[np.array([0, -1])].clips()
    person = model.person(target)
    row("Source", "Target", "Time, ms", "Peak arrays, MB")
    for frames, repeats in (64, 500), (10_800, 5), (108_000, 3):
        long = Clip(np.resize(source.joints, (frames, 15, 2)), source.layout, "m", 30)
        for name, given in ("a clip", target), ("encoded", person):
            elapsed = seconds(partial(model.transfer, long, given), repeats)
            tracemalloc.start()
            model.transfer(long, given)
            row(f"{frames} frames", name, f"{1000 * elapsed:.2f}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}")
            tracemalloc.stop()


if __name__ == "__main__":
    threadpool_limits(1)
    torch.set_num_threads(1)
    demo = Performances.of(list(DemoSet(people=6, motions=8, takes=1, seed=7).clips()))
    inference(demo)
    training(demo)
