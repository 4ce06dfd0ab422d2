import { Fragment } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, urlOf } from "../api";
import { formatDuration, formatPercent } from "../format";
import { Stack } from "../panels/stack";
import { cpuParts } from "../panels/zone_cpu";
import { store } from "../store";
import { IconButton } from "../ui/Icon";
import { describe } from "./describe";
import type { Point } from "./drag";
import type { Hit } from "./hit";
import type { Tree } from "./tree";
import { useDetails } from "./useDetails";

const GAP = 14;
const EDGE = 6;
const MOST_CALLS = 10;

interface Props {
  hit: Hit;
  tree: Tree;
  canvas: HTMLCanvasElement;
  point: Point;
  /** Makes it a dialog that stays, and can be clicked in. */
  onClose?(): void;
}

export function Tooltip({ hit, tree, canvas, point, onClose }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const place = () => {
    if (!box.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = box.current;
    const { left, top } = canvas.getBoundingClientRect();
    const [x, y] = [left + point.x, top + point.y];
    const fitsBelow = y + GAP + height < innerHeight - EDGE;
    style.left = `${Math.max(Math.min(x + GAP, innerWidth - width - EDGE), EDGE)}px`;
    style.top = `${Math.max(fitsBelow ? y + GAP : y - GAP - height, EDGE)}px`;
  };
  useLayoutEffect(place);
  useEffect(() => {
    if (onClose) box.current?.focus({ preventScroll: true });
  }, []);

  const { title, color, figure, text, facts, warning } = describe(hit, tree, store.get());
  const { stack, cpu } = useDetails(hit);
  for (const { heading, ns, share } of cpu ? cpuParts(cpu) : [])
    facts.push([heading, `${formatDuration(ns)}, ${formatPercent(share)}`]);
  const role = onClose
    ? ({
        role: "dialog",
        "aria-label": title,
        tabIndex: -1,
        onKeyDown(event: KeyboardEvent) {
          if (event.key !== "Escape") return;
          event.stopPropagation();
          onClose();
        },
      } as const)
    : ({ role: "tooltip" } as const);
  const isFrame = hit.kind === "item" && hit.track.kind === "frames";
  const images =
    isFrame &&
    tree.images.find(
      ({ name, process }) => name === hit.track.name && process === hit.track.process,
    );
  return (
    <div ref={box} class="tooltip timeline-tooltip" {...role}>
      <header>
        {color && <span class="swatch" style={{ background: color }} />}
        <h3>{title}</h3>
        {figure && <b>{figure}</b>}
        {onClose && <IconButton icon="close" label="Close" onClick={onClose} />}
      </header>
      {text && <p>{text}</p>}
      <dl class="facts">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ))}
      </dl>
      {warning && <p class="warning">{warning}</p>}
      {stack && <Stack calls={stack} most={onClose ? undefined : MOST_CALLS} inert={!onClose} />}
      {images && (
        <FrameImage key={images.id} track={images.id} frame={hit.cell.number} onLoad={place} />
      )}
    </div>
  );
}

/** Loads one image at a time, so that sweeping over the frames cannot take every connection. */
function FrameImage(props: { track: number; frame: number; onLoad(): void }) {
  const { track, frame } = props;
  const [firstFrame, setFirstFrame] = useState(Number.POSITIVE_INFINITY);
  const [asked, setAsked] = useState({ frame, done: false });
  useEffect(() => {
    // Frames before the first image have none, and asking for one would be an error.
    get<{ number: number } | null>("/api/item", { track, pick: "after", time_ns: 0 }).then(
      (first) => first && setFirstFrame(first.number),
      () => {},
    );
  }, [track]);
  const canChange = asked.done || asked.frame < firstFrame;
  useEffect(() => {
    if (canChange && asked.frame !== frame) setAsked({ frame, done: false });
  }, [canChange, asked, frame]);
  if (Math.min(frame, asked.frame) < firstFrame) return null;
  const finish = () => {
    setAsked({ ...asked, done: true });
    props.onLoad();
  };
  return (
    <img
      src={urlOf("/api/image", { track, frame: asked.frame })}
      alt="What the program last showed, as of this frame"
      onLoad={finish}
      onError={finish}
    />
  );
}
