"""What keypoint names say: which are the same, and which are each other's mirror."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

_SEPARATORS = re.compile(r"[\W_]")
# Words for the left side, and for the right.
_SIDES = (("left", "right"), ("左", "右"), ("왼", "오른"))
# A lone letter counts at either end of a name, as a capital, or apart from other letters.
_LEFT_LETTER = re.compile(r"L|^l|l(?=[\W\d_]*$)|(?<![A-Za-z])l(?![a-z])")
_SIDE_TOKEN = re.compile(r"(?<![A-Za-z])[lr](?![A-Za-z])|(?<![A-Z])[LR](?![a-z])")
# In lower case, as in "rknee", only the word that follows tells that the letter is a side.
_SIDE_BEFORE_JOINT = re.compile(
    r"(?i)^[lr](?=hip|knee|ankle|heel|foot|(big|small)?toe|shoulder|elbow|wrist|hand|eye|ear$)"
)


def fold(name: str) -> str:
    """Take a name's case and separators away."""
    return _SEPARATORS.sub("", unicodedata.normalize("NFKC", name).casefold()) or name


def meaning(name: str) -> str:
    """Fold a name, and spell its side out in front: ``eyeL`` and ``Left Eye`` agree."""
    spelled = fold(name)
    if not re.search("left|right", spelled):
        token = _SIDE_BEFORE_JOINT if _SIDE_BEFORE_JOINT.match(name) else _SIDE_TOKEN
        spelled = fold(token.sub(lambda m: "left" if m[0] in "lL" else "right", name, count=1))
    return re.sub(r"^(.*?)(left|right)", r"\2\1", spelled)


def positions(wanted: Sequence[str], among: Sequence[str]) -> list[int] | None:
    """Find each wanted name among the others; None unless each fits exactly one."""
    for key in (str, fold, meaning):
        index = {key(name): position for position, name in enumerate(among)}
        found = [index.get(key(name), -1) for name in wanted]
        if len(index) == len(among) and -1 not in found and len(set(found)) == len(found):
            return found
    return None


def partners(wanted: Sequence[str], among: Sequence[str]) -> list[int | None]:
    """Find each wanted name among the others, with None for one that fits none or several."""
    found: list[int | None] = [None] * len(wanted)
    for key in (str, fold, meaning):
        free = set(range(len(among))).difference(found)
        offers = Counter(key(among[place]) for place in free)
        index = {key(among[place]): place for place in free}
        open_keys = {at: key(name) for at, name in enumerate(wanted) if found[at] is None}
        demands = Counter(open_keys.values())
        for at, spelled in open_keys.items():
            if offers[spelled] == demands[spelled] == 1:
                found[at] = index[spelled]
    return found


def clash(first: Sequence[str], second: Sequence[str]) -> bool:
    """Tell whether two lists put some name that they share in different places."""
    index = {meaning(name): position for position, name in enumerate(second)}
    return any(index.get(meaning(name), place) != place for place, name in enumerate(first))


def numbered(count: int) -> tuple[str, ...]:
    """Make names for keypoints that have none."""
    return tuple(str(index) for index in range(count))


def are_numbers(names: Sequence[str]) -> bool:
    return all(name.isdigit() for name in names)


def _right_spellings(name: str) -> Iterator[str]:
    for left, right in _SIDES:
        if left in fold(name):
            yield fold(name).replace(left, right)
    for letter in _LEFT_LETTER.finditer(name):
        yield fold(f"{name[: letter.start()]}r{name[letter.end() :]}")


def mirror_pairs(names: Sequence[str]) -> tuple[tuple[int, int], ...]:
    """Find (left, right) index pairs from names such as left_eye, L_Eye, eyeL and forelegL1."""
    free = {fold(name): index for index, name in enumerate(names)}
    pairs = []
    for left, name in enumerate(names):
        partner = next((right for right in _right_spellings(name) if right in free), None)
        if partner is not None and fold(name) in free:
            pairs.append((left, free.pop(partner)))
            del free[fold(name)]
    return tuple(pairs)
