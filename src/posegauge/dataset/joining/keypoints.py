"""Which of the predictions' keypoints is which of the ground truth's."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from posegauge._utils.text import listed
from posegauge.io.keypoint_map import is_mean, members_of
from posegauge.model.names import are_numbers, clash, numbered, partners, positions
from posegauge.model.problems import Problem, refusal
from posegauge.model.skeleton import Skeleton, preset_for, presets

NamePairs = Sequence[tuple[str, str]]
# These all hold COCO's 17, and no other published skeleton has as many points as they.
_EXTENDING_COCO = ("coco", "halpe26", "mediapipe33", "coco-wholebody", "halpe136")
_MOST_LISTED, _HAND_POINTS, _H36M_POINTS = 12, 21, 17
_H36M_NAMES = (("left_foot", "left_ankle"), ("right_foot", "right_ankle"), ("root", "pelvis"))
_PAIR_THEM = "To pair keypoints whose names differ, use --keypoint-map."


class KeypointJoin(NamedTuple):
    """For each wanted keypoint its place among the ``total`` predicted ones, or None."""

    places: list[int | None]
    total: int
    problems: list[Problem]


def join_keypoints(
    given: Sequence[str],
    count: int | None,
    wanted: Sequence[str],
    pairs: NamePairs,
    source: str,
    *,
    dimensions: int = 2,
) -> KeypointJoin:
    """Find each wanted keypoint among the predicted ones.

    ``given`` are the predictions' names, if any, and ``count`` the points that all rows have.
    Markers, of 3 ``dimensions``, and angles, of 1, go by name alone: their order means nothing.
    """
    problems: list[Problem] = []
    # The means of the map are keypoints of their own by now.
    if plain := [pair for pair in pairs if not is_mean(pair, (*given, *wanted))]:
        given = _renamed(given or numbered(count or len(wanted)), wanted, plain, source, problems)
    elif not pairs and are_numbers(given) and (preset := _preset_by_length(count, wanted)):
        given = presets()[preset].keypoints
        message = (
            f"{source} names no keypoints, and has {count} in every prediction, so they are taken "
            f"to be those of the {preset} preset. If they are others, use --keypoint-map."
        )
        problems.append(Problem("skeleton-assumed", message))
    given = given if pairs else _h36m_named_as(_hand_named_as(given, wanted), wanted)
    in_order = KeypointJoin(list(range(len(wanted))), len(wanted), problems)
    unnamed = (are_numbers(given) or are_numbers(wanted)) and sorted(given) != sorted(wanted)
    if (unnamed and not pairs) or tuple(given) == tuple(wanted):
        return in_order
    places = partners(wanted, given)
    lacking = [name for name, place in zip(wanted, places, strict=True) if place is None]
    alike = len(given) == len(wanted) and not (pairs or dimensions != 2 or clash(given, wanted))
    if lacking and alike:
        message = (
            f"{source} has no keypoints called {listed(lacking)}, so its {len(given)} are taken "
            f"in order. {_PAIR_THEM}"
        )
        return in_order._replace(problems=[*problems, Problem("keypoint-names-differ", message)])
    if len(lacking) == len(wanted):
        raise refusal(
            "skeleton-mismatch",
            f"{source} has a different skeleton: it lacks the keypoints {listed(lacking)}, and has "
            f"{listed(given)}. {_PAIR_THEM}",
        )
    taken = set(places)
    extra = [name for place, name in enumerate(given) if place not in taken]
    shared = len(wanted) - len(lacking)
    averaged = {name for pair in pairs if is_mean(pair) for own in pair for name in members_of(own)}
    lacking, extra = ([name for name in own if name not in averaged] for own in (lacking, extra))
    problems += left_out(source, shared, lacking, extra, dimensions)
    return KeypointJoin(places, len(given), problems)


def in_unknown_order(
    join: KeypointJoin, wanted: Sequence[str], stated: list[int] | None, source: str
) -> KeypointJoin:
    """Order unnamed predictions for labels whose format keeps no order, or warn of that."""
    if stated is not None:
        return join._replace(places=list(stated))
    if are_numbers(wanted) or preset_for(wanted):
        return join
    message = (
        f"{source} stores no order of keypoints and the predictions name none, so they are taken "
        f"in this order: {listed(wanted, _MOST_LISTED)}. If the model's is another, give a "
        "--skeleton file in its order, or a --keypoint-map with lines such as '0, nose'."
    )
    return join._replace(problems=[*join.problems, Problem("keypoint-order-unknown", message)])


def left_out(
    source: str, shared: int, lacking: Sequence[str], extra: Sequence[str], dimensions: int
) -> list[Problem]:
    """Warn of the keypoints or angles that only one side has."""
    noun = "angle" if dimensions == 1 else "keypoint"
    if not lacking and not extra:
        return []
    sides = (("only the ground truth has", lacking), ("only the predictions have", extra))
    message = " ".join(
        [
            f"{source}: only the {shared} shared {noun}s are scored."
            if shared != 1
            else f"{source}: only 1 {noun} is shared, and scored.",
            *(
                f"Left out, since {why} them: {listed(names, _MOST_LISTED)}."
                for why, names in sides
                if names
            ),
            *([_PAIR_THEM.replace("keypoints", f"{noun}s")] if lacking and extra else []),
        ]
    )
    return [Problem("keypoints-left-out", message, count=len(lacking) + len(extra))]


def _hand_named_as(given: Sequence[str], wanted: Sequence[str]) -> Sequence[str]:
    """Give a hand's keypoints the wanted names.

    MediaPipe's hand has the usual 21 points, in the usual order, under other names.
    """
    if len(given) != _HAND_POINTS:
        return given
    hands = [Skeleton.preset(name).keypoints for name in ("hand21", "mediapipe-hand21")]
    for theirs, ours in (hands, hands[::-1]):
        if (places := positions(given, theirs)) and positions(wanted, ours):
            return [ours[place] for place in places]
    return given


def _h36m_named_as(given: Sequence[str], wanted: Sequence[str]) -> Sequence[str]:
    """Pair Human3.6M's feet and root with another skeleton's ankles and pelvis.

    Human3.6M's foot is the ankle of other skeletons, whose foot is the toe.
    """
    is_h36m = [
        len(names) == _H36M_POINTS and (preset_for(names) or ("",))[0] == "h36m17"
        for names in (given, wanted)
    ]
    if is_h36m[0] == is_h36m[1]:
        return given
    renamed = list(given)
    for pair in _H36M_NAMES:
        theirs, ours = pair if is_h36m[0] else pair[::-1]
        (old, namesake), (new,) = partners([theirs, ours], given), partners([ours], wanted)
        if old is not None and new is not None:
            if namesake is not None:
                renamed[namesake] = f"{given[namesake]} (replaced)"
            renamed[old] = wanted[new]
    return renamed


def _preset_by_length(count: int | None, wanted: Sequence[str]) -> str | None:
    if count in (None, len(wanted)):
        return None
    if (labelled := preset_for(wanted)) is None or labelled[0] not in _EXTENDING_COCO:
        return None
    return next((name for name in _EXTENDING_COCO if len(presets()[name].keypoints) == count), None)


def _renamed(
    given: Sequence[str],
    wanted: Sequence[str],
    pairs: NamePairs,
    source: str,
    problems: list[Problem],
) -> list[str]:
    """Give the predicted keypoints the names of their partners in the map.

    Pairs may be written the other way round, as in DeepLabCut's conversion tables.
    """

    def fitting(turned: NamePairs) -> list[tuple[int | None, int | None]]:
        return [(partners([a], given)[0], partners([b], wanted)[0]) for a, b in turned]

    readings = [fitting(pairs), fitting([(b, a) for a, b in pairs])]
    fits = max(readings, key=lambda reading: sum(None not in pair for pair in reading))
    usable = list(dict.fromkeys((a, b) for a, b in fits if a is not None and b is not None))
    for side, names in enumerate((given, wanted)):
        if twice := [names[p] for p, n in Counter(pair[side] for pair in usable).items() if n > 1]:
            raise refusal(
                "keypoint-map-invalid",
                f"The keypoint map pairs {listed(twice)} more than once. Give each one partner.",
            )
    doubtful = [
        ", ".join(pair)
        for pair, (a, b) in zip(pairs, fits, strict=True)
        if (a is None) != (b is None) or not usable
    ]
    if doubtful:
        message = (
            f"These pairs of the keypoint map are not used: {listed(doubtful)}. Each needs one of "
            f"the names in {source} ({listed(given)}) and one of the labels' ({listed(wanted)})."
        )
        problems.append(Problem("keypoint-map-unused", message, count=len(doubtful)))
    # A name that the map gives to another keypoint no longer stands for its old one.
    claimed = {partners([wanted[b]], given)[0] for _, b in usable}
    renamed = [f"{name} (replaced)" if at in claimed else name for at, name in enumerate(given)]
    for a, b in usable:
        renamed[a] = wanted[b]
    return renamed
