// How a zone's time was spent, by the scheduler's account.
import { useQuery } from "../api";
import { formatDuration, formatPercent } from "../format";
import { useStore } from "../store";
import type { Layout } from "../types";
import type { Column } from "../ui/Table";
import { ABSENT } from "./report";
import type { Place } from "./zone_shared";

/** If nothing is known, all are null but `unknown_ns`. */
export interface CpuTime {
  on_cpu_ns: number | null;
  preempted_ns: number | null;
  blocked_ns: number | null;
  suspended_ns: number | null;
  unknown_ns: number;
  cores: string | null;
}

const PARTS = [
  ["on_cpu_ns", "On-CPU", "running", "Running, in the program or in the kernel for it"],
  ["preempted_ns", "Preempted", "preempted", "Able to run, but put off its CPU"],
  ["blocked_ns", "Blocked", "blocked", "Asleep or waiting, until it had a CPU again"],
  ["suspended_ns", "Suspended", "suspended", "No thread was running its fiber"],
  ["unknown_ns", "Unknown", "unknown", "The trace lacks the context switches of this part"],
] as const;

export function hasSchedule(layout: Layout | null): boolean {
  return !!layout?.tracks.some(({ kind }) => kind === "states");
}

/** Those that it has any of, and the first always. Empty if nothing is known. */
export function cpuParts(time: CpuTime) {
  const wholeNs = PARTS.reduce((sum, [name]) => sum + (time[name] ?? 0), 0);
  return PARTS.flatMap(([name, heading, state, hint]) => {
    const ns = time[name] ?? 0;
    const isShown = time.on_cpu_ns !== null && (ns > 0 || name === "on_cpu_ns");
    return isShown ? [{ heading, state, hint, ns, share: ns / wholeNs }] : [];
  });
}

function StateBar({ time }: { time: CpuTime }) {
  return (
    <span class="state-bar" aria-hidden="true">
      {cpuParts(time).map(({ state, share }) => (
        <span key={state} class={`state ${state}`} style={{ flexGrow: share * 100 }} />
      ))}
    </span>
  );
}

/** Rows for a list of facts. */
export function CpuFacts({ place: { thread, start_ns, duration_ns } }: { place: Place }) {
  const { data } = useQuery<CpuTime>(
    "/api/schedule",
    { thread, start_ns, duration_ns },
    { long: false },
  );
  const indexing = useStore(({ state }) => state?.indexing);
  if (!data) return null;
  if (data.on_cpu_ns === null)
    return (
      <>
        <dt>On-CPU</dt>
        <dd class="muted">{indexing ? "Not known until indexing gets here" : "Unknown"}</dd>
      </>
    );
  return (
    <>
      {cpuParts(data).map(({ heading, state, hint, ns, share }) => (
        <>
          <dt title={hint}>{heading}</dt>
          <dd data-state={state}>
            <span class={`swatch state ${state}`} />
            {formatDuration(ns)}
            <span class="muted"> {formatPercent(share)}</span>
          </dd>
        </>
      ))}
      {data.cores && (
        <>
          <dt>Ran on</dt>
          <dd>CPU {data.cores.replaceAll(",", ", ")}</dd>
        </>
      )}
    </>
  );
}

/** The figure, and a bar of all the states. */
export function cpuColumn<Row extends Partial<CpuTime>>(width = 140): Column<Row> {
  const known = (row: Row) => (typeof row.on_cpu_ns === "number" ? (row as CpuTime) : null);
  return {
    name: "on_cpu_ns",
    heading: "On-CPU",
    hint: "The bar is green for running, amber for preempted and grey for blocked",
    amount: true,
    width,
    cell: (row) => {
      const time = known(row);
      if (!time) return ABSENT;
      return (
        <span class="cpu-cell">
          <StateBar time={time} />
          <span>{formatDuration(time.on_cpu_ns ?? 0)}</span>
        </span>
      );
    },
    title: (row) => {
      const time = known(row);
      if (!time) return "Unknown";
      const parts = cpuParts(time).map(({ heading, ns }) => `${heading} ${formatDuration(ns)}`);
      return [...parts, ...(time.cores ? [`CPU ${time.cores}`] : [])].join("\n");
    },
  };
}
