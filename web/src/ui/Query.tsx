// What a panel shows of a query: its answer, or why there is none.
import type { ComponentChildren } from "preact";
import type { QueryState } from "../api";
import "./query.css";

/** Fills the space that an answer would have had. */
export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h3>{title}</h3>
      {children && <div class="muted">{children}</div>}
    </div>
  );
}

interface Props<T> {
  query: QueryState<T>;
  /** What to show in the answer's place, such as an <Empty>; null or false if it has content. */
  empty?: (data: T) => ComponentChildren;
  children: (data: T) => ComponentChildren;
}

export function Query<T>({ query, empty, children }: Props<T>) {
  const { status, data, progress } = query;
  const retry = (label: string) => (
    <button type="button" class="button" onClick={query.retry}>
      {label}
    </button>
  );
  return (
    <div class="query" aria-busy={status === "loading"}>
      {status === "cancelled" && <Empty title="Cancelled">{retry("Run again")}</Empty>}
      {status === "failed" && (
        <Empty title="The query failed">
          <p role="alert">{query.error}</p>
          {retry("Try again")}
        </Empty>
      )}
      {data !== undefined && <div class="query-answer">{empty?.(data) || children(data)}</div>}
      {status === "loading" && (
        <div class="query-progress">
          <progress aria-label="Reading the trace" value={progress ?? undefined} />
          <span class="muted">
            {progress === null ? "Reading" : `${Math.floor(progress * 100)}%`}
          </span>
          <button type="button" class="button" onClick={query.cancel}>
            Cancel
          </button>
        </div>
      )}
    </div>
  );
}
