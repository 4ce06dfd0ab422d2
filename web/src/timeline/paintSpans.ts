// A lane of zones, or of items that last. The longest in each bucket is drawn at its true place,
// over a wash for the rest.
import { textColorOn } from "../colors";
import { formatDuration } from "../format";
import { type Cell, Fate, Flag, fateOf } from "./cells";
import { DIMMED, deepened, type Look } from "./looks";
import { FEW, paintWash } from "./paintWash";
import { endOf, type Picture } from "./picture";

const TEXT_MARGIN = 4;
const OPEN_EDGE = 6;
const LEAST_TEXT_WIDTH = 14;
const LEAST_TEXT_HEIGHT = 12;
/** In a crowd, a zone is picked out if it is this many times as long as any near it. */
const OUTSTANDING = 3;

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
  for (let place = 0; place < cells.length; place++) {
    const cell = cells[place];
    if (!cell) continue;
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

/** Torn off, since the zone goes on to the left. */
function paintOpenEdge(
  { surface, palette }: Picture,
  left: number,
  top: number,
  right: number,
  bottom: number,
): void {
  if (left < -OPEN_EDGE) return;
  const { context } = surface;
  const depth = Math.min(OPEN_EDGE, (right - left) / 2);
  context.beginPath();
  context.moveTo(left - 0.5, top);
  for (let step = 0; step <= 4; step++)
    context.lineTo(step % 2 ? left : left + depth, top + ((bottom - top) * step) / 4);
  context.lineTo(left - 0.5, bottom);
  surface.paint(palette.surface);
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
  const fate = fateOf(cell);
  if (fate === Fate.beganBefore) {
    paintOpenEdge(picture, left, top, right, bottom);
  } else if (fate !== Fate.finished || cell.flags & Flag.givenUp) {
    const warning = fate === Fate.unfinished ? palette.danger : palette.muted;
    surface.hatch(palette.surface, left, top, right, bottom, 0.45);
    surface.fill(warning, Math.max(right - 3, left), top, right, bottom);
  } else if (cell.flags & Flag.open) {
    // It fades, since its end is not yet known.
    for (let step = 1; step <= 5 && right - 4 * step > left; step++)
      surface.fill(palette.surface, right - 4 * step, top, right, bottom, 0.25);
  }
  if (matches) surface.outline(palette.accent, left, top, right, bottom, 1.5);

  // A label stays in sight for as long as any of its box is.
  const x = Math.max(left + (fate === Fate.beganBefore ? OPEN_EDGE : 0), 0) + TEXT_MARGIN;
  const room = Math.min(right, surface.width) - TEXT_MARGIN / 2 - x;
  if (room < LEAST_TEXT_WIDTH || bottom - top < LEAST_TEXT_HEIGHT) return;
  const ink = matches === false ? palette.muted : textColorOn(color);
  const whole = look.text(cell);
  const text = surface.fit(whole, room);
  const middle = (top + bottom) / 2;
  const duration =
    (fate === Fate.beganBefore ? "≥ " : "") +
    formatDuration(endOf(cell, picture.store) - cell.startNs);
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
