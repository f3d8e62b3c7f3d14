// Ending the command as a program of its own has ended.
import { constants } from "node:os";
import { addressLimit, PAGES_OPTION, WITHOUT_GUARD_PAGES } from "../base/system.node.ts";
import { checkEncoding } from "../host/programs/cautions.node.ts";
import { readDescriptors } from "../host/programs/descriptors.node.ts";
import { type Ending, runProgram } from "../host/programs/program.node.ts";
import type { Io } from "./io.ts";

/** Node ignores these, so raising one would not end it. */
const UNRAISABLE = ["SIGPIPE", "SIGXFSZ"];

const PAGE_BYTES = 65_536;
const MOST_PAGES = 65_536;
const SHARE_OF_ADDRESSES = 12;

/** @returns The status to exit with, if this process is still there. */
export function endLike({ raise }: Io, ending: Ending): number {
  if ("status" in ending) return ending.status;
  if (!UNRAISABLE.includes(ending.signal)) raise?.(ending.signal);
  return 128 + constants.signals[ending.signal];
}

/** Without guard pages, each WASM memory still reserves all that it may grow to. */
export const pagesOption = (): string =>
  `${PAGES_OPTION}=${Math.min(MOST_PAGES, Math.ceil(addressLimit() / SHARE_OF_ADDRESSES / PAGE_BYTES))}`;

/** Runs this command again, in a Node that can work under a limit on addresses. */
export async function restartWithoutGuardPages(io: Io): Promise<number> {
  checkEncoding(process.argv, {});
  const words = [
    process.execPath,
    WITHOUT_GUARD_PAGES,
    pagesOption(),
    ...process.execArgv,
    ...process.argv.slice(1),
  ];
  return endLike(io, await runProgram(words, { env: io.env, descriptors: readDescriptors() }));
}
