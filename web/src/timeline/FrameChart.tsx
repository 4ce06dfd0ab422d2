import { processName } from "../processes";
import type { Track } from "../types";
import { IconButton } from "../ui/Icon";
import { activityOf, Chart } from "./chart";
import { goToFrame } from "./commands";
import type { Scene } from "./scene";
import { Tooltip } from "./Tooltip";
import { useCanvas } from "./useCanvas";

export function FrameChart({ scene }: { scene: Scene }) {
  const [canvas, chart] = useCanvas(scene, (element, signal) => {
    const made = new Chart(scene, element);
    made.listen(signal);
    return made;
  });
  const { frameSet, tree } = scene;
  const ownerOf = ({ process }: Track) => {
    const name = processName(tree.family, process);
    return name && ` of ${name}`;
  };
  return (
    <div class="chart">
      <div class="chart-controls">
        {tree.frameSets.length > 1 ? (
          <select
            aria-label="Frame set in the chart"
            value={frameSet?.id}
            onChange={(event) => scene.chooseFrameSet(Number(event.currentTarget.value))}
          >
            {tree.frameSets.map((track) => (
              <option key={track.id} value={track.id}>
                {track.name || "main"} frames{ownerOf(track)}
              </option>
            ))}
          </select>
        ) : (
          <h3 class="ellipsis">
            {frameSet ? (frameSet.name || "Frame times") + ownerOf(frameSet) : "Activity"}
          </h3>
        )}
        <div class="chart-buttons">
          {frameSet ? (
            <>
              <IconButton
                icon="left"
                label="Previous frame"
                onClick={() => goToFrame(scene, "before")}
              />
              <IconButton
                icon="right"
                label="Next frame"
                onClick={() => goToFrame(scene, "after")}
              />
              <button
                type="button"
                class="button"
                title="Go to the slowest frame"
                onClick={() => goToFrame(scene, "longest")}
              >
                Slowest
              </button>
            </>
          ) : (
            <span class="muted">{activityOf(tree).text}</span>
          )}
          <span class="spacer" />
          {chart?.view && (
            <IconButton
              icon="range"
              label="Chart the whole trace"
              onClick={() => chart.look(null)}
            />
          )}
        </div>
      </div>
      <div class="canvas-box">
        <canvas ref={canvas} role="img" aria-label={frameSet ? "Frame times" : "Activity"} />
      </div>
      {chart?.hovered && chart.pointer && (
        <Tooltip
          hit={{ kind: "item", ...chart.hovered }}
          tree={tree}
          canvas={chart.surface.canvas}
          point={{ x: chart.pointer.x, y: chart.surface.height - 10 }}
        />
      )}
    </div>
  );
}
