// What the parts of the timeline share, and the loop that draws them. A picture is drawn only when
// something has changed, from whatever tiles are held; what it lacked is fetched afterwards.
import { noteTimelineShown } from "../api";
import { type Range, type Reveal, type Store, store, type View } from "../store";
import type { Track } from "../types";
import { Camera } from "./camera";
import type { Picture } from "./picture";
import { Reader } from "./reader";
import { arrange, bandTop, foldedTest, heightUnder, Pane, withFolded } from "./rows";
import { readPalette, type Surface } from "./surface";
import { Tiles } from "./tiles";
import { buildTree, type Node, processKey, threadKey } from "./tree";
import { coveredView, type Scale } from "./view";

export const RULER_HEIGHT = 26;
/** Pinned rows take at most this part of the height, and then scroll by themselves. */
const PINNED_PART = 0.6;
const PINNED_EDGE = 2;

export class Scene {
  readonly camera = new Camera();
  readonly tiles = new Tiles(() => this.schedule());
  readonly pinned = new Pane();
  readonly rest = new Pane();
  readonly panes = [this.pinned, this.rest];
  tree = buildTree(store.get().layout, store.get().state);
  /** The range being dragged out. Panels hear of it only when the drag ends. */
  draft: Range | null = null;
  /** Bears `data-settled` while the view is at rest and every tile in sight is current. */
  element: HTMLElement | null = null;
  /** What a snapshot opened on, in place of the whole trace; undefined until that is known. */
  opening: View | null | undefined;
  private chosenFrameSet: number | undefined;
  private palette = readPalette();
  private height = 0;
  private request = 0;
  private readonly painters = new Set<() => void>();
  private readonly unsubscribe = store.subscribe((now, before) => this.onChange(now, before));

  constructor() {
    this.arrange();
    this.open(store.get());
  }

  close(): void {
    this.unsubscribe();
    this.tiles.close();
    cancelAnimationFrame(this.request);
  }

  /** The frames that the chart shows, and that keys step through. */
  get frameSet(): Track | undefined {
    const { frameSets } = this.tree;
    const chosen = frameSets.find(({ id }) => id === this.chosenFrameSet);
    return (
      chosen ?? frameSets.find(({ process }) => process === store.get().process) ?? frameSets[0]
    );
  }

  chooseFrameSet(id: number): void {
    this.chosenFrameSet = id;
    this.invalidate();
  }

  /** Has `paint` called for each picture. Returns what ends that. */
  onDraw(paint: () => void): () => void {
    this.painters.add(paint);
    this.invalidate();
    return () => void this.painters.delete(paint);
  }

  picture(surface: Surface, scale: Scale): Picture | null {
    const { palette, tree } = this;
    if (!surface.begin(palette)) return null;
    const reader = new Reader(this.tiles, scale);
    return { surface, palette, scale, reader, tree, store: store.get() };
  }

  invalidate(): void {
    this.element?.toggleAttribute("data-settled", false);
    this.schedule();
  }

  /** Now, so that a canvas that has just been resized is never shown stretched or blank. */
  draw(nowMs = performance.now()): void {
    const { camera, tiles } = this;
    const { state } = store.get();
    cancelAnimationFrame(this.request);
    this.request = 0;
    if (state) {
      const changing = state.growing || state.indexing;
      tiles.describe(state.zones_version, state.items_version, state.end_ns, changing);
    }
    camera.step(nowMs);
    for (const paint of this.painters) paint();
    // Until the rows have a size, only the chart wants tiles, and it would take their turn.
    if (this.height > 0) tiles.fetch();
    const isSettled = this.height > 0 && tiles.settled && !camera.isTravelling;
    this.element?.toggleAttribute("data-settled", isSettled);
    if (isSettled) noteTimelineShown();
    if (camera.isMoving) this.schedule();
  }

