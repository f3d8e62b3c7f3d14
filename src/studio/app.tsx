import type { ComponentChildren, JSX } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import manifest from "../../package.json" with { type: "json" };
import type { Fields } from "./link.ts";
import { CopyButton } from "./parts/buttons.tsx";
import { replaceWith } from "./replace.ts";
import { currentView, field, linkProblem, linkWith } from "./state.ts";
import { VIEWS } from "./views.ts";

/** A real link, so that it can be copied or opened in another tab. */
function StateLink(props: { changes: Fields; isCurrent: boolean; children: ComponentChildren }): JSX.Element {
  const follow = (event: MouseEvent): void => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    replaceWith(props.changes);
  };
  return (
    <a href={linkWith(props.changes)} aria-current={props.isCurrent || undefined} onClick={follow}>
      {props.children}
    </a>
  );
}

function Gallery(): JSX.Element {
  const examples = VIEWS.flatMap(({ id, defaults, examples }) =>
    examples.map((example) => ({ ...example, changes: { ...defaults, ...example.fields, view: id } })),
  );
  return (
    <nav class="gallery" aria-label="Examples">
      {examples.map(({ title, summary, changes }) => (
        <StateLink
          key={title}
          changes={changes}
          isCurrent={Object.entries(changes).every(([name, value]) => field(name) === value)}
        >
          <strong>{title}</strong>
          <span>{summary}</span>
        </StateLink>
      ))}
    </nav>
  );
}

/** Keeps the tabs and the gallery working if a view fails. */
function Guarded({ children }: { children: ComponentChildren }): JSX.Element {
  const [failure, retry] = useErrorBoundary(reportError);
  useEffect(retry, [linkWith()]);
  if (failure === undefined) return <>{children}</>;
  return (
    <p class="banner" role="alert">
      This view failed, which is a fault in coremask: {String(failure)}
    </p>
  );
}

export function App(): JSX.Element {
  const { id, title, question, Component } = currentView.value;
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${title} · coremask studio`;
  }, [title]);
  return (
    <>
      <header class="top">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the view
        </button>
        <p class="brand">
          <img src="icon.svg" alt="" width="22" height="22" /> coremask <span>studio</span>
        </p>
        <nav class="tabs" aria-label="Views">
          {VIEWS.map((view) => (
            <StateLink key={view.id} changes={{ view: view.id }} isCurrent={view.id === id}>
              {view.title}
            </StateLink>
          ))}
        </nav>
        <CopyButton text={() => new URL(linkWith(), location.href).href}>Copy link</CopyButton>
      </header>
      <section class="intro" aria-label="About this page">
        <p>
          <strong>Share one GPU between programs, and know the result before you run it.</strong> Paste a mask
          or a job script into Explain, or drop your models’ profiler traces on Plan to get the slices that
          keep their latency.
        </p>
      </section>
      <Gallery />
      <main ref={main} tabIndex={-1}>
        {linkProblem.value && (
          <p class="banner" role="alert">
            {linkProblem.value} This is the opening example instead.
          </p>
        )}
        <h1>{question}</h1>
        <Guarded key={id}>
          <Component />
        </Guarded>
      </main>
      <footer>
        coremask {manifest.version}. Everything is computed in this page from models, and nothing is sent
        anywhere. A partition is cooperative: it divides neither memory nor bandwidth.
      </footer>
    </>
  );
}
