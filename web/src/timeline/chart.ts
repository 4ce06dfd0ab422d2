// The chart above the timeline: a bar for each frame, or how active the program was if it has no
// frames. Its axis is time, so it is also the map on which the view is a window.
import { formatDuration } from "../format";
import { goTo, showFrame, store, type View } from "../store";
import type { Track } from "../types";
import { endNs } from "./camera";
import { type Cell, shiftFor } from "./cells";
import { type Drag, followDrag, type Point, pointIn, wheelPixels, wheelZoom } from "./drag";
import { cellAt } from "./hit";
import { lifetimesIn } from "./lifetimes";
import { budgetColor, endOf, type Picture } from "./picture";
import type { Scene } from "./scene";
import { Surface } from "./surface";
import { BAND } from "./tiles";
import type { Tree } from "./tree";
import { atEnd, centred, confine, pan, Scale, viewOf, wholeView, zoom } from "./view";

const TOP = 6;
/** A click takes the tallest bar within this reach, unless the one under it is twice as wide. */
const REACH = 6;
/** However slow the worst frame, the budget's line is at least this part of the way up. */
const LOWEST_BUDGET = 0.35;
const NARROWEST_WINDOW = 3;

export class Chart {
  readonly surface: Surface;
  /** Null for the whole trace. */
  view: View | null = null;
  pointer: Point | null = null;
  hovered: { cell: Cell; track: Track } | null = null;
  private picture: Picture | null = null;
  private brush: [number, number] | null = null;
  private opening: View | null | undefined;
  private followed: View | null = null;

  constructor(
    readonly scene: Scene,
    canvas: HTMLCanvasElement,
  ) {
    this.surface = new Surface(canvas, () => scene.draw());
  }

  private get scale(): Scale {
    return new Scale(this.view ?? wholeView(endNs()), this.surface.width);
  }

  look(view: View | null): void {
    this.view = view && confine(view, endNs());
    this.scene.invalidate();
  }

  paint(): void {
    const { scene } = this;
    if (scene.opening && scene.opening !== this.opening) this.view = scene.opening;
    this.opening = scene.opening;
    this.keepWindowInSight();
    const picture = scene.picture(this.surface, this.scale);
    this.picture = picture;
    if (!picture) return;
    const track = scene.frameSet;
    const cell = this.pointer && this.frameAt(this.pointer.x);
    this.hovered = track && cell ? { cell, track } : null;
    const edges = this.brush ?? (store.get().view && this.window());
    const { surface, palette } = picture;
    if (edges) surface.fill(palette.accentSoft, edges[0], 0, edges[1], surface.height);
    if (track) this.paintFrames(picture, track);
    else paintActivity(picture);
    if (edges) {
      surface.outline(palette.accent, edges[0], 0, edges[1], surface.height);
      surface.fill(palette.accent, edges[0], 0, edges[1], 3);
    }
    scene.tiles.want("chart", picture.reader.wanted());
  }

  listen(signal: AbortSignal): void {
    const { canvas } = this.surface;
    const options = { signal, passive: false };
    const point = (pointer: Point | null) => {
      this.pointer = pointer;
      canvas.style.cursor = pointer && this.isOnWindow(pointer.x) ? "grab" : "";
      this.scene.invalidate();
    };
    const onPress = (event: PointerEvent) => {
      if (event.button !== 0) return;
      point(null);
      followDrag(canvas, event, this.drag(pointIn(canvas, event)));
    };
    canvas.addEventListener(
      "pointermove",
      (e) => point(e.buttons ? null : pointIn(canvas, e)),
      options,
    );
    canvas.addEventListener("pointerleave", () => point(null), options);
    canvas.addEventListener("pointerdown", onPress, options);
    canvas.addEventListener("wheel", (event) => this.onWheel(event), options);
  }

  private onWheel(event: WheelEvent): void {
    const { view, width } = this.scale;
    const { x, y } = wheelPixels(event);
    const part = pointIn(this.surface.canvas, event).x / width;
    event.preventDefault();
    if (event.shiftKey || Math.abs(x) > Math.abs(y)) this.look(pan(view, (x || y) / width));
    else this.look(zoom(view, wheelZoom(event).factor, part, endNs()));
  }

  private frameAt(x: number): Cell | undefined {
    const { picture } = this;
    const track = this.scene.frameSet;
    if (!picture || !track) return undefined;
    const cells = picture.reader.allItems(track);
    return cellAt(picture, cells, x, REACH);
  }

