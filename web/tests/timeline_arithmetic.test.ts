// The ruler's labels, which a test cannot read from the canvas, and the joining of tiles.
import assert from "node:assert/strict";
import { test } from "node:test";
import { joinCells, shiftFor, TileRow, tileNs, ZONE_FIELDS } from "../src/timeline/cells";
import { spellTime, ticksOf } from "../src/timeline/ticks";
import { Scale } from "../src/timeline/view";

const UNIT_NS: Record<string, bigint> = {
  d: 86_400_000_000_000n,
  h: 3_600_000_000_000n,
  min: 60_000_000_000n,
  s: 1_000_000_000n,
  ms: 1_000_000n,
  µs: 1000n,
  ns: 1n,
};

/** What a reader would make of "2 min 1.25 s", with no rounding. */
function read(text: string): bigint {
  let sum = 0n;
  for (const [, whole, decimals = "", unit = ""] of text.matchAll(/(\d+)(?:\.(\d+))? (\S+)/g))
    sum += (BigInt(whole + decimals) * (UNIT_NS[unit] ?? 0n)) / 10n ** BigInt(decimals.length);
  return sum;
}

test("at any place and zoom, the ruler's base plus a label is exactly the tick's time", () => {
  let seed = 4;
  const random = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed / 2_147_483_647;
  };
  for (let round = 0; round < 5000; round++) {
    const view = {
      startNs: Math.floor(4e15 ** random()),
      fraction: random(),
      widthNs: 8 * 4e14 ** random(),
    };
    const scale = new Scale(view, 1200);
    const { baseNs, ticks } = ticksOf(scale);
    const about = JSON.stringify(view);
    assert.ok(ticks.length >= 3 && ticks.length <= 15, `${ticks.length} ticks in ${about}`);
    for (const { timeNs, text } of ticks) {
      assert.equal(read(spellTime(baseNs)) + read(text), BigInt(timeNs), `${text} in ${about}`);
      assert.ok(text.length <= 17, `${text} is too long, in ${about}`);
    }
    const shift = shiftFor(scale.pixelsPerNs);
    const bucket = 2 ** shift * scale.pixelsPerNs;
    assert.ok(bucket >= 2 && (bucket < 4 || shift === 0), `a bucket of ${bucket} in ${about}`);
  }
});

test("a zone is there once, though it spans a tile and a coarser one that stands in", () => {
  const piece = (index: number, shift: number, startNs: number, ...zones: [number, number][]) => {
    const numbers = zones.flatMap(([at, length]) => [1, length, at - startNs, length, 0, 0]);
    const rows = new Map([[0, new TileRow(numbers, [], startNs, 2 ** shift)]]);
    return { rows, fromNs: index * tileNs(0), toNs: (index + 1) * tileNs(0) };
  };
  const pieces = [
    piece(0, 0, 0, [10, 5], [40, 5], [200, 100]),
    piece(1, 2, 0, [10, 5], [40, 5], [200, 100], [400, 200], [700, 9]),
    piece(2, 0, 512, [400, 200], [700, 9], [760, 1]),
  ];
  const starts = joinCells(pieces, 0, ZONE_FIELDS, 30, 750).map(({ startNs }) => startNs);
  assert.deepEqual(starts, [40, 200, 400, 700]);
});
