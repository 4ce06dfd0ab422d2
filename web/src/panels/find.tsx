// The zones that the search matches: how long they take, by group, and the slowest.
import { useState } from "preact/hooks";
import { type Parameters, type QueryState, useQuery, useSelection } from "../api";
import { formatCount, formatCounted, formatDuration, formatLocation } from "../format";
import { familyOf, threadName } from "../processes";
import { selectZone, useStore } from "../store";
import type { Page } from "../types";
import { ZoneName } from "../ui/cells";
import { Select, useSetting } from "../ui/fields";
import { IconButton } from "../ui/Icon";
import { Empty, Query } from "../ui/Query";
import { type Column, Table, usePaging } from "../ui/Table";
import { BaselineFigures, useOverlay } from "./find_baseline";
import { type Durations, formatBand, Histogram, isWithin } from "./find_histogram";
import { type Narrowing, narrow, step, useNarrowing } from "./find_state";
import { durationColumn, Nothing, timeColumn } from "./report";
import { cpuColumn, hasSchedule } from "./zone_cpu";
import {
  type Groups,
  type Instance,
  isZone,
  LIST_REACH,
  type Overview,
  Remainder,
  type Site,
  SUM_COLUMNS,
  type Sums,
  siteColumn,
  visit,
} from "./zone_shared";

const GROUPINGS = { site: "Site", thread: "Thread", text: "Text", argument: "Argument" };
type Grouping = keyof typeof GROUPINGS;

/** The fewer are asked for, the fewer spans the server has to read. */
const LIST_ROWS = 25;
const GROUP_ROWS = 200;

interface Values extends Groups<{ value: string }> {
  without: Sums;
  keys: string[];
}

/** `matches` are the route's parameters, narrowed to the site and the thread. */
interface Scope {
  matches: Parameters;
  narrowing: Narrowing;
}

function useThreadColumn(): Column<{ thread: number }> {
  const layout = useStore((store) => store.layout);
  const name = (row: { thread: number }) => threadName(layout, row.thread);
  return { name: "thread", heading: "Thread", cell: name, title: name };
}

function Figures({ overview }: { overview: Overview }) {
  const durations = [
    ["Total", overview.total_ns],
    ["Self", overview.self_ns],
    ["Mean", overview.mean_ns],
    ["Min", overview.min_ns],
    ["Median", overview.p50_ns],
    ["p99", overview.p99_ns],
    ["Max", overview.max_ns],
  ] as const;
  return (
    <dl class="find-figures">
      <div>
        <dt>Count</dt>
        <dd>{formatCount(overview.count)}</dd>
      </div>
      {durations.map(([label, ns]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd title={`${formatCount(ns)} ns`}>{formatDuration(ns)}</dd>
        </div>
      ))}
    </dl>
  );
}

const SITE_COLUMN: Column<Site> = {
  ...siteColumn("Site"),
  cell: (row) => (
    <>
      <ZoneName name={row.name} color={row.color} />
      <span class="muted"> {formatLocation(row.file, row.line)}</span>
    </>
  ),
};

/** The group that was picked must not hide the others, so they may need a query of their own. */
function PlainGroups(props: Scope & { by: "site" | "thread"; main: QueryState<Overview> }) {
  const { by, main, matches, narrowing } = props;
  const isPicked = matches[by] !== undefined;
  const wider = useQuery<Overview>(
    "/api/find",
    isPicked ? { ...matches, [by]: undefined, limit: GROUP_ROWS } : null,
  );
  const threadColumn = useThreadColumn();
  const picked = (row: Site) => row.site === narrowing.site?.site;
  return (
    <Query query={isPicked ? { ...wider, data: wider.data ?? main.data } : main}>
      {({ sites, threads }) =>
        by === "site" ? (
          <>
            <Table<Site & Sums>
              label="Matches by site"
              rows={sites.rows}
              columns={[SITE_COLUMN, ...SUM_COLUMNS]}
              isSelected={picked}
              onPick={(row) => narrow({ site: picked(row) ? undefined : row, band: undefined })}
            />
            <Remainder sums={sites.folded} where="of other sites" />
          </>
        ) : (
          <>
            <Table<{ thread: number } & Sums>
              label="Matches by thread"
              rows={threads.rows}
              columns={[threadColumn, ...SUM_COLUMNS]}
              isSelected={(row) => row.thread === narrowing.thread}
              onPick={({ thread }) =>
                narrow({
                  thread: thread === narrowing.thread ? undefined : thread,
                  band: undefined,
                })
              }
            />
            <Remainder sums={threads.folded} where="on other threads" />
          </>
        )
      }
    </Query>
  );
}