  /** Shares a canvas's height among the ruler and the panes. */
  fit(height: number): void {
    const { pinned, rest } = this;
    const isFirst = this.height === 0 && height > 0;
    this.height = height;
    pinned.top = RULER_HEIGHT;
    const room = Math.max(height - RULER_HEIGHT, 0);
    const most = rest.rows.length > 0 ? Math.floor(room * PINNED_PART) : room;
    pinned.height = Math.min(pinned.contentHeight, most);
    rest.top = pinned.top + pinned.height + (pinned.height > 0 ? PINNED_EDGE : 0);
    rest.height = Math.max(height - rest.top, 0);
    for (const pane of this.panes) pane.scrollTo(pane.scroll);
    // The address has no scroll position, so a reload finds its way back by the selection.
    const { zone } = store.get();
    const node = isFirst && zone && this.tree.nodes.get(threadKey(zone.thread));
    const process = node && this.tree.nodes.get(processKey(node.process));
    if (process) this.scrollTo(process);
    if (node) this.scrollTo(node, zone.depth);
  }

  paneAt(y: number): Pane {
    return y >= this.pinned.top && y < this.rest.top ? this.pinned : this.rest;
  }

  scroll(pane: Pane, by: number): void {
    pane.scrollTo(pane.scroll + by);
    this.invalidate();
  }

  /** Unfolds whatever hides a thread, a process or a track, and scrolls to it. */
  reveal({ thread, depth, track, process }: Reveal): void {
    const { tree } = this;
    const node =
      track === undefined
        ? tree.nodes.get(process ? processKey(process) : threadKey(thread ?? 0))
        : tree.ofTrack.get(track);
    if (!node) return;
    const { tracks } = store.get();
    const hiding = depth || process ? [node] : [];
    for (let inner: Node = node; inner.parent; inner = inner.parent) {
      if (tracks.pinned.includes(inner.key)) break;
      hiding.push(inner.parent);
    }
    const folded = hiding.filter(foldedTest(tree, tracks));
    store.set({ tracks: folded.reduce((now, one) => withFolded(tree, now, one, false), tracks) });
    this.scrollTo(node, depth);
  }

  scrollTo(node: Node, depth?: number): void {
    for (const pane of this.panes) {
      const row = pane.find(node.key);
      if (!row) continue;
      const zones = row.bands.find(({ kind }) => kind === "zones");
      if (zones && depth !== undefined) {
        // With a parent or two above it, and some children below.
        const above = Math.min(2 * zones.laneHeight + bandTop(row, zones), pane.height / 3);
        const top = Math.max(bandTop(row, zones) + depth * zones.laneHeight - above, 0);
        pane.reveal(row.top + top, Math.min(above + 4 * zones.laneHeight, row.height - top));
      } else {
        // With room below it for its children.
        const isOpenProcess = node.kind === "process" && !row.folded;
        pane.reveal(
          row.top,
          isOpenProcess ? Math.max(heightUnder(pane, row), pane.height * 0.8) : row.height,
        );
      }
    }
    this.invalidate();
  }

  private schedule(): void {
    this.request ||= requestAnimationFrame((nowMs) => this.draw(nowMs));
  }

  private arrange(): void {
    const [pinned, rest] = arrange(this.tree, store.get().tracks);
    this.pinned.fill(pinned);
    this.rest.fill(rest);
    this.fit(this.height);
  }

  /** A snapshot's quiet threads may reach hours further back than those that matter. */
  private open({ state, layout, view, jump }: Store): void {
    if (this.opening !== undefined || !state || !layout || state.indexing) return;
    const isSnapshot = layout.processes.some(({ snapshot }) => snapshot);
    this.opening =
      isSnapshot && !view && !jump ? coveredView(layout.covered_from_ns, state.end_ns) : null;
    if (this.opening) this.camera.move(this.opening);
  }

  private onChange(now: Store, before: Store): void {
    if (now.theme !== before.theme) this.palette = readPalette();
    if (now.layout !== before.layout) this.tree = buildTree(now.layout, now.state);
    if (now.layout !== before.layout || now.tracks !== before.tracks) this.arrange();
    if (now.frame && now.frame !== before.frame) this.chosenFrameSet = now.frame.track;
    if (now.process !== before.process) {
      this.chosenFrameSet = undefined;
      const node = this.tree.nodes.get(processKey(now.process ?? 0));
      if (node) this.scrollTo(node);
    }
    this.camera.onChange(now, before);
    this.open(now);
    if (now.jump !== before.jump && now.jump?.reveal) this.reveal(now.jump.reveal);
    this.invalidate();
  }
}
