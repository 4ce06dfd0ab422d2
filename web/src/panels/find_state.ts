// What the search has been narrowed to, and the steps from match to match. Both outlive the panel.
import { useEffect, useState } from "preact/hooks";
import { get, messageOf, type Parameters, rangeParameters } from "../api";
import { registerKeys } from "../keys";
import { findZone, type Store, store } from "../store";
import { type Band, type Instance, placeOf, type Site, visit } from "./zone_shared";

export interface Narrowing {
  site?: Site;
  thread?: number;
  /** Without a key, the zone's text. */
  value?: { key?: string; value: string };
  band?: Band;
  /** Why the last step went nowhere. */
  notice?: string;
}

let narrowing: Narrowing = {};
const listeners = new Set<(narrowing: Narrowing) => void>();

function replace(next: Narrowing): void {
  narrowing = next;
  for (const listener of listeners) listener(next);
}

export function narrow(change: Narrowing): void {
  replace({ ...narrowing, notice: undefined, ...change });
}

export function useNarrowing(): Narrowing {
  const [, redraw] = useState(narrowing);
  useEffect(() => {
    listeners.add(redraw);
    redraw(narrowing);
    return () => void listeners.delete(redraw);
  }, []);
  return narrowing;
}

store.subscribe((now, before) => {
  if (now.find !== before.find) replace({});
  else if (now.process !== before.process) narrow({ thread: undefined, band: undefined });
  else if (now.range !== before.range) narrow({ band: undefined }); // the bins will be others
});

/** Opens the find panel on one site, and perhaps one thread. */
export function findSite(site: Site, thread?: number): void {
  findZone(site.name);
  replace({ site, thread });
}

/** The selected zone if it is in view, and otherwise the view's centre; null for the whole trace. */
function origin({ view, zone }: Store): Parameters | null {
  const inView =
    zone &&
    (!view ||
      (zone.startNs <= view.startNs + view.widthNs &&
        zone.startNs + zone.durationNs >= view.startNs));
  if (inView) {
    const { startNs, thread, depth, durationNs } = zone;
    return { start_ns: startNs, at_thread: thread, at_depth: depth, at_duration_ns: durationNs };
  }
  return view && { start_ns: Math.max(0, Math.round(view.startNs + view.widthNs / 2)) };
}

async function takeStep(direction: "next" | "previous"): Promise<void> {
  const now = store.get();
  // With nothing searched for, the matches are the other zones of the selected one's site.
  const own = !now.find && now.zone && (await get<Site>("/api/zone", { ...placeOf(now.zone) }));
  const ask = (from: Parameters) =>
    get<Instance | null>(`/api/find/${direction}`, {
      search: now.find,
      site: (narrowing.site ?? (own || undefined))?.site,
      thread: narrowing.thread,
      process: now.process,
      ...rangeParameters(now.range),
      ...from,
    });
  const from = origin(now);
  const edge = { start_ns: direction === "next" ? 0 : (now.state?.end_ns ?? 0) + 1 };
  const match = (from && (await ask(from))) ?? (await ask(edge));
  narrow({ notice: match ? undefined : "No match" });
  if (match) visit(match);
}

/** So that a key which is held down does not go on stepping long after it is let go. */
const MOST_WAITING = 4;
let waiting = 0;
let steps = Promise.resolve();

/** Goes to the nearest match in time, and round from the last to the first. */
export function step(direction: "next" | "previous"): void {
  if (waiting >= MOST_WAITING) return;
  waiting++;
  steps = steps
    .then(() => takeStep(direction))
    .catch((error) => narrow({ notice: messageOf(error) }))
    .finally(() => waiting--);
}

registerKeys([
  {
    group: "Find",
    keys: ["n", "N"],
    description: "Next or previous match, or zone like the selected one",
    run: (event) => step(event.shiftKey ? "previous" : "next"),
  },
]);
