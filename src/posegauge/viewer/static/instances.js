// The instances tab: filters with their counts, and the grid.

import { caption, card, legend, missingPictures, pager, tag } from "./cards.js";
import { caseDetail } from "./facts.js";
import { counted, fileName, fill, fixed, html, keepingFocus, whole } from "./dom.js";
import { go, link, load, loadPage, overview, query, search, toggle } from "./state.js";

const KEYPOINT_ERRORS = ["miss", "swap", "inversion", "jitter"];
const NUMBER = String.raw`\s*-?(\d+[.,]?\d*|[.,]\d+)([eE]-?\d+)?\s*`;
const hasModel = overview.models.length > 0;
const hasKinds = Object.keys(overview.kinds).length > 0;

const change = (name, value, options) => go({ [name]: value, page: null }, options);

// The fields that are being typed in, with their timers. The address must not overwrite them.
const typing = new Map();

function field(name, attributes) {
  const oninput = ({ target }) => {
    clearTimeout(typing.get(target));
    // A number that is only begun, such as ".", waits for the rest.
    if (!target.validity.valid) return typing.delete(target);
    typing.set(target, setTimeout(() => {
      change(name, target.value.trim() && target.value, { replace: name in query() });
      typing.delete(target);
    }, 100));
  };
  return html("input", { name, oninput, ...attributes });
}

function range(name, title, hint) {
  const end = (word) => field(`${name}_${word}`, { type: "text", inputmode: "decimal", pattern: NUMBER, autocomplete: "off", placeholder: word, "aria-label": `${title} ${word}` });
  return html("span", { class: "range", title: hint }, title, end("min"), "–", end("max"));
}

const menu = (name, title, options) =>
  html("select", { name, "aria-label": title, onchange: ({ target }) => change(name, target.value) },
    options.map(([value, text]) => html("option", { value }, text)));

function controls() {
  const categories = [...new Set(overview.skeletons.map(({ category }) => category))];
  const sorts = Object.entries(overview.sorts).map(([name, title], at) => [at ? name : "", title]);
  return html("div", { class: "controls" },
    field("image", { type: "search", placeholder: "Image name", "aria-label": "Image name" }),
    categories.length > 1 && menu("category", "Category", [["", "All categories"], ...categories.map((name) => [name, name])]),
    hasKinds && range("oks", "OKS", "How alike prediction and label are, from 0 to 1"),
    hasModel && range("score", "Score", "The model's own score for the instance"),
    hasModel && !hasKinds && range("error", "Error", "The mean distance from the label, in pixels"),
    range("size", "Size", "The square root of the instance's area, in pixels"),
    menu("marked", "Marks", [
      ["", "Marked or not"], ["any", "Marked"], ["none", "Not marked"], ["label", "Label is wrong"],
      ...(hasModel ? [["model", "Model is wrong"]] : []),
    ]),
    html("span", { class: "sorting" }, menu("sort", "Sort by", sorts),
      html("button", { name: "reverse", title: "Reverse the order", "aria-label": "Reverse the order", onclick: () => change("reverse", query().reverse ? null : "true") }, "⇅")));
}

const heading = (title, unit) => html("h2", {}, title, html("span", {}, unit));
const count = (number) => html("span", { class: "count" }, whole(number));

function modelList() {
  const shown = query().model ?? "b";
  return [heading("Filter and count by"), overview.models.map(({ letter, name }) =>
    toggle("model", letter, { class: "row", "aria-current": letter === shown && "true", title: name },
      html("span", { class: "letter" }, letter.toUpperCase()), fileName(name)))];
}

function kindList(counts) {
  const rows = (ofKeypoints) => Object.entries(overview.kinds)
    .filter(([kind]) => KEYPOINT_ERRORS.includes(kind) === ofKeypoints)
    .map(([kind, { title, meaning }]) =>
      toggle("kind", kind, { class: "row", title: meaning }, tag(kind, title), count(counts[kind])));
  return [heading("Kind of error", "keypoints"), rows(true), heading("", "instances"), rows(false)];
}

