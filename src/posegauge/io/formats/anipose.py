"""sleap-anipose's triangulated points: an HDF5 file with tracks of (frames, animals, K, 3).

Anipose's own CSV files are plain tables of landmarks.
"""

from __future__ import annotations

import numpy as np

from posegauge.io.formats import hdf5, landmarks, motion
from posegauge.io.request import Request
from posegauge.io.source import Source
from posegauge.model.recording import Recording, Trial


def takes(source: Source) -> bool:
    if not hdf5.holds(source, "tracks"):
        return False
    with hdf5.opened(source, "HDF5 file") as store:
        shape: tuple[int, ...] = getattr(store["tracks"], "shape", ())
        # SLEAP's own analysis files are 2D, and may happen to have three frames or tracks.
        return len(shape) == 4 and shape[-1] == 3 and "track_occupancy" not in store


def read(source: Source, request: Request) -> Recording:
    if landmarks.takes(source):
        return landmarks.read(source, request)
    with hdf5.opened(source, "sleap-anipose file") as store:
        values = np.asarray(hdf5.whole(store["tracks"]), np.float64)
        names, animals = (tuple(hdf5.texts(store, key)) for key in ("node_names", "track_names"))
        frames, count, nodes, _ = values.shape
    if not values.size:
        raise source.refusal("no-instances", "has no instances.")
    people = animals if len(animals) == count else tuple(range(count))
    trial = Trial(motion.trial_name(source), values, np.arange(frames), people=people)
    return Recording(source.name, [trial], names if len(names) == nodes else ())
