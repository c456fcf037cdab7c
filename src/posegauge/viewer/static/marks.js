// Verdicts on cases. The server keeps them; this is the page's copy.

import { fill, html } from "./dom.js";
import { load, overview, request, showTrouble } from "./state.js";

let marks = {};
// One request after another, so that each change starts from the marks as they are.
let saved = Promise.resolve();

const models = overview.models;
export const VERDICTS = [
  { blamed: "label", key: "l", title: "Label is wrong" },
  ...models.map(({ letter }) =>
    models.length > 1
      ? { blamed: letter, key: letter, title: `${letter.toUpperCase()} is wrong` }
      : { blamed: letter, key: "m", title: "Model is wrong" }),
];

export function loadMarks() {
  saved = load("marks").then((loaded) => {
    marks = loaded;
    refresh();
  }, (error) => showTrouble(error.message));
}

export function flip(name, blamed) {
  saved = saved.then(async () => {
    const present = marks[name] ?? [];
    const wanted = present.includes(blamed) ? present.filter((b) => b !== blamed) : [...present, blamed];
    const options = { method: "PUT", headers: { "Content-Type": "application/json" } };
    marks = await (await request(`api/marks/${name}`, { ...options, body: JSON.stringify(wanted) })).json();
    refresh();
  }).catch((error) => showTrouble(`The mark was not saved. ${error.message}`));
}

export const markButtons = (name, verdicts) =>
  html("div", { class: "verdicts" }, verdicts.map(({ blamed, key, title }) =>
    shown(html("button", { "data-marks": name, "data-blamed": blamed, onclick: () => flip(name, blamed) },
      title, html("kbd", {}, key.toUpperCase())))));

export const markFlags = (name) => shown(html("span", { class: "flags", "data-marks": name }));

export const markDownload = () =>
  shown(html("a", { class: "button", href: "marks.csv", download: "marks.csv", "data-marks": "" }));

function shown(element) {
  const { marks: name, blamed } = element.dataset;
  const has = (who) => marks[name]?.includes(who) ?? false;
  if (blamed) element.setAttribute("aria-pressed", has(blamed));
  else if (name) fill(element, VERDICTS.filter((v) => has(v.blamed)).map((v) => html("span", {}, v.title)));
  else element.textContent = `Download marks (${Object.values(marks).flat().length})`;
  return element;
}

const refresh = () => document.querySelectorAll("[data-marks]").forEach(shown);
