import base64
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from posegauge import GroundTruth, load_ground_truth
from posegauge.io.photos.photos import Photos
from posegauge.io.photos.search import NoPhotoError
from posegauge.io.photos.videos import VideoFile
from posegauge.model.images import Images


def as_ground_truth(*records, **stated):
    records = [{"file_name": r} if isinstance(r, str) else r for r in records]
    truth = GroundTruth.from_arrays([0], np.ones((1, 2, 2)))
    return replace(truth, images=Images.of(dict(enumerate(records))), **stated)


def paint(path, level, size=(8, 6)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, level).save(path)


def levels(photos):
    return [
        photos.picture(image).getpixel((0, 0))[0] if there else None
        for image, there in enumerate(photos.available())
    ]


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("", [10, 20]),
        ("labeled-data", [10, 20]),
        ("labeled-data/a", [10, None]),
        ("labeled-data/b", [None, 20]),
        ("labeled-data/c", [None, None]),
        ("flat", [None, None]),
    ],
)
def test_frames_of_one_name_are_told_apart(tmp_path, folder, expected):
    for level, place in enumerate(["labeled-data/a", "labeled-data/b", "labeled-data/c", "flat"]):
        paint(tmp_path / place / "img001.png", 10 * level + 10)
    truth = as_ground_truth("labeled-data/a/img001.png", "labeled-data\\b\\img001.png")
    assert levels(Photos(truth, tmp_path / folder)) == expected


def test_a_lone_name_is_found_in_a_flat_folder_but_not_in_another_videos(tmp_path):
    paint(tmp_path / "flat/img001.png", 10)
    paint(tmp_path / "labeled-data/b/img001.png", 20)
    truth = as_ground_truth("labeled-data/a/img001.png")
    assert levels(Photos(truth, tmp_path / "flat")) == [10]
    with pytest.raises(NoPhotoError, match=r"looked for .*a/img001.png in .*b\. .*another folder"):
        Photos(truth, tmp_path / "labeled-data/b").picture(0)


def test_real_data_sets_find_their_own_images(data):
    yolo = load_ground_truth(next((data / "yolo").rglob("*.yaml")))
    assert Photos(yolo).available().all()
    assert Photos(yolo).picture(0).size == tuple(yolo.images.sizes()[0])
    project = data / "projects/reaching"
    for labels in project.rglob("CollectedData*.h5"):
        assert Photos(load_ground_truth(labels)).available().sum() == 3


def test_a_picture_inside_a_labelme_file_is_shown(tmp_path):
    paint(tmp_path / "gone.png", 70)
    packed = base64.b64encode((tmp_path / "gone.png").read_bytes()).decode()
    (tmp_path / "a.json").write_text(json.dumps({"imageData": packed}))
    assert levels(
        Photos(as_ground_truth({"file_name": "a.png", "embedded_in": str(tmp_path / "a.json")}))
    ) == [70]


def test_a_deep_image_is_stretched(tmp_path):
    Image.fromarray(np.repeat(np.uint16([[300, 1300, 4300]]), 4, 0)).save(tmp_path / "a.png")
    picture = Photos(as_ground_truth("a.png"), tmp_path).picture(0)
    assert np.asarray(picture)[0, :, 0].tolist() == [0, 64, 255]


def test_a_copy_is_scaled_and_another_shape_is_refused(tmp_path):
    paint(tmp_path / "a.png", 9)
    sizes = [{"file_name": "a.png", "width": 16, "height": height} for height in (12, 16)]
    photos = Photos(as_ground_truth(*sizes), tmp_path)
    assert photos.picture(0).size == (16, 12)
    with pytest.raises(NoPhotoError, match="8 × 6 pixels, but the labels were made on 16 × 16"):
        photos.picture(1)


