export const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code);

/** Errors and warnings. */
export const problems = ({ diagnostics }) => diagnostics.filter(({ severity }) => severity !== "info");
export const problemCodes = (result) => problems(result).map(({ code }) => code);

/** The first diagnostic of the error that `action` throws. */
export function refusal(action) {
  try {
    action();
  } catch (error) {
    if (error.diagnostics) return error.diagnostics[0];
    throw error;
  }
  throw new Error("Nothing was refused.");
}
