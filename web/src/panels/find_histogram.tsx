// How long zones take. Both scales are logarithmic, so one outlier shows beside a million.
import { useState } from "preact/hooks";
import { formatCounted, formatDuration, formatPercent } from "../format";
import type { Band, Overview } from "./zone_shared";

export type Durations = Pick<Overview, "count" | "p50_ns" | "p99_ns" | "histogram">;

interface Props {
  overview: Durations;
  /** Drawn as an outline. Its bins are the overview's. */
  baseline?: Durations;
  /** What is counted. */
  noun?: string;
  /** One zone's duration, to mark among the rest. */
  ownNs?: number;
  band?: Band;
  /** Lets a band be chosen, or undefined for none. */
  onBand?: (band: Band | undefined) => void;
}

const MOST_TICKS = 6;
/** About how much of the plot's width a mark's label takes. */
const LABEL_WIDTH = 0.12;
const compact = (count: number) => count.toLocaleString("en-US", { notation: "compact" });

/** At most four powers of ten, up to `most`. */
function levelsUpTo(most: number): number[] {
  const powers = Math.floor(Math.log10(most));
  const stride = Math.ceil((powers + 1) / 4);
  return Array.from({ length: Math.floor(powers / stride) + 1 }, (_, i) => 10 ** (i * stride));
}

/** Round durations in [lowNs, highNs]: the finest series of them that is not too many. */
function ticksBetween(lowNs: number, highNs: number): number[] {
  const within = (ticks: number[]) => ticks.filter((ns) => ns >= lowNs && ns <= highNs);
  if (highNs < 12 * lowNs) {
    const decade = 10 ** Math.max(0, Math.floor(Math.log10((highNs - lowNs) / MOST_TICKS)));
    const step = decade * ([1, 2, 5].find((n) => (highNs - lowNs) / (n * decade) <= 5) ?? 10);
    const first = Math.ceil(lowNs / step) * step;
    return within(Array.from({ length: MOST_TICKS }, (_, i) => first + i * step));
  }
  const decades = Array.from({ length: 19 }, (_, power) => 10 ** power);
  const series = [
    decades.flatMap((ns) => [ns, 2 * ns, 5 * ns]),
    decades.flatMap((ns) => [ns, 3 * ns]),
    decades,
    decades.filter((_, power) => power % 2 === 0),
  ].map(within);
  return (
    series.find((ticks) => ticks.length <= MOST_TICKS) ??
    within(decades.filter((_, power) => power % 3 === 0))
  );
}

export function formatBand({ min_ns, max_ns }: Band): string {
  const [low, high] = [formatDuration(min_ns), formatDuration(max_ns)];
  return low === high ? low : `${low} – ${high}`;
}

export function isWithin(bin: Band, band: Band | undefined): boolean {
  return !band || (bin.min_ns >= band.min_ns && bin.max_ns <= band.max_ns);
}

