import numpy as np
import pytest

import posegauge
from tests.support import PERSON, control, exactly, reference_stats, refusal, stats, write

SIGMAS = dict(zip(PERSON.keypoints, np.linspace(0.03, 0.1, 17).tolist(), strict=True))


@pytest.mark.parametrize(
    "content",
    [
        # As version 1 was released: this must open in every later release.
        {
            "version": 1,
            "categories": [
                {
                    "name": "person",
                    "area": "annotation",
                    "keypoints": sorted(SIGMAS),
                    "sigmas": SIGMAS,
                    "flip_pairs": [["left_eye", "right_eye"]],
                    "limbs": [],
                }
            ],
        },
        {"sigmas": dict(reversed(SIGMAS.items()))},
        {
            "Version": "1.0",
            "Keypoints": [name.upper() for name in SIGMAS],
            "Sigmas": [str(s) for s in SIGMAS.values()],
        },
    ],
)
def test_sigmas_are_found_by_name(tmp_path, content):
    gt, results, _ = control()
    result = posegauge.evaluate(gt, results, skeleton=write(tmp_path / "skeleton.json", content))
    assert stats(result) == exactly(
        reference_stats(gt, results, kpt_oks_sigmas=np.array([*SIGMAS.values()]))
    )


def test_its_area_rule_is_obeyed(tmp_path):
    gt, results, _ = control()
    path = write(
        tmp_path / "s.json", {"keypoints": PERSON.keypoints, "sigmas": PERSON.sigmas, "area": "box"}
    )
    boxed = {
        **gt,
        "annotations": [
            {**a, "area": a["bbox"][2] * a["bbox"][3] * 0.53} for a in gt["annotations"]
        ],
    }
    assert stats(posegauge.evaluate(gt, results, skeleton=path)) == exactly(
        reference_stats(boxed, results)
    )
    assert (
        posegauge.evaluate(gt, results, skeleton=path, area="annotation").warnings[0].code
        == "area-rule-differs"
    )


@pytest.mark.parametrize(
    "content, code",
    [
        ({"version": 2, "sigmas": SIGMAS}, "skeleton-version"),
        ({"keypoints": ["a", "b"], "sigma": 0.1}, "skeleton-invalid"),
        ({"sigmas": SIGMAS, "flip_pairs": [["left_eye", "third_eye"]]}, "skeleton-invalid"),
        ({"sigmas": SIGMAS, "area": "mask"}, "skeleton-invalid"),
        ({"sigmas": {**SIGMAS, "nose": "0,03"}}, "sigmas-invalid"),
        ({"sigmas": {"head": 0.1, "tail": 0.1}}, "skeleton-mismatch"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, content, code):
    assert (
        refusal(
            posegauge.evaluate, *control()[:2], skeleton=write(tmp_path / "s.json", content)
        ).code
        == code
    )


def test_a_preset_for_another_animal_is_refused():
    assert refusal(posegauge.evaluate, *control()[:2], skeleton="ap10k").code == "skeleton-mismatch"


@pytest.mark.parametrize("key", ["area_rule", "flip_pair"])
def test_a_misspelt_key_is_not_passed_over(tmp_path, key):
    gt, results, _ = control()
    path = write(tmp_path / "s.json", {"sigmas": SIGMAS, key: "box", "comment": "mine"})
    assert key in str(refusal(posegauge.evaluate, gt, results, skeleton=path))
