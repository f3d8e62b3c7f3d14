// What `run`, `acquire` and `measure` have in common.

import { type Command, InvalidArgumentError, Option } from "commander";
import type { Diagnostic } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { printable } from "../base/text.ts";
import type { AcquireOptions } from "../host/leases/claim.node.ts";
import type { Lease } from "../host/leases/lease.node.ts";
import { Mask } from "../model/mask.ts";
import { chooseDevices, type DeviceOptions, withDeviceOptions } from "./device-options.ts";
import type { Terminal } from "./io.ts";
import { wholeNumber } from "./options.ts";

export interface LeaseFlags extends DeviceOptions {
  readonly share?: string;
  readonly units?: number;
  readonly mask?: string;
  readonly memory?: string;
  readonly ceiling?: true;
  readonly gpu?: string;
  readonly span?: number;
  readonly stateDir?: string;
  /** In milliseconds. */
  readonly wait?: true | number;
  readonly timeout?: number;
  readonly startMps?: boolean;
  readonly dryRun?: true;
  readonly json?: true;
}

const MILLISECONDS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  sec: 1000,
  m: 60_000,
  min: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};

export function duration(text: string): number {
  const [, number, unit = "s"] =
    /^\s*(\d+(?:\.\d+)?)\s*(ms|s|sec|m|min|h|d)?\s*$/.exec(text.toLowerCase()) ?? [];
  if (number === undefined)
    throw new InvalidArgumentError('It must be a time such as 30, 90s, 5m or 2h. Put "--" before a program.');
  return Number(number) * (MILLISECONDS[unit] as number);
}

/** A range is read as `ps` writes one. */
const gpusIn = (list: string): string[] =>
  list
    .split(",")
    .flatMap((word) => (/^\s*\d+-\d+\s*$/.test(word) ? Array.from(Mask.parse(word), String) : word));

export const withStateOption = (command: Command): Command =>
  command.option("--state-dir <folder>", "where the ledger is (default: the host's, which all users share)");

function unitCount(text: string): number {
  if (text.includes("%")) throw new InvalidArgumentError("For a percentage, use --share.");
  return wholeNumber(1)(text);
}

/** Where a slice is, and how it is come by. */
export const withPlaceOptions = (command: Command): Command =>
  command
    .option("--gpu <list>", "these GPUs: indexes among the visible ones, PCI addresses or UUIDs")
    .option("--span <count>", "equal slices on this many GPUs, all or nothing", wholeNumber(1))
    .option("-w, --wait [time]", "queue for a slice, for ever or for a time such as 90s", duration)
    .option("--timeout <time>", "the same as --wait with a time", duration)
    .option("--ceiling", "on NVIDIA, take an MPS percentage, which sets no SMs aside")
    .option("--start-mps", "on NVIDIA, start a private MPS daemon if none runs (the default)")
    .option("--no-start-mps", "refuse if no MPS daemon runs");

export function withLeaseOptions(command: Command): Command {
  command
    .option(
      "-s, --share <share>",
      "a part of a GPU, such as 25% or 1/3, or rest for the largest that is free",
    )
    .addOption(
      new Option("-u, --units <count>", "at least this many effective units")
        .argParser(unitCount)
        .conflicts("share"),
    )
    .addOption(
      new Option(
        "--mask <units>",
        "exactly these units, as plan prints them; several GPUs' masks have ; between them",
      ).conflicts(["share", "units"]),
    )
    .option("-m, --memory <size>", "book and cap this much of each GPU's memory, such as 20GiB");
  withPlaceOptions(command).option("-n, --dry-run", "print the settings, and take nothing");
  return withStateOption(withDeviceOptions(command));
}

export const ENDING_SIGNALS = ["SIGHUP", "SIGINT", "SIGTERM"] as const;

export const sayWaiting = (terminal: Terminal, { message }: Diagnostic): void =>
  terminal.printToError([`coremask: waiting. ${printable(message)}`]);

/**
 * A signal ends a waiter only once it has left the queue. From outside its pid namespace nobody could tell that it had
 * died, and its GPUs would go to nobody.
 */
async function takeOrLeaveQueue(
  terminal: Terminal,
  take: (options: Pick<AcquireOptions, "signal" | "onWait">) => Promise<Lease>,
): Promise<Lease> {
  const ended = new AbortController();
  const end = (signal: NodeJS.Signals): void => ended.abort(signal);
  const onWait = (reason: Diagnostic): void => {
    for (const signal of ENDING_SIGNALS) process.on(signal, end);
    sayWaiting(terminal, reason);
  };
  try {
    return await take({ signal: ended.signal, onWait });
  } finally {
    for (const signal of ENDING_SIGNALS) process.off(signal, end);
    if (ended.signal.aborted) terminal.io.raise?.(ended.signal.reason);
  }
}

/** @returns The options, and what there was to say about reading the devices. */
export async function readLeaseFlags(
  terminal: Terminal,
  {
    device,
    gpus,
    share,
    units,
    mask,
    memory,
    ceiling,
    gpu,
    span,
    stateDir,
    wait,
    timeout,
    startMps,
    dryRun,
  }: LeaseFlags,
): Promise<{ readonly options: AcquireOptions; readonly diagnostics: readonly Diagnostic[] }> {
  if (device === "-")
    throw inputError("bad-usage", "A lease's device cannot come from standard input. Save it to a file.");
  const chosen = device === undefined ? undefined : await chooseDevices({ device });
  const where = { device: chosen?.devices, gpus, gpu: gpu === undefined ? undefined : gpusIn(gpu), span };
  const what = { share, units, mask: mask?.split(";"), memory, ceiling };
  const waitMs = timeout ?? (wait === true ? Number.POSITIVE_INFINITY : wait);
  const options = { ...where, ...what, stateDir, env: terminal.io.env, waitMs, startMps, dryRun };
  return { options, diagnostics: chosen?.diagnostics ?? [] };
}

/** @returns The lease, and what there was to say about it and about reading the devices. */
export async function takeLease(
  terminal: Terminal,
  flags: LeaseFlags,
  take: (options: AcquireOptions) => Promise<Lease>,
): Promise<{ readonly lease: Lease; readonly diagnostics: readonly Diagnostic[] }> {
  const { options, diagnostics } = await readLeaseFlags(terminal, flags);
  const lease = await (options.waitMs
    ? takeOrLeaveQueue(terminal, (waiting) => take({ ...options, ...waiting }))
    : take(options));
  return { lease, diagnostics: [...diagnostics, ...lease.diagnostics] };
}
