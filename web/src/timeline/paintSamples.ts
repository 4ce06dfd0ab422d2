// A thread's samples, each in the colour of the function that was running. Those that follow one
// another in one function join into a box, so that a program without zones reads like one with them.
import { textColorOn, zoneColor } from "../colors";
import type { Track } from "../types";
import type { Cell } from "./cells";
import { deepened } from "./looks";
import type { Picture } from "./picture";

/** Samples further apart than this many periods had a pause between them. */
const NEXT_PERIODS = 1.5;
/** Closer than this, single samples are not told apart. */
const TICK_ROOM = 5;
/** Among calls, a pause of so few pixels is left to the strip of states. */
const BRIDGED = 8;
const TEXT_MARGIN = 5;
const LEAST_TEXT_WIDTH = 20;

interface Run {
  name: string;
  first: number;
  last: number;
  fromNs: number;
  toNs: number;
  count: number;
}

/** Only time's periods are lengths. */
function periodNs(track: Track, cell: Cell | undefined): number {
  return track.counter === "time" ? (cell?.number ?? 0) : 0;
}

/** With a depth, of the function that is there, under the same callers. */
function runsOf(track: Track, cells: Cell[], depth?: number, gapNs = 0): Run[] {
  const runs: Run[] = [];
  for (const [place, cell] of cells.entries()) {
    const name = depth === undefined ? cell.label.name : cell.label.calls?.[depth];
    if (name === undefined) continue;
    const fromNs = cell.count > 1 ? cell.bucketStartNs : cell.startNs;
    const toNs = cell.count > 1 ? fromNs + cell.bucketNs : fromNs;
    const run = runs.at(-1);
    if (
      run?.name === name &&
      run.last === place - 1 &&
      fromNs - run.toNs <= NEXT_PERIODS * periodNs(track, cell) + gapNs &&
      haveSameCallers(cell, cells[run.last], depth ?? 0)
    )
      Object.assign(run, { last: place, toNs, count: run.count + cell.count });
    else runs.push({ name, first: place, last: place, fromNs, toNs, count: cell.count });
  }
  return runs;
}

function haveSameCallers({ label }: Cell, other: Cell | undefined, depth: number): boolean {
  for (let at = depth - 1; at >= 0 && label !== other?.label; at--)
    if (label.calls?.[at] !== other?.label.calls?.[at]) return false;
  return true;
}

/** One depth of the samples' stacks. A sample is as wide as the time that it stands for. */
export function paintCalls(
  picture: Picture,
  track: Track,
  depth: number,
  top: number,
  bottom: number,
): void {
  const { surface, scale, store } = picture;
  const cells = picture.reader.stackSamples(track.id);
  for (const run of runsOf(track, cells, depth, BRIDGED / scale.pixelsPerNs)) {
    const [first, last] = [cells[run.first], cells[run.last]];
    const half = (cell?: Cell) => (cell?.count === 1 ? periodNs(track, cell) / 2 : 0);
    const left = scale.x(run.fromNs - half(first));
    const end = Math.max(scale.x(run.toNs + half(last)), left + 1);
    const right = end - left > 4 ? end - surface.pixel : end;
    const color = zoneColor(run.name, store.theme);
    surface.fill(color, left, top, right, bottom);
    const x = Math.max(left, 0) + TEXT_MARGIN;
    const room = Math.min(right, surface.width) - x - 2;
    if (room >= LEAST_TEXT_WIDTH)
      surface.text(textColorOn(color), surface.fit(run.name, room), x, (top + bottom) / 2 - 0.5);
  }
}

export function paintSamples(picture: Picture, track: Track, top: number, bottom: number): void {
  const { surface, scale, palette, store } = picture;
  const cells = picture.reader.stackSamples(track.id);
  const runs = runsOf(track, cells);
  const middle = (top + bottom) / 2;
  for (const [place, run] of runs.entries()) {
    const color = run.name ? zoneColor(run.name, store.theme) : palette.neutral;
    const period = periodNs(track, cells[run.first]);
    const isSparse = period * scale.pixelsPerNs >= TICK_ROOM;
    const left = scale.x(run.fromNs);
    const next = scale.x(runs[place + 1]?.fromNs ?? Number.POSITIVE_INFINITY);
    const spare = isSparse ? 0 : Math.max(period * scale.pixelsPerNs, 1.5);
    const right = Math.min(scale.x(run.toNs) + spare, next);
    // Where a bucket has many, the height says how much of the time the thread ran.
    const density = period ? (run.count * period) / (run.toNs - run.fromNs) : 1;
    const head = bottom - Math.max(Math.min(density * 1.15, 1) * (bottom - top), 4);
    const fill = right - left < 3 ? deepened(picture, color, 1) : color;
    surface.fill(fill, left, head, right, bottom);
    for (let at = run.first; isSparse && at <= run.last; at++) {
      const x = scale.x(cells[at]?.startNs ?? 0);
      const from = at === run.first ? top : bottom - 3;
      surface.fill(deepened(picture, color, 2), x - 0.75, from, x + 0.75, bottom);
    }

    const isBox = right - left >= LEAST_TEXT_WIDTH;
    const x = Math.max(isBox ? left : right, 0) + TEXT_MARGIN;
    const room = Math.min(isBox ? right : next, surface.width) - x - 2;
    if (room < LEAST_TEXT_WIDTH || (isBox ? head > top + 2 : !isSparse || right < 0)) continue;
    surface.text(
      isBox ? textColorOn(color) : palette.muted,
      surface.fit(run.name, room),
      x,
      middle - 0.5,
    );
  }
}
