// What the command prints of a plan or a simulation, as text and as HTML for a notebook.
import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Simulation } from "../../engine/predict/result.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import { vendorOf } from "../../vendors/registry.ts";
import type { Plan } from "../../verbs/plan/result.ts";
import { Terminal } from "../io.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { renderPlan } from "../render/plan.ts";
import { renderSimulation } from "../render/simulation.ts";

/** By a terminal's code. The colours can be read on a light page and on a dark one. */
const STYLES: Readonly<Record<string, string>> = {
  1: "font-weight:bold",
  2: "opacity:.65",
  31: "color:#e5484d",
  32: "color:#2b9a66",
  33: "color:#b58105",
  34: "color:#3e7bfa",
  35: "color:#c44fc4",
  36: "color:#0797b9",
};
const CODE = new RegExp(`${String.fromCharCode(27)}\\[(\\d+)m`, "g");

/** Open spans are closed at every code, since a terminal's weight and colour need not nest. */
function asHtml(coloured: string): string {
  let [weight, colour] = ["", ""];
  const html = coloured
    // A notebook would take dollars for mathematics.
    .replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`)
    .replace(CODE, (_, code: string) => {
      if (Number(code) < 30) weight = STYLES[code] ?? "";
      else colour = STYLES[code] ?? "";
      return `</span><span style="${weight};${colour}">`;
    });
  return `<pre style="line-height:1.3;white-space:pre;overflow-x:auto"><span>${html}</span></pre>`;
}

function draw(diagnostics: readonly Diagnostic[], render: (terminal: Terminal) => string[][]) {
  let text = "";
  const out = (more: string): void => {
    text += more;
  };
  const terminal = new Terminal({ env: {}, columns: 100, isTerminal: true, out, err: out });
  terminal.print(
    ...render(terminal),
    renderDiagnostics(
      terminal,
      diagnostics.filter(({ severity }) => severity !== "info"),
    ),
  );
  return { "text/plain": text.replace(CODE, ""), "text/html": asHtml(text) };
}

export const drawPlan = (scenario: Scenario, plan: Plan) =>
  draw(plan.diagnostics, (terminal) => renderPlan(terminal, plan, checkScenario(scenario)));

export function drawSimulation(scenario: Scenario, simulation: Simulation) {
  const { unit } = vendorOf(checkScenario(scenario).devices[0] as Device);
  return draw(simulation.diagnostics, (terminal) => renderSimulation(terminal, simulation, unit));
}
