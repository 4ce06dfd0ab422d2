// What tables have in common.
import { zoneColor } from "../colors";
import { formatPercent } from "../format";
import { useStore } from "../store";

/** A zone's name after its colour. `color` is the program's own, if it gave one. */
export function ZoneName({ name, color }: { name: string; color?: number }) {
  const theme = useStore((store) => store.theme);
  return (
    <>
      <span class="swatch" style={{ background: zoneColor(name, theme, color) }} />
      {name}
    </>
  );
}

/** A bar for a part of a whole, and then `text` or the percentage. */
export function Share({ part, whole, text }: { part: number; whole: number; text?: string }) {
  const share = whole > 0 ? part / whole : 0;
  return (
    <span class="share">
      <span class="share-track">
        <span style={{ width: `${Math.min(1, share) * 100}%` }} />
      </span>
      {text !== "" && <span class="share-text">{text ?? formatPercent(share)}</span>}
    </span>
  );
}
