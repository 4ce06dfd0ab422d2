// Where everything is from top to bottom, once the tree has been folded, pinned and reordered.
// Only what is in sight is ever listed, so the numbers of threads and depths do not matter.
import type { Arrangement } from "../store";
import { FEW_PROCESSES } from "./lifetimes";
import { type Band, LANE_HEIGHT, type Node, SUMMARY_HEIGHT, type Tree } from "./tree";

export interface Row {
  node: Node;
  /** How many headers it is under. */
  level: number;
  folded: boolean;
  bands: Band[];
  top: number;
  height: number;
}

/** One lane of a band. Its `top` is on the canvas. */
export interface Strip {
  row: Row;
  band: Band;
  lane: number;
  top: number;
  height: number;
}

const PADDING = 3;
const SUMMARY_LANES = 3;
/** It has room for the names of the threads, under the process's. */
export const SUMMARY_ROW_HEIGHT = 38;
/** More processes than this start folded, so that they are in sight together. */
const MOST_OPEN = 3;
/** Among the folded or the opened, it stands for each process that is in neither. */
const EVERY_PROCESS = "p*";
const LEAST_HEIGHT = LANE_HEIGHT + 2 * PADDING;

/** A list of rows that scrolls by itself: the pinned ones, or the rest. */
export class Pane {
  rows: Row[] = [];
  contentHeight = 0;
  top = 0;
  height = 0;
  scroll = 0;
  private places = new Map<string, Row>();

  fill(rows: Row[]): void {
    this.rows = rows;
    this.places = new Map(rows.map((row) => [row.node.key, row]));
    const last = rows.at(-1);
    this.contentHeight = last ? last.top + last.height : 0;
  }

  find(key: string): Row | undefined {
    return this.places.get(key);
  }

  scrollTo(scroll: number): void {
    this.scroll = Math.max(Math.min(scroll, this.contentHeight - this.height), 0);
  }

  /** Scrolls as little as brings a stretch of the content into sight, or else its top. */
  reveal(top: number, height: number): void {
    this.scrollTo(Math.min(Math.max(this.scroll, top + height - this.height), top));
  }

  /** Where a row's top is on the canvas. Whole pixels keep the headers level with it. */
  y(row: Row): number {
    return this.top + row.top - Math.round(this.scroll);
  }

  /** The rows between two heights on the canvas. */
  rowsIn(fromY = this.top, toY = this.top + this.height): Row[] {
    let low = 0;
    let high = this.rows.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      const row = this.rows[middle];
      if (row && this.y(row) + row.height <= fromY) low = middle + 1;
      else high = middle;
    }
    const rows: Row[] = [];
    for (let row = this.rows[low]; row && this.y(row) < toY; row = this.rows[++low]) rows.push(row);
    return rows;
  }

  stripsIn(fromY = this.top, toY = this.top + this.height): Strip[] {
    const strips: Strip[] = [];
    for (const row of this.rowsIn(fromY, toY)) {
      for (const band of row.bands) {
        const height = band.laneHeight;
        const top = this.y(row) + bandTop(row, band);
        const limit = Math.min(Math.ceil((toY - top) / height), band.lanes);
        for (let lane = Math.max(Math.floor((fromY - top) / height), 0); lane < limit; lane++)
          strips.push({ row, band, lane, top: top + lane * height, height });
      }
    }
    return strips;
  }
}

function heightOf(bands: Band[]): number {
  return bands.reduce((sum, band) => sum + band.lanes * band.laneHeight, 0);
}

/** From the top of the row. */
export function bandTop(row: Row, band: Band): number {
  const above = row.bands.slice(0, row.bands.indexOf(band));
  return Math.floor((row.height - heightOf(row.bands)) / 2) + heightOf(above);
}

/** Of a row and all those under it. */
export function heightUnder(pane: Pane, row: Row): number {
  const next = pane.rows.find(({ top, level }) => top > row.top && level <= row.level);
  return (next?.top ?? pane.contentHeight) - row.top;
}

/** What stands for a thread: its zones, or else its samples. */
function mainBand({ bands }: Node): Band | undefined {
  return bands.find(({ kind }) => kind === "zones") ?? bands.find(({ kind }) => kind === "samples");
}

/** The first threads of a process, in the order of their rows. */
function zoneBands(node: Node, found: Band[] = []): Band[] {
  for (const child of node.children) {
    if (found.length === SUMMARY_LANES) break;
    const band = mainBand(child);
    if (band) found.push(band);
    zoneBands(child, found);
  }
  return found;
}

/** A folded process shares a few lanes among its first threads, each from its outermost zones in. */
function summaryBands(tree: Tree, process: Node): Band[] {
  const most = tree.processes.length > FEW_PROCESSES ? 1 : SUMMARY_LANES;
  const bands = zoneBands(process).slice(0, most);
  const share = Math.floor(most / bands.length);
  const laneHeight = most > 1 ? SUMMARY_HEIGHT : LANE_HEIGHT;
  return bands.map((band) => ({ ...band, lanes: Math.min(band.lanes, share), laneHeight }));
}

/** A folded track keeps one lane, as a summary. */
function foldedBands(tree: Tree, node: Node): Band[] {
  const summary =
    node.kind === "process" && tree.processes.length > 1 ? summaryBands(tree, node) : [];
  if (summary.length > 0) return summary;
  const band = mainBand(node) ?? node.bands[0];
  return band ? [{ ...band, lanes: 1, laneHeight: Math.min(band.laneHeight, LANE_HEIGHT) }] : [];
}

