// When each process ran. Many short ones, as of a build, are packed into the lanes of one row, from
// which a click leads to each.
import { type Family, programOf } from "../processes";
import type { ServerState } from "../types";
import { type Cell, Flag, lastUpTo } from "./cells";
import { indexedNs, type Picture } from "./picture";
import type { Pane, Row } from "./rows";
import type { Scale } from "./view";

/** Up to this many processes are few enough to scroll through. */
export const FEW_PROCESSES = 24;
const MOST_LANES = 150;

/** Each cell's `number` is its process. No lanes if they would save little. */
export function packLifetimes({ ordered }: Family, state: ServerState | null): Cell[][] {
  if (ordered.length <= FEW_PROCESSES) return [];
  const cells = ordered.flatMap(({ process }): Cell[] => {
    const { first_ns: startNs, last_ns, exited_ns } = process;
    if (startNs === null) return [];
    const isOpen = exited_ns === undefined && state?.growing;
    // An exit is noticed late, by more than many a process takes.
    const durationNs = Math.max((last_ns ?? 0) - startNs, 0);
    const label = { name: programOf(process), function: "", file: "", line: 0, color: 0 };
    const place = { startNs, durationNs, bucketStartNs: startNs, bucketNs: 0, thread: 0, other: 0 };
    const flags = isOpen ? Flag.open : 0;
    return [{ ...place, count: 1, busyNs: durationNs, label, flags, number: process.id }];
  });
  const lanes: Cell[][] = [];
  for (const cell of cells.sort((a, b) => a.startNs - b.startNs)) {
    const lane = lanes.find((lane) => {
      const last = lane.at(-1);
      return last && !last.flags && last.startNs + last.durationNs <= cell.startNs;
    });
    if (lane) lane.push(cell);
    else if (lanes.push([cell]) > Math.min(MOST_LANES, cells.length / 2)) return [];
  }
  return lanes;
}

export function lifetimesIn(lane: Cell[] | undefined, { fromNs, toNs }: Scale): Cell[] {
  return lane?.slice(Math.max(lastUpTo(lane, fromNs), 0), lastUpTo(lane, toNs) + 1) ?? [];
}

/** Until when a process's last value holds. */
export function knownUntilNs({ tree, store }: Picture, process: number): number {
  return tree.family.byId.get(process)?.exited_ns ?? indexedNs(store);
}

/** Before a process and after it, its rows look as they do beyond the trace. */
export function paintLifetime(picture: Picture, pane: Pane, row: Row): void {
  const { surface, scale, palette, tree } = picture;
  const process = tree.family.byId.size > 1 && tree.family.byId.get(row.node.process);
  if (!process) return;
  const [top, bottom] = [pane.y(row), pane.y(row) + row.height];
  const left = scale.x(process.first_ns ?? 0);
  const right = scale.x(process.exited_ns ?? Number.POSITIVE_INFINITY);
  surface.fill(palette.bar, Number.NEGATIVE_INFINITY, top, left, bottom);
  surface.fill(palette.bar, right, top, Number.POSITIVE_INFINITY, bottom);
  if (row.node.kind !== "process" || row.folded) return;
  surface.fill(palette.borderStrong, 0, top, surface.width, top + 1, 0.7);
  if (process.command === tree.family.byId.get(process.parent)?.command) return;
  const text = surface.fit(process.command, surface.width / 2);
  surface.text(palette.muted, text, surface.width - surface.measure(text) - 24, top + 12);
}
