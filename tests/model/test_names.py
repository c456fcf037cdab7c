import pytest

from posegauge import Skeleton
from posegauge._utils.text import printable
from posegauge.model.names import mirror_pairs
from posegauge.model.skeleton import preset_for
from posegauge.output.blocks import Table
from posegauge.output.terminal import render_text


@pytest.mark.parametrize(
    "pair",
    [
        *[
            ("left_eye", "right_eye"),
            ("L_Eye", "R_Eye"),
            ("eyeL", "eyeR"),
            ("forelegL1", "forelegR1"),
        ],
        *[("leftwing", "rightwing"), ("Ear Left", "Ear Right"), ("LShoulder", "RShoulder")],
        *[("lhip", "rhip"), ("paw.l", "paw.r"), ("L_F_Elbow", "R_F_Elbow"), ("左眼", "右眼")],
    ],
)
def test_sides_are_found_in_names(pair):
    assert mirror_pairs(["tail", pair[1], "neck", pair[0]]) == ((3, 1),)


def test_letters_inside_words_are_no_sides():
    assert mirror_pairs(["belly", "berry", "blow", "brow", "left_eye"]) == ()


@pytest.mark.parametrize("name", ["coco", "crowdpose", "aic", "ap10k", "halpe26"])
def test_names_give_the_published_pairs(name):
    preset = Skeleton.preset(name)
    assert set(map(frozenset, mirror_pairs(preset.keypoints))) == set(
        map(frozenset, preset.flip_pairs)
    )


def test_a_preset_is_found_in_any_order_and_spelling():
    coco = Skeleton.preset("coco")
    name, found = preset_for([n.replace("_", " ").title() for n in reversed(coco.keypoints)])
    assert (name, found.sigmas) == ("coco", coco.sigmas[::-1])


def test_text_cannot_steer_a_terminal():
    assert printable("a\x1b[2J\n\u202eb 鼻") == "a\\x1b[2J\\n\\u202eb 鼻"


def test_wide_characters_keep_columns_straight():
    assert render_text([Table(["name", "n"], [["鼻", "10"]])]) == "name   n\n鼻    10"
