// Time or samples by call path. The root is on top, and what a box calls hangs below it, heaviest
// first. Bottom-up, its callers do.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useQuery, useSelection } from "../api";
import { themeValue } from "../colors";
import {
  formatCount,
  formatCounted,
  formatDuration,
  formatLocation,
  formatPercent,
} from "../format";
import { registerKeys } from "../keys";
import { threadName } from "../processes";
import { type Flame, openSource, store, useStore } from "../store";
import { ZoneName } from "../ui/cells";
import { SearchField, Segments } from "../ui/fields";
import { Icon } from "../ui/Icon";
import { Query } from "../ui/Query";
import { findSite } from "./find_state";
import {
  type Box,
  boxAt,
  counterpart,
  draw,
  type FlameAnswer,
  type Graph,
  layOut,
  layOutSamples,
  lineOf,
  ROW_HEIGHT,
  type SamplesAnswer,
} from "./flame_graph";
import {
  formatWeight,
  hasZones,
  NoSamples,
  SampleControls,
  SampleRemarks,
  useSampleSelection,
} from "./hot_shared";
import { Nothing } from "./report";
import { visit } from "./zone_shared";

const KINDS: Record<Flame, string> = {
  zones: "Zones",
  "top-down": "Samples",
  "bottom-up": "Bottom-up",
};
const MOST_CRUMBS = 6;
const TOOLTIP = { width: 280, height: 130, offset: 14 };

registerKeys([
  { group: "Flame graph", keys: ["←", "↑", "↓", "→"], description: "Move from box to box" },
  { group: "Flame graph", keys: ["Enter"], description: "Focus on the box" },
  { group: "Flame graph", keys: ["Backspace"], description: "Focus one level further out" },
]);

interface Choice {
  /** The box that takes the whole width. */
  focus: Box;
  /** The box that the keys and the buttons act on: the focus, or one under it. */
  cursor: Box;
}

/** Kept while another panel is open, so that a look at some instances loses nothing. */
let kept: { choice?: Choice; byThread: boolean; foldRecursion: boolean } = {
  byThread: false,
  foldRecursion: false,
};

function moved({ focus, cursor }: Choice, key: string): Choice | undefined {
  const siblings = cursor === focus ? [] : (cursor.parent?.children ?? []);
  const to = (box: Box | undefined) => ({ focus, cursor: box ?? cursor });
  const onto = (box: Box = focus) => ({ focus: box, cursor: box });
  const moves: Record<string, () => Choice> = {
    ArrowLeft: () => to(siblings[siblings.indexOf(cursor) - 1]),
    ArrowRight: () => to(siblings[siblings.indexOf(cursor) + 1]),
    ArrowDown: () => to(cursor.children[0]),
    ArrowUp: () => (cursor === focus ? onto(focus.parent) : to(cursor.parent)),
    Enter: () => onto(cursor),
    Backspace: () => onto(focus.parent),
    Home: () => onto(lineOf(focus)[0]),
  };
  return moves[key]?.();
}

/** A graph, with what its amounts are. */
interface Shown extends Graph {
  counter: string;
  isBottomUp: boolean;
}

function figuresOf(box: Box, graph: Shown): [string, string][] {
  const amount = (weight: number) =>
    `${formatWeight(weight, graph.counter)} (${formatPercent(weight / (graph.root.total || 1))})`;
  const figures: [string, string][] = [["Total", amount(box.total)]];
  if (box.call && !graph.isBottomUp) figures.push(["Self", amount(box.self)]);
  if (graph.noun === "sample") figures.push(["Samples", formatCount(box.count)]);
  if (box.kind !== "zone") return figures;
  figures.push(["Self", formatDuration(box.self)], ["Count", formatCount(box.count)]);
  if (box.longest) figures.push(["Longest", formatDuration(box.longest.duration_ns)]);
  return figures;
}

function Tooltip({ box, graph, x, y }: { box: Box; graph: Shown; x: number; y: number }) {
  const { width, height, offset } = TOOLTIP;
  const style = {
    ...(x + width + offset < innerWidth
      ? { left: x + offset }
      : { right: innerWidth - x + offset }),
    ...(y + height + offset < innerHeight
      ? { top: y + offset }
      : { bottom: innerHeight - y + offset }),
  };
  return (
    <div class="tooltip flame-tooltip" role="tooltip" style={style}>
      <h3>{box.call?.name ?? box.name}</h3>
      {box.site && <p class="muted">{formatLocation(box.site.file, box.site.line)}</p>}
      {box.call && (
        <p class="muted">
          {[box.call.module, formatLocation(box.call.file, 0)].filter(Boolean).join(", ")}
        </p>
      )}
      {box.kind === "folded" && <p class="muted">Their paths were too light to keep apart.</p>}
      {box.kind === "zone" && !box.count && (
        <p class="muted">Unfinished or outside the range: only what is inside it counts.</p>
      )}
      <dl class="facts">
        {figuresOf(box, graph).map(([label, text]) => (
          <>
            <dt>{label}</dt>
            <dd>{text}</dd>
          </>
        ))}
      </dl>
    </div>
  );
}

