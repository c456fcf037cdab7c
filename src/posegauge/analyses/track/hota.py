"""HOTA (Luiten et al., 2021): finding the animals and keeping them apart, weighed equally."""

from __future__ import annotations

import numpy as np

from posegauge._utils.arrays import EPSILON, Floats
from posegauge.analyses.track.candidates import Candidates

# Spelled as in TrackEval, since an OKS may equal one of them to the last bit.
ALPHAS = np.arange(0.05, 0.99, 0.05)


def hota_sums(pairs: Candidates, video_count: int) -> Floats:
    """(videos, 3, alphas): the true positives, and the sums of their association and OKS."""
    links, oks = pairs.links, pairs.oks
    lengths = (
        np.bincount(pairs.truths.tracks)[links.truth_tracks]
        + np.bincount(pairs.predictions.tracks)[links.predicted_tracks]
    )
    rivalry = (
        np.bincount(pairs.prediction, oks)[pairs.prediction]
        + np.bincount(pairs.truth, oks)[pairs.truth]
        - oks
    )
    shares = np.divide(oks, rivalry, out=np.zeros(len(oks)), where=rivalry > EPSILON)
    shared = np.bincount(links.of_pair, shares)
    alignment = shared / (lengths - shared)
    chosen = pairs.assigned(alignment[links.of_pair] * oks)
    link, oks, video = links.of_pair[chosen], oks[chosen], pairs.truths.videos[pairs.truth[chosen]]
    sums = np.zeros((video_count, 3, len(ALPHAS)))
    for level, alpha in enumerate(ALPHAS):
        hit = oks >= alpha - EPSILON
        link, oks, video = link[hit], oks[hit], video[hit]
        together = np.bincount(link, minlength=len(links))
        association = (together / (lengths - together))[link]
        for column, weights in enumerate((None, association, oks)):
            sums[:, column, level] = np.bincount(video, weights, video_count)
    return sums
