"""The training loop: resumable, on CPUs or GPUs, alone or under torchrun."""

import os
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from torch import distributed, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from .augment import Batches
from .dataset import Photo
from .grow import widen
from .labels import DataError
from .loss import detection_loss
from .muon import Muon
from .network import Detector, Variant

_SAVE_EVERY_S = 60
_WARM_UP_STEPS = 60


@dataclass(frozen=True)
class Recipe:
    """How long and on what to train. An epoch is as many pixels as the training photos hold."""

    epochs: float
    narrow_epochs: float
    crop: int
    batch: int
    rate: float
    rendered: float
    seed: int


class Run:
    """A model in training, and its checkpoint."""

    def __init__(self, model: Detector, classes: list[str], checkpoint: Path) -> None:
        self.classes, self.checkpoint = classes, checkpoint
        self.rank = distributed.get_rank() if distributed.is_initialized() else 0
        self.ranks = distributed.get_world_size() if distributed.is_initialized() else 1
        self.gpu = torch.cuda.is_available()
        self.device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))) if self.gpu else torch.device("cpu")
        self.epoch = 0.0
        self._adopt(model)

    def _adopt(self, model: Detector) -> None:
        self.model = model.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = Muon(self.model)
        self.steps = 0

    def resume(self) -> None:
        """Continues from the checkpoint, which must be of the same network and classes."""
        saved = torch.load(self.checkpoint, self.device)
        variant = Variant(**saved["variant"])
        if saved["classes"] != self.classes or replace(self.model.variant, width=variant.width) != variant:
            raise DataError(f"{self.checkpoint} is from a run with other classes or switches; delete it to start anew")
        self._adopt(Detector(variant, len(self.classes)))
        self.model.load_state_dict(saved["model"])
        self.optimiser.momenta = saved["momenta"]
        self.optimiser.adam.load_state_dict(saved["adam"])
        self.epoch, self.steps = saved["epoch"], saved["steps"]

    def save(self) -> None:
        if self.rank != 0:
            return
        state = {
            "variant": asdict(self.model.variant),
            "classes": self.classes,
            "model": self.model.state_dict(),
            "momenta": self.optimiser.momenta,
            "adam": self.optimiser.adam.state_dict(),
            "epoch": self.epoch,
            "steps": self.steps,
        }
        unfinished = self.checkpoint.with_suffix(".part")
        torch.save(state, unfinished)
        unfinished.replace(self.checkpoint)

    def fit(self, recipe: Recipe, width: int, photos: list[Photo], backgrounds: list[Photo]) -> None:
        """Trains to the recipe's end, growing to `width` after its narrow epochs."""
        if self.model.variant.width < width:
            self._train(recipe, recipe.narrow_epochs, photos, backgrounds)
            self._adopt(widen(self.model, len(self.classes)))
        self._train(recipe, recipe.epochs, photos, backgrounds)

    def _train(self, recipe: Recipe, until: float, photos: list[Photo], backgrounds: list[Photo]) -> None:
        network = nn.parallel.DistributedDataParallel(self.model) if self.ranks > 1 else self.model
        network.train()
        share = max(2, recipe.batch // self.ranks)
        per_step = share * self.ranks * recipe.crop**2 / sum(p.pixels.size // 3 for p in photos)
        seed = [recipe.seed, self.rank, round(self.epoch / per_step)]
        workers = (os.cpu_count() or 1) // self.ranks if self.gpu else 0
        batches = Batches(photos, backgrounds, recipe.crop, share, recipe.rendered, seed)
        bar = tqdm(
            desc=f"training at width {self.model.variant.width}",
            initial=self.epoch,
            total=recipe.epochs,
            disable=self.rank != 0,
            mininterval=2,
            bar_format="{desc}: epoch {n:.2f} of {total:g} |{bar}| {elapsed}<{remaining}{postfix}",
        )
        saved_at, mean_loss = time.monotonic(), None
        for images, labels in DataLoader(batches, batch_size=None, num_workers=workers):
            if self.epoch >= until:
                break
            with torch.autocast(self.device.type, torch.bfloat16, enabled=self.gpu):
                box_logits, class_logits = network(images.to(self.device))
            loss = detection_loss(
                box_logits.float(), class_logits.float(), labels, recipe.crop, self.model.variant.mpdiou
            )
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(self.model.parameters(), 10, error_if_nonfinite=True)
            self.steps += 1
            cooling = min(1, 1.5 * (1 - self.epoch / recipe.epochs))
            self.optimiser.step(recipe.rate * min(1, self.steps / _WARM_UP_STEPS) * cooling)
            advance = min(per_step, recipe.epochs - self.epoch)
            self.epoch += per_step
            mean_loss = loss.item() if mean_loss is None else 0.98 * mean_loss + 0.02 * loss.item()
            bar.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
            bar.update(advance)
            if time.monotonic() - saved_at > _SAVE_EVERY_S:
                self.save()
                saved_at = time.monotonic()
        bar.close()
        self.save()
