{
  const dialog = document.getElementById("zoom");
  const stage = dialog.querySelector(".stage");
  const readout = dialog.querySelector("output");
  // The greatest zoom, and how many pixels from a keypoint a pointer still names it.
  const MOST = 24, REACH = 28;
  const pressed = new Map();
  let svg, whole, marks;

  function place(x, y, side) {
    const view = svg.viewBox.baseVal;
    const within = (value) => Math.min(Math.max(value, 0), whole - side);
    Object.assign(view, { x: within(x), y: within(y), width: side, height: side });
    // Marks keep their size on the screen, so that close keypoints come apart.
    const scale = (side / whole) * Math.max(0.6, 300 / stage.clientWidth);
    for (const [mark, name, sizes] of marks) mark.setAttribute(name, sizes.map((size) => size * scale).join(" "));
  }

  // The point at these fractions of the picture stays where it is.
  function zoom(factor, across = 0.5, down = 0.5) {
    const { x, y, width } = svg.viewBox.baseVal;
    const side = Math.min(Math.max(width / factor, whole / MOST), whole);
    place(x + (width - side) * across, y + (width - side) * down, side);
  }

  for (const button of document.querySelectorAll(".gallery .drawing")) {
    button.addEventListener("click", () => {
      svg = button.firstElementChild.cloneNode(true);
      whole = svg.viewBox.baseVal.width;
      marks = ["r", "stroke-width", "stroke-dasharray"].flatMap((name) =>
        [...svg.querySelectorAll(`[${name}]`)].map((mark) => [mark, name, mark.getAttribute(name).split(" ").map(Number)]));
      stage.replaceChildren(svg);
      dialog.querySelector("figcaption").replaceWith(button.nextElementSibling.cloneNode(true));
      readout.value = readout.defaultValue;
      dialog.showModal();
      place(0, 0, whole);
    });
  }
  for (const button of dialog.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
  }

  function zoomAt(factor, x, y) {
    const box = svg.getBoundingClientRect();
    zoom(factor, (x - box.left) / box.width, (y - box.top) / box.height);
  }

  // A finger cannot hover, and is too thick for a dot, so the nearest keypoint is named.
  function nameNearest(x, y) {
    let least = REACH;
    for (const title of svg.querySelectorAll("circle > title")) {
      const box = title.parentNode.getBoundingClientRect();
      const gap = Math.hypot(box.x + box.width / 2 - x, box.y + box.height / 2 - y);
      if (gap <= least) [least, readout.value] = [gap, title.textContent];
    }
  }

  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoomAt(Math.exp(-pixels / 400), event.clientX, event.clientY);
  }, { passive: false });
  stage.addEventListener("pointerdown", (event) => {
    stage.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, [event.clientX, event.clientY]);
    nameNearest(event.clientX, event.clientY);
  });
  stage.addEventListener("lostpointercapture", (event) => pressed.delete(event.pointerId));
  stage.addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
    if (!pressed.has(pointerId)) return nameNearest(clientX, clientY);
    const [fromX, fromY] = pressed.get(pointerId);
    const other = [...pressed].find(([id]) => id !== pointerId)?.[1];
    pressed.set(pointerId, [clientX, clientY]);
    if (other) {
      const apart = (x, y) => Math.max(Math.hypot(x - other[0], y - other[1]), 1);
      return zoomAt(apart(clientX, clientY) / apart(fromX, fromY), ...other);
    }
    const { x, y, width } = svg.viewBox.baseVal;
    const scale = width / stage.clientWidth;
    place(x - (clientX - fromX) * scale, y - (clientY - fromY) * scale, width);
  });
}
