import { useRef, useState } from "preact/hooks";
import { formatDuration } from "../format";
import { useKeys } from "../keys";
import { Live } from "../live/Live";
import { findZone, store, useStore } from "../store";
import { toggleTheme } from "../theme";
import { SearchField } from "./fields";
import { Help } from "./Help";
import { IconButton } from "./Icon";

/** A growing file's tracks are always a little behind, which is not worth a word. */
const LIVE_LAG_NS = 2e9;

function Indexing() {
  const share = useStore(({ state }) => {
    if (!state?.indexing || (state.growing && state.end_ns - state.indexed_ns < LIVE_LAG_NS))
      return null;
    return state.indexed_ns / Math.max(1, state.end_ns);
  });
  if (share === null) return null;
  return (
    <span
      class="indexing muted"
      title="Zones are ready. Frames, plots, locks and the other tracks are filling in."
    >
      Indexing
      <progress aria-label="Indexing" value={share} />
    </span>
  );
}

function FileName() {
  const file = useStore(({ state }) => state?.file);
  const length = useStore(({ state }) => (state?.end_ns ? formatDuration(state.end_ns) : ""));
  if (!file) return null;
  return (
    <>
      <span class="file-name ellipsis" title={file}>
        {file}
      </span>
      <span class="file-length muted" title="The trace's length">
        {length}
      </span>
    </>
  );
}

function Search() {
  const find = useStore((store) => store.find);
  const input = useRef<HTMLInputElement>(null);
  useKeys([
    {
      group: "General",
      keys: ["/"],
      description: "Find a zone by name",
      run: () => input.current?.select(),
    },
  ]);
  return (
    <SearchField
      label="Find a zone"
      shortcut="/"
      inputRef={input}
      value={find}
      onChange={(name) => (name ? findZone(name) : store.set({ find: "" }))}
      // So that the keys for the next match and for moving about work at once.
      onEnter={() => input.current?.blur()}
    />
  );
}

export function TopBar({ ready }: { ready: boolean }) {
  const dark = useStore((store) => store.theme === "dark");
  const [helping, setHelping] = useState(false);
  useKeys([
    { group: "General", keys: ["?"], description: "List the keys", run: () => setHelping(true) },
    {
      group: "General",
      keys: ["t"],
      description: "Switch between light and dark",
      run: toggleTheme,
    },
  ]);
  return (
    <header class="top-bar">
      <h1>
        <img src="icon.svg" alt="" width={18} height={18} />
        Tickline
      </h1>
      <FileName />
      <Live />
      <Indexing />
      <span class="spacer" />
      {ready && <Search />}
      <IconButton
        icon={dark ? "sun" : "moon"}
        label={dark ? "Use the light theme" : "Use the dark theme"}
        onClick={toggleTheme}
      />
      <IconButton icon="help" label="Keys" onClick={() => setHelping(true)} />
      {helping && <Help onClose={() => setHelping(false)} />}
    </header>
  );
}
