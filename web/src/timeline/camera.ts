// What stretch of time is drawn. The store has where the view is going; this has where it has got
// to on the way, and keeps it at the end of a growing trace.
import { type Store, store, type View } from "../store";
import { atEnd, between, confine, pan, sameView, viewOf, wholeView, zoom } from "./view";

interface Motion {
  /** Views to pass through, before the store's. */
  path: View[];
  startedMs: number;
  durationMs: number;
  kind: "jump" | "zoom" | "follow";
}

const JUMP_MS = 280;
const ZOOM_MS = 90;
/** About as long as new events take to come, so that following looks continuous. */
const FOLLOW_MS = 260;
/** While following, a zoom about a point further left than this is to look at something there. */
const LIVE_PART = 0.8;
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export function endNs(): number {
  return store.get().state?.end_ns ?? 0;
}

function isFollowing({ follow, state }: Store): boolean {
  return follow && state?.growing === true;
}

export class Camera {
  shown = this.target;
  private motion: Motion | null = null;

  get target(): View {
    return store.get().view ?? wholeView(endNs());
  }

  get isMoving(): boolean {
    return this.motion !== null;
  }

  /** On its way to somewhere that was asked for, as opposed to gliding along with the trace. */
  get isTravelling(): boolean {
    return this.motion !== null && this.motion.kind !== "follow";
  }

  step(nowMs: number): void {
    const { motion, target } = this;
    const time = motion ? Math.max(nowMs - motion.startedMs, 0) / motion.durationMs : 1;
    if (!motion || time >= 1) {
      this.motion = null;
      this.shown = target;
      return;
    }
    const eased = motion.kind === "jump" ? time * time * (3 - 2 * time) : time;
    const along = eased * motion.path.length;
    const leg = Math.floor(along);
    this.shown = between(motion.path[leg] ?? target, motion.path[leg + 1] ?? target, along - leg);
  }

  onChange(now: Store, before: Store): void {
    if (now.jump !== before.jump) this.start("jump");
    const isNew = now.state?.end_ns !== before.state?.end_ns || now.follow !== before.follow;
    // The last events can come with the news that the file has stopped growing.
    if (now.view && now.follow && isNew && (isFollowing(now) || isFollowing(before))) {
      const view = atEnd(now.view.widthNs, endNs());
      if (Math.abs(view.startNs - now.view.startNs) < view.widthNs / 2) this.start("follow");
      store.set({ view });
    } else if (!now.view && !before.view && isFollowing(before) && !now.follow) {
      store.set({ view: this.shown });
    }
  }

  /** By a part of the width. */
  pan(part: number): void {
    if (part === 0) return;
    this.move(pan(this.isTravelling ? this.shown : this.target, part));
    if (isFollowing(store.get())) store.set({ follow: false });
  }

  /** About the point that is `part` of the way across. `smooth` is for a wheel's coarse steps. */
  zoom(factor: number, part: number, smooth = false): void {
    const from = this.motion?.kind === "jump" ? this.shown : this.target;
    const view = zoom(from, factor, part, endNs());
    if (isFollowing(store.get()) && (part >= LIVE_PART || factor > 1)) {
      store.set({ view: confine(atEnd(view.widthNs, endNs()), endNs()) });
    } else {
      this.move(view);
    }
    if (smooth) this.start("zoom");
  }

  /** At once, as for a drag. */
  move(to: View): void {
    const view = confine(to, endNs());
    this.motion = null;
    if (view || store.get().view) store.set({ view, follow: false });
  }

  /** With an entry in the history. Null is the whole trace. */
  jump(view: View | null): void {
    store.set({ view, jump: {}, follow: view ? false : store.get().follow });
  }

  private start(kind: Motion["kind"]): void {
    const { shown, target } = this;
    this.motion = null;
    if (reducedMotion.matches || (kind === "jump" && sameView(shown, target))) return;
    const path = [shown];
    // A far jump rises until both ends are in sight, so that one sees which way it went.
    const awayNs = Math.abs(target.startNs - shown.startNs);
    const widthNs = Math.max(shown.widthNs, target.widthNs);
    if (kind === "jump" && awayNs > 3 * widthNs)
      path.push(viewOf(Math.min(shown.startNs, target.startNs), 0, awayNs + widthNs));
    const durationMs = { jump: JUMP_MS * path.length ** 0.7, zoom: ZOOM_MS, follow: FOLLOW_MS }[
      kind
    ];
    this.motion = { path, startedMs: performance.now(), durationMs, kind };
  }
}
