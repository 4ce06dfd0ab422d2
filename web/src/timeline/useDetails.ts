// What tiles do not hold of the thing under the pointer: its call stack, and a zone's time on a CPU.
import { useEffect, useState } from "preact/hooks";
import { get } from "../api";
import type { Call } from "../panels/stack";
import { type CpuTime, hasSchedule } from "../panels/zone_cpu";
import { store } from "../store";
import type { Label } from "./cells";
import type { Hit } from "./hit";

export interface Details {
  stack?: Call[] | null;
  cpu?: CpuTime | null;
}

/** A pointer that only passes over asks nothing. A zone's stack takes decoding its block. */
const REST_MS = { item: 20, zone: 200 };

async function detailsOf(hit: Hit, signal: AbortSignal): Promise<Details> {
  if (hit.kind === "item") {
    const { startNs, label } = hit.cell;
    const query = { track: hit.track.id, pick: "before", time_ns: startNs + 1 };
    const item = await get<{ label: Label & Details } | null>("/api/item", query, signal);
    // Of several in one nanosecond, it may have found another.
    const isIt = item?.label.text === label.text && item?.label.line === label.line;
    return { stack: isIt ? item?.label.stack : null };
  }
  if (hit.kind !== "zone") return {};
  const { layout } = store.get();
  const { thread, depth, startNs, durationNs } = hit.zone;
  const place = { thread, start_ns: startNs, duration_ns: durationNs };
  const [zone, cpu] = await Promise.all([
    get<Details>("/api/zone", { ...place, depth }, signal),
    hasSchedule(layout) ? get<CpuTime>("/api/schedule", place, signal) : null,
  ]);
  return { stack: zone.stack, cpu };
}

/** Empty for what has no details. */
function keyOf(hit: Hit): string {
  if (hit.kind === "zone") return `${hit.zone.thread} ${hit.zone.depth} ${hit.zone.startNs}`;
  return hit.kind === "item" && hit.cell.label.has_stack
    ? `${hit.track.id} ${hit.cell.startNs}`
    : "";
}

export function useDetails(hit: Hit): Details {
  const key = keyOf(hit);
  const [known, setKnown] = useState<Details & { key: string }>();
  useEffect(() => {
    if (!key) return;
    const abort = new AbortController();
    const ask = () =>
      detailsOf(hit, abort.signal).then(
        (details) => setKnown({ ...details, key }),
        () => {},
      );
    const timer = setTimeout(ask, hit.kind === "zone" ? REST_MS.zone : REST_MS.item);
    return () => {
      clearTimeout(timer);
      abort.abort();
    };
  }, [key]);
  return known?.key === key ? known : {};
}
