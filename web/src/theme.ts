// Light or dark: the system's choice, until the user makes the other one.
import { store, type Theme } from "./store";

const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (system.matches ? "dark" : "light");

/** A setting that outlives the page. Storage may be forbidden, and then it does not. */
export function recall(name: string): string | null {
  try {
    return localStorage.getItem(`tickline.${name}`);
  } catch {
    return null;
  }
}

export function remember(name: string, value: string): void {
  try {
    localStorage.setItem(`tickline.${name}`, value);
  } catch {}
}

function apply(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  store.set({ theme });
}

export function startTheme(): void {
  const update = () => {
    const chosen = recall("theme");
    apply(chosen === "light" || chosen === "dark" ? chosen : systemTheme());
  };
  system.addEventListener("change", update);
  update();
}

/** Going back to the system's theme means following the system again. */
export function toggleTheme(): void {
  const theme = store.get().theme === "dark" ? "light" : "dark";
  remember("theme", theme === systemTheme() ? "system" : theme);
  apply(theme);
}
