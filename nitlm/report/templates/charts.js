// Draws each chart from the JSON beside it, once it is shown.
"use strict";
const style = JSON.parse(document.getElementById("style").textContent);

function draw(element, data, layout) {
  const config = {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["zoom2d", "pan2d", "autoScale2d", "toImage"]],
  };
  const whole = { height: 340, template: { layout: style.layout }, ...layout };
  element.style.height = `${whole.height}px`;
  return Plotly.react(element, data, whole, config);
}

function drawShown(root) {
  for (const source of root.querySelectorAll("figure > script")) {
    if (source.closest("[hidden]")) continue;
    const figure = JSON.parse(source.textContent);
    draw(source.previousElementSibling, figure.data, figure.layout);
    source.remove();
  }
}

for (const select of document.querySelectorAll(".switch select")) {
  const section = select.closest("section");
  select.addEventListener("change", () => {
    section.querySelectorAll(".option").forEach((option, index) => {
      option.hidden = index !== select.selectedIndex;
    });
    drawShown(section);
  });
}
drawShown(document);
