// Values as text. Durations and sizes are rounded as on the command line.

/** 1,234,567. Starting `Intl` for this would hold up the first picture. */
export function formatCount(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** 1 zone; 1,234 zones */
export function formatCounted(count: number, noun: string, plural = `${noun}s`): string {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/** 1.23 ms */
export function formatDuration(ns: number): string {
  if (ns < 0) return `-${formatDuration(-ns)}`;
  if (ns < 999.5) return `${Math.round(ns)} ns`;
  const units = ["µs", "ms", "s"];
  let unit = 0;
  let value = ns / 1000;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= 1000;
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${units[unit]}`;
}

/** A moment from the trace's start, to `places` decimals: 1.234567 s, or 1:02:03.500000. */
export function formatTime(ns: number, places = 6): string {
  if (ns < 0) return `-${formatTime(-ns, places)}`;
  const rest = Math.floor(ns) % 1e9;
  const seconds = (Math.floor(ns) - rest) / 1e9;
  const decimals = places ? `.${String(rest).padStart(9, "0").slice(0, places)}` : "";
  if (seconds < 60) return `${seconds}${decimals} s`;
  const two = (value: number) => String(value % 60).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  const lead = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`;
  return `${lead}:${two(seconds)}${decimals}`;
}

/** 1.2 MiB */
export function formatBytes(bytes: number): string {
  if (bytes < 0) return `-${formatBytes(-bytes)}`;
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  let value = bytes;
  for (; value >= 1024 && unit + 1 < units.length; unit++) value /= 1024;
  return `${value.toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

/** 12.3%, from a share of 1. */
export function formatPercent(share: number): string {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/** Any number, to six figures unless it is whole. */
export function formatNumber(value: number): string {
  if (Number.isInteger(value) && Math.abs(value) < 1e15) return formatCount(value);
  return String(Number(value.toPrecision(6)));
}

/** game.c:12, without the folders; empty if there is no file. */
export function formatLocation(file: string | null, line: number | null): string {
  if (!file) return "";
  return file.slice(file.lastIndexOf("/") + 1) + (line ? `:${line}` : "");
}

/** As the server's searches have it: only ASCII letters match in either case. */
export function nameMatches(name: string, search: string): boolean {
  const lower = (text: string) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  return lower(name).includes(lower(search));
}

const UNIT_NS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, ms: 1e6, s: 1e9 };

/** Reads "250us" or "16.7 ms". A bare number is milliseconds. Null if it is neither. */
export function parseDuration(text: string): number | null {
  const match = /^\s*(\d+\.?\d*|\.\d+)\s*(ns|us|µs|ms|s)?\s*$/.exec(text);
  const ns = Math.round(Number(match?.[1]) * (UNIT_NS[match?.[2] ?? "ms"] ?? 0));
  return Number.isSafeInteger(ns) ? ns : null;
}
