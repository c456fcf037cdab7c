"""Reading a long video's synthetic predictions, beside pandas and bare h5py."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pandas as pd
import sleap_io

from benchmarks.harness import show

KEYPOINTS = [f"point{number}" for number in range(20)]
# Each prints the sum of all x, so that the readers can be seen to agree.
OURS = "import posegauge; x = posegauge.load_predictions(path).keypoints.values[::3]"
PEERS = {
    "video.csv": "import pandas; table = pandas.read_csv(path, header=[0, 1, 2], index_col=0); "
    "x = table.values[:, ::3]",
    "video.h5": "import pandas; x = pandas.read_hdf(path).values[:, ::3]",
    "video.slp": "import h5py; x = h5py.File(path)['pred_points'][()]['x']",
    "video.analysis.h5": "import h5py; f = h5py.File(path); s = f['point_scores'][()]; "
    "x = f['tracks'][()][:, 0]",
}
TASK = """import json, resource, sys, time
path = sys.argv[1]
{}
print(json.dumps([time.process_time(), resource.getrusage(0).ru_maxrss / 1024, float(x.sum())]))"""


def write_deeplabcut(folder, points):
    columns = pd.MultiIndex.from_product(
        [["model"], KEYPOINTS, ["x", "y", "likelihood"]], names=["scorer", "bodyparts", "coords"]
    )
    table = pd.DataFrame(points.reshape(len(points), -1), columns=columns)
    table.to_hdf(folder / "video.h5", key="df_with_missing", format="table", index=False)
    lines = table[:1000].to_csv().splitlines(keepends=True)
    rows = [line.partition(",")[2] for line in lines[3:]]
    with (folder / "video.csv").open("w") as file:
        file.writelines(lines[:3])
        file.writelines(f"{frame},{rows[frame % 1000]}" for frame in range(len(points)))


def write_sleap(folder, points):
    """sleap-io writes one frame, and its tables are then lengthened."""
    skeleton, video = sleap_io.Skeleton(KEYPOINTS), sleap_io.Video("video.mp4", open_backend=False)
    first = sleap_io.PredictedInstance.from_numpy(points[0], skeleton, track=sleap_io.Track("a"))
    sleap_io.Labels([sleap_io.LabeledFrame(video, 0, [first])]).save(str(folder / "video.slp"))
    each, count = np.arange(len(points)), len(KEYPOINTS)
    x, y, scores = points.reshape(-1, 3).T
    tables = {
        "frames": {
            "frame_id": each,
            "frame_idx": each,
            "instance_id_start": each,
            "instance_id_end": each + 1,
        },
        "instances": {
            "instance_id": each,
            "frame_id": each,
            "point_id_start": each * count,
            "point_id_end": (each + 1) * count,
        },
        "pred_points": {"x": x, "y": y, "score": scores},
    }
    with h5py.File(folder / "video.slp", "r+") as store:
        for name, columns in tables.items():
            rows = np.tile(store.pop(name)[()], len(points))
            for column, values in columns.items():
                rows[column] = values
            store[name] = rows
    with h5py.File(folder / "video.analysis.h5", "w") as store:
        store["node_names"], store["track_names"] = np.bytes_(KEYPOINTS), np.bytes_(["a"])
        store.create_dataset("tracks", data=points.T[None, :2], compression=1)
        store.create_dataset("point_scores", data=points.T[None, 2], compression=1)


def write(folder, frames):
    poses = np.random.default_rng(0).random((1000, len(KEYPOINTS), 3)) * (640, 480, 1)
    points = np.tile(poses.astype(np.float32).astype(float), (frames // 1000, 1, 1))
    write_deeplabcut(Path(folder), points)
    write_sleap(Path(folder), points)


def measured(code, path):
    return json.loads(subprocess.check_output([sys.executable, "-c", TASK.format(code), path]))


def main(frames=1_000_000):
    rows = []
    with TemporaryDirectory() as folder:
        # In a process of its own, since a child inherits its parent's peak of memory.
        script = f"from benchmarks.reading import write; write({folder!r}, {frames})"
        subprocess.run([sys.executable, "-c", script], check=True)
        for name, peer in PEERS.items():
            ours, theirs = (measured(code, Path(folder, name)) for code in (OURS, peer))
            if not np.isclose(ours[2], theirs[2], rtol=1e-6):
                raise SystemExit(f"{name}: the sums of x differ: {ours[2]} and {theirs[2]}")
            ratios = (f"{mine / other:.2f}" for mine, other in zip(ours[:2], theirs, strict=False))
            rows.append((name, f"{ours[0]:.1f}", f"{ours[1]:.0f}", *ratios))
    header = ("file", "CPU seconds", "MB", "time / peer's", "memory / peer's")
    show(f"{frames:,} frames of {len(KEYPOINTS)} keypoints", header, rows)
