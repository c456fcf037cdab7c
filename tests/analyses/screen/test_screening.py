import csv
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import posegauge
from benchmarks import screening as benchmark
from benchmarks.planting import share_found
from benchmarks.screening import as_predictions, screened
from benchmarks.usual_checks import USUAL_CHECKS
from posegauge.analyses.screen import geometry
from posegauge.analyses.video.names import short_names
from posegauge.analyses.video.timeline import Timeline
from posegauge.cli.sample.video import video_sample
from tests.io.photos.test_photos import number_in, write_video
from tests.support import codes, read, run, write

NAMES = ("nose", "left", "right", "back", "tail")
BODY = np.array([40, 20 - 14j, 20 + 14j, -5, -40])
TIME = np.arange(400)


def walking(paths=(300 + 200j + TIME,), headings=None, seed=0):
    """(frames, animals, K, 3) of animals whose limbs swing."""
    paths, random = np.transpose(paths)[..., None], np.random.default_rng(seed)
    time = np.arange(len(paths))[:, None, None]
    turns = 1 if headings is None else np.exp(1j * headings)[:, None, None]
    points = paths + turns * (BODY + np.sin(time / 4) * np.array([2j, 6, -6, 0, -4j]))
    xy = np.stack([points.real, points.imag], axis=-1) + random.normal(0, 0.5, (*points.shape, 2))
    return np.concatenate([xy, np.full((*points.shape, 1), 0.98)], axis=-1)


def two_walking():
    return walking((300 + 200j + TIME, 300 + 330j + TIME))


def suspects(points, predictions=None):
    """The first reason of each suspect frame."""
    rows = posegauge.screen(predictions or as_predictions(points)).frame_rows()
    return {row["frame"]: row["reasons"][0] for row in rows if row["score"] >= 1}


def kinds(found):
    return {frame: reason["kind"] for frame, reason in found.items()}


def as_csv(path, points):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = [
        "scorer" + ",model" * 15,
        "bodyparts" + "".join(f",{name}" * 3 for name in NAMES),
        "coords" + ",x,y,likelihood" * 5,
    ]
    cells = np.c_[np.arange(len(points)), points.reshape(len(points), -1)]
    np.savetxt(path, cells, "%.6g", ",", header="\n".join(header), comments="")
    return path


