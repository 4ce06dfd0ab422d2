// What is at a point of the picture. It reads the same tiles as the painters, so it finds exactly
// what they drew.
import type { Zone } from "../store";
import type { Track } from "../types";
import { type Cell, lastUpTo, type Sample } from "./cells";
import type { Arrow } from "./flows";
import { lifetimesIn } from "./lifetimes";
import { flagOf } from "./paintCrashes";
import { shadesRow, waitsOf } from "./paintNotes";
import { sharesAt } from "./paintStates";
import { holdsValue } from "./paintValues";
import { endOf, type Picture } from "./picture";
import type { Pane, Strip } from "./rows";
import { shadesOf } from "./shades";

export type Hit =
  | { kind: "zone"; cell: Cell; zone: Zone; strip: Strip }
  | { kind: "item"; cell: Cell; track: Track; strip?: Strip; shares?: number[] }
  | { kind: "process"; cell: Cell; strip: Strip }
  | { kind: "value"; sample: Sample; track: Track; strip: Strip };

/** How far from a sliver or a mark the pointer may be. */
const REACH = 4;

/**
 * The cell at `x`. What is wide enough to aim at must be hit; among slivers, the one within reach
 * that has the most merit is taken, or the nearest of equals.
 */
export function cellAt(
  { scale, store }: Picture,
  cells: Cell[],
  x: number,
  reach = REACH,
  merit = (cell: Cell) => cell.durationNs,
): Cell | undefined {
  let best: { cell: Cell; distance: number } | undefined;
  for (const cell of cells) {
    const left = scale.x(cell.startNs);
    const right = scale.x(endOf(cell, store));
    const distance = Math.max(left - x, x - right, 0);
    const isWide = right - left >= 2 * reach;
    if (distance > (isWide ? 0 : reach)) continue;
    if (!best || (merit(cell) - merit(best.cell) || best.distance - distance) > 0)
      best = { cell, distance };
  }
  return best?.cell;
}

export function hitAt(
  picture: Picture,
  pane: Pane,
  arrows: Arrow[],
  x: number,
  y: number,
): Hit | null {
  const arrow = arrows.find(({ ends }) => ends.some((end) => Math.hypot(end.x - x, end.y - y) < 4));
  if (arrow) return { kind: "item", cell: arrow.cell, track: arrow.track };
  const [strip] = pane.stripsIn(y, y + 1e-3);
  return (strip && hitIn(picture, strip, x)) ?? shadeAt(picture, pane, x, y);
}

/** A problem or an absence that lies across the row, even a folded one. */
function shadeAt(picture: Picture, pane: Pane, x: number, y: number): Hit | null {
  const shades = pane.rowsIn(y, y + 1e-3).flatMap((row) => shadesOf(picture, pane, row));
  for (const { track, top, bottom } of shades.reverse()) {
    const cells = y >= top && y <= bottom + 1 ? picture.reader.allItems(track) : [];
    const shown = cells.filter(
      (one) => track.kind === "absences" || shadesRow(picture, one, cells.length),
    );
    const cell = cellAt(picture, shown, x);
    if (cell) return { kind: "item", cell, track };
  }
  return null;
}

function crashIn(picture: Picture, tracks: Track[], x: number): Hit | null {
  for (const track of tracks.filter(({ kind }) => kind === "crashes")) {
    const cell = picture.reader.allItems(track).find((one) => {
      const [left, right] = flagOf(picture, one);
      return x >= left && x <= right + REACH;
    });
    if (cell) return { kind: "item", cell, track };
  }
  return null;
}

/** The nearest, which in a box of several may be half a period away. */
function sampleIn(picture: Picture, track: Track, strip: Strip, x: number): Hit | null {
  const { reader, scale } = picture;
  const cells = reader.stackSamples(track.id);
  const periodNs = track.counter === "time" ? (cells[0]?.number ?? 0) : 0;
  const cell = cellAt(picture, cells, x, Math.max(0.75 * periodNs * scale.pixelsPerNs, REACH));
  const isThere = strip.band.kind === "samples" || cell?.label.calls?.[strip.lane] !== undefined;
  return cell && isThere ? { kind: "item", cell, track, strip } : null;
}

/** A spell too narrow to aim at comes with the shares of the states around it. */
function spellIn(picture: Picture, track: Track, strip: Strip, x: number): Hit | null {
  const cell = cellAt(picture, picture.reader.allItems(track), x);
  if (!cell) return null;
  const isNarrow = cell.durationNs * picture.scale.pixelsPerNs < 2 * REACH;
  const shares = isNarrow ? sharesAt(picture, track, x, 2 * REACH) : undefined;
  return { kind: "item", cell, track, strip, shares };
}

function itemIn(picture: Picture, tracks: Track[], x: number): Hit | null {
  for (const track of tracks) {
    const cells = picture.reader.allItems(track);
    const cell = cellAt(picture, cells, x, REACH + 2, ({ number }) => number);
    if (cell) return { kind: "item", cell, track };
  }
  return null;
}

function hitIn(picture: Picture, strip: Strip, x: number): Hit | null {
  const { reader, store, scale } = picture;
  const { band, lane } = strip;
  switch (band.kind) {
    case "zones": {
      const cell = cellAt(picture, reader.zones(band.thread, lane), x);
      if (!cell) return null;
      const durationNs = endOf(cell, store) - cell.startNs;
      const zone = { thread: band.thread, depth: lane, startNs: cell.startNs, durationNs };
      return { kind: "zone", cell, zone, strip };
    }
    case "lifetimes": {
      const cell = cellAt(picture, lifetimesIn(picture.tree.lifetimes[lane], scale), x);
      return cell ? { kind: "process", cell, strip } : null;
    }
    case "spans": {
      const cell = cellAt(picture, reader.items(band.track.id, lane), x);
      return cell ? { kind: "item", cell, track: band.track, strip } : null;
    }
    case "calls":
    case "samples":
      return sampleIn(picture, band.track, strip, x);
    case "states":
      return spellIn(picture, band.track, strip, x);
    case "values": {
      const samples = reader.samples(band.track.id);
      const place = lastUpTo(samples, scale.time(x));
      const [before, after] = [samples[place], samples[place + 1]];
      const away = (sample?: Sample) =>
        sample ? Math.abs(scale.x(sample.startNs) - x) : Number.POSITIVE_INFINITY;
      const takesAfter = away(after) < (holdsValue(band.track) ? REACH : away(before));
      const sample = takesAfter ? after : before;
      return sample ? { kind: "value", sample, track: band.track, strip } : null;
    }
    case "notes": {
      const note = crashIn(picture, band.tracks, x) ?? itemIn(picture, band.tracks, x);
      if (note) return note;
      for (const track of band.waits) {
        const cell = cellAt(picture, waitsOf(reader, track, band.thread), x);
        if (cell) return { kind: "item", cell, track };
      }
      return null;
    }
  }
}
