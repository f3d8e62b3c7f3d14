import { once } from "node:events";
import { hostname } from "node:os";
import { type Command, InvalidArgumentError, Option } from "commander";
import { printable } from "../../base/text.ts";
import type { DriverOptions } from "../../kubernetes/driver.node.ts";
import { chooseDevices, type DeviceOptions, withDeviceOptions } from "../device-options.ts";
import type { Terminal } from "../io.ts";
import { ENDING_SIGNALS, withStateOption } from "../lease-options.ts";
import { wholeNumber } from "../options.ts";

type Flags = DeviceOptions &
  Pick<DriverOptions, "kubeconfig" | "kubeletDir" | "cdiDir" | "stateDir" | "listen"> & {
    readonly node?: string;
  };

function address(text: string): DriverOptions["listen"] {
  const [, host, port = ""] = /^(?:\[?(.*?)\]?:)?([^:]*)$/.exec(text) ?? [];
  return { host: host || undefined, port: wholeNumber(0, 65535)(port) };
}

function nodeName(text: string): string {
  if (/^[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError("A node's name has lower-case letters, digits, dots and hyphens.");
}

async function runDriver(terminal: Terminal, flags: Flags): Promise<void> {
  const { startDriver } = await import("../../kubernetes/driver.node.ts");
  const log = (line: string): void => terminal.printToError([printable(line)]);
  const device =
    flags.device === undefined ? undefined : (await chooseDevices({ device: flags.device })).devices;
  const node = flags.node ?? hostname().toLowerCase();
  const stop = await startDriver({ ...flags, device, node, env: terminal.io.env, log });
  await Promise.race(ENDING_SIGNALS.map((signal) => once(process, signal)));
  stop();
  // A call that is cut short here is as safe as one that a kill cuts short.
  process.exit();
}

export function addKubernetes(program: Command, terminal: Terminal): void {
  withStateOption(withDeviceOptions(program.command("kubernetes")))
    .description("serve this node's cards to Kubernetes' scheduler, as a DRA driver")
    .addOption(
      new Option("--node <name>", "this node's name (default: the host's)")
        .env("NODE_NAME")
        .argParser(nodeName),
    )
    .option("--kubeconfig <file>", "the cluster's credentials (default: KUBECONFIG, or the pod's own)")
    .option("--kubelet-dir <folder>", "the kubelet's root folder", "/var/lib/kubelet")
    .option("--cdi-dir <folder>", "where the container runtime reads CDI specs", "/var/run/cdi")
    .option("--listen <[host:]port>", "serve /healthz, /readyz and /metrics there", address)
    .action((flags: Flags) => runDriver(terminal, flags));
}
