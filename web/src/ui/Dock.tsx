// The tabbed panels below the timeline.
import type { ComponentType } from "preact";
import { useRef, useState } from "preact/hooks";
import { formatCount, formatCounted, formatDuration, formatTime } from "../format";
import { useKeys } from "../keys";
import { Controls } from "../live/Controls";
import { FindPanel } from "../panels/find";
import { FlamePanel } from "../panels/flame";
import { FramesPanel } from "../panels/frames";
import { GpuPanel } from "../panels/gpu";
import { HotPanel } from "../panels/hot";
import { InfoPanel } from "../panels/info";
import { LocksPanel } from "../panels/locks";
import { MemoryPanel } from "../panels/memory";
import { MessagesPanel } from "../panels/messages";
import { SourcePanel } from "../panels/source";
import { SqlPanel } from "../panels/sql";
import { StatisticsPanel } from "../panels/statistics";
import { ZonePanel } from "../panels/zone";
import { familyOf, processName } from "../processes";
import { clearRange, goTo, PANELS, type Panel, rangeIsFrame, store, useStore } from "../store";
import { recall, remember } from "../theme";
import { Icon, IconButton } from "./Icon";

const TABS: Record<Panel, [string, ComponentType]> = {
  statistics: ["Statistics", StatisticsPanel],
  frames: ["Frames", FramesPanel],
  zone: ["Zone", ZonePanel],
  find: ["Find", FindPanel],
  flame: ["Flame graph", FlamePanel],
  messages: ["Messages", MessagesPanel],
  memory: ["Memory", MemoryPanel],
  locks: ["Locks", LocksPanel],
  hot: ["Hot functions", HotPanel],
  source: ["Source", SourcePanel],
  gpu: ["GPU", GpuPanel],
  sql: ["SQL", SqlPanel],
  controls: ["Controls", Controls],
  info: ["Info", InfoPanel],
};

/** The dock's height, in percent of the window's. */
const HEIGHT = { least: 15, first: 38, most: 85, step: 4 };

function RangeChip() {
  const range = useStore((store) => store.range);
  const frame = useStore((store) => (rangeIsFrame(store) ? store.frame : null));
  if (!range) return <span class="scope muted">Whole trace</span>;
  const { fromNs, toNs } = range;
  return (
    <span class="chip">
      <button
        type="button"
        title={`Go to ${formatTime(fromNs, 9)} – ${formatTime(toNs, 9)}`}
        onClick={() => goTo(fromNs, toNs)}
      >
        <Icon name="range" />
        {frame ? `Frame ${formatCount(frame.number)}` : `From ${formatTime(fromNs)}`}
        <b>{formatDuration(toNs - fromNs)}</b>
      </button>
      <IconButton icon="close" label="Clear the range" onClick={clearRange} />
    </span>
  );
}

function ProcessChoice() {
  const layout = useStore((store) => store.layout);
  const chosen = useStore((store) => store.process);
  const family = familyOf(layout);
  if (family.ordered.length < 2 && chosen === null) return null;
  return (
    <select
      class="process-choice"
      aria-label="Process"
      value={chosen ?? 0}
      onChange={({ currentTarget }) => store.set({ process: Number(currentTarget.value) || null })}
    >
      <option value={0}>All {formatCounted(family.ordered.length, "process", "processes")}</option>
      {family.ordered.map(({ process: { id } }) => (
        <option key={id} value={id}>
          {processName(family, id)}
        </option>
      ))}
    </select>
  );
}

function Grip({ height, resize }: { height: number; resize(height: number): void }) {
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    resize(height + (event.key === "ArrowUp" ? HEIGHT.step : -HEIGHT.step));
  };
  return (
    <hr
      class="grip"
      tabIndex={0}
      aria-label="Height of the panels"
      aria-valuemin={HEIGHT.least}
      aria-valuemax={HEIGHT.most}
      aria-valuenow={Math.round(height)}
      onKeyDown={onKeyDown}
      onPointerDown={(event) => {
        event.preventDefault();
        event.currentTarget.setPointerCapture(event.pointerId);
      }}
      onPointerMove={(event) => {
        if (!event.currentTarget.hasPointerCapture(event.pointerId)) return;
        resize(100 * (1 - event.clientY / innerHeight));
      }}
    />
  );
}

export function Dock() {
  const panel = useStore((store) => store.panel);
  const controllable = useStore((store) => store.state?.controllable);
  const hasGpu = useStore(({ layout }) => !!layout?.tracks.some(({ kind }) => kind === "gpu"));
  const [height, setHeight] = useState(() => Number(recall("dock")) || HEIGHT.first);
  const last = useRef<Panel>("statistics");
  if (panel) last.current = panel;
  const applies: Partial<Record<Panel, boolean>> = { controls: !!controllable, gpu: hasGpu };
  const tabs = PANELS.filter((id) => (applies[id] ?? true) || id === last.current);
  const toggle = () => store.set({ panel: panel ? null : last.current });

  useKeys([
    {
      group: "Panels",
      keys: [..."123456789"],
      description: "Open a panel, by its place",
      run: ({ key }) => store.set({ panel: tabs[Number(key) - 1] ?? panel }),
    },
    { group: "Panels", keys: ["b"], description: "Hide or show the panels", run: toggle },
  ]);

  const resize = (wanted: number) => {
    const height = Math.min(HEIGHT.most, Math.max(HEIGHT.least, wanted));
    setHeight(height);
    remember("dock", String(height));
  };
  const onTabKey = (event: KeyboardEvent) => {
    const place = tabs.indexOf(last.current);
    const moves: Record<string, number> = {
      ArrowLeft: place - 1,
      ArrowRight: (place + 1) % tabs.length,
      Home: 0,
      End: -1,
    };
    const next = tabs.at(moves[event.key] ?? tabs.length);
    if (!next || event.altKey) return;
    event.preventDefault();
    store.set({ panel: next });
    document.getElementById(`tab-${next}`)?.focus();
  };
  const Body = panel && TABS[panel][1];

  return (
    <section class="dock" aria-label="Panels" style={{ height: panel ? `${height}%` : "auto" }}>
      {panel && <Grip height={height} resize={resize} />}
      <div class="dock-bar">
        <div class="tabs" role="tablist" aria-label="Panels" onKeyDown={onTabKey}>
          {tabs.map((id) => (
            <button
              key={id}
              id={`tab-${id}`}
              type="button"
              role="tab"
              aria-selected={id === panel}
              tabIndex={id === last.current ? 0 : -1}
              onClick={() => store.set({ panel: id })}
            >
              {TABS[id][0]}
            </button>
          ))}
        </div>
        <ProcessChoice />
        <RangeChip />
        <IconButton
          icon={panel ? "down" : "up"}
          label={panel ? "Hide the panels" : "Show the panels"}
          onClick={toggle}
        />
      </div>
      {Body && (
        <div class="panel" role="tabpanel" aria-labelledby={`tab-${panel}`}>
          <Body />
        </div>
      )}
    </section>
  );
}
