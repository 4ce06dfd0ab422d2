// The ruler's times. Weeks into a trace a time has 16 digits, of which only the last few differ
// across the view, so the ruler shows what they share once, and an offset from that at each tick.
import type { Scale } from "./view";

export interface Ticks {
  baseNs: number;
  /** The labelled ones. `stepNs` apart, each with `parts` small ones to the next. */
  ticks: { timeNs: number; text: string }[];
  stepNs: number;
  parts: number;
}

const LEAST_SPACING = 96;
const SECOND = 1e9;
const DAY = 86_400 * SECOND;
const DECIMAL_NS = 120 * SECOND;
const UNITS: [number, string][] = [
  [DAY, "d"],
  [3600 * SECOND, "h"],
  [60 * SECOND, "min"],
  [SECOND, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
  [1, "ns"],
];

/** Each step, with the number of parts that it divides into. */
const STEPS: [number, number][] = [
  ...decimalSteps(1, 9),
  ...[SECOND, 60 * SECOND].flatMap((unit): [number, number][] => [
    ...decimalSteps(unit, 1),
    [10 * unit, 5],
    [30 * unit, 3],
  ]),
  ...[1, 2, 6, 12].map((hours): [number, number] => [hours * 3600 * SECOND, 2]),
  ...decimalSteps(DAY, 3),
].sort((a, b) => a[0] - b[0]);

function decimalSteps(unit: number, decades: number): [number, number][] {
  return Array.from({ length: decades }, (_, decade) => unit * 10 ** decade).flatMap(
    (step): [number, number][] => [
      [step, step === 1 ? 1 : 5],
      [2 * step, step === 1 ? 2 : 4],
      [5 * step, 5],
    ],
  );
}

/** Every digit of a whole time, as in "21 d 3 h 250 ms 7 ns". */
export function spellTime(timeNs: number): string {
  const parts: string[] = [];
  let restNs = timeNs;
  for (const [unitNs, unit] of UNITS) {
    const belowNs = restNs % unitNs;
    if (restNs > belowNs) parts.push(`${(restNs - belowNs) / unitNs} ${unit}`);
    restNs = belowNs;
  }
  return parts.join(" ") || "0";
}

/** As a decimal number of one unit if it is short, since that reads best along a ruler. */
function spellOffset(offsetNs: number, largestNs: number, stepNs: number): string {
  if (offsetNs === 0 || largestNs >= DECIMAL_NS) return spellTime(offsetNs);
  const [unitNs, unit] = UNITS.find(([size]) => size <= Math.min(largestNs, SECOND)) ?? [1, "ns"];
  const decimals = Math.max(Math.ceil(Math.log10(unitNs / stepNs) - 1e-9), 0);
  return `${(offsetNs / unitNs).toFixed(decimals)} ${unit}`;
}

export function ticksOf(scale: Scale): Ticks {
  const leastNs = LEAST_SPACING / scale.pixelsPerNs;
  const [stepNs, parts] = STEPS.find(([step]) => step >= leastNs) ?? [leastNs, 1];
  const fromNs = Math.max(scale.fromNs, 0);
  // The base is a whole number of the smallest unit that holds the view, so it seldom changes.
  const unitNs = UNITS.filter(([size]) => size >= scale.view.widthNs).at(-1)?.[0];
  // None is needed while labels are short: a few digits, or at most three units.
  const shortStepNs = scale.toNs < DAY ? SECOND : 60 * SECOND;
  const isEarly =
    scale.toNs < 10_000 * stepNs && (scale.toNs < DECIMAL_NS || stepNs >= shortStepNs);
  const baseNs = unitNs && !isEarly ? fromNs - (fromNs % unitNs) : 0;
  const ticks: Ticks["ticks"] = [];
  for (let timeNs = fromNs - (fromNs % stepNs); timeNs <= scale.toNs; timeNs += stepNs) {
    const text = spellOffset(timeNs - baseNs, scale.toNs - baseNs, stepNs);
    ticks.push({ timeNs, text: baseNs > 0 ? `+${text}` : text });
    // Beyond 2^53 ns, which only a damaged file reaches, a small step adds nothing.
    if (timeNs + stepNs === timeNs) break;
  }
  return { baseNs, ticks, stepNs, parts };
}
