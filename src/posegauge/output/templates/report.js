(async () => {
  const specs = JSON.parse(document.getElementById("specs").textContent);
  const menus = [...document.querySelectorAll("select[data-field]")];
  for (const place of document.querySelectorAll("[data-chart]")) {
    const spec = specs[place.dataset.chart];
    const { view } = await vegaEmbed(place, spec, { mode: "vega-lite", renderer: "svg", actions: false, defaultStyle: false });
    for (const menu of menus) {
      const name = "chosen_" + menu.dataset.field;
      if ((spec.params || []).some((param) => param.name === name)) {
        const follow = () => view.signal(name, menu.value).resize().runAsync();
        menu.addEventListener("change", follow);
        // It may have been changed before this chart was drawn.
        if (menu.value != view.signal(name)) await follow();
      }
    }
    // Let the first screen appear. In a hidden tab each pause would last a second.
    if (!document.hidden) await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "true";
})();
