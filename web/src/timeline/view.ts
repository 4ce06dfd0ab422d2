// The arithmetic of looking at a stretch of time. Weeks into a trace a double no longer holds
// fractions of a nanosecond, so a view's start is a whole number plus a fraction, and times are
// always subtracted from each other before anything is scaled.
import type { View } from "../store";

/** At the deepest zoom each nanosecond has a tick and a label of its own. */
const NARROWEST_NS = 8;
/** The room on each side of the whole trace, as a part of its length. */
const MARGIN = 0.01;

export function viewOf(startNs: number, offsetNs: number, widthNs: number): View {
  const whole = Math.floor(offsetNs);
  // A tiny negative offset would otherwise round to a fraction of exactly 1.
  return { startNs: startNs + whole, fraction: Math.min(offsetNs - whole, 1 - 1e-9), widthNs };
}

export function wholeView(endNs: number): View {
  const lengthNs = Math.max(endNs, NARROWEST_NS);
  return viewOf(0, -lengthNs * MARGIN, lengthNs * (1 + 2 * MARGIN));
}

/** The end of a snapshot, with a little of what came before, where some threads have nothing. */
export function coveredView(fromNs: number, endNs: number): View | null {
  const lengthNs = endNs - fromNs;
  return confine(viewOf(fromNs, -lengthNs * 8 * MARGIN, lengthNs * (1 + 9 * MARGIN)), endNs);
}

export function sameView(a: View, b: View): boolean {
  return a.startNs === b.startNs && a.fraction === b.fraction && a.widthNs === b.widthNs;
}

/** Moves the view by a part of its width. */
export function pan(view: View, part: number): View {
  return viewOf(view.startNs, view.fraction + part * view.widthNs, view.widthNs);
}

/** Multiplies the width, and leaves the time that is `part` of the way across where it is. */
export function zoom(view: View, factor: number, part: number, endNs: number): View {
  const widestNs = Math.max(wholeView(endNs).widthNs, view.widthNs);
  const widthNs = Math.min(Math.max(view.widthNs * factor, NARROWEST_NS), widestNs);
  return viewOf(view.startNs, view.fraction + (view.widthNs - widthNs) * part, widthNs);
}

/** Keeps the view on the trace. Null, as in the store, once it takes in all of it. */
export function confine(view: View, endNs: number): View | null {
  if (view.widthNs >= wholeView(endNs).widthNs) return null;
  const widthNs = Math.max(view.widthNs, NARROWEST_NS);
  // The overhang shrinks to the margin as the view widens, so zooming out ends without a jolt.
  const overhangNs = Math.min(widthNs / 2, wholeView(endNs).widthNs - widthNs + endNs * MARGIN);
  if (view.startNs + view.fraction < -overhangNs) return viewOf(0, -overhangNs, widthNs);
  if (view.startNs - endNs + view.fraction + widthNs > overhangNs)
    return viewOf(endNs, overhangNs - widthNs, widthNs);
  return { ...view, widthNs };
}

/** The same width, with the trace's end near the right edge. */
export function atEnd(widthNs: number, endNs: number): View {
  return viewOf(endNs, -widthNs * (1 - MARGIN), widthNs);
}

/** The same width, with a whole time in the middle. */
export function centred(widthNs: number, timeNs: number): View {
  return viewOf(timeNs, -widthNs / 2, widthNs);
}

/**
 * The view at `progress`, from 0 to 1, of a jump. The width changes by equal factors and the start
 * in step with it, which is a zoom about the one point that has the same place in both views.
 */
export function between(from: View, to: View, progress: number): View {
  const widthNs = from.widthNs * (to.widthNs / from.widthNs) ** progress;
  const changeNs = from.widthNs - to.widthNs;
  const left =
    Math.abs(changeNs) > to.widthNs / 100 ? (widthNs - to.widthNs) / changeNs : 1 - progress;
  const awayNs = from.startNs - to.startNs + (from.fraction - to.fraction);
  return viewOf(to.startNs, to.fraction + awayNs * left, widthNs);
}

/** A view laid across a number of CSS pixels. */
export class Scale {
  readonly pixelsPerNs: number;
  /** The whole times that enclose the view. */
  readonly fromNs: number;
  readonly toNs: number;

  constructor(
    readonly view: View,
    readonly width: number,
  ) {
    this.pixelsPerNs = width / view.widthNs;
    this.fromNs = view.startNs;
    this.toNs = view.startNs + Math.ceil(view.fraction + view.widthNs);
  }

  x(timeNs: number): number {
    return (timeNs - this.view.startNs - this.view.fraction) * this.pixelsPerNs;
  }

  /** The nearest whole time. */
  time(x: number): number {
    return this.view.startNs + Math.round(this.view.fraction + x / this.pixelsPerNs);
  }
}
