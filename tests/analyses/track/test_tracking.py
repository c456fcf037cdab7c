import csv
import json
import math

import numpy as np
import pytest

import posegauge
from benchmarks.trackeval_peer import trackeval_metrics
from posegauge.analyses.track import pairing
from posegauge.analyses.video.order import ordered_frames
from posegauge.cli.sample.video import video_sample
from posegauge.output.terminal import render_text
from tests.support import codes, read, refusal, run, write

POSE = np.array([(0, 0), (30, 10), (10, 40)])
SIGMA = 0.1
HERE, THERE = 100, 400


def record(image, x, track, y=100, flag=2, **fields):
    points = np.c_[POSE + np.array([x, y]), [flag] * 3].ravel().tolist()
    return {"image_id": image, "category_id": 1, "keypoints": points, "track_id": track, **fields}


def as_ground_truth(images, annotations):
    category = {"id": 1, "name": "mouse", "keypoints": ["a", "b", "c"]}
    annotations = [{"area": 1200, **annotation} for annotation in annotations]
    return {"images": images, "annotations": annotations, "categories": [category]}


def files(truths, predictions):
    """From a {place: track} for each frame."""
    images = [{"id": n, "video_id": "v", "frame_id": n} for n in range(len(truths))]
    annotations, results = (
        [record(n, x, track) for n, frame in enumerate(side) for x, track in frame.items()]
        for side in (truths, predictions)
    )
    return as_ground_truth(images, annotations), results


def scored(gt, results, **options):
    return posegauge.evaluate_tracks(gt, results, sigmas=SIGMA, **options)


def refused(gt, results):
    return refusal(scored, gt, results)


def awkward(seed):
    """Shuffled videos with gaps, ignored truths, exact ties, and tracks that break or lack."""
    random = np.random.default_rng(seed)
    images, annotations, results = [], [], []
    for video in range(random.integers(1, 4)):
        animals = random.integers(2, 6)
        # Whole pixels, close together, make many pairs equally good.
        places, names = random.integers(0, 5, animals) * 4 + 100, np.arange(animals)
        for frame in np.sort(random.choice(60, 25, replace=False)).tolist():
            image, labelled = int(random.integers(10**9)), bool(random.random() < 0.9)
            images.append(
                {"id": image, "video_id": video, "frame_id": frame, "is_labeled": labelled}
            )
            places += random.integers(-1, 2, animals) * 2
            names = random.permutation(names) if random.random() < 0.15 else names
            names[0] = names.max() + 1 if random.random() < 0.1 else names[0]
            blind, empty = random.random(2) < 0.1
            for animal in random.permutation(animals).tolist():
                x, kind = int(places[animal]), random.random()
                if kind < 0.85 and not empty:
                    flag, crowd = 2 * (kind > 0.04), int(0.04 < kind < 0.1)
                    box = [x, 100, 8, 30]
                    annotations.append(record(image, x, animal, 100, flag, iscrowd=crowd, bbox=box))
                for copy in range(random.choice(3, p=(0.15, 0.7, 0.15)) * (not blind)):
                    track = None if random.random() < 0.05 else int(names[animal]) + 100 * copy
                    shift = random.integers(-1, 2) * 2 if seed % 2 else random.normal(0, 4)
                    results.append(record(image, x + shift, track, score=random.random()))
    return as_ground_truth(random.permutation(images).tolist(), annotations), results


@pytest.mark.parametrize("seed", range(30))
def test_equals_trackeval(seed):
    pytest.importorskip("trackeval")
    gt, results = awkward(seed)
    # NumPy's own exp differs in the last bit by processor, and that bit decides exact ties.
    overall, per_video = trackeval_metrics(gt, results, [SIGMA] * 3, np.vectorize(math.exp))
    result = scored(gt, results)
    assert result.metrics == pytest.approx(overall, abs=1e-9)
    assert result.per_video == {v: pytest.approx(m, abs=1e-9) for v, m in per_video.items()}
    assert len(result.switch_rows()) == overall["switches"]


@pytest.mark.parametrize("seed", range(0, 10, 2))
def test_without_exact_ties_numpys_own_oks_serves_too(seed):
    pytest.importorskip("trackeval")
    (gt, results), random = awkward(seed), np.random.default_rng(seed)
    for annotation in gt["annotations"]:
        annotation["keypoints"][0] += random.normal()
    overall, _ = trackeval_metrics(gt, results, [SIGMA] * 3)
    assert scored(gt, results).metrics == pytest.approx(overall, abs=1e-9)


