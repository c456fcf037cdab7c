// What stands beside one case: where its records are, and each keypoint's figures.

import { errorTags, headline, tag } from "./cards.js";
import { fixed, html, oksText } from "./dom.js";
import { verdictsOn } from "./marks.js";
import { distance, isFaulty, tolerances } from "./poses.js";
import { address, link, overview } from "./state.js";

const joined = (...parts) => parts.filter(Boolean).join(", ");
export const fact = (name, ...values) => [html("dt", {}, name), html("dd", {}, values)];
export const position = (point) => (point?.[0] == null ? "–" : `${fixed(point[0], 1)}, ${fixed(point[1], 1)}`);

export function labelFacts({ image, label, skeleton, size }) {
  const measures = image.width && image.height && `${image.width} × ${image.height} px`;
  const about = joined(!image.name.includes(image.id) && `id ${image.id}`, measures);
  return [
    about && fact("Image", about),
    fact("Category", joined(overview.skeletons[skeleton].category, size && `size ${fixed(size, 0)} px`)),
    label?.individual && fact("Individual", label.individual),
    fact("Label", label ? joined(`annotation ${label.row} of ${label.file}`, label.id && `id ${label.id}`) : "none"),
  ];
}

/** Why a side has no partner, with a link to the nearest on the other side. */
function unpairedFacts({ unpaired: { text, nearest, oks } }, label) {
  const figures = nearest && joined(oks != null && `OKS ${oksText(oks)}`, nearest.score != null && `score ${fixed(nearest.score, 3)}`);
  return html("div", {}, text, nearest && [
    " See ", link(address({ item: nearest.case }), { class: "link" }, `${label ? "prediction" : "annotation"} ${nearest.row}`),
    figures ? ` (${figures}).` : ".",
  ]);
}

function sideFacts(side, label) {
  const { prediction, outcome } = side;
  const { name } = overview.models.find(({ letter }) => letter === side.model);
  const oks = side.oks != null && `${label ? "" : "best "}OKS ${oksText(side.oks)}`;
  const pixels = side.pixel_error != null && `${fixed(side.pixel_error, 1)} px off on average`;
  const score = prediction?.score != null && `score ${fixed(prediction.score, 3)}`;
  const record = prediction && joined(`prediction ${prediction.row} of ${name}`, prediction.individual);
  return outcome && fact(overview.models.length > 1 ? `Model ${side.model.toUpperCase()}` : "Model",
    html("b", { title: overview.outcomes[outcome].meaning }, overview.outcomes[outcome].title),
    prediction && html("div", {}, joined(oks, score, pixels)), record && html("div", {}, record),
    side.unpaired && unpairedFacts(side, label),
    html("div", { class: "tags" }, errorTags({ ...side, label })));
}

function offBy(label, prediction, keypoint) {
  const [right, found] = [label, prediction].map((pose) => pose?.points[keypoint]);
  if (prediction && found[0] == null) return html("span", { class: "aside" }, "not found");
  return fixed(distance(right, found), 1);
}

function columns({ label, sides }) {
  const hasKinds = Object.keys(overview.kinds).length > 0;
  const of = (side, title) => (sides.length > 1 ? `${side.model.toUpperCase()} ${title}` : title[0].toUpperCase() + title.slice(1));
  const kindOf = (kind) => (isFaulty(kind) ? tag(kind, kind) : kind ?? "");
  const predicted = sides.filter((side) => side.prediction);
  return [
    !predicted.length && { title: "x, y", cell: (at) => position(label.points[at]) },
    !label && { title: "x, y", cell: (at) => position(predicted[0].prediction.points[at]) },
    label && hasKinds && { title: "Tolerance", hint: "Pixels within which a keypoint is good", cell: (at) => fixed(tolerances(label, at)[0], 1) },
    ...predicted.flatMap((side) => [
      label && { title: of(side, "px off"), cell: (at) => offBy(label, side.prediction, at) },
      { title: of(side, "conf."), hint: "The model's confidence in the keypoint", cell: (at) => fixed(side.prediction.confidences[at], 2) },
      label && hasKinds && { title: of(side, "kind"), words: true, cell: (at) => kindOf(side.kinds[at]) },
    ]),
  ].filter(Boolean);
}

export function caseDetail(item) {
  const { label, sides } = item;
  const shared = !label && sides.length > 1 && sides.every((side) => side.prediction);
  return {
    facts: [labelFacts(item), shared && fact("Both", "Both models have a prediction here that no label belongs to."), overview.models.length > 0 && sides.map((side) => sideFacts(side, label))],
    columns: columns(item),
    titles: sides.length > 1 && sides.map((side) => joined(`Model ${side.model.toUpperCase()}`, headline(side, label))),
    verdicts: verdictsOn(item),
  };
}
