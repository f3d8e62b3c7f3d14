import { inputError } from "../../base/errors.ts";
import { quote, show } from "../../base/text.ts";
import type { Ask } from "../../model/scenario.ts";

// Written without flags, because the JSON Schema takes their source as it is.
export const SHARE_TEXT = /^\s*(?:[Rr][Ee][Ss][Tt]|(\d+(?:\.\d*)?|\.\d+)(?:\s*(%)|\s*\/\s*(\d+))?)\s*$/;
export const MEMORY_TEXT = /^\s*(\d+(?:\.\d+)?|\.\d+)(?:\s*([KkMmGgTt])([Ii])?)?(?:\s*([Bb]))?\s*$/;

function badShare(message: string, fix?: string): Error {
  return inputError("invalid-share", message, { fix });
}

function readFraction(share: string): number {
  const [, number, percentSign, denominator] = SHARE_TEXT.exec(share) ?? [];
  if (number !== undefined) return Number(number) / (percentSign ? 100 : Number(denominator ?? 1));
  const withPoint = share.replace(",", ".");
  if (SHARE_TEXT.test(withPoint)) {
    throw badShare(`The share ${quote(share)} has a decimal comma. Write ${quote(withPoint)}.`, withPoint);
  }
  throw badShare(`${quote(share)} is not a share. Write one like 25%, 1/3, 0.25 or rest.`);
}

/** @param spanName What the caller calls a number of GPUs to span. */
export function readShare(
  share: string | number,
  spanName = "gpus",
): Extract<Ask, { kind: "share" | "rest" }> {
  if (typeof share === "string" && share.trim().toLowerCase() === "rest") return { kind: "rest" };
  const fraction = typeof share === "number" ? share : readFraction(share);
  if (fraction > 0 && fraction <= 1) return { kind: "share", fraction };
  if (fraction > 1 && fraction <= 100 && !/[%/]/.test(String(share))) {
    const units = Number.isInteger(fraction) ? `, or ask for ${fraction} units` : "";
    throw badShare(
      `A share of ${fraction} is ambiguous. Write ${fraction}% for a percentage${units}.`,
      `${fraction}%`,
    );
  }
  const spanning = fraction > 1 ? ` To span several GPUs, add "${spanName}".` : "";
  throw badShare(`A share must be above 0 and at most 100% of a GPU, not ${show(share)}.${spanning}`);
}

/** Bytes. `GB` is 10^9; `GiB`, `Gi` and a bare `G` are 2^30, as in Docker and Slurm. */
export function readMemory(memory: string | number): number {
  if (typeof memory === "number") return memory;
  const [, number, prefix, binary, bytes] = MEMORY_TEXT.exec(memory) ?? [];
  const power = prefix === undefined ? 0 : "KMGT".indexOf(prefix.toUpperCase()) + 1;
  const exact = Number(number) * (bytes && !binary ? 1000 : 1024) ** power;
  if (Number.isSafeInteger(power === 0 ? exact : Math.round(exact))) return Math.round(exact);
  throw inputError(
    "invalid-memory",
    `${quote(memory)} is not an amount of memory. Write one like 20GiB, 512 MB or a whole number of bytes.`,
  );
}
