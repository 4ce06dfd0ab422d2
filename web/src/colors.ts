// A zone's colour, the same wherever it is drawn, and the theme's variables for canvases.
import type { Theme } from "./store";

// Hues in OKLCH, where one lightness looks alike and gives the same contrast at every hue. Red is
// left out: it means a problem.
const HUES = [52, 75, 98, 122, 148, 172, 195, 218, 242, 265, 288, 312, 338];
const TONES: Record<Theme, { lightness: number[]; chroma: number }> = {
  light: { lightness: [0.85, 0.79], chroma: 0.085 },
  dark: { lightness: [0.5, 0.44], chroma: 0.085 },
};

function hex(rgb: number): string {
  return `#${rgb.toString(16).padStart(6, "0")}`;
}

function fromOklch(lightness: number, chroma: number, hue: number): string {
  const a = chroma * Math.cos((hue * Math.PI) / 180);
  const b = chroma * Math.sin((hue * Math.PI) / 180);
  const l = (lightness + 0.3963378 * a + 0.2158038 * b) ** 3;
  const m = (lightness - 0.1055613 * a - 0.0638542 * b) ** 3;
  const s = (lightness - 0.0894842 * a - 1.2914855 * b) ** 3;
  const linear = [
    4.0767417 * l - 3.3077116 * m + 0.2309699 * s,
    -1.268438 * l + 2.6097574 * m - 0.3413194 * s,
    -0.0041961 * l - 0.7034186 * m + 1.7076147 * s,
  ];
  const byte = (value: number) => {
    const encoded = value <= 0.0031308 ? 12.92 * value : 1.055 * value ** (1 / 2.4) - 0.055;
    return Math.round(255 * Math.min(1, Math.max(0, encoded)));
  };
  return hex(linear.reduce((rgb, value) => (rgb << 8) | byte(value), 0));
}

function paletteOf(theme: Theme): string[] {
  const { lightness, chroma } = TONES[theme];
  return lightness.flatMap((level) => HUES.map((hue) => fromOklch(level, chroma, hue)));
}

const PALETTES = { light: paletteOf("light"), dark: paletteOf("dark") };

/** `#rrggbb`. `given` is the program's own 0xRRGGBB, or 0. */
export function zoneColor(name: string, theme: Theme, given = 0): string {
  if (given) return hex(given & 0xffffff);
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  const palette = PALETTES[theme];
  return palette[((hash ^ (hash >>> 15)) >>> 0) % palette.length] ?? "#888888";
}

/** Black or white, whichever is easier to read on `#rrggbb`. */
export function textColorOn(fill: string): string {
  const rgb = Number.parseInt(fill.slice(1), 16);
  const linear = (shift: number) => (((rgb >> shift) & 255) / 255) ** 2.2;
  const luminance = 0.2126 * linear(16) + 0.7152 * linear(8) + 0.0722 * linear(0);
  return luminance > 0.19 ? "#11151c" : "#ffffff";
}

/** One of theme.css's variables, such as "--accent". Slow: read them once for each theme. */
export function themeValue(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}
