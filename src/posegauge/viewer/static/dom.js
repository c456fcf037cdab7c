// Building elements. Text only ever enters as text nodes, so users' names cannot become markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "css") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened, and null, false and "" left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Runs `redraw`, and gives the focus back to the new element with the same `data-key`. */
export function keepingFocus(container, redraw) {
  const { key } = container.contains(document.activeElement) ? document.activeElement.dataset : {};
  redraw();
  if (key) container.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const whole = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
export const fixed = (number, places) => (number == null ? "–" : number.toFixed(places));

/** Cut and not rounded, so that an OKS under a threshold never reads as the threshold. */
export const oksText = (oks) => fixed(oks == null ? null : Math.floor(oks * 100 + 1e-8) / 100, 2);

/** A name that loses its start where there is no room, since files differ at their ends. */
export const fileName = (name) => html("span", { class: "name", title: name }, html("bdi", {}, name));
