"""IDF1 (Ristani et al., 2016): how long each animal is followed by one track."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import Ints
from posegauge.analyses.track.candidates import THRESHOLD, Candidates


def identity_hits(pairs: Candidates, video_count: int) -> Ints:
    """For each video, the matches that remain when whole tracks are paired one to one."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    links, near = pairs.links, pairs.oks >= THRESHOLD
    if not near.any():
        return np.zeros(video_count, np.int64)
    met, frames = np.unique(links.of_pair[near], return_counts=True)
    # Sparse, as a poor tracker makes thousands of tracks. Each truth track has a spare partner.
    tracks = np.arange(links.truth_tracks.max() + 1)
    spares = links.predicted_tracks.max() + 1 + tracks
    rows = np.append(links.truth_tracks[met], tracks)
    columns = np.append(links.predicted_tracks[met], spares)
    costs = frames.max() + 1.0 - np.append(frames, np.zeros(len(tracks)))
    _, partners = min_weight_full_bipartite_matching(csr_matrix((costs, (rows, columns))))
    kept = partners[links.truth_tracks] == links.predicted_tracks
    hits = pairs.truth[near & kept[links.of_pair]]
    return np.bincount(pairs.truths.videos[hits], minlength=video_count)
