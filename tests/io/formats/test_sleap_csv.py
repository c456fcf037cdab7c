"""Every layout that sleap-io exports, held against the .slp file of the same predictions."""

import numpy as np
import pytest
import sleap_io
from sleap_io.codecs import to_dataframe

import posegauge
from posegauge.io.formats import frame_rows

SKELETON = sleap_io.Skeleton(["head", "left.ear", "tail"])
TRACKS = [sleap_io.Track("ann"), sleap_io.Track("bob")]


def predictions(videos=("cage",), tracked=True):
    random, frames = np.random.default_rng(0), []
    for name in videos:
        video = sleap_io.Video(f"D:/day 1/{name}.mp4", open_backend=False)
        for number in (0, 1, 5):
            points = random.uniform(1, 99, (2 - number % 2, 3, 3)).round(2)
            points[0, number % 3] = np.nan
            poses = [
                sleap_io.PredictedInstance.from_numpy(
                    pose[:, :2],
                    skeleton=SKELETON,
                    point_scores=pose[:, 2] / 100,
                    score=round(random.random(), 2),
                    track=track if tracked else None,
                )
                for pose, track in zip(points, TRACKS, strict=False)
            ]
            frames.append(sleap_io.LabeledFrame(video, number, poses))
    return sleap_io.Labels(frames)


def contents(path):
    found = posegauge.load_predictions(path)
    names = found.categories[0].skeleton.keypoints
    points = found.keypoints.values.reshape(len(found), -1, 3)[:, np.argsort(names)]
    tracks = [None] * len(found) if found.tracks is None else found.tracks
    rows = zip(found.image_ids, tracks, found.scores.round(4), points, strict=True)
    return sorted((*row[:3], np.nan_to_num(row[3]).round(4).tolist()) for row in rows)


@pytest.fixture(params=[0, frame_rows.SHORTEST], ids=["scanned", "spelled"])
def either_reader(request, monkeypatch):
    monkeypatch.setattr(frame_rows, "SHORTEST", request.param)


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize("layout", ["sleap", "instances", "frames", "points"])
def test_a_layout_keeps_videos_tracks_and_scores(tmp_path, layout, tracked):
    labels = predictions(["cage"] if layout == "sleap" else ["cage", "arena"], tracked)
    labels.save(str(tmp_path / "a.slp"))
    sleap_io.save_csv(labels, str(tmp_path / "cage.csv"), format=layout)
    assert contents(tmp_path / "cage.csv") == contents(tmp_path / "a.slp")


def test_frames_whose_columns_are_named_after_tracks(tmp_path):
    predictions().save(str(tmp_path / "a.slp"))
    table = to_dataframe(predictions(), format="frames", instance_id="track")
    table.to_csv(tmp_path / "cage.csv", index=False)
    assert contents(tmp_path / "cage.csv") == contents(tmp_path / "a.slp")


@pytest.mark.usefixtures("either_reader")
def test_tracks_in_a_windows_code_page_stay_apart(tmp_path):
    rows = [f"{track},{n},0.9,{n + 1},2,0.5\n" for n in range(30) for track in ("самка", "самец")]
    text = "track,frame_idx,instance.score,a.x,a.y,a.score\n" + "".join(rows)
    (tmp_path / "a.csv").write_bytes(text.encode("cp1251"))
    assert len(set(posegauge.load_predictions(tmp_path / "a.csv").tracks)) == 2
