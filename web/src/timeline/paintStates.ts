// A thread's states. A spell that is wide enough is drawn as it is, and the rest as a stack of their
// shares in each column of pixels.
import type { Track } from "../types";
import type { Cell } from "./cells";
import { endOf, type Picture } from "./picture";

/** By a spell's `number`, which is also its lane. */
export const STATES = ["Unknown", "Running", "Preempted", "Blocked"];
const [UNKNOWN, RUNNING, PREEMPTED, BLOCKED] = [0, 1, 2, 3];
const WIDE = 2;
const NOTCH = 3;
/** Blocked is the background against which the others are looked for. */
const STRENGTHS = [0, 1, 1, 0.4];

function stateColor({ palette }: Picture, state: number): string {
  return state === RUNNING ? palette.good : state === PREEMPTED ? palette.warning : palette.neutral;
}

/** How much of each column of pixels each state takes. */
class Columns {
  private readonly parts: Float32Array;

  constructor(readonly width: number) {
    this.parts = new Float32Array(width * STATES.length);
  }

  add(state: number, left: number, right: number, density = 1): void {
    for (let x = Math.max(Math.floor(left), 0); x < Math.min(right, this.width); x++) {
      const part = Math.min(right, x + 1) - Math.max(left, x);
      this.parts[x * STATES.length + state] = this.at(x, state) + part * density;
    }
  }

  at(x: number, state: number): number {
    return this.parts[x * STATES.length + state] ?? 0;
  }

  sum(x: number): number {
    return this.at(x, 0) + this.at(x, 1) + this.at(x, 2) + this.at(x, 3);
  }
}

/** A bucket's longest spell is where it was, and the others are spread over what it leaves. */
function spread(picture: Picture, cells: Cell[], wide: Columns, narrow: Columns): void {
  const { scale, store } = picture;
  for (const cell of cells) {
    const [left, right] = [scale.x(cell.startNs), scale.x(endOf(cell, store))];
    (right - left >= WIDE ? wide : narrow).add(cell.number, left, right);
    if (cell.count < 2) continue;
    const from = scale.x(cell.bucketStartNs);
    const end = scale.x(cell.bucketStartNs + cell.bucketNs);
    const to = right > end && left > from ? left : end;
    const rest = (cell.busyNs - cell.durationNs) * scale.pixelsPerNs;
    narrow.add(cell.number, from, to, rest / (to - from));
  }
}

/** Each state's share of the few pixels around `x`. */
export function sharesAt(picture: Picture, track: Track, x: number, reach: number): number[] {
  const all = new Columns(Math.ceil(picture.surface.width));
  spread(picture, picture.reader.allItems(track), all, all);
  const sums = STATES.map((_, state) => {
    let sum = 0;
    for (let near = Math.round(x) - reach; near <= x + reach; near++) sum += all.at(near, state);
    return sum;
  });
  const whole = sums.reduce((a, b) => a + b);
  return sums.map((sum) => (whole > 0 ? sum / whole : 0));
}

/** The heights of running, preempted and blocked in a column; none if only wide spells are in it. */
function stackAt(x: number, wide: Columns, narrow: Columns, height: number): number[] {
  if (narrow.sum(x) === 0) return [];
  // However short, a spell shows if it breaks a long one.
  if (wide.sum(x) > 0.75)
    return [RUNNING, PREEMPTED, BLOCKED].map((state) => (narrow.at(x, state) > 0 ? NOTCH : 0));
  const share = (state: number) =>
    (wide.at(x, state) + narrow.at(x, state)) / (wide.sum(x) + narrow.sum(x));
  const upTo = (part: number) => Math.max(Math.round(height * part), Number(share(RUNNING) > 0));
  const [first, second] = [upTo(share(RUNNING)), upTo(share(RUNNING) + share(PREEMPTED))];
  return [first, second - first, upTo(1 - share(UNKNOWN)) - second];
}

export function paintStates(picture: Picture, track: Track, top: number, bottom: number): void {
  const { surface, scale, palette, store } = picture;
  const cells = picture.reader.allItems(track);
  for (const cell of cells) {
    const [left, right] = [scale.x(cell.startNs), scale.x(endOf(cell, store))];
    if (right - left < WIDE) continue;
    if (cell.number === UNKNOWN) surface.hatch(palette.muted, left, top, right, bottom, 0.7);
    else
      surface.fill(
        stateColor(picture, cell.number),
        left,
        top,
        right,
        bottom,
        STRENGTHS[cell.number],
      );
  }

  const width = Math.ceil(surface.width);
  const [wide, narrow] = [new Columns(width), new Columns(width)];
  spread(picture, cells, wide, narrow);
  let run = { left: 0, heights: [] as number[] };
  for (let x = 0; x <= width; x++) {
    // Spells may reach a little beyond the bucket that they are counted in.
    const isEmpty = narrow.sum(x) === 0 && wide.sum(x) < 0.5;
    const isNear = (step: number) => narrow.sum(x + step) + narrow.sum(x + 2 * step) > 0;
    if (isEmpty && isNear(-1) && isNear(1)) continue;
    const heights = stackAt(x, wide, narrow, bottom - top);
    if (heights.length === run.heights.length && heights.every((h, i) => h === run.heights[i]))
      continue;
    let foot = bottom;
    for (const [place, part] of run.heights.entries()) {
      const [state, head] = [place + RUNNING, Math.max(foot - part, top)];
      if (head >= foot) continue;
      if (state === BLOCKED) surface.fill(palette.surface, run.left, head, x, foot);
      surface.fill(stateColor(picture, state), run.left, head, x, foot, STRENGTHS[state]);
      foot = head;
    }
    run = { left: x, heights };
  }
}
