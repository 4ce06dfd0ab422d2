// A source file beside a function's instructions, each with its samples. Choosing a row in either
// chooses in the other.
import { useMemo } from "preact/hooks";
import { type QueryState, useQuery } from "../api";
import { formatLocation } from "../format";
import { registerKeys } from "../keys";
import { openSource, type SourcePlace, store, useStore } from "../store";
import { Segments, useSetting } from "../ui/fields";
import { Empty, Query } from "../ui/Query";
import {
  describeTotals,
  SampleControls,
  SampleRemarks,
  type Tallied,
  type Totals,
  useSampleSelection,
} from "./hot_shared";
import { heatOf, Rows, Shares } from "./source_rows";
import { openComments, tokensOf } from "./source_syntax";

interface Line extends Tallied {
  line: number;
  module: string;
  address: string;
}

interface Call {
  function: string;
  file: string;
  line: number;
}

interface Instruction extends Tallied {
  address: string;
  instruction: string;
  bytes: string;
  target: string | null;
  target_name: string | null;
  /** Innermost first. The route leaves them out where they are those of the row before. */
  calls?: Call[];
}

type LinesAnswer = Totals & { file: string; lines: Line[] };
type CodeAnswer = Totals & { name: string; missing: string | null; rows: Instruction[] };

const LONGEST_LINE = 2000;

registerKeys([
  { group: "Source", keys: ["↑", "↓"], description: "Choose a line or an instruction" },
  { group: "Source", keys: ["Shift+↑", "Shift+↓"], description: "The next one that has samples" },
]);

function move(change: Partial<SourcePlace>): void {
  const { source } = store.get();
  if (source) store.set({ source: { ...source, ...change } });
}

const isAt = (row: Instruction, file: string, line: number) =>
  !!row.calls?.some((call) => call.line === line && call.file === file);

/** Its innermost call in that file, or else that of the function whose code it is. */
const callIn = (row: Instruction | undefined, file: string) =>
  row?.calls?.find((call) => call.file === file) ?? row?.calls?.at(-1);

/** The instruction that has the address, or -1. */
function placeIn(rows: Instruction[], address: string): number {
  const last = rows.at(-1);
  if (!address || !last) return -1;
  const wanted = BigInt(address);
  if (wanted >= BigInt(last.address) + BigInt(last.bytes.split(" ").length)) return -1;
  let [low, high] = [-1, rows.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (BigInt(rows[middle]?.address ?? 0) <= wanted) low = middle;
    else high = middle;
  }
  return low;
}

function SourceList(props: {
  place: SourcePlace;
  text: string | null;
  counted: LinesAnswer | undefined;
  instructions: Instruction[];
}) {
  const { place, text, counted, instructions } = props;
  const texts = useMemo(() => {
    const lines = text?.replace(/\r?\n$/, "").split(/\r?\n/) ?? [];
    return lines.map((line) =>
      line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line,
    );
  }, [text]);
  const comments = useMemo(() => openComments(texts), [texts]);
  const { numbers, byNumber, marks, heat } = useMemo(() => {
    const sampled = counted?.lines ?? [];
    const byNumber = new Map(sampled.map((row) => [row.line, row]));
    // Lines that have samples are listed even where the trace has no text for them.
    const beyond = sampled.map(({ line }) => line).filter((line) => line > texts.length);
    const numbers = [...texts.map((_, i) => i + 1), ...beyond];
    const marks = numbers.flatMap((line, row): [number, number][] =>
      byNumber.has(line) ? [[row, byNumber.get(line)?.total_weight ?? 0]] : [],
    );
    return { numbers, byNumber, marks, heat: heatOf(counted, sampled) };
  }, [texts, counted]);

  // The line's hottest instruction in the function that is shown, or else wherever it was sampled.
  const choose = (row: number) => {
    const line = numbers[row] ?? 0;
    const own = instructions.filter((row) => isAt(row, place.file, line));
    const hottest = own.sort((a, b) => b.total_weight - a.total_weight)[0];
    const { module, address } = byNumber.get(line) ?? place;
    move(hottest ? { line, address: hottest.address } : { line, module, address });
  };
  const storing = (
    <>
      <code>tickline symbolize --source DIR</code> stores it.
    </>
  );
  if (text === null && !numbers.length) {
    return <Empty title="The trace does not have this file's source">{storing}</Empty>;
  }
  return (
    <>
      <Rows
        label="Source"
        count={numbers.length}
        chosen={numbers.indexOf(place.line)}
        choose={choose}
        heat={heat}
        marks={marks}
        heading={<span class="code-number">Line</span>}
      >
        {(row) => (
          <>
            <Shares row={byNumber.get(numbers[row] ?? 0)} heat={heat} />
            <span class="code-number">{numbers[row]}</span>
            <span class="code-text">
              {tokensOf(texts[row] ?? "", !!comments[row]).map(({ text, kind }) =>
                kind ? <span class={`code-${kind}`}>{text}</span> : text,
              )}
            </span>
          </>
        )}
      </Rows>
      {text === null && (
        <p class="remainder muted">
          The trace does not have this file's source, so these are its sampled lines. {storing}
        </p>
      )}
    </>
  );
}

