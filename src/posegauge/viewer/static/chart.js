// A timeline: a row of bars for each series. A click picks a frame, and a drag picks a stretch.

import { html, svg, whole } from "./dom.js";

const WIDTH = 1000;
// The server gives the highest frame of each of this many stretches.
const STRETCHES = 500;
const SNAP_PIXELS = 5;

function ticks(start, stop) {
  const rough = Math.max((stop - start) / 8, 1);
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
  const first = Math.ceil(start / step);
  return Array.from({ length: Math.floor(stop / step) - first + 1 }, (_, n) => (first + n) * step);
}

export function chart({ series, start, stop }, { onframe, onstretch }) {
  const span = stop - start + 1;
  const share = (frame) => (frame - start + 0.5) / span;
  const at = (frame) => ({ left: `${100 * share(frame)}%` });

  function row({ title, kind, frames, values, threshold }) {
    const top = Math.max(...values, (threshold ?? 0.5) * 2);
    // The square root keeps one very high bar from flattening all the others.
    const height = (value) => 100 * (threshold == null ? value / top : Math.sqrt(value / top));
    const width = WIDTH / Math.min(span, STRETCHES);
    const left = (frame) => width * Math.floor(((frame - start) / span) * (WIDTH / width) + 1e-9);
    const bars = (wanted) => frames.map((frame, n) =>
      values[n] > 0 && wanted(values[n]) ? `M${left(frame)} 100v${-height(values[n])}h${width * (span < 150 ? 0.9 : 1)}V100Z` : "").join("");
    return html("div", { class: `series kind-${kind}` },
      html("span", {}, title, html("span", { class: "aside" }, ` highest ${+Math.max(...values, 0).toFixed(2)}`)),
      svg("svg", { viewBox: `0 0 ${WIDTH} 100`, preserveAspectRatio: "none" },
        svg("path", { class: "calm", d: bars((value) => value < threshold) }),
        svg("path", { d: bars((value) => value >= threshold) }),
        threshold != null && svg("path", { class: "threshold", d: `M0 ${100 - height(threshold)}H${WIDTH}` })));
  }

  const [cursor, band] = [html("i", { class: "cursor", hidden: true }), html("i", { class: "band", hidden: true })];
  const element = html("div", { class: "chart" }, series.map(row), band, cursor,
    html("div", { class: "axis" }, ticks(start, stop).map((frame) => html("span", { css: at(frame) }, whole(frame)))));

  function frameAt({ clientX }) {
    const { left, width } = element.getBoundingClientRect();
    return Math.min(Math.max(start + Math.floor(((clientX - left) / width) * span), start), stop);
  }

  /** A bar is thinner than a hand is steady, so a click takes the highest one near it. */
  function snapped(event) {
    const [frame, reach] = [frameAt(event), (SNAP_PIXELS / element.clientWidth) * span];
    const { frames, values } = series[[...element.children].findIndex((child) => child.getBoundingClientRect().bottom >= event.clientY)] ?? series[0];
    const near = [...frames.keys()].filter((n) => values[n] > 0 && Math.abs(frames[n] - frame) <= reach);
    return frames[near.sort((a, b) => values[b] - values[a] || Math.abs(frames[a] - frame) - Math.abs(frames[b] - frame))[0]] ?? frame;
  }

  let grip = null;
  const stretch = (event) => Math.abs(event.clientX - grip.clientX) > SNAP_PIXELS && [grip, event].map(frameAt).sort((a, b) => a - b);
  element.onpointerdown = (event) => {
    grip = event.button ? null : event;
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    const ends = grip && stretch(event);
    band.hidden = !ends;
    if (ends) Object.assign(band.style, at(ends[0]), { width: `${(100 * (ends[1] - ends[0])) / span}%` });
  };
  element.onpointerup = (event) => {
    if (!grip) return;
    const ends = stretch(event);
    [grip, band.hidden] = [null, true];
    if (ends) onstretch(...ends);
    else onframe(snapped(event));
  };

  return {
    element,
    point(frame) {
      cursor.hidden = frame < start || frame > stop;
      Object.assign(cursor.style, at(frame));
    },
  };
}
