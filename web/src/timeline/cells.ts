// What tiles hold (docs/routes-timeline.md), and the reading of one row across several tiles.

export interface Label {
  name: string;
  function: string;
  file: string;
  line: number;
  color: number;
  text?: string;
  has_stack?: boolean;
  /** Of a sample: the functions of its outermost frames, from the outside in. */
  calls?: string[];
}

export const Flag = { open: 4, shared: 8, givenUp: 16 } as const;
/** What the two lowest bits of the flags say. */
export const Fate = { finished: 0, unfinished: 1, broken: 2, beganBefore: 3 } as const;

export function fateOf({ flags }: Cell): number {
  return flags & 3;
}

/** A bucket of zones or items. All but `count` and `busyNs` describe the longest. */
export interface Cell {
  count: number;
  busyNs: number;
  startNs: number;
  durationNs: number;
  bucketStartNs: number;
  bucketNs: number;
  label: Label;
  flags: number;
  thread: number;
  other: number;
  number: number;
}

/** A bucket of values. `startNs` is the time of the last. */
export interface Sample {
  count: number;
  startNs: number;
  bucketStartNs: number;
  bucketNs: number;
  last: number | null;
  min: number | null;
  max: number | null;
}

export const BUCKETS = 256;
export const MAX_SHIFT = 48;
export const ZONE_FIELDS = 6;
export const ITEM_FIELDS = 9;
const SAMPLE_FIELDS = 5;
const NO_LABEL: Label = { name: "", function: "", file: "", line: 0, color: 0 };

export function tileNs(shift: number): number {
  return BUCKETS * 2 ** shift;
}

/** The shift that makes a bucket 2 to 4 pixels wide. */
export function shiftFor(pixelsPerNs: number): number {
  return Math.min(Math.max(Math.ceil(Math.log2(2 / pixelsPerNs)), 0), MAX_SHIFT);
}

type Numbers = readonly (number | null)[];

/** One row of a tile. Most are never scrolled to, so they stay flat until they are first read. */
export class TileRow {
  private decodedCells?: Cell[];
  private decodedSamples?: Sample[];

  constructor(
    private readonly numbers: Numbers,
    private readonly labels: readonly Label[],
    private readonly startNs: number,
    private readonly bucketNs: number,
  ) {}

  cells(fields: number): Cell[] {
    if (this.decodedCells) return this.decodedCells;
    const { numbers, bucketNs } = this;
    const cells: Cell[] = [];
    for (let at = 0; at + fields <= numbers.length; at += fields) {
      const field = (place: number) => (place < fields ? (numbers[at + place] ?? 0) : 0);
      cells.push({
        count: field(0),
        busyNs: field(1),
        startNs: this.startNs + field(2),
        durationNs: field(3),
        bucketStartNs: this.bucketOf(field(2)),
        bucketNs,
        label: this.labels[field(4)] ?? NO_LABEL,
        flags: field(5),
        thread: field(6),
        other: field(7),
        number: field(8),
      });
    }
    this.decodedCells = cells;
    return cells;
  }

  samples(): Sample[] {
    if (this.decodedSamples) return this.decodedSamples;
    const { numbers } = this;
    const samples: Sample[] = [];
    for (let at = 0; at + SAMPLE_FIELDS <= numbers.length; at += SAMPLE_FIELDS) {
      samples.push({
        count: numbers[at] ?? 0,
        startNs: this.startNs + (numbers[at + 1] ?? 0),
        bucketStartNs: this.bucketOf(numbers[at + 1] ?? 0),
        bucketNs: this.bucketNs,
        last: numbers[at + 2] ?? null,
        min: numbers[at + 3] ?? null,
        max: numbers[at + 4] ?? null,
      });
    }
    this.decodedSamples = samples;
    return samples;
  }

  private bucketOf(offsetNs: number): number {
    return this.startNs + Math.floor(offsetNs / this.bucketNs) * this.bucketNs;
  }
}

/** The stretch of time for which a tile is used. A coarser one that stands in is used in part. */
export interface Piece {
  rows: ReadonlyMap<number, TileRow>;
  fromNs: number;
  toNs: number;
}

/** A row's cells that touch a stretch, in order of time. What spans tiles is there once. */
export function joinCells(
  pieces: readonly Piece[],
  row: number,
  fields: number,
  fromNs: number,
  toNs: number,
): Cell[] {
  const joined: Cell[] = [];
  let lastNs = -1;
  for (const piece of pieces) {
    const firstNs = Math.max(piece.fromNs, fromNs);
    const limitNs = Math.min(piece.toNs, toNs);
    for (const cell of piece.rows.get(row)?.cells(fields) ?? []) {
      if (cell.bucketStartNs >= limitNs) break;
      const reachNs = Math.max(cell.startNs + cell.durationNs, cell.bucketStartNs + cell.bucketNs);
      if (cell.startNs <= lastNs || (reachNs <= firstNs && !(cell.flags & Flag.open))) continue;
      joined.push(cell);
      lastNs = cell.startNs;
    }
  }
  return joined;
}

/** A series' samples in a stretch, and the nearest one on each side of it. */
export function joinSamples(pieces: readonly Piece[], fromNs: number, toNs: number): Sample[] {
  return joinFlanked(pieces, fromNs, toNs, (row) => row.samples());
}

/** The same for any row whose tiles have the nearest on each side of them. */
export function joinFlanked<T extends { startNs: number }>(
  pieces: readonly Piece[],
  fromNs: number,
  toNs: number,
  read: (row: TileRow) => T[],
): T[] {
  const joined: T[] = [];
  for (const [place, piece] of pieces.entries()) {
    const isLast = place === pieces.length - 1;
    const row = piece.rows.get(0);
    for (const sample of row ? read(row) : []) {
      if (sample.startNs >= piece.toNs && !isLast) break;
      if (sample.startNs <= (joined.at(-1)?.startNs ?? -1)) continue;
      if (sample.startNs < fromNs) joined.length = 0;
      joined.push(sample);
      if (sample.startNs >= toNs) return joined;
    }
  }
  return joined;
}

/** The place of the last entry that starts at or before a time, or -1. */
export function lastUpTo(entries: readonly { startNs: number }[], timeNs: number): number {
  let low = 0;
  let high = entries.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((entries[middle]?.startNs ?? 0) <= timeNs) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/**
 * A stack that lacks its outermost frames would shift all its others, and break every box. So it
 * borrows them from the sample before, if that has its first function further in.
 */
export function aligned(samples: Cell[]): Cell[] {
  let before: string[] = [];
  return samples.map((sample) => {
    const calls = sample.label.calls ?? [];
    const missing = before.indexOf(calls[0] ?? "");
    before = missing > 0 ? [...before.slice(0, missing), ...calls] : calls;
    return missing > 0 ? { ...sample, label: { ...sample.label, calls: before } } : sample;
  });
}
