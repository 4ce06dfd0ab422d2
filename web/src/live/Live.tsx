// The top bar's status, and the choice between following a growing trace and holding still.
import { useRef } from "preact/hooks";
import { useKeys } from "../keys";
import { store, useStore } from "../store";
import { Icon } from "../ui/Icon";
import { statusOf } from "./status";
import "./live.css";

function toggleFollow(): void {
  store.set({ follow: !store.get().follow });
}

function Follow() {
  const follow = useStore((now) => now.follow);
  useKeys([
    {
      keys: ["f"],
      description: "Follow the newest events, or pause",
      group: "Live",
      run: toggleFollow,
    },
  ]);
  return (
    <button
      type="button"
      class={follow ? "button live-follow" : "button live-follow paused"}
      title={follow ? "Hold the view still; recording goes on (F)" : "Show the newest events (F)"}
      onClick={toggleFollow}
    >
      <Icon name={follow ? "pause" : "play"} />
      {follow ? "Pause" : "Follow"}
    </button>
  );
}

export function Live() {
  const connection = useStore((now) => now.connection);
  const state = useStore((now) => now.state);
  const hasGrown = useRef(false);
  hasGrown.current ||= state?.growing ?? false;
  const status = statusOf(connection, state, hasGrown.current);
  // A screen reader announces changes only in a region that was there before them.
  return (
    <div class="live">
      <span role="status" aria-label="Recording status">
        {status && (
          <span class="live-status" data-tone={status.tone} title={status.detail}>
            {status.text}
          </span>
        )}
      </span>
      {status?.tone === "live" && <Follow />}
    </div>
  );
}
