// This host's cards, as nvidia-smi lists them. That needs no addon, and takes about 30 ms for one card.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { InputError } from "../../../base/errors.ts";
import { systemCode } from "../../../base/read-file.node.ts";
import { quote } from "../../../base/text.ts";
import { importWith } from "../../../driver/devices/importer.ts";
import type { Environment } from "../../../driver/launcher.ts";
import type { Discovery } from "../../../driver/vendor-host.ts";
import { hasClusters } from "../device.ts";
import { VISIBLE_DEVICES } from "../variables.ts";
import { smiImporter } from "./import.ts";

const FIELDS = "index,name,uuid,pci.bus_id,memory.total,mig.mode.current,driver_version";
/** Cards that are not in persistence mode take seconds to wake. */
const TIMEOUT_MS = 30_000;

const ask = (...args: string[]) =>
  spawnSync("nvidia-smi", args, { encoding: "utf8", timeout: TIMEOUT_MS, killSignal: "SIGKILL" });

/** There are cards, and only the driver can describe them. */
const undescribed = (diagnostics: readonly Diagnostic[]): Discovery => ({
  devices: [],
  diagnostics: diagnostics.map(({ code, message }) => warning(code, message)),
  isRough: true,
});

function describe(text: string, env: Environment): Discovery {
  const { devices, diagnostics } = importWith(smiImporter, text);
  // A process of the driver's sees one instance at most.
  if (devices.some(({ migOf }) => migOf !== undefined)) return { devices, diagnostics };
  const isPciOrder = env.CUDA_DEVICE_ORDER === "PCI_BUS_ID";
  const doubts = diagnostics.filter(({ code }) => code !== "gpu-order-assumed" || !isPciOrder);
  const order = doubts.find(({ code }) => code === "gpu-order-assumed");
  if (order !== undefined && /^\s*\d/.test(env[VISIBLE_DEVICES] ?? "")) {
    const message = `${order.message} Set that, or name the cards in ${VISIBLE_DEVICES} by their UUIDs.`;
    return undescribed([{ ...order, message }]);
  }
  // With clusters, cards of one model split differently.
  return { devices, diagnostics: doubts, isRough: doubts.length > 0 || devices.some(hasClusters) };
}

export function discoverCards(env: Environment): Discovery {
  const { error, status, stdout, stderr } = ask(`--query-gpu=${FIELDS}`, "--format=csv");
  if (status !== 0) {
    const failure = error?.message ?? `${stdout}${stderr}`.trim().split("\n")[0] ?? "";
    const reason = systemCode(error) === "ENOENT" ? "is not on the path" : `failed: ${quote(failure)}`;
    const diagnostics = [info("no-driver", `No NVIDIA GPU was listed: nvidia-smi ${reason}.`)];
    return { devices: [], diagnostics, isRough: existsSync("/dev/nvidiactl") };
  }
  // One form has the UUIDs of MIG instances, and another has their SMs.
  const instances = /, Enabled,/.test(stdout) ? [ask("-L").stdout, ask("-q").stdout] : [];
  try {
    return describe([stdout, ...instances].join("\n"), env);
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    return undescribed(cause.diagnostics);
  }
}
