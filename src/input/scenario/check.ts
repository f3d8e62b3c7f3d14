import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { InputError, inputError } from "../../base/errors.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { complete, Pacer, type Steps } from "../../base/steps.ts";
import { didYouMean } from "../../base/suggest.ts";
import { counted, listed, quote, show } from "../../base/text.ts";
import { isRecord, joinPath, MOST_PROBLEMS } from "../../base/validate.ts";
import type { ControlScope, ControlValues } from "../../model/control.ts";
import { Mask } from "../../model/mask.ts";
import type {
  Ask,
  CheckedKernel,
  CheckedScenario,
  CheckedTenant,
  Kernel,
  Scenario,
  Tenant,
} from "../../model/scenario.ts";
import { resolveDevices } from "../../vendors/devices.ts";
import { controlsFor } from "../../vendors/registry.ts";
import { checkHeldGpus } from "./held.ts";
import { readMemory, readShare } from "./quantities.ts";
import { checkRequests } from "./requests.ts";
import { ASKING_MEMBERS, SCENARIO_VERSION } from "./schema.ts";
import { findShapeProblems } from "./shape.ts";

/** A few milliseconds' worth. */
export const KERNELS_AT_ONCE = 1024;
const KERNELS_LIKE_A_TENANT = 8;

/** Collects problems, so that one run reports them all. */
class Problems {
  readonly found: Diagnostic[];
  readonly #misshapen: ReadonlySet<string | undefined>;

  constructor(ofShape: readonly Diagnostic[]) {
    this.found = [...ofShape];
    this.#misshapen = new Set(ofShape.map(({ path }) => path));
  }

  add(code: string, path: string, message: string): void {
    this.found.push(error(code, message, { path }));
  }

  /** Whether the schema passed the value at `path`. */
  isSound(path: string): boolean {
    return !this.#misshapen.has(path);
  }

  /** Runs `read` on a member that is present and has the right type, and places what it throws at `path`. */
  read<T, R>(path: string, value: T | undefined, read: (value: T) => R): R | undefined {
    if (value === undefined || !this.isSound(path)) return undefined;
    try {
      return read(value);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      const placed = cause.diagnostics.map((problem) => ({ path, ...problem }));
      this.found.push(...placed.filter((problem) => this.isSound(problem.path)));
      return undefined;
    }
  }

  throwIfAny(): void {
    const [first, ...others] = this.found.slice(0, MOST_PROBLEMS);
    if (first !== undefined) throw new InputError([first, ...others]);
  }
}

export function readMask(text: string): Extract<Ask, { kind: "mask" }> {
  const mask = Mask.parse(text);
  if (mask.isEmpty()) throw inputError("empty-mask", `The mask ${quote(text)} selects no unit.`);
  return { kind: "mask", mask };
}

function checkAsk(tenant: Tenant, path: string, problems: Problems): Ask {
  const [first, second, ...more] = ASKING_MEMBERS.filter((member) => tenant[member] !== undefined);
  if (first !== undefined && second !== undefined) {
    const members = listed([first, second, ...more]);
    problems.add("conflicting-members", `${path}.${second}`, `This tenant has ${members}. Keep one of them.`);
  }
  const share = problems.read(`${path}.share`, tenant.share, readShare);
  const mask = problems.read(`${path}.mask`, tenant.mask, readMask);
  if (tenant.units !== undefined) return { kind: "units", units: tenant.units };
  if (tenant.targetP99Us !== undefined) return { kind: "target", p99Us: tenant.targetP99Us };
  return share ?? mask ?? { kind: "whole" };
}

/** @param deviceCount Undefined where the devices have a problem of their own. */
function checkPlacement(
  tenant: Tenant,
  path: string,
  deviceCount: number | undefined,
  problems: Problems,
): void {
  const gpu = problems.read(`${path}.gpu`, tenant.gpu, Number);
  const gpus = problems.read(`${path}.gpus`, tenant.gpus, Number) ?? 1;
  if (gpu !== undefined && gpus > 1) {
    const message = `A tenant cannot both be pinned to GPU ${gpu} and span ${gpus} GPUs. Remove gpu or gpus.`;
    problems.add("conflicting-members", `${path}.gpu`, message);
  }
  if (deviceCount === undefined) return;
  const available = `the scenario has ${counted(deviceCount, "GPU")}`;
  if (gpu !== undefined && gpu >= deviceCount) {
    problems.add("no-such-gpu", `${path}.gpu`, `There is no GPU ${gpu}: ${available}, counted from 0.`);
  }
  if (gpus > deviceCount) {
    problems.add("too-few-gpus", `${path}.gpus`, `This tenant spans ${gpus} GPUs, but ${available}.`);
  }
}

function checkNames(tenants: readonly Tenant[], problems: Problems): void {
  const firstWithName = new Map<string, number>();
  for (const [index, tenant] of tenants.entries()) {
    if (typeof tenant?.name !== "string") continue;
    const first = firstWithName.get(tenant.name);
    if (first === undefined) firstWithName.set(tenant.name, index);
    else {
      const message = `The name ${quote(tenant.name)} is taken by tenants[${first}]. Give each tenant its own.`;
      problems.add("duplicate-name", `tenants[${index}].name`, message);
    }
  }
}

