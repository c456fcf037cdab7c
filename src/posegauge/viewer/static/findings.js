// The suspect labels tab: the findings of the audit, each with its suspected correction.

import { card, missingPictures, pager } from "./cards.js";
import { counted, fill, fixed, html, keepingFocus, whole } from "./dom.js";
import { fact, labelFacts, position } from "./facts.js";
import { verdictsOn } from "./marks.js";
import { distance } from "./poses.js";
import { load, loadPage, toggle } from "./state.js";

const capital = (word) => word[0].toUpperCase() + word.slice(1);

/** The label, and the suspected correction beside it. A card names the two keypoints that move most. */
function scenesOf({ label, correction, keypoints, others, kind }) {
  const moved = (at) => distance(label.points[at], correction?.points[at]) ?? 0;
  const named = keypoints.toSorted((a, b) => moved(b) - moved(a)).slice(0, 2);
  const kinds = (label ?? correction).points.map((_, at) => (keypoints.includes(at) ? "suspect" : null));
  const titles = { duplicate: "The other label", missing: "What the models see" };
  return [
    { title: label ? "As labelled" : "No label", label, kinds, named, others },
    { title: correction ? titles[kind] ?? "Suspected correction" : "No correction known", correction, kinds, named, others },
  ];
}

const caption = ({ title }) => html("div", { class: "caption aside" }, title);

const reasons = ({ name, kind, score, reason }) =>
  html("div", { class: "caption" },
    html("div", { class: "line" }, html("b", {}, `${name}. ${capital(kind)}`), html("span", { class: "aside" }, `score ${fixed(score, 2)}`)),
    html("p", { class: "reason", title: reason }, reason));

const kindList = (kinds) => [
  html("h2", {}, "Kind of fault"),
  Object.entries(kinds).map(([kind, { meaning, count }]) =>
    toggle("kind", kind, { class: "row", title: meaning },
      html("span", { class: "title" }, capital(kind)), html("span", { class: "count" }, whole(count)))),
];

function columns({ label, correction }) {
  return [
    label && { title: "Label", cell: (at) => position(label.points[at]) },
    correction && { title: "Correction", cell: (at) => position(correction.points[at]) },
    label && correction && { title: "Px apart", cell: (at) => fixed(distance(label.points[at], correction.points[at]), 1) },
  ].filter(Boolean);
}

export function findingsTab() {
  const [side, results] = [html("aside"), html("section", {}, html("p", { class: "empty waiting" }, "Examining the labels…"))];
  const element = html("div", { class: "with-side" }, side, results);
  const draw = (page) => {
    fill(side, kindList(page.kinds), [page.summary, ...page.notes].map((note) => html("p", {}, note)));
    fill(results,
      html("div", { class: "status" },
        html("span", { class: "summary" }, html("b", { id: "total" }, counted(page.total, "finding"))),
        toggle("everything", "true", { class: "chip" }, "Also those under score 0.5"),
        html("a", { class: "button", href: "suspects.csv", download: "suspects.csv" }, "Download suspects")),
      missingPictures(page.items.map((item) => item.image)),
      html("div", { class: "grid pairs" }, page.items.map((item) => card(item, scenesOf(item), { caption, below: reasons(item) }))),
      !page.total && html("p", { class: "empty" }, "No finding passes these filters."),
      pager(page));
  };
  return {
    element,
    async show(filters, signal) {
      const page = await loadPage("findings", filters, signal);
      keepingFocus(element, () => draw(page));
    },
    async detail(rank, filters, signal) {
      const item = await load(`findings/${encodeURIComponent(rank)}`, filters, signal);
      const scenes = scenesOf(item);
      const weak = item.suspect ? "" : ", too low for a suspect";
      return {
        item,
        scenes,
        titles: scenes.map(({ title }) => title),
        facts: [fact("Finding", html("b", {}, capital(item.kind)), `, score ${fixed(item.score, 2)}${weak}`, html("div", {}, item.reason)), labelFacts(item)],
        columns: columns(item),
        verdicts: verdictsOn(item).slice(0, 1),
      };
    },
  };
}
