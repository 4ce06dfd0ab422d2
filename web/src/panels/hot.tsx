// Sampled functions, as `tickline hot` gives them.
import { openSource } from "../store";
import { Share, SourceLink, ZoneName } from "../ui/cells";
import { SearchField, useSetting } from "../ui/fields";
import type { Column } from "../ui/Table";
import {
  describeTotals,
  formatWeight,
  NoSamples,
  SampleControls,
  SampleRemarks,
  type Tallied,
  type Totals,
  useSampleSelection,
} from "./hot_shared";
import { countColumn, List, Nothing, type Source, textColumn, useReport } from "./report";

export interface HotRow extends Tallied, Source {
  name: string;
  short_name: string;
  self_percent: number;
  total_percent: number;
  module: string | null;
  address: string | null;
  inlined: boolean;
}

function columnsOf(counter: string): Column<HotRow>[] {
  const share = (kind: "self" | "total", heading: string, hint: string): Column<HotRow> => ({
    name: `${kind}_percent`,
    heading,
    hint,
    width: 170,
    amount: true,
    cell: (row) => <Share part={row[`${kind}_percent`]} whole={100} />,
    title: (row) => formatWeight(row[`${kind}_weight`], counter),
  });
  return [
    {
      name: "name",
      heading: "Function",
      cell: (row) => (
        <>
          <ZoneName name={row.name} shown={row.short_name} />
          {row.inlined && <span class="muted"> (inlined)</span>}
        </>
      ),
      title: (row) => row.name,
    },
    share("self", "Self", "The share of samples that were taken in the function itself"),
    countColumn("self_samples", "Samples", { width: 84 }),
    share("total", "Total", "In the function or in what it calls; recursion counts once"),
    countColumn("total_samples", "Samples", { width: 84 }),
    textColumn("module", "Module", "", 160),
    {
      name: "file",
      heading: "Hottest line",
      width: 180,
      cell: (row) => <SourceLink {...row} inTable />,
      title: (row) => (row.file ? `${row.file}:${row.line}` : ""),
    },
  ];
}

export function HotPanel() {
  const [search, setSearch] = useSetting("hot.search", "");
  const parameters = { ...useSampleSelection(), search };
  const report = useReport<HotRow, Totals>("/api/hot", parameters, "self_percent", {
    natural: true,
  });
  const { data } = report.query;
  return (
    <>
      <div class="toolbar">
        <SearchField label="Filter by name" value={search} onChange={setSearch} />
        {!!data?.samples && (
          <span class="muted" role="status">
            {describeTotals(data)}
          </span>
        )}
        <span class="spacer" />
        <SampleRemarks totals={data} />
        <SampleControls totals={data} />
      </div>
      <List
        report={report}
        label="Hot functions"
        columns={columnsOf(data?.counter ?? "time")}
        onPick={openSource}
        empty={
          data?.samples === 0 ? (
            <NoSamples totals={data} />
          ) : (
            <Nothing things="functions" search={search} />
          )
        }
      />
    </>
  );
}
