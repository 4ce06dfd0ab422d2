// A table whose rows the server sorts and pages.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatCount } from "../format";
import { Icon, IconButton } from "./Icon";
import "./table.css";

export const PAGE_ROWS = 100;

export interface Column<Row> {
  /** The route's name for it, which is what `sort` is given. */
  name: string;
  heading: string;
  cell: (row: Row) => ComponentChildren;
  /** In pixels. Those without share what is left. */
  width?: number;
  /** An amount is set to the right, and sorts from the largest. */
  amount?: boolean;
  sortable?: boolean;
  /** Explains the heading. */
  hint?: string;
  /** The whole of a cell that may be cut short. */
  title?: (row: Row) => string;
}

export interface Paging {
  offset: number;
  limit: number;
  /** Empty if the rows have only their own order. */
  sort: string;
  /** Against the column's natural direction. */
  reverse: boolean;
  turnTo(offset: number): void;
  sortBy(name: string): void;
  /** `offset`, `limit`, and `sort` and `reverse` if they are in use. */
  parameters: Record<string, string | number | undefined>;
}

/**
 * Goes back to the first page when `subject`, such as the route's other parameters, changes; and
 * to the first order when `shape` does, as the columns are then different.
 */
export function usePaging(subject: unknown, firstSort = "", limit = PAGE_ROWS, shape = ""): Paging {
  const key = JSON.stringify(subject);
  const first = { shape, sort: firstSort, reverse: false };
  const [chosen, setOrder] = useState(first);
  const order = chosen.shape === shape ? chosen : first;
  const [place, setPlace] = useState({ key, offset: 0 });
  if (place.key !== key) setPlace({ key, offset: 0 });
  const offset = place.key === key ? place.offset : 0;
  return {
    sort: order.sort,
    reverse: order.reverse,
    offset,
    limit,
    turnTo: (offset) => setPlace({ key, offset }),
    sortBy(sort) {
      setOrder({ shape, sort, reverse: sort === order.sort && !order.reverse });
      setPlace({ key, offset: 0 });
    },
    parameters: {
      offset,
      limit,
      sort: order.sort || undefined,
      reverse: order.reverse ? 1 : undefined,
    },
  };
}

interface Props<Row> {
  /** Its name for screen readers. */
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  /** Null if there are more rows, but it is not known how many. */
  total?: number | null;
  /** How many of them can be paged to, if not all. */
  reach?: number | null;
  paging?: Paging;
  /** Makes each row something to click, or to reach with the arrow keys and Enter. */
  onPick?: (row: Row) => void;
  isSelected?: (row: Row) => boolean;
}

const FLEXIBLE_WIDTH = 134;

function Heading<Row>({ column, paging }: { column: Column<Row>; paging?: Paging }) {
  const sortable = paging?.sort && column.sortable !== false;
  const sorted = sortable && paging.sort === column.name;
  const down = !!column.amount !== paging?.reverse;
  return (
    <th
      scope="col"
      class={column.amount ? "amount" : undefined}
      style={{ width: column.width }}
      title={column.hint}
      aria-sort={sorted ? (down ? "descending" : "ascending") : undefined}
    >
      {sortable ? (
        <button type="button" onClick={() => paging.sortBy(column.name)}>
          {column.heading}
          {sorted && <Icon name={down ? "down" : "up"} />}
        </button>
      ) : (
        column.heading
      )}
    </th>
  );
}

function Pager(props: {
  paging: Paging;
  shown: number;
  total: number | null;
  reach?: number | null;
}) {
  const { paging, shown, total, reach } = props;
  const { offset, limit, turnTo } = paging;
  const end = Math.min(total ?? Infinity, reach ?? Infinity);
  const more = shown > 0 && offset + shown < end;
  if (!offset && !more) return null;
  const cut = !more && offset + shown < (total ?? Infinity);
  return (
    <nav class="pager" aria-label="Pages">
      {cut && (
        <span class="muted ellipsis">Narrow the list, or sort it another way, for the rest.</span>
      )}
      <span class="muted" role="status">
        {formatCount(offset + 1)}–{formatCount(offset + shown)}
        {total !== null && ` of ${formatCount(total)}`}
      </span>
      <IconButton icon="first" label="First page" disabled={!offset} onClick={() => turnTo(0)} />
      <IconButton
        icon="left"
        label="Previous page"
        disabled={!offset}
        onClick={() => turnTo(Math.max(0, offset - limit))}
      />
      <IconButton
        icon="right"
        label="Next page"
        disabled={!more}
        onClick={() => turnTo(offset + shown)}
      />
      <IconButton
        icon="last"
        label="Last page"
        disabled={!more || end === Infinity}
        onClick={() => turnTo(Math.floor((end - 1) / limit) * limit)}
      />
    </nav>
  );
}

export function Table<Row>(props: Props<Row>) {
  const { label, columns, rows, total = null, paging, onPick, isSelected } = props;
  const scroller = useRef<HTMLDivElement>(null);
  // Only one row is a stop for Tab, and the arrow keys reach the rest.
  const [stop, setStop] = useState(0);
  useLayoutEffect(() => {
    if (scroller.current) scroller.current.scrollTop = 0;
  }, [paging?.offset, paging?.sort, paging?.reverse]);

  const onKey = (event: KeyboardEvent, row: Row, place: number) => {
    const element = event.currentTarget as HTMLElement;
    const moves: Record<string, number> = {
      ArrowUp: place - 1,
      ArrowDown: place + 1,
      Home: 0,
      End: rows.length - 1,
    };
    const next = moves[event.key];
    if (next !== undefined)
      (element.parentElement?.children[next] as HTMLElement | undefined)?.focus();
    else if (event.target === element && (event.key === "Enter" || event.key === " "))
      onPick?.(row);
    else return;
    event.preventDefault();
  };
  const picking = (row: Row, place: number) =>
    onPick && {
      tabIndex: place === Math.min(stop, rows.length - 1) ? 0 : -1,
      onFocus: () => setStop(place),
      onKeyDown: (event: KeyboardEvent) => onKey(event, row, place),
      // A drag that selects text is not a click.
      onClick: () => getSelection()?.type === "Range" || onPick(row),
    };
  const minWidth = columns.reduce((sum, column) => sum + (column.width ?? FLEXIBLE_WIDTH), 0);

  return (
    <>
      <div class="scroll table-scroll" ref={scroller}>
        <table class="table" aria-label={label} style={{ minWidth }}>
          <thead>
            <tr>
              {columns.map((column) => (
                <Heading key={column.name} column={column} paging={paging} />
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((row, place) => (
              <tr
                key={place}
                aria-current={isSelected?.(row) || undefined}
                {...picking(row, place)}
              >
                {columns.map((column) => (
                  <td
                    key={column.name}
                    class={column.amount ? "amount" : undefined}
                    data-column={column.name}
                    title={column.title?.(row)}
                  >
                    {column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {paging && <Pager paging={paging} shown={rows.length} total={total} reach={props.reach} />}
    </>
  );
}
