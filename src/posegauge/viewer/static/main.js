// The page: its header, and the tab and the item that the address asks for.

import { closeDetail, showDetail } from "./detail.js";
import { counted, fileName, fill, html } from "./dom.js";
import { findingsTab } from "./findings.js";
import { instancesTab } from "./instances.js";
import { holdKeysUntil } from "./keys.js";
import { loadMarks, markDownload } from "./marks.js";
import { VIEW_KEYS, address, link, note, overview, query, showTrouble } from "./state.js";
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
let [shown, loading, routed, markChanges] = [null, null, null, 0];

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
  const wanted = { tab, filters: JSON.stringify(filters), marks: filters.marked && markChanges };
  const same = shown?.tab === tab && shown.filters === wanted.filters;
  if (same && shown.marks === wanted.marks) return;
  if (!tab.element.isConnected) fill(main, tab.element);
  if (!same) shown = null;
  await tab.show(filters, signal);
  shown = wanted;
  if (tab.detail && !same) main.querySelector("section").scrollTo(0, 0);
}

/** Each tab's link leads back to the filters that it had when it was left. */
function linkTabs(name) {
  sessionStorage.setItem(`tab ${name}`, address({ tab: name, item: null }));
  overview.tabs.forEach((tab, at) => {
    tabLinks[at].href = sessionStorage.getItem(`tab ${tab}`) ?? `?tab=${tab}`;
    tabLinks[at].setAttribute("aria-current", tab === name);
  });
}

function wantedView() {
  const { tab, item, ...filters } = query();
  for (const key of VIEW_KEYS) delete filters[key];
  const name = overview.tabs.includes(tab) ? tab : overview.first_tab;
  return { name, tab: (made[name] ??= TABS[name].make()), item, filters };
}

/** `remarks` say what was left out of the address on the way here. */
async function route(remarks = []) {
  const { name, tab, item, filters } = wantedView();
  linkTabs(name);
  loading?.abort();
  const { signal } = (loading = new AbortController());
  document.body.setAttribute("aria-busy", "true");
  showTrouble("");
  try {
    if (!item) closeDetail();
    await showTab(tab, filters, signal);
    if (item && tab.detail) showDetail(await tab.detail(item, filters, signal));
    if (remarks.length) showTrouble(remarks.join(" "), { mild: true });
  } catch (error) {
    if (signal.aborted) return;
    if (error.key in query()) {
      note({ [error.key]: null });
      return route([...remarks, `${error.message} It was left out.`]);
    }
    // A tab that has nothing else to show says why in its own place.
    const waiting = main.querySelector(".waiting");
    waiting ? fill(waiting, error.message) : showTrouble(error.message);
  }
  if (signal.aborted) return;
  document.body.setAttribute("aria-busy", "false");
  loadMarks();
}

/** A grid that is filtered by marks follows them. An instance that is open stays as it is. */
function followMarks() {
  markChanges += 1;
  routed = routed.then(async () => {
    const [{ tab, filters }, { signal }] = [wantedView(), loading];
    if (filters.marked) await showTab(tab, filters, signal).catch((error) => signal.aborted || showTrouble(error.message));
  });
}

const start = (remarks) => holdKeysUntil((routed = route(remarks)));

header();
addEventListener("popstate", () => start());
addEventListener("markschange", followMarks);
start([sessionStorage.getItem("remark")].filter(Boolean));
sessionStorage.removeItem("remark");
