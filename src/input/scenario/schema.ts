import * as v from "valibot";
import { MAX_LAUNCH_WAITS, MAX_STEP_POINTS, MAX_STEP_STREAMS } from "../../../assembly/abi/requests.ts";
import { limits } from "../../base/limits.ts";
import { once } from "../../base/values.ts";
import type { ControlScope } from "../../model/control.ts";
import { isMask } from "../../model/mask.ts";
import { controlsFor } from "../../vendors/registry.ts";
import { sliceEntries } from "./held.ts";
import { MEMORY_TEXT, SHARE_TEXT } from "./quantities.ts";

export const SCENARIO_VERSION = 1;

/** The members with which a tenant asks for units. It may have one of them. */
export const ASKING_MEMBERS = ["units", "share", "mask", "targetP99Us"] as const;

/**
 * @param keywords JSON Schema for rules that `checkScenario` enforces itself, with better messages
 *   than a pattern could give.
 */
function described<S extends v.GenericSchema>(schema: S, description: string, keywords: object = {}) {
  return v.pipe(schema, v.metadata({ description, ...keywords }));
}

function optional<S extends v.GenericSchema>(schema: S, description: string, keywords?: object) {
  return v.optional(described(schema, description, keywords));
}

function maskMessage({ input }: v.StringIssue): string {
  const message = 'A mask must be text, such as "0-15" or "0xff00".';
  if (typeof input === "number")
    return `${message} Put it in quotes: a number could mean one unit or a set of bits.`;
  return isMask(input) ? `${message} Pass this Mask's toHex().` : message;
}

/** The standard advice, to write only the number, would turn 25% into 25 units. Empty leaves the standard message. */
const unitsMessage = ({ input }: v.NumberIssue): string =>
  typeof input === "string" && input.includes("%")
    ? 'A percentage is a share. Write "share" in place of "units".'
    : "";

const wholeNumber = (least: number, most = Number.MAX_SAFE_INTEGER, typeMessage?: typeof unitsMessage) =>
  v.pipe(v.number(typeMessage), v.integer(), v.minValue(least), v.maxValue(most));
const duration = () => v.pipe(v.number(), v.gtValue(0), v.maxValue(limits.timeUs));
export const time = () => v.pipe(v.number(), v.minValue(0), v.maxValue(limits.timeUs));

const sliceUnits = () => wholeNumber(1, limits.maskBits);
const points = <S extends v.GenericSchema>(point: S) =>
  v.pipe(v.array(point), v.minLength(1, "The list must not be empty."), v.maxLength(MAX_STEP_POINTS));

function controlMembers(scope: ControlScope) {
  return Object.fromEntries(
    controlsFor(scope).map(({ name, schema, description }) => [name, optional(schema, description)]),
  );
}

export const kernelSchema = /* @__PURE__ */ once(() =>
  v.strictObject({
    name: optional(v.string(), "Shown in traces."),
    blocks: described(wholeNumber(1), "Thread blocks (work-groups) in each launch."),
    threads: optional(wholeNumber(1, 65536), "Threads in each block. Only an NPU needs none."),
    sharedBytes: optional(wholeNumber(0, 2 ** 24), "Shared memory (LDS) of each block."),
    blocksPerUnit: optional(
      wholeNumber(1, 65536),
      "The most of its blocks that fit on one unit, where registers are the limit.",
    ),
    blockUs: described(duration(), "How long one block runs, in microseconds."),
    blockJitter: optional(
      v.pipe(v.number(), v.minValue(0), v.maxValue(1)),
      "Each block's time varies by up to this fraction either way.",
    ),
    atUs: optional(time(), "When the first launch is submitted.", { default: 0 }),
    everyUs: optional(
      duration(),
      "The time between submissions. Without it, each repeat follows the last one's end.",
    ),
    arrivals: optional(
      v.picklist(["periodic", "poisson"]),
      "With poisson, everyUs is the mean of random times.",
    ),
    pauseUs: optional(time(), "Without everyUs: the time from one launch's end to the next submission."),
    jitterUs: optional(time(), "Each submission is late by a random time of up to this."),
    count: optional(wholeNumber(1), "Launches.", { default: 1 }),
    tracedUs: optional(points(duration()), "In a step: its duration in each of the tenant's traces."),
    bytes: optional(wholeNumber(0), "In a step: what it reads and writes in the card's memory."),
    kind: optional(
      v.picklist(["streaming", "copy", "transfer"]),
      "In a step: a kernel that streams through memory, a copy on the card, or a transfer over the bus.",
    ),
    stream: optional(
      wholeNumber(0, MAX_STEP_STREAMS - 1),
      "In a step: launches of different streams may overlap.",
    ),
    after: optional(
      v.pipe(v.array(wholeNumber(0)), v.maxLength(MAX_LAUNCH_WAITS)),
      "In a step: the indexes of earlier kernels that must end first.",
    ),
    afterWaitUs: optional(
      time(),
      "In a step: the host waits for all earlier kernels, and launches it so much later.",
    ),
    ...controlMembers("kernel"),
  }),
);

function requestsSchema() {
  return v.strictObject({
    perSecond: optional(v.pipe(v.number(), v.gtValue(0), v.maxValue(1e9)), "The mean rate of arrivals."),
    arrivals: optional(v.picklist(["periodic", "poisson"]), "With perSecond: evenly, or at random.", {
      default: "poisson",
    }),
    count: optional(wholeNumber(1, limits.simulatedBlocks), "Requests. Alone, it runs them back to back."),
    atUs: optional(
      v.pipe(
        v.array(time()),
        v.minLength(1, "A log needs at least one arrival."),
        v.maxLength(limits.loggedRequests),
      ),
      "Each arrival, in microseconds from the start.",
    ),
    steps: optional(wholeNumber(1, limits.simulatedBlocks), "The steps in a request.", { default: 1 }),
  });
}

