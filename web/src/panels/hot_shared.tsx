// What the panels that count samples share. docs/routes-hot.md explains the answers.
import { type Parameters, useSelection } from "../api";
import { formatCount, formatCounted, formatDuration } from "../format";
import { familyOf, threadName } from "../processes";
import { INITIAL, narrowSamples, showHot, store, useStore } from "../store";
import type { Layout } from "../types";
import { SearchField, Select } from "../ui/fields";
import { Icon } from "../ui/Icon";
import { Empty } from "../ui/Query";
import { Nothing } from "./report";
import type { Place } from "./zone_shared";
import "./hot.css";

export interface Totals {
  samples: number;
  weight: number;
  unnamed_samples: number;
  shallow_samples: number;
  lost: number;
  counter: string;
  counters: string[];
  sampling: string;
}

export interface Tallied {
  self_samples: number;
  self_weight: number;
  total_samples: number;
  total_weight: number;
}

/** A longer list of threads would be of no use, and slow to make. */
const MOST_THREADS = 500;
/** The share of samples without symbols that is worth a word. */
const FEW_UNNAMED = 0.02;

const counterName = (counter: string) => counter.replaceAll("_", " ");

export function hasZones(layout: Layout | null): boolean {
  return !!layout?.threads.some(({ depths, kind }) => depths > 0 || kind === "custom");
}

export function hasSamples(layout: Layout | null): boolean {
  return !!layout?.tracks.some(({ kind }) => kind === "samples");
}

/** Part of a zone's facts: the ways to what was sampled inside it. */
export function HotFacts({ name, place }: { name: string; place: Place }) {
  const layout = useStore((store) => store.layout);
  const kind = familyOf(layout).threads.get(place.thread)?.kind;
  if (!hasSamples(layout) || (kind !== "thread" && kind !== "fiber")) return null;
  const range = { fromNs: place.start_ns, toNs: place.start_ns + place.duration_ns };
  // Samples are of real threads, and a fiber may have run on any.
  const thread = kind === "thread" ? place.thread : null;
  return (
    <>
      <dt>Hot code</dt>
      <dd>
        <button type="button" class="link" onClick={() => showHot(name, range, thread)}>
          in this zone
        </button>
        {", "}
        <button type="button" class="link" onClick={() => showHot(name)}>
          in all of its name
        </button>
      </dd>
    </>
  );
}

/** 12.5 ms; 1,200 cache misses */
export function formatWeight(weight: number, counter: string): string {
  if (counter === "time") return formatDuration(weight);
  return `${formatCount(weight)} ${counterName(counter)}`;
}

/** The samples that are chosen, as the routes take them. */
export function useSampleSelection(): Parameters {
  const { zone, thread, counter, inlined } = useStore((store) => store.sampled);
  return {
    ...useSelection(),
    zone: zone || null,
    thread,
    counter: counter || null,
    inlined: inlined ? 1 : null,
  };
}

function ThreadChoice() {
  const layout = useStore((store) => store.layout);
  const process = useStore((store) => store.process);
  const chosen = useStore((store) => store.sampled.thread);
  const ids = (layout?.threads ?? [])
    .filter((thread) => thread.kind === "thread" && (!process || thread.process === process))
    .slice(0, MOST_THREADS)
    .map(({ id }) => id);
  if (chosen && !ids.includes(chosen)) ids.push(chosen);
  if (ids.length < 2 && !chosen) return null;
  return (
    <select
      class="thread-choice"
      aria-label="Thread"
      value={chosen ?? 0}
      onChange={({ currentTarget }) =>
        narrowSamples({ thread: Number(currentTarget.value) || null })
      }
    >
      <option value={0}>All threads</option>
      {ids.map((id) => (
        <option key={id} value={id}>
          {threadName(layout, id)}
        </option>
      ))}
    </select>
  );
}

/** Part of a toolbar. The choices are the same in every panel. */
export function SampleControls({ totals }: { totals: Totals | undefined }) {
  const { zone, counter, inlined } = useStore((store) => store.sampled);
  const counters = [...new Set([...(totals?.counters ?? []), ...(counter ? [counter] : [])])];
  return (
    <>
      {(counters.length > 1 || counter) && (
        <Select
          label="Counter"
          options={Object.fromEntries(counters.map((name) => [name, counterName(name)]))}
          value={counter || (totals?.counter ?? "")}
          onChange={(counter) => narrowSamples({ counter })}
        />
      )}
      <label title="Count inlined functions on their own, not as part of their callers">
        <input
          type="checkbox"
          checked={inlined}
          onChange={({ currentTarget }) => narrowSamples({ inlined: currentTarget.checked })}
        />
        Inlined
      </label>
      <ThreadChoice />
      <span class="zone-choice" title="A zone's whole name. * and ? are wildcards">
        <SearchField
          label="Within zone"
          value={zone}
          onChange={(zone) => narrowSamples({ zone })}
        />
      </span>
    </>
  );
}

/** What may make the figures wrong, or less useful. */
export function SampleRemarks({ totals }: { totals: Totals | undefined }) {
  if (!totals) return null;
  const unnamed = totals.unnamed_samples / (totals.samples || 1);
  return (
    <>
      {totals.lost > 0 && (
        <span
          class="remark"
          title="The kernel had no room for samples or switches, or throttled them."
        >
          <Icon name="warning" />
          {formatCount(totals.lost)} lost
        </span>
      )}
      {totals.shallow_samples > totals.samples / 2 && (
        <span
          class="remark"
          title="Most stacks have no callers, so totals are too low. Build with -fno-omit-frame-pointer, or record with --unwind dwarf."
        >
          <Icon name="warning" />
          No callers
        </span>
      )}
      {unnamed >= FEW_UNNAMED && (
        <span
          class="remark"
          title="These samples are in code without symbols. tickline symbolize --search DIR adds them."
        >
          <Icon name="warning" />
          {Math.round(100 * unnamed)}% lack symbols
        </span>
      )}
    </>
  );
}

export function describeTotals({ samples, weight, counter }: Totals): string {
  return `${formatCounted(samples, "sample")}, ${formatWeight(weight, counter)}`;
}

/** Says why no samples were counted. */
export function NoSamples({ totals }: { totals: Totals }) {
  const { zone, thread, inlined } = useStore((store) => store.sampled);
  if (!totals.counters.length) {
    return (
      <Nothing things="samples">
        {totals.sampling || (
          <>
            <code>tickline run --sample</code> records them, for any program.
          </>
        )}
      </Nothing>
    );
  }
  const title = totals.counters.includes(totals.counter)
    ? `No samples${zone && ` within “${zone}”`}${thread ? " on this thread" : ""}`
    : `No samples of ${counterName(totals.counter)}`;
  const clear = () => store.set({ sampled: { ...INITIAL.sampled, inlined } });
  return (
    <Empty title={title}>
      {zone && <p>A zone's name must match whole; * and ? are wildcards.</p>}
      <button type="button" class="button" onClick={clear}>
        Use all samples
      </button>
    </Empty>
  );
}
