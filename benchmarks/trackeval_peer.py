"""TrackEval on COCO-style JSON with tracks, with OKS from NumPy. The tests use it too."""

from collections import defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment


def oks_table(truths, results, sigmas, exp):
    """(truths, predictions) in one frame."""
    if not truths or not results:
        return np.zeros((len(truths), len(results)))
    labels, found = (
        np.array([record["keypoints"] for record in side], float).reshape(len(side), -1, 3)
        for side in (truths, results)
    )
    labelled = labels[..., 2] > 0
    squares = ((labels[:, None, :, :2] - found[None, :, :, :2]) ** 2).sum(axis=-1)
    for bare in np.flatnonzero(~labelled.any(axis=1)):
        corner, size = np.reshape(truths[bare]["bbox"], (2, 2))
        nearest = found[..., :2].clip(corner - size, corner + 2 * size)
        squares[bare], labelled[bare] = ((found[..., :2] - nearest) ** 2).sum(axis=-1), True
    areas = np.array([truth["area"] for truth in truths]) + np.spacing(1)
    similarity = exp(-squares / (2 * sigmas) ** 2 / areas[:, None, None] / 2)
    return (similarity * labelled[:, None]).sum(axis=-1) / labelled.sum(axis=1)[:, None]


def _counted(truths, results, oks):
    """Without the ignored truths, and the unassigned predictions on them."""
    ignored = np.array([bool(t.get("iscrowd")) or not any(t["keypoints"][2::3]) for t in truths])
    if not ignored.any():
        return truths, results, oks
    weights = np.where(oks >= 0.5, oks, 0)[~ignored]
    rows, columns = linear_sum_assignment(-weights)
    kept = ~(oks[ignored] >= 0.5).any(axis=0)
    kept[columns[weights[rows, columns] > 0]] = True
    return (
        [truth for truth, out in zip(truths, ignored, strict=True) if not out],
        [result for result, stays in zip(results, kept, strict=True) if stays],
        oks[~ignored][:, kept],
    )


def _sequence(frames, sigmas, exp):
    sequence, ids = defaultdict(list), {"gt": {}, "tracker": {}}
    for truths, results in frames:
        truths, results, oks = _counted(truths, results, oks_table(truths, results, sigmas, exp))
        sequence["similarity_scores"].append(oks)
        for side, records in (("gt", truths), ("tracker", results)):
            tracks = (object() if r.get("track_id") is None else r["track_id"] for r in records)
            numbers = [ids[side].setdefault(track, len(ids[side])) for track in tracks]
            sequence[f"{side}_ids"].append(np.array(numbers, int))
    for side, known in ids.items():
        sequence[f"num_{side}_ids"] = len(known)
        sequence[f"num_{side}_dets"] = sum(map(len, sequence[f"{side}_ids"]))
    return {**sequence, "num_timesteps": len(frames)}


def _named(figures):
    means = {name: float(np.mean(figures[name])) for name in ("HOTA", "DetA", "AssA", "LocA")}
    counts = {"switches": int(figures["IDSW"]), "fragmentations": int(figures["Frag"])}
    return {**means, "MOTA": float(figures["MOTA"]), "IDF1": float(figures["IDF1"]), **counts}


def trackeval_metrics(gt, results, sigmas, exp=np.exp):
    """The metrics over all videos, and by video, for one category."""
    from trackeval.metrics import CLEAR, HOTA, Identity

    by_image, videos = defaultdict(lambda: ([], [])), defaultdict(list)
    for side, records in enumerate((gt["annotations"], results)):
        for record in records:
            by_image[record["image_id"]][side].append(record)
    for image in sorted(gt["images"], key=lambda image: image["frame_id"]):
        if image.get("is_labeled", True):
            videos[str(image["video_id"])].append(by_image[image["id"]])
    sequences = {
        name: _sequence(frames, np.asarray(sigmas), exp) for name, frames in videos.items()
    }
    overall, per_video = {}, defaultdict(dict)
    for metric in (kind({"PRINT_CONFIG": False}) for kind in (HOTA, CLEAR, Identity)):
        found = {name: metric.eval_sequence(sequence) for name, sequence in sequences.items()}
        overall |= metric.combine_sequences(found)
        for name, figures in found.items():
            per_video[name] |= figures
    return _named(overall), {name: _named(figures) for name, figures in per_video.items()}
