// Histograms with the baseline's over them (docs/diff.md).
import { type Parameters, type QueryState, useQuery } from "../api";
import { formatCounted, formatDuration } from "../format";
import { useStore } from "../store";
import { Query } from "../ui/Query";
import { type Durations, Histogram } from "./find_histogram";
import type { Band } from "./zone_shared";
import "./find_baseline.css";

interface Answer {
  old: Omit<Durations, "histogram">;
  new: Omit<Durations, "histogram">;
  bins: (Band & { old_count: number; new_count: number })[];
}

interface Overlay {
  own: Durations;
  baseline: Durations;
}

export function useHasBaseline(): boolean {
  return useStore(({ state }) => !!state?.baselines.length);
}

/** Without a baseline it asks nothing, and never has data. */
export function useOverlay(parameters: Parameters): QueryState<Overlay> {
  const query = useQuery<Answer>("/api/diff/histogram", useHasBaseline() ? parameters : null);
  const side = (answer: Answer, name: "old" | "new"): Durations => ({
    ...answer[name],
    histogram: answer.bins.map((bin) => ({ ...bin, count: bin[`${name}_count`] })),
  });
  const { data } = query;
  return { ...query, data: data && { own: side(data, "new"), baseline: side(data, "old") } };
}

/** Also the outline's legend. */
export function BaselineFigures({ baseline, noun }: { baseline: Durations; noun: string }) {
  const names = useStore(({ state }) => state?.baselines.join(", "));
  const { count, p50_ns, p99_ns } = baseline;
  return (
    <p class="baseline-figures ellipsis" title={`${names}, whole, and scaled to the same count`}>
      Baseline: {formatCounted(count, noun)}
      {count > 0 && `, median ${formatDuration(p50_ns)}, p99 ${formatDuration(p99_ns)}`}
    </p>
  );
}

/** Of the zones of one `name`, or the frames of one `set`. Nothing without a baseline. */
export function BaselineHistogram({ subject }: { subject: Parameters }) {
  const overlay = useOverlay(subject);
  const noun = subject.set === undefined ? "zone" : "frame";
  if (!useHasBaseline()) return null;
  return (
    <div class="baseline-histogram">
      <Query query={overlay}>
        {({ own, baseline }) => (
          <>
            <BaselineFigures baseline={baseline} noun={noun} />
            <Histogram overview={own} baseline={baseline} noun={noun} />
          </>
        )}
      </Query>
    </div>
  );
}
