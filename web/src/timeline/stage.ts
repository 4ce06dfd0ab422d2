// The main canvas: draws the ruler and the rows in sight, and knows what is under the pointer.
import type { Zone } from "../store";
import type { Point } from "./drag";
import { type Arrow, findArrows, paintArrows } from "./flows";
import { paintGpuLinks } from "./gpu";
import { type Hit, hitAt } from "./hit";
import { lifetimesIn, paintLifetime } from "./lifetimes";
import { trackLook, zoneLook } from "./looks";
import { paintCrashes } from "./paintCrashes";
import { paintNotes, paintProblems } from "./paintNotes";
import { paintGrid, paintRange, paintRuler } from "./paintRuler";
import { paintCalls, paintSamples } from "./paintSamples";
import { paintSpans } from "./paintSpans";
import { paintStates } from "./paintStates";
import { axisOf, paintValues, seriesColor } from "./paintValues";
import { endOf, indexedNs, type Picture } from "./picture";
import type { Reader } from "./reader";
import type { Pane, Strip } from "./rows";
import { RULER_HEIGHT, type Scene } from "./scene";
import { paintAbsences, shadesOf } from "./shades";
import { Surface } from "./surface";
import { ticksOf } from "./ticks";
import { bandOf, type Place, type Source, sourceKey } from "./tiles";
import { Scale } from "./view";

export class Stage {
  readonly surface: Surface;
  /** Where the pointer rests on the canvas; null during a drag. */
  pointer: Point | null = null;
  hovered: Hit | null = null;
  /** What was clicked for its call stack, which stays open so that its calls can be clicked too. */
  held: { hit: Hit; point: Point } | null = null;
  /** What the ruler's labels are offsets from. */
  baseNs = 0;
  private last: { picture: Picture; arrows: Arrow[] } | null = null;
  private hasShownZones = false;

  constructor(
    readonly scene: Scene,
    canvas: HTMLCanvasElement,
  ) {
    this.surface = new Surface(canvas, () => scene.draw());
    scene.tiles.nearby = () => this.nearbyTiles();
  }

  get scale(): Scale {
    return new Scale(this.scene.camera.shown, this.surface.width);
  }

  get reader(): Reader | undefined {
    return this.last?.picture.reader;
  }

  hold(held: Stage["held"]): void {
    this.held = held;
    this.scene.invalidate();
  }

  /** In the picture that is on the screen. */
  hitAt({ x, y }: Point): Hit | null {
    if (!this.last || y < RULER_HEIGHT) return null;
    return hitAt(this.last.picture, this.scene.paneAt(y), this.last.arrows, x, y);
  }

  paint(): void {
    const { scene, surface } = this;
    const picture = scene.picture(surface, this.scale);
    if (!picture) return;
    const { store, palette, reader } = picture;
    const ticks = ticksOf(picture.scale);
    this.baseNs = ticks.baseNs;
    scene.fit(surface.height);

    const selected = store.zone ? [store.zone] : [];
    this.last = { picture, arrows: findArrows(picture, scene.panes, selected) };
    const hovered = this.pointer && !scene.camera.isTravelling ? this.hitAt(this.pointer) : null;
    this.hovered = hovered;

    paintGrid(picture, ticks, scene.frameSet);
    for (const pane of scene.panes)
      surface.clipped(0, pane.top, surface.width, pane.top + pane.height, () =>
        this.paintPane(picture, pane),
      );
    const { pinned, rest } = scene;
    if (pinned.height > 0)
      surface.fill(palette.borderStrong, 0, pinned.top + pinned.height, surface.width, rest.top);

    const zones = hovered?.kind === "zone" ? [...selected, hovered.zone] : selected;
    const arrows = zones === selected ? this.last.arrows : findArrows(picture, scene.panes, zones);
    const isFlow = hovered?.kind === "item" && hovered.track.kind === "flows";
    paintArrows(picture, arrows, zones, isFlow ? hovered.cell : undefined);
    const isGpu = hovered?.kind === "item" && hovered.track.kind === "gpu";
    paintGpuLinks(picture, scene.panes, zones, isGpu ? hovered.cell : undefined);

    paintRuler(picture, ticks);
    const range = scene.draft ?? store.range;
    if (range) paintRange(picture, range);
    if (this.pointer) {
      const { x, y } = this.pointer;
      const bottom = y < RULER_HEIGHT ? surface.height : RULER_HEIGHT;
      surface.fill(palette.muted, x, RULER_HEIGHT - 8, x + 1, bottom, 0.7);
    }
    // The views along a jump are gone before their tiles could come.
    const heading = scene.camera.isTravelling ? scene.camera.target : scene.camera.shown;
    scene.tiles.want("stage", reader.wanted(new Scale(heading, surface.width)));
  }

