"""An evaluator's ground truth, which need not travel with it."""

from __future__ import annotations

import hashlib
import os
import sys
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from posegauge._utils.text import listed
from posegauge.dataset.dataset import Dataset
from posegauge.dataset.preparation import prepare_truth
from posegauge.dataset.settings import Settings
from posegauge.dataset.stating import stated_settings
from posegauge.io.joining.names import by_name
from posegauge.io.source import Source
from posegauge.model.ids import Id, Ids, as_ids
from posegauge.model.problems import raise_errors, refusal

# Those that this process has sent, by fingerprint: what comes back from other ranks finds them.
_SENT: WeakValueDictionary[str, Dataset] = WeakValueDictionary()


class KnownTruth:
    """Labels that are pickled as a fingerprint wherever the receiver can get them itself."""

    def __init__(self, gt: Any, settings: Settings) -> None:
        self._settings = settings
        self._path = Path(gt).absolute() if isinstance(gt, str | os.PathLike) else None
        self._version = self._path and Source(self._path).version
        self._dataset: Dataset | None = prepare_truth(gt, settings)
        raise_errors(self._dataset.problems)

    @property
    def dataset(self) -> Dataset:
        if self._dataset is None:
            self._dataset = _SENT.get(self.fingerprint) or self._read_again()
        return self._dataset

    @cached_property
    def fingerprint(self) -> str:
        return _fingerprint(self.dataset)

    def ids_of(self, given: Ids) -> Ids:
        """Turn file names into the ground truth's ids. Numbers must be ids already."""
        images, ids = self.dataset.images, given.tolist()
        strangers = [image for image in dict.fromkeys(ids) if image not in self._ids]
        names = [image for image in strangers if isinstance(image, str)]
        found = zip(names, by_name(names, images), strict=True) if names else ()
        named = {name: images.id(index) for name, index in found if index >= 0}
        unknown = [image for image in strangers if image not in named]
        if unknown and not self._settings.ignore_unknown_images:
            raise refusal(
                "image-unknown",
                f"The batch names the image {listed(unknown)}, which the ground truth lacks. Use "
                "its ids, or leave such images out with ignore_unknown_images=True.",
            )
        return as_ids([named.get(image, image) for image in ids])

    def __getstate__(self) -> dict[str, Any]:
        state = {
            name: getattr(self, name) for name in ("_settings", "_path", "_version", "fingerprint")
        }
        if self._dataset is not None:
            _SENT[self.fingerprint] = self._dataset
        on_disk = self._path and self._version and Source(self._path).version == self._version
        return state | {"_dataset": None if on_disk or _among_ranks() else self._dataset}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._dataset = self._dataset or _SENT.get(self.fingerprint)

    @cached_property
    def _ids(self) -> frozenset[Id]:
        return frozenset(self.dataset.images.ids.tolist())

    def _read_again(self) -> Dataset:
        dataset = self._path and prepare_truth(self._path, self._settings)
        if not dataset or _fingerprint(dataset) != self.fingerprint:
            raise refusal(
                "evaluators-differ",
                "This evaluator came from another process without its ground truth, which is not "
                "to be had here. Make an Evaluator with that ground truth, and merge this into it.",
            )
        return dataset


def _fingerprint(dataset: Dataset) -> str:
    return hashlib.sha256(
        ascii((stated_settings(dataset), dataset.truth_hash())).encode()
    ).hexdigest()


def _among_ranks() -> bool:
    """Tell whether this is a distributed run, in which every rank has the ground truth."""
    distributed = sys.modules.get("torch.distributed")
    return bool(distributed and distributed.is_available() and distributed.is_initialized())
