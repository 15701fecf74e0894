// Speed and share over time.

import { TimeAxis, ticks } from "./axis.js";
import { drawing, html, legend, responsive, svg, swatch, userName } from "./dom.js";
import { formatAmount, formatSeconds, formatShare } from "./format.js";
import { distinct, largest, sum } from "./lists.js";
import { keptSeconds } from "./run.js";
import { seriesOf } from "./series.js";
import { withTooltip } from "./tooltip.js";

const plot = { left: 44, right: 20, top: 8, bottom: 168, columnWidth: 4 };
const plotHeight = plot.bottom - plot.top;
const wholePercent = (share) => `${Math.round(100 * share)}%`;

function chartAxis(runs, width) {
  const seconds = largest(runs, (run) => run.end);
  return new TimeAxis(seconds, plot.left, width - plot.right, plot.columnWidth);
}

/** Puts axes and a tooltip around `shapes`. `values` has a list of columns for each series. */
function framed({ title, axis, series, values, most, formatTick, formatValue }, shapes) {
  const levels = ticks(most, 5).map((tick) => {
    const y = Math.round(plot.bottom - (plotHeight * tick) / most) + 0.5;
    return [
      svg("path", { class: "grid", d: `M${axis.left - 4} ${y}H${axis.right}` }),
      svg("text", { class: "end faint", x: axis.left - 8, y }, formatTick(tick)),
    ];
  });
  const grid = axis.grid(plot.bottom, plot.bottom);
  const chart = drawing(axis.right + plot.right, plot.bottom + 24, title, grid, levels, shapes);
  return withTooltip(chart, (x) => {
    const column = Math.floor(axis.secondsAt(x) / axis.columnSeconds);
    const lines = series.flatMap(({ colour, label }, i) => {
      const value = values[i][column];
      return value > 0 ? [[swatch(colour), userName(label), ` ${formatValue(value)}`]] : [];
    });
    return lines.length > 0 ? [html("b", formatSeconds(axis.secondsAt(x))), ...lines] : [];
  });
}

/** Items of different jobs do not compare, so with several, speed is relative to the fastest. */
function speedUnit(runs) {
  const jobs = runs.flatMap((run) => run.jobs);
  if (distinct(jobs, (job) => job.name).length > 1) return null;
  return `${jobs.find((job) => job.unit)?.unit ?? "items"}/s`;
}

/** NaN where the series did not map. */
function speedColumns({ speedSpans }, axis, unit) {
  const seconds = axis.spread(speedSpans, keptSeconds);
  const done = axis.spread(speedSpans, (span) => (unit ? span.items : span.work));
  return done.map((amount, i) => (seconds[i] > 0 ? amount / seconds[i] : NaN));
}

/** Leaves room above all but a series' few highest columns, which one odd task can cause. */
function speedCeiling(values) {
  const high = (columns) => {
    const sorted = columns.filter((speed) => speed > 0).sort();
    return sorted[Math.floor(0.98 * sorted.length)] ?? 0;
  };
  return 1.1 * largest(values, high) || 1;
}

function speedLine(speeds, axis, most) {
  const yOf = (i) => plot.bottom - plotHeight * Math.min(speeds[i] / most, 1);
  let path = "";
  for (let first = 0; first < speeds.length; first++) {
    let end = first;
    while (speeds[end] > 0) end++;
    if (end === first) continue;
    path += `M${axis.x(first * axis.columnSeconds)} ${yOf(first)}${axis.steps(yOf, first, end)}`;
    first = end;
  }
  return path;
}

function drawSpeeds(series, runs, width) {
  const axis = chartAxis(runs, width);
  const unit = speedUnit(runs);
  const columnsOf = (list) => list.map((each) => speedColumns(each, axis, unit));
  const values = columnsOf(series);
  const most = speedCeiling(runs.flatMap((run) => columnsOf(seriesOf(run, runs))));
  const formatTick = unit ? formatAmount : wholePercent;
  const formatValue = unit ? (speed) => `${formatAmount(speed)} ${unit}` : formatShare;
  const lines = series.map(({ colour }, i) =>
    svg("path", { class: `line ${colour}`, d: speedLine(values[i], axis, most) }),
  );
  const title = "Speed over time";
  return framed({ title, axis, series, values, most, formatTick, formatValue }, lines);
}

function drawShares(series, runs, width) {
  const axis = chartAxis(runs, width);
  const work = series.map(({ spans }) => axis.spread(spans, (span) => span.work));
  const values = work.map((done) => done.map((part, i) => part / sum(work, (all) => all[i]) || 0));
  const areas = axis
    .stacked(values, plot.bottom, plotHeight)
    .map((d, i) => svg("path", { class: series[i].colour, d }));
  const formats = { formatTick: wholePercent, formatValue: formatShare };
  const title = "Share over time";
  return framed({ title, axis, series, values, most: 1, ...formats }, areas.reverse());
}

export function speedAndShare(run, runs) {
  const series = seriesOf(run, runs);
  const unit = speedUnit(runs) ?? "against the fastest device in each job";
  const figure = (caption, draw) =>
    html(
      "figure",
      html("figcaption", caption),
      responsive((width) => draw(series, runs, width)),
    );
  return [
    legend(series.map(({ colour, label }) => [colour, label])),
    html(
      "div.columns",
      figure(`Speed of a device while it works, ${unit}`, drawSpeeds),
      figure("Share of the work being done", drawShares),
    ),
  ];
}
