// A lane of zones, or of items that last. The longest in each bucket is drawn at its true place,
// and the rest as a wash whose strength is how busy they kept the bucket.
import { textColorOn, zoneColor } from "../colors";
import { formatDuration } from "../format";
import type { Track } from "../types";
import { type Cell, Flag } from "./cells";
import { budgetColor, endOf, frameName, type Picture } from "./picture";
import { threadName } from "./tree";

/** How a kind of lane shows its cells. */
export interface Look {
  color(cell: Cell): string;
  text(cell: Cell): string;
  /** Absent unless there is a search, and it applies to this kind. */
  matches?(cell: Cell): boolean;
}

const TEXT_MARGIN = 4;
const NARROWEST_LABELLED = 22;
/** The strength of what a search does not match. */
const DIMMED = 0.3;
/** Few enough that neighbouring buckets mostly merge into one even stretch. */
const WASH_LEVELS = 6;
/** In a crowd, a zone is picked out if it is this many times as long as any near it. */
const OUTSTANDING = 3;

export function zoneLook({ store }: Picture): Look {
  const sought = store.find.toLowerCase();
  return {
    color: ({ label }) => zoneColor(label.name, store.theme, label.color),
    text: ({ label }) => label.name,
    matches: sought ? ({ label }) => label.name.toLowerCase().includes(sought) : undefined,
  };
}

export function trackLook(picture: Picture, track: Track): Look {
  const { tree, store, palette } = picture;
  const name = (thread: number) => threadName(tree, thread);
  const colorOf = (thread: number) => zoneColor(name(thread), store.theme);
  switch (track.kind) {
    case "frames":
      return {
        color: ({ durationNs }) =>
          durationNs > store.budgetNs ? budgetColor(picture, durationNs) : palette.border,
        text: ({ number }) => frameName(track, number),
      };
    case "fibers":
      return { color: ({ other }) => colorOf(other), text: ({ other }) => name(other) };
    case "holds":
      return {
        color: ({ thread }) => colorOf(thread),
        text: ({ thread, label }) => name(thread) + (label.name ? ` in ${label.name}` : ""),
      };
    case "waits":
      return {
        color: () => palette.warning,
        text: ({ thread, other }) => `${name(thread)} waits${other ? ` for ${name(other)}` : ""}`,
      };
    default:
      return zoneLook(picture);
  }
}

export function paintSpans(
  picture: Picture,
  cells: Cell[],
  look: Look,
  top: number,
  bottom: number,
): void {
  const { surface, scale, palette } = picture;
  paintWash(picture, cells, look, top, bottom);
  // Slivers on the same device pixel would only hide each other, or add up to a false strength.
  let drawnTo = Number.NEGATIVE_INFINITY;
  for (const [place, cell] of cells.entries()) {
    const left = scale.x(cell.startNs);
    const right = scale.x(endOf(cell, picture.store));
    const matches = look.matches?.(cell);
    const alpha = matches === false ? DIMMED : 1;
    if (right - left >= 3) {
      paintBox(picture, cell, look, left, top, right, bottom);
    } else if (matches) {
      surface.fill(palette.accent, left, top, Math.max(right, left + 1), bottom);
    } else if (standsOut(cells, place)) {
      surface.fill(look.color(cell), left, top, Math.max(right, left + 1.5), bottom, alpha);
      // The zones' colours are pale, to carry text, and a thin line of one is easily missed.
      surface.fill(palette.text, left, top, Math.max(right, left + 1.5), bottom, 0.3 * alpha);
    } else if (left >= drawnTo && (cell.count === 1 || right - left >= 1)) {
      surface.fill(look.color(cell), left, top, right, bottom, alpha);
    } else {
      continue;
    }
    drawnTo = left + surface.pixel;
  }
}

/** Whether nothing within a few buckets, nor the rest of its own, comes close to its length. */
function standsOut(cells: Cell[], place: number): boolean {
  const cell = cells[place];
  if (!cell) return false;
  const limitNs = cell.durationNs / OUTSTANDING;
  if (cell.count > 1 && (cell.busyNs - cell.durationNs) / (cell.count - 1) > limitNs) return false;
  for (let near = place - 4; near <= place + 4; near++) {
    const other = cells[near];
    if (!other || other === cell || other.durationNs < limitNs) continue;
    if (Math.abs(other.bucketStartNs - cell.bucketStartNs) <= 4 * cell.bucketNs) return false;
  }
  return true;
}

