// The few groups of devices that the speed and share charts tell apart by colour.

import { placeOf } from "./format.js";
import { distinct, grouped, sum } from "./lists.js";
import { speedSpansOf } from "./run.js";

const colours = 8;
const mostSingledOut = 2;

function ownSeries(devices) {
  const isShared = distinct(devices, (device) => device.name).length < devices.length;
  return devices.map((device) => [
    isShared ? `${device.name} · ${placeOf(device)}` : device.name,
    [device],
  ]);
}

/** A mean would hide that one device of many slowed down, so it gets a line of its own. */
function modelSeries(devices) {
  const slowed = devices.filter((device) => device.slowdown);
  const singled = slowed.length <= mostSingledOut ? slowed : [];
  const others = devices.filter((device) => !singled.includes(device));
  const shareOf = ([, members]) => sum(members, (device) => device.share);
  const models = grouped(others, (device) => device.model);
  const room = colours - singled.length;
  if (models.length > room) {
    const rest = models.sort((a, b) => shareOf(b) - shareOf(a)).splice(room - 1);
    models.push(["others", rest.flatMap(([, members]) => members)]);
  }
  return [...models, ...singled.map((device) => [`${device.name} · ${placeOf(device)}`, [device]])];
}

function namedGroups({ devices }) {
  return devices.length <= colours ? ownSeries(devices) : modelSeries(devices);
}

/** Each has a `label`, `colour`, `spans` and `speedSpans`. A name keeps its colour across runs. */
export function seriesOf(run, runs) {
  const names = distinct(runs.flatMap(namedGroups), ([name]) => name);
  return namedGroups(run).map(([name, devices], i) => ({
    label: devices.length > 1 ? `${name} × ${devices.length}` : name,
    colour: `series${names.length <= colours ? names.indexOf(name) : i}`,
    spans: devices.flatMap((device) => device.spans),
    speedSpans: devices.flatMap(speedSpansOf),
  }));
}
