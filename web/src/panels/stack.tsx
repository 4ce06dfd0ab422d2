// A call stack, innermost call first, wherever one is shown.
import { useState } from "preact/hooks";
import { formatCounted, formatLocation } from "../format";
import { openSource } from "../store";
import "./stack.css";

export interface Call {
  function: string;
  /** Empty if it is not known. */
  file: string;
  line: number;
  module: string;
  address: string;
  /** Into the call that follows. */
  inlined: boolean;
  has_source: boolean;
}

interface Props {
  calls: Call[];
  /** The rest are behind a button. */
  most?: number;
  /** For a tooltip, where nothing can be clicked. */
  inert?: boolean;
}

/** "leaf < caller < main", for a table's cell. */
export function formatCalls(calls: Call[] | null): string {
  return calls?.map((call) => call.function).join(" < ") ?? "";
}

function Row({ call, inert }: { call: Call; inert?: boolean }) {
  // A call with no name of its own is named after its module and address.
  const isNamed = !/(^|\+)0x[0-9a-f]+$/.test(call.function);
  const content = (
    <>
      <span class={`stack-function ellipsis${isNamed ? "" : " muted"}`}>{call.function}</span>
      {call.inlined && <span class="stack-inlined">inlined</span>}
      <span class={`stack-place ellipsis${call.has_source ? " stored" : ""}`}>
        {formatLocation(call.file, call.line) || (isNamed ? call.module : "")}
      </span>
    </>
  );
  if (inert) return <div>{content}</div>;
  const place = call.file && `${call.file}:${call.line}\n`;
  return (
    <button
      type="button"
      title={`${call.function}\n${place}${call.module} ${call.address}`}
      onClick={() => openSource(call)}
    >
      {content}
    </button>
  );
}

export function Stack({ calls, most = calls.length, inert }: Props) {
  const [opened, setOpened] = useState<Call[]>();
  // A line that says "1 more" would take the room of that one.
  const shown = opened === calls || calls.length <= most + 1 ? calls : calls.slice(0, most);
  const more = formatCounted(calls.length - shown.length, "more call");
  return (
    <ol class="stack" aria-label="Call stack">
      {shown.map((call, place) => (
        <li key={place}>
          <Row call={call} inert={inert} />
        </li>
      ))}
      {shown !== calls && (
        <li class="muted">
          {inert ? (
            <div>{more}</div>
          ) : (
            <button type="button" class="link" onClick={() => setOpened(calls)}>
              {more}
            </button>
          )}
        </li>
      )}
    </ol>
  );
}
