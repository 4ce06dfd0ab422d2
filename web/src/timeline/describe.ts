// What a tooltip says of each thing on the timeline.
import { zoneColor } from "../colors";
import { formatCount, formatDuration, formatLocation, formatTime } from "../format";
import type { Store } from "../store";
import type { Track } from "../types";
import { type Cell, Flag } from "./cells";
import type { Hit } from "./hit";
import { EDGES, endOf, formatValue, frameName, Problem, SEVERITIES } from "./picture";
import { type Tree, threadName, trackName } from "./tree";

type Fact = [name: string, value: string];

export interface Description {
  title: string;
  color?: string;
  /** Beside the title. */
  figure?: string;
  text?: string;
  /** Those whose value is empty are left out. */
  facts: Fact[];
  warning?: string;
}

function warningOf({ flags }: Cell): string | undefined {
  if (flags & Flag.open) return "Still open: this is its length so far.";
  if (flags & Flag.unfinished) return "It never ended, so it is drawn as far as its thread got.";
  if (flags & Flag.broken) return "Its end is not in the trace, or events were lost during it.";
  return flags & Flag.givenUp ? "The wait was given up." : undefined;
}

export function describe(hit: Hit, tree: Tree, store: Store): Description {
  if (hit.kind === "value") {
    const { sample, track } = hit;
    const range = [sample.min, sample.max].map((value) => formatValue(track, value)).join(" to ");
    return {
      title: trackName(track),
      figure: formatValue(track, sample.last),
      facts: [
        ["Time", formatTime(sample.startNs, 9)],
        ["Nearby", sample.count > 1 ? `${formatCount(sample.count)} values, from ${range}` : ""],
      ],
    };
  }
  const { cell } = hit;
  const { label } = cell;
  const durationNs = endOf(cell, store) - cell.startNs;
  const own: Partial<Description> =
    hit.kind === "zone"
      ? {
          color: zoneColor(label.name, store.theme, label.color),
          facts: [["Thread", threadName(tree, hit.zone.thread)]],
        }
      : describeItem(cell, hit.track, tree, store);
  const isMoment = hit.kind === "item" && durationNs === 0;
  const place = formatLocation(label.file, label.line);
  const others = `${formatCount(cell.count - 1)} more`;
  const rest = isMoment
    ? others
    : `${others}, ${formatDuration(cell.busyNs - cell.durationNs)} in all`;
  return {
    title: label.name,
    figure: isMoment ? undefined : formatDuration(durationNs),
    text: label.text,
    warning: warningOf(cell),
    ...own,
    facts: [
      [isMoment ? "Time" : "Start", formatTime(cell.startNs, 9)],
      ...(own.facts ?? []),
      ["Source", place && label.function ? `${place}, ${label.function}` : place],
      ["Nearby", cell.count > 1 ? rest : ""],
    ],
  };
}

function describeItem(cell: Cell, track: Track, tree: Tree, store: Store): Partial<Description> {
  const { label, number } = cell;
  const name = (thread: number) => (thread ? threadName(tree, thread) : "");
  const [thread, other] = [name(cell.thread || track.thread), name(cell.other)];
  const shared = cell.flags & Flag.shared ? "Shared" : "";
  switch (track.kind) {
    case "frames": {
      const overNs = cell.durationNs - store.budgetNs;
      return {
        title: frameName(track, number),
        facts: [
          ["Budget", `${formatDuration(Math.abs(overNs))} ${overNs > 0 ? "over" : "to spare"}`],
        ],
      };
    }
    case "async":
      return {
        title: label.name || track.name,
        facts: [
          ["Began on", thread],
          ["Ended on", other],
          ["Id", `${number}`],
        ],
      };
    case "fibers":
      return { title: `Fiber ${other}`, facts: [["Run by", thread]] };
    case "flows":
      return {
        title: `Flow ${label.name}`,
        facts: [
          ["From", thread],
          ["To", other],
        ],
      };
    case "holds":
      return {
        title: `${trackName(track)} held`,
        facts: [
          ["By", thread],
          ["In zone", label.name],
          ["Mode", shared],
        ],
      };
    case "waits":
      return {
        title: `Wait for ${trackName(track)}`,
        facts: [
          ["Waiter", thread],
          ["Holder", other],
          ["Mode", shared],
        ],
      };
    case "marks":
      return {
        title: number ? `${SEVERITIES[number] ?? "Unknown"} message` : label.name || "Instant",
        facts: [["Thread", thread]],
      };
    case "problems": {
      const kind = number === Problem.stall ? "Stall" : number === Problem.gap ? "Gap" : "Mistake";
      const cause = label.name.replaceAll("_", " ");
      const title = cause && cause !== kind.toLowerCase() ? `${kind}: ${cause}` : kind;
      return { title: EDGES.get(label.name) ?? title, facts: [["Thread", thread]] };
    }
    default:
      return {
        color: zoneColor(label.name, store.theme, label.color),
        facts: [["Track", name(track.thread)]],
      };
  }
}
