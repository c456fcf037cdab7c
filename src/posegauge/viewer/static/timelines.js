// The tracks and screening tabs: a video's timeline, and one frame between its neighbours.

import { thumbnail } from "./cards.js";
import { chart } from "./chart.js";
import { fileName, fill, html, keepingFocus, svg, whole } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { bounds, figure, names, placed } from "./poses.js";
import { Stage, actionButtons } from "./stage.js";
import { address, go, link, load, overview, search } from "./state.js";

const TRACK_COLOURS = 6;
const FAULTS = { switched: "switched", missed: "missed", false_positive: "false positive" };

/** A predicted track keeps its colour from frame to frame, so that an exchange shows. */
function drawFrame({ poses }, view, tracks, large) {
  const text = (pose) => {
    const extent = bounds(pose.points.map((point) => placed(view, point)));
    const name = [pose.track, large && FAULTS[pose.outcome]].filter(Boolean).join(": ");
    const y = pose.role === "label" ? extent?.[3] + 17 : extent?.[1] - 9;
    return extent && name && svg("text", { class: `track ${style(pose)}`, x: (extent[0] + extent[2]) / 2, y }, name);
  };
  const style = ({ role, track }) => {
    if (role === "label") return role;
    if (!tracks.includes(track)) tracks.push(track);
    return `track-${tracks.indexOf(track) % TRACK_COLOURS}`;
  };
  const taken = [];
  const suspects = poses.flatMap((pose) => pose.suspect.map((at) => placed(view, pose.points[at]))).filter(Boolean);
  return [
    poses.map((pose) => figure(pose, style(pose), view)),
    suspects.map(([cx, cy]) => ["halo edge", "halo suspect"].map((name) => svg("circle", { class: name, cx, cy, r: 10 }))),
    poses.map(text),
    large && poses.filter((pose) => pose.role === "prediction").map((pose) => names({ label: pose }, view, pose.suspect, pose, null, taken)),
  ];
}

function sideBar(tab, timeline, { model }) {
  return [
    overview.models.length > 1 && [html("h2", {}, "Model"), overview.models.map(({ letter, name }) =>
      link(address({ model: letter }), { class: "row", "aria-current": letter === (model ?? "b") && "true" },
        html("span", { class: "letter" }, letter.toUpperCase()), fileName(name)))],
    html("h2", {}, "Video", html("span", {}, timeline.measure)),
    html("div", { class: "videos" }, timeline.videos.map(({ name, figure: number }, video) =>
      link(search({ tab, model, video }), { class: "row", "aria-current": video === timeline.video && "true" },
        html("span", { class: "title", title: name }, name), html("span", { class: "count" }, number)))),
    timeline.notes.filter((note) => !overview.warnings.includes(note)).map((note) => html("p", {}, note)),
    html("h2", {}, timeline.listing,
      html("span", {}, timeline.notable.length < timeline.total ? `${timeline.notable.length} of ${whole(timeline.total)}` : whole(timeline.total))),
    timeline.notable.map(({ frame, text }) =>
      link(address({ video: timeline.video, frame }), { class: "row notable", "data-frame": frame },
        html("b", {}, whole(frame)), html("span", { title: text }, text))),
  ];
}

export function timelinesTab(tab) {
  const [side, top, below] = [html("aside"), html("div"), html("div", { class: "frames" })];
  const section = html("section", { class: "timeline" }, top, below);
  const element = html("div", { class: "with-side" }, side, section);
  const tracks = [];
  let [timeline, drawnFor, bars, actions] = [null, null, null, []];
  listenForKeys(() => (element.isConnected ? actions : []));
  fill(top, html("p", { class: "empty waiting" }, "Going through the frames…"));

  const open = (frame, options, zoom) => frame != null && go({ video: timeline.video, frame, zoom }, options);

  function showTimeline(filters) {
    const { video, start, stop, first, last } = timeline;
    bars = chart(timeline, { onframe: open, onstretch: (from, to) => go({ video, start: from, stop: to, frame: null }) });
    fill(side, sideBar(tab, timeline, filters));
    fill(top,
      html("div", { class: "status" }, html("span", { class: "summary" }, timeline.summary),
        start > first || stop < last
          ? link(address({ start: null, stop: null }), { class: "clear" }, "Show the whole video")
          : html("span", { class: "aside" }, "Click for a frame, drag to zoom")),
      bars.element);
  }

  function showFrames({ frame, frames, earlier, later }) {
    const at = frames.findIndex((shown) => shown.frame === frame);
    const all = bounds(frames.flatMap(({ poses }) => poses.flatMap((pose) => pose.points))) ?? [0, 0, 640, 480];
    const draw = (shown, large) => (view) => drawFrame(shown, view, tracks, large);
    const stage = new Stage({ image: frames[at].image, panels: [{ draw: draw(frames[at], true) }], frame: all, everything: all });
    // A view that the user has moved stays, from one frame to the next.
    const step = (key, text, title, to) => {
      const near = frames.some((shown) => shown.frame === to);
      return { key, text, title, run: () => open(to, { replace: true }, near ? stage.zoomText : null) };
    };
    actions = [
      step("p", "⇤", `Previous of the ${timeline.listing.toLowerCase()}`, earlier),
      step("arrowleft", "←", "Frame before", frames[at - 1]?.frame),
      step("arrowright", "→", "Frame after", frames[at + 1]?.frame),
      step("n", "⇥", `Next of the ${timeline.listing.toLowerCase()}`, later),
      ...stage.actions(),
    ];
    bars.point(frame);
    for (const row of side.querySelectorAll("[data-frame]")) row.toggleAttribute("aria-current", row.dataset.frame === `${frame}`);
    fill(below,
      html("div", { class: "status" },
        html("span", { class: "summary" }, html("b", { id: "frame" }, `Frame ${whole(frame)}.`), " ", frames[at].text),
        html("span", { class: "zooming" }, actionButtons(actions))),
      stage.element,
      html("div", { class: "strip" }, frames.map((shown) =>
        link(address({ video: timeline.video, frame: shown.frame }), { class: "card", title: shown.text, "aria-current": shown.frame === frame && "true" },
          thumbnail(shown.image, all, draw(shown)), html("div", { class: "source line" }, `Frame ${whole(shown.frame)}`)))));
  }

  return {
    element,
    async show({ frame, ...filters }, signal) {
      const path = `timelines/${tab}/${encodeURIComponent(filters.model ?? overview.models.at(-1)?.letter ?? "a")}`;
      if (drawnFor !== JSON.stringify(filters)) {
        timeline = await load(path, filters, signal);
        drawnFor = JSON.stringify(filters);
        keepingFocus(element, () => showTimeline(filters));
      }
      const wanted = { video: timeline.video, frame: frame ?? timeline.notable[0]?.frame ?? timeline.start };
      const frames = await load(`${path}/frames`, wanted, signal);
      keepingFocus(element, () => showFrames(frames));
    },
  };
}
