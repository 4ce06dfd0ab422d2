// The dialog that lists every registered key.
import { useLayoutEffect, useRef } from "preact/hooks";
import { allBindings } from "../keys";
import { IconButton } from "./Icon";

const NAMES: Record<string, string> = {
  " ": "Space",
  Escape: "Esc",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  PageUp: "Page Up",
  PageDown: "Page Down",
};

function namesOf(keys: string[]): string[] {
  if (keys.length > 2 && keys.every((key) => /^\d$/.test(key)))
    return [`${keys[0]}–${keys.at(-1)}`];
  return keys.map(
    (key) =>
      NAMES[key] ??
      (/^[A-Z]$/.test(key) ? `Shift+${key}` : key.length === 1 ? key.toUpperCase() : key),
  );
}

export function Help({ onClose }: { onClose(): void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  const bindings = allBindings();
  const groups = [...new Set(bindings.map((binding) => binding.group))];
  return (
    <dialog
      class="help"
      ref={dialog}
      aria-labelledby="help-title"
      onClose={onClose}
      onClick={(event) => event.target === dialog.current && close()}
      onKeyDown={(event) => event.key === "?" && close()}
    >
      <header>
        <h2 id="help-title">Keys</h2>
        <IconButton icon="close" label="Close" onClick={close} />
      </header>
      <div class="help-groups">
        {groups.map((group) => (
          <section key={group}>
            <h3>{group}</h3>
            <dl>
              {bindings
                .filter((binding) => binding.group === group)
                .map(({ keys, description }) => (
                  <div key={description}>
                    <dt>{description}</dt>
                    <dd>
                      {namesOf(keys).map((name) => (
                        <kbd key={name}>{name}</kbd>
                      ))}
                    </dd>
                  </div>
                ))}
            </dl>
          </section>
        ))}
      </div>
    </dialog>
  );
}
