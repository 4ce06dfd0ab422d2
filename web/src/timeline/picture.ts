// What the painters of one picture share.
import { formatBytes, formatCount, formatNumber } from "../format";
import type { Store } from "../store";
import type { Track } from "../types";
import { type Cell, Flag } from "./cells";
import type { Reader } from "./reader";
import type { Palette, Surface } from "./surface";
import type { Tree } from "./tree";
import type { Scale } from "./view";

export interface Picture {
  surface: Surface;
  palette: Palette;
  scale: Scale;
  reader: Reader;
  tree: Tree;
  store: Store;
}

/** The `number` of an item in a `problems` track. */
export const Problem = { stall: 0, gap: 1, mistake: 2 } as const;
/** The causes of gaps that only mark where recording or a process began or stopped, which is nobody's fault. */
export const EDGES = new Map([
  ["joined_late", "Recording began"],
  ["forked", "Forked"],
  ["inherited_zone", "End of an inherited zone"],
  ["stopped", "Recording stopped"],
]);
/** By the `number` of an item in a `marks` track. */
export const SEVERITIES = ["Instant", "Trace", "Debug", "Info", "Warning", "Error", "Fatal"];

/** An open zone has gone on since its tile was made. */
export function endOf(cell: Cell, store: Store): number {
  const endNs = cell.startNs + cell.durationNs;
  return cell.flags & Flag.open ? Math.max(endNs, store.state?.end_ns ?? 0) : endNs;
}

/** How far the tracks are known. Zones are always known to the end. */
export function indexedNs({ state }: Store): number {
  return (state?.indexing || state?.growing ? state.indexed_ns : state?.end_ns) ?? 0;
}

export function budgetColor({ palette, store }: Picture, durationNs: number): string {
  if (durationNs <= store.budgetNs) return palette.good;
  return durationNs <= 2 * store.budgetNs ? palette.warning : palette.danger;
}

export function frameName(track: Track, number: number): string {
  return `${track.name || "Frame"} ${formatCount(number)}`;
}

export function formatValue(track: Track, value: number | null): string {
  if (value === null) return "not finite";
  if (track.format === "bytes") return formatBytes(Math.round(value));
  return formatNumber(value) + (track.format === "percent" ? "%" : "");
}
