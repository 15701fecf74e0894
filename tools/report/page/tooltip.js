import { html } from "./dom.js";

/** Beside the pointer, shows the lines that `describe(x, y)` gives for that point of `chart`. */
export function withTooltip(chart, describe) {
  const tip = document.querySelector(".tooltip") ?? document.body.appendChild(html("div.tooltip"));
  chart.addEventListener("pointermove", ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(chart.getScreenCTM().inverse());
    tip.replaceChildren(...describe(x, y).map((line) => html("div", line)));
    const { clientWidth, clientHeight } = document.documentElement;
    const below = clientY + 16 + tip.offsetHeight < clientHeight;
    tip.style.left = `${Math.max(0, Math.min(clientX + 12, clientWidth - tip.offsetWidth - 4))}px`;
    tip.style.top = `${below ? clientY + 16 : clientY - 12 - tip.offsetHeight}px`;
  });
  chart.addEventListener("pointerleave", () => tip.replaceChildren());
  return chart;
}
