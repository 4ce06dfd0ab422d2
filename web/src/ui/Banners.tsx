// What is wrong with, or special about, the connection or the file, across the top of the page.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useQuery } from "../api";
import { formatCounted, formatDuration } from "../format";
import { type Crashes, describeSignal, showCrash } from "../panels/crash";
import { store, useStore } from "../store";
import { coveredView } from "../timeline/view";
import { Icon, IconButton } from "./Icon";

function Banner(props: {
  tone: "note" | "warning" | "danger";
  title: string;
  children: ComponentChildren;
  action?: ComponentChildren;
}) {
  const [dismissed, setDismissed] = useState(false);
  if (dismissed) return null;
  return (
    <div class={`banner banner-${props.tone}`} role={props.tone === "note" ? "status" : "alert"}>
      <Icon name={props.tone === "note" ? "range" : "warning"} />
      <b>{props.title}</b>
      <span class="spacer ellipsis">{props.children}</span>
      {props.action}
      <IconButton icon="close" label="Dismiss" onClick={() => setDismissed(true)} />
    </div>
  );
}

function Snapshot() {
  const reason = useStore(
    ({ layout }) => layout?.processes.find(({ snapshot }) => snapshot)?.snapshot,
  );
  const fromNs = useStore(({ layout }) => layout?.covered_from_ns ?? 0);
  const endNs = useStore(({ state }) => state?.end_ns ?? 0);
  if (!reason) return null;
  const show = () => store.set({ view: coveredView(fromNs, endNs), jump: {}, follow: false });
  const action = fromNs > 0 && (
    <button type="button" class="button" onClick={show}>
      Show that stretch
    </button>
  );
  return (
    <Banner tone="note" title={`Snapshot: ${reason}.`} action={action}>
      {fromNs > 0 &&
        `All threads cover the last ${formatDuration(endNs - fromNs)}; the quieter ones reach further back.`}
    </Banner>
  );
}

function Crashed() {
  const isOver = useStore(({ state }) => !!state && !state.waiting && !state.growing);
  const { data } = useQuery<Crashes>("/api/crashes", isOver ? {} : null);
  const crash = data?.crash_list[0];
  if (!data || !crash) return null;
  const show = () => {
    showCrash(crash);
    store.set({ panel: "info" });
  };
  const action = (
    <button type="button" class="button" onClick={show}>
      Show the crash
    </button>
  );
  const call = crash.stack.find(({ has_source }) => has_source) ?? crash.stack[0];
  return (
    <Banner tone="danger" title={`Crash: ${describeSignal(crash)}.`} action={action}>
      {crash.cause.charAt(0).toUpperCase() + crash.cause.slice(1)}
      {call && `; in ${call.function}`}.
      {data.crashes > 1 && ` The trace has ${formatCounted(data.crashes, "crash", "crashes")}.`}
    </Banner>
  );
}

export function Banners() {
  const lost = useStore((store) => store.connection === "lost");
  const damaged = useStore(({ state }) => state?.damaged);
  const cut = useStore(({ state }) => state && !state.waiting && !state.growing && !state.complete);
  const indexError = useStore(({ state }) => state?.index_error);
  return (
    <>
      {lost && (
        <Banner tone="danger" title="The server does not answer.">
          What is shown may be incomplete. This page keeps trying.
        </Banner>
      )}
      {damaged && (
        <Banner tone="danger" title="This trace is damaged.">
          The parts that fail their checksums are left out.
        </Banner>
      )}
      {cut && !damaged && (
        <Banner tone="warning" title="This trace is cut short.">
          The recording was not closed, so its last moments may be missing.
        </Banner>
      )}
      <Crashed />
      <Snapshot />
      {indexError && (
        <Banner tone="warning" title="Some tracks stop early.">
          {indexError}
        </Banner>
      )}
    </>
  );
}
