// Usage, live blocks and leaks, as `tickline memory` gives them.
import { useState } from "preact/hooks";
import { type Parameters, rangeParameters } from "../api";
import { goTo, type Range, useStore } from "../store";
import { Share } from "../ui/cells";
import { SearchField, Segments, Select, useSetting } from "../ui/fields";
import { Empty } from "../ui/Query";
import type { Column } from "../ui/Table";
import {
  bytesColumn,
  countColumn,
  List,
  Nothing,
  type OnThread,
  Remarks,
  type Source,
  sourceColumn,
  textColumn,
  threadColumn,
  timeColumn,
  trackOf,
  useProcessColumns,
  useReport,
  zoneColumn,
} from "./report";
import { type Call, formatCalls, Stack } from "./stack";

const VIEWS = { usage: "Usage", live: "Live", leaks: "Leaks", mistakes: "Mistakes" };
const GROUPINGS = { pool: "Pool", zone: "Zone", site: "Site", stack: "Call stack", block: "Block" };
const ROUTES = { usage: "", live: "/live", leaks: "/live", mistakes: "/mistakes" };
type View = keyof typeof VIEWS;
type Grouping = keyof typeof GROUPINGS;

/** A row has only the members of its own view and grouping. */
interface MemoryRow extends OnThread, Source {
  pool: string;
  pid: number;
  zone: string | null;
  allocations: number;
  frees: number;
  allocated_bytes: number;
  peak_bytes: number;
  peak_time_ns: number;
  live_bytes: number;
  live_blocks: number;
  unsure_bytes: number;
  oldest_time_ns: number;
  alloc_ns: number;
  free_ns: number | null;
  size_bytes: number;
  address: string;
  state: string;
  kind: string;
  count: number;
  time_ns: number;
  function?: string | null;
  stack?: Call[] | null;
}

const USAGE: Column<MemoryRow>[] = [
  bytesColumn("peak_bytes", "Peak"),
  bytesColumn("live_bytes", "Live", { hint: "At the end" }),
  countColumn("live_blocks", "Live blocks"),
  bytesColumn("allocated_bytes", "Allocated"),
  countColumn("allocations", "Allocations"),
  countColumn("frees", "Frees"),
  timeColumn("peak_time_ns", "Peak at"),
];

const LIVE: Column<MemoryRow>[] = [
  bytesColumn("live_bytes", "Live"),
  countColumn("live_blocks", "Blocks"),
  timeColumn("oldest_time_ns", "Oldest"),
];

const UNSURE = bytesColumn<MemoryRow>("unsure_bytes", "Unsure", {
  hint: "Blocks whose free may have been lost in a gap",
});

const BLOCK: Column<MemoryRow>[] = [
  bytesColumn("size_bytes", "Size"),
  { name: "address", heading: "Address", width: 140, cell: (row) => <code>{row.address}</code> },
  timeColumn("alloc_ns", "Allocated"),
  timeColumn("free_ns", "Freed"),
  textColumn("state", "State", "", 70),
  threadColumn(),
];

const MISTAKES: Column<MemoryRow>[] = [
  countColumn("count", "Count"),
  timeColumn("time_ns", "First"),
  threadColumn(),
];

const CALLER: Column<MemoryRow> = {
  name: "function",
  heading: "Caller",
  hint: "The innermost call that is not the C or C++ library's",
  cell: (row) => {
    const calls = row.stack ?? [];
    const place = calls.findIndex((call) => call.function === row.function);
    const outer = formatCalls(calls.slice(place + 1, place + 6));
    return (
      <>
        {row.function} <span class="muted">{outer && `< ${outer}`}</span>
      </>
    );
  },
  title: (row) => row.function ?? "",
};

/** Each row's first figure, against the largest on the page. */
function barColumn(view: View, rows: MemoryRow[]): Column<MemoryRow> {
  const name = view === "usage" ? "peak_bytes" : "live_bytes";
  const most = Math.max(...rows.map((row) => row[name]));
  const cell = (row: MemoryRow) => <Share part={row[name]} whole={most} text="" />;
  return { name: "bar", heading: "Relative size", sortable: false, cell };
}

function explain(view: View, by: Grouping, range: Range | null): string {
  if (view === "mistakes") return "Unknown frees and double allocations";
  if (view === "live") return `Not yet freed at the end of the ${range ? "range" : "trace"}`;
  if (view === "leaks") return range ? "Allocated in the range, and never freed" : "Never freed";
  if (by === "block") return `Every block allocated in the ${range ? "range" : "trace"}`;
  return `Within the ${range ? "range" : "trace"}, and what is live at its end`;
}

function parametersOf(view: View, range: Range | null): Parameters {
  if (view !== "live") return rangeParameters(range);
  return { at_ns: range && Math.max(0, Math.round(range.toNs) - 1) };
}

function orderOf(view: View, by: Grouping | null): string {
  if (view === "mistakes") return "count";
  return by === "block" ? "size_bytes" : view === "usage" ? "peak_bytes" : "live_bytes";
}

