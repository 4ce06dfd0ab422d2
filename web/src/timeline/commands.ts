// The timeline's keys, and the commands that its buttons share with them.
import { get, messageOf } from "../api";
import { type Binding, isTaken, registerKeys } from "../keys";
import { type Frame, goTo, type Range, showFrame, store, type Zone } from "../store";
import { endNs } from "./camera";
import { type Direction, neighbourOf } from "./neighbours";
import type { Scene } from "./scene";
import type { Stage } from "./stage";
import { centred, Scale } from "./view";

/** Held keys, in widths a second and in e-foldings of the width a second. */
const PAN_SPEED = 1.1;
const ZOOM_SPEED = 3.2;
/** A key moves as if held for at least this long, so that a tap does something. */
const TAP_MS = 50;
/** By place on the keyboard, so the four stay together in any layout. */
const HELD: Record<string, { pan: number; zoom: number }> = {
  KeyW: { pan: 0, zoom: -1 },
  KeyS: { pan: 0, zoom: 1 },
  KeyA: { pan: -1, zoom: 0 },
  KeyD: { pan: 1, zoom: 0 },
};
const ARROWS: Record<string, Direction> = {
  ArrowLeft: "previous",
  ArrowRight: "next",
  ArrowUp: "parent",
  ArrowDown: "child",
};

interface Item {
  start_ns: number;
  duration_ns: number;
  number: number;
}

let steps = Promise.resolve();
let waitingSteps = 0;

/** Each step starts from where the last one ended. A held key cannot run far ahead of the server. */
export function inTurn(scene: Scene, step: () => Promise<void>): void {
  if (waitingSteps > 3) return;
  waitingSteps++;
  steps = steps
    .then(step)
    .catch((error) => {
      scene.tiles.error = messageOf(error);
      scene.invalidate();
    })
    .finally(() => waitingSteps--);
}

export function goToFrame(scene: Scene, pick: "before" | "after" | "longest"): void {
  inTurn(scene, async () => {
    const track = scene.frameSet?.id;
    if (track === undefined) return;
    const { frame } = store.get();
    const scale = new Scale(scene.camera.target, 1);
    const isHere =
      frame?.track === track &&
      frame.startNs < scale.toNs &&
      frame.startNs + frame.durationNs > scale.fromNs;
    const time_ns =
      pick === "longest" ? null : Math.max(isHere ? frame.startNs : scale.time(0.5), 0);
    const item = await get<Item | null>("/api/item", { track, pick, time_ns });
    if (!item) return;
    const found: Frame = {
      track,
      number: item.number,
      startNs: item.start_ns,
      durationNs: item.duration_ns,
    };
    // Stepping compares one frame with the next, so whichever panel is open stays open.
    const { panel } = store.get();
    showFrame(found);
    if (pick !== "longest") store.set({ panel });
  });
}

function extentOf({ startNs, durationNs }: Zone): Range {
  return { fromNs: startNs, toNs: startNs + durationNs };
}

/** The longest zone in the topmost lane that has any. */
function firstInSight(stage: Stage): Zone | null {
  for (const { band, lane } of stage.scene.panes.flatMap((pane) => pane.stripsIn())) {
    if (band.kind !== "zones") continue;
    const cells = stage.reader?.zones(band.thread, lane) ?? [];
    const [cell] = cells.sort((a, b) => b.durationNs - a.durationNs);
    if (cell)
      return {
        thread: band.thread,
        depth: lane,
        startNs: cell.startNs,
        durationNs: cell.durationNs,
      };
  }
  return null;
}

function moveSelection(stage: Stage, direction: Direction): void {
  const { scene } = stage;
  inTurn(scene, async () => {
    const { zone: from } = store.get();
    const zone = from ? await neighbourOf(from, direction) : firstInSight(stage);
    if (!zone) return;
    store.set({ zone, panel: store.get().panel && "zone", follow: false });
    scene.reveal(zone);
    const view = scene.camera.target;
    const scale = new Scale(view, 1);
    const { fromNs, toNs } = extentOf(zone);
    const nearestNs = toNs <= scale.fromNs ? toNs : fromNs;
    if (toNs <= scale.fromNs || fromNs >= scale.toNs)
      scene.camera.jump(centred(view.widthNs, nearestNs));
  });
}

