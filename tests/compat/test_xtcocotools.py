"""mmpose's way of calling xtcocotools, against that tool's recorded answers."""

import pytest

from posegauge import Skeleton
from posegauge.compat.xtcocotools import COCO, COCOeval
from tests.support import exactly, read

PARTS = {
    "body": (0, 17),
    "foot": (17, 23),
    "face": (23, 91),
    "lefthand": (91, 112),
    "righthand": (112, 133),
    "wholebody": (0, 133),
}


def like_mmpose(folder, kind, sigmas, use_area, as_dictionaries):
    truth = COCO(folder / "gt.json")
    for own, annotation in truth.anns.items() if as_dictionaries else ():
        truth.anns[own] = dict(annotation)
    evaluation = COCOeval(truth, truth.loadRes(str(folder / "pred.json")), kind, sigmas, use_area)
    evaluation.params.useSegm = None
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return evaluation.stats.tolist()


@pytest.mark.parametrize("as_dictionaries", [False, True])
def test_crowdpose(shared, data, as_dictionaries):
    stats = like_mmpose(
        data / "crowdpose",
        "keypoints_crowd",
        Skeleton.preset("crowdpose").sigmas,
        False,
        as_dictionaries,
    )
    assert stats == exactly(list(read(shared / "golden" / "crowdpose.json")["metrics"].values()))


@pytest.mark.parametrize("as_dictionaries", [False, True])
@pytest.mark.parametrize("part", PARTS)
def test_wholebody(shared, data, part, as_dictionaries):
    golden, sigmas = (
        read(shared / "golden" / "wholebody.json"),
        Skeleton.preset("coco-wholebody").sigmas,
    )
    stats = like_mmpose(
        data / "wholebody", f"keypoints_{part}", sigmas[slice(*PARTS[part])], True, as_dictionaries
    )
    assert stats == exactly(list(golden["parts"].get(part, golden)["metrics"].values()))
