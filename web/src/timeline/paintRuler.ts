// What belongs to time itself: the ruler, the lines behind the rows, and the range.
import { formatDuration } from "../format";
import type { Range } from "../store";
import type { Track } from "../types";
import type { Picture } from "./picture";
import { RULER_HEIGHT } from "./scene";
import { spellTime, type Ticks } from "./ticks";

/** Frames closer than this would make stripes, not boundaries. */
const LEAST_FRAME_WIDTH = 24;

/** Lines at the frames' boundaries where those are far enough apart, or else at the ticks. */
export function paintGrid(picture: Picture, { ticks }: Ticks, frameSet: Track | undefined): void {
  const { surface, scale, palette, reader, store } = picture;
  const line = (color: string, timeNs: number, alpha = 1) => {
    const x = scale.x(timeNs);
    surface.fill(color, x, RULER_HEIGHT, x + 1, surface.height, alpha);
  };
  const frames = frameSet ? reader.items(frameSet.id, 0) : [];
  const count = frames.reduce((sum, frame) => sum + frame.count, 0);
  const showsFrames = count > 0 && count * LEAST_FRAME_WIDTH < scale.width;
  if (!showsFrames || count < 4) for (const { timeNs } of ticks) line(palette.grid, timeNs);
  if (showsFrames) {
    const edges = frames.flatMap(({ startNs, durationNs }) => [startNs, startNs + durationNs]);
    for (const timeNs of new Set(edges)) line(palette.borderStrong, timeNs, 0.7);
  }
  // Before the trace, and after it.
  const end = scale.x(store.state?.end_ns ?? 0);
  surface.fill(palette.bar, Number.NEGATIVE_INFINITY, RULER_HEIGHT, scale.x(0), surface.height);
  surface.fill(palette.bar, end, RULER_HEIGHT, Number.POSITIVE_INFINITY, surface.height);
}

export function paintRuler(picture: Picture, { ticks, stepNs, parts }: Ticks): void {
  const { surface, scale, palette } = picture;
  surface.fill(palette.bar, 0, 0, surface.width, RULER_HEIGHT);
  surface.fill(palette.border, 0, RULER_HEIGHT - 1, surface.width, RULER_HEIGHT);
  const partWidth = (stepNs / parts) * scale.pixelsPerNs;
  for (const { timeNs, text } of ticks) {
    const x = scale.x(timeNs);
    surface.text(palette.muted, text, x + 5, 11);
    for (let part = 0; part < parts; part++) {
      const left = x + part * partWidth;
      surface.fill(
        palette.borderStrong,
        left,
        part ? RULER_HEIGHT - 5 : 6,
        left + 1,
        RULER_HEIGHT - 1,
      );
    }
  }
}

/** What is outside the range is veiled a little, so the zones inside keep their colours. */
export function paintRange(picture: Picture, { fromNs, toNs }: Range): void {
  const { surface, scale, palette } = picture;
  const [left, right] = [scale.x(fromNs), scale.x(toNs)];
  if (right < 0 || left > surface.width) return;
  surface.fill(palette.surface, Number.NEGATIVE_INFINITY, RULER_HEIGHT, left, surface.height, 0.25);
  surface.fill(
    palette.surface,
    right,
    RULER_HEIGHT,
    Number.POSITIVE_INFINITY,
    surface.height,
    0.25,
  );
  surface.fill(palette.accentSoft, left, 0, right, RULER_HEIGHT);
  for (const x of [left, right]) surface.fill(palette.accent, x - 0.5, 0, x + 0.5, surface.height);

  const lengthNs = toNs - fromNs;
  const text = lengthNs < 1e5 || lengthNs >= 6e10 ? roughly(lengthNs) : formatDuration(lengthNs);
  const width = surface.measure(text) + 14;
  const [from, to] = [Math.max(left, 0), Math.min(right, surface.width)];
  const beside = to + width + 4 < surface.width ? to + 4 : from - width - 4;
  const x = to - from > width + 8 ? (from + to - width) / 2 : beside;
  surface.context.beginPath();
  surface.context.roundRect(surface.snap(x), 3, surface.snap(width), 17, 4);
  surface.paint(palette.accent);
  surface.text(palette.onAccent, text, x + 7, 11);
}

/** The two largest units, which for a short time is all of it. */
export function roughly(lengthNs: number): string {
  return spellTime(Math.round(lengthNs)).split(" ").slice(0, 4).join(" ");
}
