// Finding out, before a program starts, whether an MPS daemon will really confine it.

import { refusal } from "../../../base/errors.ts";
import { fileLabel } from "../../../base/read-file.node.ts";
import { listed } from "../../../base/text.ts";
import type { HostReport, Trial } from "../../../driver/vendor-host.ts";
import type { CudaDevice } from "../device.ts";
import { VISIBLE_DEVICES } from "../variables.ts";
import { answers, command, daemonIn, otherUser, serversIn } from "./control.node.ts";

/** `CUDA_ERROR_MPS_RPC_FAILURE` and `CUDA_ERROR_MPS_SERVER_NOT_READY`. */
const BROKEN_SERVER = /\(80[67]\)/;

const labelOf = (folder: string): string => `The MPS daemon in ${fileLabel(folder)}`;

function checkKind(folder: string): void {
  const daemon = daemonIn(folder);
  const advice =
    "Stop it, or name another folder in CUDA_MPS_PIPE_DIRECTORY, and coremask starts one of its own.";
  // A daemon that is starting a server may miss a command.
  if (daemon && (daemon.isVersion3 || ![1, 2, 3, 4].some(() => answers(folder)))) {
    const kind = daemon.isVersion3
      ? "speaks version 3 of the protocol"
      : "answers no command of version 2, as one of version 3 would not";
    throw refusal("mps-unsupported", `${labelOf(folder)} ${kind}. coremask works with version 2. ${advice}`);
  }
  if (daemon?.isStatic) {
    const message = `${labelOf(folder)} has static partitions. It ignores percentages, and takes no new partition while the card has clients. ${advice}`;
    throw refusal("mps-unsupported", message);
  }
  const user = otherUser(folder);
  if (user !== undefined)
    throw refusal(
      "mps-other-user",
      `${labelOf(folder)} is serving another user (uid ${user}), and a program of this one would hang.`,
    );
}

/** A daemon numbers only the cards that it sees. vLLM crashes on a UUID, which would otherwise be safer. */
async function numbering({ folder, slices, gpus, survey }: Trial): Promise<Record<string, string>> {
  const cards = slices.map(({ device }) => device as CudaDevice);
  if (gpus === 1 || cards.some(({ uuid, migOf }) => uuid === undefined || migOf !== undefined)) return {};
  const seen = (await survey()).devices.map((device) => (device as CudaDevice).uuid);
  const missing = cards.find(({ uuid }) => !seen.includes(uuid));
  if (seen.length > 0 && missing !== undefined)
    throw refusal(
      "mps-not-attached",
      `${labelOf(folder)} was started without the card ${missing.uuid}, so its clients cannot use that.`,
    );
  return {
    [VISIBLE_DEVICES]: cards.map(({ uuid }) => (seen.length > 0 ? seen.indexOf(uuid) : uuid)).join(","),
  };
}

function checkGrant({ folder, slices }: Trial, { granted, diagnostics: [problem] }: HostReport): void {
  const daemon = labelOf(folder);
  const isWhole = slices.every(({ units, device }) => units === device.units);
  // A whole card needs no addon, and then there is no client to try.
  if (isWhole && problem?.code === "backend-unavailable" && /addon/.test(problem.message)) return;
  if (problem !== undefined) {
    const hint = problem.code === "runtime-timeout" ? " The daemon may be serving another user." : "";
    throw refusal(
      "mps-unconfirmed",
      `${daemon} runs, but a trial client could not attach. ${problem.message}${hint}`,
    );
  }
  // A driver before CUDA 12.3 cannot tell, and then the count of SMs does.
  if (!isWhole && granted.some(({ mps }) => mps === false))
    throw refusal(
      "mps-not-attached",
      `${daemon} runs, but a trial client did not become its client, and so would take turns with the others.`,
    );
  const [got, planned] = [granted, slices].map((gpus) => listed(gpus.map(({ units }) => Number(units))));
  if (got === planned) return;
  const cause = "The daemon may have a lower limit of its own, or the description may be of another card.";
  throw refusal("mps-not-obeyed", `${daemon} gave a trial client ${got} SMs, not ${planned}. ${cause}`);
}

export async function confirm(trial: Trial): Promise<Record<string, string>> {
  const { folder, mayReplace } = trial;
  checkKind(folder);
  for (let isReplaced = false; ; isReplaced = true) {
    const settings = await numbering(trial);
    const report = await trial.attach("cuda", settings);
    const servers = report.diagnostics.length > 0 ? serversIn(folder) : [];
    const isFaulty = (server: string) => command(folder, `get_server_status ${server}`)?.includes("FAULT");
    const broken = BROKEN_SERVER.test(report.diagnostics[0]?.message ?? "")
      ? servers
      : servers.filter(isFaulty);
    if (broken.length === 0) {
      checkGrant(trial, report);
      return settings;
    }
    if (!mayReplace || isReplaced) {
      const message = `${labelOf(folder)} has a broken server (pid ${listed(broken)}), as after a client's crash. It recovers when the clients of that card have ended. Otherwise send the daemon "shutdown_server ${broken[0]} -f".`;
      throw refusal("mps-broken", message);
    }
    // The daemon starts another for the next client.
    for (const server of broken) command(folder, `shutdown_server ${server} -f`);
  }
}
