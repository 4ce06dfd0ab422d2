// What the pointer, the wheel and fingers do on the timeline's canvas.
import { goTo, type Panel, selectZone, showFrame, store } from "../store";
import type { TrackKind } from "../types";
import { endNs } from "./camera";
import { inTurn } from "./commands";
import { type Drag, followDrag, type Point, pointIn, wheelPixels, wheelZoom } from "./drag";
import { showIssuer } from "./gpu";
import type { Hit } from "./hit";
import { endOf } from "./picture";
import { RULER_HEIGHT } from "./scene";
import type { Stage } from "./stage";

/** How near the pointer must be to an edge to take it. */
const SNAP = 5;
/** A pan follows the pointer along one axis only, until it has strayed this far along the other. */
const AXIS_SLOP = 16;
const PANEL_OF: Partial<Record<TrackKind, Panel>> = {
  marks: "messages",
  problems: "info",
  crashes: "info",
  holds: "locks",
  waits: "locks",
  memory: "memory",
};

export class Gestures {
  private readonly touches = new Map<number, Point>();
  private cancelDrag = () => {};
  /** The first click of two may open the panels or go somewhere, and so move what was clicked. */
  private clicked: Hit | null = null;
  private isSecondClick = false;

  constructor(private readonly stage: Stage) {}

  listen(signal: AbortSignal): void {
    const { canvas } = this.stage.surface;
    const options = { signal, passive: false };
    canvas.addEventListener("wheel", (event) => this.onWheel(event), options);
    canvas.addEventListener("pointerdown", (event) => this.onPress(event), options);
    canvas.addEventListener("pointermove", (event) => this.onMove(event), options);
    canvas.addEventListener("pointerleave", () => this.point(null), options);
    canvas.addEventListener(
      "click",
      (event) => event.detail === 2 && this.zoomToClicked(),
      options,
    );
    canvas.addEventListener("mousedown", (event) => this.onMouseDown(event), options);
    for (const type of ["pointerup", "pointercancel"] as const)
      addEventListener(type, (event) => this.touches.delete(event.pointerId), options);
  }

  private point(point: Point | null): void {
    this.stage.pointer = point;
    this.stage.scene.invalidate();
  }

  private onWheel(event: WheelEvent): void {
    const { scene, surface } = this.stage;
    const at = pointIn(surface.canvas, event);
    const { x, y } = wheelPixels(event);
    event.preventDefault();
    this.stage.hold(null);
    // With Shift, some browsers have already turned the wheel on its side.
    if (event.shiftKey) scene.scroll(scene.paneAt(at.y), y || x);
    else if (Math.abs(x) > Math.abs(y)) scene.camera.pan(x / surface.width);
    else {
      const { factor, isCoarse } = wheelZoom(event);
      // A wheel event's place is rounded to whole pixels, which a deep zoom would magnify.
      const { pointer } = this.stage;
      const exact = pointer && Math.abs(pointer.x - at.x) < 1 ? pointer.x : at.x;
      scene.camera.zoom(factor, exact / surface.width, isCoarse);
    }
  }

  private onMouseDown(event: MouseEvent): void {
    this.isSecondClick = event.detail > 1;
    if (!this.isSecondClick)
      this.clicked = this.stage.hitAt(pointIn(this.stage.surface.canvas, event));
  }

  private onPress(event: PointerEvent): void {
    const { canvas } = this.stage.surface;
    const start = pointIn(canvas, event);
    if (event.pointerType === "touch") this.touches.set(event.pointerId, start);
    this.cancelDrag();
    this.stage.hold(null);
    this.isSecondClick = false;
    if (this.touches.size > 1 || event.button > 1) return;
    canvas.setPointerCapture(event.pointerId);
    const measures = start.y < RULER_HEIGHT || event.shiftKey;
    this.cancelDrag = followDrag(canvas, event, measures ? this.measure(start) : this.pan(start));
  }

  private onMove(event: PointerEvent): void {
    const { scene, surface } = this.stage;
    const point = pointIn(surface.canvas, event);
    const before = this.touches.get(event.pointerId);
    const other = [...this.touches].find(([id]) => id !== event.pointerId)?.[1];
    if (before) this.touches.set(event.pointerId, point);
    if (before && other) {
      // A pinch. The time under the finger that has not moved stays under it.
      const spread = ({ x }: Point) => Math.max(Math.abs(x - other.x), 30);
      scene.camera.zoom(spread(before) / spread(point), other.x / surface.width);
    } else if (event.buttons === 0) {
      const onEdge = point.y < RULER_HEIGHT && this.farEdge(point.x) !== undefined;
      const measures = point.y < RULER_HEIGHT || event.shiftKey;
      surface.canvas.style.cursor = onEdge ? "ew-resize" : measures ? "text" : "";
      this.point(point);
    }
  }

