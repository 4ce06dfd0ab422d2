// Plots and memory: a line through each bucket's last value, inside the envelope of its least and
// greatest, scaled to what is in sight.
import { zoneColor } from "../colors";
import type { Track } from "../types";
import type { Sample } from "./cells";
import { knownUntilNs } from "./lifetimes";
import { formatValue, type Picture } from "./picture";
import type { Strip } from "./rows";

export interface Axis {
  low: number;
  high: number;
  y(value: number): number;
}

export function seriesColor({ palette, store }: Picture, track: Track): string {
  if (track.color) return zoneColor(track.name, store.theme, track.color);
  return track.kind === "memory" ? palette.muted : palette.accent;
}

export function holdsValue(track: Track): boolean {
  return track.kind === "memory" || track.steps === true;
}

/** Null if no value is finite. */
export function axisOf(
  picture: Picture,
  track: Track,
  samples: Sample[],
  strip: Strip,
): Axis | null {
  let low = Number.POSITIVE_INFINITY;
  let high = Number.NEGATIVE_INFINITY;
  for (const { startNs, min, max, last } of samples) {
    // Of the samples on each side, a line shows only the last value, and steps only the earlier.
    const isAfter = startNs > picture.scale.toNs;
    const isOutside = isAfter || startNs < picture.scale.fromNs;
    if (isAfter && holdsValue(track)) continue;
    low = Math.min(low, (isOutside ? last : min) ?? low);
    high = Math.max(high, (isOutside ? last : max) ?? high);
  }
  if (low > high) return null;
  const [top, height] = [strip.top + 2, strip.height - 4];
  // Halves, since the difference of two finite doubles may not be finite.
  const share = (value: number) =>
    high > low ? (value / 2 - low / 2) / (high / 2 - low / 2) : 0.5;
  return { low, high, y: (value) => top + height * (1 - Math.min(Math.max(share(value), 0), 1)) };
}

type Point = [x: number, y: number];

/** Cuts a line at the canvas's sides. Its ends can be further off than a canvas's numbers go. */
function cut([x, y]: Point, [towardX, towardY]: Point, width: number): Point {
  const side = Math.min(Math.max(x, -2), width + 2);
  return side === x || x === towardX
    ? [side, y]
    : [side, towardY + ((y - towardY) * (side - towardX)) / (x - towardX)];
}

/** The stretches between values that are not finite. */
function linesOf(picture: Picture, track: Track, samples: Sample[], axis: Axis): Point[][] {
  const { scale } = picture;
  const lines: Point[][] = [[]];
  for (const [place, sample] of samples.entries()) {
    if (sample.last === null) {
      lines.push([]);
      continue;
    }
    const y = axis.y(sample.last);
    lines.at(-1)?.push([scale.x(sample.startNs), y]);
    if (!holdsValue(track)) continue;
    const untilNs =
      samples[place + 1]?.startNs ?? Math.max(knownUntilNs(picture, track.process), sample.startNs);
    lines.at(-1)?.push([scale.x(untilNs), y]);
  }
  return lines.map((line) =>
    line.map((point, place) => {
      const toward = line[point[0] < 0 ? place + 1 : place - 1] ?? point;
      return cut(point, toward, scale.width);
    }),
  );
}

export function paintValues(picture: Picture, track: Track, strip: Strip): void {
  const { surface, scale, palette } = picture;
  const { context } = surface;
  const samples = picture.reader.samples(track.id);
  const axis = axisOf(picture, track, samples, strip);
  if (!axis) return;
  const color = seriesColor(picture, track);
  const bottom = strip.top + strip.height;

  for (const line of linesOf(picture, track, samples, axis)) {
    context.beginPath();
    for (const [x, y] of line) context.lineTo(x, y);
    context.lineJoin = "round";
    surface.stroke(color, 1.25);
    context.lineTo(line.at(-1)?.[0] ?? 0, bottom);
    context.lineTo(line[0]?.[0] ?? 0, bottom);
    surface.paint(color, 0.1);
  }
  const isSparse = samples.length < scale.width / 12 && !strip.row.folded;
  for (const { count, startNs, bucketStartNs, bucketNs, last, min, max } of samples) {
    if (count > 1 && min !== null && max !== null && max > min) {
      const [left, right] = [scale.x(bucketStartNs), scale.x(bucketStartNs + bucketNs)];
      surface.fill(color, left, axis.y(max), right, axis.y(min), 0.35);
    }
    const x = scale.x(startNs);
    if (isSparse && last !== null && x > -2 && x < scale.width + 2)
      surface.dot(color, x, axis.y(last), 2);
  }

  if (strip.row.folded) return;
  // As few digits as tell the two ends apart.
  const ratio = Math.max(-axis.low, axis.high) / (axis.high - axis.low);
  const digits = Number.isFinite(ratio)
    ? Math.min(3 + Math.max(Math.floor(Math.log10(ratio)), 0), 6)
    : 6;
  const label = (value: number, y: number) => {
    const rounded = Number.isInteger(value) ? value : Number(value.toPrecision(digits));
    surface.tag(palette.muted, palette.surface, formatValue(track, rounded), 5, y);
  };
  label(axis.high, strip.top + 6);
  if (axis.low < axis.high) label(axis.low, bottom - 6);
}
