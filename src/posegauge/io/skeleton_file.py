"""Skeleton files: versioned JSON that refers to keypoints by name."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from posegauge._utils.ragged import as_number
from posegauge._utils.text import listed, quoted
from posegauge.io.source import Source
from posegauge.model.ids import as_id
from posegauge.model.names import fold, positions
from posegauge.model.problems import InputError
from posegauge.model.skeleton import IndexPairs, Skeleton

VERSION = 1
ANY_CATEGORY = "*"
_FIELDS = ("name", "keypoints", "sigmas", "flip_pairs", "limbs", "area", "root")


def skeleton_file(skeletons: Mapping[str, Skeleton]) -> bytes:
    def entry(name: str, skeleton: Skeleton) -> dict[str, Any]:
        names = skeleton.keypoints
        return {
            "name": name,
            "area": skeleton.area,
            "keypoints": names,
            "sigmas": dict(zip(names, skeleton.sigmas, strict=True)),
            "flip_pairs": [(names[a], names[b]) for a, b in skeleton.flip_pairs],
            "limbs": [(names[a], names[b]) for a, b in skeleton.limbs],
        }

    document = {"version": VERSION, "categories": [entry(*item) for item in skeletons.items()]}
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


def read_skeletons(source: Source) -> dict[str, Skeleton]:
    """Read skeletons by category name. A file with just one may give its fields at the top."""
    document = _fields(source.json(), source)
    version = as_id(document.get("version", VERSION))
    if version != VERSION:
        raise source.refusal(
            "skeleton-version",
            f"has version {quoted(version)}; this posegauge reads version {VERSION}. Upgrade it.",
        )
    entries = document.get("categories", [document])
    if not isinstance(entries, list) or not entries:
        raise source.refusal("skeleton-invalid", "'categories' must be a list of skeletons.")
    skeletons = {}
    for entry in (_fields(entry, source) for entry in entries):
        name = str(entry.get("name", ANY_CATEGORY))
        if name in skeletons:
            raise source.refusal("skeleton-invalid", "each category needs a 'name' of its own.")
        try:
            skeletons[name] = _skeleton(entry)
        except (ValueError, TypeError) as error:
            cause = error if isinstance(error, InputError) else f"{error}."
            raise source.refusal("skeleton-invalid", str(cause)) from None
    return skeletons


def _fields(entry: Any, source: Source) -> dict[str, Any]:
    if not isinstance(entry, dict):
        raise source.refusal(
            "skeleton-invalid", "a skeleton is an object with keypoints and sigmas."
        )
    known = {fold(field): field for field in (*_FIELDS, "version", "categories")}
    fields = {known.get(fold(key), str(key)): value for key, value in entry.items()}
    # Other keys are the user's own, unless they look meant for an optional field.
    for start, field in (("flip", "flip_pairs"), ("area", "area"), ("sigma", "sigmas")):
        meant = [key for key in fields if fold(key).startswith(start)]
        if meant and field not in fields:
            raise source.refusal(
                "skeleton-invalid", f"the key {quoted(meant[0])} is not known. Write '{field}'."
            )
    return fields


def _skeleton(entry: Mapping[str, Any]) -> Skeleton:
    sigmas = entry.get("sigmas")
    names = entry.get("keypoints", list(sigmas) if isinstance(sigmas, dict) else None)
    if not isinstance(names, list) or not names:
        raise ValueError("a skeleton needs 'keypoints', a list of names, and for AP 'sigmas'")
    names = [str(name) for name in names]
    if len(set(names)) < len(names):
        raise ValueError("two keypoints have the same name")
    if isinstance(sigmas, dict):
        if (order := positions(names, list(sigmas))) is None or len(sigmas) != len(names):
            raise ValueError(
                f"'sigmas' and 'keypoints' differ in {listed(sorted({*names} ^ {*sigmas}))}"
            )
        values = list(sigmas.values())
        sigmas = [values[place] for place in order]
    elif not isinstance(sigmas, list):
        sigmas = [] if sigmas is None else [sigmas] * len(names)
    area, root = entry.get("area"), entry.get("root", [])
    return Skeleton(
        tuple(names),
        tuple(map(as_number, sigmas)),
        _pairs(entry, "flip_pairs", names),
        _pairs(entry, "limbs", names),
        area.strip().lower() if isinstance(area, str) else area,
        tuple(_index(end, "root", names) for end in (root if isinstance(root, list) else [root])),
    )


def _index(end: Any, field: str, names: list[str]) -> int:
    if isinstance(end, str) and (found := positions([end], names)):
        return found[0]
    if isinstance(number := as_id(end), int):
        return number
    raise ValueError(f"'{field}' names {quoted(end)}, which is not among the keypoints")


def _pairs(entry: Mapping[str, Any], field: str, names: list[str]) -> IndexPairs:
    """Pairs of names, or of indices counted from 0."""
    pairs = entry.get(field) or []
    if not isinstance(pairs, list) or any(not isinstance(p, list) or len(p) != 2 for p in pairs):
        raise ValueError(f"'{field}' must be a list of pairs of keypoint names")
    return tuple((_index(a, field, names), _index(b, field, names)) for a, b in pairs)
