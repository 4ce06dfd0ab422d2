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
  /** Whether the duration says more than the text, when there is room for only one. */
  prefersDuration?: boolean;
  /** Absent unless there is a search, and it applies to this kind. */
  matches?(cell: Cell): boolean;
}

const TEXT_MARGIN = 4;
const LEAST_TEXT_WIDTH = 14;
const LEAST_TEXT_HEIGHT = 12;
/** The strength of what a search does not match. */
const DIMMED = 0.3;
/** Few enough that neighbouring buckets mostly merge into one even stretch. */
const WASH_LEVELS = 6;
/** In a crowd, a zone is picked out if it is this many times as long as any near it. */
const OUTSTANDING = 3;
const FEW = 8;

const deepColors = new Map<string, string>();

/**
 * Further from the background. Zones' colours are close to it so as to carry text, and a thin line
 * or a wash of one would be easily missed.
 */
function deepened({ store }: Picture, color: string, strength: 1 | 2): string {
  const key = `${color}${store.theme}${strength}`;
  let deep = deepColors.get(key);
  if (!deep) {
    const rgb = Number.parseInt(color.slice(1), 16);
    const parts = [16, 8, 0].map((shift) => (rgb >> shift) & 255);
    const isLight = store.theme === "light";
    const away = parts.map((part) => (isLight ? 255 - part : part));
    const gain = Math.min(1 + (isLight ? 0.6 : 0.35) * strength, 255 / Math.max(...away, 1));
    deep = `rgb(${away.map((part) => Math.round(isLight ? 255 - part * gain : part * gain)).join()})`;
    // Programs may give any number of colours of their own.
    if (deepColors.size > 4096) deepColors.clear();
    deepColors.set(key, deep);
  }
  return deep;
}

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
        prefersDuration: true,
      };
    case "fibers":
      return { color: ({ other }) => colorOf(other), text: ({ other }) => `runs ${name(other)}` };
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
    if (right - left >= (matches ? 8 : 3)) {
      paintBox(picture, cell, look, left, top, right, bottom);
    } else if (matches) {
      surface.fill(palette.accent, left, top, Math.max(right - surface.pixel, left + 1), bottom);
    } else if (standsOut(cells, place)) {
      const color = deepened(picture, look.color(cell), 2);
      surface.fill(
        color,
        left,
        top,
        Math.max(right, left + (cell.count > 1 ? 2 : 1.5)),
        bottom,
        alpha,
      );
    } else if (left >= drawnTo && (cell.count <= FEW || right - left >= 1)) {
      const color = right - left < 1.5 ? deepened(picture, look.color(cell), 1) : look.color(cell);
      surface.fill(color, left, top, right, bottom, alpha);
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
  const color = deepened(picture, common ? look.color(common) : palette.neutral, 1);
  const strength = look.matches && !(common && look.matches(common)) ? DIMMED : 1;
  let run = { left: 0, right: 0, level: -1 };
  const flush = () => {
    if (run.level < 0) return;
    const alpha = (0.25 + (0.5 * run.level) / WASH_LEVELS) * strength;
    surface.fill(color, run.left, top + 2, run.right, bottom - 2, alpha);
  };
  for (const [place, cell] of cells.entries()) {
    if (cell.count < 2) continue;
    const { fromNs, toNs, busyNs } = crowdOf(cell, cells[place - 1], cells[place + 1]);
    const left = scale.x(fromNs);
    const right = Math.max(scale.x(toNs), left + 1);
    const level = Math.round(
      Math.min((busyNs * scale.pixelsPerNs) / (right - left), 1) * WASH_LEVELS,
    );
    if (level === run.level && left <= run.right) {
      run.right = right;
    } else {
      flush();
      run = { left, right, level };
    }
  }
  flush();
}

/**
 * Where a bucket's zones are, as near as can be told. If they are few, or beside an empty bucket,
 * they are taken to be close to the longest, so that a burst is not smeared out beyond its parent.
 */
function crowdOf(cell: Cell, before: Cell | undefined, after: Cell | undefined) {
  const { startNs, durationNs, bucketStartNs, bucketNs } = cell;
  const bucketEndNs = bucketStartNs + bucketNs;
  const restNs = cell.busyNs - durationNs;
  const beforeEndNs = before ? before.startNs + before.durationNs : Number.NEGATIVE_INFINITY;
  const isSpread = cell.count > FEW || cell.busyNs > bucketNs / 2;
  const isPreceded = isSpread && beforeEndNs >= bucketStartNs - bucketNs;
  const earliestNs = isPreceded ? beforeEndNs : Math.max(startNs - restNs, beforeEndNs);
  const fromNs = Math.min(Math.max(bucketStartNs, earliestNs), startNs);
  // If the longest runs past the bucket, the others all came before it.
  if (startNs + durationNs > bucketEndNs) return { fromNs, toNs: startNs, busyNs: restNs };
  const isFollowed = isSpread && after !== undefined && after.bucketStartNs <= bucketEndNs;
  const toNs = isFollowed ? bucketEndNs : Math.min(startNs + cell.busyNs, bucketEndNs);
  return { fromNs, toNs, busyNs: cell.busyNs };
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
  if (room < LEAST_TEXT_WIDTH || bottom - top < LEAST_TEXT_HEIGHT) return;
  const ink = matches === false ? palette.muted : textColorOn(color);
  const whole = look.text(cell);
  const text = surface.fit(whole, room);
  const middle = (top + bottom) / 2;
  const duration = formatDuration(endOf(cell, picture.store) - cell.startNs);
  const offset = surface.measure(text) + 7;
  const spare = room - surface.measure(duration);
  if (text === whole && offset <= spare) {
    surface.text(ink, text, x, middle);
    surface.text(ink, duration, x + offset, middle, 0.82);
  } else if (!look.prefersDuration) {
    surface.text(ink, text, x, middle);
  } else if (spare >= 0) {
    surface.text(ink, duration, x, middle);
  }
}
