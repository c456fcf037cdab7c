// All that a view shows is in its address, so that it can be reloaded, kept and gone back to.

import { html } from "./dom.js";

export const query = () => Object.fromEntries(new URLSearchParams(location.search));

export function search(values) {
  return `?${new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== ""))}`;
}

/** These say how a picture is shown, and not which. They change without loading anything. */
const LAYER_KEYS = ["hide", "show"];
export const VIEW_KEYS = ["zoom", ...LAYER_KEYS];

/** The present address with these changes; null removes a key. The zoom is of one picture, so it goes. */
export const address = (changes) => search({ ...query(), zoom: null, ...changes });

/** Notes a change of the view in the address. */
export const note = (changes) => history.replaceState(null, "", search({ ...query(), ...changes }));

export function visit(target, { replace = false } = {}) {
  // The layers may have been switched since the link was made.
  const [wanted, present] = [Object.fromEntries(new URL(target, location).searchParams), query()];
  for (const key of LAYER_KEYS) wanted[key] = present[key];
  history[replace ? "replaceState" : "pushState"](null, "", search(wanted));
  dispatchEvent(new PopStateEvent("popstate"));
}

export const go = (changes, options) => visit(address(changes), options);

/** A link that changes the view in place, and opens a new tab as any link does. */
export function link(target, attributes, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    visit(event.currentTarget.href);
  };
  return html("a", { href: target, onclick, ...attributes }, children);
}

/** A link that sets a filter, or clears it if it is set. */
export function toggle(key, value, attributes, ...children) {
  const on = query()[key] === value;
  const target = address({ [key]: on ? null : value, page: null, item: null });
  const named = { "aria-current": on && "true", "data-key": `${key}=${value}` };
  return link(target, { ...named, ...attributes }, children);
}

// What the viewer showed when this page was loaded. Once it shows other files, the page is out of date.
let filesShown = null;

function startAnew(remark) {
  sessionStorage.setItem("remark", `The viewer now shows other files, so this page was loaded anew. ${remark}`);
  location.replace(address({ item: null, page: null }));
  return new Promise(() => {});
}

/** A failure has the `key` of the address that caused it, if one did. */
export async function request(path, options) {
  const response = await fetch(path, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("posegauge has stopped. Start it again, and open the address that it prints.");
  });
  const files = response.headers.get("Files-Shown");
  if (files && files !== (filesShown ??= files)) {
    const outcome = response.ok ? "was saved on the instance that you saw" : "was not saved";
    await startAnew(options?.body ? `Your change of mark ${outcome}.` : "");
  }
  if (!response.ok) throw Object.assign(new Error(await response.text()), { key: response.headers.get("Unusable-Key") });
  return response;
}

export const load = async (path, values = {}, signal = null) =>
  (await request(`api/${path}${search(values)}`, { signal })).json();

/** Loads one page of a list. An address that is past either end gets the page that is shown. */
export async function loadPage(path, filters, signal) {
  const found = await load(path, filters, signal);
  if (filters.page && Number(filters.page) !== found.page) note({ page: found.page > 1 ? found.page : null });
  return found;
}

const banner = document.getElementById("trouble");

banner.onclick = () => showTrouble("");

/** A `mild` message says what the page did of its own accord. */
export function showTrouble(message, { mild = false } = {}) {
  // An open dialog covers all that is outside it.
  (document.querySelector("dialog[open]") ?? document.body).append(banner);
  banner.textContent = message;
  banner.hidden = !message;
  banner.classList.toggle("mild", mild);
}

/** What never changes while the page is open: names, skeletons, and what the files allow. */
export const overview = await load("overview");