/** The canvas is only as large as what is in sight, and stays put while a spacer scrolls. */
function Canvas(props: { graph: Shown; choice: Choice; choose(choice: Choice): void }) {
  const { graph, choice, choose } = props;
  const scroller = useRef<HTMLDivElement>(null);
  const canvas = useRef<HTMLCanvasElement>(null);
  const [size, setSize] = useState({ width: 0, height: 0, scale: 1 });
  const [scrollTop, setScrollTop] = useState(0);
  const [pointer, setPointer] = useState<{ x: number; y: number }>();
  const search = useStore((store) => store.find);
  const theme = useStore((store) => store.theme);
  const palette = useMemo(
    () => ({
      text: themeValue("--text"),
      muted: themeValue("--text-muted"),
      plain: themeValue("--border"),
      accent: themeValue("--accent"),
      font: themeValue("--font"),
    }),
    [theme],
  );

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const measure = () =>
      setSize({
        width: element.clientWidth,
        height: element.clientHeight,
        scale: devicePixelRatio,
      });
    const observer = new ResizeObserver(measure);
    // Moving to another screen changes the scale, and no size.
    const scale = matchMedia(`(resolution: ${size.scale}dppx)`);
    observer.observe(element);
    scale.addEventListener("change", measure);
    return () => {
      observer.disconnect();
      scale.removeEventListener("change", measure);
    };
  }, [size.scale]);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    // The row below the cursor stays in sight too, since that is where one goes next.
    const top = choice.cursor.level * ROW_HEIGHT;
    const least = top + 2 * ROW_HEIGHT - element.clientHeight;
    element.scrollTop = Math.min(top, Math.max(element.scrollTop, least));
  }, [choice.cursor.level]);

  const under = (x: number, y: number) => {
    const frame = canvas.current?.getBoundingClientRect();
    if (!frame) return undefined;
    const level = Math.floor((y - frame.top + scrollTop) / ROW_HEIGHT);
    return boxAt(choice.focus, (x - frame.left) / frame.width, level);
  };
  const hovered = pointer && under(pointer.x, pointer.y);
  const [width, height] = [size.width, size.height].map((css) => Math.floor(css * size.scale));

  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    draw(context, size.scale, { ...choice, graph, hovered, search, theme, scrollTop, palette });
  }, [choice.focus, choice.cursor, hovered, search, palette, scrollTop, size]);

  return (
    <div
      class="flame-scroll"
      ref={scroller}
      role="application"
      aria-label="Flame graph"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it takes the arrow keys
      tabIndex={0}
      onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
      onKeyDown={(event) => {
        const next = event.altKey ? undefined : moved(choice, event.key);
        if (!next) return;
        event.preventDefault();
        choose(next);
      }}
    >
      <div style={{ height: graph.levels * ROW_HEIGHT }}>
        <canvas
          ref={canvas}
          width={width}
          height={height}
          style={{
            width: (width ?? 0) / size.scale,
            height: (height ?? 0) / size.scale,
            cursor: hovered ? "pointer" : "",
          }}
          onPointerMove={(event) => setPointer({ x: event.clientX, y: event.clientY })}
          onPointerLeave={() => setPointer(undefined)}
          onClick={(event) => {
            const box = under(event.clientX, event.clientY);
            if (box) choose({ focus: box, cursor: box });
          }}
        />
      </div>
      {hovered && <Tooltip box={hovered} graph={graph} {...pointer} />}
    </div>
  );
}

function Crumbs({ focus, choose }: { focus: Box; choose(choice: Choice): void }) {
  const line = lineOf(focus);
  const skipped = Math.max(0, line.length - MOST_CRUMBS);
  line.splice(1, skipped);
  return (
    <nav class="flame-crumbs" aria-label="Focus">
      {line.map((box, i) => (
        <>
          {i > 0 && <Icon name="right" />}
          {i === 1 && skipped > 0 && (
            <>
              <span class="muted">{formatCount(skipped)} more</span>
              <Icon name="right" />
            </>
          )}
          <button
            type="button"
            class={`ellipsis ${box === focus ? "" : "link"}`}
            aria-current={box === focus ? "location" : undefined}
            onClick={() => choose({ focus: box, cursor: box })}
          >
            {box.name}
          </button>
        </>
      ))}
    </nav>
  );
}

