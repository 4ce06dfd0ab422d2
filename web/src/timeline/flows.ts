// Arrows from thread to thread. The more there are in sight the fainter they get, until only
// those of the zone under the pointer, or the selected one, are drawn.
import type { Zone } from "../store";
import type { Track } from "../types";
import { type Cell, lastUpTo } from "./cells";
import { endOf, type Picture } from "./picture";
import { bandTop, type Pane } from "./rows";
import { BAND } from "./tiles";
import { type Node, threadKey } from "./tree";

export interface Arrow {
  track: Track;
  cell: Cell;
  ends: [End, End];
}

interface End {
  x: number;
  y: number;
}

const MOST_PLAIN = 12;
const MOST_DRAWN = 150;
/** Arrows have ends this far off the canvas at most, so their slope is still to be seen. */
const FARTHEST = 4000;
const DEEPEST_END = 64;

function touches({ thread, other, startNs, durationNs }: Cell, zone: Zone): boolean {
  const within = (timeNs: number) =>
    timeNs >= zone.startNs && timeNs <= zone.startNs + zone.durationNs;
  return (
    (thread === zone.thread && within(startNs)) ||
    (other === zone.thread && within(startNs + durationNs))
  );
}

/** The arrows worth drawing: all if they are few, and otherwise those of the given zones. */
export function findArrows(picture: Picture, panes: Pane[], zones: Zone[]): Arrow[] {
  // An arrow is in the track of the process where it ends. Of very many, only those in sight are read.
  const { flows } = picture.tree;
  const inSight = new Set(panes.flatMap((pane) => pane.rowsIn().map(({ node }) => node.process)));
  const all = flows
    .filter(({ process }) => flows.length <= BAND || inSight.has(process))
    .flatMap((track) => picture.reader.allItems(track).map((cell) => ({ track, cell })));
  const count = all.reduce((sum, { cell }) => sum + cell.count, 0);
  const touching = (zone: Zone) => {
    const own = all.filter(({ cell }) => touches(cell, zone));
    return own.length > MOST_DRAWN ? [] : own;
  };
  const chosen = count <= MOST_DRAWN ? all : [...new Set(zones.flatMap(touching))];
  return chosen.flatMap(({ track, cell }) => {
    const from = endAt(picture, panes, cell.thread, cell.startNs);
    const to = endAt(picture, panes, cell.other, cell.startNs + cell.durationNs);
    return from && to ? [{ track, cell, ends: [from, to] }] : [];
  });
}

/** In the innermost zone at that time, or on whichever header the thread is folded into. */
export function endAt(picture: Picture, panes: Pane[], thread: number, timeNs: number): End | null {
  const { scale, reader, tree, store } = picture;
  const x = Math.min(Math.max(scale.x(timeNs), -FARTHEST), scale.width + FARTHEST);
  let node: Node | null | undefined = tree.nodes.get(threadKey(thread));
  for (; node; node = node.parent) {
    for (const pane of panes) {
      const row = pane.find(node.key);
      if (!row) continue;
      const band = row.bands.find((band) => band.kind === "zones" && band.thread === thread);
      const top = pane.y(row);
      const [highest, lowest] = [pane.top - 4, pane.top + pane.height + 4];
      let [y, depth] = [top + Math.min(row.height / 2, 12), -1];
      if (band && top < lowest && top + row.height > highest) {
        for (; depth + 1 < Math.min(band.lanes, DEEPEST_END); depth++) {
          const cells = reader.zones(thread, depth + 1);
          const cell = cells[lastUpTo(cells, timeNs)];
          if (!cell || endOf(cell, store) < timeNs) break;
        }
        y = top + bandTop(row, band) + (Math.max(depth, 0) + 0.5) * band.laneHeight;
      }
      return { x, y: Math.min(Math.max(y, highest), lowest) };
    }
  }
  return null;
}

/** The arrows of `zones`, and of the flow that `pointed` is in, are drawn strongly. */
export function paintArrows(
  picture: Picture,
  arrows: Arrow[],
  zones: Zone[],
  pointed?: Cell,
): void {
  const { palette } = picture;
  const own = arrows.filter(({ cell }) => zones.some((zone) => touches(cell, zone)));
  const flows = new Set([...own.map(({ cell }) => cell.number), pointed?.number]);
  const alpha = Math.max(0.7 * Math.sqrt(Math.min(MOST_PLAIN / arrows.length, 1)), 0.2);
  for (const arrow of arrows)
    if (!flows.has(arrow.cell.number)) paintArrow(picture, arrow.ends, palette.muted, 1, alpha);
  const strong = arrows.filter(({ cell }) => flows.has(cell.number));
  for (const arrow of strong)
    paintArrow(picture, arrow.ends, palette.accent, strong.length > MOST_PLAIN ? 1 : 1.75, 1);
}

export function paintArrow(
  { surface }: Picture,
  [from, to]: [End, End],
  color: string,
  width: number,
  alpha: number,
): void {
  const { context } = surface;
  const across = to.x - from.x;
  if (across < 3 && from.y === to.y) return;
  // It leaves and arrives level if it has the room, and arches if it stays in one lane.
  const reach = across > 24 ? Math.min(across / 2, 80) : 0;
  const arch = from.y === to.y ? Math.min(across / 3, 16) : 0;
  const angle = reach ? Math.atan2(arch, reach) : Math.atan2(to.y - from.y, across);
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.bezierCurveTo(from.x + reach, from.y - arch, to.x - reach, to.y - arch, to.x, to.y);
  surface.stroke(color, width, alpha);
  surface.dot(color, from.x, from.y, 1 + width, alpha);
  context.beginPath();
  context.moveTo(to.x, to.y);
  for (const side of [-0.45, 0.45]) {
    const length = 5 + 1.5 * width;
    context.lineTo(to.x - length * Math.cos(angle + side), to.y - length * Math.sin(angle + side));
  }
  surface.paint(color, alpha);
}
