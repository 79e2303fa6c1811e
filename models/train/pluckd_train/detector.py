"""From labelled photos to a detector that the daemon loads."""

import json
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from torch import Tensor

from . import export
from .augment import Batches
from .dataset import Dataset, Photo, load_photos, photo_paths
from .fit import Lesson, Run, Schedule
from .grow import inherit, widen
from .loss import detection_loss
from .network import Detector, Variant
from .quantise import quantise
from .score import letterbox, score

_CALIBRATION_PHOTOS = 48


def train(args: Namespace, schedule: Schedule) -> None:
    """Trains or resumes, and then writes NAME.onnx and NAME.int8.onnx."""
    build = Variant.pem if args.model == "peach" else Variant.pae
    variant = build(args.switches) if args.switches else build()
    data = Dataset(args.data)
    classes = [args.class_name] if args.class_name and len(data.classes) == 1 else data.classes
    if args.rendered and len(classes) > 1:
        raise ValueError("--rendered paints peaches, so it needs a dataset of one class")
    run = Run(args.out / "checkpoint.pt", {"variant": asdict(variant), "classes": classes, "photos": len(data.train)})
    photos, held_out = data.load(data.train, args.size), data.load(data.val, args.size) if run.rank == 0 else []
    backgrounds = load_photos(photo_paths(args.backgrounds), args.size, None) if args.backgrounds else []

    def loss(output: tuple[Tensor, Tensor], labels: list[Tensor]) -> Tensor:
        return detection_loss(output[0].float(), output[1].float(), labels, args.crop, variant.mpdiou)

    lesson = Lesson(
        lambda batch, seed: Batches(photos, backgrounds, args.crop, batch, args.rendered, args.turned, seed),
        loss,
        sum(photo.pixels.size / 3 for photo in photos) / args.crop**2,
    )
    narrow = len(run.saved["model"]["stem.0.weight"]) < variant.width if run.saved else args.narrow_epochs > 0
    model = Detector(replace(variant, width=variant.width // 2) if narrow else variant, len(classes))
    if args.start and not run.saved:
        inherit(model, export.weights(args.start))
    run.adopt(model)
    if narrow:
        run.train(lesson, schedule, args.narrow_epochs)
        run.adopt(model := widen(model, len(classes)))
    run.train(lesson, schedule, schedule.epochs)
    if run.rank == 0:
        provenance = {"variant": asdict(variant), "data": args.data.resolve().name, "photos": len(photos)}
        provenance |= {"epochs": round(run.epoch, 1), "start": args.start.name if args.start else "scratch"}
        _write(model.cpu(), classes, args, photos, held_out, provenance)


def _write(
    model: Detector,
    classes: list[str],
    args: Namespace,
    photos: list[Photo],
    held_out: list[Photo],
    provenance: dict[str, object],
) -> None:
    width, height = args.shape or (args.size, args.size)
    full = export.detector(model, len(classes), height, width)
    chosen = np.random.default_rng(0).permutation(len(photos))[:_CALIBRATION_PHOTOS]
    small = quantise(full, (letterbox(photos[i], height, width)[0] for i in chosen))
    results = [score(proto, held_out) for proto in (full, small)]
    min_score = args.min_score or round(min(max(results[0].threshold, 0.1), 0.9), 2)
    for proto, result, suffix in zip((full, small), results, (".onnx", ".int8.onnx"), strict=True):
        path: Path = args.out / (args.out.resolve().name + suffix)
        metadata = {
            "task": "detect",
            "names": json.dumps(classes, ensure_ascii=False),
            "min_score": str(min_score),
            "provenance": json.dumps(provenance | {"val_ap50": round(result.ap50, 4)}),
        }
        export.save(proto, metadata, path)
        print(f"{path}: AP50 {result.ap50:.3f}, best F1 {result.f1:.3f} on {len(held_out)} val photos")
