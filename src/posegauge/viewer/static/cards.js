// The grid: a card for each case or finding, and the way from page to page.

import { fileName, fixed, html, oksText, svg, whole } from "./dom.js";
import { markFlags } from "./marks.js";
import { drawn, droppedIn, fitted, framing, isFaulty } from "./poses.js";
import { address, link, overview, query } from "./state.js";

const SIDE = 220;

/** A square of the picture with something drawn over it. */
export function thumbnail(image, frame, draw) {
  const view = fitted(frame, SIDE, SIDE);
  const square = new URLSearchParams({ left: view.left, top: view.top, side: SIDE / view.scale });
  const onerror = ({ target }) => target.replaceWith(html("span", { class: "unread" }, "Picture not readable"));
  return html("div", { class: "thumbnail", title: image.missing },
    image.address && html("img", { loading: "lazy", alt: "", onerror, src: `${image.address}?${square}` }),
    svg("svg", { viewBox: `0 0 ${SIDE} ${SIDE}`, "aria-hidden": "true" }, draw(view)));
}

export const posesIn = (scene) => [scene.label, scene.prediction, scene.correction, droppedIn(scene)].filter(Boolean);
export const frameOf = (scenes) => framing(scenes.flatMap(posesIn));

export const tag = (kind, text) => html("span", { class: `tag kind-${kind}` }, text);

/** A side's kinds of error: those of its keypoints with their numbers, then those of the whole. */
export function errorTags(side) {
  const number = (kind) => side.kinds?.filter((found) => found === kind).length;
  const absent = side.prediction && side.label?.points.filter(([x], at) => x != null && side.prediction.points[at][0] == null).length;
  if (side.oks == null && absent) return tag("miss", `${absent} not found`);
  const mirrored = side.mirrored && Object.assign(tag("inversion", "mirrored"), { title: "fits only with left and right exchanged" });
  return [mirrored, Object.entries(overview.kinds).map(([kind, { title, meaning }]) => {
    const text = number(kind) ? `${title.toLowerCase()} ×${number(kind)}` : title.toLowerCase();
    const has = (isFaulty(kind) && number(kind)) || side.errors.includes(kind);
    return has && Object.assign(tag(kind, text), { title: meaning });
  })];
}

export function headline(side, label) {
  if (!side.outcome) return "Nothing extra here";
  const title = label?.crowd ? "Crowd" : overview.outcomes[side.outcome].title;
  if (!["matched", "poor"].includes(side.outcome)) return title;
  if (side.oks == null && side.pixel_error == null) return "No keypoint found";
  return side.oks == null ? `${fixed(side.pixel_error, 1)} px off` : `OKS ${oksText(side.oks)}`;
}

/** Why a side has no partner, in a few words. A lone prediction's OKS matters only to sort by. */
function remarks({ unpaired, label, oks }) {
  const dropped = droppedIn({ label, unpaired }) && unpaired.oks != null ? `, OKS ${oksText(unpaired.oks)}` : "";
  return [
    unpaired && html("div", { class: "why", title: unpaired.text }, unpaired.brief, dropped),
    !label && oks != null && query().sort === "oks" && html("div", { class: "why" }, `best OKS ${oksText(oks)}`),
  ];
}

export function caption(side) {
  const [label, score] = [side.label, side.prediction?.score];
  const labelled = label?.points.filter(([x]) => x != null).length;
  return html("div", { class: "caption" },
    html("div", { class: "line" },
      overview.models.length > 1 && html("span", { class: "letter" }, side.model.toUpperCase()),
      html("b", {}, side.outcome === "labelled" ? `${labelled} of ${label.points.length} keypoints` : headline(side, label)),
      score != null && html("span", { class: "aside" }, `score ${fixed(score, 2)}`)),
    remarks(side), html("div", { class: "tags" }, errorTags(side)));
}

/** The scenes side by side, each with its `caption`, and what stands `below` them all. */
export function card(item, scenes, { chosen, caption, below }) {
  const frame = frameOf(scenes);
  const individual = item.label?.individual;
  return link(address({ item: item.name }), { class: "card", "data-key": `item=${item.name}` },
    html("div", { class: "sides" }, scenes.map((scene) => html("div", {},
      thumbnail(item.image, frame, (view) => drawn(scene, view, { chosen })),
      caption(scene)))),
    below,
    html("div", { class: "line source" }, fileName(item.image.name), individual && fileName(individual)),
    item.case && markFlags(item.case));
}

export function pager({ page, pages }) {
  const step = (to, text) =>
    to < 1 || to > pages
      ? html("span", { class: "button", "aria-disabled": "true" }, text)
      : link(address({ page: to }), { class: "button", "data-key": text }, text);
  return pages > 1 && html("nav", { class: "pager", "aria-label": "Pages" },
    step(page - 1, "Previous"), html("span", {}, `Page ${whole(page)} of ${whole(pages)}`), step(page + 1, "Next"));
}

export function missingPictures(images) {
  const missing = images.filter((image) => image.missing);
  if (!missing.length) return null;
  const some = missing.length < images.length ? `${missing.length} of these ${images.length}` : "These";
  return html("p", { class: "notice" },
    `${some} are drawn without a picture. ${missing[0].missing} ${overview.photo_advice}`);
}

export const legend = (...roles) =>
  html("span", { class: "legend" }, roles.map((role) => html("span", { class: role.replace(" ", "-") }, role)));
