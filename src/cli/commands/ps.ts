import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { currentLedger, listOf, renumbered } from "../../host/leases/leases.node.ts";
import { renderMetrics } from "../../host/leases/metrics.node.ts";
import { openLedger } from "../../host/ledger/ledger.node.ts";
import { discoverDevices } from "../../vendors/devices.node.ts";
import { type GpuRecord, gpuRecords } from "../../verbs/lease/gpu-identity.ts";
import { chooseDevices, type DeviceOptions, withDeviceOptions } from "../device-options.ts";
import type { Terminal } from "../io.ts";
import { duration, withStateOption } from "../lease-options.ts";
import { withFormatOptions } from "../options.ts";
import { renderLeases } from "../render/leases.ts";

const FORMATS = ["table", "json", "prometheus"] as const;
const DEFAULT_WATCH_MS = 1000;
const LEAST_WATCH_MS = 100;
const CLEAR_SCREEN = "\u001b[H\u001b[2J";

interface PsOptions extends DeviceOptions {
  readonly stateDir?: string;
  readonly format: (typeof FORMATS)[number];
  /** In milliseconds. */
  readonly watch?: true | number;
}

async function runPs(terminal: Terminal, options: PsOptions): Promise<void> {
  const { format, watch } = options;
  const chosen = (options.device ?? options.gpus) === undefined ? undefined : await chooseDevices(options);
  const place = await openLedger({ stateDir: options.stateDir, env: terminal.io.env });
  // Starting a runtime only to list idle GPUs would take too long.
  let found: GpuRecord[] | undefined;
  const gpus = () => (found ??= gpuRecords((chosen ?? discoverDevices()).devices));
  const interruption = new AbortController();
  const stopListening =
    watch === undefined ? undefined : terminal.io.onInterrupt?.(() => interruption.abort());
  do {
    const ledger = renumbered(await currentLedger(place), gpus);
    const list = listOf(ledger, place);
    if (watch && terminal.io.isTerminal) terminal.io.out(CLEAR_SCREEN);
    if (format === "json") terminal.printJson(list);
    else if (format === "prometheus") terminal.print(renderMetrics(list));
    else terminal.print(...renderLeases(terminal, list, ledger.leases, gpus()));
    if (watch === undefined) return;
    const pauseMs = Math.max(LEAST_WATCH_MS, watch === true ? DEFAULT_WATCH_MS : watch);
    await sleep(pauseMs, undefined, { signal: interruption.signal }).catch(() => {});
  } while (!interruption.signal.aborted && !terminal.io.isOutputClosed?.());
  stopListening?.();
}

export function addPs(program: Command, terminal: Terminal): void {
  withFormatOptions(withStateOption(withDeviceOptions(program.command("ps"))), FORMATS)
    .description("show who holds which slices, what they use, and what is free")
    .option("--watch [time]", "show it again each second, or at this interval, until Ctrl-C", duration)
    .action((options: PsOptions) => runPs(terminal, options));
}
