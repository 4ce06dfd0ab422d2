// The timeline and the chart above it. scene.ts has what they share and the loop that draws them.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { formatDuration } from "../format";
import { store } from "../store";
import { IconButton } from "../ui/Icon";
import { Empty } from "../ui/Query";
import { listenToKeys } from "./commands";
import { FrameChart } from "./FrameChart";
import { Gestures } from "./gestures";
import { Headers } from "./Headers";
import { roughly } from "./paintRuler";
import { processesAreFolded, withAllFolded } from "./rows";
import { Scrollbar } from "./Scrollbar";
import { Scene } from "./scene";
import { Stage } from "./stage";
import { Tooltip } from "./Tooltip";
import { spellTime } from "./ticks";
import { useCanvas } from "./useCanvas";
import "./timeline.css";

export function Timeline() {
  const [scene] = useState(() => new Scene());
  const element = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scene.element = element.current;
    return () => scene.close();
  }, [scene]);
  return (
    <section ref={element} class="timeline" aria-label="Timeline">
      <FrameChart scene={scene} />
      <Rows scene={scene} />
    </section>
  );
}

function Rows({ scene }: { scene: Scene }) {
  const [canvas, stage] = useCanvas(scene, (element, signal) => {
    const made = new Stage(scene, element);
    new Gestures(made).listen(signal);
    listenToKeys(made, signal);
    return made;
  });
  const { view, state, connection, tracks } = store.get();
  const { tiles, tree, camera } = scene;
  const several = tree.family.ordered.length > 1;
  const areFolded = processesAreFolded(tree, tracks);
  const isEmpty = tree.processes.every(
    ({ children, bands }) => children.length + bands.length === 0,
  );
  return (
    <div class={`rows${several ? " several" : ""}${tree.family.hasHosts ? " hosts" : ""}`}>
      <div class="ruler-corner">
        {stage?.baseNs ? (
          <span class="base" title="The ruler's times are from here">
            {spellTime(stage.baseNs)}
          </span>
        ) : (
          <span class="muted" title="The length of time in view">
            {(camera.shown.widthNs < 6e10 ? formatDuration : roughly)(camera.shown.widthNs)} in view
          </span>
        )}
        <span class="spacer" />
        {several && (
          <IconButton
            icon={areFolded ? "unfold" : "fold"}
            label={areFolded ? "Unfold all processes" : "Fold all processes"}
            onClick={() => store.set({ tracks: withAllFolded(tree, tracks, !areFolded) })}
          />
        )}
        <IconButton
          icon="range"
          label="Show the whole trace"
          disabled={!view}
          onClick={() => camera.jump(null)}
        />
      </div>
      <div class="canvas-box">
        <canvas
          ref={canvas}
          tabIndex={0}
          aria-label="Zones and tracks. W, A, S and D move the view, and the arrows select zones."
        />
      </div>
      <Headers scene={scene} pane={scene.pinned} label="Pinned rows" />
      <Headers scene={scene} pane={scene.rest} label="Rows" />
      <Scrollbar scene={scene} pane={scene.pinned} />
      <Scrollbar scene={scene} pane={scene.rest} />
      {isEmpty && !state?.indexing && (
        <Empty title={state?.growing ? "No events yet" : "This trace has no events"}>
          Zones appear here when the program runs code marked with TICKLINE_ZONE.
        </Empty>
      )}
      {tiles.error && connection === "open" && (
        <p class="timeline-error" role="alert">
          Part of the timeline could not be read: {tiles.error}
        </p>
      )}
      {stage?.held && (
        <Tooltip
          {...stage.held}
          tree={tree}
          canvas={stage.surface.canvas}
          onClose={() => {
            stage.hold(null);
            stage.surface.canvas.focus({ preventScroll: true });
          }}
        />
      )}
      {stage?.hovered && stage.pointer && !stage.held && (
        <Tooltip
          hit={stage.hovered}
          tree={tree}
          canvas={stage.surface.canvas}
          point={stage.pointer}
        />
      )}
    </div>
  );
}