function CodeList(props: { place: SourcePlace; code: CodeAnswer; rows: Instruction[] }) {
  const { place, code, rows } = props;
  const { marks, heat } = useMemo(
    () => ({
      marks: rows.flatMap(({ total_weight }, row): [number, number][] =>
        total_weight ? [[row, total_weight]] : [],
      ),
      heat: heatOf(code, rows),
    }),
    [rows],
  );
  const choose = (row: number) => {
    const call = callIn(rows[row], place.file);
    const file = call?.file && call.file !== place.file ? { file: call.file } : {};
    move({ address: rows[row]?.address ?? "", ...file, ...(call?.file && { line: call.line }) });
  };
  const cells = (row: Instruction, before: Instruction | undefined) => {
    const [inner, earlier] = [row.calls?.[0], before?.calls?.[0]];
    const repeats = inner?.file === earlier?.file && inner?.line === earlier?.line;
    const [, name, operands] = /^(\S*)(.*)$/s.exec(row.instruction) ?? [];
    const target = placeIn(rows, row.target ?? "");
    const follow = (event: Event, act: () => void) => {
      event.stopPropagation();
      act();
    };
    return (
      <>
        <Shares row={row} heat={heat} />
        <span class="code-address">{row.address.slice(2)}</span>
        <span class="code-place ellipsis">
          {inner?.file && !repeats && (
            <button
              type="button"
              class="source-link"
              tabIndex={-1}
              title={row.calls
                ?.map((call) => `${call.function}  ${formatLocation(call.file, call.line)}`)
                .join("\ninlined in ")}
              onClick={(event) =>
                follow(event, () =>
                  move({ file: inner.file, line: inner.line, address: row.address }),
                )
              }
            >
              {formatLocation(inner.file, inner.line)}
            </button>
          )}
        </span>
        <span class="code-text" title={row.bytes}>
          <span class="code-mnemonic">{name}</span>
          {row.instruction === "(unknown)" && <span class="muted"> {row.bytes}</span>}
          {target < 0 && !row.target_name ? (
            operands
          ) : (
            <button
              type="button"
              class="link"
              tabIndex={-1}
              onClick={(event) =>
                follow(event, () =>
                  target < 0
                    ? openSource({ ...place, file: "", address: row.target })
                    : choose(target),
                )
              }
            >
              {row.target_name ? ` ${row.target_name}` : operands}
            </button>
          )}
        </span>
      </>
    );
  };
  return (
    <Rows
      key={rows[0]?.address}
      label="Instructions"
      count={rows.length}
      chosen={placeIn(rows, place.address)}
      choose={choose}
      isLinked={(row) => !!rows[row] && isAt(rows[row], place.file, place.line)}
      heat={heat}
      marks={marks}
      heading={
        <>
          <span class="code-address">Address</span>
          <span class="code-place">Line</span>
          <span class="code-text">Instruction</span>
        </>
      }
    >
      {(row) => rows[row] && cells(rows[row], rows[row - 1])}
    </Rows>
  );
}

