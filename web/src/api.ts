// Asking the server. The token stays in the page's address, so that a reload works.
import { useEffect, useState } from "preact/hooks";
import { type Range, store, useStore } from "./store";

/** Those that are null or undefined are left out. */
export type Parameters = Record<string, string | number | null | undefined>;

export const token = new URLSearchParams(location.search).get("token") ?? "";

/** `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

/** Relative to the page, and with the token, so that it serves as an image's source too. */
export function urlOf(path: string, parameters: Parameters = {}): string {
  const pairs = Object.entries({ ...parameters, token })
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]) => [name, String(value)]);
  return `.${path}?${new URLSearchParams(pairs).toString().replaceAll("+", "%20")}`;
}

async function ask<T>(url: string, options: RequestInit): Promise<T> {
  let response: Response;
  let body: unknown;
  try {
    response = await fetch(url, options);
    body = await response.json();
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new ApiError("The server does not answer.", 0);
  }
  if (response.ok) return body as T;
  const message = (body as { error?: string } | null)?.error;
  throw new ApiError(message ?? response.statusText, response.status);
}

export function get<T>(path: string, parameters?: Parameters, signal?: AbortSignal): Promise<T> {
  return ask(urlOf(path, parameters), { signal });
}

export function post<T>(path: string, parameters?: Parameters): Promise<T> {
  return ask(urlOf(path, parameters), { method: "POST" });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function rangeParameters(range: Range | null): Parameters {
  if (!range) return {};
  const whole = (ns: number) => Math.max(0, Math.round(ns));
  return { from_ns: whole(range.fromNs), to_ns: whole(range.toNs) };
}

/** The selected range, as a route takes it. */
export function useRange(): Parameters {
  return rangeParameters(useStore((store) => store.range));
}

/** That, and the chosen process. */
export function useSelection(): Parameters {
  return { ...useRange(), process: useStore((store) => store.process) };
}

export interface QueryState<T> {
  status: "loading" | "done" | "cancelled" | "failed";
  /** While loading, the same route's last answer, so that turning a page does not flicker. */
  data: T | undefined;
  error: string;
  /** From 0 to 1, or null if unknown. */
  progress: number | null;
  cancel(): void;
  retry(): void;
}

interface Outcome<T> {
  key: string;
  kind: string;
  status: QueryState<T>["status"];
  data?: T;
  error?: string;
  progress?: number | null;
}

const PROGRESS_MS = 200;
const REFRESH_MS = 1000;
/** On a growing file, a query rests for this many times as long as it took. */
const REST = 4;

/** Tells of a job's progress until `stop` is called. */
function watchProgress(job: number, note: (progress: number | null) => void): () => void {
  let stopped = false;
  const poll = async () => {
    const answer = await get<{ progress: number | null }>("/api/progress", { job }).catch(() => {});
    if (stopped) return;
    if (answer) note(answer.progress);
    timer = setTimeout(poll, PROGRESS_MS);
  };
  let timer = setTimeout(poll, PROGRESS_MS);
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

function contentVersion(): string {
  const { state } = store.get();
  return `${state?.end_ns} ${state?.zones_version} ${state?.growing}`;
}

/** Panels hold their first queries until this is called, or for a second: they take every core. */
export let noteTimelineShown = (): void => {};
const timelineFirst = new Promise<void>((resolve) => {
  noteTimelineShown = resolve;
  setTimeout(resolve, 1000);
});

/**
 * A route's answer, asked for again when the parameters change and, quietly, as the file grows.
 * Null parameters ask nothing. A route that takes no `job` needs `long: false`. If the
 * parameters decide what form the answer has, `shape` must change with them.
 */
export function useQuery<T>(
  path: string,
  parameters: Parameters | null,
  { long = true, shape = "" } = {},
): QueryState<T> {
  const kind = `${path} ${shape}`;
  const [attempt, setAttempt] = useState(0);
  const [outcome, setOutcome] = useState<Outcome<T>>({ key: "", kind, status: "loading" });
  const key = parameters ? `${attempt} ${urlOf(path, parameters)}` : "";
  const known = outcome.key === key ? outcome : undefined;
  const cancelled = known?.status === "cancelled";

  useEffect(() => {
    if (!parameters || cancelled) return;
    const abort = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    let stopWatching = () => {};
    const run = async (first: boolean) => {
      const version = contentVersion();
      const began = performance.now();
      const job = long ? Math.floor(Math.random() * 2 ** 31) + 1 : undefined;
      if (job && first) {
        stopWatching = watchProgress(job, (progress) =>
          setOutcome((last) => ({ ...last, key, status: "loading", progress })),
        );
      }
      let unanswered = false;
      try {
        await timelineFirst;
        const data = await get<T>(path, { ...parameters, job }, abort.signal);
        if (!abort.signal.aborted) setOutcome({ key, kind, status: "done", data });
      } catch (error) {
        unanswered = error instanceof ApiError && error.status === 0;
        if (first && !abort.signal.aborted) {
          setOutcome({ key, kind, status: "failed", error: messageOf(error) });
        }
      }
      stopWatching();
      if (abort.signal.aborted) return;
      const ended = performance.now();
      const rested = ended + Math.max(REFRESH_MS, REST * (ended - began));
      const refresh = () => {
        const { state, connection } = store.get();
        const isDue = !state?.growing || performance.now() >= rested;
        const isStale = unanswered || contentVersion() !== version;
        if (isDue && isStale && connection === "open" && !document.hidden) void run(false);
        else timer = setTimeout(refresh, REFRESH_MS / 4);
      };
      timer = setTimeout(refresh, REFRESH_MS / 4);
    };
    void run(true);
    return () => {
      abort.abort();
      stopWatching();
      clearTimeout(timer);
    };
  }, [key, cancelled]);

  return {
    status: known?.status ?? "loading",
    data: parameters && outcome.kind === kind ? outcome.data : undefined,
    error: known?.error ?? "",
    progress: known?.progress ?? null,
    cancel: () => setOutcome({ key, kind, status: "cancelled" }),
    retry: () => setAttempt(attempt + 1),
  };
}
