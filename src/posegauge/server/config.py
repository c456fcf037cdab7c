"""The organizer's CONFIG.toml."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from posegauge._utils.files import PathLike
from posegauge._utils.ragged import as_number
from posegauge._utils.text import quoted
from posegauge.dataset.options import Options
from posegauge.io.source import Source
from posegauge.model.arguments import invalid, whole_number
from posegauge.model.names import fold
from posegauge.model.problems import require

MEGABYTE = 2**20
_CONTACT = "Ask the organizer for a token."
_REQUIRED = ("name", "ground_truth", "data_dir")
_COUNTS = {"submissions_per_day": 5, "workers": 1}
_LIMITS = {
    "max_upload_mb": 256,
    "max_unpacked_mb": 512,
    "memory_limit_mb": 4096,
    "time_limit_seconds": 300,
}
# Not only_predicted_images, which would let a submitter choose the images.
_EVALUATION = (
    *("protocol", "skeleton", "sigmas", "area", "score", "max_detections", "thresholds"),
    *("cutoff", "area_ranges", "ignore_unknown_images", "gt_format"),
)


@dataclass(frozen=True)
class Config:
    name: str
    ground_truth: Path
    data_dir: Path
    options: Options
    token_help: str
    submissions_per_day: int
    workers: int
    max_upload_mb: float
    max_unpacked_mb: float
    memory_limit_mb: float
    time_limit_seconds: float


def read_config(path: PathLike) -> Config:
    source = Source(path)
    known = {fold(key): key for key in (*_REQUIRED, "token_help", *_COUNTS, *_LIMITS, *_EVALUATION)}
    document = _parsed(source)
    if isinstance(document.get("evaluation"), dict):
        document |= document.pop("evaluation")
    for key in document:
        if fold(key) not in known:
            raise source.refusal(
                "config-invalid",
                f"{quoted(key)} is no setting. There are: {', '.join(known.values())}.",
            )
    given = {known[fold(key)]: value for key, value in document.items()}
    for key in _REQUIRED:
        if not isinstance(given.get(key), str) or not given[key]:
            raise source.refusal("config-invalid", f'it needs a line such as {key} = "...".')
    if not isinstance(given.get("ignore_unknown_images", False), bool):
        raise invalid(
            "ignore_unknown_images", given["ignore_unknown_images"], "true or false, without quotes"
        )
    folder = source.path.absolute().parent
    options = {key: given[key] for key in _EVALUATION if key in given}
    if isinstance(skeleton := options.get("skeleton"), str) and (folder / skeleton).is_file():
        options["skeleton"] = folder / skeleton
    numbers: dict[str, Any] = {
        key: whole_number(key, given.get(key), usual) for key, usual in _COUNTS.items()
    }
    for key, usual in _LIMITS.items():
        numbers[key] = as_number(given.get(key, usual))
        if not 0 < numbers[key] <= 10**6:
            raise invalid(key, given[key], "a positive number, up to a million")
    truth, data = (folder / Path(given[key]).expanduser() for key in _REQUIRED[1:])
    return Config(
        given["name"],
        truth,
        data,
        cast(Options, options),
        str(given.get("token_help", _CONTACT)),
        **numbers,
    )


def _parsed(source: Source) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        require("server", "tomli")
        import tomli as tomllib
    text = "\n".join(source.lines())
    try:
        return dict(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Write paths with / or in 'single quotes'." if "\\" in text else ""
        raise source.refusal("config-invalid", f"not valid TOML: {error}.{hint}") from None