def write_video(path, codec, count=40, uneven=False):
    """Frame n shows n in binary, as bright and dark columns."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            codec, 25, {"g": "12", "bf": "0" if codec == "mjpeg" else "2"}
        )
        stream.width, stream.height = 96, 32
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for number in range(count):
            row = np.repeat([255 * (number >> bit & 1) for bit in range(6)], 16).astype(np.uint8)
            frame = av.VideoFrame.from_ndarray(np.tile(row, (32, 1)), format="gray")
            frame.pts, frame.time_base = number + uneven * (number // 7) * 3, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def number_in(picture):
    return sum((picture.getpixel((16 * bit + 8, 16))[0] > 127) << bit for bit in range(6))


@pytest.mark.parametrize(
    ("name", "codec", "uneven"),
    [
        ("clip.mp4", "libx264", False),
        ("clip.mp4", "libx264", True),
        ("clip.mkv", "libx264", True),
        ("clip.avi", "libx264", False),
        ("clip.avi", "mpeg4", False),
        ("clip.AVI", "mjpeg", False),
        ("clip.mpg", "mpeg2video", False),
        ("clip.mts", "libx264", False),
    ],
)
def test_frames_are_exact_in_any_order_and_on_threads(tmp_path, name, codec, uneven):
    write_video(tmp_path / name, codec, uneven=uneven)
    photos = Photos(
        as_ground_truth({"video": "clip", "frame": 17}, path=tmp_path / "clipDLC_a.csv")
    )
    assert photos.available().all() and number_in(photos.picture(0)) == 17
    wanted = np.random.default_rng(0).permutation(40).tolist()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda n: number_in(photos.frame("clip", n)), wanted)) == wanted
    with pytest.raises(NoPhotoError, match="no frame 40: it holds 40 frames"):
        photos.frame("clip", 40)


@pytest.mark.parametrize("fault", ["cut between key frames", "timed as decoded"])
def test_frames_are_counted_as_shown_and_not_by_packet(tmp_path, fault):
    write_video(tmp_path / "whole.mp4", "libx264")
    with av.open(tmp_path / "whole.mp4") as source, av.open(tmp_path / "a.mkv", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        for packet in packets[5:] if fault == "cut between key frames" else packets:
            if fault == "timed as decoded":
                packet.pts = packet.dts = packet.dts + 5000
            packet.stream = stream
            copy.mux(packet)
    with av.open(tmp_path / "a.mkv") as container:
        shown = [number_in(frame.to_image()) for frame in container.decode(video=0)]
    video = VideoFile(tmp_path / "a.mkv")
    assert [number_in(video.frame(number)) for number in range(len(shown))] == shown
    assert (shown[0] > 5) == (fault == "cut between key frames")


def test_only_the_data_sets_own_videos_are_served(tmp_path):
    (tmp_path / "left").mkdir()
    for name in ("left/clip.mp4", "other.mp4"):
        write_video(tmp_path / name, "libx264", 2)
    records = [
        {"video": f"{side}/clip", "frame": 1, "video_file": f"D:\\lab\\{side}\\clip.mp4"}
        for side in ("left", "right")
    ]
    for folder in (tmp_path, tmp_path / "left"):
        photos = Photos(as_ground_truth(*records), folder)
        assert photos.available().tolist() == [True, False]
    with pytest.raises(NoPhotoError, match="has no video other"):
        Photos(as_ground_truth(*records), tmp_path).frame("other", 0)
    assert number_in(Photos(as_ground_truth(records[1]), tmp_path / "other.mp4").picture(0)) == 1


@pytest.mark.parametrize("from_video", [True, False])
def test_frames_packed_by_sleap_are_shown_without_their_source(tmp_path, from_video):
    import sleap_io

    if from_video:
        write_video(tmp_path / "clip.mp4", "libx264", 12)
        video = sleap_io.load_video(str(tmp_path / "clip.mp4"))
    else:
        for number in range(12):
            Image.new("RGB", (96, 32), (200, number, 9)).save(tmp_path / f"{number}.png")
        video = sleap_io.load_video([str(tmp_path / f"{number}.png") for number in range(12)])
    skeleton = sleap_io.Skeleton(["head", "tail"])
    frames = [
        sleap_io.LabeledFrame(video, n, [sleap_io.Instance.from_numpy(np.ones((2, 2)), skeleton)])
        for n in (9, 4)
    ]
    (tmp_path / "sent").mkdir()
    sleap_io.Labels(frames).save(str(tmp_path / "sent/labels.pkg.slp"), embed="user")
    for source in tmp_path.glob("*.*"):
        source.unlink()
    photos = Photos(load_ground_truth(tmp_path / "sent/labels.pkg.slp"))
    assert photos.available().all()
    if from_video:
        assert [number_in(photos.picture(image)) for image in (0, 1)] == [4, 9]
        assert number_in(photos.frame("clip", 9)) == 9
        with pytest.raises(NoPhotoError, match=r"looked for the video .*clip\.mp4 in .*sent"):
            photos.frame("clip", 5)
    else:
        assert [photos.picture(i).getpixel((0, 0)) for i in (0, 1)] == [(200, 4, 9), (200, 9, 9)]
