// One picture's reading of the tiles. It gives the best that is held, at once, and notes which
// tiles would have been right, so that exactly what was drawn is what gets fetched.
import {
  aligned,
  type Cell,
  ITEM_FIELDS,
  joinCells,
  joinFlanked,
  joinSamples,
  MAX_SHIFT,
  type Piece,
  type Sample,
  shiftFor,
  tileNs,
  ZONE_FIELDS,
} from "./cells";
import { bandOf, type Place, type Source, sourceKey, type Tiles, zoneRow } from "./tiles";
import type { Scale } from "./view";

/** How many levels finer a stand-in may be. Each level doubles the cells to draw. */
const FINER_LEVELS = 2;

export class Reader {
  private readonly covers = new Map<string, { source: Source; pieces: Piece[] }>();
  private readonly sampled = new Map<number, Cell[]>();

  constructor(
    private readonly tiles: Tiles,
    readonly scale: Scale,
  ) {}

  zones(thread: number, depth: number): Cell[] {
    const source = bandOf(thread, depth);
    const { fromNs, toNs } = this.scale;
    return joinCells(this.pieces(source), zoneRow(thread, depth), ZONE_FIELDS, fromNs, toNs);
  }

  items(track: number, lane: number): Cell[] {
    return joinCells(this.pieces({ track }), lane, ITEM_FIELDS, this.scale.fromNs, this.scale.toNs);
  }

  /** The items of every lane, a lane after another. */
  allItems(track: { id: number; lanes: number }): Cell[] {
    const lanes = Array.from({ length: Math.max(track.lanes, 1) }, (_, lane) => lane);
    return lanes.flatMap((lane) => this.items(track.id, lane));
  }

  /** Of a `samples` track, with the nearest out of sight on each side. */
  stackSamples(track: number): Cell[] {
    const { fromNs, toNs } = this.scale;
    const cells =
      this.sampled.get(track) ??
      aligned(joinFlanked(this.pieces({ track }), fromNs, toNs, (row) => row.cells(ITEM_FIELDS)));
    this.sampled.set(track, cells);
    return cells;
  }

  samples(track: number): Sample[] {
    return joinSamples(this.pieces({ track }), this.scale.fromNs, this.scale.toNs);
  }

  /** The tiles of all that was read, as `scale` needs them: during a jump, its destination's. */
  wanted(scale = this.scale): Place[] {
    return [...this.covers.values()].flatMap(({ source }) => this.placesOf(source, scale));
  }

  placesOf(source: Source, scale = this.scale): Place[] {
    const shift = shiftFor(scale.pixelsPerNs);
    const places: Place[] = [];
    let index = Math.max(Math.floor(scale.fromNs / tileNs(shift)), 0);
    for (; index * tileNs(shift) < scale.toNs && this.tiles.exists(shift, index); index++)
      places.push({ source, shift, index });
    return places;
  }

  private pieces(source: Source): Piece[] {
    const known = this.covers.get(sourceKey(source));
    if (known) return known.pieces;
    const pieces = this.placesOf(source).flatMap((place) => this.cover(place, FINER_LEVELS));
    this.covers.set(sourceKey(source), { source, pieces });
    return pieces;
  }

  /** The tile itself; or else finer ones where there are any, and the nearest coarser elsewhere. */
  private cover(place: Place, levels: number): Piece[] {
    if (!this.tiles.peek(place) && this.hasFiner(place, levels))
      return halves(place).flatMap((half) => this.cover(half, levels - 1));
    const fromNs = place.index * tileNs(place.shift);
    for (let shift = place.shift; shift <= MAX_SHIFT; shift++) {
      const index = Math.floor(fromNs / tileNs(shift));
      const tile = this.tiles.use({ source: place.source, shift, index });
      if (tile) return [{ rows: tile.rows, fromNs, toNs: fromNs + tileNs(place.shift) }];
    }
    return [];
  }

  private hasFiner(place: Place, levels: number): boolean {
    if (levels === 0 || place.shift === 0) return false;
    return halves(place).some((half) => this.tiles.peek(half) || this.hasFiner(half, levels - 1));
  }
}

function halves({ source, shift, index }: Place): Place[] {
  return [0, 1].map((half) => ({ source, shift: shift - 1, index: index * 2 + half }));
}
