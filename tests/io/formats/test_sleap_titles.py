"""SLEAP's CSV files whose titles were typed again."""

import posegauge


def test_instances_side_by_side_are_found_in_any_letter_case(tmp_path):
    titles = "Frame Idx,inst0.track,Inst0.Track Score,inst0.score,inst0.head.x,inst0.head.y,"
    (tmp_path / "a.csv").write_text(f"{titles}Inst0.Tail.X,Inst0.Tail.Y\n3,ann,0,0.9,1,2,3,4\n")
    found = posegauge.load_predictions(tmp_path / "a.csv")
    assert list(found.categories[0].skeleton.keypoints) == ["head", "Tail"]
    assert found.keypoints.values.reshape(-1, 3)[:, :2].tolist() == [[1, 2], [3, 4]]
