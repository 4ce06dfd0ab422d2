// All that the parts of the page share. Values are replaced, never changed in place, so comparing
// two of them by identity says whether anything happened.
import { useLayoutEffect, useReducer, useRef } from "preact/hooks";
import type { Layout, ServerState } from "./types";

/** The left edge is `startNs + fraction`, kept apart so that it is exact weeks into a trace. */
export interface View {
  startNs: number;
  fraction: number;
  widthNs: number;
}

export interface Range {
  fromNs: number;
  toNs: number;
}

export interface Zone {
  thread: number;
  depth: number;
  startNs: number;
  durationNs: number;
}

export interface Frame {
  track: number;
  number: number;
  startNs: number;
  durationNs: number;
}

/** What to scroll into sight: a thread, a process, or one of the layout's tracks. */
export interface Reveal {
  thread?: number;
  depth?: number;
  track?: number;
  process?: number;
}

/** The timeline's own keys for its rows, which may hold any characters. */
export interface Arrangement {
  folded: string[];
  /** Processes that are open, though so many would start folded. */
  opened: string[];
  pinned: string[];
  order: string[];
}

/** A line of source, an address in a module, or both. What is not known is empty, or 0. */
export interface SourcePlace {
  file: string;
  line: number;
  module: string;
  /** In hexadecimal, as the routes have it. */
  address: string;
}

/** Which samples the panels count, beside the range and the process. */
export interface Sampled {
  /** A pattern for the name of a zone that they were taken in; empty for all. */
  zone: string;
  thread: number | null;
  /** Empty for the usual one. */
  counter: string;
  /** Inlined functions count on their own. */
  inlined: boolean;
}

export const FLAMES = ["zones", "top-down", "bottom-up"] as const;
export type Flame = (typeof FLAMES)[number];

export const PANELS = [
  "statistics",
  "frames",
  "zone",
  "find",
  "flame",
  "messages",
  "memory",
  "locks",
  "hot",
  "source",
  "gpu",
  "sql",
  "info",
  "controls",
] as const;
export type Panel = (typeof PANELS)[number];
export type Theme = "light" | "dark";

export interface Store {
  connection: "connecting" | "open" | "lost" | "refused";
  state: ServerState | null;
  layout: Layout | null;
  /** Null for the whole trace. */
  view: View | null;
  /** A new object whenever `view` was set by a jump, which the timeline animates. */
  jump: { reveal?: Reveal } | null;
  range: Range | null;
  /** The one that the panels are about; null for all. */
  process: number | null;
  zone: Zone | null;
  frame: Frame | null;
  find: string;
  /** The query that was last run. */
  sql: string;
  source: SourcePlace | null;
  sampled: Sampled;
  /** Null for zones if the trace has any, and otherwise for samples. */
  flame: Flame | null;
  /** Null while the dock is closed. */
  panel: Panel | null;
  follow: boolean;
  budgetNs: number;
  /** The one in force. The document's variables have changed by the time that this does. */
  theme: Theme;
  tracks: Arrangement;
}

export const INITIAL: Store = {
  connection: "connecting",
  state: null,
  layout: null,
  view: null,
  jump: null,
  range: null,
  process: null,
  zone: null,
  frame: null,
  find: "",
  sql: "",
  source: null,
  sampled: { zone: "", thread: null, counter: "", inlined: false },
  flame: null,
  panel: "statistics",
  follow: true,
  budgetNs: 16_666_667,
  theme: "light",
  tracks: { folded: [], opened: [], pinned: [], order: [] },
};

type Listener = (now: Store, before: Store) => void;

let current = INITIAL;
const listeners = new Set<Listener>();

export const store = {
  get: (): Store => current,

  set(change: Partial<Store>): void {
    const before = current;
    const keys = Object.keys(change) as (keyof Store)[];
    if (keys.every((key) => change[key] === before[key])) return;
    current = { ...before, ...change };
    for (const listener of [...listeners]) listener(current, before);
  },

  /** Returns what ends the subscription. */
  subscribe(listener: Listener): () => void {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  },
};

/** Draws the component again when what `select` gives is no longer the same value. */
export function useStore<T>(select: (store: Store) => T): T {
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  const value = select(current);
  const latest = useRef({ select, value });
  latest.current = { select, value };
  useLayoutEffect(() => {
    const check = () => {
      if (!Object.is(latest.current.select(current), latest.current.value)) redraw();
    };
    check();
    return store.subscribe(check);
  }, []);
  return value;
}

const MARGIN = 0.15;
const NARROWEST_JUMP_NS = 20;
const MOMENT_NS = 20_000_000;

/** Shows a stretch with some room at each side. A moment is centred, and zoomed to if far off. */
export function goTo(fromNs: number, toNs: number, reveal?: Reveal): void {
  const length = toNs - fromNs;
  const widthNs =
    length > 0
      ? Math.max(length * (1 + 2 * MARGIN), NARROWEST_JUMP_NS)
      : Math.min(current.view?.widthNs ?? (current.state?.end_ns || MOMENT_NS), MOMENT_NS);
  const startNs = Math.floor(fromNs - (widthNs - length) / 2);
  store.set({ view: { startNs, fraction: 0, widthNs }, jump: { reveal }, follow: false });
}

export function selectZone(zone: Zone): void {
  store.set({ zone, panel: "zone" });
}

export function showZone(zone: Zone): void {
  selectZone(zone);
  goTo(zone.startNs, zone.startNs + zone.durationNs, { thread: zone.thread, depth: zone.depth });
}

/** Selects a frame, makes it the range, goes there and lists its zones. */
export function showFrame(frame: Frame): void {
  const range = { fromNs: frame.startNs, toNs: frame.startNs + frame.durationNs };
  store.set({ frame, range, panel: "frames" });
  goTo(range.fromNs, range.toNs);
}

/** Whether the range is just the selected frame. */
export function rangeIsFrame({ range, frame }: Store): boolean {
  return (
    !!frame && range?.fromNs === frame.startNs && range.toNs === frame.startNs + frame.durationNs
  );
}

export function findZone(name: string): void {
  store.set({ find: name, panel: "find" });
}

export type SourceGiven = { [Key in keyof SourcePlace]?: SourcePlace[Key] | null };

/** Opens the source panel at a site's line, or at a stack's frame with its instructions. */
export function openSource({ file, line, module, address }: SourceGiven): void {
  const code = module && address ? { module, address } : { module: "", address: "" };
  store.set({ source: { file: file ?? "", line: line ?? 0, ...code }, panel: "source" });
}

export function narrowSamples(change: Partial<Sampled>): void {
  store.set({ sampled: { ...current.sampled, ...change } });
}

/** Lists the functions sampled inside zones of a name; or inside one, given its range and thread. */
export function showHot(zone: string, range: Range | null = null, thread: number | null = null) {
  store.set({ sampled: { ...current.sampled, zone, thread }, range, frame: null, panel: "hot" });
}

export function clearRange(): void {
  store.set({ range: null, frame: null });
}