function ValueGroups(props: Scope & { query: QueryState<Values>; valueKey?: string }) {
  const { query, valueKey: key, narrowing } = props;
  const picked = (value: string) => narrowing.value?.value === value && narrowing.value.key === key;
  const text = (row: { value: string }) => row.value;
  return (
    <Query
      query={query}
      empty={({ rows }) =>
        !rows.length && <Empty title={`No match has ${key === undefined ? "text" : key}`} />
      }
    >
      {({ rows, folded, without }) => (
        <>
          <Table<{ value: string } & Sums>
            label="Matches by value"
            rows={rows}
            columns={[
              { name: "value", heading: key ?? "Text", cell: text, title: text },
              ...SUM_COLUMNS,
            ]}
            isSelected={(row) => picked(row.value)}
            onPick={({ value }) => narrow({ value: picked(value) ? undefined : { key, value } })}
          />
          <Remainder sums={folded} where="with other values" />
          <Remainder sums={without} where="with none" />
        </>
      )}
    </Query>
  );
}

function GroupColumn(props: Scope & { main: QueryState<Overview> }) {
  const [by, setBy] = useSetting<Grouping>("grouping", "site");
  const [wanted, setWanted] = useSetting<string | null>("argument", null);
  const [keys, setKeys] = useState<string[]>([]);
  // Any answer lists the keys, so until one is known the text is asked for.
  const key = by === "argument" ? (keys.find((key) => key === wanted) ?? keys[0]) : undefined;
  const values = useQuery<Values>(
    "/api/find/values",
    by === "text" || by === "argument" ? { ...props.matches, key, limit: GROUP_ROWS } : null,
  );
  const found = values.status === "done" ? [...(values.data?.keys ?? [])].sort() : keys;
  if (JSON.stringify(found) !== JSON.stringify(keys)) setKeys(found);
  const keyless = by === "argument" && key === undefined;
  return (
    <div class="column find-groups">
      <div class="toolbar">
        <Select label="Group by" options={GROUPINGS} value={by} onChange={setBy} />
        {key !== undefined && (
          <select
            aria-label="Argument"
            value={key}
            onChange={(event) => setWanted(event.currentTarget.value)}
          >
            {keys.map((key) => (
              <option key={key} value={key}>
                {key}
              </option>
            ))}
          </select>
        )}
      </div>
      {by === "site" || by === "thread" ? (
        <PlainGroups {...props} by={by} />
      ) : keyless ? (
        <Query query={values}>
          {() => !found.length && <Empty title="No match has arguments" />}
        </Query>
      ) : (
        <ValueGroups {...props} query={values} valueKey={key} />
      )}
    </div>
  );
}

function Slowest({ matches, narrowing, overview }: Scope & { overview: Durations }) {
  const { band, value } = narrowing;
  const subject = { ...matches, ...band, ...value };
  const paging = usePaging(subject, "", LIST_ROWS);
  const query = useQuery<Page<Instance>>("/api/find/zones", { ...subject, ...paging.parameters });
  const selected = useStore((store) => store.zone);
  const threadColumn = useThreadColumn();
  const several = useStore(({ layout }) => familyOf(layout).byId.size > 1);
  const isScheduled = useStore(({ layout }) => hasSchedule(layout));
  // A growing file may have moved the bins since the band was chosen from them.
  const bins = overview.histogram.filter((bin) => isWithin(bin, band));
  const fits = !band || (bins[0]?.min_ns === band.min_ns && bins.at(-1)?.max_ns === band.max_ns);
  const counted = fits && !value ? bins.reduce((sum, bin) => sum + bin.count, 0) : null;
  return (
    <div
      class={`column find-slowest${several ? " with-pids" : ""}${isScheduled ? " with-cpu" : ""}`}
    >
      <div class="toolbar">
        <h3>Slowest</h3>
        {band && <Chip text={formatBand(band)} clears="band" />}
        {value && <Chip text={`${value.key ?? "text"} = ${value.value}`} clears="value" />}
        <span class="spacer" />
        <button
          type="button"
          class="button"
          disabled={!selected}
          onClick={() => selected && selectZone(selected)}
        >
          Zone details
        </button>
      </div>
      <Query query={query} empty={(page) => page.total === 0 && <Empty title="No such zones" />}>
        {(page) => (
          <Table<Instance>
            label="Slowest zones"
            rows={page.rows}
            total={page.total ?? counted}
            reach={LIST_REACH}
            paging={paging}
            onPick={visit}
            isSelected={(row) => isZone(row, selected)}
            columns={[
              siteColumn(),
              { ...threadColumn, width: several ? 130 : 100 },
              timeColumn("start_ns", "Start"),
              durationColumn("duration_ns", "Duration"),
              durationColumn("self_ns", "Self"),
              ...(isScheduled ? [cpuColumn<Instance>(114)] : []),
            ]}
          />
        )}
      </Query>
      <BeganBefore subject={subject} />
    </div>
  );
}

