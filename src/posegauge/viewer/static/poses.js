// Drawing poses. A view is { left, top, scale, width }: from the image's pixels to the screen's.
// A scene is { label, prediction, correction, kinds, others, named }, any of which may be absent.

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
  return { left: (left + right - width / scale) / 2, top: (top + bottom - height / scale) / 2, scale, width };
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
  const limbs = (pose.limbs ?? overview.skeletons[pose.skeleton].limbs).map(([a, b]) => line(points[a], points[b])).join("");
  const [start, stop] = corners(pose.box).map((corner) => placed(view, corner));
  const extent = bounds(points);
  const count = points.filter(Boolean).length;
  const dense = count > 30 && Math.max(extent[2] - extent[0], extent[3] - extent[1]) < 5 * count;
  return svg("g", { class: `pose ${role}${dense ? " dense" : points.length <= 12 ? " sparse" : ""}` },
    start && path(extent ? "box" : "box alone", `M${spot(start)}H${stop[0]}V${stop[1]}H${start[0]}Z`),
    path("limbs edge", limbs), path("limbs", limbs), path("dots edge", dots(points)), path("dots", dots(points)),
    path("hollow", dots((pose.occluded ?? []).map((keypoint) => points[keypoint]))));
}

/** Each wrong keypoint, tied to its right place; one that was not found is a ring there. */
function faults({ label, prediction, correction, kinds = [] }, view, chosen) {
  // A finding has one pose in each scene, on which the keypoints concerned are marked.
  const poses = prediction ? [label, prediction] : [null, label ?? correction];
  const dense = kinds.filter(Boolean).length > 30 && view.scale * Math.sqrt(label?.area ?? 0) < 400;
  return svg("g", { class: dense ? "faults dense" : "faults" }, kinds.map((kind, keypoint) => {
    const [right, wrong] = poses.map((pose) => placed(view, pose?.points[keypoint]));
    // Without kinds of error, there are still the distance and the points that were not found.
    if (kind == null && right) {
      return svg("g", { class: "kind-miss" }, wrong ? path("tie", line(right, wrong)) : ring("absent", right, 5));
    }
    if (!isFaulty(kind)) return null;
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
export function names(scene, view, chosen, skeleton, wanted, taken = []) {
  const urgency = (keypoint) => 2 * (chosen?.includes(keypoint) ?? 0) + isFaulty(scene.kinds?.[keypoint]);
  const scored = (keypoint) => !scene.label || isThere(scene.label.points[keypoint]) || chosen?.includes(keypoint);
  const extent = bounds(skeleton.keypoints.map((_, keypoint) => placed(view, anchor(scene, keypoint))));
  return [...(wanted ?? skeleton.keypoints.keys())].filter(scored).sort((a, b) => urgency(b) - urgency(a)).map((keypoint) => {
    const point = placed(view, anchor(scene, keypoint));
    if (!point) return null;
    const [name, y] = [skeleton.keypoints[keypoint], point[1] + 4];
    const length = 6.4 * name.length;
    const free = (x) => x >= 0 && x + length <= view.width &&
      taken.every((box) => Math.abs(box.y - y) > 13 || box.x > x + length || box.stop < x);
    // Away from the middle of the pose, where its limbs are.
    const places = [point[0] + 9, point[0] - 9 - length];
    const x = (2 * point[0] < extent[0] + extent[2] ? places.reverse() : places).find(free);
    if (x === undefined) return null;
    taken.push({ x: x - 4, y, stop: x + length + 4 });
    const place = x > point[0] ? { x } : { x: x + length, "text-anchor": "end" };
    return svg("text", { class: urgency(keypoint) > 1 ? "keypoint chosen" : "keypoint", y, ...place }, name);
  });
}

/** The prediction's points that the label has too. The others are neither right nor wrong. */
export function whereLabelled({ label, prediction }) {
  if (!label || !prediction || label.points.every(isThere)) return prediction;
  return { ...prediction, points: prediction.points.map((point, at) => (isThere(label.points[at]) ? point : null)) };
}

/** The prediction that fits a label, but was not scored. */
export const droppedIn = ({ label, unpaired }) => (label && unpaired?.reason === "past_cap" ? unpaired.nearest : null);

/** `chosen` keypoints stand out. Tolerances, and names beyond the scene's `named`, are drawn only in `detail`. */
export function drawn(scene, view, { chosen = null, detail = false } = {}) {
  const main = scene.label ?? scene.prediction ?? scene.correction;
  const scored = whereLabelled(scene);
  const rings = (chosen ?? []).flatMap((keypoint) =>
    [scene.label, scene.prediction].map((pose) => placed(view, pose?.points[keypoint])).filter(Boolean));
  return [
    scene.others?.labels.map((pose) => figure(pose, "label other", view)),
    scene.others?.predictions.map((pose) => figure(pose, "prediction other", view)),
    detail && toleranceRings(scene, view, chosen),
    scored !== scene.prediction && figure(scene.prediction, "prediction unlabelled", view),
    figure(scene.label, "label", view),
    figure(whereLabelled({ label: scene.label, prediction: droppedIn(scene) }), "prediction dropped", view),
    figure(scored, "prediction", view),
    figure(scene.correction, "correction", view),
    faults(scene, view, chosen),
    rings.map((point) => [ring("halo edge", point, 10), ring("halo", point, 10)]),
    main && names(scene, view, chosen, overview.skeletons[main.skeleton], detail ? null : scene.named ?? []),
  ];
}
