import { printTable } from "../measure.ts";
import { errorOf, MODEL_CHECKS, MODEL_SETS, ModelSet, percentile, rangeFigures } from "./errors.ts";

export async function modelAccuracy(): Promise<void> {
  const names = Object.keys(MODEL_SETS);
  const sets = names.map((name) => new ModelSet(name));
  const errorRows: string[][] = [];
  const rangeRows: string[][] = [];
  for (const { title, target, run } of MODEL_CHECKS) {
    const errorCells: string[] = [];
    const rangeCells: string[] = [];
    for (const set of sets) {
      const outcomes = await run(set);
      const errors = [50, 90].map((percent) => (100 * percentile(outcomes.map(errorOf), percent)).toFixed(1));
      const { covered, width } = rangeFigures(outcomes);
      errorCells.push(outcomes.length > 0 ? errors.join(" / ") : "");
      rangeCells.push(outcomes.length > 0 ? `${Math.round(100 * covered)} %, ${width.toFixed(2)}` : "");
    }
    errorRows.push([title, target?.join(" / ") ?? "", ...errorCells]);
    rangeRows.push([title, ...rangeCells]);
  }
  printTable(["Median / p90 error, %", "Target", ...names], errorRows);
  printTable(["Under the top, and top / measured", ...names], rangeRows);
}