/** Asks again only when the address leaves the function that it has. */
function useCode(place: SourcePlace, att: boolean): [QueryState<CodeAnswer>, Instruction[]] {
  const asked = useMemo(() => ({ module: "", address: "", rows: [] as Instruction[] }), []);
  if (place.module !== asked.module || placeIn(asked.rows, place.address) < 0) {
    Object.assign(asked, { module: place.module, address: place.address });
  }
  const { module, address } = asked;
  const parameters = { ...useSampleSelection(), module, address, att: att ? 1 : null };
  const query = useQuery<CodeAnswer>("/api/hot/code", address ? parameters : null, {
    shape: `${module} ${address}`,
  });
  asked.rows = useMemo(() => {
    let calls: Call[] = [];
    return (query.data?.rows ?? []).map((row) => {
      calls = row.calls ?? calls;
      return { ...row, calls };
    });
  }, [query.data]);
  return [query, asked.rows];
}

function Places({ given }: { given: SourcePlace }) {
  const [syntax, setSyntax] = useSetting<"intel" | "att">("source.syntax", "intel");
  const [code, instructions] = useCode(given, syntax === "att");
  // An address alone, such as a call's target, opens at its own line.
  const call = instructions[placeIn(instructions, given.address)]?.calls?.at(-1);
  const wanted = given.file || !call ? given : { ...given, file: call.file, line: call.line };
  const { file } = wanted;
  const selection = useSampleSelection();
  const source = useQuery<{ text: string | null }>("/api/source", file ? { file } : null, {
    long: false,
    shape: file,
  });
  const lines = useQuery<LinesAnswer>("/api/hot/lines", file ? { ...selection, file } : null, {
    shape: file,
  });
  // Instructions may know a site's file by another path.
  const place = { ...wanted, file: lines.data?.file ?? file };
  const totals = lines.data ?? code.data;
  const isSampled =
    useStore(({ range, process }) => !!(range || process)) || totals?.counters.length;
  const sampledLine = lines.data?.lines.find(({ line }) => line === place.line);
  return (
    <>
      <div class="toolbar">
        <span class="ellipsis source-path" title={file}>
          <span class="muted ellipsis">{file.slice(0, file.lastIndexOf("/") + 1)}</span>
          <b>{formatLocation(file, place.line) || place.module}</b>
        </span>
        {sampledLine && !place.address && (
          <button type="button" class="button" onClick={() => openSource({ ...sampledLine, file })}>
            Show instructions
          </button>
        )}
        <span class="spacer" />
        {lines.status === "failed" && <span class="danger">{lines.error}</span>}
        {!!totals?.counters.length && (
          <span class="muted" role="status">
            Shares of {describeTotals(totals)}
          </span>
        )}
        <SampleRemarks totals={totals && { ...totals, unnamed_samples: 0 }} />
        {!!isSampled && <SampleControls totals={totals} />}
      </div>
      <div class="columns">
        {file && (
          <div class="column">
            <Query query={source}>
              {({ text }) => (
                <SourceList
                  key={file}
                  place={place}
                  text={text}
                  counted={lines.data}
                  instructions={instructions}
                />
              )}
            </Query>
          </div>
        )}
        {place.address && (
          <div class="column source-code">
            <div class="toolbar">
              <b class="ellipsis" title={code.data?.name}>
                {code.data?.name}
              </b>
              <span class="muted">{place.module}</span>
              <span class="spacer" />
              <Segments
                label="Syntax"
                options={{ intel: "Intel", att: "AT&T" }}
                value={syntax}
                onChange={setSyntax}
              />
            </div>
            <Query
              query={code}
              empty={({ missing }) =>
                missing && (
                  <Empty title="No instructions">
                    {missing[0]?.toUpperCase() + missing.slice(1)}.
                  </Empty>
                )
              }
            >
              {(answer) => <CodeList place={place} code={answer} rows={instructions} />}
            </Query>
          </div>
        )}
      </div>
    </>
  );
}

export function SourcePanel() {
  const place = useStore((store) => store.source);
  if (place?.file || place?.address) return <Places given={place} />;
  if (place) return <Empty title="The trace has neither source nor code for that" />;
  return (
    <Empty title="No source is open">
      Click a hot function, a frame of a call stack, or any file and line.
    </Empty>
  );
}
