// What the zone, find and flame panels have in common. docs/routes-zones.md explains the answers.
import { formatCounted, formatDuration, formatLocation } from "../format";
import { goTo, store, type Zone } from "../store";
import { ZoneName } from "../ui/cells";
import type { Column } from "../ui/Table";
import { countColumn, durationColumn } from "./report";
import type { CpuTime } from "./zone_cpu";
import "./zone.css";

export interface Site {
  site: number;
  name: string;
  function: string;
  file: string;
  line: number;
  color: number;
  channel: string;
}

export interface Place {
  thread: number;
  depth: number;
  start_ns: number;
  duration_ns: number;
}

export interface Instance extends Site, Place, Partial<CpuTime> {
  self_ns: number;
}

export interface Sums {
  count: number;
  total_ns: number;
  self_ns: number;
  max_ns: number;
}

export interface Groups<Key> {
  rows: (Key & Sums)[];
  total: number | null;
  folded: Sums;
}

export interface Band {
  min_ns: number;
  max_ns: number;
}

export interface Overview extends Sums {
  min_ns: number;
  mean_ns: number;
  p50_ns: number;
  p99_ns: number;
  histogram: (Band & { count: number })[];
  sites: Groups<Site>;
  threads: Groups<{ thread: number }>;
}

/** How far the server's lists of zones go. */
export const LIST_REACH = 5000;

export function zoneAt({ thread, depth, start_ns, duration_ns }: Place): Zone {
  return { thread, depth, startNs: start_ns, durationNs: duration_ns };
}

export function isZone(place: Place, zone: Zone | null): boolean {
  return (
    place.start_ns === zone?.startNs &&
    place.duration_ns === zone.durationNs &&
    place.thread === zone.thread &&
    place.depth === zone.depth
  );
}

export function placeOf({ thread, depth, startNs, durationNs }: Zone): Place {
  return { thread, depth, start_ns: startNs, duration_ns: durationNs };
}

/** Selects a zone and goes there, but stays in the panel, so that a list can be gone through. */
export function visit(place: Place): void {
  store.set({ zone: zoneAt(place) });
  goTo(place.start_ns, place.start_ns + place.duration_ns, {
    thread: place.thread,
    depth: place.depth,
  });
}

export function siteColumn<Row extends Site>(heading = "Zone"): Column<Row> {
  return {
    name: "name",
    heading,
    cell: (row) => <ZoneName name={row.name} color={row.color} />,
    title: (row) => `${row.name}\n${formatLocation(row.file, row.line)}`,
  };
}

export const SUM_COLUMNS: Column<Sums>[] = [
  countColumn("count", "Count"),
  durationColumn("total_ns", "Total"),
  durationColumn("max_ns", "Max"),
];

/** A line under a table of groups, for the zones that are in none of its rows. */
export function Remainder({ sums, where }: { sums: Sums; where: string }) {
  if (!sums.count) return null;
  return (
    <p class="remainder muted">
      {formatCounted(sums.count, "zone")} {where}, {formatDuration(sums.total_ns)} in all
    </p>
  );
}
