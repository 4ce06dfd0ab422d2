// Where the flame graph's nodes go, and drawing them. Nothing recurses: it may be 10,000 deep.
import { textColorOn, zoneColor } from "../colors";
import { formatCounted, formatDuration, formatPercent, nameMatches } from "../format";
import type { SourcePlace, Theme } from "../store";
import type { Tallied, Totals } from "./hot_shared";
import type { Place, Site } from "./zone_shared";

export const ROW_HEIGHT = 21;

export interface FlameAnswer {
  sites: Site[];
  nodes: {
    level: number;
    site: number | null;
    thread: number | null;
    count: number;
    total_ns: number;
    self_ns: number;
    folded_count: number;
    folded_ns: number;
    longest: Place | null;
  }[];
}

interface SampledFunction extends SourcePlace {
  id: number;
  name: string;
  short_name: string;
}

export interface SamplesAnswer extends Totals {
  functions: SampledFunction[];
  nodes: (Tallied & {
    level: number;
    function?: number;
    thread?: number;
    folded_samples?: number;
    folded_weight?: number;
  })[];
}

/** Its `left`, `total` and `self` are nanoseconds, or the weight of samples. */
export interface Box {
  kind: "all" | "thread" | "zone" | "function" | "folded";
  /** Tells it from its siblings, in this answer and the next. */
  key: string;
  name: string;
  site?: Site;
  call?: SampledFunction;
  /** Its own, or that of the thread above it. */
  thread?: number;
  level: number;
  /** From the root's left edge. */
  left: number;
  total: number;
  self: number;
  /** Of the zones with this path; or of the samples with it, and under it. */
  count: number;
  longest: Place | null;
  parent?: Box;
  children: Box[];
}

export interface Graph {
  root: Box;
  noun: "zone" | "sample";
  levels: number;
  /** In all the boxes of kind "folded". */
  folded: number;
  foldedCount: number;
}

function adopt(parent: Box, box: Box): void {
  const before = parent.children.at(-1);
  box.parent = parent;
  box.thread ??= parent.thread;
  box.left = before ? before.left + before.total : parent.left;
  parent.children.push(box);
}

/** What tells one node from another, and what was folded under it. */
type Part = Omit<Box, "left" | "children"> & { foldedCount: number; folded: number };

function arrange(parts: Part[], noun: Graph["noun"]): Graph {
  const path: Box[] = [];
  const boxes = parts.map((part) => {
    const box = { ...part, left: 0, children: [] };
    const parent = path[box.level - 1];
    if (parent) adopt(parent, box);
    path[box.level] = box;
    return box;
  });
  const graph = { root: path[0] as Box, noun, levels: path.length, folded: 0, foldedCount: 0 };
  for (const parent of boxes) {
    const { foldedCount: count, folded: total } = parent;
    if (!count) continue;
    const name = `${formatCounted(count, noun)} folded`;
    const level = parent.level + 1;
    const rest = { left: 0, self: total, longest: null, children: [] };
    adopt(parent, { kind: "folded", key: "folded", name, level, total, count, ...rest });
    graph.levels = Math.max(graph.levels, level + 1);
    graph.folded += total;
    graph.foldedCount += count;
  }
  return graph;
}

export function layOut({ nodes, sites }: FlameAnswer, nameOf: (thread: number) => string): Graph {
  const parts = nodes.map((node): Part => {
    const site = node.site === null ? undefined : sites[node.site];
    const thread = node.thread ?? undefined;
    return {
      kind: site ? "zone" : thread === undefined ? "all" : "thread",
      key: site ? `s${site.site}` : `t${thread}`,
      name: site?.name ?? (thread === undefined ? "All zones" : nameOf(thread)),
      site,
      thread,
      level: node.level,
      total: node.total_ns,
      self: node.self_ns,
      count: node.count,
      longest: node.longest,
      foldedCount: node.folded_count,
      folded: node.folded_ns,
    };
  });
  return arrange(parts, "zone");
}

export function layOutSamples(answer: SamplesAnswer, nameOf: (thread: number) => string): Graph {
  const parts = answer.nodes.map((node): Part => {
    const call = answer.functions[node.function ?? -1];
    const { thread } = node;
    return {
      kind: call ? "function" : thread === undefined ? "all" : "thread",
      key: call ? `f${call.id}` : `t${thread}`,
      name: call?.short_name ?? (thread === undefined ? "All samples" : nameOf(thread)),
      call,
      thread,
      level: node.level,
      total: node.total_weight,
      self: node.self_weight,
      count: node.total_samples,
      longest: null,
      foldedCount: node.folded_samples ?? 0,
      folded: node.folded_weight ?? 0,
    };
  });
  return arrange(parts, "sample");
}

/** From the root to the box. */
export function lineOf(box: Box): Box[] {
  const line = [];
  for (let at: Box | undefined = box; at; at = at.parent) line.push(at);
  return line.reverse();
}

