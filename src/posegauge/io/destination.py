"""The guard on every file that is written: no output replaces an input, or hand labels."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from posegauge._utils.files import PathLike, write_whole
from posegauge._utils.threads import default_threads
from posegauge.io.reading import read_ground_truth
from posegauge.io.source import Source
from posegauge.model.problems import InputError, MissingExtraError, refusal

_SEAL = re.compile(rb'\{"written_by_posegauge": "([0-9a-f]{64})", ')
SEAL_KEY = "written_by_posegauge"
# For a file that cannot be read: these may still hold somebody's work.
_LABEL_SUFFIXES = (".slp", ".h5", ".hdf5", ".nwb", ".mat", ".xml")
_LABEL_SIGNS = re.compile(r'(?i)\bbodyparts["\' ]*[,;\t|]|"(annotations|shapes|images)"\s*:\s*\[')
# The exports of labelling tools that hold no keypoints, or that are not read, are somebody's too.
_DRAWN_SHAPES = re.compile(
    r'"(annotations|shapes)"\s*:\s*\[\s*\{|"keypointlabels"\s*:|<annotations'
)
# How the documents and pages of posegauge itself begin.
_OWN_OUTPUT = re.compile(r'\{"schema_version"|(?i:<!doctype html)')
_YOLO_ROW = re.compile(r"\s*\d+( +-?[\d.e-]+){6,}\s*$", re.MULTILINE)


def guard_output(output: PathLike, inputs: Iterable[Path] = ()) -> None:
    """Refuse an output that cannot be written, is one of the files read, or holds labels."""
    if os.path.isdir(output):
        raise refusal("output-unwritable", f"{output} is a folder. Give the name of a file.")
    if os.path.exists(output) and not os.path.isfile(output):
        return
    folder = os.path.dirname(os.path.realpath(output))
    if not os.path.isdir(folder):
        raise refusal("output-unwritable", f"The folder of {output} does not exist. Make it first.")
    if not os.access(folder, os.W_OK):
        raise refusal("output-unwritable", f"The folder of {output} is read-only. Choose another.")
    if not os.path.exists(output):
        return
    if any(os.path.exists(path) and os.path.samefile(path, output) for path in inputs):
        raise refusal("output-is-input", f"{output} is an input. Choose another output name.")
    if _holds_labels(Source(output)):
        raise refusal(
            "output-holds-labels",
            f"{output} holds labels, which posegauge never replaces. Choose another output name, "
            "or move that file away first.",
        )


def write_output(output: PathLike, content: bytes, inputs: Iterable[Path] = ()) -> None:
    """Write a file whole, once the guard allows it."""
    guard_output(output, inputs)
    write_whole(output, content)


def sealed(document: bytes) -> bytes:
    """Put a checksum into a JSON object of labels, so that it can be replaced while unchanged."""
    digest = _digest(document[1:])
    return f'{{"{SEAL_KEY}": "{digest}", '.encode() + document[1:]


def _holds_labels(source: Source) -> bool:
    try:
        if _OWN_OUTPUT.match(source.head) or _has_whole_seal(source):
            return False
    except InputError:
        return False
    if source.suffix == ".txt":
        return bool(_YOLO_ROW.match(source.head) or _LABEL_SIGNS.search(source.head))
    try:
        truth = read_ground_truth(source, None, default_threads())
    except (InputError, MissingExtraError) as error:
        code, drawn = getattr(error, "code", None), bool(_DRAWN_SHAPES.search(source.head))
        if drawn or code in ("files-swapped", "no-instances"):
            return drawn
        return source.suffix in _LABEL_SUFFIXES or bool(_LABEL_SIGNS.search(source.head))
    return len(truth) > 0 and not truth.recast


def _has_whole_seal(source: Source) -> bool:
    if not (seal := _SEAL.match(source.head.encode())):
        return False
    return _digest(source.content[seal.end() :]).encode() == seal[1]


def _digest(content: bytes) -> str:
    import hashlib

    return hashlib.sha256(content).hexdigest()
