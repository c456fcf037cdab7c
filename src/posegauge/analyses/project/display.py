"""A project's result to read: the answer, one table and what to do next; then the details."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence

from posegauge._utils.arrays import Row
from posegauge._utils.text import ap_text, counted, interval_text, number, shorten_all
from posegauge.analyses.project.ranking import Standings
from posegauge.output.blocks import Block, Table

_NAME_WIDTH, _MOST_RUNS, _MOST_VIDEOS = 30, 7, 5
# The most that the ends of a printed interval differ by, as a factor.
_WIDEST = 1000
# The tools' names for the pixel errors, which have their own rows.
_PIXEL_ERRORS = ("rmse", "rmse_pcutoff", "distance_mean")
_WORD_START = re.compile(r"shuffle|iteration|(?<=[_/])")
_FRAMES = {"train": "training frame", "all": "labelled frame"}

Cells = dict[str, str]


def shown_split(run: Row) -> str:
    """Name the split that stands for a run: its most held-out one."""
    return str(list(run["splits"])[-1])


def answer(runs: Mapping[str, Row], groups: Sequence[Standings], claims: Mapping[str, str]) -> str:
    """Say which run is best and how good it is. ``claims`` say what each run's interval is for."""
    if groups:
        others = (
            f"Of {len(g.runs):,} other runs, {g.runs[0].run.name} leads, {_lead(g)}."
            for g in groups[1:]
        )
        return " ".join([*_verdict(groups[0], runs), *others])
    name = leading_run(runs, groups)
    ends = runs[name]["splits"][shown_split(runs[name])]["intervals"]["pixel_error"]
    sentences = [f"{name}: {_errors(runs[name])}", claims[name] if _interval(ends) else ""]
    if len(runs) > 1:
        sentences.append(
            f"The {len(runs):,} runs are not ranked: that takes held-out frames, with the same "
            "keypoints and camera view."
        )
    return " ".join(filter(None, sentences))


def leading_run(runs: Mapping[str, Row], groups: Sequence[Standings]) -> str:
    """Name the best run, or else the last that has held-out frames."""
    held_out = [name for name, run in runs.items() if run["held_out"]]
    return groups[0].runs[0].run.name if groups else (held_out or list(runs))[-1]


def next_step(runs: Mapping[str, Row], groups: Sequence[Standings], has_poses: bool) -> str:
    name = leading_run(runs, groups)
    if not has_poses:
        return "--verbose adds the errors of the confident points."
    option = f" with --run {_own_part(name, list(runs))}" if len(runs) > 1 else ""
    return f"'posegauge distances' on the project{option} shows which body parts are off."


def overview(runs: Mapping[str, Row], groups: Sequence[Standings]) -> Table:
    """Give a row to each run, or to each split of a single run, and to the leader's videos."""
    leader, rows, shared = leading_run(runs, groups), list[Cells](), _shared_capped(runs, groups)
    if len(runs) == 1:
        rows = [_cells(split, row) for split, row in runs[leader]["splits"].items()]
        rows, title, more = rows + _video_cells(runs[leader]), "split", []
    else:
        ranked = [r.run.name for group in groups for r in group.runs]
        others = sorted(runs.keys() - ranked, key=lambda n: (n != leader, list(runs).index(n)))
        names, split = [*ranked, *others], shown_split(runs[leader])
        short = _short_names(names)
        for name in names[:_MOST_RUNS]:
            rows.append(_run_cells(short[name], runs[name], split, shared.get(name)))
            rows += _video_cells(runs[name]) if name == leader else []
        title, more = f"run, on {_frames(split)}s", names[_MOST_RUNS:]
    header = [column for column in rows[0] if any(row.get(column) for row in rows)]
    note = (
        "'error' is the mean distance in pixels of the labelled points that were found, and "
        "'covered' their share. 'capped' also counts the others, as half a body's size off."
    )
    note += " Here all runs have the newest run's cap." if shared else ""
    note += f" --verbose adds {counted(len(more), 'run')}." if more else ""
    return Table([title, *header[1:]], [[r.get(c, "") for c in header] for r in rows], note=note)


