// Finding places on the timeline's canvas from the outside, as someone looking at it would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { renameSync } from "node:fs";
import type { TestContext } from "node:test";
import type { Locator, Page } from "playwright-core";
import type { ServerState } from "../src/types";
import {
  built,
  eventually,
  fragment,
  openPage,
  type PageOptions,
  scratch,
  serve,
  type Viewer,
} from "./support";

const LANE_HEIGHT = 18;

/** One of the traces of tests/programs/made_trace.c. */
export function made(name: string): string {
  execFileSync(built("tests/made_trace"), [name, scratch("")]);
  renameSync(scratch("t.tick"), scratch(`${name}.tick`));
  return scratch(`${name}.tick`);
}

/** A server whose tracks are all there, so that rows no longer move. */
export async function indexed(trace: string): Promise<Viewer & { endNs: number }> {
  const viewer = await serve(trace);
  return eventually(async () => {
    const state = await viewer.get<ServerState>("/api/state");
    assert.equal(state.indexing, false);
    return { ...viewer, endNs: state.end_ns };
  });
}

export interface Stretch {
  startNs: number;
  widthNs: number;
  fraction?: number;
}

export async function box(locator: Locator) {
  const found = await locator.boundingBox();
  assert.ok(found, `${locator} is not shown`);
  return found;
}

export class Timeline {
  readonly canvas: Locator;
  readonly chart: Locator;

  constructor(readonly page: Page) {
    this.canvas = page.locator(".timeline .rows canvas");
    this.chart = page.locator(".timeline .chart canvas");
  }

  /** With the panels closed. */
  static async open(t: TestContext, url: string, view?: Stretch, options?: PageOptions) {
    const place = view ? `&view=${view.startNs},${view.widthNs},${view.fraction ?? 0}` : "";
    const timeline = new Timeline(await openPage(t, `${url}#panel=none${place}`, options));
    await timeline.settled();
    return timeline;
  }

  async settled(): Promise<void> {
    await this.page.waitForSelector(".timeline[data-settled]");
  }

  /** The numbers that the address has under a name; none if it lacks it. */
  async numbers(name: string): Promise<number[]> {
    return (await fragment(this.page)).get(name)?.split(",").map(Number) ?? [];
  }

  /** The view in the address, once `check` is content with it. */
  view(check: (view: Required<Stretch>) => unknown = () => true): Promise<Required<Stretch>> {
    return eventually(async () => {
      const [startNs, widthNs, fraction = 0] = await this.numbers("view");
      assert.ok(startNs !== undefined && widthNs !== undefined, "the address has no view");
      const view = { startNs, widthNs, fraction };
      assert.ok(check(view), `the view is ${JSON.stringify(view)}`);
      return view;
    });
  }

  async x(view: Stretch, timeNs: number, plusNs = 0, on = this.canvas): Promise<number> {
    const { x, width } = await box(on);
    return x + ((timeNs - view.startNs + plusNs - (view.fraction ?? 0)) / view.widthNs) * width;
  }

  name(name: string): Locator {
    return this.page.locator(".row-names").getByRole("button", { name, exact: true });
  }

  row(name: string): Locator {
    return this.name(name).locator("..");
  }

  names(list = "Rows"): Promise<string[]> {
    return this.page.locator(`.row-names[aria-label="${list}"] .name`).allTextContents();
  }

  /** The middle of a row's last lane, or of one so many above it. */
  async y(name: string, above = 0): Promise<number> {
    const { y, height } = await box(this.row(name));
    return y + height - 3 - (above + 0.5) * LANE_HEIGHT;
  }

  /** The middle of the lane of messages, waits and problems. */
  async notesY(name: string): Promise<number> {
    return (await box(this.row(name))).y + 10;
  }

  /** Points at a place, and waits for a tooltip that has all these lines. */
  async expectTip(x: number, y: number, ...lines: (string | RegExp)[]): Promise<void> {
    await this.page.mouse.move(x, y);
    await eventually(async () => {
      const shown = await this.page.locator("[role=tooltip] :is(h3, b, p, dd)").allTextContents();
      for (const line of lines) {
        const isIt = (text: string) => (line instanceof RegExp ? line.test(text) : text === line);
        assert.ok(shown.some(isIt), `${line} is not among ${JSON.stringify(shown)}`);
      }
    });
  }

  async drag(from: [number, number], to: [number, number]): Promise<void> {
    const { mouse } = this.page;
    await mouse.move(...from);
    await mouse.down();
    await mouse.move(...to, { steps: 3 });
    await mouse.up();
  }

  /** The colours of the device pixels along a line of the page, as "r,g,b". */
  pixels(fromX: number, toX: number, y: number, on = this.canvas): Promise<string[]> {
    return on.evaluate(
      (canvas: HTMLCanvasElement, line) => {
        const { left, top } = canvas.getBoundingClientRect();
        const device = (length: number) => Math.floor(length * devicePixelRatio);
        const [x, width] = [device(line.fromX - left), device(line.toX - line.fromX) || 1];
        const image = canvas.getContext("2d")?.getImageData(x, device(line.y - top), width, 1);
        return Array.from({ length: width }, (_, i) => `${image?.data.slice(4 * i, 4 * i + 3)}`);
      },
      { fromX, toX, y },
    );
  }

  async pixel(x: number, y: number, on = this.canvas): Promise<string> {
    return (await this.pixels(x, x, y, on))[0] ?? "";
  }
}

/** The view that shows all of a trace. */
export function whole(endNs: number): Stretch {
  return { startNs: -endNs / 100, widthNs: endNs * 1.02 };
}

export function assertNear(actual: number, expected: number, tolerance: number): void {
  assert.ok(
    Math.abs(actual - expected) <= tolerance,
    `${actual} is not ${expected} ± ${tolerance}`,
  );
}
