// All that a view shows is in its address, so that it can be reloaded, kept and gone back to.

import { html } from "./dom.js";

export const query = () => Object.fromEntries(new URLSearchParams(location.search));

export function search(values) {
  return `?${new URLSearchParams(Object.entries(values).filter(([, value]) => (value ?? "") !== ""))}`;
}

/** The present address with these changes; null removes a key. */
export const address = (changes) => search({ ...query(), ...changes });

export function visit(target, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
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

export async function request(path, options) {
  const response = await fetch(path, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("posegauge has stopped. Start it again, and open the address that it prints.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export const load = async (path, values = {}, signal = null) =>
  (await request(`api/${path}${search(values)}`, { signal })).json();

const banner = document.getElementById("trouble");

export function showTrouble(message) {
  // An open dialog covers all that is outside it.
  (document.querySelector("dialog[open]") ?? document.body).append(banner);
  banner.textContent = message;
  banner.hidden = !message;
}

/** What never changes while the page is open: names, skeletons, and what the files allow. */
export const overview = await load("overview");
