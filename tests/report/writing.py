"""Writing reports cheaply. Drawing the charts takes most of the time, so most tests do without."""

import html
import re
from unittest import mock

import numpy as np
import pypdfium2

import posegauge
from posegauge.report import content
from tests.support import beetles, codes

ODD = ["</script><b>鼻子", "#panic() *$x$* 코", "a'\"&amp; {{7*7}}"]


def only(*ids):
    """Keep these sections alone, once all have been composed."""
    compose = content.compose_report

    def cut(*given):
        whole = compose(*given)
        return whole._replace(sections=[part for part in whole.sections if part.id in ids])

    return mock.patch.object(content, "compose_report", cut)


def without_scripts():
    return mock.patch("posegauge.output.html._vega", str)


def sections(path):
    found = re.findall(r'<section id="(\w+)">(.*?)</section>', path.read_text("utf-8"), re.S)
    return {name: html.unescape(body) for name, body in found}


def report(folder, *sides, **options):
    """Give the HTML of each section, and the codes of the warnings."""
    options = {"resamples": 200, "audit": False, **options}
    with without_scripts():
        warnings = posegauge.write_report(*sides, path=folder / "r.html", **options)
    return sections(folder / "r.html"), codes(warnings)


def rows(section):
    """Give the cells of all its tables' rows, by each one's first."""
    found = [re.findall(r"<td.*?>(.*?)</td>", row) for row in section.split("<tr>")]
    return {cells[0]: cells[1:] for cells in found if cells}


def opened(page, path):
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-drawn]", timeout=120_000)
    return page


def pdf_text(path):
    return "".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))


def off_by(x, y, images=6, **options):
    gt, found = beetles(images, **options)
    found["keypoints"][:, :, :2] += (x, y)
    return gt, found


def oddly_named():
    gt, found = beetles(names=ODD)
    gt["categories"][0]["name"] = ODD[0]
    for image in gt["images"]:
        image["file_name"] = f"<i>사진{image['id']}"
    found["keypoints"][:, :, :2] += np.random.default_rng(0).normal(0, 9, (80, 3, 2))
    return gt, found
