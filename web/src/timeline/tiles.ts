// The tiles that the page holds, and the fetching of those that it lacks. Drawing only ever reads
// what is here (reader.ts); it then says what it wanted, and is told when more has come.
import { get, messageOf } from "../api";
import { type Label, MAX_SHIFT, TileRow, tileNs } from "./cells";

/** What a tile is of: a band of 64 threads at 64 depths, or one track. */
export type Source = { thread: number; depth: number } | { track: number };

export interface Place {
  source: Source;
  shift: number;
  index: number;
}

export interface Tile {
  rows: Map<number, TileRow>;
  /** The route's version when the tile was asked for. */
  version: number;
  cameMs: number;
  weight: number;
}

export interface Answer {
  labels: (Label & { path?: number[] })[];
  functions?: string[];
  rows: {
    thread?: number;
    depth?: number;
    track?: number;
    lane?: number;
    cells: (number | null)[];
  }[];
}

interface Request {
  keys: string[];
  abort: AbortController;
  isSlow: boolean;
}

export const BAND = 64;
/** A browser has six connections to a server. Panels and the polled state need the others. */
const MOST_IN_FLIGHT = 3;
/** Aborting costs the connection, so an answer that is probably about to come is waited for. */
const PATIENCE_MS = 200;
const RETRY_MS = 1500;
/** In numbers held. A number costs at most about 30 bytes, once its row is decoded. */
const MOST_WEIGHT = 3_000_000;
const EMPTY_WEIGHT = 100;
const LABEL_WEIGHT = 10;

export function bandOf(thread: number, depth: number): { thread: number; depth: number } {
  return { thread: thread - (thread % BAND), depth: depth - (depth % BAND) };
}

export function zoneRow(thread: number, depth: number): number {
  return (thread % BAND) * BAND + (depth % BAND);
}

export function sourceKey(source: Source): string {
  return "track" in source ? `${source.track}` : `${source.thread}+${source.depth}`;
}

function keyOf({ source, shift, index }: Place): string {
  return `${sourceKey(source)} ${shift} ${index}`;
}

export class Tiles {
  /** Why the last request failed, until one succeeds. */
  error: string | null = null;
  /** The tiles of the rows just out of sight. */
  nearby: () => Place[] = () => [];
  /** In order of last use. */
  private readonly held = new Map<string, Tile>();
  private weight = 0;
  private readonly wanted = new Map<string, Place[]>();
  /** Since something in sight was last due. A guess that was pushed out is not made for ever. */
  private readonly came = new Set<string>();
  private readonly requests = new Set<Request>();
  private versions = { zones: 0, items: 0 };
  private endNs = 0;
  private changing = false;
  private retry: number | undefined;

  constructor(private readonly onChange: () => void) {}

  /** Tiles of older versions stay, and are fetched again when they are wanted. */
  describe(zones: number, items: number, endNs: number, changing: boolean): void {
    this.versions = { zones, items };
    this.endNs = endNs;
    this.changing = changing;
  }

  peek(place: Place): Tile | undefined {
    return this.held.get(keyOf(place));
  }

  /** Like `peek`, for a tile that is drawn, and so should be the last to go. */
  use(place: Place): Tile | undefined {
    const key = keyOf(place);
    const tile = this.held.get(key);
    if (tile) {
      this.held.delete(key);
      this.held.set(key, tile);
    }
    return tile;
  }

  exists(shift: number, index: number): boolean {
    return shift >= 0 && shift <= MAX_SHIFT && index >= 0 && index * tileNs(shift) <= this.endNs;
  }

  /** Replaces what one part of the page has in sight. */
  want(owner: string, places: Place[]): void {
    this.wanted.set(owner, places);
  }

  /** Whether all that is in sight is current. */
  get settled(): boolean {
    return this.inSight().every((place) => this.isCurrent(place));
  }

  /** Starts what there is room for: first holes, then stale tiles, then guesses at what is next. */
  fetch(): void {
    const inSight = this.inSight();
    const holes = inSight.filter((place) => !this.peek(place));
    const stale = inSight.filter((place) => this.peek(place) && !this.isCurrent(place));
    // Oldest first, or while versions move faster than answers come, some would never get a turn.
    stale.sort((a, b) => (this.peek(a)?.cameMs ?? 0) - (this.peek(b)?.cameMs ?? 0));
    const due = [...holes, ...stale];
    if (due.length > 0) {
      this.came.clear();
      this.abandonAllBut(new Set(due.map(keyOf)));
    }
    if (this.retry !== undefined) return;
    if (due.length > 0) this.start(due, MOST_IN_FLIGHT);
    else if (!this.changing) this.start(this.guesses(inSight), 1);
  }