  /** The edges of the timeline's view. */
  private window(): [number, number] {
    const { shown } = this.scene.camera;
    const left = this.scale.x(shown.startNs + shown.fraction);
    const width = shown.widthNs * this.scale.pixelsPerNs;
    const spare = Math.max(NARROWEST_WINDOW - width, 0) / 2;
    return [left - spare, left + width + spare];
  }

  private isOnWindow(x: number): boolean {
    const [left, right] = this.window();
    const fillsChart = left <= 0 && right >= this.surface.width;
    return store.get().view !== null && !fillsChart && x >= left - 3 && x <= right + 3;
  }

  /** On the window, a drag moves it. Elsewhere it draws a new one. */
  private drag(start: Point): Drag {
    const { scene } = this;
    const grabbed = this.isOnWindow(start.x) ? scene.camera.shown : null;
    const cancel = () => {
      this.brush = null;
      scene.invalidate();
    };
    return {
      move: ({ x }) => {
        const inside = Math.min(Math.max(x, 0), this.surface.width);
        if (grabbed) {
          const byNs = (inside - start.x) / this.scale.pixelsPerNs;
          scene.camera.move(viewOf(grabbed.startNs, byNs, grabbed.widthNs));
        } else {
          this.brush = [Math.min(start.x, inside), Math.max(start.x, inside)];
        }
        scene.invalidate();
      },
      end: (moved) => {
        if (!moved) this.click(start.x);
        if (this.brush) {
          const [fromNs = 0, toNs = 0] = this.brush.map((x) => this.scale.time(x));
          scene.camera.jump(confine(viewOf(fromNs, 0, toNs - fromNs), endNs()));
        }
        cancel();
      },
      cancel,
    };
  }

  private click(x: number): void {
    const track = this.scene.frameSet;
    const frame = this.frameAt(x);
    const { view } = store.get();
    const timeNs = this.scale.time(x);
    if (track && frame) {
      const { number, startNs, durationNs } = frame;
      showFrame({ track: track.id, number, startNs, durationNs });
    } else if (view) {
      this.scene.camera.jump(confine(centred(view.widthNs, timeNs), endNs()));
    } else {
      goTo(this.scale.time(x - REACH), this.scale.time(x + REACH));
    }
  }

  /** A chart that is zoomed in goes along when the view leaves it, and with a growing trace. */
  private keepWindowInSight(): void {
    const { view, follow, state } = store.get();
    const hasMoved = view !== this.followed;
    this.followed = view;
    if (!this.view) return;
    const { fromNs, toNs } = this.scale;
    if (follow && state?.growing) this.view = atEnd(this.view.widthNs, endNs());
    else if (hasMoved && view && (view.startNs > toNs || view.startNs + view.widthNs < fromNs))
      this.view = centred(this.view.widthNs, Math.round(view.startNs + view.widthNs / 2));
  }

  private paintFrames(picture: Picture, track: Track): void {
    const { surface, scale, palette } = picture;
    const { budgetNs, frame } = picture.store;
    const cells = picture.reader.allItems(track);
    const longestNs = cells.reduce((most, cell) => Math.max(most, cell.durationNs), 1);
    // The budget's line is left out when making room for it would flatten the bars.
    const topNs = longestNs * 4 < budgetNs ? longestNs : Math.max(longestNs, budgetNs * 1.1);
    const power =
      topNs * LOWEST_BUDGET > budgetNs ? Math.log(LOWEST_BUDGET) / Math.log(budgetNs / topNs) : 1;
    const y = (ns: number) => surface.height - (surface.height - TOP) * (ns / topNs) ** power;

    for (const cell of cells) {
      const { count, startNs, durationNs, bucketStartNs, bucketNs } = cell;
      const left = scale.x(count > 1 ? bucketStartNs : startNs);
      const end = scale.x(Math.max(startNs + durationNs, count > 1 ? bucketStartNs + bucketNs : 0));
      const right = Math.max(end - (count === 1 && end - left > 3.5 ? 1 : 0), left + 1);
      const top = Math.min(y(durationNs), surface.height - 1);
      surface.fill(budgetColor(picture, durationNs), left, top, right, surface.height);
      if (frame?.track === track.id && frame.startNs === startNs)
        surface.outline(palette.text, left, top, right, surface.height);
      if (startNs !== this.hovered?.cell.startNs) continue;
      surface.fill(palette.text, left, 0, right, surface.height, 0.12);
      surface.fill(palette.text, left, top, right, surface.height, 0.35);
    }

    if (budgetNs > topNs) {
      surface.tag(palette.muted, palette.surface, `slowest ${formatDuration(longestNs)}`, 5, 9);
      return;
    }
    const line = y(budgetNs);
    for (let x = 0; x < surface.width; x += 7)
      surface.fill(palette.muted, x, line, x + 4, line + 1, 0.6);
    const text = `budget ${formatDuration(budgetNs)}`;
    // Above the line where it hides no bar, and otherwise below, where it hides no bar's top.
    const width = surface.measure(text) + 10;
    const over = cells.filter(({ durationNs }) => durationNs > budgetNs);
    const isClear = (x: number) =>
      over.every(
        ({ startNs, durationNs }) =>
          scale.x(startNs) > x + width || scale.x(startNs + durationNs) < x,
      );
    const x = [0, surface.width - width].find(isClear);
    const middle = x === undefined ? line + 9 : Math.max(line - 8, 8);
    surface.tag(palette.muted, palette.surface, text, (x ?? 0) + 5, middle);
  }
}

