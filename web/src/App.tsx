// The page: a bar, the timeline and the panels; or why there is nothing to show.
import { useEffect } from "preact/hooks";
import { token } from "./api";
import { useKeys } from "./keys";
import { hasSamples, hasZones } from "./panels/hot_shared";
import { clearRange, INITIAL, type Store, store, useStore } from "./store";
import { Timeline } from "./timeline/Timeline";
import { Banners } from "./ui/Banners";
import { Dock } from "./ui/Dock";
import { Empty } from "./ui/Query";
import { TopBar } from "./ui/TopBar";
import "./ui/shell.css";

function phaseOf({ connection, state, layout }: Store) {
  if (connection === "refused") return "refused";
  if (!layout) return connection === "open" ? "waiting" : connection;
  if (layout.threads.length || layout.tracks.length || state?.indexing) return "ready";
  return state?.growing ? "waiting" : "empty";
}

function Notice({ phase }: { phase: ReturnType<typeof phaseOf> }) {
  const running = useStore(({ state }) => !state?.program || state.program.state === "running");
  const instrumenting = (
    <>
      A program records events if it is built with <code>TICKLINE_ENABLE</code>, is linked with
      Tickline, and reaches a macro such as <code>TICKLINE_ZONE</code>.
    </>
  );
  switch (phase) {
    case "refused":
      return (
        <Empty title={token ? "This address has the wrong token" : "This address has no token"}>
          Open the whole address that <code>tickline</code> printed, with its <code>?token=</code>.
          Each run prints a new one.
        </Empty>
      );
    case "lost":
      return (
        <Empty title="The server does not answer">
          Is <code>tickline view</code> still running? This page keeps trying.
        </Empty>
      );
    case "waiting":
      return (
        <Empty
          title={running ? "Waiting for the program's first event" : "The program recorded nothing"}
        >
          {instrumenting}
        </Empty>
      );
    case "empty":
      return <Empty title="This trace has no events">{instrumenting}</Empty>;
    default:
      return null;
  }
}

/** Takes back one thing at a time. */
function dismiss(): void {
  const { range, frame, zone } = store.get();
  if (range || frame) clearRange();
  else store.set(zone ? { zone: null } : { find: "" });
}

/** A program that was only sampled has no statistics to start with. */
function hasOnlySamples({ layout, state }: Store): boolean {
  return !state?.growing && hasSamples(layout) && !hasZones(layout);
}

export function App() {
  const phase = useStore(phaseOf);
  const file = useStore((store) => store.state?.file);
  useEffect(() => {
    document.title = file ? `${file} – Tickline` : "Tickline";
  }, [file]);
  const onlySamples = useStore(hasOnlySamples);
  useEffect(() => {
    if (onlySamples && store.get().panel === INITIAL.panel) store.set({ panel: "hot" });
  }, [onlySamples]);
  useKeys([
    {
      group: "General",
      keys: ["Escape"],
      description: "Clear the range, then the zone, then the search",
      run: dismiss,
    },
  ]);
  return (
    <div class="shell">
      <TopBar ready={phase === "ready"} />
      {phase !== "refused" && phase !== "lost" && <Banners />}
      <main class="stage">
        {phase === "ready" ? (
          <Timeline />
        ) : (
          <div class="notice" role="status">
            <Notice phase={phase} />
          </div>
        )}
      </main>
      {phase === "ready" && <Dock />}
    </div>
  );
}
