"""The fast lane against the general reader, on generated and on damaged JSON.

``python -m tests.io.formats.fuzzing SECONDS`` runs it for long, as ``make fuzz`` does.
"""

import random
import struct
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import numpy as np

from posegauge.io.formats import _scanner, fast_lane
from posegauge.io.formats.coco_columns import ANNOTATIONS, RESULTS, to_columns
from posegauge.io.source import Source
from posegauge.model.images import ScannedImages

SPLINTERS = [
    *b'{}[],:"\\ \n\r-+.eE019tnu\x00\x1f\x7f\x80\x9f\xa0\xbf\xc0\xc3\xe0\xed\xf0\xf4\xff/lN'
]
TEXTS = [
    '""',
    '"7"',
    '" 20.0"',
    '"frame_000123.jpg"',
    '"Zoë, 猫 and 🐁 \x7f\u0800\ud7ff\U00010000\U0010ffff"',
    '"Zo\\u00eb, \\u732b, \\ud83d\\udc01 and half of one, \\ud83d"',
    '"C:\\\\frames\\\\a}, {b\\n.png"',
]
LABELS = [*TEXTS, "null", "0", "1", "20", "-1", "-0", "3.0", "1.5", "4e2", "true", "[5]", "[]"]
LABELS += [str(10**18 - 1), str(2**63 - 1), str(2**63), str(2**70)]
EXTRAS = [
    *TEXTS,
    '"a}, {b"',
    '"\\"\\\\\\u00e9"',
    "[]",
    "{}",
    '[{"a": 1}, {"b": [2.5, 3, null]}]',
    "true",
    '{"keypoints": [1]}',
]


def exact(content):
    """In memory of just its size, so that a sanitizer sees any read past it."""
    return memoryview(np.frombuffer(content, np.uint8).copy())


class ExactSource(Source):
    @property
    def content(self):
        return exact(super().content)


def number(chance):
    kind = chance.randrange(12)
    value = chance.uniform(0, 10 ** chance.randrange(-3, 6))
    if kind < 4:
        return f"{value:.{chance.randrange(7)}f}"
    if kind < 6:
        return repr(value if kind == 4 else struct.unpack("f", struct.pack("f", value))[0])
    if kind == 6:
        # Around the middle between two doubles, where rounding is hardest.
        middle = (Decimal(value) + Decimal(float(np.nextafter(value, np.inf)))) / 2
        return f"{middle:.{chance.randrange(10, 30)}f}"
    if kind == 7:
        mark = chance.choice("eE") + chance.choice(["", "+", "-"])
        return f"{chance.randrange(10 ** chance.randrange(1, 22))}{mark}{chance.randrange(80)}"
    if kind == 8:
        return str(chance.randrange(10 ** chance.randrange(1, 25)))
    if kind == 9:
        return f"{chance.randrange(2**52, 2**54)}.{chance.choice(['0', '5', '50', '25'])}"
    if kind == 10:
        return f"-{value:.{chance.randrange(20)}f}"
    return chance.choice(
        ["-0", "-0.0", "0", "0.0", "0e0", "1e-400", "5e-324", "null", "NaN", "true", "false"]
    )


def plain_number(chance, style):
    """As one program writes them all, which keeps the vector loops going."""
    value = chance.uniform(-0.1, 1) * 10 ** chance.randrange(-2, 4)
    if style < 6:
        return f"{value:.{style}f}"
    return repr(value if style == 6 else struct.unpack("f", struct.pack("f", value))[0])


