// What is wrong with the connection or the file, across the top of the page.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useStore } from "../store";
import { Icon, IconButton } from "./Icon";

function Banner(props: { tone: "warning" | "danger"; title: string; children: ComponentChildren }) {
  const [dismissed, setDismissed] = useState(false);
  if (dismissed) return null;
  return (
    <div class={`banner banner-${props.tone}`} role="alert">
      <Icon name="warning" />
      <b>{props.title}</b>
      <span class="spacer ellipsis">{props.children}</span>
      <IconButton icon="close" label="Dismiss" onClick={() => setDismissed(true)} />
    </div>
  );
}

export function Banners() {
  const lost = useStore((store) => store.connection === "lost");
  const damaged = useStore(({ state }) => state?.damaged);
  const cut = useStore(({ state }) => state && !state.waiting && !state.growing && !state.complete);
  const indexError = useStore(({ state }) => state?.index_error);
  return (
    <>
      {lost && (
        <Banner tone="danger" title="The server does not answer.">
          What is shown may be incomplete. This page keeps trying.
        </Banner>
      )}
      {damaged && (
        <Banner tone="danger" title="This trace is damaged.">
          The parts that fail their checksums are left out.
        </Banner>
      )}
      {cut && !damaged && (
        <Banner tone="warning" title="This trace is cut short.">
          The recording was not closed, so its last moments may be missing.
        </Banner>
      )}
      {indexError && (
        <Banner tone="warning" title="Some tracks stop early.">
          {indexError}
        </Banner>
      )}
    </>
  );
}