  private pan(start: Point): Drag {
    const { scene, surface } = this.stage;
    const pane = scene.paneAt(start.y);
    const last = { ...start };
    const finish = () => {
      surface.canvas.style.cursor = "";
    };
    return {
      move: ({ x, y }) => {
        const [across, down] = [Math.abs(x - start.x), Math.abs(y - start.y)];
        surface.canvas.style.cursor = "grabbing";
        this.point(null);
        if (last.x !== start.x || across >= Math.min(down, AXIS_SLOP)) {
          scene.camera.pan((last.x - x) / surface.width);
          last.x = x;
        }
        if (last.y !== start.y || down >= Math.min(across, AXIS_SLOP)) {
          scene.scroll(pane, last.y - y);
          last.y = y;
        }
      },
      end: (moved, point) => {
        finish();
        if (!moved && !this.isSecondClick) this.click(point);
      },
      cancel: finish,
    };
  }

  private click(point: Point): void {
    const { stage } = this;
    const hit = stage.hitAt(point);
    if (hit?.kind === "item" && hit.cell.label.has_stack) stage.hold({ hit, point });
    if (hit?.kind === "item" && hit.track.kind === "core")
      stage.scene.reveal({ thread: hit.cell.thread });
    else if (hit?.kind === "item" && hit.track.kind === "gpu")
      inTurn(stage.scene, () => showIssuer(stage.scene, hit.cell));
    else select(hit);
  }

  /** If one edge of the range is at `x`, the other. */
  private farEdge(x: number): number | undefined {
    const { range } = store.get();
    const isNear = (timeNs: number) => Math.abs(this.stage.scale.x(timeNs) - x) <= SNAP;
    if (range && isNear(range.toNs)) return range.fromNs;
    return range && isNear(range.fromNs) ? range.toNs : undefined;
  }

  /** The time at a point, or exactly that of an edge that it is near. */
  private snappedTime(point: Point): number {
    const { stage } = this;
    const edges = [0, -SNAP, SNAP].flatMap((offset) => {
      const hit = stage.hitAt({ x: point.x + offset, y: point.y });
      return hit && hit.kind !== "value" ? [hit.cell.startNs, endOf(hit.cell, store.get())] : [];
    });
    const away = (timeNs: number) => Math.abs(stage.scale.x(timeNs) - point.x);
    const [edge] = edges.filter((timeNs) => away(timeNs) <= SNAP).sort((a, b) => away(a) - away(b));
    return Math.min(Math.max(edge ?? stage.scale.time(point.x), 0), endNs());
  }

  private measure(start: Point): Drag {
    const { scene } = this.stage;
    const held = start.y < RULER_HEIGHT ? this.farEdge(start.x) : undefined;
    const anchorNs = held ?? this.snappedTime(start);
    const cancel = () => {
      scene.draft = null;
      scene.invalidate();
    };
    return {
      move: (point) => {
        const timeNs = this.snappedTime(point);
        scene.draft = { fromNs: Math.min(anchorNs, timeNs), toNs: Math.max(anchorNs, timeNs) };
        store.set({ follow: false });
        this.point(null);
      },
      end: () => {
        const { draft } = scene;
        store.set({ range: draft && draft.toNs > draft.fromNs ? draft : null, frame: null });
        cancel();
      },
      cancel,
    };
  }

  private zoomToClicked(): void {
    const hit = this.clicked;
    if (hit?.kind === "value") goTo(hit.sample.startNs, hit.sample.startNs);
    else if (hit) goTo(hit.cell.startNs, endOf(hit.cell, store.get()));
  }
}

function select(hit: Hit | null): void {
  if (!hit) {
    store.set({ zone: null });
  } else if (hit.kind === "zone") {
    const same = JSON.stringify(hit.zone) === JSON.stringify(store.get().zone);
    selectZone((same && store.get().zone) || hit.zone);
  } else if (hit.kind === "process") {
    goTo(hit.cell.startNs, endOf(hit.cell, store.get()), { process: hit.cell.number });
  } else if (hit.kind === "item" && hit.track.kind === "frames") {
    const { number, startNs, durationNs } = hit.cell;
    showFrame({ track: hit.track.id, number, startNs, durationNs });
  } else {
    store.set({ panel: PANEL_OF[hit.track.kind] ?? store.get().panel });
  }
}
