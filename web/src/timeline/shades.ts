// What lies across the lanes of a row: its problems, and the stretches whose events were not kept.
import type { Track } from "../types";
import { endOf, type Picture } from "./picture";
import { bandTop, type Pane, type Row } from "./rows";

/** Heights are on the canvas. Signs go in the lane at `laneTop`. */
export interface Shade {
  track: Track;
  top: number;
  bottom: number;
  laneTop: number;
}

const LABELLED_WIDTH = 90;

/** A folded process also has those of the threads that it shows, each across its own lanes. */
export function shadesOf({ tree }: Picture, pane: Pane, row: Row): Shade[] {
  const { node } = row;
  const [top, bottom] = [pane.y(row), pane.y(row) + row.height - 1];
  const notes = row.bands.find(({ kind }) => kind === "notes");
  const laneTop = top + (notes ? bandTop(row, notes) : 1);
  const tracksOf = (thread: number) => tree.shades.get(`${node.process} ${thread}`) ?? [];
  const tracks = [
    ...(node.thread ? tracksOf(node.thread) : []),
    ...tracksOf(0).filter(({ kind }) => kind === "absences" || node.kind === "process"),
    ...((node.kind === "process" && row.folded && tree.crashes.get(node.process)) || []),
  ];
  const shades = tracks.map((track) => ({ track, top, bottom, laneTop }));
  for (const band of node.kind === "process" ? row.bands : []) {
    if (band.kind !== "zones") continue;
    const from = top + bandTop(row, band);
    const place = { top: from, bottom: from + band.lanes * band.laneHeight - 1, laneTop: from };
    shades.push(
      ...tracksOf(band.thread)
        .filter(({ kind }) => kind !== "crashes")
        .map((track) => ({ track, ...place })),
    );
  }
  return shades;
}

/** Nothing went wrong there, so it is drawn quietly. */
export function paintAbsences(picture: Picture, { track, top, bottom }: Shade): void {
  const { surface, scale, palette } = picture;
  for (const cell of picture.reader.allItems(track)) {
    const left = Math.max(scale.x(cell.startNs), 0);
    const right = Math.min(scale.x(endOf(cell, picture.store)), surface.width);
    surface.fill(palette.bar, left, top, right, bottom);
    surface.hatch(palette.borderStrong, left, top, right, bottom, 0.45);
    const middle = (top + Math.min(bottom, top + 23)) / 2;
    if (right - left >= LABELLED_WIDTH && bottom - top >= 12)
      surface.tag(palette.muted, palette.bar, "Not kept", right - 58, middle);
  }
}