const traceFiles = () =>
  points(
    v.strictObject({
      path: v.string(),
      units: optional(sliceUnits(), "The slice that it was recorded on. The default is the whole card."),
    }),
  );

/** Paths are relative to the scenario's file. */
export const profileSchema = () => v.union([v.string(), traceFiles()]);

function stepMembers() {
  const traced = v.strictObject({
    device: optional(v.string(), "The card's name."),
    units: described(points(sliceUnits()), "The effective units of each trace, the most first."),
    hostOverhead: optional(
      v.pipe(v.number(), v.minValue(0.01), v.maxValue(100)),
      "How many times slower the host launched under the profiler.",
    ),
    guessedGrids: optional(v.boolean(), "Whether the trace lacked the grids of much of the work."),
    escapes: optional(v.boolean(), "Whether its streams ran outside the slice that it was traced on."),
  });
  return {
    requests: optional(
      requestsSchema(),
      "With this, kernels are one step, and latencies are those of requests.",
    ),
    measured: optional(
      points(v.strictObject({ units: sliceUnits(), us: duration() })),
      "The time of one step alone on slices of a few sizes.",
    ),
    profile: optional(
      profileSchema(),
      "In a file only: a profiler trace, or traces on slices of several sizes.",
    ),
    traced: optional(traced, "Where the kernels' tracedUs come from."),
    graph: optional(v.boolean(), "True leaves out the host's launch times, as a CUDA or HIP graph does."),
  };
}

export const tenantSchema = /* @__PURE__ */ once(() => {
  const tenant = v.strictObject({
    name: described(
      v.pipe(v.string(), v.regex(/\S/, "A name must not be empty.")),
      "Unique among the tenants.",
    ),
    units: optional(
      wholeNumber(1, undefined, unitsMessage),
      "At least this many effective units, on each GPU that it uses.",
    ),
    share: optional(
      v.union([
        described(v.string(), "Such as 25%, 1/3 or rest.", { pattern: SHARE_TEXT.source }),
        described(v.number(), "Such as 0.25.", { exclusiveMinimum: 0, maximum: 1 }),
      ]),
      "A part of a GPU, or rest for what the others leave.",
      { examples: ["25%", "1/3", 0.25, "rest"] },
    ),
    mask: optional(
      v.string(maskMessage),
      "Exactly these units, as ranges or hex. It may overlap another tenant's.",
      { examples: ["0-15,32-47", "0xff00"] },
    ),
    targetP99Us: optional(
      duration(),
      "The 99th percentile of latency that its requests or launches must meet, in microseconds.",
    ),
    deadlineUs: optional(
      duration(),
      "A simulation counts the requests or launches that take longer than this.",
    ),
    gpu: optional(wholeNumber(0, limits.devices - 1), "Pins the tenant to this GPU, counted from 0."),
    gpus: optional(wholeNumber(1, limits.devices), "Spans this many GPUs with equal slices.", { default: 1 }),
    memory: optional(
      v.union([
        described(v.string(), "Such as 20GiB.", { pattern: MEMORY_TEXT.source }),
        described(wholeNumber(0), "Bytes."),
      ]),
      "Its need on each GPU. It guides placement, and coremask apply books it.",
      { examples: ["20GiB", "512 MB"] },
    ),
    process: optional(
      v.union([v.string(), v.number()]),
      "Tenants are streams of one process unless they name different ones.",
    ),
    ...controlMembers("tenant"),
    kernels: optional(v.array(kernelSchema()), "The work that it submits."),
    ...stepMembers(),
  });
  const has = (member: string) => ({ properties: { [member]: true }, required: [member] });
  const pairs = ASKING_MEMBERS.flatMap((first, index) =>
    ASKING_MEMBERS.slice(index + 1).map((second) => ({ allOf: [has(first), has(second)] })),
  );
  return described(
    tenant,
    "One in-order stream of work. It has at most one of units, share, mask and targetP99Us; with none it shares the whole GPU.",
    { not: { anyOf: pairs } },
  );
});

function createSchema() {
  // Each vendor checks its own descriptions, when the devices are resolved.
  const description = v.looseObject({});
  const scenario = v.strictObject({
    $schema: optional(v.string(), "Lets an editor check this file."),
    version: optional(v.literal(SCENARIO_VERSION), "The version of this format.", {
      default: SCENARIO_VERSION,
    }),
    device: described(
      v.union([v.string(), v.array(description), description]),
      "A catalogue name, a path relative to this file, a device description, a list of them, or saved devices.",
      { examples: ["mi300x", "./devices.json"] },
    ),
    gpus: optional(wholeNumber(1, limits.devices), "How many of the device there are."),
    seed: optional(wholeNumber(0, 2 ** 32 - 1), "Fixes every random draw of a simulation.", { default: 0 }),
    held: optional(
      v.array(v.object(sliceEntries())),
      "Slices that others hold, as coremask ps --json lists them. The plan avoids their units and memory.",
    ),
    ...controlMembers("scenario"),
    tenants: described(
      v.pipe(
        v.array(tenantSchema()),
        v.minLength(1, "A scenario needs at least one tenant."),
        v.maxLength(limits.tenants),
      ),
      "Those who share the devices.",
    ),
  });
  return described(scenario, "Who shares which GPUs.", { title: "coremask scenario" });
}

/** The shape of a scenario, and the source of the published JSON Schema. Building it takes 2 ms, which `run` does not need. */
export const scenarioSchema = /* @__PURE__ */ once((): v.GenericSchema => createSchema());
