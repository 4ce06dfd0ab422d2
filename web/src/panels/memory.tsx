// Usage, live blocks and leaks, as `tickline memory` gives them.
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

const VIEWS = { usage: "Usage", live: "Live", leaks: "Leaks" };
const GROUPINGS = { pool: "Pool", zone: "Zone", site: "Site", block: "Block" };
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

/** Each row's first figure, against the largest on the page. */
function barColumn(view: View, rows: MemoryRow[]): Column<MemoryRow> {
  const name = view === "usage" ? "peak_bytes" : "live_bytes";
  const most = Math.max(...rows.map((row) => row[name]));
  const cell = (row: MemoryRow) => <Share part={row[name]} whole={most} text="" />;
  return { name: "bar", heading: "Relative size", sortable: false, cell };
}

function explain(view: View, by: Grouping, range: Range | null): string {
  if (view === "live") return `Not yet freed at the end of the ${range ? "range" : "trace"}`;
  if (view === "leaks") return range ? "Allocated in the range, and never freed" : "Never freed";
  if (by === "block") return `Every block allocated in the ${range ? "range" : "trace"}`;
  return `Within the ${range ? "range" : "trace"}, and what is live at its end`;
}

function parametersOf(view: View, range: Range | null): Parameters {
  if (view !== "live") return rangeParameters(range);
  return { at_ns: range && Math.max(0, Math.round(range.toNs) - 1) };
}

export function MemoryPanel() {
  const [view, setView] = useSetting<View>("memory.view", "usage");
  const [by, setBy] = useSetting<Grouping>("memory.by", "pool");
  const range = useStore((store) => store.range);
  const layout = useStore((store) => store.layout);
  const process = useStore((store) => store.process);
  const tracks = layout?.tracks;
  const [search, setSearch] = useSetting("memory.search", "");
  const report = useReport<MemoryRow>(
    view === "usage" ? "/api/memory" : "/api/memory/live",
    { ...parametersOf(view, range), process, by, search },
    by === "block" ? "size_bytes" : view === "usage" ? "peak_bytes" : "live_bytes",
    { shape: by },
  );
  const { data } = report.query;
  const figures =
    by === "block" ? BLOCK : view === "usage" ? USAGE : data?.gaps ? [...LIVE, UNSURE] : LIVE;
  const columns: Column<MemoryRow>[] = [
    ...(by === "pool" ? [] : [zoneColumn<MemoryRow>("zone")]),
    textColumn("pool", "Pool", "(default)", by === "pool" ? undefined : 130),
    ...useProcessColumns<MemoryRow>(),
    ...figures.slice(0, 1),
    ...(by === "block" ? [] : [barColumn(view, data?.rows ?? [])]),
    ...figures.slice(1),
    ...(by === "pool" ? [] : [sourceColumn<MemoryRow>()]),
  ];
  const show = (row: MemoryRow) => {
    if (by === "block")
      return goTo(row.alloc_ns, row.free_ns ?? row.alloc_ns, { thread: row.layout_thread });
    const ns = view === "usage" ? row.peak_time_ns : row.oldest_time_ns;
    const track = trackOf(layout, "memory", row.pool, row.pid);
    goTo(ns, ns, { track: track?.id });
  };
  const hasPools = tracks?.some((track) => track.kind === "memory");
  const empty =
    view !== "usage" && hasPools && !search ? (
      <Empty title={view === "leaks" ? "No leaks" : "No live blocks"}>Every block was freed.</Empty>
    ) : (
      <Nothing things="allocations" search={search}>
        <code>TICKLINE_ALLOC</code> and <code>TICKLINE_FREE</code> record them.
      </Nothing>
    );
  return (
    <>
      <div class="toolbar">
        <Segments label="View" options={VIEWS} value={view} onChange={setView} />
        <Select label="By" options={GROUPINGS} value={by} onChange={setBy} />
        <SearchField
          label={by === "pool" ? "Filter by pool" : "Filter by zone"}
          value={search}
          onChange={setSearch}
        />
        <span class="muted">{explain(view, by, range)}</span>
        <Remarks answer={data} />
      </div>
      <List report={report} label="Memory" columns={columns} onPick={show} empty={empty} />
    </>
  );
}
