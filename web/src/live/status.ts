// What the top bar says about the program, the file and the connection.
import type { Store } from "../store";
import type { Program } from "../types";

export interface Status {
  tone: "live" | "waiting" | "ended" | "warning" | "danger";
  text: string;
  detail: string;
}

/** These end a program on somebody's wish, not through a fault of its own. */
const REQUESTS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

function describeEnd({ state, exit_code, signal_name }: Program): Status {
  const detail = "Everything that the program recorded is here.";
  if (state === "detached") {
    return { tone: "ended", text: "Detached", detail: "The program is no longer recorded." };
  }
  if (state === "ended") return { tone: "ended", text: "The program has ended", detail };
  if (state === "exited") {
    return {
      tone: exit_code ? "warning" : "ended",
      text: `Ended with status ${exit_code}`,
      detail,
    };
  }
  if (REQUESTS.includes(signal_name ?? "")) {
    return { tone: "ended", text: `Stopped by ${signal_name}`, detail };
  }
  const verb = signal_name === "SIGKILL" ? "Killed by" : "Crashed with";
  return { tone: "danger", text: `${verb} ${signal_name}`, detail };
}

/** Null for a whole file that was never seen to grow, of which there is nothing to say. */
export function statusOf(
  connection: Store["connection"],
  state: Store["state"],
  hasGrown: boolean,
): Status | null {
  if (connection === "lost" || (connection === "refused" && state)) {
    return {
      tone: "danger",
      text: "Connection lost",
      detail: "The tickline command has ended, or cannot be reached. Nothing more can be loaded.",
    };
  }
  if (!state) return null;
  const { program, waiting, growing, complete, controllable } = state;
  if (program && program.state !== "running") {
    const end = describeEnd(program);
    return complete || growing ? end : { ...end, detail: "The recording stopped before that." };
  }
  if (waiting) {
    return {
      tone: "waiting",
      text: "Waiting for the program",
      detail: "It is running, and no instrumented process has reached the recorder yet.",
    };
  }
  if (program && !controllable) {
    return {
      tone: "ended",
      text: "Recording has ended",
      detail: "The program has not been seen to end, but nothing more is recorded.",
    };
  }
  if (growing) return { tone: "live", text: "Recording", detail: "The file is being written." };
  if (!complete) {
    return {
      tone: "warning",
      text: "File cut short",
      detail: "Whatever was writing it ended before the file did. Every whole block is shown.",
    };
  }
  return hasGrown
    ? { tone: "ended", text: "Recording has ended", detail: "The file is whole." }
    : null;
}