function checkKernel(
  kernel: Kernel,
  controls: ControlValues,
  path: string,
  problems: Problems,
): CheckedKernel {
  const { everyUs, pauseUs, arrivals, atUs = 0, count = 1 } = kernel;
  if (everyUs !== undefined && pauseUs !== undefined) {
    problems.add(
      "conflicting-members",
      `${path}.pauseUs`,
      "Repeats follow either everyUs or pauseUs. Keep one of them.",
    );
  }
  if (arrivals !== undefined && everyUs === undefined) {
    problems.add(
      "missing-member",
      `${path}.arrivals`,
      "arrivals needs everyUs, the mean time between submissions.",
    );
  }
  // A loop, because there may be a million kernels.
  const checked: Record<string, unknown> = {};
  for (const name of Object.keys(kernel) as (keyof Kernel)[])
    if (kernel[name] !== undefined && !(name in controls)) checked[name] = kernel[name];
  return Object.assign(checked as unknown as Kernel, { atUs, count, controls });
}

/** Returns a function that picks the controls of one scope out of a well-shaped object. */
function controlPicker(
  scope: ControlScope,
  problems: Problems,
): (holder: object, path: string) => ControlValues {
  const controls = controlsFor(scope);
  return (holder, path) => {
    const values = holder as ControlValues;
    const given = controls.filter(({ name }) => values[name] !== undefined);
    for (const { name, excludes } of given) {
      if (excludes === undefined || values[excludes] === undefined) continue;
      problems.add(
        "conflicting-members",
        joinPath(path, name),
        `${name} cannot stand beside ${excludes}. Keep one of them.`,
      );
    }
    return Object.fromEntries(given.map(({ name }) => [name, values[name]]));
  };
}

/** The faults that would make every other message misleading or slow. */
function checkOutline(input: unknown): asserts input is Scenario {
  if (!isRecord(input)) {
    throw inputError(
      "wrong-type",
      `A scenario is an object with "device" and "tenants", not ${show(input)}.`,
    );
  }
  const { version, device, tenants } = input;
  if (typeof version === "number" && Number.isInteger(version) && version > SCENARIO_VERSION) {
    const message = `This scenario has version ${version}, and this coremask reads version ${SCENARIO_VERSION}. Upgrade coremask.`;
    throw inputError("unsupported-version", message, { path: "version" });
  }
  const size = new Problems([]);
  if (Array.isArray(tenants))
    size.read("tenants", tenants.length, (count) => checkLimit("tenants", count, limits.tenants));
  if (Array.isArray(device))
    size.read("device", device.length, (count) => checkLimit("devices", count, limits.devices));
  for (const [index, tenant] of Array.isArray(tenants) && size.found.length === 0 ? tenants.entries() : []) {
    const log: unknown = tenant?.requests?.atUs;
    if (Array.isArray(log))
      size.read(`tenants[${index}].requests.atUs`, log.length, (count) =>
        checkLimit("arrivals in a log", count, limits.loggedRequests),
      );
  }
  size.throwIfAny();
}

/**
 * Checks a scenario, looks up its devices and fills in its defaults.
 * @throws InputError with every problem, each with its `path`.
 */
export const checkScenario = (input: unknown): CheckedScenario => complete(checkInSteps(input));

export function* checkInSteps(input: unknown): Steps<CheckedScenario> {
  checkOutline(input);
  const problems = new Problems(yield* findShapeProblems(input));
  // A list this long was cut short, so it no longer tells which members are sound.
  if (problems.found.length >= MOST_PROBLEMS) problems.throwIfAny();
  const wellShaped = problems.found.length === 0;

  const devices = problems.isSound("gpus")
    ? problems.read("device", input.device, (device) => resolveDevices(device, input.gpus, "device"))
    : undefined;
  const listedTenants: readonly Tenant[] = Array.isArray(input.tenants) ? input.tenants : [];
  checkNames(listedTenants, problems);
  const [ofTenant, ofKernel] = [controlPicker("tenant", problems), controlPicker("kernel", problems)];
  const pacer = new Pacer(KERNELS_AT_ONCE);
  const tenants: CheckedTenant[] = [];
  for (const [index, tenant] of listedTenants.entries()) {
    if (typeof tenant !== "object" || tenant === null) continue;
    const path = `tenants[${index}]`;
    const ask = checkAsk(tenant, path, problems);
    checkPlacement(tenant, path, devices?.length, problems);
    const memoryBytes = problems.read(`${path}.memory`, tenant.memory, readMemory) ?? 0;
    if (pacer.isDue(KERNELS_LIKE_A_TENANT)) yield 0;
    if (!wellShaped) continue;
    const { name, gpu, gpus = 1, process = "", kernels = [] } = tenant;
    const deadlineUs = tenant.deadlineUs ?? tenant.targetP99Us;
    const pin = gpu === undefined ? {} : { gpu };
    const checkedKernels: CheckedKernel[] = [];
    for (const [at, kernel] of kernels.entries()) {
      const place = `${path}.kernels[${at}]`;
      checkedKernels.push(checkKernel(kernel, ofKernel(kernel, place), place, problems));
      if (pacer.isDue()) yield 0;
    }
    const requests = yield* checkRequests(tenant, checkedKernels, path, problems.found);
    tenants.push({
      name,
      ask,
      ...pin,
      ...(deadlineUs !== undefined && { deadlineUs }),
      gpus,
      memoryBytes,
      process: String(process),
      controls: ofTenant(tenant, path),
      kernels: checkedKernels,
      ...(requests && { requests }),
    });
  }
  const controls = controlPicker("scenario", problems)(input, "");
  problems.throwIfAny();
  const { seed = 0, held = [] } = input;
  checkHeldGpus(held, devices?.length ?? 0);
  return { devices: devices ?? [], controls, seed, held, tenants };
}

/** @throws InputError if no tenant has that name. */
export function indexOfTenant({ tenants }: CheckedScenario, name: string): number {
  const names = tenants.map((tenant) => tenant.name);
  if (names.includes(name)) return names.indexOf(name);
  const hint = typeof name === "string" ? didYouMean(name, names) : "";
  throw inputError("unknown-tenant", `There is no tenant ${show(name)}.${hint}`);
}
