import { inputError } from "../../../base/errors.ts";
import { quote } from "../../../base/text.ts";
import type { ExplainOption } from "../../../driver/explainer.ts";
import { Mask } from "../../../model/mask.ts";
import { parseWordArray } from "./word-array.ts";

/** The ways in which ROCm's releases and systems differ. */
export interface Runtime {
  readonly rocm: string;
  readonly os: "linux" | "windows" | "wsl";
  readonly hasHsaCuMask: boolean;
  readonly hasSkipInit: boolean;
  /** ROCr refuses a mask that splits a WGP, where it used to pass it on. */
  readonly checksPairs: boolean;
  /** In WGP mode, a bit of a HIP mask is a WGP. */
  readonly doublesHipBits: boolean;
  readonly hipTakesUuids: boolean;
  /** ROCr no longer reports a reduced mask, and HIP's chunks run on. Read from source, and not seen in a release. */
  readonly isSevenOrLater: boolean;
}

export const AMD_OPTIONS: readonly ExplainOption[] = [
  { name: "rocm", argument: "version", description: "the ROCm release, such as 5.7 (default: 6.x)" },
  { name: "os", argument: "name", description: "linux, windows or wsl (default: linux)" },
  {
    name: "streamMask",
    argument: "mask",
    description: "explain a HIP stream created with these bits, in hex, ranges or hip:WORD,WORD",
  },
];

export function runtimeOf({ rocm = "6.x", os = "linux" }: Readonly<Record<string, string>>): Runtime {
  const version = /^(\d{1,2})(?:\.(\d{1,2}|x))?(?:\.(?:\d+|x))?(?:-\w+)?$/.exec(rocm.trim());
  if (version === null)
    throw inputError("invalid-option", `${quote(rocm)} is not a ROCm version such as 6.2 or 5.7.1.`);
  const system = os.toLowerCase();
  if (system !== "linux" && system !== "windows" && system !== "wsl") {
    throw inputError("invalid-option", `The system must be linux, windows or wsl, not ${quote(os)}.`);
  }
  const [, major, minor = "x"] = version;
  // A major version alone means its last release.
  const isAtLeast = (wantedMajor: number, wantedMinor: number) =>
    Number(major) === wantedMajor
      ? minor === "x" || Number(minor) >= wantedMinor
      : Number(major) > wantedMajor;
  return {
    rocm: `${major}.${minor}`,
    os: system,
    hasHsaCuMask: isAtLeast(4, 5),
    hasSkipInit: isAtLeast(5, 0),
    checksPairs: isAtLeast(5, 3),
    doublesHipBits: isAtLeast(5, 7),
    hipTakesUuids: isAtLeast(6, 2),
    isSevenOrLater: isAtLeast(7, 0),
  };
}

/** The bits that a program passes to `hipExtStreamCreateWithCUMask`. */
export function streamBitsOf({ streamMask }: Readonly<Record<string, string>>): Mask | undefined {
  if (streamMask === undefined) return undefined;
  return /^hip:/i.test(streamMask) ? parseWordArray(streamMask.slice("hip:".length)) : Mask.parse(streamMask);
}