  /** Those of the rows within half a screen of being in sight. */
  private nearbyTiles(): Place[] {
    const { rest } = this.scene;
    const sources = new Map<string, Source>();
    for (const { band, lane } of rest.stripsIn(
      rest.top - rest.height / 2,
      rest.top + rest.height * 1.5,
    )) {
      if (band.kind === "notes" || band.kind === "lifetimes") continue;
      const source = band.kind === "zones" ? bandOf(band.thread, lane) : { track: band.track.id };
      sources.set(sourceKey(source), source);
    }
    return [...sources.values()].flatMap((source) => this.reader?.placesOf(source) ?? []);
  }

  private paintPane(picture: Picture, pane: Pane): void {
    const { surface, palette } = picture;
    const rows = pane.rowsIn();
    const knownTo = picture.scale.x(indexedNs(picture.store));
    for (const row of rows) {
      const [top, bottom] = [pane.y(row), pane.y(row) + row.height];
      const isSummary =
        row.node.kind === "process" &&
        row.bands.some(({ kind }) => kind === "zones" || kind === "samples");
      if (row.node.kind !== "track" && !isSummary)
        surface.fill(palette.bar, 0, top, surface.width, bottom);
      // Where a track has yet to be filled in, it looks as it does beyond the trace.
      else if (row.bands.every(({ kind }) => kind === "spans" || kind === "values"))
        surface.fill(palette.bar, knownTo, top, surface.width, bottom);
      paintLifetime(picture, pane, row);
      surface.fill(palette.border, 0, bottom - 1, surface.width, bottom, 0.6);
    }
    const strips = pane.stripsIn();
    const shades = rows.flatMap((row) => shadesOf(picture, pane, row));
    for (const shade of shades) if (shade.track.kind === "absences") paintAbsences(picture, shade);
    for (const strip of strips) this.paintStrip(picture, strip);
    for (const shade of shades) if (shade.track.kind === "problems") paintProblems(picture, shade);
    for (const shade of shades) if (shade.track.kind === "crashes") paintCrashes(picture, shade);
    for (const strip of strips) this.paintEmphasis(picture, strip);
  }

  private paintStrip(picture: Picture, strip: Strip): void {
    const { band, lane, top, height } = strip;
    const { reader } = picture;
    const bottom = top + height - 1;
    if (band.kind === "zones") {
      const cells = reader.zones(band.thread, lane);
      paintSpans(
        picture,
        cells,
        zoneLook(picture, selectedIn(strip, picture)?.startNs),
        top,
        bottom,
      );
      if (cells.length > 0 && !this.hasShownZones) {
        this.hasShownZones = true;
        performance.mark("tickline:first-picture");
      }
    } else if (band.kind === "lifetimes") {
      const cells = lifetimesIn(picture.tree.lifetimes[lane], picture.scale);
      paintSpans(picture, cells, { ...zoneLook(picture), matches: undefined }, top, bottom);
    } else if (band.kind === "spans") {
      const look = trackLook(picture, band.track);
      paintSpans(picture, reader.items(band.track.id, lane), look, top, bottom);
    } else if (band.kind === "states") {
      paintStates(picture, band.track, top + 1, bottom);
    } else if (band.kind === "calls") {
      paintCalls(picture, band.track, lane, top, bottom);
    } else if (band.kind === "samples") {
      paintSamples(picture, band.track, top, bottom);
    } else if (band.kind === "values") {
      paintValues(picture, band.track, strip);
    } else {
      paintNotes(picture, strip);
    }
  }

  /** Marks the selected zone, and what is under the pointer. */
  private paintEmphasis(picture: Picture, strip: Strip): void {
    const { surface, scale, palette, store } = picture;
    const { band, lane, top, height } = strip;
    const frame = (fromNs: number, toNs: number, color: string, size: number) => {
      const [left, right] = [scale.x(fromNs), scale.x(toNs)];
      const spare = Math.max(2 * size + 1 - (right - left), 0) / 2;
      surface.outline(color, left - spare, top - 0.5, right + spare, top + height - 0.5, size);
    };
    const { hovered } = this;
    if (hovered?.strip?.band === band && hovered.strip.lane === lane) {
      if (hovered.kind !== "value") {
        frame(hovered.cell.startNs, endOf(hovered.cell, store), palette.text, 1);
      } else if (hovered.sample.last !== null) {
        const { track, sample } = hovered;
        const axis = axisOf(picture, track, picture.reader.samples(track.id), strip);
        const [x, y] = [scale.x(sample.startNs), axis?.y(hovered.sample.last) ?? top];
        surface.dot(palette.surface, x, y, 4.5);
        surface.dot(seriesColor(picture, track), x, y, 3.5);
      }
    }
    const held = this.held?.hit;
    if (band.kind === "samples" && held?.kind === "item" && held.track.id === band.track.id)
      frame(held.cell.startNs, held.cell.startNs, palette.text, 2);
    const zone = selectedIn(strip, picture);
    if (zone) frame(zone.startNs, zone.startNs + zone.durationNs, palette.text, 2);
  }
}

function selectedIn({ band, lane }: Strip, { store: { zone } }: Picture): Zone | null {
  return band.kind === "zones" && zone?.thread === band.thread && zone.depth === lane ? zone : null;
}
