import { Fragment } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { get, urlOf } from "../api";
import { store } from "../store";
import { describe } from "./describe";
import type { Point } from "./drag";
import type { Hit } from "./hit";
import type { Tree } from "./tree";

const GAP = 14;
const EDGE = 6;

interface Props {
  hit: Hit;
  tree: Tree;
  canvas: HTMLCanvasElement;
  point: Point;
}

export function Tooltip({ hit, tree, canvas, point }: Props) {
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

  const { title, color, figure, text, facts, warning } = describe(hit, tree, store.get());
  const isFrame = hit.kind === "item" && hit.track.kind === "frames";
  const images =
    isFrame &&
    tree.images.find(
      ({ name, process }) => name === hit.track.name && process === hit.track.process,
    );
  return (
    <div ref={box} class="tooltip timeline-tooltip" role="tooltip">
      <header>
        {color && <span class="swatch" style={{ background: color }} />}
        <h3>{title}</h3>
        {figure && <b>{figure}</b>}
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
