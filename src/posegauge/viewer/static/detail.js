// One case or finding in its whole image, over the grid.

import { frameOf, posesIn } from "./cards.js";
import { fileName, fill, html, keepingFocus, whole } from "./dom.js";
import { listenForKeys, pressKey } from "./keys.js";
import { flip, markButtons } from "./marks.js";
import { anchor, bounds, distance, drawn, framing, placed, whereLabelled } from "./poses.js";
import { Stage, actionButtons } from "./stage.js";
import { go, note, overview, query } from "./state.js";

const NEAR_PIXELS = 14;
const LAYERS = {
  photo: "The picture",
  label: "The label; a hollow point is marked as hidden",
  prediction: "The prediction",
  unlabelled: "Predicted keypoints that the label leaves out, which count for nothing",
  errors: "Wrong keypoints, tied to their right place",
  names: "As many names as fit; zoom in for more",
  tolerance: "A keypoint is good within the inner circle, and a miss beyond the outer one",
  boxes: "The labels' boxes",
  others: "All else in the image; click a point to open its instance",
  correction: "The suspected correction",
};
const dialog = document.getElementById("detail");
const HIDDEN_AT_FIRST = ["tolerance", "boxes"];
let hidden;
let actions = [];
let close;

dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  close();
});
listenForKeys(() => (dialog.open ? actions : []));

export const closeDetail = () => dialog.close();

/** The address names the layers that differ from how the page starts. */
function hiddenLayers() {
  const [hide, show] = ["hide", "show"].map((key) => query()[key]?.split(",") ?? []);
  return new Set(Object.keys(LAYERS).filter((name) => (HIDDEN_AT_FIRST.includes(name) ? !show.includes(name) : hide.includes(name))));
}

function noteLayers() {
  const hide = [...hidden].filter((name) => !HIDDEN_AT_FIRST.includes(name));
  note({ hide: hide.join(), show: HIDDEN_AT_FIRST.filter((name) => !hidden.has(name)).join() });
}

function layers(scenes, image) {
  hidden = hiddenLayers();
  const has = (part) => scenes.some((scene) => scene[part]);
  const offered = {
    photo: image.address,
    label: true,
    prediction: has("prediction") || scenes.some((scene) => scene.others?.predictions.length),
    correction: has("correction"),
    unlabelled: scenes.some((scene) => whereLabelled(scene) !== scene.prediction),
    errors: scenes.some((scene) => (scene.label && scene.prediction) || scene.kinds?.some(Boolean)),
    names: true,
    tolerance: !has("named") && has("label") && Object.keys(overview.kinds).length,
    boxes: scenes[0].label?.box,
    others: true,
  };
  const apply = () => (dialog.dataset.hidden = [...hidden].join(" "));
  apply();
  return Object.keys(offered).filter((name) => offered[name]).map((name) => {
    const key = `${(Object.keys(LAYERS).indexOf(name) + 1) % 10}`;
    const onchange = ({ target }) => {
      hidden[target.checked ? "delete" : "add"](name);
      apply();
      noteLayers();
    };
    const box = html("input", { type: "checkbox", checked: !hidden.has(name), onchange, "data-key": name });
    const element = html("label", { class: `layer ${name}`, title: `${LAYERS[name]} (${key})` }, box, name);
    return { key, run: () => box.click(), element };
  });
}

/** The index of the point that is nearest to the mouse, if one is near; else -1. */
function nearest(points, mouse, view) {
  const distances = points.map((point) => distance(placed(view, point), mouse) ?? Infinity);
  const least = distances.reduce((a, b) => Math.min(a, b), NEAR_PIXELS);
  return distances.indexOf(least);
}

