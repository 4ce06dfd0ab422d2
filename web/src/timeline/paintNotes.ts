// The thin lane above a thread's zones: its waits for locks, its messages and instants, and what
// went wrong. Stalls and gaps also shade the whole row, since they change what its zones mean.
import { zoneColor } from "../colors";
import type { Track } from "../types";
import type { Cell } from "./cells";
import { trackLook } from "./looks";
import { paintSpans } from "./paintSpans";
import { EDGES, endOf, type Picture, Problem } from "./picture";
import type { Reader } from "./reader";
import type { Strip } from "./rows";
import type { Shade } from "./shades";

const WARNING = 4;
/** Marks closer than this are drawn as lines, since their shapes would run together. */
const MARK_WIDTH = 8;
const MOST_SHADED = 16;
const LABELLED_WIDTH = 60;

const waitsByThread = new WeakMap<Reader, Map<Track, Map<number, Cell[]>>>();

/** A thread's waits for one lock. The lock's lanes are read once a picture, not once a thread. */
export function waitsOf(reader: Reader, track: Track, thread: number): Cell[] {
  const tracks = waitsByThread.get(reader) ?? new Map<Track, Map<number, Cell[]>>();
  waitsByThread.set(reader, tracks);
  let threads = tracks.get(track);
  if (!threads) {
    threads = new Map();
    tracks.set(track, threads);
    for (const cell of reader.allItems(track)) {
      const cells = threads.get(cell.thread);
      if (cells) cells.push(cell);
      else threads.set(cell.thread, [cell]);
    }
  }
  return threads.get(thread) ?? [];
}

export function paintNotes(picture: Picture, { band, top, height }: Strip): void {
  if (band.kind !== "notes") return;
  const { reader } = picture;
  for (const track of band.waits) {
    // Only a bucket's longest is known to be this thread's.
    const cells = waitsOf(reader, track, band.thread).map((cell) => ({ ...cell, count: 1 }));
    paintSpans(picture, cells, trackLook(picture, track), top + height - 5, top + height - 1);
  }
  for (const track of band.tracks)
    if (track.kind === "marks") paintMarks(picture, reader.allItems(track), top, height);
}

function markColor({ palette, store }: Picture, { number, label }: Cell): string {
  if (label.color) return zoneColor(label.name, store.theme, label.color);
  if (number >= WARNING) return number === WARNING ? palette.warning : palette.danger;
  return number === 1 || number === 2 ? palette.neutral : palette.accent;
}

/** Instants are diamonds and messages point down. Warnings and errors are drawn last, on top. */
function paintMarks(picture: Picture, cells: Cell[], top: number, height: number): void {
  const { surface, scale } = picture;
  const { context } = surface;
  const bottom = top + height - 2;
  const places = cells.map((cell) => scale.x(cell.startNs));
  for (const serious of [false, true]) {
    for (const [place, cell] of cells.entries()) {
      if (cell.number >= WARNING !== serious) continue;
      const x = surface.snap(places[place] ?? 0);
      const color = markColor(picture, cell);
      const isCrowded = [place - 1, place + 1].some(
        (near) =>
          Math.abs((places[near] ?? Number.POSITIVE_INFINITY) - x) < MARK_WIDTH &&
          (!serious || (cells[near]?.number ?? 0) >= cell.number),
      );
      if (isCrowded) {
        const left = cell.count > 1 ? scale.x(cell.bucketStartNs) : x;
        const right = cell.count > 1 ? scale.x(cell.bucketStartNs + cell.bucketNs) : x + 1;
        surface.fill(color, left, bottom - 5, right, bottom, serious ? 1 : 0.55);
        continue;
      }
      context.beginPath();
      context.moveTo(x, bottom);
      if (cell.number === 0) {
        context.lineTo(x - 4, bottom - 4.5);
        context.lineTo(x, bottom - 9);
        context.lineTo(x + 4, bottom - 4.5);
      } else {
        context.lineTo(x - 4, bottom - 8);
        context.lineTo(x + 4, bottom - 8);
      }
      surface.paint(color);
    }
  }
}

/** A recorder that cannot keep up stalls all the time, and shading each stall would hide the zones. */
export function shadesRow({ scale }: Picture, cell: Cell, inSight: number): boolean {
  if (cell.number !== Problem.stall) return true;
  return cell.durationNs * scale.pixelsPerNs >= (inSight > MOST_SHADED ? LABELLED_WIDTH : 3);
}

export function paintProblems(picture: Picture, { track, top, bottom, laneTop }: Shade): void {
  const { surface, scale, palette } = picture;
  const cells = picture.reader.allItems(track);
  const stalls = cells.filter(({ number }) => number === Problem.stall);
  const look = { color: () => palette.warning, text: () => "" };
  paintSpans(picture, stalls, look, laneTop + 1, laneTop + 5);

  let lastSign = Number.NEGATIVE_INFINITY;
  for (const cell of cells.filter((one) => shadesRow(picture, one, cells.length))) {
    const left = scale.x(cell.startNs);
    const right = Math.max(scale.x(endOf(cell, picture.store)), left + 1);
    if (cell.number === Problem.gap && EDGES.has(cell.label.name)) {
      surface.fill(palette.muted, left - 1, top, left + 1, bottom);
      continue;
    }
    const isStall = cell.number === Problem.stall;
    const color = isStall ? palette.warning : palette.danger;
    if (right - left >= 3) {
      surface.fill(color, left, top, right, bottom, 0.12);
      surface.hatch(color, left, top, right, bottom, 0.55);
    } else {
      surface.fill(
        color,
        left,
        top,
        right,
        cells.length > MOST_SHADED ? laneTop + 11 : bottom,
        0.55,
      );
    }
    if (right - left >= LABELLED_WIDTH) {
      const x = Math.max(left, 0) + 5;
      const text = surface.fit(isStall ? "Stalled" : "Events lost", right - x);
      if (text) surface.tag(palette.text, palette.surface, text, x, laneTop + 6);
    } else if (!isStall && Math.abs(left - lastSign) > 12) {
      lastSign = left;
      const x = surface.snap(left) + 0.5;
      surface.dot(color, x, laneTop + 5.5, 5.5);
      surface.fill(palette.surface, x - 0.75, laneTop + 2, x + 0.75, laneTop + 6.5);
      surface.fill(palette.surface, x - 0.75, laneTop + 7.5, x + 0.75, laneTop + 9);
    }
  }
}