@pytest.mark.parametrize("case", range(4))
def test_real_files_give_trackevals_figures(shared, case):
    golden = read(shared / "golden" / "video.json")[case]
    paths = (shared / "data" / golden[side] for side in ("gt", "predictions"))
    document = json.loads(run("track", *paths, *golden["args"], "--json").stdout)
    assert document["metrics"] == pytest.approx(golden["metrics"], abs=1e-9)


@pytest.mark.parametrize("ids_repeat", [False, True])
def test_folders_with_a_json_file_for_each_video(tmp_path, ids_repeat):
    straight, crossed = {HERE: 0, THERE: 1}, {HERE: 1, THERE: 0}
    for side in ("gt", "model"):
        (tmp_path / side).mkdir()
    for first, (name, ending) in enumerate({"calm": straight, "wild": crossed}.items()):
        gt, results = files([straight] * 4, [straight] * 2 + [ending] * 2)
        shift = 0 if ids_repeat else 100 * first
        gt["images"] = [{"id": n + shift, "frame_id": n} for n in range(4)]
        for instance in (*gt["annotations"], *results):
            instance["image_id"] += shift
        write(tmp_path / "gt" / f"{name}.json", gt)
        write(tmp_path / "model" / f"{name}.json", results)
    result = scored(tmp_path / "gt", tmp_path / "model")
    assert {video: m["IDF1"] for video, m in result.per_video.items()} == {"calm": 1, "wild": 0.5}
    assert result.metrics["MOTA"] == 14 / 16
    write(tmp_path / "model" / "notes.json", {"epochs": 3})
    assert "notes.json" in str(refused(tmp_path / "gt", tmp_path / "model"))


