// The address's fragment holds what is being looked at, so that back, forward and reload work:
//
//   #view=START_NS,WIDTH_NS[,FRACTION]&range=FROM_NS,TO_NS&zone=THREAD,DEPTH,START_NS,DURATION_NS
//   &frame=TRACK,NUMBER,START_NS,DURATION_NS&process=ID&panel=NAME&find=TEXT&budget=NS
//   &file=PATH&line=N&module=NAME&address=0xHEX&flame=KIND&within=ZONE&thread=ID&counter=NAME
//   &inlined=1&sql=QUERY&folded=KEY&opened=KEY&pinned=KEY...
//
// A jump or a new selection makes an entry in the history. Anything else rewrites the current one.
import { FLAMES, INITIAL, PANELS, type Store, store } from "./store";

/** Safari refuses more than 100 changes of the history in 30 seconds. */
const REWRITE_MS = 350;
const LISTS = ["folded", "opened", "pinned", "order"] as const;
const STEPS = ["jump", "range", "process", "zone", "frame", "panel", "flame", "sql"] as const;
const DRIFTS = ["view", "find", "budgetNs", "tracks", "follow", "sampled", "source"] as const;

function encode(now: Store): string {
  const { view, range, process, zone, frame, panel, find, budgetNs, tracks } = now;
  const parts: string[] = [];
  const add = (name: string, ...values: (string | number)[]) => {
    // A lone surrogate would make encodeURIComponent throw.
    const escaped = values.map((value) =>
      new URLSearchParams({ "": String(value) }).toString().slice(1),
    );
    parts.push(`${name}=${escaped.join(",")}`);
  };
  // A view that follows the program is out of date as soon as it is written.
  if (view && !(now.follow && now.state?.growing)) {
    add("view", view.startNs, view.widthNs, ...(view.fraction ? [view.fraction] : []));
  }
  if (range) add("range", range.fromNs, range.toNs);
  if (process) add("process", process);
  if (zone) add("zone", zone.thread, zone.depth, zone.startNs, zone.durationNs);
  if (frame) add("frame", frame.track, frame.number, frame.startNs, frame.durationNs);
  if (panel !== INITIAL.panel) add("panel", panel ?? "none");
  if (find) add("find", find);
  if (now.sql) add("sql", now.sql);
  for (const [name, value] of Object.entries(now.source ?? {})) if (value) add(name, value);
  if (now.flame) add("flame", now.flame);
  const { sampled } = now;
  if (sampled.zone) add("within", sampled.zone);
  if (sampled.thread) add("thread", sampled.thread);
  if (sampled.counter) add("counter", sampled.counter);
  if (sampled.inlined) add("inlined", 1);
  if (budgetNs !== INITIAL.budgetNs) add("budget", budgetNs);
  for (const list of LISTS) for (const key of tracks[list]) add(list, key);
  return parts.length ? `#${parts.join("&")}` : "";
}

/** Whatever makes no sense is left at its default: anyone can edit an address. */
function decode(fragment: string): Partial<Store> {
  const given = new URLSearchParams(fragment.slice(1));
  const numbers = (name: string) =>
    (given.get(name) ?? "").split(",").map((text) => (text ? Number(text) : Number.NaN));
  const whole = (...values: number[]) => values.every((n) => Number.isSafeInteger(n) && n >= 0);

  const [startNs = Number.NaN, widthNs = 0, fraction = 0] = numbers("view");
  const hasView =
    whole(Math.abs(startNs), Math.ceil(widthNs)) && widthNs > 0 && fraction >= 0 && fraction < 1;
  const [fromNs = -1, toNs = -1] = numbers("range");
  const [thread = -1, depth = -1, zoneNs = -1, zoneLength = -1] = numbers("zone");
  const [track = -1, number = -1, frameNs = -1, frameLength = -1] = numbers("frame");
  const [budgetNs = 0] = numbers("budget");
  const [process = 0] = numbers("process");
  const [line = 0] = numbers("line");
  const [sampledThread = 0] = numbers("thread");
  const panel = given.get("panel");
  const file = given.get("file") ?? "";
  const [module, address] = [given.get("module") ?? "", given.get("address") ?? ""];
  const hasCode = module && /^0x[\da-f]{1,16}$/.test(address);
  const code = hasCode ? { module, address } : { module: "", address: "" };
  return {
    view: hasView ? { startNs, fraction, widthNs } : null,
    follow: !hasView,
    range: whole(fromNs, toNs) && fromNs <= toNs ? { fromNs, toNs } : null,
    process: whole(process) && process > 0 ? process : null,
    zone: whole(thread, depth, zoneNs, zoneLength)
      ? { thread, depth, startNs: zoneNs, durationNs: zoneLength }
      : null,
    frame: whole(track, number, frameNs, frameLength)
      ? { track, number, startNs: frameNs, durationNs: frameLength }
      : null,
    panel: panel === "none" ? null : (PANELS.find((name) => name === panel) ?? INITIAL.panel),
    find: given.get("find") ?? "",
    sql: given.get("sql") ?? "",
    source: file || hasCode ? { file, line: whole(line) ? line : 0, ...code } : null,
    flame: FLAMES.find((name) => name === given.get("flame")) ?? null,
    sampled: {
      zone: given.get("within") ?? "",
      thread: whole(sampledThread) && sampledThread > 0 ? sampledThread : null,
      counter: given.get("counter") ?? "",
      inlined: given.get("inlined") === "1",
    },
    budgetNs: whole(budgetNs) && budgetNs > 0 ? budgetNs : INITIAL.budgetNs,
    tracks: {
      folded: given.getAll("folded"),
      opened: given.getAll("opened"),
      pinned: given.getAll("pinned"),
      order: given.getAll("order"),
    },
  };
}

function write(method: "pushState" | "replaceState", now: Store): void {
  const fragment = encode(now);
  if (fragment === location.hash) return;
  try {
    history[method](null, "", location.pathname + location.search + fragment);
  } catch {
    // The browser's limit on such changes. The next one catches up.
  }
}

export function startUrl(): void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let stepping = false;
  let restoring = false;
  const stopTimer = () => {
    clearTimeout(timer);
    timer = undefined;
  };

  store.set(decode(location.hash));
  addEventListener("popstate", () => {
    stopTimer();
    const restored = decode(location.hash);
    const { zone } = restored;
    restoring = true;
    store.set({
      ...restored,
      jump: { reveal: zone ? { thread: zone.thread, depth: zone.depth } : undefined },
    });
    restoring = false;
  });

  store.subscribe((now, before) => {
    if (restoring || stepping) return;
    // Another file is a step, but not each line in it.
    const isElsewhere = now.source?.file !== before.source?.file;
    if (isElsewhere || STEPS.some((key) => now[key] !== before[key])) {
      // The entry that is being left gets its last movement. One action may set several things.
      if (timer) write("replaceState", before);
      stopTimer();
      stepping = true;
      queueMicrotask(() => {
        stepping = false;
        write("pushState", store.get());
      });
    } else if (DRIFTS.some((key) => now[key] !== before[key])) {
      timer ??= setTimeout(() => {
        timer = undefined;
        write("replaceState", store.get());
      }, REWRITE_MS);
    }
  });
}