function paintWash(picture: Picture, cells: Cell[], look: Look, top: number, bottom: number): void {
  const { surface, scale, palette } = picture;
  const crowded = cells.filter((cell) => cell.count > 1);
  // A bucket only tells the name of its longest, which among several names is as good as random.
  // So a wash has a colour only if nearly the whole lane agrees on it.
  const common = commonest(crowded, look);
  const color = common ? look.color(common) : palette.neutral;
  const strength = look.matches && !(common && look.matches(common)) ? DIMMED : 1;
  let run = { left: 0, right: 0, level: -1 };
  const flush = () => {
    if (run.level < 0) return;
    const alpha = (0.3 + (0.6 * run.level) / WASH_LEVELS) * strength;
    surface.fill(color, run.left, top + 2, run.right, bottom - 2, alpha);
  };
  let previousEndNs = 0;
  for (const cell of cells) {
    const fromNs = Math.max(cell.bucketStartNs, previousEndNs);
    const bucketEndNs = cell.bucketStartNs + cell.bucketNs;
    previousEndNs = cell.startNs + cell.durationNs;
    if (cell.count < 2) continue;
    // If the longest runs past the bucket, the others all came before it.
    const overruns = previousEndNs > bucketEndNs;
    const toNs = overruns ? cell.startNs : bucketEndNs;
    const busyNs = cell.busyNs - (overruns ? cell.durationNs : 0);
    const level = Math.round(Math.min(busyNs / Math.max(toNs - fromNs, 1), 1) * WASH_LEVELS);
    const [left, right] = [scale.x(Math.min(fromNs, toNs)), scale.x(toNs)];
    if (level === run.level && left <= run.right) {
      run.right = right;
    } else {
      flush();
      run = { left, right, level };
    }
  }
  flush();
}

/** A cell whose colour at least four in five of an even sample have. */
function commonest(cells: Cell[], look: Look): Cell | undefined {
  const stride = Math.ceil(cells.length / 32);
  const sample = cells.filter((_, place) => place % stride === 0);
  const colors = sample.map((cell) => look.color(cell));
  const share = (color?: string) => colors.filter((one) => one === color).length / colors.length;
  return sample.find((_, place) => share(colors[place]) >= 0.8);
}

function paintBox(
  picture: Picture,
  cell: Cell,
  look: Look,
  left: number,
  top: number,
  end: number,
  bottom: number,
): void {
  const { surface, palette } = picture;
  const color = look.color(cell);
  const matches = look.matches?.(cell);
  const right = end - surface.pixel;
  const alpha = matches === false ? DIMMED : 1;
  surface.fill(color, left, top, right, bottom, alpha);
  if (cell.flags & (Flag.unfinished | Flag.broken | Flag.givenUp)) {
    const warning = cell.flags & Flag.unfinished ? palette.danger : palette.muted;
    surface.hatch(palette.surface, left, top, right, bottom, 0.45);
    surface.fill(warning, Math.max(right - 3, left), top, right, bottom);
  } else if (cell.flags & Flag.open) {
    // It fades, since its end is not yet known.
    for (let step = 1; step <= 5 && right - 4 * step > left; step++)
      surface.fill(palette.surface, right - 4 * step, top, right, bottom, 0.25);
  }
  if (matches) surface.outline(palette.accent, left, top, right, bottom, 1.5);

  // A label stays in sight for as long as any of its box is.
  const x = Math.max(left, 0) + TEXT_MARGIN;
  const room = Math.min(right, surface.width) - TEXT_MARGIN / 2 - x;
  if (room < NARROWEST_LABELLED - 2 * TEXT_MARGIN) return;
  const ink = matches === false ? palette.muted : textColorOn(color);
  const whole = look.text(cell);
  const text = surface.fit(whole, room);
  const middle = (top + bottom) / 2;
  surface.text(ink, text, x, middle);
  if (text !== whole) return;
  const duration = formatDuration(endOf(cell, picture.store) - cell.startNs);
  const offset = surface.measure(text) + 7;
  if (offset + surface.measure(duration) <= room)
    surface.text(ink, duration, x + offset, middle, 0.78);
}
