import pytest

import posegauge
from tests.support import PERSON, awkward, control


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_category_among_others_is_diagnosed_as_it_is_alone(seed, paired):
    gt, results = awkward(seed)
    if not paired:
        # Without left and right in its names, a skeleton has no mirror.
        for category, stem in zip(gt["categories"], ("left", "point", "spot"), strict=False):
            category["keypoints"] = [f"{stem}{k}" for k in range(17)]
        gt["categories"][0]["keypoints"][5:7] = "left_wing", "right_wing"
    sigmas = {"kind 1": PERSON.sigmas, "kind 2": 0.04, "kind 5": PERSON.sigmas}
    together = posegauge.diagnose(gt, results, sigmas=sigmas).per_category
    assert list(together) == list(sigmas)
    for category in gt["categories"]:
        annotations, found = (
            [row for row in rows if row["category_id"] == category["id"]]
            for rows in (gt["annotations"], results)
        )
        single = {**gt, "categories": [category], "annotations": annotations}
        alone = posegauge.diagnose(single, found, sigmas=sigmas[category["name"]])
        for figure in ("ap_lost", "cumulative", "isolated", "counts", "keypoint_gain"):
            assert getattr(together[category["name"]], figure) == getattr(alone, figure)


def test_the_scalars_of_a_diagnosis_account_for_all_of_ap():
    scalars = posegauge.diagnose(*control()[:2]).scalars("val/")
    lost = [value for key, value in scalars.items() if key.startswith("val/ap_lost/")]
    assert len(lost) == 8 and scalars["val/AP"] + sum(lost) == pytest.approx(1)
