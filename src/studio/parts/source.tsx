import type { JSX } from "preact";
import { CopyButton } from "./buttons.tsx";
import { Card } from "./layout.tsx";

export function SourceCard({ code }: { code: string }): JSX.Element {
  return (
    <Card title="C to paste" actions={<CopyButton text={code} what="the C code" />}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: A region that scrolls must be reachable by keyboard. */}
      <section class="source" aria-label="The C code" tabIndex={0}>
        <pre>{code}</pre>
      </section>
    </Card>
  );
}
