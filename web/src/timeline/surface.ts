// A canvas that is drawn on in CSS pixels and whose edges all fall on device pixels.
import { themeValue } from "../colors";

const COLORS = {
  surface: "--surface",
  bar: "--surface-bar",
  border: "--border",
  borderStrong: "--border-strong",
  grid: "--grid",
  text: "--text",
  muted: "--text-muted",
  accent: "--accent",
  accentSoft: "--accent-soft",
  onAccent: "--on-accent",
  good: "--good-fill",
  warning: "--warning-fill",
  danger: "--danger-fill",
  dangerText: "--danger",
  neutral: "--neutral-fill",
  font: "--font",
};

export type Palette = Record<keyof typeof COLORS, string>;

export function readPalette(): Palette {
  const entries = Object.entries(COLORS).map(([name, variable]) => [name, themeValue(variable)]);
  return Object.fromEntries(entries) as Palette;
}

const HATCH_SPACING = 6;

export class Surface {
  readonly context: CanvasRenderingContext2D;
  width = 0;
  height = 0;
  /** A device pixel, in CSS pixels. */
  pixel = 1;
  private color = "";
  private alpha = Number.NaN;
  private deviceSize: ResizeObserverSize | undefined;
  private readonly observer: ResizeObserver;
  private readonly letterWidths = new Map<string, number>();

  constructor(
    readonly canvas: HTMLCanvasElement,
    onResize: () => void,
  ) {
    const context = canvas.getContext("2d");
    if (!context) throw new Error("This browser cannot draw on a canvas.");
    this.context = context;
    this.observer = new ResizeObserver(([entry]) => {
      this.width = entry?.contentRect.width ?? 0;
      this.height = entry?.contentRect.height ?? 0;
      this.deviceSize = entry?.devicePixelContentBoxSize?.[0];
      onResize();
    });
    const exact = "devicePixelContentBoxSize" in ResizeObserverEntry.prototype;
    this.observer.observe(canvas, { box: exact ? "device-pixel-content-box" : "content-box" });
  }

  close(): void {
    this.observer.disconnect();
  }

  /** Starts a picture. False if there is no room for one. */
  begin(palette: Palette): boolean {
    const { canvas, context } = this;
    const ratio = window.devicePixelRatio;
    // The browser knows how the box was rounded, but under emulation it reports another ratio's.
    const size = (css: number, device = 0) =>
      Math.abs(device - css * ratio) <= 1 ? device : Math.round(css * ratio);
    const width = size(this.width, this.deviceSize?.inlineSize);
    const height = size(this.height, this.deviceSize?.blockSize);
    if (width < 1 || height < 1) return false;
    if (canvas.width !== width) canvas.width = width;
    if (canvas.height !== height) canvas.height = height;
    this.pixel = 1 / ratio;
    this.forgetInk();
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.font = `11px ${palette.font}`;
    context.textBaseline = "alphabetic";
    this.fill(palette.surface, 0, 0, this.width + 1, this.height + 1);
    return true;
  }

  snap(length: number): number {
    return Math.round(length / this.pixel) * this.pixel;
  }

  /** At least a device pixel each way. Zones can be far wider than a canvas's numbers go. */
  fill(color: string, left: number, top: number, right: number, bottom: number, alpha = 1): void {
    if (right < 0 || left > this.width) return;
    const { context, pixel } = this;
    const x = this.snap(Math.max(left, -1));
    const y = this.snap(top);
    const width = Math.max(this.snap(Math.min(right, this.width + 1)) - x, pixel);
    this.useInk(color, alpha);
    context.fillRect(x, y, width, Math.max(this.snap(bottom) - y, pixel));
  }

  /** A frame just inside a box. */
  outline(color: string, left: number, top: number, right: number, bottom: number, size = 1): void {
    this.fill(color, left, top, right, top + size);
    this.fill(color, left, bottom - size, right, bottom);
    this.fill(color, left, top, left + size, bottom);
    this.fill(color, right - size, top, right, bottom);
  }

  hatch(color: string, left: number, top: number, right: number, bottom: number, alpha = 1): void {
    const { context } = this;
    const [from, to] = [Math.max(left, 0), Math.min(right, this.width)];
    const [high, low] = [Math.max(top, 0), Math.min(bottom, this.height)];
    if (to - from < 3) return;
    this.clipped(from, high, to, low, () => {
      context.beginPath();
      const slant = low - high;
      for (let x = from - slant; x < to; x += HATCH_SPACING) {
        context.moveTo(x, low);
        context.lineTo(x + slant, high);
      }
      this.stroke(color, 1, alpha);
    });
  }

  /** Draws the context's path as a line. */
  stroke(color: string, width: number, alpha = 1): void {
    this.useInk(color, alpha);
    this.context.strokeStyle = color;
    this.context.lineWidth = width;
    this.context.stroke();
  }

  /** Fills the context's path. */
  paint(color: string, alpha = 1): void {
    this.useInk(color, alpha);
    this.context.fill();
  }

  dot(color: string, x: number, y: number, radius: number, alpha = 1): void {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    this.paint(color, alpha);
  }

  clipped(left: number, top: number, right: number, bottom: number, draw: () => void): void {
    const { context } = this;
    const [x, y] = [this.snap(left), this.snap(top)];
    context.save();
    context.beginPath();
    context.rect(x, y, this.snap(right) - x, this.snap(bottom) - y);
    context.clip();
    draw();
    context.restore();
    this.forgetInk();
  }

  /** `middle` is the height of the text's middle. */
  text(color: string, text: string, x: number, middle: number, alpha = 1): void {
    this.useInk(color, alpha);
    this.context.fillText(text, this.snap(x), this.snap(middle + 4));
  }

  /** Text that stays legible over lines. */
  tag(color: string, backing: string, text: string, x: number, middle: number): void {
    this.fill(backing, x - 3, middle - 7, x + this.measure(text) + 3, middle + 7, 0.85);
    this.text(color, text, x, middle);
  }

  /** A sum of letters, so that a million names need no cache. Kerning only makes text narrower. */
  measure(text: string): number {
    let width = 0;
    for (const letter of text) width += this.letterWidth(letter);
    return width;
  }

  /** As much of the text as fits, with an ellipsis; nothing if that would be under two letters. */
  fit(text: string, room: number): string {
    let width = 0;
    let letters = 0;
    let length = 0;
    const limit = room - this.letterWidth("…");
    for (const letter of text) {
      width += this.letterWidth(letter);
      if (width > room) return letters < 2 ? "" : `${text.slice(0, length).trimEnd()}…`;
      if (width > limit) continue;
      letters++;
      length += letter.length;
    }
    return text;
  }

  /** Setting a colour costs as much as filling a sliver, and most are the same as the last. */
  private useInk(color: string, alpha: number): void {
    if (color !== this.color) this.context.fillStyle = color;
    if (alpha !== this.alpha) this.context.globalAlpha = alpha;
    this.color = color;
    this.alpha = alpha;
  }

  private forgetInk(): void {
    this.color = "";
    this.alpha = Number.NaN;
  }

  private letterWidth(letter: string): number {
    let width = this.letterWidths.get(letter);
    if (width === undefined) {
      width = this.context.measureText(letter).width;
      this.letterWidths.set(letter, width);
    }
    return width;
  }
}
