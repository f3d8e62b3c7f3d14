import { explain } from "../../src/verbs/explain/explain.ts";

export const onMi300x = (settings, file) =>
  explain({ device: "mi300x", gpus: 2, settings, ...(file && { file }) });

/** The errors and warnings, as "line code". */
export const problems = ({ diagnostics }) =>
  diagnostics.filter(({ severity }) => severity !== "info").map(({ code, line }) => `${line} ${code}`);

/** Each process as "name: mask", with "?" for a mask that is unknown and "-" for none. */
export const masks = ({ processes }) =>
  processes.map(
    ({ name, settings, unknown }) =>
      `${name}: ${settings.HSA_CU_MASK ?? (unknown.includes("HSA_CU_MASK") ? "?" : "-")}`,
  );