  close(): void {
    this.wanted.clear();
    clearTimeout(this.retry);
    for (const request of this.requests) request.abort.abort();
  }

  /** Zones first. */
  private inSight(): Place[] {
    const isTrack = ({ source }: Place) => Number("track" in source);
    return [...this.wanted.values()].flat().sort((a, b) => isTrack(a) - isTrack(b));
  }

  private versionOf(source: Source): number {
    return "track" in source ? this.versions.items : this.versions.zones;
  }

  private isCurrent(place: Place): boolean {
    return this.peek(place)?.version === this.versionOf(place.source);
  }

  /** The tiles on each side, above and below, and those two levels coarser, which cover a zoom out. */
  private guesses(inSight: Place[]): Place[] {
    const beside = inSight.flatMap((place) =>
      [-1, 1].map((step) => ({ ...place, index: place.index + step })),
    );
    const coarser = beside.map(({ source, shift, index }) => ({
      source,
      shift: shift + 2,
      index: Math.floor(index / 4),
    }));
    return [...beside, ...this.nearby(), ...coarser].filter(
      (place) =>
        this.exists(place.shift, place.index) && !this.peek(place) && !this.came.has(keyOf(place)),
    );
  }

  private abandonAllBut(keys: Set<string>): void {
    for (const request of this.requests) {
      if (!request.isSlow || request.keys.some((key) => keys.has(key))) continue;
      request.abort.abort();
      this.requests.delete(request);
    }
  }

  private start(places: Place[], most: number): void {
    if (this.requests.size >= most) return;
    const queue = new Map(places.map((place) => [keyOf(place), place]));
    for (const request of this.requests) for (const key of request.keys) queue.delete(key);
    for (const first of queue.values()) {
      if (this.requests.size >= most) break;
      // One request carries the same tile of many tracks.
      const sameTile = (place: Place) =>
        "track" in place.source && place.shift === first.shift && place.index === first.index;
      const batch =
        "track" in first.source ? [...queue.values()].filter(sameTile).slice(0, BAND) : [first];
      for (const place of batch) queue.delete(keyOf(place));
      void this.request(first, batch);
    }
  }

  private async request({ source, shift, index }: Place, batch: Place[]): Promise<void> {
    const abort = new AbortController();
    const request = { keys: batch.map(keyOf), abort, isSlow: false };
    const version = this.versionOf(source);
    const tracks = batch.map((place) => sourceKey(place.source)).join(",");
    this.requests.add(request);
    const patience = setTimeout(() => {
      request.isSlow = true;
      this.fetch();
    }, PATIENCE_MS);
    try {
      const answer = await ("track" in source
        ? get<Answer>("/api/items", { shift, index, tracks }, abort.signal)
        : get<Answer>("/api/zones", { shift, index, ...source }, abort.signal));
      for (const label of answer.labels)
        if (label.path) label.calls = label.path.map((place) => answer.functions?.[place] ?? "");
      for (const place of batch) this.keep(place, answer, version);
      this.error = null;
    } catch (error) {
      if (abort.signal.aborted) return;
      this.error = messageOf(error);
      this.retry ??= window.setTimeout(() => {
        this.retry = undefined;
        this.onChange();
      }, RETRY_MS);
    } finally {
      clearTimeout(patience);
    }
    this.requests.delete(request);
    this.fetch();
    this.onChange();
  }

  private keep(place: Place, answer: Answer, version: number): void {
    const { source, shift, index } = place;
    const tile: Tile = {
      rows: new Map(),
      version,
      cameMs: performance.now(),
      weight: EMPTY_WEIGHT,
    };
    for (const row of answer.rows) {
      if ("track" in source && row.track !== source.track) continue;
      const id = "track" in source ? (row.lane ?? 0) : zoneRow(row.thread ?? 0, row.depth ?? 0);
      tile.rows.set(id, new TileRow(row.cells, answer.labels, index * tileNs(shift), 2 ** shift));
      tile.weight += row.cells.length;
    }
    if (tile.rows.size > 0) tile.weight += answer.labels.length * LABEL_WEIGHT;
    this.weight += tile.weight - (this.use(place)?.weight ?? 0);
    this.held.set(keyOf(place), tile);
    this.came.add(keyOf(place));
    if (this.weight > MOST_WEIGHT) this.evict();
  }

  private evict(): void {
    const inSight = new Set(this.inSight().map(keyOf));
    for (const [key, tile] of this.held) {
      if (this.weight <= MOST_WEIGHT * 0.9) break;
      if (inSight.has(key)) continue;
      this.held.delete(key);
      this.weight -= tile.weight;
    }
  }
}
