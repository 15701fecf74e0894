// Faults, slowdowns, notices and checkpoints.

import { html, userName } from "./dom.js";
import { counted, formatSeconds, placeOf } from "./format.js";
import { table } from "./table.js";

const urgency = ["fault", "slowdown", "notice", "checkpoint"];

function slowdownEvents({ summary, devices }) {
  return (summary?.slowdowns ?? []).map(({ device, job, from_seconds, speed_factor }) => ({
    seconds: from_seconds,
    kind: "slowdown",
    text:
      `${devices[device].name} (${placeOf(devices[device])}) fell to ` +
      `${Math.round(100 * speed_factor)}% of its speed in ${job}`,
  }));
}

/** One line stands for all checkpoints, which would crowd out the rest. */
function listedEvents(run) {
  const saves = run.events.filter(({ kind }) => kind === "checkpoint");
  const last = saves.slice(-1).map((event) => ({
    ...event,
    text: saves.length > 1 ? `${event.text} (the last of ${counted(saves.length, "checkpoint")})` : event.text,
  }));
  const others = run.events.filter(({ kind }) => kind !== "checkpoint");
  const rank = ({ kind }) => (urgency.includes(kind) ? urgency.indexOf(kind) : urgency.length);
  return [...others, ...slowdownEvents(run), ...last].sort((a, b) => rank(a) - rank(b));
}

export function eventTable(run) {
  const events = listedEvents(run);
  if (events.length === 0) return html("p.note", "None.");
  const when = (seconds, event) => {
    if (!("seconds" in event)) return "";
    return seconds < 0 ? "start-up" : formatSeconds(seconds);
  };
  const tag = (kind) => html(kind === "fault" ? "span.tag.bad" : "span.tag", userName(kind));
  const message = (text) => html("div.prose.message", userName(text, 2000));
  const columns = [
    { title: "Kind", of: (event) => event.kind, show: tag },
    { title: "Time", of: (event) => event.seconds ?? 0, show: when, optional: true },
    { title: "What happened", of: (event) => event.text, show: message },
  ];
  return table(columns, events);
}