function Footer({ graph, box }: { graph: Shown; box: Box }) {
  const { site, call, longest } = box;
  const source = site ?? call;
  return (
    <div class="toolbar flame-footer">
      <div class="flame-figures" role="status">
        <b class="ellipsis">
          {source ? <ZoneName name={source.name} shown={box.name} color={site?.color} /> : box.name}
        </b>
        {figuresOf(box, graph).map(([label, text]) => (
          <span key={label} data-figure={label}>
            <span class="muted">{label}</span> {text}
          </span>
        ))}
      </div>
      {longest && (
        <button type="button" class="button" onClick={() => visit(longest)}>
          Go to the longest
        </button>
      )}
      {site && (
        <button type="button" class="button" onClick={() => findSite(site, box.thread)}>
          Find all
        </button>
      )}
      {(source?.file || call?.module) && (
        <button type="button" class="button" onClick={() => source && openSource(source)}>
          Show source
        </button>
      )}
      <span class="spacer" />
      {graph.foldedCount > 0 && (
        <span class="muted">
          {formatCounted(graph.foldedCount, graph.noun)} on light paths folded,{" "}
          {formatWeight(graph.folded, graph.counter)} in all
        </span>
      )}
    </div>
  );
}

export function FlamePanel() {
  const [settings, setSettings] = useState(kept);
  const change = (part: Partial<typeof kept>) => {
    kept = { ...kept, ...part };
    setSettings(kept);
  };
  const search = useStore((store) => store.find);
  const layout = useStore((store) => store.layout);
  const kind = useStore((store) => store.flame) ?? (hasZones(layout) ? "zones" : "top-down");
  const [range, samples] = [useSelection(), useSampleSelection()];
  const query = useQuery<FlameAnswer | SamplesAnswer>(
    kind === "zones" ? "/api/flame" : "/api/hot/flame",
    {
      ...(kind === "zones" ? range : { ...samples, bottom_up: Number(kind === "bottom-up") }),
      by_thread: Number(settings.byThread),
      fold_recursion: Number(settings.foldRecursion),
    },
    { shape: kind },
  );
  const { data } = query;
  const totals = data && "functions" in data ? data : undefined;
  const graph = useMemo((): Shown | undefined => {
    if (!data) return undefined;
    const nameOf = (id: number) => threadName(layout, id);
    return {
      ...("functions" in data ? layOutSamples(data, nameOf) : layOut(data, nameOf)),
      counter: totals?.counter ?? "time",
      isBottomUp: kind === "bottom-up",
    };
  }, [data, layout]);
  const choice = useMemo(
    () =>
      graph && {
        focus: counterpart(graph, settings.choice?.focus),
        cursor: counterpart(graph, settings.choice?.cursor),
      },
    [graph, settings.choice],
  );
  const choose = (choice: Choice) => change({ choice });
  const option = (label: string, name: "byThread" | "foldRecursion") => (
    <label>
      <input
        type="checkbox"
        checked={settings[name]}
        onChange={(event) => change({ [name]: event.currentTarget.checked })}
      />
      {label}
    </label>
  );
  return (
    <>
      <div class="toolbar">
        <Segments
          label="Graph"
          options={KINDS}
          value={kind}
          onChange={(flame) => store.set({ flame })}
        />
        {choice && <Crumbs focus={choice.focus} choose={choose} />}
        <span class="spacer" />
        <SampleRemarks totals={totals} />
        {kind !== "zones" && <SampleControls totals={totals} />}
        {option("By thread", "byThread")}
        {option("Fold recursion", "foldRecursion")}
        <SearchField label="Highlight" value={search} onChange={(find) => store.set({ find })} />
      </div>
      <Query
        query={query}
        empty={() =>
          !graph?.root.children.length &&
          (totals ? <NoSamples totals={totals} /> : <Nothing things="finished zones" />)
        }
      >
        {() =>
          graph &&
          choice && (
            <>
              <Canvas graph={graph} choice={choice} choose={choose} />
              <Footer graph={graph} box={choice.cursor} />
            </>
          )
        }
      </Query>
    </>
  );
}
