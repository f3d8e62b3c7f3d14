import type { Command } from "commander";
import { currentLedger, listOf } from "../../host/leases/leases.node.ts";
import { openLedger } from "../../host/ledger/ledger.node.ts";
import { discoverDevices } from "../../vendors/devices.node.ts";
import { gpuRecords } from "../../verbs/lease/gpu-identity.ts";
import { chooseDevices, type DeviceOptions, withDeviceOptions } from "../device-options.ts";
import type { Terminal } from "../io.ts";
import { withStateOption } from "../lease-options.ts";
import { renderLeases } from "../render/leases.ts";

interface PsOptions extends DeviceOptions {
  readonly stateDir?: string;
  readonly json?: true;
}

async function runPs(terminal: Terminal, options: PsOptions): Promise<void> {
  const chosen = (options.device ?? options.gpus) === undefined ? undefined : await chooseDevices(options);
  const place = await openLedger({ stateDir: options.stateDir, env: terminal.io.env });
  const ledger = await currentLedger(place);
  const list = listOf(ledger, place);
  if (options.json) return terminal.printJson(list);
  // Starting a runtime only to list idle GPUs would take too long.
  const { devices } = chosen ?? discoverDevices();
  terminal.print(...renderLeases(terminal, list, ledger.leases, gpuRecords(devices)));
}

export function addPs(program: Command, terminal: Terminal): void {
  withStateOption(withDeviceOptions(program.command("ps")))
    .description("show who holds which slices, and what is free")
    .option("--json", "print one JSON document")
    .action((options: PsOptions) => runPs(terminal, options));
}
