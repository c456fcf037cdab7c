"""Synthetic projects, saved with the libraries that the tools use.

Unless a test says otherwise, every point of frame ``n`` is predicted ``n + 1`` pixels to the right
of its label, so a mean error tells which frames were scored.
"""

import pickle

import numpy as np
import pandas as pd
import sleap_io

from tests.support import write

PARTS = ("nose", "left_ear", "right_ear")
POSE = np.array([[100.0, 50.0], [20.0, 180.0], [190.0, 170.0]])
FRAMES = [f"labeled-data/{video}/img{n}.png" for video in ("b", "a") for n in range(3)]
CONFIG = (
    "Task: mice\nscorer: me\ndate: May1\npcutoff: 0.5\nskeleton: [[nose, left_ear], [nose, x]]\n"
)


def table(
    rows=range(6), scale=None, parts=PARTS, names=None, spelling=lambda n: tuple(n.split("/"))
):
    """Labels, or with a ``scale`` for the errors, predictions. The nose is not confident."""
    values = np.array([POSE + 3 * row for row in rows])[:, : len(parts)]
    axes = ["x", "y"]
    if scale is not None:
        values[..., 0] += scale * (np.array(rows)[:, None] + 1)
        confidences = [0.4, 0.9, 0.9][: len(parts)] - np.array(rows)[:, None] / 100
        values, axes = np.dstack([values, confidences]), [*axes, "likelihood"]
    columns = pd.MultiIndex.from_product(
        [["me"], parts, axes], names=["scorer", "bodyparts", "coords"]
    )
    index = pd.Index([spelling(name) for name in names or [FRAMES[row] for row in rows]])
    return pd.DataFrame(values.reshape(len(rows), -1), index, columns)


def save(frame, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".csv":
        frame.to_csv(path)
    else:
        frame.to_hdf(path, key="df_with_missing", mode="w")
    return path


def training_set(root, iteration=0):
    return root / f"training-datasets/iteration-{iteration}/UnaugmentedDataSet_miceMay1"


def results(root, shuffle=1, iteration=0, kind="evaluation-results"):
    return root / f"{kind}/iteration-{iteration}/miceMay1-trainset66shuffle{shuffle}"


def save_split(
    root, train=(0, 1, 2, 3), test=(4, 5), shuffle=1, iteration=0, names=(), size=(9, 9)
):
    path = training_set(root, iteration) / f"Documentation_data-mice_66shuffle{shuffle}.pickle"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [{"image": tuple(name.split("/")), "size": np.array([3, *size])} for name in names]
    path.write_bytes(pickle.dumps([records, np.array(train), np.array(test), 0.66], protocol=5))
    return path


def labelled_project(root):
    save(table(range(3)), root / "labeled-data/b/CollectedData_me.csv")
    save(table(range(3, 6)), root / "labeled-data/a/CollectedData_me.csv")
    (root / "config.yaml").write_text(CONFIG)
    return root


def add_run(root, shuffle=1, iteration=0, snapshot=100, scale=1, suffix=".csv", **split):
    save(table(), training_set(root, iteration) / f"CollectedData_me{suffix}")
    save_split(root, shuffle=shuffle, iteration=iteration, **split)
    name = f"DLC_resnet50_miceMay1shuffle{shuffle}_{snapshot}-snapshot-{snapshot}{suffix}"
    return save(table(scale=scale), results(root, shuffle, iteration) / name)


def lightning_model(folder, labels="CollectedData.csv", predictions="predictions.csv", scale=1):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(f"data:\n  data_dir: /far/mice\n  csv_file: {labels}\n")
    found = table(scale=scale, spelling=str)
    found["set", "", ""] = ["train", "train", "unused", "validation", "test", "test"]
    save(table(spelling=str), folder / labels)
    save(found, folder / predictions)
    return folder


def sleap_model(folder, head="multi_instance"):
    heads = {"single_instance": None, head: {"sigma": 2.5}}
    return write(folder / "training_config.json", {"model": {"heads": heads}}).parent


def save_slp(path, rows, scale=None):
    skeleton, video = sleap_io.Skeleton(list(PARTS)), sleap_io.Video("D:/v.mp4", open_backend=False)

    def instance(row):
        if scale is None:
            return sleap_io.Instance.from_numpy(POSE, skeleton=skeleton)
        moved = POSE + np.array([scale * (row + 1), 0])
        return sleap_io.PredictedInstance.from_numpy(
            moved, skeleton=skeleton, point_scores=np.ones(3), score=1 / (row + 1 + scale / 3)
        )

    frames = [sleap_io.LabeledFrame(video, row, [instance(row)]) for row in rows]
    sleap_io.save_slp(sleap_io.Labels(frames), str(path))


def save_pair(folder, tag, rows, scale=1):
    save_slp(folder / f"labels_gt.{tag}.slp", rows)
    save_slp(folder / f"labels_pr.{tag}.slp", rows, scale)


def errors(result, run=0):
    """By split: the number of frames, and the pixel error."""
    splits = result.runs[run]["splits"].items()
    return {name: (row["images"], round(row["pixel_error"], 6)) for name, row in splits}


def message(result, code):
    (found,) = [warning.message for warning in result.warnings if warning.code == code]
    return found
