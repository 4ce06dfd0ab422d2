// Zones too many to tell apart, as a wash whose strength is how busy they kept each bucket.
import type { Cell } from "./cells";
import { DIMMED, deepened, type Look } from "./looks";
import type { Picture } from "./picture";

/** Few enough that neighbouring buckets mostly merge into one even stretch. */
const WASH_LEVELS = 6;
/** Up to this many in a bucket are taken for a burst. */
export const FEW = 8;

export function paintWash(
  picture: Picture,
  cells: Cell[],
  look: Look,
  top: number,
  bottom: number,
): void {
  const { surface, scale, palette } = picture;
  const crowded = cells.filter((cell) => cell.count > 1);
  if (crowded.length === 0) return;
  const inset = bottom - top > 10 ? 2 : 0;
  // A bucket only tells the name of its longest, which among several names is as good as random.
  // So a wash has a colour only if nearly the whole lane agrees on it.
  const common = commonest(crowded, look);
  const color = deepened(picture, common ? look.color(common) : palette.neutral, 1);
  const strength = look.matches && !(common && look.matches(common)) ? DIMMED : 1;
  let run = { left: 0, right: 0, level: -1 };
  const flush = () => {
    if (run.level < 0) return;
    const alpha = (0.3 + (0.5 * run.level) / WASH_LEVELS) * strength;
    surface.fill(color, run.left, top + inset, run.right, bottom - inset, alpha);
  };
  for (let place = 0; place < cells.length; place++) {
    const cell = cells[place];
    if (!cell || cell.count < 2) continue;
    const { fromNs, toNs, busyNs } = crowdOf(cell, cells[place - 1], cells[place + 1]);
    const left = scale.x(fromNs);
    const right = Math.max(scale.x(toNs), left + 1);
    const level = Math.round(
      Math.min((busyNs * scale.pixelsPerNs) / (right - left), 1) * WASH_LEVELS,
    );
    if (level === run.level && left <= run.right) {
      run.right = right;
    } else {
      flush();
      run = { left, right, level };
    }
  }
  flush();
}

/**
 * Where a bucket's zones are, as near as can be told. If they are few, or beside an empty bucket,
 * they are taken to be close to the longest, so that a burst is not smeared out beyond its parent.
 */
function crowdOf(cell: Cell, before: Cell | undefined, after: Cell | undefined) {
  const { startNs, durationNs, bucketStartNs, bucketNs } = cell;
  const bucketEndNs = bucketStartNs + bucketNs;
  const restNs = cell.busyNs - durationNs;
  const beforeEndNs = before ? before.startNs + before.durationNs : Number.NEGATIVE_INFINITY;
  const isSpread = cell.count > FEW || cell.busyNs > bucketNs / 2;
  const isPreceded = isSpread && beforeEndNs >= bucketStartNs - bucketNs;
  const earliestNs = isPreceded ? beforeEndNs : Math.max(startNs - restNs, beforeEndNs);
  const fromNs = Math.min(Math.max(bucketStartNs, earliestNs), startNs);
  // If the longest runs past the bucket, the others all came before it.
  const endNs = startNs + durationNs;
  if (endNs > bucketEndNs)
    return durationNs < bucketNs / 2
      ? { fromNs, toNs: endNs, busyNs: cell.busyNs }
      : { fromNs, toNs: startNs, busyNs: restNs };
  const isFollowed = isSpread && after !== undefined && after.bucketStartNs <= bucketEndNs;
  const toNs = isFollowed ? bucketEndNs : Math.min(startNs + cell.busyNs, bucketEndNs);
  return { fromNs, toNs, busyNs: cell.busyNs };
}

/** A cell whose colour at least four in five of an even sample have. */
function commonest(cells: Cell[], look: Look): Cell | undefined {
  const stride = Math.ceil(cells.length / 32);
  const sample = cells.filter((_, place) => place % stride === 0);
  const colors = sample.map((cell) => look.color(cell));
  // So large a majority includes the median.
  const median = [...colors].sort()[colors.length >> 1];
  const count = colors.filter((color) => color === median).length;
  return count >= 0.8 * colors.length ? sample[colors.indexOf(median ?? "")] : undefined;
}
