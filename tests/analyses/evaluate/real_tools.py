"""Each tool's own metric code, run on a herd.

``python -m tests.analyses.evaluate.real_tools`` stores the answers, for where the tools are not
installed.
"""

import json
import os
from pathlib import Path

import numpy as np

from tests.analyses.evaluate.herds import Herd

ANSWERS = Path(__file__).with_name("tool_answers.json")
MODULES = {"ultralytics": "ultralytics", "deeplabcut": "deeplabcut", "sleap": "sleap_nn"}
STORED_SEEDS = range(8)


def herd_for(seed):
    return Herd(
        seed,
        categories=(1, 3)[seed % 2],
        keypoints=(5, 17, 2)[seed % 3],
        most=1 if seed % 4 == 2 else 5,
    )


def ultralytics(herd):
    os.environ["YOLO_OFFLINE"] = "true"
    import torch
    from ultralytics.models.yolo.pose import PoseValidator
    from ultralytics.utils.metrics import OKS_SIGMA, Metric, ap_per_class

    validator = PoseValidator.__new__(PoseValidator)
    validator.iouv, validator.niou = torch.linspace(0.5, 0.95, 10), 10
    validator.sigma = OKS_SIGMA if herd.count == 17 else np.ones(herd.count) / herd.count
    labels = np.nan_to_num(np.dstack([herd.labels, np.isfinite(herd.labels[:, :, 0])]))
    corners = np.c_[herd.boxes[:, :2], herd.boxes[:, :2] + herd.boxes[:, 2:]]
    order = np.lexsort((-herd.scores, herd.found_images))
    order = order[herd.scores[order] > 0.001]

    def tensors(**columns):
        return {name: torch.tensor(np.float32(column)) for name, column in columns.items()}

    hits = []
    for image in range(herd.images):
        rows, shown = order[herd.found_images[order] == image], herd.truth_images == image
        found = tensors(
            cls=herd.found_kinds[rows],
            keypoints=np.nan_to_num(herd.points[rows]),
            bboxes=np.zeros((len(rows), 4)),
        )
        batch = tensors(cls=herd.truth_kinds[shown], keypoints=labels[shown], bboxes=corners[shown])
        hits.append(validator._process_batch(found, batch)["tp_p"])
    metric = Metric()
    metric.update(
        ap_per_class(
            np.vstack(hits), herd.scores[order], herd.found_kinds[order], herd.truth_kinds
        )[2:]
    )
    values = metric.map, metric.map50, metric.map75, metric.mp, metric.mr
    return dict(zip(("AP", "AP50", "AP75", "precision", "recall"), values, strict=True))


def deeplabcut(herd):
    from deeplabcut.core.metrics import compute_metrics

    def one(truths, found):
        flagged = [np.dstack([poses, np.isfinite(poses[:, :, 0])]) for poses in truths]
        figures = compute_metrics(
            dict(enumerate(flagged)),
            {image: poses for image, (poses, _) in enumerate(found)},
            single_animal=max(map(len, [*truths, *(poses for poses, _ in found)])) <= 1,
            pcutoff=0.6,
            compute_detection_rmse=False,
        )
        scaled = {"AP": figures["mAP"] / 100, "AR": figures["mAR"] / 100}
        return scaled | {name: figures[name] for name in ("rmse", "rmse_pcutoff")}

    return mean_over_categories(herd, one)


def sleap(herd):
    import sleap_io
    from sleap_nn.evaluation import Evaluator

    skeleton = sleap_io.Skeleton([f"point{k}" for k in range(herd.count)])
    video = sleap_io.Video("synthetic.mp4", open_backend=False)

    def labels(frames):
        shown = [sleap_io.LabeledFrame(video, at, found) for at, found in enumerate(frames)]
        return sleap_io.Labels(shown, videos=[video], skeletons=[skeleton])

    def predicted(pose, score):
        return sleap_io.PredictedInstance.from_numpy(pose, skeleton=skeleton, score=score)

    def one(truths, found):
        evaluator = Evaluator(
            labels(
                [[sleap_io.Instance.from_numpy(p, skeleton) for p in poses] for poses in truths]
            ),
            labels([list(map(predicted, *frame)) for frame in found]),
        )
        voc, distances = evaluator.voc_metrics(), evaluator.distance_metrics()
        visibility = evaluator.visibility_metrics()
        return {
            "AP": voc["oks_voc.mAP"],
            "AR": voc["oks_voc.mAR"],
            **evaluator.mOKS(),
            "mPCK": evaluator.pck_metrics()["mPCK"],
            "distance_mean": distances["avg"],
            **{f"distance_{name}": distances[name] for name in ("p50", "p90", "p95")},
            **{f"visibility_{name}": visibility[name] for name in ("precision", "recall")},
        }

    return mean_over_categories(herd, one)


def mean_over_categories(herd, score):
    figures = []
    for kind in np.unique(herd.truth_kinds):
        truths, found = [], []
        for image in range(herd.images):
            truths.append(herd.labels[(herd.truth_images == image) & (herd.truth_kinds == kind)])
            rows = (herd.found_images == image) & (herd.found_kinds == kind)
            found.append((herd.points[rows], herd.scores[rows]))
        figures.append(score(truths, found))
    return {name: np.nanmean([row[name] for row in figures]) for name in figures[0]}


def answer(tool, seed):
    score = {"ultralytics": ultralytics, "deeplabcut": deeplabcut, "sleap": sleap}[tool]
    return {name: float(value) for name, value in score(herd_for(seed)).items()}


if __name__ == "__main__":
    answers = {tool: [answer(tool, seed) for seed in STORED_SEEDS] for tool in MODULES}
    ANSWERS.write_text(json.dumps(answers, indent=1) + "\n")
