// One frame: how long it took, what it looked like, and where its time went.
import { useEffect, useRef, useState } from "preact/hooks";
import { get, messageOf, rangeParameters, urlOf, useQuery } from "../api";
import { formatCount, formatDuration, formatTime } from "../format";
import { familyOf, processName } from "../processes";
import { type Frame, goTo, showZone, useStore } from "../store";
import type { Page } from "../types";
import { Empty } from "../ui/Query";
import { countColumn, durationColumn, List, useReport } from "./report";
import { type SiteRow, type Sums, selfColumns } from "./statistics";
import { Why } from "./why";

interface Place {
  thread: number;
  depth: number;
  start_ns: number;
  duration_ns: number;
}

function FrameImage({ frame }: { frame: Frame }) {
  const tracks = useStore((store) => store.layout?.tracks);
  const set = tracks?.find((track) => track.id === frame.track);
  const track = tracks?.find(
    ({ kind, name, process }) => kind === "images" && name === set?.name && process === set.process,
  )?.id;
  // The server has none to give for a frame before the first that has one.
  const { data: first } = useQuery<{ number: number } | null>(
    "/api/item",
    track === undefined ? null : { track, pick: "after", time_ns: 0 },
    { long: false },
  );
  if (!first || first.number > frame.number) return null;
  return (
    <figure class="frame-image">
      <img
        alt={`The screen at frame ${frame.number}`}
        src={urlOf("/api/image", { track, frame: frame.number })}
      />
      <figcaption class="muted">The last image up to this frame</figcaption>
    </figure>
  );
}

function Details({ frame }: { frame: Frame }) {
  const { number, startNs, durationNs } = frame;
  const process = useStore(
    ({ layout }) => layout?.tracks.find(({ id }) => id === frame.track)?.process,
  );
  const owner = useStore(({ layout }) => processName(familyOf(layout), process));
  const range = { ...rangeParameters({ fromNs: startNs, toNs: startNs + durationNs }), process };
  const report = useReport<SiteRow, Sums>("/api/stats", range, "self_ns");
  const overNs = durationNs - useStore((store) => store.budgetNs);
  const [error, setError] = useState("");
  const asking = useRef<AbortController>();
  useEffect(() => () => asking.current?.abort(), [frame]);

  const showSlowest = async ({ name, function: within, file, line }: SiteRow) => {
    asking.current?.abort();
    asking.current = new AbortController();
    const { signal } = asking.current;
    try {
      const site = { name, function: within, file, line };
      const { rows } = await get<Page<Place>>(
        "/api/find/zones",
        { ...site, ...range, limit: 1 },
        signal,
      );
      for (const { thread, depth, start_ns, duration_ns } of rows) {
        showZone({ thread, depth, startNs: start_ns, durationNs: duration_ns });
      }
    } catch (error) {
      if (!signal.aborted) setError(messageOf(error));
    }
  };

  return (
    <>
      <div class="toolbar frame-heading">
        <h2>
          <button
            type="button"
            title="Go to this frame"
            onClick={() => goTo(startNs, startNs + durationNs)}
          >
            Frame {formatCount(number)}
          </button>
        </h2>
        <b>{formatDuration(durationNs)}</b>
        <span class={overNs > 0 ? "danger" : "good"}>
          {overNs > 0 ? `${formatDuration(overNs)} over budget` : "within budget"}
        </span>
        <span class="muted">
          at {formatTime(startNs)}
          {owner && ` in ${owner}`}
        </span>
        {error && (
          <span class="danger" role="alert">
            {error}
          </span>
        )}
      </div>
      <Why
        key={`${frame.track} ${number}`}
        of="frame"
        parameters={{ frame: number, start_ns: startNs, process }}
        isOverBudget={overNs > 0}
      />
      <div class="frame-body">
        <List
          report={report}
          label="Zones of the frame"
          columns={[
            ...selfColumns(report.query.data),
            countColumn("count", "Count", { width: 70 }),
            durationColumn("max_ns", "Max"),
          ]}
          onPick={showSlowest}
          empty={<Empty title="No zone starts in this frame" />}
        />
        <FrameImage frame={frame} />
      </div>
    </>
  );
}

export function SelectedFrame() {
  const frame = useStore((store) => store.frame);
  return (
    <section class="column selected-frame" aria-label="Selected frame">
      {frame ? (
        <Details frame={frame} />
      ) : (
        <Empty title="No frame selected">
          Click a bar of the frame chart, or a row of the list, to see where that frame's time went.
        </Empty>
      )}
    </section>
  );
}
