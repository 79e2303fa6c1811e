"""The two label formats, and the files that name their classes."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

Row = tuple[int, float, float, float, float]


class DataError(Exception):
    """A fault in the user's files, worded for the user."""


def label_file(photo: Path) -> Path | None:
    """The labels of a photo: in the parallel `labels` or `Annotations` folder, or beside it."""
    places = [photo]
    for parent in photo.parents:
        if parent.name in ("images", "JPEGImages"):
            places += [parent.with_name(name) / photo.relative_to(parent) for name in ("labels", "Annotations")]
            break
    candidates = (place.with_suffix(suffix) for place in places for suffix in (".txt", ".xml", ".TXT", ".XML"))
    return next((file for file in candidates if file.is_file()), None)


def description(root: Path) -> dict[str, Any]:
    """What the folder's data.yaml says, if it has one."""
    file = root / "data.yaml"
    try:
        return dict(yaml.safe_load(file.read_bytes())) if file.is_file() else {}
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise DataError(f"{file}: expected keys such as train, val and names ({error})") from error


def class_names(root: Path, files: list[Path]) -> list[str]:
    """From data.yaml, else LabelImg's classes.txt, else the XML files' own names, else one class."""
    if names := description(root).get("names"):
        try:
            return [str(names[i]) for i in range(len(names))]
        except (KeyError, TypeError) as error:
            raise DataError(f"{root / 'data.yaml'}: expected `names`, numbered from 0 ({error})") from error
    for listing in (root / "classes.txt", files[0].with_name("classes.txt")):
        if listing.is_file():
            return [line for _, line in numbered_lines(listing)]
    found = {_name(item) for file in files if _is_voc(file) for item in _voc(file).findall("object")}
    return sorted(found) or ["fruit"]


def read_labels(file: Path, classes: list[str], width: int, height: int) -> list[Row]:
    """Rows of class, x1, y1, x2, y2 in the photo's pixels."""
    return (_read_voc if _is_voc(file) else _read_yolo)(file, classes, width, height)


def numbered_lines(file: Path) -> list[tuple[int, str]]:
    """A text file's lines, without the blank ones and the comments."""
    lines = map(str.strip, file.read_text("utf-8-sig", errors="replace").splitlines())
    return [(number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("#")]


def _read_yolo(file: Path, classes: list[str], width: int, height: int) -> list[Row]:
    rows = []
    for number, line in numbered_lines(file):
        try:
            kind, x, y, w, h = map(float, line.split())
        except ValueError:
            raise DataError(f"{file}:{number}: expected five numbers, class x y width height: {line!r}") from None
        if kind not in range(len(classes)):
            raise DataError(f"{file}:{number}: class {kind:g} is not among the {len(classes)} named in data.yaml")
        if not (0 <= x <= 1 and 0 <= y <= 1 and 0 <= w <= 1.01 and 0 <= h <= 1.01):
            raise DataError(f"{file}:{number}: the box must be in fractions of the photo, 0 to 1: {line!r}")
        rows.append((int(kind), (x - w / 2) * width, (y - h / 2) * height, (x + w / 2) * width, (y + h / 2) * height))
    return rows


def _is_voc(file: Path) -> bool:
    return file.suffix.lower() == ".xml"


def _voc(file: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(file).getroot()
    except ElementTree.ParseError as error:
        raise DataError(f"{file}: {error}") from error


def _name(item: ElementTree.Element) -> str:
    return item.findtext("name", "").strip()


def _read_voc(file: Path, classes: list[str], width: int, height: int) -> list[Row]:
    root = _voc(file)
    rows = []
    try:
        drawn_on = tuple(float(root.findtext(f"size/{side}") or 0) for side in ("width", "height"))
        if all(drawn_on) and drawn_on != (width, height):
            raise ValueError(f"drawn on a {drawn_on[0]:g}x{drawn_on[1]:g} photo, but the photo is {width}x{height}")
        for item in root.findall("object"):
            x1, y1, x2, y2 = (float(item.findtext(f"bndbox/{k}", "nan")) for k in ("xmin", "ymin", "xmax", "ymax"))
            if not (x1 <= x2 and y1 <= y2):
                raise ValueError("each object needs a bndbox from xmin, ymin up to xmax, ymax")
            if _name(item) not in classes:
                raise ValueError(f"class {_name(item)!r} is not one of {classes}")
            rows.append((classes.index(_name(item)), x1, y1, x2, y2))
    except ValueError as error:
        raise DataError(f"{file}: {error}") from error
    return rows