/** Matches that are in none of the figures, since their starts are not known. */
function BeganBefore({ subject }: { subject: Parameters }) {
  const { data } = useQuery<Page<Instance>>("/api/find/zones", {
    ...subject,
    began_before: 1,
    limit: LIST_ROWS,
  });
  const [longest] = data?.rows ?? [];
  if (!data || !longest) return null;
  return (
    <p class="remainder muted">
      {data.total === null && "At least "}
      {formatCounted(data.rows.length, "zone")} began before the window.{" "}
      <button type="button" class="link" onClick={() => visit(longest)}>
        Go to {longest.name}, over {formatDuration(longest.duration_ns)}
      </button>
    </p>
  );
}

function Chip({ text, clears }: { text: string; clears: keyof Narrowing }) {
  // The histogram of another site or thread has other bins.
  const clear = () =>
    narrow({ [clears]: undefined, ...(clears === "value" ? {} : { band: undefined }) });
  return (
    <span class="find-chip">
      <span class="ellipsis" title={text}>
        {text}
      </span>
      <IconButton icon="close" label={`Clear ${text}`} onClick={clear} />
    </span>
  );
}

export function FindPanel() {
  const search = useStore((store) => store.find);
  const layout = useStore((store) => store.layout);
  // The slowest are asked for again once the tracks have all the context switches.
  const lacksSwitches = useStore(({ state }) => state?.indexing) && hasSchedule(layout);
  const range = useSelection();
  const narrowing = useNarrowing();
  const { site, thread, band, notice } = narrowing;
  const matches = { search, site: site?.site, thread, ...range };
  const main = useQuery<Overview>("/api/find", { ...matches, limit: GROUP_ROWS });
  // The baseline has other sites, so there the name stands for one.
  const overlay = useOverlay({ ...matches, name: site?.name });
  const both = overlay.status === "done" ? overlay.data : undefined;
  const none =
    site || thread !== undefined ? (
      <Empty title={`No finished zones of that ${site ? "site" : "thread"} here`}>
        <button
          type="button"
          class="button"
          onClick={() => narrow({ site: undefined, thread: undefined })}
        >
          Search all sites and threads
        </button>
      </Empty>
    ) : (
      <>
        <Nothing things="finished zones" search={search} />
        <BeganBefore subject={matches} />
      </>
    );
  return (
    <Query query={main} empty={({ count }) => !count && none}>
      {(overview) => (
        <div class="columns">
          <div class="column find-overview">
            <div class="toolbar">
              <h3 class="ellipsis">{search ? `“${search}”` : "All zones"}</h3>
              {!search && !site && (
                <span class="muted ellipsis">
                  <kbd>/</kbd> searches by name
                </span>
              )}
              {site && (
                <Chip text={formatLocation(site.file, site.line) || site.name} clears="site" />
              )}
              {thread !== undefined && <Chip text={threadName(layout, thread)} clears="thread" />}
              <span class="spacer" />
              <span class="warning" role="status">
                {notice}
              </span>
              <IconButton
                icon="left"
                label="Previous match (Shift+N)"
                onClick={() => step("previous")}
              />
              <IconButton icon="right" label="Next match (N)" onClick={() => step("next")} />
            </div>
            <Figures overview={overview} />
            {both && <BaselineFigures baseline={both.baseline} noun="zone" />}
            <Histogram
              overview={both?.own ?? overview}
              baseline={both?.baseline}
              band={band}
              onBand={(band) => narrow({ band })}
            />
          </div>
          <GroupColumn matches={matches} narrowing={narrowing} main={{ ...main, status: "done" }} />
          <Slowest
            key={lacksSwitches}
            matches={matches}
            narrowing={narrowing}
            overview={both?.own ?? overview}
          />
        </div>
      )}
    </Query>
  );
}