export function canFold(node: Node): boolean {
  return node.kind !== "track" || heightOf(node.bands) > LANE_HEIGHT;
}

/** An entry of `order` is a key and the rank that it was moved to, so a move stays short in a URL. */
function movedRanks(order: readonly string[]): Map<string, number> {
  const ranks = new Map<string, number>();
  for (const entry of order) {
    const at = entry.lastIndexOf("@");
    const rank = Number(entry.slice(at + 1));
    if (at > 0 && Number.isFinite(rank)) ranks.set(entry.slice(0, at), rank);
  }
  return ranks;
}

function inOrder(nodes: Node[], ranks: Map<string, number>, pinned: Set<string>): Node[] {
  const rankOf = (node: Node) => ranks.get(node.key) ?? node.rank;
  return nodes.filter((node) => !pinned.has(node.key)).sort((a, b) => rankOf(a) - rankOf(b));
}

export function processesAreFolded({ family }: Tree, { folded, opened }: Arrangement): boolean {
  return (
    folded.includes(EVERY_PROCESS) ||
    (family.ordered.length > MOST_OPEN && !opened.includes(EVERY_PROCESS))
  );
}

export function withAllFolded(tree: Tree, arrangement: Arrangement, folds: boolean): Arrangement {
  const folded = arrangement.folded.filter(
    (key) => key !== EVERY_PROCESS && tree.nodes.get(key)?.kind !== "process",
  );
  return {
    ...arrangement,
    folded: folds ? [...folded, EVERY_PROCESS] : folded,
    opened: folds ? [] : [EVERY_PROCESS],
  };
}

export function withFolded(
  tree: Tree,
  arrangement: Arrangement,
  { key, kind }: Node,
  folds: boolean,
): Arrangement {
  const others = (keys: string[]) => keys.filter((other) => other !== key);
  const [folded, opened] = [others(arrangement.folded), others(arrangement.opened)];
  if (folds !== (kind === "process" && processesAreFolded(tree, arrangement)))
    (folds ? folded : opened).push(key);
  return { ...arrangement, folded, opened };
}

export function foldedTest(tree: Tree, arrangement: Arrangement): (node: Node) => boolean {
  const [folded, opened] = [new Set(arrangement.folded), new Set(arrangement.opened)];
  const usually = processesAreFolded(tree, arrangement);
  return ({ key, kind }) => folded.has(key) || (kind === "process" && usually && !opened.has(key));
}

/** The pinned rows, and the others. */
export function arrange(tree: Tree, arrangement: Arrangement): [Row[], Row[]] {
  const isFolded = foldedTest(tree, arrangement);
  const pinned = new Set(arrangement.pinned);
  const ranks = movedRanks(arrangement.order);
  const list = (nodes: Node[], level: number, rows: Row[]): Row[] => {
    for (const node of nodes) {
      const folded = isFolded(node);
      const bands = folded ? foldedBands(tree, node) : node.bands;
      const last = rows.at(-1);
      const least =
        bands[0]?.laneHeight === SUMMARY_HEIGHT && node.kind === "process"
          ? SUMMARY_ROW_HEIGHT
          : LEAST_HEIGHT;
      const height = Math.max(heightOf(bands) + 2 * PADDING, least);
      rows.push({ node, level, folded, bands, top: last ? last.top + last.height : 0, height });
      if (!folded && node.children.length > 0)
        list(inOrder(node.children, ranks, pinned), level + 1, rows);
    }
    return rows;
  };
  const pinnedNodes = [...pinned].flatMap((key) => tree.nodes.get(key) ?? []);
  return [list(pinnedNodes, 0, []), list(inOrder(tree.processes, ranks, pinned), 0, [])];
}

/** The nodes among which one can be moved, itself included, as they are shown. */
export function siblingsOf(tree: Tree, arrangement: Arrangement, node: Node): Node[] {
  const pinned = new Set(arrangement.pinned);
  if (pinned.has(node.key)) return [...pinned].flatMap((key) => tree.nodes.get(key) ?? []);
  return inOrder(node.parent?.children ?? tree.processes, movedRanks(arrangement.order), pinned);
}

/** Gives a node that place among its siblings. */
export function moved(
  tree: Tree,
  arrangement: Arrangement,
  node: Node,
  place: number,
): Arrangement {
  const siblings = siblingsOf(tree, arrangement, node);
  if (!siblings[place] || siblings[place] === node) return arrangement;
  const others = siblings.filter((sibling) => sibling !== node);
  if (arrangement.pinned.includes(node.key)) {
    others.splice(place, 0, node);
    return { ...arrangement, pinned: others.map(({ key }) => key) };
  }
  const ranks = movedRanks(arrangement.order);
  const [before, after] = [others[place - 1], others[place]].map(
    (sibling) => sibling && (ranks.get(sibling.key) ?? sibling.rank),
  );
  // Halves, since the whole ranks beyond each end may yet be taken by new threads.
  ranks.set(node.key, ((before ?? (after ?? 0) - 1) + (after ?? (before ?? 0) + 1)) / 2);
  return { ...arrangement, order: [...ranks].map(([key, rank]) => `${key}@${rank}`) };
}

export function withPinToggled(arrangement: Arrangement, key: string): Arrangement {
  const { pinned } = arrangement;
  return {
    ...arrangement,
    pinned: pinned.includes(key) ? pinned.filter((other) => other !== key) : [...pinned, key],
  };
}