export function Histogram({ overview, baseline, noun = "zone", ownNs, band, onBand }: Props) {
  const bins = overview.histogram;
  const [cursor, setCursor] = useState<number | null>(null);
  const [anchor, setAnchor] = useState<number | null>(null);
  const lowNs = Math.min(bins[0]?.min_ns ?? 0, ownNs ?? Number.POSITIVE_INFINITY);
  const highNs = Math.max(bins.at(-1)?.max_ns ?? 0, ownNs ?? 0) + 1;
  const across = (ns: number) =>
    (Math.log1p(ns) - Math.log1p(lowNs)) / (Math.log1p(highNs) - Math.log1p(lowNs));
  const percent = (share: number) => `${share * 100}%`;
  // Runs differ in length, so the baseline is drawn as if it had as many.
  const scale = baseline?.count && overview.count ? overview.count / baseline.count : 1;
  const outline = baseline?.histogram.map(({ count }) => count && Math.max(0.6, count * scale));
  const most = Math.max(1, ...bins.map((bin) => bin.count), ...(outline ?? []));
  const up = (count: number) => (count ? Math.log(2 * count) / Math.log(2 * most) : 0);
  const heightOf = (count: number) => percent(up(count));
  const steps = bins.map((bin, i) => `V${1 - up(outline?.[i] ?? 0)}H${across(bin.max_ns + 1)}`);

  const between = (one: number | null, other: number | null): Band | undefined => {
    if (one === null || other === null) return undefined;
    const [first, last] = [bins[Math.min(one, other)], bins[Math.max(one, other)]];
    return first && last && { min_ns: first.min_ns, max_ns: last.max_ns };
  };
  const chosen = between(anchor, cursor) ?? band;
  const described = between(anchor ?? cursor, cursor);
  const describe = (part: Band) => {
    const within = (of: Durations) =>
      of.histogram.reduce((sum, bin) => sum + (isWithin(bin, part) ? bin.count : 0), 0);
    const share = (of: Durations) => formatPercent(within(of) / Math.max(1, of.count));
    const own = `${formatCounted(within(overview), noun)}, ${share(overview)}`;
    return `${formatBand(part)}: ${own}${baseline ? `; baseline ${share(baseline)}` : ""}`;
  };

  const binAt = (event: PointerEvent) => {
    const { left, width } = (event.currentTarget as HTMLElement).getBoundingClientRect();
    const after = bins.findIndex((bin) => across(bin.min_ns) > (event.clientX - left) / width);
    return Math.max(0, (after < 0 ? bins.length : after) - 1);
  };
  const choose = (first: number | null, last: number | null) => {
    const next = between(first, last);
    const same = next?.min_ns === band?.min_ns && next?.max_ns === band?.max_ns;
    onBand?.(same ? undefined : next);
    setAnchor(null);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const at = cursor ?? 0;
    const moves: Record<string, number> = {
      ArrowLeft: at - 1,
      ArrowRight: at + 1,
      Home: 0,
      End: bins.length - 1,
    };
    const next = moves[event.key];
    if (next !== undefined) {
      setAnchor(event.shiftKey && onBand ? (anchor ?? at) : null);
      setCursor(Math.max(0, Math.min(bins.length - 1, next)));
    } else if (event.key === "Enter" || event.key === " ") choose(anchor ?? at, at);
    else return;
    event.preventDefault();
  };

  const mark = (kind: string, label: string, ns: number, leftward: boolean) => (
    <div
      class={`histogram-mark ${kind} ${leftward ? "leftward" : ""}`}
      style={{ left: percent(across(ns + 0.5)) }}
    >
      <span>{label}</span>
    </div>
  );
  const [medianAt, tailAt] = [across(overview.p50_ns), across(overview.p99_ns)];
  // Two marks that are close turn their labels outwards, or go one below the other at an edge.
  const close = tailAt - medianAt < 2 * LABEL_WIDTH;
  const [atLeft, atRight] = [
    close && medianAt < LABEL_WIDTH,
    close && tailAt > 1 - LABEL_WIDTH / 2,
  ];
  return (
    <div class="histogram">
      <div class="histogram-plot">
        {levelsUpTo(most).map((count) => (
          <div
            key={count}
            class="histogram-level muted"
            style={{ bottom: heightOf(count) }}
            aria-hidden="true"
          >
            <span>{compact(count)}</span>
          </div>
        ))}
        <div
          class={`histogram-bars ${onBand ? "choosable" : ""}`}
          role="listbox"
          aria-label="Durations"
          aria-orientation="horizontal"
          aria-multiselectable
          aria-activedescendant={cursor === null ? undefined : `bin-${cursor}`}
          tabIndex={0}
          onKeyDown={onKeyDown}
          onFocus={() => setCursor((cursor) => cursor ?? 0)}
          onBlur={() => {
            setCursor(null);
            setAnchor(null);
          }}
          onPointerDown={(event) => {
            if (!onBand || event.button) return;
            event.currentTarget.setPointerCapture(event.pointerId);
            setAnchor(binAt(event));
            setCursor(binAt(event));
          }}
          onPointerMove={(event) => setCursor(binAt(event))}
          onPointerUp={(event) => anchor !== null && choose(anchor, binAt(event))}
          onPointerCancel={() => setAnchor(null)}
          onPointerLeave={() => setCursor(null)}
        >
          {bins.map((bin, i) => (
            // biome-ignore lint/a11y/useFocusableInteractive: the list has the focus, and names it
            <div
              key={i}
              id={`bin-${i}`}
              role="option"
              aria-label={describe(bin)}
              aria-selected={!!chosen && isWithin(bin, chosen)}
              class={`${isWithin(bin, chosen) ? "" : "outside"} ${i === cursor ? "current" : ""}`}
              style={{
                left: percent(across(bin.min_ns)),
                right: percent(1 - across(bin.max_ns + 1)),
              }}
            >
              {bin.count > 0 && <span style={{ height: heightOf(bin.count) }} />}
            </div>
          ))}
        </div>
        {outline && (
          <svg
            class="histogram-baseline"
            viewBox="0 0 1 1"
            preserveAspectRatio="none"
            aria-hidden="true"
          >
            <path d={`M${across(bins[0]?.min_ns ?? 0)} 1${steps.join("")}V1`} />
          </svg>
        )}
        {overview.count > 0 && (
          <>
            {mark(atRight ? "lower" : "", "median", overview.p50_ns, close && !atLeft)}
            {mark(atLeft ? "lower" : "", "p99", overview.p99_ns, tailAt > 1 - LABEL_WIDTH / 2)}
          </>
        )}
        {!!baseline?.count && mark("baseline", "", baseline.p50_ns, false)}
        {ownNs !== undefined && mark("own", "this", ownNs, across(ownNs) > 0.85)}
      </div>
      <div class="histogram-axis muted">
        {described ? (
          <output>{describe(described)}</output>
        ) : (
          ticksBetween(lowNs, highNs).map((ns) => (
            <span key={ns} style={{ left: percent(across(ns)) }}>
              {formatDuration(ns).replace(/\.0+ /, " ")}
            </span>
          ))
        )}
      </div>
    </div>
  );
}
