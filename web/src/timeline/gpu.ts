// The link between a GPU zone and the CPU zone that issued it. In a `gpu` track, a cell's `thread`
// issued it at the time that is its `number`, and submitted it `other` nanoseconds later.
import { goTo, selectZone, store, type Zone } from "../store";
import type { Cell } from "./cells";
import { endAt, paintArrow } from "./flows";
import { innermostAt } from "./neighbours";
import type { Picture } from "./picture";
import type { Pane } from "./rows";
import type { Scene } from "./scene";
import { Scale } from "./view";

/** With more than this from one zone, only the first are drawn. */
const MOST_LINKS = 24;
const UNKNOWN_WAIT = 2 ** 32 - 1;

/** From its submission to its start; undefined if that came too long after it was issued. */
export function delayOf({ startNs, number, other }: Cell): number | undefined {
  return other === UNKNOWN_WAIT ? undefined : Math.max(startNs - number - other, 0);
}

function issued({ thread, startNs, durationNs }: Zone, cell: Cell): boolean {
  return cell.thread === thread && cell.number >= startNs && cell.number <= startNs + durationNs;
}

/** Arrows to the GPU zone that is pointed at, and to those in sight that `zones` issued. */
export function paintGpuLinks(picture: Picture, panes: Pane[], zones: Zone[], pointed?: Cell) {
  if (zones.length === 0 && !pointed) return;
  const links = panes
    .flatMap((pane) => pane.stripsIn())
    .flatMap(({ band, lane, top, height }) =>
      band.kind === "spans" && band.track.kind === "gpu"
        ? picture.reader
            .items(band.track.id, lane)
            .filter((cell) => isSame(cell, pointed) || zones.some((zone) => issued(zone, cell)))
            .map((cell) => ({ cell, y: top + height / 2 }))
        : [],
    )
    .filter(({ cell }, place) => place < MOST_LINKS || isSame(cell, pointed));
  for (const { cell, y } of links) {
    const from = endAt(picture, panes, cell.thread, cell.number);
    const to = { x: Math.max(picture.scale.x(cell.startNs), 0), y };
    const width = isSame(cell, pointed) || links.length === 1 ? 1.75 : 1;
    if (from) paintArrow(picture, [from, to], picture.palette.accent, width, 1);
  }
}

function isSame(cell: Cell, other?: Cell): boolean {
  return cell.thread === other?.thread && cell.number === other.number;
}

/** Selects the zone that issued it, and brings both into sight. */
export async function showIssuer(scene: Scene, cell: Cell): Promise<void> {
  const { thread, number: issuedNs, startNs, durationNs } = cell;
  const zone = await innermostAt(thread, issuedNs, scene.tree.threads.get(thread)?.depths ?? 0);
  if (zone) selectZone(zone);
  else store.set({ zone: null });
  const reveal = zone ?? { thread };
  const { fromNs, toNs } = new Scale(scene.camera.target, 1);
  if (issuedNs >= fromNs && issuedNs <= toNs) scene.reveal(reveal);
  else goTo(Math.min(issuedNs, startNs), Math.max(issuedNs, startNs + durationNs), reveal);
}
