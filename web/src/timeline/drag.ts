// Pointer and wheel handling that the timeline's canvas, the chart and the headers share.

export interface Point {
  x: number;
  y: number;
}

export interface Drag {
  move(point: Point, event: PointerEvent): void;
  /** `moved` is false for a click. Neither this nor `move` is called once it is cancelled. */
  end?(moved: boolean, point: Point): void;
  cancel?(): void;
}

/** A press that moves less than this is a click. */
const SLOP = 4;
const LINE_PIXELS = 33;
/** A wheel's step is at least this. Trackpads send many smaller ones. */
const COARSE = 40;

export function pointIn(element: Element, event: MouseEvent): Point {
  const { left, top } = element.getBoundingClientRect();
  return { x: event.clientX - left, y: event.clientY - top };
}

/** Follows a press, with points within `element`. Escape cancels it, as does what this returns. */
export function followDrag(element: Element, press: PointerEvent, drag: Drag): () => void {
  const listening = new AbortController();
  const { signal } = listening;
  let moved = false;
  const cancel = () => {
    if (!signal.aborted) drag.cancel?.();
    listening.abort();
  };
  const on = (
    type: "pointermove" | "pointerup" | "pointercancel",
    run: (e: PointerEvent) => void,
  ) =>
    addEventListener(type, (event) => event.pointerId === press.pointerId && run(event), {
      signal,
    });
  on("pointermove", (event) => {
    moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= SLOP;
    if (moved) drag.move(pointIn(element, event), event);
  });
  on("pointerup", (event) => {
    listening.abort();
    drag.end?.(moved, pointIn(element, event));
  });
  on("pointercancel", cancel);
  const onKey = (event: KeyboardEvent) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    cancel();
  };
  addEventListener("keydown", onKey, { signal, capture: true });
  return cancel;
}

/** A wheel's movement in pixels, whatever unit it came in. */
export function wheelPixels(event: WheelEvent): Point {
  const unit = [1, LINE_PIXELS, 10 * LINE_PIXELS][event.deltaMode] ?? 1;
  return { x: event.deltaX * unit, y: event.deltaY * unit };
}

/** What to multiply a width by. A trackpad's pinch comes as a wheel with Control and small steps. */
export function wheelZoom(event: WheelEvent): { factor: number; isCoarse: boolean } {
  const { y } = wheelPixels(event);
  const isCoarse = Math.abs(y) >= COARSE;
  const rate = event.ctrlKey && !isCoarse ? 0.01 : 0.003;
  return { factor: Math.exp(Math.min(Math.max(y * rate, -2), 2)), isCoarse };
}