def run_details(run: Row) -> Iterator[Block]:
    """Give all figures of a run by split, and those of each of its videos."""

    def column(row: Row) -> Cells:
        cutoff = "its cut-off" if run["cutoffs"] else f"{run['cutoff']:g}"
        metrics = {n: v for n, v in row["metrics"].items() if n not in _PIXEL_ERRORS}
        return {
            "frames": f"{row['images']:,}",
            "pixel error": _text(row["pixel_error"], ".2f"),
            "  95% interval": _interval(row["intervals"]["pixel_error"]),
            "  points covered": _text(row["coverage"], ".1%"),
            "capped error": _text(row["capped_error"], ".2f"),
            "  95% interval ": _interval(row["intervals"]["capped_error"]),
            "  cap": _text(row["error_cap"], ".2f"),
            f"with confidence from {cutoff}": _text(row["pixel_error_confident"], ".2f"),
            "  points kept": _text(row["kept"], ".1%"),
            **{
                n: _text(v, ".2f" if n.startswith("distance") else ".4f")
                for n, v in metrics.items()
            },
        }

    columns = [column(row) for row in run["splits"].values()]
    rows = [(label, *(cells[label] for cells in columns)) for label in columns[0]]
    yield Table(
        ("figure", *run["splits"]), [row for row in rows if any(row[1:])], title=run["name"]
    )
    if videos := run["splits"][shown_split(run)]["per_video"]:
        cells = [_cells(video, row) for video, row in videos.items()]
        header = ["frames", "error", "covered", "capped"]
        rows = [(row["name"], *(row[title] for title in header)) for row in cells]
        yield Table([f"video, on {_frames(shown_split(run))}s", *header], rows)


def _verdict(group: Standings, runs: Mapping[str, Row]) -> Iterator[str]:
    names, behind = [ranked.run.name for ranked in group.runs], group.behind
    yield f"{names[0]} has the lowest capped error of {len(names):,} runs, {_lead(group)}."
    if any(difference.low is not None for difference in behind):
        yield behind[0].a.units.claim()
        if not group.paired:
            yield "The runs' frames differ, so the comparison is unpaired."
    errors = _errors(runs[names[0]])
    yield errors[0].upper() + errors[1:]
    # Leaving out its worst poses raises a run's AP too, so only those that find as much count.
    rows = {name: runs[name]["splits"][group.runs[0].split] for name in names}
    finding = (name for name in names if rows[name]["coverage"] >= rows[names[0]]["coverage"])
    first = max(finding, key=lambda name: round(rows[name]["metrics"].get("AP") or 0, 2))
    if first != names[0]:
        yield f"By AP, {_short_names(list(runs))[first]} is ahead."


def _lead(group: Standings) -> str:
    behind = group.behind
    if group.flattered:
        return "but it was shown where the animals are, while a rival had to find them"
    if group.beyond_chance:
        return "and its lead is beyond chance"
    if behind[0].same:
        return "but the next has the same"
    if all(difference.low is None for difference in behind):
        return "but the held-out frames are too few to tell that from chance"
    close = sum(difference.verdict != "worse" for difference in behind)
    whom = f" over {close:,} of the others" if close < len(behind) else ""
    return f"but its lead{whom} could be chance"


def _errors(run: Row) -> str:
    split = shown_split(run)
    row = run["splits"][split]
    frames = f"on {counted(row['images'], _frames(split))}"
    if row["pixel_error"] is None:
        return f"{frames} it finds none of the labelled points."
    ends = _interval(row["intervals"]["pixel_error"])
    doubt = f"95% interval {ends}" if ends else "too few frames for an interval"
    return (
        f"{frames} it finds {row['coverage']:.1%} of the labelled points, {row['pixel_error']:.2f} "
        f"px off on average ({doubt})."
    )


