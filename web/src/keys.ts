// The page's keys. Each part registers its own, and the help dialog lists them all.
import { useEffect, useRef } from "preact/hooks";

export interface Binding {
  /** Values of KeyboardEvent.key, so "N" is Shift+N. Without `run`, any words, such as "Drag". */
  keys: string[];
  description: string;
  /** The heading that it is listed under. */
  group: string;
  /** Absent if the owner listens by itself. Returning false passes the key on. */
  run?: (event: KeyboardEvent) => unknown;
}

const bindings = new Set<Binding>();

export function allBindings(): Binding[] {
  return [...bindings];
}

/** Returns what removes them. */
export function registerKeys(list: Binding[]): () => void {
  for (const binding of list) bindings.add(binding);
  return () => {
    for (const binding of list) bindings.delete(binding);
  };
}

/** Registers keys while a component is shown. Only each `run` may differ from call to call. */
export function useKeys(list: Binding[]): void {
  const latest = useRef(list);
  latest.current = list;
  useEffect(
    () =>
      registerKeys(
        list.map((binding, i) => ({
          ...binding,
          run: binding.run && ((event) => latest.current[i]?.run?.(event)),
        })),
      ),
    [],
  );
}

/** Whether a key is for something else: a field, a dialog, the browser, or a widget that took it. */
export function isTaken(event: KeyboardEvent): boolean {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return true;
  const target = event.target instanceof Element ? event.target : null;
  if (target?.closest("input:not([type=checkbox]), textarea, select, dialog")) return true;
  return (event.key === " " || event.key === "Enter") && !!target?.closest("button, a, input");
}

export function dispatchKey(event: KeyboardEvent): void {
  if (isTaken(event)) return;
  for (const binding of bindings) {
    if (binding.run && binding.keys.includes(event.key) && binding.run(event) !== false) {
      event.preventDefault();
      return;
    }
  }
}
