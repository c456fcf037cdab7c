"""The fast lane against the general reader, on generated and on damaged JSON.

``python -m tests.formats.fuzzing SECONDS`` runs it for long, as ``make fuzz`` does.
"""

import json
import random
import struct
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np

from posegauge.formats import fast_lane
from posegauge.formats.coco_columns import ANNOTATIONS, RESULTS, columns_of
from posegauge.formats.source import Source

SPLINTERS = [*b'{}[],:"\\ \n-+.eE019tn\x00\x1f\x7f\xc3\xff/lN']
EXTRAS = [
    '"a}, {b"',
    '"\\"\\\\\\u00e9"',
    "[]",
    "{}",
    '[{"a": 1}, {"b": [2.5, 3, null]}]',
    "true",
    '{"keypoints": [1]}',
]


class ExactSource(Source):
    """Each piece gets memory of just its size, so that a sanitizer sees any read past it."""

    def read(self, start, size, reused=None):
        return memoryview(np.frombuffer(super().read(start, size), np.uint8).copy())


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


def document(chance, as_list):
    spaces = chance.choice([[""], [" "], ["", " ", "\n    ", "\t", "\r\n"]])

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

    def numbers(most):
        return joined((number(chance) for _ in range(chance.randrange(most))), "[]")

    def record():
        fields = {
            "image_id": chance.choice(["1", "20", "3.0", "4e2"]),
            "keypoints": numbers(chance.choice([10, 200])),
        }
        optional = {
            "score": number(chance),
            "area": number(chance),
            "bbox": numbers(6),
            "face_kpts": numbers(9),
            "extra": chance.choice(EXTRAS),
            "scores": joined([numbers(30)], "[]"),
        }
        fields |= {key: value for key, value in optional.items() if chance.random() < 0.5}
        members = [
            f'"{key}"{chance.choice(spaces)}:{chance.choice(spaces)}{value}'
            for key, value in fields.items()
        ]
        return joined(chance.sample(members, len(members)), "{}")

    records = joined((record() for _ in range(chance.randrange(1, 8))), "[]")
    members = [
        f'"annotations": {records}',
        f'"images": [{{"id": 1}}, {{"id": {number(chance).replace("NaN", "1")}}}]',
    ]
    return (records if as_list else joined(chance.sample(members, 2), "{}")).encode()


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


def agrees(content, as_list=True, threads=1, piece_bytes=fast_lane.PIECE_BYTES):
    """Whether the fast lane took the text. If it did, it must have the general reader's columns."""
    source, layout = ExactSource("fuzz.json", content), RESULTS if as_list else ANNOTATIONS
    scanned = (fast_lane.scan_list if as_list else fast_lane.scan_document)(
        source, layout, threads, piece_bytes
    )
    if scanned is None:
        return False
    parsed = json.loads(content)
    rest, fast = (None, scanned) if as_list else scanned
    general = columns_of(parsed if as_list else parsed.pop("annotations"), layout, "")
    assert as_list or repr(rest) == repr(parsed)
    assert fast.length == general.length
    assert {k: v.tolist() for k, v in fast.ids.items()} == {
        k: v.tolist() for k, v in general.ids.items()
    }
    assert fast.numbers.keys() == general.numbers.keys()
    for field, column in general.numbers.items():
        assert fast[field].counts.tolist() == column.counts.tolist()
        assert fast[field].values.tobytes() == column.values.tobytes()
    return True


def trial(seed):
    """One well-formed text and some damaged copies; returns how many the fast lane took."""
    chance = random.Random(seed)
    as_list = chance.random() < 0.7
    content = document(chance, as_list)
    texts = [content, *(damaged(chance, content) for _ in range(12))]
    taken = [
        agrees(text, as_list, chance.choice([1, 1, 1, 3]), chance.choice([150, 900, 2**20]))
        for text in texts
    ]
    assert taken[0]
    return sum(taken), len(taken)


if __name__ == "__main__":
    deadline, seed, totals = (
        time.monotonic() + float(sys.argv[1]),
        int(time.time()) * 10**6,
        np.zeros(2, int),
    )
    while time.monotonic() < deadline:
        seed += 1
        # A sanitizer ends the process without a traceback.
        Path("build/fuzz-seed").write_text(str(seed))
        totals += trial(seed)
    print(f"{totals[1]:,} texts, of which the fast lane took {totals[0]:,}; no disagreement.")
