// Why the selected frame or zone was slow, in the sentences of `tickline why`.
import { type Parameters, useQuery } from "../api";
import { formatDuration } from "../format";
import { goTo, showZone } from "../store";
import { type Place, zoneAt } from "./zone_shared";
import "./why.css";

interface Cause {
  kind: string;
  extra_ns: number;
  sentence: string;
  is_zone: boolean;
  place: Place;
}

interface Explanation {
  slow: boolean;
  summary: string;
  remark: string;
  rows: Cause[];
}

function show({ is_zone, place }: Cause): void {
  if (is_zone) showZone(zoneAt(place));
  else goTo(place.start_ns, place.start_ns + place.duration_ns, { thread: place.thread });
}

interface Props {
  of: "frame" | "zone";
  parameters: Parameters;
  /** It is explained even if it is not much slower than the others. */
  isOverBudget?: boolean;
}

/** Nothing, unless it is slow. It needs a new `key` for each frame or zone. */
export function Why({ of, parameters, isOverBudget = false }: Props) {
  const { data, status, error } = useQuery<Explanation>(`/api/why/${of}`, parameters);
  if (status === "failed") return <p class="why muted">There is no explanation: {error}</p>;
  if (!data || !(data.slow || isOverBudget)) return null;
  return (
    <section class="why" aria-label="Why it was slow">
      <p>{data.summary}</p>
      <ol>
        {data.rows.map((cause) => (
          <li key={cause.sentence} data-kind={cause.kind}>
            <button type="button" title="Show it on the timeline" onClick={() => show(cause)}>
              <b>+{formatDuration(cause.extra_ns)}</b>
              <span>{cause.sentence}</span>
            </button>
          </li>
        ))}
      </ol>
      {data.remark && <p class="muted">{data.remark}</p>}
    </section>
  );
}
