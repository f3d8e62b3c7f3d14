import { render } from "preact";
import { App } from "./app.tsx";
import { startState } from "./state.ts";
import { VIEWS } from "./views.ts";

/** A button that goes when it is pressed would leave the focus nowhere. Its nearest remaining ancestor takes it. */
function keepFocusNearby(): void {
  let path: readonly EventTarget[] = [];
  const remember = (event: MouseEvent): void => {
    path = event.target === document.activeElement ? event.composedPath() : [];
  };
  // By the time that a click has bubbled up, its button may be gone.
  addEventListener("click", remember, { capture: true });
  new MutationObserver(() => {
    const [pressed] = path;
    if (!(pressed instanceof HTMLElement) || pressed.isConnected) return;
    const at = path.findIndex((node) => node instanceof HTMLElement && node.offsetParent !== null);
    // The heir may go too, once a job's result is in.
    path = at >= 0 && document.activeElement === document.body ? path.slice(at) : [];
    const [heir] = path;
    if (!(heir instanceof HTMLElement)) return;
    heir.tabIndex = -1;
    heir.focus({ preventScroll: true });
    heir.addEventListener("blur", () => heir.removeAttribute("tabindex"), { once: true });
  }).observe(document.body, { childList: true, subtree: true });
}

startState(VIEWS);
// A file that misses its drop zone would replace the page.
for (const type of ["dragover", "drop"] as const)
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
keepFocusNearby();
document.body.replaceChildren();
render(<App />, document.body);
