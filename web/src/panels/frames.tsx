// Each frame set's figures and its slowest frames, beside the selected frame.
import { useRef, useState } from "preact/hooks";
import { type Parameters, rangeParameters, useQuery } from "../api";
import { formatCount, formatDuration, formatPercent, parseDuration } from "../format";
import { rangeIsFrame, showFrame, store, useStore } from "../store";
import type { Layout, Track } from "../types";
import { Share } from "../ui/cells";
import { Select, useSetting } from "../ui/fields";
import { Query } from "../ui/Query";
import type { Column } from "../ui/Table";
import { BaselineHistogram } from "./find_baseline";
import { SelectedFrame } from "./frames_selected";
import {
  durationColumn,
  List,
  Nothing,
  Remarks,
  type Rows,
  timeColumn,
  trackOf,
  useReport,
} from "./report";

interface SetRow {
  name: string;
  pid: number;
  count: number;
  min_ns: number | null;
  mean_ns: number | null;
  p50_ns: number | null;
  p90_ns: number | null;
  p99_ns: number | null;
  max_ns: number | null;
  over_budget: number;
}

interface FrameRow {
  name: string;
  pid: number;
  frame: number;
  start_ns: number;
  duration_ns: number;
}

function setOf(layout: Layout | null, { name, pid }: FrameRow | SetRow): Track | undefined {
  return trackOf(layout, "frames", name, pid);
}

function readBudget(text: string): number | null {
  const rate = Number(/^\s*([\d.]+)\s*fps\s*$/.exec(text)?.[1]);
  return (rate >= 0.001 ? Math.ceil(1e9 / rate) : parseDuration(text)) || null;
}

function Budget() {
  const budgetNs = useStore((store) => store.budgetNs);
  const [draft, setDraft] = useState<string | null>(null);
  const commit = (text: string) => {
    const ns = readBudget(text);
    if (!ns) return;
    store.set({ budgetNs: ns });
    setDraft(null);
  };
  return (
    <label title="The longest that a frame should take, such as 8 ms or 144 fps">
      Budget
      <input
        type="text"
        size={7}
        value={draft ?? formatDuration(budgetNs)}
        aria-invalid={draft !== null && !readBudget(draft)}
        onInput={(event) => setDraft(event.currentTarget.value)}
        onChange={(event) => commit(event.currentTarget.value)}
      />
    </label>
  );
}

function Figures({ set }: { set: SetRow }) {
  const times = {
    Min: set.min_ns,
    Mean: set.mean_ns,
    Median: set.p50_ns,
    p90: set.p90_ns,
    p99: set.p99_ns,
    Max: set.max_ns,
  };
  return (
    <dl class="figures" aria-label="Frame times">
      <div>
        <dt>Frames</dt>
        <dd>{formatCount(set.count)}</dd>
      </div>
      {Object.entries(times).map(([name, ns]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{ns === null ? "–" : formatDuration(ns)}</dd>
        </div>
      ))}
      <div title={formatPercent(set.over_budget / Math.max(1, set.count))}>
        <dt>Over budget</dt>
        <dd class={set.over_budget ? "danger" : "good"}>{formatCount(set.over_budget)}</dd>
      </div>
    </dl>
  );
}

function Slowest({ set, scope }: { set: SetRow; scope: Parameters }) {
  const layout = useStore((store) => store.layout);
  const process = scope.process ?? setOf(layout, set)?.process;
  const report = useReport<FrameRow>(
    "/api/frames/list",
    { ...scope, process, set: set.name },
    "duration_ns",
  );
  const budgetNs = useStore((store) => store.budgetNs);
  const frame = useStore((store) => store.frame);
  const columns: Column<FrameRow>[] = [
    { name: "frame", heading: "Frame", width: 80, cell: (row) => formatCount(row.frame) },
    timeColumn("start_ns", "Start"),
    durationColumn("duration_ns", "Duration", { width: 90 }),
    {
      name: "budget",
      heading: "Of the budget",
      sortable: false,
      cell: ({ duration_ns }) => (
        <span
          class={
            duration_ns > 2 * budgetNs ? "far-over" : duration_ns > budgetNs ? "over" : "within"
          }
        >
          <Share
            part={duration_ns}
            whole={set.max_ns ?? 0}
            text={`${formatCount((100 * duration_ns) / budgetNs)}%`}
          />
        </span>
      ),
    },
  ];
  return (
    <List
      report={report}
      label="Frames"
      columns={columns}
      empty={<Nothing things="whole frames" />}
      isSelected={(row) => row.frame === frame?.number && row.start_ns === frame.startNs}
      onPick={(row) =>
        showFrame({
          track: setOf(layout, row)?.id ?? 0,
          number: row.frame,
          startNs: row.start_ns,
          durationNs: row.duration_ns,
        })
      }
    />
  );
}

/** The range, unless that is only the selected frame: picking one must not empty the list. */
function useScope(): Parameters {
  const range = useStore((store) => store.range);
  const isFrame = useStore(rangeIsFrame);
  const scope = useRef<Parameters>({});
  if (!isFrame) scope.current = rangeParameters(range);
  return { ...scope.current, process: useStore((store) => store.process) };
}

export function FramesPanel() {
  const scope = useScope();
  const budgetNs = useStore((store) => store.budgetNs);
  const layout = useStore((store) => store.layout);
  const frame = useStore((store) => store.frame);
  const sets = useQuery<Rows<SetRow>>("/api/frames", {
    ...scope,
    budget_ns: budgetNs,
    limit: 1000,
  });
  const [chosen, choose] = useSetting("frames.set", "");

  const rows = sets.data?.rows ?? [];
  const keyOf = (set: SetRow) => `${set.pid} ${set.name}`;
  const set =
    rows.find((row) => keyOf(row) === chosen) ??
    (frame && rows.find((row) => setOf(layout, row)?.id === frame.track)) ??
    rows[0];
  const several = rows.some((row) => row.pid !== rows[0]?.pid);
  const names = rows.map((row) => [
    keyOf(row),
    (row.name || "main") + (several ? ` (${row.pid})` : ""),
  ]);
  const nothing = (
    <Nothing things="whole frames">
      A frame lasts from one <code>TICKLINE_FRAME</code> to the next.
    </Nothing>
  );

  return (
    <div class="columns">
      <div class="column frame-sets">
        <div class="toolbar">
          {set && rows.length > 1 && (
            <Select
              label="Set"
              options={Object.fromEntries(names)}
              value={keyOf(set)}
              onChange={choose}
            />
          )}
          <Budget />
          <Remarks answer={sets.data} />
        </div>
        <Query query={sets} empty={() => !set && nothing}>
          {() =>
            set && (
              <>
                <Figures set={set} />
                <BaselineHistogram subject={{ ...scope, set: set.name }} />
                <Slowest set={set} scope={scope} />
              </>
            )
          }
        </Query>
      </div>
      {(set || frame) && <SelectedFrame />}
    </div>
  );
}