function keypointList(table) {
  const { kind } = query();
  const kinds = KEYPOINT_ERRORS.includes(kind) ? [kind] : KEYPOINT_ERRORS;
  const parts = (at) =>
    hasKinds ? kinds.map((name) => [name, table[name][at]])
      : [["plain", (hasModel ? table.pixel_error : table.labelled)[at] ?? 0]];
  const sum = (at) => parts(at).reduce((soFar, [, value]) => soFar + value, 0);
  const total = (numbers) => whole(numbers.reduce((a, b) => a + b, 0));
  const most = Math.max(...overview.keypoints.map((_, at) => sum(at))) || 1;
  const unit = hasKinds ? (kinds.length > 1 ? "errors" : overview.kinds[kind].title.toLowerCase()) : hasModel ? "mean px off" : "labelled";
  const listed = (name, at) => table.labelled[at] > 0 || query().keypoint === name;
  return [overview.keypoints.some(listed) && heading("Keypoint", unit), overview.keypoints.map((name, at) => {
    const found = hasModel ? `, ${whole(table.found[at])} of them found` : "";
    const bar = parts(at).map(([part, value]) => html("i", { class: `kind-${part}`, css: { width: `${(100 * value) / most}%` } }));
    return listed(name, at) &&
      toggle("keypoint", name, { class: "row", title: `${name}: ${whole(table.labelled[at])} labelled${found}` },
        html("span", { class: "title" }, name), html("span", { class: "bar" }, bar),
        hasModel && !hasKinds ? html("span", { class: "count" }, fixed(table.pixel_error[at], 1)) : count(sum(at)));
  }), hasModel && !hasKinds &&
    html("p", {}, `The means are over the ${total(table.found)} of ${total(table.labelled)} labelled points that the model found.`)];
}

const outcomeChips = (counts) =>
  Object.entries(overview.outcomes).map(([outcome, { title, meaning }]) =>
    toggle("outcome", outcome, { class: "chip", title: meaning }, title, count(counts[outcome])));

function summary({ total, counts }) {
  const { kind, keypoint, sort, reverse, page, model, tab, item, zoom, hide, show, ...more } = query();
  const what = kind && overview.kinds[kind].title.toLowerCase();
  const errors = KEYPOINT_ERRORS.includes(kind) && `, with ${counted(counts.kinds[kind], `${what} error`)}`;
  return [
    html("b", { id: "total" }, counted(total, "instance")),
    errors, errors && keypoint && ` at ${keypoint}`,
    (kind || keypoint || Object.keys(more).length > 0) &&
      link(search({ tab, model, sort, reverse }), { class: "clear" }, "Clear filters"),
  ];
}

const sortedBy = (item) => item.sorted_by && html("div", { class: "caption sorted" }, item.sorted_by);

const scenesOf = (item) => item.sides.map((side) => ({ label: item.label, ...side }));

function chosenIn(item) {
  const at = overview.skeletons[item.skeleton].keypoints.indexOf(query().keypoint);
  return at < 0 ? null : [at];
}

export function instancesTab() {
  const [side, top, results] = [html("aside"), controls(), html("div")];
  const element = html("div", { class: "with-side" }, side, html("section", {}, top, results));
  const draw = (page) => {
    fill(side, overview.models.length > 1 && modelList(), hasKinds && kindList(page.counts.kinds), keypointList(page.counts.keypoints));
    fill(results,
      html("div", { class: "status" }, html("div", { class: "chips" }, outcomeChips(page.counts.outcomes)),
        html("span", { class: "summary" }, summary(page)), legend("label", ...(hasModel ? ["prediction", "not found"] : []))),
      overview.notes.length > 0 && html("p", { class: "remark" }, overview.notes.join(" ")),
      missingPictures(page.items.map((item) => item.image)),
      html("div", { class: overview.models.length > 1 ? "grid pairs" : "grid" }, page.items.map((item) => card(item, scenesOf(item), { chosen: chosenIn(item), caption, below: sortedBy(item) }))),
      !page.total && html("p", { class: "empty" }, "No instance passes these filters."),
      pager(page));
  };
  return {
    element,
    async show(filters, signal) {
      for (const input of top.querySelectorAll("input, select")) {
        const beingTyped = typing.has(input) || (input === document.activeElement && !input.validity.valid);
        if (!beingTyped) input.value = filters[input.name] ?? "";
      }
      top.querySelector("[name=reverse]").setAttribute("aria-pressed", "reverse" in filters);
      const page = await loadPage("cases", filters, signal);
      keepingFocus(element, () => draw(page));
    },
    async detail(name, filters, signal) {
      const item = await load(`cases/${encodeURIComponent(name)}`, filters, signal);
      return { item, scenes: scenesOf(item), chosen: chosenIn(item), ...caseDetail(item) };
    },
  };
}
