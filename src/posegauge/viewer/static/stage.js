// A whole picture with a drawing over it, to zoom and pan. Several panels move as one.

import { fill, html, svg } from "./dom.js";
import { pressKey } from "./keys.js";
import { fitted } from "./poses.js";
import { address, note, overview, query, request } from "./state.js";

const DRAG_PIXELS = 4;
const [LEAST_SCALE, MOST_SCALE] = [0.02, 200];
// Browsers refuse to change the address many times a second.
const NOTE_MILLISECONDS = 150;

const withinLimits = (scale) => Math.min(Math.max(scale, LEAST_SCALE), MOST_SCALE);

/** The address has the middle of the view and the length of its shorter side, in the picture's pixels. */
function zoomInAddress() {
  const [x, y, side] = (query().zoom ?? "").split(",").map(Number);
  return Number.isFinite(x + y + side) && side > 0 ? { x, y, side } : null;
}

export class Stage {
  /**
   * `panels` are { title, draw(view) }. `frame` is [left, top, right, bottom] to show first, and
   * `everything` what to show of an image of unknown size. `onpoint(panel, point, view)` follows the mouse.
   */
  constructor({ image, panels, frame, everything, onpoint = () => {}, onclick = () => {} }) {
    Object.assign(this, { image, panels, frame, everything, onpoint, onclick });
    this.note = html("p", { class: "stage-note" }, image.missing && `${image.missing} ${overview.photo_advice}`);
    this.parts = panels.map((panel, index) => this.#panel(panel, index));
    this.element = html("div", { class: "stage" }, this.parts.map((part) => part.element), this.note);
    // Until the user moves it, the view follows the size of the window.
    [this.shown, this.noted] = [frame, zoomInAddress()];
    new ResizeObserver(() => this.#resize()).observe(this.element);
  }

  get size() {
    const { clientWidth, clientHeight } = this.parts[0].element;
    return [clientWidth, clientHeight];
  }

  /** The view as the address has it; null while it is the one that the stage starts with. */
  get zoomText() {
    if (!this.view) return query().zoom;
    if (this.shown === this.frame) return null;
    const [{ left, top, scale }, [width, height]] = [this.view, this.size];
    const numbers = [left + width / 2 / scale, top + height / 2 / scale, Math.min(width, height) / scale];
    return numbers.map((number) => +number.toFixed(2)).join();
  }

  fit(frame, margin = frame === this.frame ? 1.35 : 1.03) {
    if (this.size[0]) this.#move(fitted(frame, ...this.size, margin), frame);
  }

  fitImage() {
    const { photo } = this.parts[0];
    const [width, height] = [photo?.naturalWidth || this.image.width, photo?.naturalHeight || this.image.height];
    this.fit(width && height ? [0, 0, width, height] : this.everything);
  }

  zoom(factor, [x, y] = this.size.map((length) => length / 2)) {
    const { left, top, scale: before } = this.view;
    const scale = withinLimits(before * factor);
    this.#move({ left: left + x / before - x / scale, top: top + y / before - y / scale, scale });
  }

  draw() {
    if (!this.view) return;
    const { left, top, scale } = this.view;
    const transform = `scale(${scale}) translate(${-left}px, ${-top}px)`;
    const view = { ...this.view, width: this.size[0] };
    this.parts.forEach(({ photo, drawing }, index) => {
      if (photo) photo.style.transform = transform;
      const { width, height } = this.image;
      const outline = !photo && width && height &&
        svg("rect", { class: "outline", x: -left * scale, y: -top * scale, width: width * scale, height: height * scale });
      fill(drawing, outline, this.panels[index].draw(view));
    });
  }

  #resize() {
    const [width, height] = this.size;
    if (!width) return;
    if (!this.noted) return this.shown ? this.fit(this.shown) : this.draw();
    const { x, y, side } = this.noted;
    const scale = withinLimits(Math.min(width, height) / side);
    this.noted = null;
    this.#move({ left: x - width / 2 / scale, top: y - height / 2 / scale, scale });
  }

  #move(view, shown = null) {
    [this.view, this.shown] = [view, shown];
    this.draw();
    // The timer may end when the address is that of another picture.
    const picture = address({ hide: null, show: null });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      if (this.size[0] && picture === address({ hide: null, show: null })) note({ zoom: this.zoomText });
    }, NOTE_MILLISECONDS);
  }

  #panel({ title }, index) {
    const { address: source } = this.image;
    // Only the server knows why a picture that is there cannot be read.
    const onerror = ({ target }) => {
      target.remove();
      request(source).catch((error) => fill(this.note, error.message));
    };
    const photo = source && html("img", { alt: "", draggable: "false", onerror, src: source });
    const drawing = svg("svg");
    const element = html("div", { class: "panel" }, photo, drawing, title && html("span", { class: "panel-title" }, title));
    const at = (event) => {
      const { left, top } = element.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    let grip = null;
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : event.ctrlKey ? 0.01 : 0.002)), at(event));
    }, { passive: false });
    element.onpointerdown = (event) => {
      if (event.button) return;
      grip = { start: at(event), view: this.view, dragged: false };
      element.setPointerCapture(event.pointerId);
    };
    element.onpointermove = (event) => {
      if (!grip) return this.view && this.onpoint(index, at(event), this.view);
      const [x, y] = at(event).map((value, axis) => value - grip.start[axis]);
      const { left, top, scale } = grip.view;
      grip.dragged ||= Math.hypot(x, y) > DRAG_PIXELS;
      if (grip.dragged) this.#move({ left: left - x / scale, top: top - y / scale, scale });
    };
    element.onpointerup = (event) => {
      if (grip && !grip.dragged) this.onclick(index, at(event), this.view);
      grip = null;
    };
    element.onpointercancel = () => (grip = null);
    return { element, photo, drawing };
  }

  /** The buttons that move the view, and their keys. */
  actions() {
    return [
      { key: "-", text: "−", title: "Zoom out", run: () => this.zoom(1 / 1.5) },
      { key: "+", text: "+", title: "Zoom in", run: () => this.zoom(1.5) },
      { key: "f", text: "Fit", title: "Fit the poses", run: () => this.fit(this.frame) },
      { key: "w", text: "Whole image", title: "Show the whole image", run: () => this.fitImage() },
    ];
  }
}

export const actionButtons = (actions) =>
  actions.map(({ key, text, title }) =>
    html("button", { title: `${title} (${key.replace("arrow", "").toUpperCase()})`, "aria-label": title, "data-key": key, onclick: () => pressKey(key) }, text));
