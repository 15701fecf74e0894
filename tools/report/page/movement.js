// The bytes that took each route.

import { bar, html } from "./dom.js";
import { formatBytes } from "./format.js";
import { largest, sum } from "./lists.js";

const routes = [
  ["upload", "Host to device"],
  ["download", "Device to host"],
  ["nccl", "Between GPUs, by NCCL"],
  ["mpi_in_node", "Inside a node, by MPI"],
  ["mpi_between_nodes", "Between nodes, by MPI"],
  ["spill", "Spilled to disk"],
];

const bytesOn = (route, jobs) => sum(jobs, (job) => job.bytes_moved[route] ?? 0);
export const bytesMoved = (jobs) => sum(routes, ([route]) => bytesOn(route, jobs));

export function movement(run, runs) {
  if (bytesMoved(run.jobs) === 0) return html("p.note", "The report records no bytes moved.");
  const mostOn = ([route]) => largest(runs, ({ jobs }) => bytesOn(route, jobs));
  const row = ([route, label]) => {
    const bytes = bytesOn(route, run.jobs);
    return html(
      "tr",
      html("th", label),
      html("td.number", formatBytes(bytes)),
      html("td.number.meaning", run.seconds > 0 && `${formatBytes(bytes / run.seconds)}/s`),
      html("td.wide", bar("copies", bytes / largest(routes, mostOn))),
    );
  };
  const early = bytesOn("during_map", run.jobs);
  return [
    html("table.routes", routes.filter(mostOn).map(row)),
    early > 0 && html("p.note", `${formatBytes(early)} of the shuffles moved during the map stage.`),
  ];
}
