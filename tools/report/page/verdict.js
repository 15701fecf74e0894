// How close to ideal the run came, and where the rest went.

import { bar, html, swatch, userName } from "./dom.js";
import { counted, formatSeconds, formatShare } from "./format.js";
import { distinct } from "./lists.js";
import { partOfRun } from "./run.js";

/** By the report's key, which is also the colour's class: the name and the meaning. */
export const lossCauses = new Map([
  ["start_up", ["Start-up", "devices waited for their first task of a stage"]],
  ["reading", ["Reading", "devices waited for the host to read their input"]],
  ["copies", ["Copies", "compute waited for its data"]],
  ["waiting", ["Waiting", "devices had no task in the middle of a job"]],
  ["tail", ["The tail", "devices had finished while others still worked"]],
  ["idle_threads", ["Idle threads", "a CPU had work for only some of its threads"]],
  ["redone", ["Redone work", "results were thrown away"]],
  ["lost_devices", ["Lost devices", "devices had failed or left"]],
  ["driver", ["The driver", "time between jobs"]],
]);

function lossesOf({ summary }) {
  const losses = Object.entries(summary.losses).map(([key, share]) => {
    const [name, meaning] = lossCauses.get(key) ?? [key, ""];
    return { colour: lossCauses.has(key) ? key : "idle", name, meaning, share };
  });
  return losses.filter(({ share }) => share >= 0.0005).sort((a, b) => b.share - a.share);
}

/** What is not real about the run, or "". */
export function pretence({ simulated, devices }) {
  if (simulated) return "Simulated run";
  const emulated = devices.filter(({ kind }) => kind === "emulated").length;
  return emulated > 0 ? "Emulated devices" : "";
}

function facts(run) {
  const hosts = distinct(run.devices, (device) => device.host).length;
  const ranks = distinct(run.devices, (device) => device.rank).length;
  const place = hosts > 1 ? counted(hosts, "host") : counted(ranks, "rank");
  const policies = run.jobs.length > 0 ? distinct(run.jobs, (job) => job.policy) : [run.policy];
  const policy = policies.filter(Boolean).join(", ");
  const names = run.jobNames.slice(0, 3).map((name, i) => [i > 0 && ", ", userName(name, 28)]);
  const parts = [
    run.jobs.length === 1 ? names : counted(run.jobCount, "job"),
    run.devices.length > 0 && `${counted(run.devices.length, "device")} on ${place}`,
    policy && ["policy ", html("b", userName(policy))],
  ];
  if (run.jobs.length > 1) parts[0] = [parts[0], ": ", names, run.jobNames.length > 3 && ", …"];
  return html(
    "p.facts",
    parts.filter(Boolean).map((part, i) => [i > 0 && " · ", part]),
  );
}

const figureOf = (value, label) => html("div.figure", html("b", value), html("span", label));

function breakdown(run) {
  const losses = lossesOf(run);
  const useful = { colour: "useful", name: "Useful work", share: run.summary.efficiency };
  const row = ({ colour, name, meaning, share }) =>
    html(
      "tr",
      html("th", swatch(colour), name),
      html("td.number", formatShare(share)),
      html("td.number", formatSeconds(share * run.seconds)),
      html("td.meaning", meaning),
    );
  const parts = [{ ...useful, meaning: "the whole run, were it ideal" }, ...losses];
  const bars = parts.map(({ colour, share }) => bar(colour, share));
  return [html("div.stack", bars), html("table.losses", parts.map(row))];
}

function words({ lines, advice }) {
  return [
    advice.map((text) => html("p.advice", text)),
    lines.length > 0 && html("pre.lines", lines.join("\n")),
  ];
}

function withoutSummary(run, busy) {
  if (run.spans.length === 0) return html("p.note", "No task finished.");
  return [
    html("div.stack", bar("useful", busy), bar("idle", 1 - busy)),
    html("p.note", "The report has no summary, so it does not say where the rest of the time went."),
  ];
}

export function verdict(run) {
  const busy = partOfRun(run, run.devices, (device) => device.busy);
  const faults = run.events.filter(({ kind }) => kind === "fault").length;
  return [
    facts(run),
    run.error && html("p.error", html("b", "The run failed. "), run.error),
    html(
      "div.figures",
      run.summary && figureOf(formatShare(run.summary.efficiency), "efficiency"),
      !run.summary && run.spans.length > 0 && figureOf(formatShare(busy), "of device time busy"),
      figureOf(formatSeconds(run.seconds), run.simulated ? "in virtual time" : "in jobs"),
      run.start_up_seconds > 0 &&
        figureOf(formatSeconds(run.start_up_seconds), "before the first job"),
      faults > 0 && figureOf(`${faults}`, faults === 1 ? "fault" : "faults"),
    ),
    run.summary ? [breakdown(run), words(run.summary)] : withoutSummary(run, busy),
  ];
}
