// What tables have in common.
import { zoneColor } from "../colors";
import { formatLocation, formatPercent } from "../format";
import { openSource, type SourceGiven, useStore } from "../store";

/** A zone's name after its colour. `color` is the program's own, if it gave one. */
export function ZoneName({
  name,
  color,
  shown = name,
}: {
  name: string;
  color?: number;
  shown?: string;
}) {
  const theme = useStore((store) => store.theme);
  return (
    <>
      <span class="swatch" style={{ background: zoneColor(name, theme, color) }} />
      {shown}
    </>
  );
}

/** A file and line, which opens the source panel. In a table, Tab passes over it. */
export function SourceLink(props: SourceGiven & { inTable?: boolean }) {
  if (!props.file) return null;
  return (
    <button
      type="button"
      class={props.inTable ? "source-link" : "link"}
      tabIndex={props.inTable ? -1 : undefined}
      onClick={(event) => {
        event.stopPropagation();
        openSource(props);
      }}
    >
      {formatLocation(props.file, props.line ?? 0)}
    </button>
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
