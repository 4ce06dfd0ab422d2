import { Live } from "./live/Live";
import { useStore } from "./store";
import { Timeline } from "./timeline/Timeline";
import { Dock } from "./ui/Dock";
import "./ui/shell.css";

export function App() {
  const ready = useStore((store) => store.layout !== null);
  return (
    <div class="shell">
      <header class="top-bar">
        <h1>Tickline</h1>
        <Live />
      </header>
      {ready && (
        <>
          <main class="stage">
            <Timeline />
          </main>
          <Dock />
        </>
      )}
    </div>
  );
}
