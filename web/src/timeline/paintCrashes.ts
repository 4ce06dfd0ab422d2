// A crash: a line across its thread's row, and a flag with the signal's name.
import type { Cell } from "./cells";
import type { Picture } from "./picture";
import type { Shade } from "./shades";

const PADDING = 6;
const HEIGHT = 13;

function textOf({ label }: Cell): string {
  return `Crash: ${label.name}`;
}

/** It flies to the left, since most crashes end the trace. */
export function flagOf({ surface, scale }: Picture, cell: Cell): [left: number, right: number] {
  const x = scale.x(cell.startNs);
  const width = surface.measure(textOf(cell)) + 2 * PADDING;
  return x >= 0 && x < width ? [x, x + width] : [x - width, x];
}

export function paintCrashes(picture: Picture, { track, top, bottom, laneTop }: Shade): void {
  const { surface, scale, palette } = picture;
  let drawnTo = Number.NEGATIVE_INFINITY;
  for (const cell of picture.reader.allItems(track)) {
    const x = scale.x(cell.startNs);
    const [left, right] = flagOf(picture, cell);
    surface.fill(palette.dangerText, x - 1, top, x + 1, bottom);
    if (left < drawnTo) continue;
    drawnTo = right;
    surface.fill(palette.dangerText, left, laneTop - 1, right, laneTop - 1 + HEIGHT);
    surface.text(palette.surface, textOf(cell), left + PADDING, laneTop - 1 + HEIGHT / 2);
  }
}
