import json

import pytest
from distributed import Client, LocalCluster

import posegauge
from posegauge._utils import progress
from tests.support import awkward, exactly, read, reference_stats, refusal, run, stats, write


def split(folder, gt, results, count):
    """The images are dealt out in turn, so that each shard's ids lie among the others'."""
    for shard in range(count):
        images = gt["images"][shard::count]
        ids = {image["id"] for image in images}
        own = {
            **gt,
            "images": images,
            "annotations": [a for a in gt["annotations"] if a["image_id"] in ids],
        }
        write(folder / "gt" / f"video{shard}.json", own)
        write(folder / "dt" / f"video{shard}.json", [r for r in results if r["image_id"] in ids])
    return folder / "gt", folder / "dt"


@pytest.mark.parametrize("seed", range(12))
def test_the_result_is_that_of_the_joined_files(tmp_path, seed):
    gt, results = awkward(seed, categories=(1, 2)[: 1 + seed % 2], images=12)
    summary = posegauge.evaluate_shards(*split(tmp_path, gt, results, 1 + seed))
    assert stats(summary) == exactly(reference_stats(gt, results))
    assert summary.precision_recall() == posegauge.evaluate(gt, results).precision_recall()


@pytest.mark.parametrize("protocol", ["crowdpose", "wholebody"])
def test_other_protocols(shared, data, tmp_path, protocol):
    folders = split(
        tmp_path, read(data / protocol / "gt.json"), read(data / protocol / "pred.json"), 3
    )
    metrics = json.loads(run("evaluate-shards", *folders, "--protocol", protocol, "--json").stdout)[
        "metrics"
    ]
    rounded = {name: round(value, 4) if "_" in name else value for name, value in metrics.items()}
    assert rounded == exactly(read(shared / "golden" / f"{protocol}.json")["metrics"])


def changed(path, change):
    content = read(path)
    change(content)
    write(path, content)


@pytest.mark.parametrize(
    "code, damage",
    [
        ("shard-unpaired", lambda gt, dt: (dt / "video1.json").unlink()),
        ("shard-unpaired", lambda gt, dt: (gt / "video1.json").unlink()),
        ("json-invalid", lambda gt, dt: (dt / "video1.json").write_text("[{")),
        (
            "shards-overlap",
            lambda gt, dt: changed(
                gt / "video1.json", lambda c: c["images"].extend(read(gt / "video0.json")["images"])
            ),
        ),
        (
            "shards-differ",
            lambda gt, dt: changed(
                gt / "video1.json", lambda c: c["categories"][0]["keypoints"].reverse()
            ),
        ),
        (
            "shards-differ",
            lambda gt, dt: changed(
                dt / "video1.json", lambda c: [r.update(bbox=[1, 1, 9, 9]) for r in c]
            ),
        ),
    ],
)
def test_a_bad_shard_is_named(tmp_path, code, damage):
    folders = split(tmp_path, *awkward(0), 3)
    damage(*folders)
    error = refusal(posegauge.evaluate_shards, *folders)
    assert error.code == code and "video1" in str(error)


def test_killing_a_worker_changes_nothing(tmp_path):
    gt, results = awkward(1, images=300)
    folders, killed = split(tmp_path, gt, results, 100), []
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**settings) as cluster, Client(cluster) as client:

        def kill_once(stage, done, total):
            if stage == "Matching shards" and done == 3:
                killed.append(cluster.workers[0].process.process._process)
                killed[0].kill()

        token = progress.listener.set(kill_once)
        try:
            summary = posegauge.evaluate_shards(*folders, scheduler=cluster.scheduler_address)
        finally:
            progress.listener.reset(token)
        assert len(killed) == 1
        assert stats(summary) == exactly(reference_stats(gt, results))
        (folders[1] / "video7.json").write_text("[{")
        assert "video7" in str(refusal(posegauge.evaluate_shards, *folders, scheduler=client))


def test_no_shard_is_passed_over(tmp_path):
    gt, results = awkward(1, images=12)
    folders = split(tmp_path, gt, results, 3)
    for folder in folders:
        (elsewhere := tmp_path / f"{folder.name} elsewhere").mkdir()
        (folder / "video1.json").rename(elsewhere / "video1.json")
        (folder / "linked").symlink_to(elsewhere)
        (folder / "video7.json.bz2").touch()
    summary = posegauge.evaluate_shards(*folders)
    assert stats(summary) == exactly(reference_stats(gt, results))
    assert "shards-skipped" in {warning.code for warning in summary.warnings}


def test_predictions_in_the_wrong_shard_are_not_ignored(tmp_path):
    gt, results = awkward(1, images=12)
    folders = split(tmp_path, gt, results, 2)
    changed(folders[1] / "video0.json", lambda own: own.append({**results[0], "image_id": 9000}))
    summary = posegauge.evaluate_shards(*folders, ignore_unknown_images=True)
    assert stats(summary) == exactly(reference_stats(gt, results))
    write(folders[1] / "video0.json", results)
    error = refusal(posegauge.evaluate_shards, *folders, ignore_unknown_images=True)
    assert error.code == "shards-overlap"
