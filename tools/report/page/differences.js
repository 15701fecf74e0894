// What changed from run A to run B.

import { html, userName } from "./dom.js";
import { formatBytes, formatRatio, formatSeconds, formatShare, placeOf } from "./format.js";
import { bytesMoved } from "./movement.js";
import { sum } from "./lists.js";
import { lossCauses } from "./verdict.js";

const mostMovedShares = 4;
const points = (share) => `${(100 * share).toFixed(1)} points`;

/** `better` is the sign of a change for the better, or 0 if neither is. */
function changeRow(label, [a, b], format, better, formatChange = format) {
  const same = format(a) === format(b);
  const change = same ? "" : `${b > a ? "+" : "−"}${formatChange(Math.abs(b - a))}`;
  const tone = better === 0 ? "" : (b - a) * better > 0 ? ".better" : ".worse";
  const cells = [format(a), format(b)].map((text) => html("td.number", text));
  return html("tr", html("th", label), cells, html(`td.number${tone}`, change));
}

function lossRows(runs) {
  if (!runs.every((run) => run.summary)) return [];
  const efficiencies = runs.map((run) => run.summary.efficiency);
  const losses = [...lossCauses].map(([key, [name]]) => {
    const shares = runs.map((run) => run.summary.losses[key] ?? 0);
    const seconds = runs.map((run, i) => shares[i] * run.seconds);
    return Math.max(...shares) >= 0.005 && changeRow(name, seconds, formatSeconds, -1);
  });
  return [changeRow("Efficiency", efficiencies, formatShare, 1, points), losses];
}

/** Of the devices that both runs have, those whose share moved most. */
function shareRows([a, b]) {
  const keyOf = (device) => `${device.name} ${placeOf(device)}`;
  const later = new Map(b.devices.map((device) => [keyOf(device), device.share]));
  const moved = ({ shares }) => Math.abs(shares[1] - shares[0]);
  return a.devices
    .map((device) => ({ device, shares: [device.share, later.get(keyOf(device))] }))
    .filter((entry) => moved(entry) >= 0.001)
    .sort((one, other) => moved(other) - moved(one))
    .slice(0, mostMovedShares)
    .map(({ device, shares }) => {
      const label = [userName(device.name, 28), " ", html("small", userName(placeOf(device), 28))];
      return changeRow(label, shares, formatShare, 0, points);
    });
}

function conclusion([a, b]) {
  if (a.error || b.error) return "A run failed, so the times do not compare.";
  if (a.seconds === 0 || b.seconds === 0) return "A run did no work, so the times do not compare.";
  const [fast, slow] = a.seconds < b.seconds ? [a, b] : [b, a];
  const ratio = slow.seconds / fast.seconds;
  if (ratio < 1.01) return "The two runs took the same time, within 1%.";
  return `${fast.label} was ${formatRatio(ratio)} as fast as ${slow.label}.`;
}

export function differences(runs) {
  const both = (of) => runs.map(of);
  const items = both((run) => sum(run.jobs, (job) => job.items));
  const moved = both((run) => bytesMoved(run.jobs));
  const devices = both((run) => run.devices.length);
  const times = both((run) => run.seconds);
  const compared = (title, rows) => {
    const heads = ["A", "B", "B − A"].map((text) => html("th.number", text));
    const head = html("thead", html("tr", html("th", title), heads));
    return html("div.scroll", html("table.list", head, html("tbody", rows)));
  };
  const shares = shareRows(runs);
  return [
    html("p.conclusion", conclusion(runs)),
    items[0] !== items[1] && html("p.note", "The runs had different amounts of input."),
    html(
      "div.columns",
      compared("The run", [
        changeRow("Time in jobs", times, formatSeconds, -1),
        lossRows(runs),
        moved.some(Boolean) && changeRow("Data moved", moved, formatBytes, 0),
        devices[0] !== devices[1] && changeRow("Devices", devices, String, 0),
      ]),
      shares.length > 0 && compared("Shares that moved most", shares),
    ),
  ];
}
