// Turns what page_data.cpp wrote into the run that the sections draw.

import { distinct, grouped, largest, sum } from "./lists.js";

/** Below this part of its earlier speed, a span after a slowdown is drawn as slowed. */
const slowedBelow = 0.85;

export const keptSeconds = (span) => Math.max(span.busy - span.redone, 0) + span.hostWait;

export function speedOver(spans) {
  const seconds = sum(spans, keptSeconds);
  return seconds > 0 ? sum(spans, (span) => span.items) / seconds : 0;
}

/** A few items show more of their own cost than of a device, and a CPU's tasks overlap. */
function showsSpeed(pool, device) {
  const items = sum(pool, (span) => span.items);
  return items >= 32 && (device.kind !== "cpu" || sum(pool, (span) => span.tasks || 1) >= 4);
}

/** The device's mapping spans, each with the mean speed of enough neighbours. */
export function speedSpansOf(device) {
  const mapped = device.spans.filter((span) => !span.reduces && span.items > 0);
  return grouped(mapped, (span) => span.activity).flatMap(([, spans]) => {
    const pools = [[]];
    for (const span of spans) {
      if (showsSpeed(pools.at(-1), device)) pools.push([]);
      pools.at(-1).push(span);
    }
    if (pools.length > 1 && !showsSpeed(pools.at(-1), device)) pools.at(-2).push(...pools.pop());
    return pools.flatMap((pool) => {
      const speed = speedOver(pool);
      return pool.map((span) => {
        const items = speed * keptSeconds(span);
        return { ...span, items, work: (span.work * items) / span.items };
      });
    });
  });
}

function unpackSpan(row, jobs) {
  const [from, to, index, reduces, tasks, items, busy, copy, redone, hostWait] = row;
  const job = jobs[index];
  const mixed = to > job.to_seconds && to > job.otherFrom && (tasks > 1 || !tasks);
  // Only spans of one activity have items that compare.
  const activity = mixed ? "mixed" : `${reduces ? "reduce" : "map"} ${job.name}`;
  return { from, to, job, reduces, tasks, items, busy, copy, redone, hostWait, activity };
}

/** Gives each job the time at which the next one of another name starts. */
function noteOtherJobs(jobs) {
  for (let i = jobs.length - 1; i >= 0; i--) {
    const next = jobs[i + 1];
    if (!next) jobs[i].otherFrom = Infinity;
    else jobs[i].otherFrom = next.name === jobs[i].name ? next.otherFrom : next.from_seconds + 1e-6;
  }
}

function markSlowed(device, slowdown) {
  const spans = device.spans.filter((span) => span.activity === `map ${slowdown.job}`);
  const isLater = (span) => (span.from + span.to) / 2 > slowdown.from_seconds;
  const before = speedOver(spans.filter((span) => !isLater(span)));
  for (const span of spans.filter(isLater)) {
    span.slowed = span.items > 0 && speedOver([span]) < slowedBelow * before;
  }
  device.slowdown = slowdown;
}

/** Gives each span its `work`: the seconds that the fastest device would take over its items. */
function weighSpans(devices) {
  const fastest = new Map();
  for (const device of devices) {
    for (const [activity, spans] of grouped(device.spans, (span) => span.activity)) {
      fastest.set(activity, Math.max(fastest.get(activity) ?? 0, speedOver(spans)));
    }
  }
  for (const span of devices.flatMap((device) => device.spans)) {
    span.work = span.items / fastest.get(span.activity) || 0;
  }
}

export function prepareRun(run, label) {
  // Late in a long run, an entry is the sum of many jobs.
  for (const job of run.jobs) {
    job.count ??= 1;
    job.to_seconds ??= job.from_seconds + job.seconds;
  }
  noteOtherJobs(run.jobs);
  for (const device of run.devices) {
    device.spans = device.spans.map((row) => unpackSpan(row, run.jobs));
    device.busy = sum(device.spans, (span) => span.busy);
    device.copy = sum(device.spans, (span) => span.copy);
    device.redone = sum(device.spans, (span) => span.redone);
    device.hostWait = sum(device.spans, (span) => span.hostWait);
    // The copies of an [[emulate]] table are numbered.
    if (device.kind === "emulated") device.model = device.model.replace(/(?<=.)-\d+$/, "");
  }
  for (const slowdown of run.summary?.slowdowns ?? []) {
    markSlowed(run.devices[slowdown.device], slowdown);
  }
  for (const bottleneck of run.summary?.bottlenecks ?? []) {
    run.devices[bottleneck.device].bottleneck = bottleneck;
  }
  weighSpans(run.devices);
  const spans = run.devices.flatMap((device) => device.spans);
  return {
    ...run,
    label,
    spans,
    jobCount: sum(run.jobs, (job) => job.count),
    jobNames: distinct(run.jobs, (job) => job.name),
    // Jobs that overlapped and are laid end to end pass the run's own end.
    end: Math.max(
      run.seconds,
      largest(spans, (span) => span.to),
    ),
  };
}

/** The part of the run for which `devices` did what `secondsOf` counts. */
export function partOfRun(run, devices, secondsOf) {
  return Math.min(sum(devices, secondsOf) / (devices.length * run.end), 1) || 0;
}