def document(chance, shape):
    breaks = ["\n    ", "\r\n", "\n" + " " * 70] * (shape != "lines")
    spaces = chance.choice([[""], [" "], ["", " ", "\t", *breaks]])

    def joined(items, ends):
        items = list(items)
        gaps = [chance.choice(spaces) for _ in range(3)]
        return (
            ends[0]
            + gaps[0]
            + (gaps[1] * (chance.random() < 0.1) + "," + gaps[2]).join(items)
            + gaps[0]
            + ends[1]
        )

    def numbers(most, fewest=0):
        style, odd = chance.randrange(8), chance.choice([0, 0.03, 1])
        values = (
            number(chance) if chance.random() < odd else plain_number(chance, style)
            for _ in range(chance.randrange(fewest, most))
        )
        return joined(values, "[]")

    def points():
        sizes, lost = chance.choice([(3, 2), (4, 3), (4, 2)]), chance.choice([0, 0.5])
        items = ["null" if chance.random() < lost else numbers(*sizes) for _ in range(6)]
        return joined(items[: chance.randrange(7)], "[]")

    def members_of(fields):
        members = [
            f'"{key}"{chance.choice(spaces)}:{chance.choice(spaces)}{value}'
            for key, value in fields.items()
        ]
        return joined(chance.sample(members, len(members)), "{}")

    def image():
        optional = {"file_name": chance.choice(labels), "width": number(chance), "height": "480"}
        fields = {key: value for key, value in optional.items() if chance.random() < 0.8}
        return members_of({"id": chance.choice(labels), **fields})

    def record():
        fields = {
            "image_id": chance.choice(labels),
            "keypoints": points()
            if chance.random() < nested
            else numbers(chance.choice([10, 200])),
        }
        optional = {
            "score": number(chance),
            "area": number(chance),
            "bbox": numbers(6),
            "face_kpts": numbers(9),
            "track_id": chance.choice(labels),
            "file_name": chance.choice(labels),
            chance.choice(["größe", "gr\\u00f6\\u00dfe", "a\\tb"]): chance.choice(TEXTS),
            "extra": chance.choice(EXTRAS),
            "scores": joined([numbers(30)], "[]"),
        }
        fields |= {key: value for key, value in optional.items() if chance.random() < 0.5}
        return members_of(fields)

    labels, nested = chance.sample(LABELS, chance.randrange(1, 4)), chance.choice([0, 0, 0.5, 1])
    records = [record() for _ in range(chance.randrange(1, 8))]
    if shape == "lines":
        ending = chance.choice(["\n", "\r\n", "\r", " \n\n"])
        text = ending.join(records) + chance.choice(["", ending])
    elif shape == "list":
        text = joined(records, "[]")
    else:
        images = joined((image() for _ in range(chance.randrange(4))), "[]")
        text = members_of({"annotations": joined(records, "[]"), "images": images, "info": "{}"})
    return text.encode(chance.choice(["utf-8"] * 9 + ["utf-8-sig"]))


def damaged(chance, content):
    content = bytearray(content)
    for _ in range(chance.randrange(1, 4)):
        at, kind = chance.randrange(len(content) + 1), chance.randrange(8)
        if kind == 0:
            del content[at:]
        elif kind == 1:
            start = chance.randrange(len(content) + 1)
            content[at:at] = content[start : start + chance.randrange(60)]
        else:
            content[at : at + chance.randrange(2)] = chance.choices(
                SPLINTERS, k=chance.randrange(2)
            )
    return bytes(content)


def spelled(columns):
    return {field: repr(column.tolist()) for field, column in columns.items()}


def agrees(content, shape="list", threads=1, piece_bytes=fast_lane.PIECE_BYTES, folder=None):
    """Whether the fast lane took the text. If it did, it must have the general reader's columns.

    With a ``folder``, it reads a file there piece by piece.
    """
    name = "fuzz.jsonl" if shape == "lines" else "fuzz.json"
    source = ExactSource(name, content)
    if folder:
        Path(folder, name).write_bytes(content)
        source = Source(Path(folder, name))
    layout = ANNOTATIONS if shape == "document" else RESULTS
    scan = fast_lane.scan_document if shape == "document" else fast_lane.scan_list
    if (fast := scan(source, layout, threads, piece_bytes)) is None:
        return False
    parsed = Source(name, content).json()
    if shape == "document":
        (rest, fast), records = fast, parsed.pop("annotations")
        if isinstance(images := rest.get("images"), ScannedImages):
            rest["images"] = list(images)
            for field, column in images.columns.items():
                assert repr(column.tolist()) == repr([i.get(field) for i in parsed["images"]])
        assert repr(rest) == repr(parsed)
    general = to_columns(records if shape == "document" else parsed, layout, "")
    assert fast.length == general.length
    assert spelled(fast.ids) == spelled(general.ids)
    assert [ids.dtype for ids in fast.ids.values()] == [ids.dtype for ids in general.ids.values()]
    assert spelled(fast.texts) == spelled(general.texts)
    assert fast.numbers.keys() == general.numbers.keys()
    for field, column in general.numbers.items():
        assert fast[field].counts.tolist() == column.counts.tolist()
        assert fast[field].values.tobytes() == column.values.tobytes()
    return True


def trial(seed, folder):
    """One well-formed text and some damaged copies; returns how many the fast lane took."""
    chance = random.Random(seed)
    shape = chance.choice(["list", "list", "document", "lines"])
    content = document(chance, shape)
    taken = []
    try:
        for text in [content, *(damaged(chance, content) for _ in range(12))]:
            _scanner.use_vectors(chance.random() < 0.7)
            threads, piece_bytes = chance.choice([1, 1, 1, 3]), chance.choice([150, 900, 2**14])
            taken.append(agrees(text, shape, threads, piece_bytes, chance.choice([folder, None])))
    finally:
        _scanner.use_vectors(True)
    assert taken[0]
    return sum(taken), len(taken)


if __name__ == "__main__":
    deadline, seed, totals = (
        time.monotonic() + float(sys.argv[1]),
        int(time.time()) * 10**6,
        np.zeros(2, int),
    )
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            seed += 1
            # A sanitizer ends the process without a traceback.
            Path("build/fuzz-seed").write_text(str(seed))
            totals += trial(seed, folder)
    print(f"{totals[1]:,} texts, of which the fast lane took {totals[0]:,}; no disagreement.")