/** W, A, S and D move the view for as long as they are down, at the pace of the screen. */
function listenToHeldKeys(stage: Stage, signal: AbortSignal): void {
  const held = new Map<string, number>();
  let request = 0;
  const advance = (code: string, elapsedMs: number) => {
    const { pan = 0, zoom = 0 } = HELD[code] ?? {};
    const part = stage.pointer ? stage.pointer.x / stage.surface.width : 0.5;
    const { camera } = stage.scene;
    if (zoom) camera.zoom(Math.exp((zoom * ZOOM_SPEED * elapsedMs) / 1000), part);
    else camera.pan((pan * PAN_SPEED * elapsedMs) / 1000);
  };
  const tick = (nowMs: number) => {
    for (const [code, doneToMs] of held) {
      if (nowMs <= doneToMs) continue;
      advance(code, Math.min(nowMs - doneToMs, 100));
      held.set(code, nowMs);
    }
    request = held.size > 0 ? requestAnimationFrame(tick) : 0;
    stage.scene.draw(nowMs);
  };
  const onDown = (event: KeyboardEvent) => {
    if (!HELD[event.code] || isTaken(event) || held.has(event.code)) return;
    event.preventDefault();
    advance(event.code, TAP_MS);
    held.set(event.code, performance.now() + TAP_MS);
    request ||= requestAnimationFrame(tick);
  };
  addEventListener("keydown", onDown, { signal });
  // macOS sends no keyup for a letter while Command is down.
  addEventListener(
    "keyup",
    (e) => (e.metaKey || e.key === "Meta" ? held.clear() : held.delete(e.code)),
    { signal },
  );
  addEventListener("blur", () => held.clear(), { signal });
  signal.addEventListener("abort", () => cancelAnimationFrame(request));
}

export function listenToKeys(stage: Stage, signal: AbortSignal): void {
  const { scene } = stage;
  // Elsewhere, arrows and paging belong to whatever has the focus.
  const isOurs = ({ target }: Event) => target === document.body || target === stage.surface.canvas;
  const moving = (keys: string[], description: string, run?: Binding["run"]): Binding => ({
    group: "Moving about",
    keys,
    description,
    run,
  });
  const selecting = (...words: Parameters<typeof moving>) => ({
    ...moving(...words),
    group: "Selecting",
  });
  const remove = registerKeys([
    moving(["Wheel", "Pinch"], "Zoom about the pointer"),
    moving(["Drag"], "Pan, and scroll"),
    moving(["Shift+Wheel"], "Scroll; so does the wheel over the names"),
    moving(["w", "s"], "Zoom in, out"),
    moving(["a", "d"], "Pan left, right"),
    moving(["PageUp", "PageDown"], "Scroll up, down", (event) => {
      if (!isOurs(event)) return false;
      return scene.scroll(scene.rest, scene.rest.height * (event.key === "PageUp" ? -0.9 : 0.9));
    }),
    moving(["0"], "Show the whole trace", () => scene.camera.jump(null)),
    moving(["Double-click"], "Zoom to a zone"),
    moving(["z"], "Zoom to the selected zone, or the range", () => {
      const { zone, range } = store.get();
      const extent = zone ? extentOf(zone) : range;
      if (extent) goTo(extent.fromNs, extent.toNs, zone ?? undefined);
    }),
    moving(["[", "]"], "Previous, next frame", ({ key }) =>
      goToFrame(scene, key === "[" ? "before" : "after"),
    ),
    moving(["x"], "Go to the slowest frame", () => goToFrame(scene, "longest")),
    selecting(Object.keys(ARROWS), "Previous, next, parent, first child zone", (event) => {
      const direction = ARROWS[event.key];
      return isOurs(event) && direction ? moveSelection(stage, direction) : false;
    }),
    selecting(["Shift+Drag"], "Measure a range; so does a drag on the ruler"),
    selecting(["m"], "Make the selected zone, or the view, the range", () => {
      const { zone } = store.get();
      const { fromNs, toNs } = zone ? extentOf(zone) : new Scale(scene.camera.target, 1);
      const range = { fromNs: Math.max(fromNs, 0), toNs: Math.min(toNs, endNs()) };
      if (range.fromNs < range.toNs) store.set({ range, frame: null });
    }),
    selecting(["Alt+↑", "Alt+↓"], "Move the row whose name has the focus; or drag the name"),
  ]);
  signal.addEventListener("abort", remove);
  listenToHeldKeys(stage, signal);
}
