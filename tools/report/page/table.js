// A table that sorts by any column, and shows only its first rows until asked.

import { html } from "./dom.js";
import { formatCount } from "./format.js";

const firstRows = 12;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * A column has a `title`, `of(row)`, which gives a number or a string, and optionally
 * `show(value, row)`. One that is `optional` is left out if all its values are 0 or empty.
 */
export function table(allColumns, allRows) {
  const rows = [...allRows];
  const columns = allColumns.filter(({ optional, of }) => !optional || rows.some(of));
  const style = ({ of }) => (typeof of(rows[0]) === "number" ? "number" : "text");
  const cell = (column, row) => {
    const value = column.of(row);
    return html(`td.${style(column)}`, column.show ? column.show(value, row) : value);
  };
  const line = (row) => html("tr", ...columns.map((column) => cell(column, row)));
  const body = html("tbody");
  const more = html("button.more", `Show all ${formatCount(rows.length)} rows`);
  more.hidden = rows.length <= firstRows + 4;
  const refresh = () => {
    body.replaceChildren();
    for (const row of more.hidden ? rows : rows.slice(0, firstRows)) body.append(line(row));
  };
  more.addEventListener("click", () => {
    more.hidden = true;
    refresh();
  });

  const heads = columns.map((column) => {
    const head = html(`th.${style(column)}`, html("button", column.title));
    head.addEventListener("click", () => {
      const sign = head.getAttribute("aria-sort") === "descending" ? 1 : -1;
      const compare = style(column) === "number" ? (a, b) => a - b : collator.compare;
      rows.sort((a, b) => sign * compare(column.of(a), column.of(b)));
      for (const other of heads) other.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      refresh();
    });
    return head;
  });
  refresh();
  return [html("div.scroll", html("table.list", html("thead", html("tr", heads)), body)), more];
}
