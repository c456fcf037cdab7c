// Verdicts on cases. The server keeps them; this is the page's copy.

import { fill, html } from "./dom.js";
import { load, overview, request, showTrouble } from "./state.js";

let marks = { cases: {}, changed: [], count: 0, problems: [] };
// One request after another, so that each change starts from the marks as they are.
let saved = Promise.resolve();
const otherTabs = new BroadcastChannel("marks");

const models = overview.models;
const VERDICTS = [
  { blamed: "label", key: "l", title: "Label is wrong" },
  ...models.map(({ letter }) =>
    models.length > 1
      ? { blamed: letter, key: letter, title: `${letter.toUpperCase()} is wrong` }
      : { blamed: letter, key: "m", title: "Model is wrong" }),
];

const has = (name, blamed) => marks.cases[name]?.includes(blamed) ?? false;

function take(loaded) {
  const [before, problems] = [marks.cases, marks.problems];
  marks = loaded;
  document.querySelectorAll("[data-marks]").forEach(shown);
  if (marks.problems.length > problems.length) showTrouble(marks.problems.join(" "));
  if (JSON.stringify(before) !== JSON.stringify(marks.cases)) dispatchEvent(new Event("markschange"));
}

export function loadMarks() {
  if (!overview.tabs.includes("instances")) return;
  saved = saved.then(() => load("marks")).then(take, (error) => showTrouble(error.message));
}

// Another tab or viewer may have changed them meanwhile.
otherTabs.onmessage = loadMarks;
addEventListener("focus", loadMarks);

/** The item brings each mark that it can get, which says in full what it is on. */
export function flip(item, blamed) {
  saved = saved.then(async () => {
    const method = has(item.case, blamed) ? "DELETE" : "PUT";
    take(await (await request("api/marks", { method, body: JSON.stringify(item.marks[blamed]) })).json());
    otherTabs.postMessage("changed");
  }).catch((error) => showTrouble(`The mark was not saved. ${error.message}`));
}

export const verdictsOn = (item) => VERDICTS.filter(({ blamed }) => blamed in item.marks);

export const markButtons = (item, verdicts) =>
  html("div", { class: "verdicts" }, verdicts.map(({ blamed, key, title }) =>
    shown(html("button", { "data-marks": item.case, "data-blamed": blamed, "data-key": `mark=${blamed}`, onclick: () => flip(item, blamed) },
      title, html("kbd", {}, key.toUpperCase())))));

export const markFlags = (name) => shown(html("span", { class: "flags", "data-marks": name }));

export const markDownload = () =>
  shown(html("a", { class: "button", href: "marks.csv", download: "marks.csv", "data-marks": "" }));

function shown(element) {
  const { marks: name, blamed } = element.dataset;
  if (blamed) element.setAttribute("aria-pressed", has(name, blamed));
  else if (!name) element.textContent = `Download marks (${marks.count})`;
  else {
    fill(element, VERDICTS.filter((verdict) => has(name, verdict.blamed)).map(({ title }) => html("span", {}, title)),
      marks.changed.includes(name) && html("span", { class: "changed" }, "Label changed since"));
  }
  return element;
}
