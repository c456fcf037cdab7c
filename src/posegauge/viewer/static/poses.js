// Drawing poses. A view is { left, top, scale }: from the image's pixels to the screen's.
// A scene is { label, prediction, correction, kinds, others }, any of which may be absent.

import { svg } from "./dom.js";
import { overview } from "./state.js";

const isThere = (point) => point != null && point[0] != null && point[1] != null;
export const isFaulty = (kind) => kind != null && kind !== "good";

export function distance(a, b) {
  return isThere(a) && isThere(b) ? Math.hypot(a[0] - b[0], a[1] - b[1]) : null;
}

/** The distances at which a keypoint stops being good, and at which it becomes a miss. */
export function tolerances(label, keypoint) {
  const sigma = overview.skeletons[label.skeleton].sigmas[keypoint];
  if (sigma == null || !isThere(label.points[keypoint])) return [];
  return [0.85, 0.5].map((similarity) => 2 * sigma * Math.sqrt(-2 * Math.log(similarity) * label.area));
}

/** [left, top, right, bottom] of some points; null without any. */
export function bounds(points) {
  const there = points.filter(isThere);
  if (!there.length) return null;
  const [xs, ys] = [0, 1].map((axis) => there.map((point) => point[axis]));
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)];
}

const corners = (box) => (box ? [box.slice(0, 2), [box[0] + box[2], box[1] + box[3]]] : []);

/** Bounds around the first pose, which stray points of the others can widen only so far. */
export function framing(poses) {
  const [main, ...rest] = poses.filter((pose) => pose && bounds([...pose.points, ...corners(pose.box)]));
  if (!main) return [0, 0, 100, 100];
  const [left, top, right, bottom] = bounds([...main.points, ...corners(main.box)]);
  const reach = 0.4 * Math.max(right - left, bottom - top, 40);
  const near = rest.flatMap((pose) => pose.points).filter(isThere).map(([x, y]) => [
    Math.min(Math.max(x, left - reach), right + reach),
    Math.min(Math.max(y, top - reach), bottom + reach),
  ]);
  return bounds([[left, top], [right, bottom], ...near]);
}

export function fitted([left, top, right, bottom], width, height, margin = 1.2) {
  const scale = Math.min(width / Math.max(right - left, 24), height / Math.max(bottom - top, 24)) / margin;
  return { left: (left + right - width / scale) / 2, top: (top + bottom - height / scale) / 2, scale };
}

export function placed(view, point) {
  return isThere(point) ? [(point[0] - view.left) * view.scale, (point[1] - view.top) * view.scale] : null;
}

const spot = (point) => point.map((value) => value.toFixed(1)).join(" ");
const line = (a, b) => (a && b ? `M${spot(a)}L${spot(b)}` : "");
const dots = (points) => points.filter(Boolean).map((point) => `M${spot(point)}h0`).join("");
const path = (name, d) => d && svg("path", { class: name, d });
const ring = (name, [cx, cy], r) => svg("circle", { class: name, cx, cy, r });

export function figure(pose, role, view) {
  if (!pose) return null;
  const points = pose.points.map((point) => placed(view, point));
  const limbs = overview.skeletons[pose.skeleton].limbs.map(([a, b]) => line(points[a], points[b])).join("");
  const [start, stop] = corners(pose.box).map((corner) => placed(view, corner));
  const extent = bounds(points);
  const room = extent && Math.max(extent[2] - extent[0], extent[3] - extent[1]) / points.length;
  return svg("g", { class: `pose ${role}${room < 5 && points.length > 30 ? " dense" : ""}`, "data-case": pose.case },
    start && path(extent ? "box" : "box alone", `M${spot(start)}H${stop[0]}V${stop[1]}H${start[0]}Z`),
    path("limbs edge", limbs), path("limbs", limbs), path("dots edge", dots(points)), path("dots", dots(points)),
    path("hollow", dots((pose.occluded ?? []).map((keypoint) => points[keypoint]))));
}

/** Each wrong keypoint, tied to its right place; one that was not found is a ring there. */
function faults({ label, prediction, correction, kinds = [] }, view, chosen) {
  const [rightPose, wrongPose] = correction ? [correction, label] : [label, prediction];
  const dense = kinds.length > 30 && view.scale * Math.sqrt(label?.area ?? 0) < 400;
  return svg("g", { class: dense ? "faults dense" : "faults" }, kinds.map((kind, keypoint) => {
    if (!isFaulty(kind)) return null;
    const [right, wrong] = [rightPose, wrongPose].map((pose) => placed(view, pose?.points[keypoint]));
    const faint = chosen && !chosen.includes(keypoint);
    return svg("g", { class: `kind-${kind}${faint ? " faint" : ""}` },
      path("tie", line(right, wrong)), path("dot edge", dots([wrong])), path("dot", dots([wrong])),
      !wrong && right && ring("absent", right, dense ? 2.5 : 5));
  }));
}

function toleranceRings({ label }, view, chosen) {
  return label?.points.map((point, keypoint) => tolerances(label, keypoint).map((radius, outer) => {
    const name = `tolerance${outer ? " outer" : ""}${chosen?.includes(keypoint) ? " chosen" : ""}`;
    return ring(name, placed(view, point), radius * view.scale);
  }));
}

/** Where a keypoint is: in the label, or else in the first pose that has it. */
export function anchor({ label, prediction, correction }, keypoint) {
  return [label, prediction, correction].map((pose) => pose?.points[keypoint]).find(isThere);
}

/** As many names as fit without covering each other: the chosen first, then the wrong ones. */
function names(scene, view, chosen, skeleton) {
  const urgency = (keypoint) => 2 * (chosen?.includes(keypoint) ?? 0) + isFaulty(scene.kinds?.[keypoint]);
  const taken = [];
  return [...skeleton.keypoints.keys()].sort((a, b) => urgency(b) - urgency(a)).map((keypoint) => {
    const point = placed(view, anchor(scene, keypoint));
    if (!point) return null;
    const [name, y] = [skeleton.keypoints[keypoint], point[1] + 4];
    const width = 6.4 * name.length;
    const free = (x) => taken.every((box) => Math.abs(box.y - y) > 13 || box.x > x + width || box.stop < x);
    const x = [point[0] + 9, point[0] - 9 - width].find(free);
    if (x === undefined) return null;
    taken.push({ x: x - 4, y, stop: x + width + 4 });
    const place = x > point[0] ? { x } : { x: x + width, "text-anchor": "end" };
    return svg("text", { class: urgency(keypoint) > 1 ? "keypoint chosen" : "keypoint", y, ...place }, name);
  });
}

/** `chosen` keypoints stand out. Names and tolerances are drawn only in `detail`. */
export function drawn(scene, view, { chosen = null, detail = false } = {}) {
  const main = scene.label ?? scene.prediction ?? scene.correction;
  const rings = (chosen ?? []).flatMap((keypoint) =>
    [scene.label, scene.prediction].map((pose) => placed(view, pose?.points[keypoint])).filter(Boolean));
  return [
    scene.others?.labels.map((pose) => figure(pose, "label other", view)),
    scene.others?.predictions.map((pose) => figure(pose, "prediction other", view)),
    detail && toleranceRings(scene, view, chosen),
    figure(scene.label, "label", view),
    figure(scene.prediction, "prediction", view),
    figure(scene.correction, "correction", view),
    faults(scene, view, chosen),
    rings.map((point) => [ring("halo edge", point, 10), ring("halo", point, 10)]),
    detail && main && names(scene, view, chosen, overview.skeletons[main.skeleton]),
  ];
}
