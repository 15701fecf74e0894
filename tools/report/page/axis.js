// The time axis that every chart shares, and the columns into which it cuts the run.

import { svg } from "./dom.js";
import { formatSeconds, timeUnit } from "./format.js";

/** Round numbers from 0 to `most`, in at most `count` steps. */
export function ticks(most, count) {
  const power = 10 ** Math.floor(Math.log10(most / count));
  const step = power * [1, 2, 5, 10, 20].find((factor) => factor * power >= most / count);
  return Array.from({ length: Math.floor(most / step + 1e-9) + 1 }, (_, i) => i * step);
}

export class TimeAxis {
  /** `seconds` run from the pixel `left` to `right`, in columns of about `columnWidth` pixels. */
  constructor(seconds, left, right, columnWidth) {
    Object.assign(this, { seconds, left, right });
    this.columns = Math.round((right - left) / columnWidth);
    this.columnSeconds = seconds / this.columns;
  }

  x(seconds) {
    const share = Math.min(Math.max(seconds / this.seconds, 0), 1);
    return this.left + share * (this.right - this.left);
  }

  secondsAt(x) {
    return ((x - this.left) / (this.right - this.left)) * this.seconds;
  }

  /** For each column, the sum of `amountOf(span)`, with each amount spread evenly over its span. */
  spread(spans, amountOf) {
    const amounts = new Float64Array(this.columns);
    for (const span of spans) {
      const from = span.from / this.columnSeconds;
      const to = Math.max(span.to / this.columnSeconds, from + 1e-6);
      const density = amountOf(span) / (to - from);
      if (!(density > 0)) continue;
      for (let i = Math.max(Math.floor(from), 0); i < Math.min(to, this.columns); i++) {
        amounts[i] += density * (Math.min(to, i + 1) - Math.max(from, i));
      }
    }
    return amounts;
  }

  /** A path's steps along the tops of the columns `first` up to `end`, which are at `yOf(i)`. */
  steps(yOf, first = 0, end = this.columns) {
    let path = "";
    for (let i = first; i < end; i++) {
      const y = yOf(i).toFixed(1);
      while (i + 1 < end && yOf(i + 1).toFixed(1) === y) i++;
      path += `V${y}H${this.x((i + 1) * this.columnSeconds).toFixed(1)}`;
    }
    return path;
  }

  /**
   * Stacks `layers`, each a share for every column, in a band. Gives a path for each, which
   * reaches down to `bottom`, so they are painted from the last to the first and leave no seams.
   */
  stacked(layers, bottom, height) {
    const level = new Float64Array(this.columns);
    return layers.map((layer) => {
      if (!layer.some((share) => share > 0)) return "";
      for (let i = 0; i < this.columns; i++) level[i] = Math.min(level[i] + layer[i], 1);
      const yOf = (i) => (layer[i] > 0 ? bottom - height * level[i] : bottom);
      return `M${this.left} ${bottom}${this.steps(yOf)}V${bottom}Z`;
    });
  }

  /** Grid lines from `top` to `bottom`, with their times below. */
  grid(top, bottom) {
    const unit = timeUnit(this.seconds);
    const count = Math.max((this.right - this.left) / 64, 2);
    return ticks(this.seconds / unit[1], count).map((tick) => {
      const x = this.x(tick * unit[1]);
      const label = tick === 0 ? "0" : formatSeconds(tick * unit[1], unit);
      return [
        svg("path", { class: "grid", d: `M${x} ${top}V${bottom + 4}` }),
        svg("text", { class: "middle faint", x, y: bottom + 14 }, label),
      ];
    });
  }
}
