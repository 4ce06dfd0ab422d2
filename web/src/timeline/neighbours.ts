// The zones around a zone, for the arrow keys. What is drawn will not do, since a bucket may hide
// many, so this goes down through tiles that are each one bucket of the last.
import { get } from "../api";
import type { Zone } from "../store";
import { endNs } from "./camera";
import { MAX_SHIFT, TileRow, tileNs, ZONE_FIELDS } from "./cells";
import { type Answer, bandOf } from "./tiles";

export type Direction = "previous" | "next" | "parent" | "child";

const LEVEL = 8;

interface Search {
  thread: number;
  depth: number;
  /** The zone's start must be within these, both included. */
  fromNs: number;
  toNs: number;
  /** The last such, and not the first. */
  last: boolean;
}

async function searchTile(search: Search, shift: number, index: number): Promise<Zone | null> {
  const { thread, depth, fromNs, toNs } = search;
  const answer = await get<Answer>("/api/zones", { shift, index, ...bandOf(thread, depth) });
  const numbers = answer.rows.find((row) => row.thread === thread && row.depth === depth)?.cells;
  const tileStartNs = index * tileNs(shift);
  const cells = new TileRow(numbers ?? [], [], tileStartNs, 2 ** shift).cells(ZONE_FIELDS);
  if (search.last) cells.reverse();
  for (const { count, startNs, durationNs, bucketStartNs, bucketNs } of cells) {
    if (startNs < tileStartNs || bucketStartNs > toNs || bucketStartNs + bucketNs <= fromNs)
      continue;
    if (count > 1 && shift > 0) {
      const found = await searchTile(search, shift - LEVEL, bucketStartNs / bucketNs);
      if (found) return found;
    } else if (startNs >= fromNs && startNs <= toNs) {
      return { thread, depth, startNs, durationNs };
    }
  }
  return null;
}

/** Starts from the finest tile that holds the whole stretch. */
function searchRow(search: Search): Promise<Zone | null> {
  const indexOf = (timeNs: number, shift: number) => Math.floor(timeNs / tileNs(shift));
  let shift = 0;
  while (shift < MAX_SHIFT && indexOf(search.fromNs, shift) !== indexOf(search.toNs, shift))
    shift += LEVEL;
  return searchTile(search, shift, indexOf(search.fromNs, shift));
}

export async function neighbourOf(zone: Zone, direction: Direction): Promise<Zone | null> {
  const { thread, depth, startNs, durationNs } = zone;
  const searches: Record<Direction, Omit<Search, "thread">> = {
    previous: { depth, fromNs: 0, toNs: startNs - 1, last: true },
    next: { depth, fromNs: startNs + 1, toNs: endNs(), last: false },
    parent: { depth: depth - 1, fromNs: 0, toNs: startNs, last: true },
    child: { depth: depth + 1, fromNs: startNs, toNs: startNs + durationNs - 1, last: false },
  };
  const search = { thread, ...searches[direction] };
  return search.depth < 0 || search.fromNs > search.toNs ? null : searchRow(search);
}

/** The innermost of a thread's zones that was open at a time. It has `depths` rows of them. */
export async function innermostAt(
  thread: number,
  timeNs: number,
  depths: number,
): Promise<Zone | null> {
  let found: Zone | null = null;
  // Every depth above that zone's has one open too, and none below it has.
  for (let [low, high] = [0, depths]; low < high; ) {
    const depth = (low + high) >> 1;
    const fromNs: number = found?.startNs ?? 0;
    const zone = await searchRow({ thread, depth, fromNs, toNs: timeNs, last: true });
    if (zone && zone.startNs + zone.durationNs >= timeNs) [found, low] = [zone, depth + 1];
    else high = depth;
  }
  return found;
}