HONEST = {
    "at rest": {"paths": [np.full(400, 300 + 200j)]},
    "a sprint": {"paths": [300 + 200j + 60 * np.clip(TIME - 200, 0, 12)]},
    "there and back": {"paths": [300 + 200j + 40 * np.clip(6 - np.abs(TIME - 200), 0, 6)]},
    "a spin": {"headings": 0.6 * np.clip(TIME - 200, 0, 25)},
    "tight circles": {"paths": [500 + 500j + 90 * np.exp(0.3j * TIME)], "headings": 0.3 * TIME},
    "through each other": {"paths": [5000 + 200j + side * 20 * (TIME - 200.5) for side in (1, -1)]},
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_movement_is_not_blamed(name):
    assert suspects(walking(**HONEST[name])) == {}


@pytest.mark.parametrize("name", HONEST)
def test_a_confident_mistake_is_found_amid_that_movement(name):
    points = walking(**HONEST[name])
    points[203:206, 0, 4, 1] += 30
    rows = posegauge.screen(as_predictions(points)).frame_rows(top=3)
    assert {(row["frame"], row["reasons"][0]["keypoint"]) for row in rows} == {
        (frame, "4") for frame in (203, 204, 205)
    }


def test_each_kind_of_fault_is_named():
    points = two_walking()
    points[30:32, 0, 0, 1] += 30
    points[60, 1, [1, 2]] = points[60, 1, [2, 1]]
    points[90, 0, 3, 2] = 0.05
    points[120, 1, 4, :2] = np.nan
    points[150, 1] = np.nan
    points[180:183] = points[180:183, ::-1].copy()
    points[350:] = points[350:, ::-1].copy()
    found = suspects(points)
    assert kinds(found) == {
        **dict.fromkeys((30, 31), "displaced"),
        60: "inverted",
        90: "doubted",
        120: "missing",
        150: "absent",
        **dict.fromkeys((180, 181, 182, 350), "exchanged"),
    }
    assert set(list(found)[:4]) == {180, 181, 182, 350}
    assert found[120]["text"] == "keypoint 4 of track 1 was not found"


def test_long_mistakes_are_found():
    points = walking()
    points[100:160, 0, 4, 0] -= 120
    points[300:, 0, [0, 4]] = points[300:, 0, [4, 0]]
    found = suspects(points)
    assert {found[frame]["keypoint"] for frame in range(100, 160)} == {"4"}
    assert found[130]["kind"] == "stretched"
    assert "jumped" in [
        r["kind"]
        for r in posegauge.screen(as_predictions(points)).frame_row("video", 300)["reasons"]
    ]


def test_two_tracks_on_one_animal_are_found():
    points = two_walking()
    points[200:260, 1] = points[200:260, 0] + (1, 1, 0)
    assert suspects(points)[230]["kind"] == "doubled"


def test_a_track_that_takes_over_from_an_absent_one_is_an_exchange():
    points = two_walking()
    points[200:203, 1], points[200:203, 0] = points[200:203, 0].copy(), np.nan
    assert kinds(suspects(points)) == dict.fromkeys((200, 201, 202), "exchanged")


def test_animals_without_tracks_are_followed_by_their_places():
    points = two_walking()
    points[100, 1, 0, 1] += 30
    shuffled = np.random.default_rng(0).random(len(points)) < 0.5
    points[shuffled] = points[shuffled, ::-1]
    assert kinds(suspects(None, replace(as_predictions(points), tracks=None))) == {100: "displaced"}


@pytest.mark.parametrize("frame", [0, 399])
def test_the_first_and_last_frames_are_screened_too(frame):
    points = walking()
    points[frame, 0, 0, 1] += 40
    assert next(iter(suspects(points))) == frame


def test_scores_depend_on_neither_pixel_size_nor_threads_and_little_on_pieces(monkeypatch):
    points = walking([300 + 200j + np.arange(1200)])
    points[498:502, 0, 0, 1] += 30
    whole = screened(points)
    assert screened(points * (8, 8, 1)) == pytest.approx(whole, abs=1e-3)
    monkeypatch.setattr(geometry, "_AT_ONCE", 1)
    one, two = (posegauge.screen(as_predictions(points), threads=n).frame_rows() for n in (1, 2))
    assert one == two
    assert screened(points)[498:502] == pytest.approx(whole[498:502], rel=0.1)


@pytest.mark.parametrize("seed", range(25))
def test_any_scraps_of_a_video_give_finite_scores(seed):
    random = np.random.default_rng(seed)
    frames, animals, count = (
        random.choice(sizes) for sizes in ([1, 2, 3, 7, 130], [1, 3], [1, 2, 6])
    )
    points = random.integers(1, random.choice([2, 50]), (frames, animals, count, 3)).astype(float)
    points[random.random(points.shape[:3]) < random.choice([0, 0.6])] = np.nan
    points[0, 0, 0] = 1
    predictions = as_predictions(points)
    tracks = random.choice(np.array([None, 1, "a"]), len(predictions))
    result = posegauge.screen(replace(predictions, tracks=tracks) if seed % 2 else predictions)
    json.dumps([result.to_dict(), result.pick(5)], allow_nan=False)
    assert len(result.frame_rows()) == len(set(predictions.image_ids))
    assert "suspect" in str(result)


def test_planted_faults_in_real_paws_reach_the_stated_share(data):
    cases = benchmark.planted_cases(*benchmark.mice(data))
    assert np.mean([share_found(screened(points), faulty) for points, faulty in cases]) >= 0.72


def test_real_mistakes_of_a_model_rank_first(data):
    points, wrong = benchmark.flies(data, 1)
    found = share_found(screened(points), wrong)
    assert found >= 0.9
    assert found >= share_found(USUAL_CHECKS["lowest confidence"](points), wrong)


def test_the_bad_videos_of_a_folder_stand_out(tmp_path):
    videos = {f"mouse{seed}": walking(seed=seed) for seed in range(7)}
    videos["mouse2"][::9, 0, 0, 1] += 30
    videos["mouse4"][..., 2] = 0.3
    videos["mouse5"][..., :2] += np.random.default_rng(9).normal(0, 4, (400, 1, 5, 2))
    for name, points in videos.items():
        as_csv(tmp_path / f"{name}DLC_resnet50.csv", points)
    as_csv(tmp_path / "again" / "mouse0DLC_resnet50.csv", videos["mouse0"])
    (tmp_path / "notes.csv").write_text("animal,weight\n1,20\n")
    (tmp_path / "mouse0_temporal_norm.csv").write_text(",nose\n0,1\n")
    result = posegauge.screen(tmp_path)
    marked = {video: line["stands_out"] for video, line in result.per_video.items()}
    assert set(list(marked)[:3]) == {video for video in marked if marked[video]}
    assert (marked["mouse2"], marked["mouse4"], marked["mouse5"][-1]) == (
        ["suspect"],
        ["doubted"],
        "jitter",
    )
    assert len(marked) == 8
    assert "mouse0 (again/mouse0DLC_resnet50.csv)" in marked
    assert [(w.code, "notes.csv" in w.message) for w in result.warnings] == [("file-skipped", True)]
    nose = result.poses_at("mouse2", 9)[0]["keypoints"][0]
    assert nose == pytest.approx(videos["mouse2"][9, 0, 0], abs=0.01)


def test_what_cannot_be_screened_is_said(tmp_path):
    assert "no predictions for videos" in run("screen", tmp_path).stderr
    predictions = as_predictions(walking())
    sparse = replace(predictions, image_ids=predictions.image_ids * 50)
    assert "frames-sparse" in codes(posegauge.screen(sparse).warnings)
    assert "frames-few" in codes(posegauge.screen(as_predictions(walking()[:20])).warnings)
    points = walking()
    points[7, 0, 0, 0] = np.inf
    with pytest.raises(posegauge.InputError, match="prediction 7"):
        posegauge.screen(as_predictions(points))


def test_json_tells_its_frames_in_images_or_in_the_results(tmp_path):
    document = video_sample()["video_model.json"]
    images = {image["id"]: image for image in document["images"]}
    fields = ("video_id", "frame_id")
    results = [
        {**r, **{f: images[r["image_id"]][f] for f in fields}} for r in document["annotations"]
    ]
    for source in (
        document,
        write(tmp_path / "a.json", document),
        write(tmp_path / "b.json", results),
    ):
        result = posegauge.screen(source)
        worst = result.frame_rows(top=1)[0]
        assert (worst["video"], worst["frame"], result.warnings) == ("crossing", 120, ())


def test_picks_are_bad_and_unlike():
    points = walking()
    points[20:300:20, 0, 0, 1] += 90
    points[350:353, 0, 4, 1] += 20
    result = posegauge.screen(as_predictions(points))
    assert {row["reasons"][0]["keypoint"] for row in result.frame_rows(top=10)} == {"0"}
    assert {pick["reasons"][0]["keypoint"] for pick in result.pick(3)} == {"0", "4"}
    assert min(pick["score"] for pick in result.pick(15)) >= 1
    assert np.diff(sorted(pick["frame"] for pick in result.pick(100))).min() > 10


def test_the_command_writes_for_sleap_and_deeplabcut(tmp_path):
    sleap_io = pytest.importorskip("sleap_io")
    points = walking()
    points[[50, 150], 0, 0, 1] += 40
    points[250, 0, 1, :2] = np.nan
    path = as_csv(tmp_path / "cageDLC_resnet50.csv", points)
    (tmp_path / "cage.avi").touch()
    outputs = [part for end in ("slp", "json", "csv") for part in ("-o", tmp_path / f"picks.{end}")]
    picks = json.loads(run("screen", path, "--pick", 3, "--json", *outputs).stdout)["picks"]
    assert read(tmp_path / "picks.json") == {"cage": [50, 150, 250]}
    rows = csv.DictReader((tmp_path / "picks.csv").read_text("utf-8-sig").splitlines())
    assert [int(row["frame"]) for row in rows] == [pick["frame"] for pick in picks]
    labels = sleap_io.load_slp(str(tmp_path / "picks.slp"), open_videos=False)
    assert [suggestion.frame_idx for suggestion in labels.suggestions] == [50, 150, 250]
    assert labels.video.filename == str(tmp_path / "cage.avi")
    assert labels.skeleton.node_names == list(NAMES)
    stored = labels.labeled_frames[2].predicted_instances[0].numpy()
    assert stored == pytest.approx(points[250, 0, :, :2], abs=0.01, nan_ok=True)


def test_picks_name_real_videos_and_no_moment_twice(tmp_path):
    first, second = walking(), walking(seed=1)
    first[[50, 150], 0, 0, 1] += 40
    second[[52, 250], 0, 0, 1] += 30
    as_csv(tmp_path / "day1" / "cageDLC_shuffle1.csv", first)
    as_csv(tmp_path / "day1" / "cageDLC_shuffle1_filtered.csv", walking())
    as_csv(tmp_path / "day1" / "cageDLC_shuffle2.csv", second)
    as_csv(tmp_path / "day2" / "cageDLC_shuffle1.csv", first)
    done = run("screen", tmp_path, "--pick", 5, "--json", "-o", tmp_path / "picks.json")
    assert len(json.loads(done.stdout)["per_video"]) == 3
    assert read(tmp_path / "picks.json") == {"day1/cage": [50, 150, 250], "day2/cage": [50, 150]}


# The picks are far from the labels, as they should be.
@pytest.mark.filterwarnings("ignore:Track .* was merged by name")
def test_sleap_merges_the_picks_into_the_labelled_project(data, tmp_path):
    sleap_io = pytest.importorskip("sleap_io")
    run("screen", data / "video/clip.predictions.slp", "--pick", 5, "-o", tmp_path / "picks.slp")
    picks, project = (
        sleap_io.load_slp(str(path), open_videos=False)
        for path in (tmp_path / "picks.slp", data / "video/clip.2node.slp")
    )
    project.merge(picks, track="name", frame="keep_both")
    assert (len(project.videos), len(project.skeletons), len(project.tracks)) == (1, 1, 2)
    predicted = {frame.frame_idx for frame in project if frame.predicted_instances}
    assert predicted == {suggestion.frame_idx for suggestion in picks.suggestions}
    assert len(predicted) == 5


def test_picks_keep_sleaps_videos_that_are_images_or_datasets(tmp_path):
    sleap_io = pytest.importorskip("sleap_io")
    points, skeleton = walking()[:120, 0], sleap_io.Skeleton(list(NAMES))
    points[60, 0, 1] += 40
    images = [f"/cam/img{n + 7:05}.png" for n in range(120)]
    inside = {"filename": "box.h5", "dataset": "box"}

    def picked(video):
        poses = [sleap_io.PredictedInstance.from_numpy(pose, skeleton) for pose in points]
        frames = [sleap_io.LabeledFrame(video, n, [poses[n]]) for n in range(5, 120)]
        sleap_io.Labels(frames).save(str(tmp_path / "model.slp"))
        run("screen", tmp_path / "model.slp", "--pick", 1, "-o", tmp_path / "picks.slp")
        return sleap_io.load_slp(str(tmp_path / "picks.slp"), open_videos=False).suggestions[0]

    listing = {"filename": images[0], "filenames": images}
    pick = picked(sleap_io.Video(images, backend_metadata=listing, open_backend=False))
    assert (pick.video.filename, pick.frame_idx) == (images, 60)
    pick = picked(sleap_io.Video("box.h5", backend_metadata=inside, open_backend=False))
    assert (pick.video.backend_metadata["dataset"], pick.frame_idx) == ("box", 60)


def test_labels_and_single_images_are_not_screened_beside_videos(data):
    result = posegauge.screen(data / "video")
    assert set(result.per_video) == {"clip", "dance"}
    assert [(w.code, "2node" in w.message) for w in result.warnings] == [("file-skipped", True)]
    assert "no predictions for videos" in run("screen", data / "projects" / "pups").stderr


def test_posetrack_results_have_their_confidences_under_scores(tmp_path):
    points = walking()[:, 0]
    points[70, 2, 2] = 0.05
    images = [{"id": n, "frame_id": n, "file_name": f"val/bonn/{n:06}.jpg"} for n in range(400)]
    results = [
        {"image_id": n, "keypoints": (p * (1, 1, 0)).ravel().tolist(), "scores": p[:, 2].tolist()}
        for n, p in enumerate(points)
    ]
    path = write(tmp_path / "bonn.json", {"images": images, "annotations": results})
    assert kinds(suspects(None, path)) == {70: "doubted"}


def test_the_command_lists_and_draws(tmp_path):
    path = as_csv(tmp_path / "a<b>.csv", walking())
    document = json.loads(run("screen", path, "--json", "-o", tmp_path / "t.svg").stdout)
    assert document == posegauge.screen(path).to_dict()
    scores = [row["score"] for row in document["frames"]]
    assert (len(scores), scores) == (400, sorted(scores, reverse=True))
    assert "a&lt;b&gt;: 0.0% of 400 frames" in (tmp_path / "t.svg").read_text("utf-8")
    assert len(json.loads(run("screen", path, "--json", "--top", 3).stdout)["frames"]) == 3
    assert run("screen", path).stdout.startswith("0 of 400 frames are suspect")
    assert len(run("screen", path, "--top", 20).stdout.split("\n\n")[1].splitlines()) == 21
    assert "needs --pick" in run("screen", path, "-o", tmp_path / "picks.slp").stderr
    assert "is an input" in run("screen", tmp_path, "-o", path).stderr
    for _ in range(2):
        done = run("screen", tmp_path, "-o", tmp_path / "frames.csv")
        assert done.exit_code == 0 and re.fullmatch("(Wrote .*\n)+", done.stderr)


def test_a_timeline_keeps_the_worst_frame_of_each_stretch():
    frames = np.array([0, 1, 2, 3, 90, 99])
    timeline = Timeline("v", None, frames, {"score": np.array([1, 5, np.nan, 2, 0, 3])}, frames)
    assert [column.tolist() for column in timeline.peaks("score", 10)] == [[1, 99], [5, 3]]
    counts = replace(timeline, values={"missed": np.array([1, 5, 0, 2, 0, 3])})
    assert counts.means("missed", 10).tolist() == [2, 1.5]


def test_a_mistake_that_recurs_alike_does_not_vouch_for_itself():
    points = walking()
    points[5::9, 0, 0, 1] += 30
    assert set(suspects(points)) == set(range(5, 400, 9))


def test_a_wingbeat_is_no_flicker():
    points = walking()
    points[:, 0, 1, 1] += 25 * np.sin(1.3 * TIME)
    assert suspects(points) == {}


@pytest.mark.parametrize("lost", [20, 100, 300])
def test_a_long_loss_looks_no_better_than_a_short_one(tmp_path, lost):
    points = walking()
    points[50 : 50 + lost] = np.nan
    (line,) = posegauge.screen(as_csv(tmp_path / "a.csv", points)).per_video.values()
    assert (line["absent"], line["suspect"]) == (lost / 400, lost / 400)


def test_an_animal_that_is_mostly_away_shows_in_the_video_s_line():
    points = two_walking()
    points[100:, 1] = np.nan
    (line,) = posegauge.screen(as_predictions(points)).per_video.values()
    assert line["absent"] == 0.75


@pytest.mark.parametrize("gap", [1, 2])
def test_an_exchange_behind_empty_frames(gap):
    points = two_walking()
    points[200:] = points[200:, ::-1].copy()
    results = [
        {"image_id": frame, "track_id": track, "keypoints": pose.ravel().tolist(), "score": 1}
        for frame, poses in enumerate(points)
        for track, pose in enumerate(poses)
        if not 200 - gap <= frame < 200
    ]
    images = [{"id": frame, "video_id": "v", "frame_id": frame} for frame in range(400)]
    expected = dict.fromkeys(range(200 - gap, 200), "absent") | {200: "exchanged"}
    assert kinds(suspects(None, {"images": images, "annotations": results})) == expected


def test_shake_is_given_for_each_keypoint_and_one_limb_is_enough():
    points = np.tile(np.c_[BODY.real + 300, BODY.imag + 200, np.ones(5)], (400, 1, 1, 1))
    points[::2, 0, 1, 0] += 4
    result = posegauge.screen(as_predictions(points))
    (line,) = result.per_video.values()
    # Each place is 4 px from both its neighbours, on a body of 80 by 28 px.
    shake = 4 / np.hypot(80, 28)
    assert list(line["jitter_per_keypoint"].values()) == pytest.approx([0, shake, 0, 0, 0])
    assert line["jitter"] == pytest.approx(shake / 5)
    assert "shake most, in body sizes: 1 4.7%." in str(result) and "jitter" not in str(result)


def test_frames_that_a_file_skips_count_as_absent():
    results = [
        {"image_id": frame, "keypoints": pose.ravel().tolist(), "score": 1}
        for frame, pose in enumerate(walking()[:, 0])
        if not 100 <= frame < 260
    ]
    result = posegauge.screen(results)
    (line,) = result.per_video.values()
    assert (line["frames"], line["absent"], line["suspect"]) == (400, 0.4, 0.4)
    assert "frames-unlisted" in codes(result.warnings)
    images = [{"id": r["image_id"], "video_id": "v", "frame_id": r["image_id"]} for r in results]
    line = posegauge.screen({"images": images, "annotations": results}).per_video["v"]
    assert (line["absent"], line["frames_not_listed"]) == (0, 160)


def test_a_video_in_which_nothing_was_found_is_the_worst(tmp_path):
    as_csv(tmp_path / "fine.csv", walking())
    write(tmp_path / "dark.json", [{"image_id": n, "keypoints": [0] * 15} for n in range(400)])
    result = posegauge.screen(tmp_path)
    assert [(video, line["absent"]) for video, line in result.per_video.items()] == [
        ("dark", 1),
        ("fine", 0),
    ]
    assert result.scalars()["suspect"] == 0.5 and result.pick(1)[0]["video"] == "dark"
    assert "video-empty" in codes(result.warnings)


def test_exchanges_that_cannot_be_seen_are_not_counted_as_none():
    predictions = as_predictions(two_walking())
    sparse = replace(predictions, image_ids=predictions.image_ids * 50)
    assert posegauge.screen(sparse).per_video["video"]["exchanges"] is None


def test_long_names_keep_every_word_that_differs():
    names = [
        f"2024-03-01_openfield_arena_mouse{m}_left_camera_view_day{d}"
        for m, d in ("12", "22", "13")
    ]
    assert list(short_names(names, 24).values()) == [
        "...mouse1_...day2",
        "...mouse2_...day2",
        "...mouse1_...day3",
    ]


def test_many_videos_of_people_fit_one_screen(tmp_path):
    for number in range(25):
        as_csv(tmp_path / f"walk{number}.csv", walking()[:60])
    text = str(posegauge.screen(tmp_path))
    assert len(text.splitlines()) <= 24 and "animal" not in text


@pytest.mark.parametrize("uneven", [False, True])
def test_deeplabcut_gets_the_picked_pictures_though_frames_were_dropped(tmp_path, uneven):
    points = walking()[:60]
    points[[20, 45], 0, 0, 1] += 40
    (tmp_path / "config.yaml").touch()
    path = as_csv(tmp_path / "videos" / "cageDLC_resnet50.csv", points)
    write_video(tmp_path / "videos" / "cage.mp4", "libx264", 60, uneven)
    arguments = "screen", path, "--pick", 2, "-o", tmp_path / "picks.json"
    done, folder = run(*arguments), tmp_path / "labeled-data"
    assert (f"--pictures {folder}" in done.stderr, done.exit_code) == (uneven, 2 * uneven)
    assert run(*arguments, "--pictures", folder).exit_code == 0
    assert read(tmp_path / "picks.json") == {"cage": [20, 45]}
    for number in (20, 45):
        with Image.open(folder / "cage" / f"img{number}.png") as picture:
            assert number_in(picture) == number
    (folder / "cage" / "img20.png").write_text("labelled before")
    assert "Wrote 0 pictures" in run(*arguments, "--pictures", folder).stderr


def test_a_file_that_is_left_out_brings_no_other_warning(data):
    warnings = posegauge.screen(data / "deeplabcut").warnings
    assert {w.code for w in warnings if "CollectedData" in w.message} == {"file-skipped"}


def one_animal(frames):
    poses = walking()[:, 0].reshape(len(TIME), -1).tolist()
    return [{"image_id": n, "keypoints": poses[n], "score": 0.9} for n in frames]


def test_videos_whose_names_differ_after_a_dot_are_picked_from_apart(tmp_path):
    (folder := tmp_path / "days").mkdir()
    for day in ("2024.01.05", "2024.01.06"):
        write(folder / f"{day}.model.json", one_animal(range(5)))
    assert run("screen", folder, "--pick", 2, "-o", tmp_path / "picks.json").exit_code == 0
    assert sorted(read(tmp_path / "picks.json")) == ["2024.01.05", "2024.01.06"]


def test_a_mistyped_folder_of_videos_is_refused_before_they_go_unchecked(tmp_path):
    file, picks = write(tmp_path / "clip.json", one_animal(range(60))), tmp_path / "picks.json"
    done = run("screen", file, "--pick", 2, "-o", picks, "--image-dir", tmp_path / "vidoes")
    assert done.exit_code == 2 and "vidoes" in done.output and not picks.exists()


def test_pictures_are_numbered_by_the_videos_length_though_the_model_skipped_frames(tmp_path):
    result = posegauge.screen(write(tmp_path / "clip.json", one_animal(range(0, 120, 2))))
    write_video(tmp_path / "clip.mp4", "mjpeg", 120)
    (written,) = result.save_pictures([{"video": "clip", "frame": 20}], tmp_path / "labeled-data")
    assert written.name == "img020.png"
