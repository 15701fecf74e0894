// The only way onto the page. Strings become text nodes, so no name is ever parsed as markup.

import { shortened } from "./format.js";

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

/** `tag` may carry classes, as in "p.note". Children may be nested lists; false ones are skipped. */
export function html(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const attributes = classes.length > 0 ? { class: classes.join(" ") } : {};
  return filled(document.createElement(name), attributes, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function drawing(width, height, label, ...children) {
  const viewBox = `0 0 ${width} ${height}`;
  return svg("svg", { viewBox, role: "img", "aria-label": label }, children);
}

/** A user's name, whose direction of writing stays its own. Hovering shows all of a long one. */
export function userName(text, most = 48) {
  const element = html("bdi", shortened(text, most));
  if (element.textContent !== text) element.title = text;
  return element;
}

export const swatch = (colour) => html(`i.swatch.${colour}`);

/** `keys` are pairs of a colour's class and its meaning. */
export function legend(keys) {
  const entries = keys.map(([colour, label]) => html("li", swatch(colour), userName(label, 32)));
  return html("ul.legend", entries);
}

export function bar(colour, share) {
  const element = html(`i.bar.${colour}`);
  element.style.width = `${100 * share}%`;
  return element;
}

const ruler = document.createElement("canvas").getContext("2d");

export function labelWidth(text) {
  ruler.font = "12px system-ui, sans-serif";
  return ruler.measureText(text).width;
}

/** A chart's label, shortened to at most `width` pixels. */
export function fittedLabel(text, width, attributes) {
  let most = Math.floor(width / 3);
  while (most > 2 && labelWidth(shortened(text, most)) > width) most--;
  return svg("text", attributes, shortened(text, most));
}

/** A box that `draw(width)` fills, and fills again whenever its width changes. */
export function responsive(draw) {
  const box = html("div.chart");
  let drawn = 0;
  const refresh = () => {
    const width = box.clientWidth;
    if (width > 0 && width !== drawn) box.replaceChildren(draw(Math.max(width, 280)));
    drawn = width;
  };
  // By then the box is on the page.
  queueMicrotask(refresh);
  window.addEventListener("resize", refresh);
  return box;
}