/** How many processes run in each bucket. */
function countProcesses({ scale, tree, store }: Picture, bucketNs: number): Map<number, number> {
  const counts = new Map<number, number>();
  for (const cell of tree.lifetimes.flatMap((lane) => lifetimesIn(lane, scale))) {
    const toNs = Math.min(endOf(cell, store), scale.toNs);
    for (
      let bucket = Math.ceil(Math.max(cell.startNs, scale.fromNs) / bucketNs);
      bucket * bucketNs < toNs;
      bucket++
    )
      counts.set(bucket, (counts.get(bucket) ?? 0) + 1);
  }
  return counts;
}

/** How many zones start in each bucket, on the first band of threads and depths. */
function countZones({ reader, store }: Picture, bucketNs: number): Map<number, number> {
  const counts = new Map<number, number>();
  for (const thread of store.layout?.threads.slice(0, BAND) ?? []) {
    for (let depth = 0; thread.id < BAND && depth < Math.min(thread.depths, 8); depth++) {
      for (const { startNs, count } of reader.zones(thread.id, depth)) {
        const bucket = Math.floor(startNs / bucketNs);
        counts.set(bucket, (counts.get(bucket) ?? 0) + count);
      }
    }
  }
  return counts;
}

/** How many cores are busy in each bucket, of the first few. */
function countCores({ reader, scale, store }: Picture, bucketNs: number): Map<number, number> {
  const counts = new Map<number, number>();
  const add = (bucket: number, ns: number) =>
    counts.set(bucket, (counts.get(bucket) ?? 0) + ns / bucketNs);
  for (const track of store.layout?.tracks.filter(({ kind }) => kind === "core").slice(0, BAND) ??
    []) {
    for (const cell of reader.allItems(track)) {
      const toNs = Math.min(endOf(cell, store), scale.toNs);
      add(Math.floor(cell.startNs / bucketNs), cell.busyNs - cell.durationNs);
      for (
        let at = Math.floor(Math.max(cell.startNs, scale.fromNs) / bucketNs);
        at * bucketNs < toNs;
        at++
      )
        add(at, Math.min(toNs, (at + 1) * bucketNs) - Math.max(cell.startNs, at * bucketNs));
    }
  }
  return counts;
}

/** What the chart counts in a trace without frames. */
export function activityOf({ lifetimes, hasOnlyCores }: Tree) {
  if (lifetimes.length > 0) return { text: "processes running", count: countProcesses };
  return hasOnlyCores
    ? { text: "cores in use", count: countCores }
    : { text: "zones begun", count: countZones };
}

function paintActivity(picture: Picture): void {
  const { surface, scale, palette, tree } = picture;
  const bucketNs = 2 ** shiftFor(scale.pixelsPerNs);
  const counts = activityOf(tree).count(picture, bucketNs);
  const most = Math.max(...counts.values());
  for (const [bucket, count] of counts) {
    const top = surface.height - Math.max((surface.height - TOP) * Math.sqrt(count / most), 1);
    const [left, right] = [scale.x(bucket * bucketNs), scale.x((bucket + 1) * bucketNs)];
    surface.fill(palette.neutral, left, top, right, surface.height, 0.8);
  }
}
