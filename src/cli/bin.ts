import { constants, fstatSync, writeSync } from "node:fs";
import { systemCode, systemReason } from "../base/read-file.node.ts";
import { addressLimit, PAGES_OPTION, WITHOUT_GUARD_PAGES } from "../base/system.node.ts";
import { main } from "./main.ts";

export { main };

export const servePython = async (): Promise<void> => (await import("./python/serve.ts")).serve();

const ORPHAN_CHECK_MS = 50;
const LINUX_NULL_DEVICE = 0x103;

let isOutputClosed = false;

/** Making one of Node's streams takes milliseconds, so only what a direct write cannot do goes through it. */
function writerTo(descriptor: number, stream: () => NodeJS.WriteStream): (text: string) => void {
  let fallback: NodeJS.WriteStream | undefined;
  // A reader such as `head` may close the pipe early, which is no fault. Nor must a lost note keep `run` from its program.
  const failed = (cause: unknown): void => {
    isOutputClosed ||= descriptor === 1;
    if (descriptor === 2 || systemCode(cause) === "EPIPE") return;
    process.stderr.write(`The output was not written: ${systemReason(cause)}.\n`);
    process.exit(2);
  };
  return (text) => {
    let bytes = Buffer.from(text);
    try {
      // A Windows console takes UTF-8 only through a stream.
      while (fallback === undefined && process.platform !== "win32" && bytes.length > 0)
        bytes = bytes.subarray(writeSync(descriptor, bytes));
    } catch (cause) {
      if (systemCode(cause) !== "EAGAIN") return failed(cause);
    }
    if (bytes.length === 0) return;
    fallback ??= stream().on("error", failed);
    fallback.write(bytes);
  };
}

/** A command that was restarted under `ulimit -v` is killed with the process that its caller knows. */
function endWithParent(): void {
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || process.kill(process.pid, "SIGKILL"), ORPHAN_CHECK_MS).unref();
}

export async function runCommand(): Promise<void> {
  // Node would open its debugger's port on this signal. Taking a listener off again leaves the system's default.
  if (process.platform !== "win32") process.on("SIGUSR1", Boolean).off("SIGUSR1", Boolean);
  if (process.execArgv.some((option) => option.startsWith(PAGES_OPTION))) endWithParent();
  const isTerminal = isTty(1);
  process.exitCode = await main(process.argv.slice(2), {
    env: process.env,
    columns: (isTerminal && process.stdout.columns) || Number(process.env.COLUMNS) || 100,
    isTerminal,
    get showsProgress() {
      return isTty(2);
    },
    onInterrupt(listener) {
      process.once("SIGINT", listener);
      return () => process.off("SIGINT", listener);
    },
    lacksAddresses: Number.isFinite(addressLimit()) && !process.execArgv.includes(WITHOUT_GUARD_PAGES),
    raise: (signal) => void process.kill(process.pid, signal),
    isOutputClosed: () => isOutputClosed,
    out: writerTo(1, () => process.stdout),
    err: writerTo(2, () => process.stderr),
  }).catch((fault: unknown) => {
    // Node would print the line that threw, which is the whole bundle.
    console.error(fault);
    return 70;
  });
}

function isTty(descriptor: 1 | 2): boolean {
  const { mode, rdev } = fstatSync(descriptor);
  const isDevice = (mode & constants.S_IFMT) === constants.S_IFCHR && rdev !== LINUX_NULL_DEVICE;
  const mayBe = process.platform === "win32" || isDevice;
  return mayBe && (descriptor === 1 ? process.stdout : process.stderr).isTTY === true;
}