def test_a_folder_with_deeplabcuts_file_for_each_video(tmp_path):
    def save(name, frames):
        header = [
            "scorer" + ",model" * 18,
            "individuals" + ",ann" * 9 + ",bob" * 9,
            "bodyparts" + ",a,a,a,b,b,b,c,c,c" * 2,
            "coords" + ",x,y,likelihood" * 6,
        ]
        rows = [
            ",".join(map(str, [n, *(v for x in xs for v in record(0, x, 0, flag=1)["keypoints"])]))
            for n, xs in enumerate(frames)
        ]
        (tmp_path / name).write_text("\n".join(header + rows))

    gt, _ = files([{HERE: 0, THERE: 1}] * 8, [])
    gt["images"] = [{"id": n, "video_id": "ab"[n // 4], "frame_id": n % 4} for n in range(8)]
    save("aDLC_one_el.csv", [(HERE, THERE)] * 6)
    save("bDLC_one_el.csv", [(HERE, THERE)] * 2 + [(THERE, HERE)] * 2)
    result = scored(gt, tmp_path)
    assert {video: m["IDF1"] for video, m in result.per_video.items()} == {"a": 1, "b": 0.5}
    assert result.counts["predictions_outside_labelled_frames"] == 4
    save("bDLC_two_el.csv", [(HERE, THERE)] * 4)
    assert refused(gt, tmp_path).code == "frame-repeated"


def test_an_exchange_halfway_by_hand():
    straight, crossed = {HERE: 0, THERE: 1}, {HERE: 1, THERE: 0}
    result = scored(*files([straight] * 4, [straight] * 2 + [crossed] * 2))
    # Each pair of tracks shares 2 of the 4 + 4 - 2 frames that either has.
    expected = {"HOTA": 3**-0.5, "DetA": 1, "AssA": 1 / 3, "LocA": 1, "MOTA": 6 / 8, "IDF1": 0.5}
    assert result.metrics == pytest.approx({**expected, "switches": 2, "fragmentations": 0})
    switch = {"video": "v", "frame": 2, "category": "mouse", "last_frame": 1}
    assert result.switch_rows()[0] == {**switch, "truth": "0", "from": "0", "to": "1"}
    assert result.timelines["v"].values["switches"].tolist() == [0, 0, 2, 0]
    assert {
        (pose["outcome"], pose["track"], pose["partner"]) for pose in result.poses_at("v", 2)
    } == {
        ("switched", "0", "1"),
        ("switched", "1", "0"),
    }


def test_a_frame_without_any_prediction_ends_no_run():
    both = {HERE: 0, THERE: 1}
    assert scored(*files([both] * 3, [both, {}, both])).metrics["fragmentations"] == 0
    assert scored(*files([both] * 3, [both, {HERE: 0}, both])).metrics["fragmentations"] == 1


def test_a_pair_stays_together_though_another_fits_better():
    result = scored(*files([{HERE: 0}] * 2, [{HERE: 5}, {HERE + 5: 5, HERE: 6}]))
    assert (result.metrics["switches"], result.counts["false_positives"]) == (0, 1)


def test_one_animal_needs_no_track_but_stated_tracks_count():
    alone = [{HERE: None}] * 4
    assert scored(*files(alone, alone)).metrics["HOTA"] == 1
    assert scored(*files(alone, [{HERE: 1}, {HERE: None}] * 2)).metrics["HOTA"] == 1
    assert scored(*files(alone, [{HERE: 1}] * 2 + [{HERE: 2}] * 2)).metrics["switches"] == 1


def test_predictions_without_tracks_are_refused_with_the_remedy():
    tracked, untracked = [{HERE: 0, THERE: 1}], [{HERE: None, THERE: None}]
    assert "Run a tracker" in str(error := refused(*files(tracked, untracked)))
    assert error.code == refused(*files(untracked, tracked)).code == "tracks-missing"
    partly = scored(*files(tracked * 2, [{HERE: 0, THERE: None}] * 2))
    assert "track-partly-missing" in codes(partly.warnings)
    assert partly.counts["predicted_tracks"] == 3


def test_a_track_or_a_frame_that_is_there_twice_is_refused():
    gt, results = files([{HERE: 0, THERE: 1}] * 2, [{HERE: 0}, {HERE: 0, THERE: 0}])
    assert refused(gt, results).code == "track-repeated"
    gt["images"][1]["frame_id"] = 0
    assert refused(gt, results[:1]).code == "frame-repeated"


def test_what_is_left_out_is_counted():
    gt, results = files([{HERE: 0, THERE: 1}] * 3, [{HERE: 0, THERE: 1}] * 3)
    gt["annotations"][1]["iscrowd"] = 1
    gt["images"][2]["is_labeled"] = False
    result = scored(gt, results)
    assert result.metrics["MOTA"] == 1
    assert list(result.counts.values())[-3:] == [1, 1, 2]
    assert "2 predictions in frames that are not labelled" in render_text(
        result.blocks(), verbose=True
    )


def test_an_ignore_region_excuses_predictions_but_spares_matches():
    gt, results = files([{HERE: 0}] * 2, [{HERE: 0, THERE: 1, 900: 2}] * 2)
    triangle = {"ignore_regions_x": [[0, 0, 1000]], "ignore_regions_y": [[0, 300, 0]]}
    gt["images"][0].update(triangle)
    counts = scored(gt, results).counts
    assert (counts["matches"], counts["ignored_predictions"], counts["false_positives"]) == (
        2,
        1,
        3,
    )
    del gt["images"][0]["ignore_regions_y"]
    assert refused(gt, results).code == "structure-invalid"


def test_only_near_pairs_are_kept_however_the_frames_are_cut(monkeypatch):
    herd = [{200 * n: n for n in range(1, 30)}] * 6
    whole = scored(*awkward(1)).metrics
    monkeypatch.setattr(pairing, "_PAIRS_AT_ONCE", 50)
    assert scored(*awkward(1)).metrics == whole
    dataset = scored(*files(herd, herd)).dataset
    frames, _ = ordered_frames(dataset.images, dataset.frames, np.arange(6), "gt")
    pairs, _ = pairing.candidates_in(dataset, dataset.categories[0], frames)
    assert pairs.truth.tolist() == pairs.prediction.tolist() == list(range(6 * 29))


def test_no_predictions_and_videos_without_truths():
    gt, _ = files([{HERE: 0, THERE: 1}], [])
    gt["images"].append({"id": 9, "video_id": "empty", "frame_id": 0})
    result = scored(gt, [])
    assert list(result.metrics.values()) == [0, 0, 0, 1, 0, 0, 0, 0]
    assert result.per_video["empty"]["HOTA"] is None
    assert result.timelines["v"].values["missed"].tolist() == [2]


def test_categories_have_their_own_tracks():
    gt, results = files([{HERE: 0}] * 2, [{HERE: 0}] * 2)
    gt["categories"].append({**gt["categories"][0], "id": 2, "name": "rat"})
    gt["annotations"] += [{**annotation, "category_id": 2} for annotation in gt["annotations"]]
    results += [{**result, "category_id": 2, "track_id": n} for n, result in enumerate(results)]
    result = scored(gt, results)
    assert [row["category"] for row in result.switch_rows()] == ["rat"]
    assert result.metrics["IDF1"] == 3 / 4


def test_frames_follow_from_file_names_with_a_warning():
    gt, results = files([{HERE: 0}] * 3, [{HERE: 1}, {HERE: 2}, {HERE: 1}])
    gt["images"] = [{"id": n, "file_name": f"cage/img{f}.png"} for n, f in enumerate((9, 30, 10))]
    result = scored(gt, results)
    assert [(row["video"], row["frame"]) for row in result.switch_rows()] == [("cage", 30)]
    assert "frames-assumed" in codes(result.warnings)


def test_takes_an_evaluation_and_a_tools_sigmas():
    gt, results = files([{HERE: 0}] * 2, [{HERE + 3: 1}, {HERE: 2}])
    results = [{**result, "score": 1} for result in results]
    expected = scored(gt, results).metrics
    assert (
        posegauge.evaluate_tracks(posegauge.evaluate(gt, results, sigmas=SIGMA)).metrics == expected
    )
    # DeepLabCut's sigma is 0.1.
    as_tool = posegauge.evaluate_tracks(gt, results, protocol="deeplabcut")
    assert as_tool.metrics == expected
    assert "coco-rules" in codes(as_tool.warnings)


def test_the_command_lists_and_draws_the_switches(tmp_path):
    gt, results = video_sample().values()
    for image in gt["images"]:
        image["video_id"] = f"=<b>{image['video_id']}"
    paths = write(tmp_path / "gt.json", gt), write(tmp_path / "model.json", results)
    outputs = "-o", tmp_path / "switches.csv", "-o", tmp_path / "timeline.svg"
    done = run("track", *paths, *outputs, "--fail-under", "idf1=0.99")
    assert (done.exit_code, "failed: IDF1" in done.stderr) == (1, True)
    rows = list(csv.DictReader((tmp_path / "switches.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["video"], row["frame"]) for row in rows] == [("'=<b>crossing", "120")] * 2
    assert "=&lt;b&gt;crossing: HOTA" in (tmp_path / "timeline.svg").read_text("utf-8")
    assert run("track", *paths, "-o", tmp_path / "timeline.txt").exit_code == 2


def test_a_projects_single_images_are_not_taken_for_tracks(data):
    done = run("track", data / "projects" / "pups")
    assert (done.exit_code, "error [individuals-unordered]" in done.stderr) == (2, True)


def test_figures_that_rest_on_few_matches_say_so():
    assert "matches-few" in codes(scored(*files([{HERE: 1}] * 5, [{THERE: 1}] * 5)).warnings)
    assert "matches-few" not in codes(scored(*files([{HERE: 1}] * 5, [{HERE: 1}] * 5)).warnings)


def test_individuals_of_one_point_match_within_half_their_size():
    def one_point(truths, predictions):
        gt, results = files(truths, predictions)
        gt["categories"][0]["keypoints"] = ["a"]
        for instance in (*gt["annotations"], *results):
            instance["keypoints"] = instance["keypoints"][:3]
            instance.pop("area", None)
        results = [{**r, "keypoints": [*r["keypoints"][:2], 0.9], "score": 0.9} for r in results]
        return gt, results

    sides = one_point([{HERE: 0, THERE: 1}] * 2, [{HERE + 9: 0, THERE + 11: 1}] * 2)
    sized = posegauge.evaluate_tracks(*sides, size=20)
    assert (sized.counts["matches"], sized.settings["size"], sized.warnings) == (2, 20, ())
    spaced = posegauge.evaluate_tracks(*sides)
    assert (spaced.counts["matches"], spaced.settings["size"]) == (4, THERE - HERE)
    assert "size-assumed" in codes(spaced.warnings)
    alone = one_point([{HERE: 0}], [{HERE: 0}])
    assert refusal(posegauge.evaluate_tracks, *alone).code == "size-missing"


def test_a_size_serves_for_several_points_without_sigmas():
    gt = as_ground_truth(
        [{"id": 0, "video_id": 1, "frame_id": 0}], [record(0, HERE, 0), record(0, THERE, 1)]
    )
    results = [record(0, HERE + 19, 0, score=1), record(0, THERE + 21, 1, score=1)]
    assert "length of an individual" in str(refusal(posegauge.evaluate_tracks, gt, results))
    assert posegauge.evaluate_tracks(gt, results, size=40).counts["matches"] == 1
    # OKS is 0.5 at 2 * sigma * size * sqrt(2 ln 2), here 23.5 px; by the stored area at 8.2 px.
    assert posegauge.evaluate_tracks(gt, results, size=100, sigmas=SIGMA).counts["matches"] == 2