export function showDetail({ item, scenes, chosen, facts, columns, titles, verdicts }) {
  const [frame, names] = [frameOf(scenes), overview.skeletons[item.skeleton].keypoints];
  const othersIn = (scene) => [...(scene.others?.labels ?? []), ...(scene.others?.predictions ?? [])];
  let pointed = -1;

  function point(keypoint, { scroll = false } = {}) {
    if (keypoint === pointed) return;
    rows[pointed]?.classList.remove("pointed");
    rows[(pointed = keypoint)]?.classList.add("pointed");
    if (scroll) rows[keypoint]?.scrollIntoView({ block: "nearest" });
    stage.draw();
  }

  function zoomTo(keypoint) {
    const around = bounds(scenes.flatMap(posesIn).map((pose) => pose.points[keypoint]));
    const reach = Math.max(frame[2] - frame[0], frame[3] - frame[1]) / (names.length > 30 ? 16 : 6);
    if (around) stage.fit(around.map((edge, at) => edge + (at < 2 ? -reach : reach)));
  }

  const rows = names.map((name, at) =>
    html("tr", {
      class: [chosen?.includes(at) && "chosen", (item.label ? item.label.points[at][0] == null : !anchor(scenes[0], at)) && "unlabelled"].filter(Boolean).join(" "),
      onpointerenter: () => point(at), onpointerleave: () => point(-1), onclick: () => zoomTo(at),
    }, html("th", { scope: "row", title: name }, name), columns.map((column) => html("td", { class: column.words && "words" }, column.cell(at)))));

  const stage = new Stage({
    image: item.image,
    frame,
    everything: bounds(scenes.flatMap((scene) => [...posesIn(scene), ...othersIn(scene)]).flatMap((pose) => {
      const [left, top, right, bottom] = framing([pose]);
      return [[left, top], [right, bottom]];
    })),
    panels: scenes.map((scene, at) => ({
      title: titles?.[at],
      draw: (view) => drawn(scene, view, { detail: true, chosen: pointed < 0 ? chosen : [pointed] }),
    })),
    onpoint(panel, mouse, view) {
      const at = nearest(posesIn(scenes[panel]).flatMap((pose) => pose.points), mouse, view);
      point(at < 0 ? -1 : at % names.length, { scroll: true });
    },
    onclick(panel, mouse, view) {
      const points = othersIn(scenes[panel]).flatMap((pose) => pose.points.map((place) => [place, pose.case]));
      const at = nearest(points.map(([place]) => place), mouse, view);
      if (at >= 0 && pointed < 0 && item.case === item.name && !hidden.has("others")) go({ item: points[at][1] });
    },
  });

  const step = (name) => () => name != null && go({ item: name }, { replace: true });
  const press = (key) => () => pressKey(key);
  const button = (text, title, onclick, disabled) => html("button", { title, "aria-label": title, "data-key": text, onclick, disabled }, text);
  const switches = layers(scenes, item.image);
  close = () => go({ item: null, ...(item.page && { page: item.page > 1 ? item.page : null }) });
  actions = [
    ...stage.actions(), ...switches,
    { key: "arrowleft", run: step(item.previous) },
    { key: "arrowright", run: step(item.next) },
    ...verdicts.map(({ key, blamed }) => ({ key, run: () => flip(item, blamed) })),
  ];
  dialog.dataset.item = item.name;
  keepingFocus(dialog, () => fill(dialog,
    html("div", { class: "bar-top", tabindex: -1, autofocus: true },
      button("←", "Previous (left arrow)", press("arrowleft"), item.previous == null),
      button("→", "Next (right arrow)", press("arrowright"), item.next == null),
      html("span", { class: "aside" }, item.position ? `${whole(item.position)} of ${whole(item.total)}` : "Not among those filtered"),
      html("h2", {}, fileName(item.image.name)),
      html("span", { class: "zooming" }, actionButtons(stage.actions())),
      button("Close", "Close (Esc)", () => close())),
    html("div", { class: "viewing" }, stage.element, html("div", { class: "bar-bottom" }, switches.map(({ element }) => element))),
    html("div", { class: columns.length > 4 ? "facts wide" : "facts" },
      markButtons(item, verdicts), html("dl", {}, facts),
      html("div", { class: "keypoints" }, html("table", {},
        html("thead", {}, html("tr", {}, html("th", {}, "Keypoint"),
          columns.map(({ title, hint, words }) => html("th", { title: hint, class: words && "words" }, title)))),
        html("tbody", {}, rows))))));
  if (!dialog.open) dialog.showModal();
  else if (!dialog.contains(document.activeElement)) dialog.firstChild.focus({ preventScroll: true });
  rows[chosen?.[0]]?.scrollIntoView({ block: "nearest" });
}
