import { checkMembers } from "../../base/arguments.ts";
import { type Diagnostic, hasErrors, info, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { complete } from "../../base/steps.ts";
import { counted, namesOf, quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import type { DeviceInfo } from "../../driver/backend/types.ts";
import { modelLimits } from "../../engine/predict/basis.ts";
import { checkInSteps } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import { type Registration, registrationOf, registrations } from "../../vendors/backends.node.ts";
import { arrange } from "../plan/plan.ts";
import { checkWorkload } from "../simulate/simulate.ts";
import { simulatedBackend } from "../simulated-backend/backend.ts";
import { type Job, verifyGpu } from "./gpu.node.ts";
import type { Verification, VerifiedSlice } from "./result.ts";

export interface VerifyOptions {
  /** A backend's name, or `simulated`. By default, the first available one of the scenario's vendor. */
  readonly backend?: string;
  /** Also runs the scenario's kernels on the card, as spinning blocks, and sets the prediction beside the result. */
  readonly latency?: boolean;
  readonly signal?: AbortSignal;
}

/** The backend to use, or the reason why there is none. */
function chooseBackend(devices: readonly Device[], name: string | undefined): Registration | string {
  const { vendor } = devices[0] as Device;
  if (name === "simulated") return { backend: simulatedBackend({ device: devices }) };
  const candidates =
    name === undefined ? registrations().filter((entry) => entry.vendor === vendor) : [registrationOf(name)];
  if (candidates.some((entry) => (entry.vendor ?? vendor) !== vendor)) {
    throw inputError(
      "wrong-backend",
      `The backend ${quote(name ?? "")} cannot apply a plan for ${quote(devices[0]?.name ?? "")}.`,
    );
  }
  const reasons = candidates.map(({ backend }) => ({ name: backend.name, ...backend.availability() }));
  return (
    candidates[reasons.findIndex(({ available }) => available)] ??
    reasons.map(({ name, reason }) => `${name}: ${reason}`).join(" ")
  );
}

/** A plan for one card proves nothing on another. */
function mismatchOf(
  planned: readonly Device[],
  found: readonly DeviceInfo[],
  gpus: readonly number[],
): string | undefined {
  const gpu = gpus.find((index) => found[index]?.units !== planned[index]?.units);
  if (gpu === undefined) return undefined;
  const [wanted, actual] = [planned[gpu] as Device, found[gpu]];
  if (actual === undefined)
    return `The plan uses GPU ${gpu}, but the host has ${counted(found.length, "GPU")}.`;
  return `The plan is for ${quote(wanted.name)} with ${wanted.units} units, but GPU ${gpu} is ${quote(actual.name)} with ${actual.units}.`;
}

/** What the verdict does not cover. */
function limitsOf({ chosen, granted, planning, latency }: Job): Diagnostic[] {
  const { backend, probe } = chosen;
  if (probe === undefined) {
    const source = backend.devices()[0]?.isSimulated ? "a simulation" : `the ${backend.name} runtime`;
    const unmeasured = latency ? " No latency was measured either." : "";
    const message = `This is only what ${source} accepted. It is no proof from the hardware.${unmeasured}`;
    return [warning("no-hardware-proof", message)];
  }
  const separate =
    'The tenants name separate processes, but were checked as streams of one. To check them as processes, apply the plan, and run "coremask verify" with no scenario.';
  const measured =
    "Measured times include the launch call, and come from blocks that only spin: they show scheduling, and no contention for memory.";
  const serving = granted.filter(({ requests }) => requests !== undefined);
  const unplayed = `Spinning blocks cannot stand for a real model, so the requests of ${namesOf(serving)} were not replayed. Time the model itself, with "coremask measure".`;
  return [
    ...(new Set(granted.map(({ process }) => process)).size > 1 ? [warning("one-process", separate)] : []),
    ...(latency && serving.length > 0 ? [warning("requests-not-replayed", unplayed)] : []),
    ...(latency ? [info("spinning-blocks", measured), ...modelLimits(planning.testbed, [])] : []),
  ];
}

/**
 * Applies a scenario's plan on this host, and checks that it held.
 * @throws InputError if the scenario is malformed.
 */
export async function verify(scenario: Scenario, options: VerifyOptions = {}): Promise<Verification> {
  checkMembers("The options", options, ["backend", "latency", "signal"]);
  const checked = complete(options.latency ? checkWorkload(scenario) : checkInSteps(scenario), {
    signal: options.signal,
  });
  const arrangement = complete(arrange(scenario.tenants, checked), { signal: options.signal });
  const problems = arrangement.plan.diagnostics.filter(({ severity }) => severity !== "info");
  const conclude = (
    backend: string | null,
    tenants: VerifiedSlice[],
    findings: Diagnostic[],
    isProven = false,
  ): Verification => {
    const diagnostics = [...problems, ...findings];
    return deepFreeze({
      verdict: hasErrors(diagnostics) ? "failed" : isProven ? "held" : "unproven",
      backend,
      tenants,
      diagnostics,
    });
  };
  if (arrangement.plan.tenants.length === 0) return conclude(null, [], []);

  const chosen = chooseBackend(checked.devices, options.backend);
  if (typeof chosen === "string")
    return conclude(
      null,
      [],
      [warning("no-backend", `Nothing was applied, because no backend is available. ${chosen}`)],
    );
  const { backend } = chosen;
  const gpus = [
    ...new Set(arrangement.plan.tenants.flatMap(({ slices }) => slices.map(({ gpu }) => gpu))),
  ].sort((a, b) => a - b);
  const mismatch = mismatchOf(checked.devices, backend.devices(), gpus);
  if (mismatch !== undefined)
    return conclude(backend.name, [], [warning("other-device", `Nothing was applied. ${mismatch}`)]);

  const job = { ...arrangement, ...options, chosen };
  const tenants: VerifiedSlice[] = [];
  const findings: Diagnostic[] = [];
  for (const gpu of gpus) {
    const device = backend.open(gpu);
    const { slices, diagnostics } = await verifyGpu(job, device).finally(() => device.dispose());
    tenants.push(...slices);
    findings.push(...diagnostics);
  }
  const isProven = chosen.probe !== undefined && backend.devices().every(({ isSimulated }) => !isSimulated);
  return conclude(backend.name, tenants, [...findings, ...limitsOf(job)], isProven);
}