def _frames(split: str) -> str:
    return _FRAMES.get(split, f"{split} frame")


def _cells(name: str, row: Row) -> Cells:
    ap = row.get("metrics", {}).get("AP")
    return {
        "name": name,
        "frames": f"{row['images']:,}",
        "error": _text(row["pixel_error"], ".2f"),
        "95% interval": _interval(row.get("intervals", {}).get("pixel_error")),
        "covered": _text(row["coverage"], ".1%"),
        "capped": _text(row["capped_error"], ".2f"),
        "AP": "" if ap is None else ap_text(ap),
    }


def _shared_capped(runs: Mapping[str, Row], groups: Sequence[Standings]) -> dict[str, float | None]:
    """Give the errors under the cap that ranked the runs, where their own are in another order."""
    shared: dict[str, float | None] = {}
    for group in groups:
        names = [ranked.run.name for ranked in group.runs]
        own = [runs[name]["splits"][group.runs[0].split]["capped_error"] for name in names]
        if own != sorted(own):
            shared |= zip(names, group.capped_errors, strict=True)
    return shared


def _run_cells(name: str, run: Row, usual_split: str, capped: float | None) -> Cells:
    split, splits = shown_split(run), run["splits"]
    trained = (
        splits["train"]["pixel_error"] if "train" in splits and usual_split != "train" else None
    )
    if split == "train" != usual_split:
        cells = dict.fromkeys(_cells(name, splits[split]), "") | {"name": name, "frames": "0"}
    else:
        cells = _cells(name if split == usual_split else f"{name} ({split})", splits[split])
    cells["capped"] = _text(capped, ".2f") or cells["capped"]
    return cells | {"train error": _text(trained, ".2f")}


def _video_cells(run: Row) -> list[Cells]:
    """List the worst videos first."""
    videos = run["splits"][shown_split(run)]["per_video"]
    worst = sorted(videos, key=lambda video: -(videos[video]["capped_error"] or 0))
    short, rest = shorten_all(worst, _NAME_WIDTH - 5), worst[_MOST_VIDEOS:]
    cells = [_cells(f"  in {short[video]}", videos[video]) for video in worst[:_MOST_VIDEOS]]
    return cells + ([{"name": f"  and {counted(len(rest), 'better video')}"}] if rest else [])


def _short_names(names: Sequence[str]) -> dict[str, str]:
    """Drop the beginning that long names share."""
    if max(map(len, names)) <= _NAME_WIDTH:
        return dict(zip(names, names, strict=True))
    start = _shared_start(names)
    short = shorten_all([name[start:] for name in names], _NAME_WIDTH)
    return {name: short[name[start:]] for name in names}


def _shared_start(names: Sequence[str]) -> int:
    """Find the last word that begins before the names differ."""
    starts = (found.start() for found in _WORD_START.finditer(names[0]))
    return max((at for at in starts if len({name[:at] for name in names}) == 1), default=0)


def _own_part(name: str, names: Sequence[str]) -> str:
    """Give a part of the name that --run takes for this run alone, as a shell needs it."""
    words = [*re.findall(r"shuffle\d+", name), name[_shared_start(names) :]]
    own = (word for word in words if sum(word.lower() in other.lower() for other in names) == 1)
    part = next(own, name)
    return part if re.fullmatch(r"[\w./=+-]+", part) else f'"{part}"'


def _text(value: float | None, spec: str) -> str:
    return "" if value is None else number(value, spec)


def _interval(ends: Sequence[float] | None) -> str:
    """Leave out an interval that says nothing, as one from two frames may reach a million."""
    is_telling = ends is not None and ends[1] <= _WIDEST * max(ends[0], 0.01)
    return interval_text(ends, ".2f") if is_telling else ""
