// The page: its header, and the tab and the item that the address asks for.

import { closeDetail, showDetail } from "./detail.js";
import { counted, fileName, fill, html } from "./dom.js";
import { findingsTab } from "./findings.js";
import { instancesTab } from "./instances.js";
import { holdKeysUntil } from "./keys.js";
import { loadMarks, markDownload } from "./marks.js";
import { link, overview, query, showTrouble } from "./state.js";
import { timelinesTab } from "./timelines.js";

const TABS = {
  instances: { title: "Instances", make: instancesTab },
  findings: { title: "Suspect labels", make: findingsTab },
  tracks: { title: "Tracks", make: () => timelinesTab("tracks") },
  screening: { title: "Screening", make: () => timelinesTab("screening") },
};
const main = document.querySelector("main");
const tabLinks = overview.tabs.map((name) => link(`?tab=${name}`, {}, TABS[name].title));
const made = {};
let [shown, loading] = [null, null];

function header() {
  const { models, warnings, settings } = overview;
  const model = ({ letter, name, figure }) => html("span", { class: "model" },
    models.length > 1 && html("span", { class: "letter" }, letter.toUpperCase()),
    fileName(name), figure && html("b", {}, figure));
  const about = [...warnings.map((text) => html("p", { class: "notice" }, text)), ...settings.map((text) => html("p", {}, text))];
  fill(document.querySelector("header"),
    html("h1", {}, "posegauge"),
    html("nav", { "aria-label": "Tabs" }, tabLinks),
    html("span", { class: "files" }, fileName(overview.truth),
      overview.split && !overview.truth.includes(`${overview.split} frames`) &&
        html("b", { class: "split" }, `${overview.split} frames`), models.map(model)),
    about.length > 0 && [
      html("button", { popovertarget: "about", class: warnings.length > 0 && "warned" },
        warnings.length ? counted(warnings.length, "warning") : "Settings"),
      html("div", { id: "about", popover: true }, about),
    ],
    overview.tabs.includes("instances") && markDownload());
  document.title = [models.at(-1)?.name ?? overview.truth, "posegauge"].filter(Boolean).join(" – ");
}

async function showTab(tab, filters, signal) {
  const wanted = JSON.stringify(filters);
  if (shown?.tab === tab && shown.wanted === wanted) return;
  const focused = document.activeElement.dataset.key;
  if (!tab.element.isConnected) fill(main, tab.element);
  shown = null;
  await tab.show(filters, signal);
  shown = { tab, wanted };
  if (tab.detail) main.querySelector("section").scrollTo(0, 0);
  if (focused) main.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

async function route() {
  const { tab: asked, item, ...filters } = query();
  const name = overview.tabs.includes(asked) ? asked : overview.first_tab;
  const tab = (made[name] ??= TABS[name].make());
  tabLinks.forEach((element, at) => element.setAttribute("aria-current", overview.tabs[at] === name));
  loading?.abort();
  const { signal } = (loading = new AbortController());
  document.body.setAttribute("aria-busy", "true");
  showTrouble("");
  try {
    if (!item) closeDetail();
    await showTab(tab, filters, signal);
    if (item && tab.detail) showDetail(await tab.detail(item, filters, signal));
  } catch (error) {
    // A tab that has nothing else to show says why in its own place.
    const waiting = main.querySelector(".waiting");
    if (!signal.aborted) waiting ? fill(waiting, error.message) : showTrouble(error.message);
  }
  if (!signal.aborted) document.body.setAttribute("aria-busy", "false");
}

header();
addEventListener("popstate", () => holdKeysUntil(route()));
holdKeysUntil(route());
if (overview.tabs.includes("instances")) loadMarks();
