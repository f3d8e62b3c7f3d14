import { render } from "preact";
import { App } from "./app.tsx";
import { keepFocusNearby } from "./focus.ts";
import { startState } from "./state.ts";
import { VIEWS } from "./views.ts";

startState(VIEWS);
// A file that misses its drop zone would replace the page.
for (const type of ["dragover", "drop"] as const)
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
keepFocusNearby();
document.body.replaceChildren();
render(<App />, document.body);
