// Which devices share a lane of the timeline, and a row of that lane.

import { chunked, distinct, grouped, largest } from "./lists.js";

const mostOwnLanes = 24;
const mostLanes = 40;
const mostRows = 320;

function ownLanes(devices) {
  const isShared = distinct(devices, (device) => device.name).length < devices.length;
  const hosts = distinct(devices, (device) => device.host).length;
  const labelOf = ({ name, host, rank }) => {
    if (hosts > 1) return `${host} · ${name}`;
    return isShared ? `rank ${rank} · ${name}` : name;
  };
  const rowHeight = devices.length > 8 ? 16 : 26;
  return devices.map((device) => ({ label: labelOf(device), rows: [[device]], rowHeight }));
}

/** By host; on one host by rank; and in one rank by name. */
function places(devices) {
  const byHost = grouped(devices, (device) => device.host);
  if (byHost.length > 1) return byHost;
  const byRank = grouped(devices, (device) => `rank ${device.rank}`);
  return byRank.length > 1 ? byRank : grouped(devices, (device) => device.model);
}

/** Each lane has a `label`, a `rowHeight` and `rows`, which are lists of devices. */
export function lanesOf(devices) {
  if (devices.length <= mostOwnLanes) return ownLanes(devices);
  const groups = places(devices);
  const perRow = Math.ceil(devices.length / mostRows);
  const lanes = chunked(groups, Math.ceil(groups.length / mostLanes)).map((part) => ({
    label: part.length > 1 ? `${part[0][0]} +${part.length - 1}` : part[0][0],
    rows: chunked(
      part.flatMap(([, members]) => members),
      perRow,
    ),
  }));
  const rowHeight = Math.min(Math.max(Math.floor((400 * perRow) / devices.length), 2), 8);
  // A lane is at least as high as its label.
  return lanes.map((lane) => ({
    ...lane,
    rowHeight: Math.max(rowHeight, Math.ceil(12 / lane.rows.length)),
  }));
}

export function devicesPerRow(lanes) {
  return largest(lanes, (lane) => lane.rows[0].length);
}