/** The box of this graph with the same path as one of any graph, or its nearest parent. */
export function counterpart({ root }: Graph, other: Box | undefined): Box {
  let box = root;
  for (const { key } of other ? lineOf(other).slice(1) : []) {
    const child = box.children.find((child) => child.key === key);
    if (!child) break;
    box = child;
  }
  return box;
}

/** `across` is from 0 to 1, which is the width of `focus`. */
export function boxAt(focus: Box, across: number, level: number): Box | undefined {
  if (level <= focus.level) return lineOf(focus)[level];
  const ns = focus.left + across * focus.total;
  let box: Box | undefined = focus;
  while (box && box.level < level) {
    box = box.children.find((child) => ns >= child.left && ns < child.left + child.total);
  }
  return box;
}

export interface Scene {
  graph: Graph;
  focus: Box;
  cursor: Box;
  hovered?: Box;
  search: string;
  theme: Theme;
  scrollTop: number;
  /** The theme's colours and font. */
  palette: Record<"text" | "muted" | "plain" | "accent" | "font", string>;
}

const PADDING = 5;
const NARROWEST_LABEL = 18;

function fitted(context: CanvasRenderingContext2D, text: string, room: number): string {
  const width = context.measureText(text).width;
  if (width <= room) return text;
  let letters = [...text].slice(0, Math.floor((text.length * room) / width));
  while (letters.length && context.measureText(`${letters.join("")}…`).width > room) {
    letters = letters.slice(0, Math.min(letters.length - 1, Math.floor(letters.length * 0.95)));
  }
  return letters.length ? `${letters.join("")}…` : "";
}

/** Works in the device's own pixels, so that every edge is sharp at any scale. */
export function draw(context: CanvasRenderingContext2D, scale: number, scene: Scene): void {
  const { graph, focus, palette, search } = scene;
  const { width, height } = context.canvas;
  const gap = Math.max(1, Math.round(scale));
  const topOf = (level: number) => Math.round((level * ROW_HEIGHT - scene.scrollTop) * scale);
  const edge = (ns: number) => Math.round(((ns - focus.left) / (focus.total || 1)) * width);
  const frameOf = (box: Box) => {
    const left = box.level <= focus.level ? 0 : edge(box.left);
    const whole = (box.level <= focus.level ? width : edge(box.left + box.total)) - left;
    const top = topOf(box.level);
    const across = whole > 2 * gap && left + whole < width ? whole - gap : whole;
    return [left, top, across, topOf(box.level + 1) - top - gap] as const;
  };
  context.clearRect(0, 0, width, height);
  context.font = `${11.5 * scale}px ${palette.font}`;
  context.textBaseline = "middle";

  const paint = (box: Box) => {
    const [left, top, across, tall] = frameOf(box);
    if (top + tall < 0 || top > height) return;
    const named = box.site ?? box.call;
    const lit = named && (search ? nameMatches(named.name, search) : box.level >= focus.level);
    const fill = lit ? zoneColor(named.name, scene.theme, box.site?.color) : undefined;
    context.fillStyle = fill ?? palette.plain;
    context.fillRect(left, top, across, tall);
    const room = across - 2 * PADDING * scale;
    if (room < NARROWEST_LABEL * scale) return;
    context.fillStyle = fill ? textColorOn(fill) : named ? palette.muted : palette.text;
    const label = fitted(context, box.name, room);
    const middle = Math.round(top + tall / 2 + scale / 2);
    context.fillText(label, left + PADDING * scale, middle);
    const time =
      graph.noun === "zone"
        ? formatDuration(box.total)
        : formatPercent(box.total / graph.root.total);
    const timeWidth = context.measureText(time).width;
    if (context.measureText(label).width + timeWidth + 2 * PADDING * scale < room) {
      context.fillText(time, Math.round(left + PADDING * scale + room - timeWidth), middle);
    }
  };
  for (const box of lineOf(focus).slice(0, -1)) paint(box);
  const waiting = [focus];
  for (let box = waiting.pop(); box; box = waiting.pop()) {
    // One that is within a pixel is left to whichever neighbour reaches that pixel's edge.
    if (!frameOf(box)[2]) continue;
    paint(box);
    if (topOf(box.level + 1) < height) for (const child of box.children) waiting.push(child);
  }

  const outline = (box: Box, color: string, thickness: number) => {
    const [left, top, across, tall] = frameOf(box);
    const inset = thickness / 2;
    context.strokeStyle = color;
    context.lineWidth = thickness;
    context.strokeRect(
      left + inset,
      top + inset,
      Math.max(0, across - thickness),
      tall - thickness,
    );
  };
  if (scene.hovered) outline(scene.hovered, palette.text, gap);
  if (scene.cursor.level) outline(scene.cursor, palette.accent, 2 * gap);
}
