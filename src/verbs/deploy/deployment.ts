import { type Diagnostic, hasErrors, warning } from "../../base/diagnostic.ts";
import { complete } from "../../base/steps.ts";
import { listed, namesOf, quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import { withPreload } from "../../driver/container.ts";
import type { Planner } from "../../driver/planner.ts";
import { checkScenario, indexOfTenant } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import type { CheckedScenario, Scenario } from "../../model/scenario.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type Arrangement, arrange } from "../plan/plan.ts";
import type { PlannedTenant } from "../plan/result.ts";
import { writeCdiSpec } from "./cdi.ts";
import { writeClaims } from "./claims.ts";
import { writeComposeFile } from "./compose.ts";
import { writePod } from "./kubernetes.ts";
import { checkDeploymentOptions, type DeploymentOptions } from "./options.ts";
import { writeDropIns } from "./systemd.ts";
import { type Container, capsOf, sharedGpus, type Workload, type Written, workloadsOf } from "./workload.ts";

export interface Deployment {
  /** The file. Empty if the diagnostics hold an error. */
  readonly text: string;
  /** Each container, device or service in the file, by the name that it has there. */
  readonly workloads: readonly { readonly name: string; readonly tenants: readonly string[] }[];
  readonly diagnostics: readonly Diagnostic[];
}

/** A container or a service is a process of its own, and must be predicted as one. */
export function asDeployed(scenario: Scenario, { claims }: Pick<DeploymentOptions, "claims">): Scenario {
  const { tenants, devices } = checkScenario(scenario);
  const named = new Set(tenants.map(({ process }) => process));
  const processOf = (name: string): string => (named.has(name) ? processOf(`${name} `) : name);
  return {
    ...scenario,
    ...(claims && vendorOf(devices[0] as Device).launcher.tiling?.controls),
    tenants: scenario.tenants.map((tenant, at) => ({
      ...tenant,
      process: tenants[at]?.process || processOf(tenant.name),
    })),
  };
}

/** For any output that sets only variables. */
export function controlsLeftOut(planner: Planner, tenants: readonly PlannedTenant[]): Diagnostic[] {
  const incomplete = tenants.filter(({ slices }) =>
    slices.some(({ controls }) => planner.needsCalls?.(controls)),
  );
  if (incomplete.length === 0) return [];
  const message = `No variable can carry the stream controls of ${namesOf(incomplete)}. For the calls that apply them, use --format streams.`;
  return [warning("not-in-variables", message)];
}

function accessFindings(
  containers: readonly Container[],
  shared: readonly number[],
  { mpsPipeDirectory: pipes }: DeploymentOptions,
): Diagnostic[] {
  const accesses = containers.map(({ access }) => access);
  const distinct = new Map(
    accesses.flatMap(({ diagnostics }) => diagnostics).map((one) => [one.message, one]),
  );
  const findings = [...distinct.values()];
  if (shared.length > 0 && accesses.some(({ isShareable }) => !isShareable)) {
    const message =
      `Several containers use GPU ${listed(shared)}, but by default the driver lets only one open a device. ` +
      "Give their tenants the same process, or turn on the driver's device sharing.";
    findings.push(warning("device-not-shareable", message));
  }
  if (pipes !== undefined && !accesses.some(({ mounts }) => mounts.some(({ path }) => path === pipes)))
    findings.push(warning("unsupported-control", `This device has no MPS, so ${quote(pipes)} is not used.`));
  return findings;
}

function uncapped(workloads: readonly Workload[], { preload }: DeploymentOptions): Diagnostic[] {
  const open = workloads.filter(
    (workload) => workload.memoryBytes.some(Boolean) && Object.keys(capsOf(workload, preload)).length === 0,
  );
  const message = `Nothing in this file limits the memory of ${namesOf(open)}. On AMD and NVIDIA, the preloaded library does, in every format but kubernetes: build it, or give its path with --preload. In a cluster, --claims does.`;
  return open.length > 0 ? [warning("memory-not-capped", message)] : [];
}

function writeContainers(
  { devices, controls }: CheckedScenario,
  workloads: readonly Workload[],
  shared: readonly number[],
  options: DeploymentOptions,
): Written {
  const { format, tenant, image, resource, mpsPipeDirectory, preload } = options;
  const vendor = vendorOf(devices[0] as Device);
  const hasDevicePlugin = format === "kubernetes";
  const containers = workloads.map((workload) => ({
    ...workload,
    access: withPreload(
      vendor.container(workload.slices, { controls, mpsPipeDirectory, hasDevicePlugin }),
      capsOf(workload, preload),
      [{ path: String(preload), readOnly: true }],
    ),
  }));
  const name = tenant === undefined ? "coremask" : (workloads[0] as Workload).name;
  const pod = { name, image, resource, gpuCount: devices.length, sharesGpu: shared.length > 0 };
  const { lines, diagnostics } = hasDevicePlugin
    ? writePod(containers, pod)
    : format === "cdi"
      ? writeCdiSpec(containers)
      : writeComposeFile(containers, image);
  return { lines, diagnostics: [...diagnostics, ...accessFindings(containers, shared, options)] };
}

/** For a plan without errors. The diagnostics are only those of the format. */
export function writeDeployment(
  scenario: CheckedScenario,
  { plan, planning: { planner }, granted }: Arrangement,
  options: DeploymentOptions,
): Deployment {
  const all = workloadsOf(granted);
  const chosen = all.filter(
    ({ tenants }) => options.tenant === undefined || tenants.includes(options.tenant),
  );
  const used = new Set(chosen.flatMap(({ slices }) => slices.map(({ gpu }) => gpu)));
  const shared = sharedGpus(all).filter((gpu) => used.has(gpu));
  const { lines, diagnostics } = options.claims
    ? writeClaims(chosen, granted, options.image)
    : options.format === "systemd"
      ? writeDropIns(chosen, planner, scenario.devices, options.preload)
      : writeContainers(scenario, chosen, shared, options);
  const names = new Set(chosen.flatMap(({ tenants }) => tenants));
  const tenants = plan.tenants.filter(({ name }) => names.has(name));
  return {
    text: hasErrors(diagnostics) ? "" : `${lines.join("\n")}\n`,
    workloads: hasErrors(diagnostics) ? [] : chosen.map(({ name, tenants }) => ({ name, tenants })),
    diagnostics: [
      ...controlsLeftOut(planner, tenants),
      ...(options.claims ? [] : uncapped(chosen, options)),
      ...diagnostics,
    ],
  };
}

/**
 * Plans a scenario, and writes the plan as a Kubernetes pod or claims, a CDI spec, a Compose file or systemd drop-ins.
 * @throws InputError if the scenario or the options are malformed.
 */
export function planDeployment(scenario: Scenario, options: DeploymentOptions): Deployment {
  checkDeploymentOptions(options);
  const checked = checkScenario(asDeployed(scenario, options));
  if (options.tenant !== undefined) indexOfTenant(checked, options.tenant);
  const arrangement = complete(arrange(scenario.tenants, checked), {});
  const { diagnostics } = arrangement.plan;
  if (hasErrors(diagnostics)) return deepFreeze({ text: "", workloads: [], diagnostics });
  const deployment = writeDeployment(checked, arrangement, options);
  return deepFreeze({ ...deployment, diagnostics: [...diagnostics, ...deployment.diagnostics] });
}
