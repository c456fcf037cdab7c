import copy
import json

import pytest

import posegauge
from tests.support import awkward, control, exactly, reference_stats, refusal, run, write


def on_images(gt, results, ids):
    kept = {
        key: [r for r in gt[key] if r.get("image_id", r["id"]) in ids]
        for key in ("images", "annotations")
    }
    return {**gt, **kept}, [result for result in results if result["image_id"] in ids]


@pytest.fixture(scope="module")
def files():
    gt, results = awkward(4, images=24)
    for number, image in enumerate(gt["images"]):
        image |= {"Camera": ["top", "side", None][number % 3], "light": number / 23}
        image["file_name"] = f"clips/day{number % 2}/{image['file_name']}"
    for annotation in gt["annotations"]:
        annotation["attributes"] = {"adult": annotation["id"] % 3 == 0}
    return gt, results


@pytest.mark.parametrize(
    ("field", "value", "belongs"),
    [
        ("camera", "top", lambda image: image["Camera"] == "top"),
        ("Camera", "(none)", lambda image: image["Camera"] is None),
        ("video", "day1", lambda image: "day1" in image["file_name"]),
        ("light=0.25,0.5", "0.25 to 0.5", lambda image: 0.25 <= image["light"] < 0.5),
        ("light", "from 0.75", lambda image: image["light"] >= 0.75),
    ],
)
def test_an_image_slice_equals_those_images_alone(files, field, value, belongs):
    ids = {image["id"] for image in files[0]["images"] if belongs(image)}
    result = posegauge.evaluate(*files, slices=field)
    row = result.slices[field.partition("=")[0]][value]
    assert list(row["metrics"].values()) == exactly(reference_stats(*on_images(*files, ids)))
    assert row["images"] == len(ids)
    assert row["intervals"]["AP"][0] < row["metrics"]["AP"] < row["intervals"]["AP"][1]


def test_an_annotation_slice_ignores_the_other_annotations(files, tmp_path):
    gt = copy.deepcopy(files[0])
    for annotation in gt["annotations"]:
        annotation["num_keypoints"] *= annotation["attributes"]["adult"]
    counted = [a for a in gt["annotations"] if a["num_keypoints"] and not a["iscrowd"]]
    expected = reference_stats(*on_images(gt, files[1], {a["image_id"] for a in counted}))
    paths = write(tmp_path / "gt.json", files[0]), write(tmp_path / "dt.json", files[1])
    row = json.loads(run("evaluate", *paths, "--slice", "adult", "--json").stdout)["slices"][
        "adult"
    ]["true"]
    assert list(row["metrics"].values()) == exactly(expected) and row["instances"] == len(counted)
    assert "95% interval" in run("evaluate", *paths, "--slice", "adult").stdout


def test_a_tools_protocol_slices_by_images_only(files):
    ids = {image["id"] for image in files[0]["images"] if image["Camera"] == "side"}
    row = posegauge.evaluate(*files, protocol="deeplabcut", slices="Camera").slices["Camera"][
        "side"
    ]
    alone = posegauge.evaluate(*on_images(*files, ids), protocol="deeplabcut")
    assert row["metrics"] == exactly(alone.metrics)
    error = refusal(posegauge.evaluate, *files, protocol="deeplabcut", slices="adult")
    assert error.code == "protocol-unsupported"


def test_unusable_fields_are_refused(files):
    assert "'light'" in str(refusal(posegauge.evaluate, *files, slices="lihgt"))
    assert refusal(posegauge.evaluate, *files, slices={"Camera": [1]}).code == "option-invalid"
    assert (
        refusal(posegauge.evaluate, *awkward(0, images=201), slices="file_name").code
        == "limit-slices"
    )


def test_a_value_that_reads_like_none_joins_the_images_without_one():
    gt, results, _ = control()
    gt["images"][0]["camera"], gt["images"][1]["camera"] = "(none)", "top"
    rows = posegauge.evaluate(gt, results, slices="camera").slices["camera"]
    assert [row["images"] for row in rows.values()] == [1, len(gt["images"]) - 1]


def test_copied_frames_narrow_an_interval_only_if_they_are_not_grouped():
    gt, results = awkward(4, images=24)
    for image in gt["images"]:
        image |= {"clip": image["id"], "lab": "ours"}

    def copies(records, *keys):
        return [r | {k: r[k] + 10**6 * n for k in keys} for n in range(9) for r in records]

    film = gt | {
        "images": copies(gt["images"], "id"),
        "annotations": copies(gt["annotations"], "id", "image_id"),
    }

    def width(*files, **options):
        low, high = posegauge.evaluate(*files, slices="lab", **options).slices["lab"]["ours"][
            "intervals"
        ]["AR"]
        return high - low

    films, honest = (film, copies(results, "image_id")), width(gt, results)
    assert width(*films, group_by="clip") == pytest.approx(honest, rel=0.15)
    assert width(*films) == pytest.approx(honest / 3, rel=0.25)
