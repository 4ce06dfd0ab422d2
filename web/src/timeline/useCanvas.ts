import type { RefObject } from "preact";
import { useLayoutEffect, useReducer, useRef } from "preact/hooks";
import type { Scene } from "./scene";
import type { Surface } from "./surface";

interface Painter {
  surface: Surface;
  paint(): void;
}

/**
 * Gives a canvas to a painter for as long as the component is shown. The component is drawn again
 * with each picture, and before the browser shows either, so that the two never disagree.
 */
export function useCanvas<T extends Painter>(
  scene: Scene,
  make: (canvas: HTMLCanvasElement, signal: AbortSignal) => T,
): [RefObject<HTMLCanvasElement>, T | null] {
  const canvas = useRef<HTMLCanvasElement>(null);
  const painter = useRef<T | null>(null);
  const [, redraw] = useReducer<number, void>((count) => count + 1, 0);
  useLayoutEffect(() => {
    if (!canvas.current) return;
    const shown = new AbortController();
    const made = make(canvas.current, shown.signal);
    painter.current = made;
    const stop = scene.onDraw(() => {
      made.paint();
      redraw();
    });
    return () => {
      stop();
      shown.abort();
      made.surface.close();
    };
  }, [scene]);
  return [canvas, painter.current];
}