function useColumns(view: View, by: Grouping, rows: MemoryRow[], gaps?: boolean) {
  const processes = useProcessColumns<MemoryRow>();
  const pool = textColumn<MemoryRow>("pool", "Pool", "(default)");
  const hasStacks = rows.some((row) => row.stack);
  const hasCallers = hasStacks || by === "stack" || rows.some((row) => row.function && !row.zone);
  const caller = hasCallers ? [CALLER] : [];
  if (view === "mistakes") {
    const kind = textColumn<MemoryRow>("kind", "Mistake", "", 120);
    return [
      kind,
      ...caller,
      { ...pool, width: 110 },
      ...processes,
      ...MISTAKES,
      sourceColumn<MemoryRow>(),
    ];
  }
  const figures =
    by === "block" ? BLOCK : view === "usage" ? USAGE : gaps ? [...LIVE, UNSURE] : LIVE;
  // Beside a stack there is no room for what tells no rows apart, and it has their source.
  const zone = by !== "pool" && (!hasCallers || rows.some((row) => row.zone !== null));
  const hasPools = !hasStacks || rows.some((row) => row.pool !== rows[0]?.pool);
  return [
    ...caller,
    ...(zone ? [zoneColumn<MemoryRow>("zone", "Zone", hasStacks ? 120 : undefined)] : []),
    ...(hasPools ? [{ ...pool, width: by === "pool" ? undefined : 130 }] : []),
    ...processes,
    ...figures.slice(0, 1),
    ...(by === "block" || hasStacks ? [] : [barColumn(view, rows)]),
    ...figures.slice(1),
    ...(by === "pool" || hasStacks ? [] : [sourceColumn<MemoryRow>()]),
  ];
}

/** The same for a row in each answer, while the file grows. */
function keyOf({ pid, pool, zone, kind, address, alloc_ns, stack }: MemoryRow): string {
  return JSON.stringify([
    pid,
    pool,
    zone,
    kind,
    address,
    alloc_ns,
    stack?.map((call) => call.address),
  ]);
}

export function MemoryPanel() {
  const [view, setView] = useSetting<View>("memory.view", "usage");
  const [chosenBy, setBy] = useSetting<Grouping | null>("memory.by", null);
  const [picked, pick] = useState("");
  const range = useStore((store) => store.range);
  const layout = useStore((store) => store.layout);
  const process = useStore((store) => store.process);
  const tracks = layout?.tracks;
  const [search, setSearch] = useSetting("memory.search", "");
  const asked = view === "mistakes" ? undefined : (chosenBy ?? "auto");
  const report = useReport<MemoryRow, { by: Grouping }>(
    `/api/memory${ROUTES[view]}`,
    { ...parametersOf(view, range), process, by: asked, search },
    orderOf(view, chosenBy),
    { shape: asked },
  );
  const { data } = report.query;
  const by = data?.by ?? chosenBy ?? "pool";
  const rows = data?.rows ?? [];
  const columns = useColumns(view, by, rows, data?.gaps);
  const stacked = rows.some((row) => row.stack)
    ? (rows.find((row) => keyOf(row) === picked) ?? rows[0])
    : undefined;
  const show = (row: MemoryRow) => {
    pick(keyOf(row));
    if (view === "mistakes") return goTo(row.time_ns, row.time_ns, { thread: row.layout_thread });
    if (by === "block")
      return goTo(row.alloc_ns, row.free_ns ?? row.alloc_ns, { thread: row.layout_thread });
    const ns = view === "usage" ? row.peak_time_ns : row.oldest_time_ns;
    const track = trackOf(layout, "memory", row.pool, row.pid);
    goTo(ns, ns, { track: track?.id });
  };
  const hasPools = tracks?.some((track) => track.kind === "memory");
  const empty =
    view === "usage" || !hasPools || search ? (
      <Nothing things="allocations" search={search}>
        <code>TICKLINE_ALLOC</code> and <code>TICKLINE_FREE</code> record them, and so does{" "}
        <code>tickline run --memory</code>.
      </Nothing>
    ) : view === "mistakes" ? (
      <Empty title="No mistakes">Every free and allocation pairs up.</Empty>
    ) : (
      <Empty title={view === "leaks" ? "No leaks" : "No live blocks"}>Every block was freed.</Empty>
    );
  const searched = by === "pool" ? "pool" : by === "stack" ? "caller" : "zone";
  return (
    <>
      <div class="toolbar">
        <Segments label="View" options={VIEWS} value={view} onChange={setView} />
        {asked && <Select<Grouping> label="By" options={GROUPINGS} value={by} onChange={setBy} />}
        <SearchField label={`Filter by ${searched}`} value={search} onChange={setSearch} />
        <span class="muted">{explain(view, by, range)}</span>
        <Remarks answer={data} />
      </div>
      <div class="columns">
        <div class="column">
          <List<MemoryRow>
            report={report}
            label="Memory"
            columns={columns}
            onPick={show}
            isSelected={stacked && ((row) => row === stacked)}
            empty={empty}
          />
        </div>
        {stacked && (
          <div class="column memory-stack">
            <div class="scroll padded">
              {stacked.stack ? <Stack calls={stacked.stack} /> : <p class="muted">No call stack</p>}
            </div>
          </div>
        )}
      </div>
    </>
  );
}
