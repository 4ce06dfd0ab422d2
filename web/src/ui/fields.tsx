// The controls of a panel's toolbar.
import type { Ref } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./Icon";
import "./fields.css";

const TYPING_MS = 200;
const settings = new Map<string, unknown>();

/** State that is still there when its panel is opened again. */
export function useSetting<T>(name: string, first: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() =>
    settings.has(name) ? (settings.get(name) as T) : first,
  );
  settings.set(name, value);
  return [value, setValue];
}

interface SearchProps {
  label: string;
  value: string;
  /** Called once typing pauses, or at Enter. */
  onChange(value: string): void;
  onEnter?(): void;
  inputRef?: Ref<HTMLInputElement>;
  /** The key that leads here. */
  shortcut?: string;
}

export function SearchField({ label, value, onChange, onEnter, inputRef, shortcut }: SearchProps) {
  const [draft, setDraft] = useState<string | null>(null);
  const timer = useRef<ReturnType<typeof setTimeout>>();
  useEffect(() => () => clearTimeout(timer.current), []);
  const commit = (text: string) => {
    clearTimeout(timer.current);
    setDraft(null);
    onChange(text);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const input = event.currentTarget as HTMLInputElement;
    if (event.key === "Enter") {
      commit(input.value);
      onEnter?.();
    } else if (event.key === "Escape") {
      if (input.value) commit("");
      else input.blur();
    }
  };
  return (
    <span class="search-field">
      <Icon name="search" />
      <input
        type="search"
        ref={inputRef}
        aria-label={label}
        aria-keyshortcuts={shortcut}
        placeholder={label}
        spellcheck={false}
        autocomplete="off"
        value={draft ?? value}
        onKeyDown={onKeyDown}
        onInput={({ currentTarget }) => {
          setDraft(currentTarget.value);
          clearTimeout(timer.current);
          timer.current = setTimeout(() => commit(currentTarget.value), TYPING_MS);
        }}
      />
      {shortcut && !(draft ?? value) && <kbd>{shortcut}</kbd>}
    </span>
  );
}

interface ChoiceProps<T> {
  label: string;
  /** Each value's text. */
  options: Record<T & string, string>;
  value: T;
  onChange(value: T): void;
}

/** A few buttons side by side, of which one is pressed. */
export function Segments<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <fieldset class="segments" aria-label={label}>
      {(Object.keys(options) as T[]).map((option) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === value}
          onClick={() => onChange(option)}
        >
          {options[option]}
        </button>
      ))}
    </fieldset>
  );
}

export function Select<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  return (
    <label>
      {label}
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value as T)}
      >
        {(Object.keys(options) as T[]).map((option) => (
          <option key={option} value={option}>
            {options[option]}
          </option>
        ))}
      </select>
    </label>
  );
}
