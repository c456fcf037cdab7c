{
  const dialog = document.getElementById("zoom");
  const stage = dialog.querySelector(".stage");
  const MOST = 24;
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
      dialog.showModal();
      place(0, 0, whole);
    });
  }
  for (const button of dialog.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
  }
  stage.addEventListener("wheel", (event) => {
    event.preventDefault();
    const box = svg.getBoundingClientRect();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    zoom(Math.exp(-pixels / 400), (event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height);
  }, { passive: false });
  stage.addEventListener("pointerdown", (event) => stage.setPointerCapture(event.pointerId));
  stage.addEventListener("pointermove", (event) => {
    if (!event.buttons) return;
    const { x, y, width } = svg.viewBox.baseVal;
    const scale = width / stage.clientWidth;
    place(x - event.movementX * scale, y - event.movementY * scale, width);
  });
}
