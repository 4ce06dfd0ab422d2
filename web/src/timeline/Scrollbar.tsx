// The browser's own scrolling stops at some millions of pixels, and runs ahead of a canvas.
import { followDrag, pointIn, wheelPixels } from "./drag";
import type { Pane } from "./rows";
import type { Scene } from "./scene";

const SHORTEST_THUMB = 28;

export function Scrollbar({ scene, pane }: { scene: Scene; pane: Pane }) {
  const most = pane.contentHeight - pane.height;
  const length = Math.max((pane.height * pane.height) / pane.contentHeight, SHORTEST_THUMB);
  const travel = pane.height - length;
  if (most <= 0 || travel <= 0) return null;
  const top = (pane.scroll / most) * travel;

  const onPress = (event: PointerEvent & { currentTarget: HTMLElement }) => {
    const { y } = pointIn(event.currentTarget, event);
    const isOnThumb = y >= top && y <= top + length;
    const grip = isOnThumb ? y - top : length / 2;
    const move = (to: { y: number }) =>
      scene.scroll(pane, ((to.y - grip) / travel) * most - pane.scroll);
    if (!isOnThumb) move({ y });
    followDrag(event.currentTarget, event, { move });
  };
  // Keys scroll the rows without it, so it is of use to the pointer only.
  return (
    <div
      class="row-scrollbar"
      aria-hidden="true"
      style={{ top: pane.top, height: pane.height }}
      onPointerDown={onPress}
      onWheel={(event) => scene.scroll(pane, wheelPixels(event).y)}
    >
      <div style={{ top, height: length }} />
    </div>
  );
}
