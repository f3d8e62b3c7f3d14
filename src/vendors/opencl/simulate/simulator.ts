import { AdrenoNote, Constraint } from "../../../../assembly/abi/opencl-simulate.ts";
import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { counted, inMicroseconds, quote } from "../../../base/text.ts";
import type { UnitRoom } from "../../../core/occupancy.ts";
import { type NoteRecord, PolicyKind, policyInput } from "../../../core/simulation.ts";
import { checkBlocks, type Simulator, type TraceMark } from "../../../driver/simulator.ts";
import type { TenantOnGpu } from "../../../model/tenant.ts";
import type { HintChange, OpenClTenantControls } from "../controls.ts";
import { type ClockStep, type OpenClDevice, usableSteps } from "../device.ts";
import { DEFAULT_PERF_HINT, type Level } from "../hints.ts";
import { controlsOf } from "../plan/stream-controls.ts";
import { missingHint, unknownSupport } from "../rules/context-rules.ts";
import { clockFigures, energyAssumption } from "./energy.ts";
import { InheritedClock } from "./inherited-clock.ts";

interface PlacedChange extends HintChange {
  /** As it was listed. */
  readonly index: number;
}

/** One tenant's hint changes, and what became of them in a run. */
class HintChanges {
  /** By time; those at the same time stay as listed. */
  readonly inOrder: readonly PlacedChange[];
  readonly #tenant: string;
  readonly #path: string;
  #made = 0;
  #inFlight = 0;
  #firstInFlight: PlacedChange | undefined;

  constructor({ name, path, controls }: TenantOnGpu) {
    this.#tenant = name;
    this.#path = path;
    this.inOrder = ((controls as OpenClTenantControls).hintChanges ?? [])
      .map(({ atUs, perfHint, finish = false }, index) => ({ atUs, perfHint, finish, index }))
      .sort((a, b) => a.atUs - b.atUs);
  }

  onHintSet({ first: index, second: isInFlight }: NoteRecord): TraceMark {
    const change = this.inOrder[index] as PlacedChange;
    this.#made++;
    if (isInFlight) {
      this.#inFlight++;
      this.#firstInFlight ??= change;
    }
    return { name: `perfHint ${change.perfHint}${isInFlight ? ", with work in flight" : ""}` };
  }

  findings(): Diagnostic[] {
    const tenant = this.#tenant;
    const pathOf = ({ index }: PlacedChange) => `${this.#path}.hintChanges[${index}]`;
    const findings: Diagnostic[] = [];
    if (this.#firstInFlight !== undefined) {
      const { perfHint, atUs } = this.#firstInFlight;
      const others = this.#inFlight > 1 ? `, as at ${counted(this.#inFlight - 1, "later change")}` : "";
      const message = `${quote(tenant)} has work in flight when its hint changes to ${perfHint} at ${inMicroseconds(atUs)}${others}. A driver may run that work at either level. Add "finish: true", and call clFinish first.`;
      findings.push(warning("hint-in-flight", message, { tenant, path: pathOf(this.#firstInFlight) }));
    }
    const unused = this.inOrder[this.#made];
    if (unused !== undefined) {
      const message = `The run ends before ${counted(this.inOrder.length - this.#made, "hint change")} of ${quote(tenant)}, from ${inMicroseconds(unused.atUs)} on.`;
      findings.push(info("hint-change-unused", message, { tenant, path: pathOf(unused) }));
    }
    return findings;
  }
}

/** Assumed to be all that a CU holds: the largest work-group and the local memory that a driver reports. */
const CU: UnitRoom = {
  threads: 1024,
  waveThreads: 64,
  blocks: 16,
  sharedBytes: 32768,
  reservedBytes: 0,
  sharedGrain: 1,
};
/** Without a table, blocks take their stated time whatever the hints. */
const FIXED_CLOCK: readonly ClockStep[] = [{ mhz: 1 }];

const constraintOf = (level: Level): Constraint =>
  ({ high: Constraint.Max, normal: Constraint.None, low: Constraint.Min })[level];

const urgencyOf = (level: Level | null): number => ({ low: 0, normal: 1, high: 2 })[level ?? "normal"];

function noClockTable({ name }: OpenClDevice): Diagnostic {
  const message = `${quote(name)} has no clock table, so blocks take their blockUs under every perfHint, and there is no figure for energy. Add "clocks" to its description.`;
  return warning("no-clock-table", message);
}

function governorAssumption(): Diagnostic {
  const message =
    "Where no hint holds the clock, the governor's ramp is an assumption: it starts at the bottom, and moves one step every 10 ms by load. The real one is in closed firmware.";
  return info("governor-assumed", message);
}

export const openclSimulator: Simulator<OpenClDevice> = {
  *begin(device, tenants) {
    if (device.family !== "adreno") {
      const message = `Of OpenCL devices only an Adreno can be simulated, and ${quote(device.name)} is not described as one. Its latencies cannot be predicted, for a run or for targetP99Us.`;
      throw inputError("unsupported-device", message, { path: "device" });
    }
    yield* checkBlocks(device, tenants, CU);
    const steps = usableSteps(device);
    const clock = steps.length > 0 ? steps : FIXED_CLOCK;
    const lack = missingHint([device], "perfHint");
    const given = tenants.map((tenant) => controlsOf(device, tenant));
    const changes: HintChanges[] = [];

    const input = policyInput(PolicyKind.Adreno);
    input.ints(device.units, CU.waveThreads, CU.threads / CU.waveThreads, CU.sharedBytes);
    input.ints(clock.length).floats(...clock.map(({ mhz }) => mhz));
    for (const [stream, { perfHint }] of given.entries()) {
      const level = lack === undefined ? (perfHint ?? DEFAULT_PERF_HINT) : "normal";
      if (lack === undefined) changes.push(new HintChanges(tenants[stream] as TenantOnGpu));
      const later = changes[stream]?.inOrder ?? [];
      input.ints(constraintOf(level), later.length);
      for (const { atUs, perfHint, finish = false } of later)
        input.floats(atUs).ints(constraintOf(perfHint), finish);
      if (later.length > 0) yield 0;
    }

    const inherited = new InheritedClock(
      tenants.map(({ name }, stream) => ({ name, level: given[stream]?.perfHint ?? DEFAULT_PERF_HINT })),
    );
    const findings: Diagnostic[] = [];
    if (lack !== undefined) {
      const message = `${lack} Its governor is taken to set the clock, and perfHint and hintChanges have no effect.`;
      findings.push(warning("no-perf-hint", message));
    }
    // The plan warns of a hint that is given, but the default and the changes need the extension too.
    if (given.every(({ perfHint }) => perfHint === null))
      findings.push(...unknownSupport([device], ["perfHint"]));
    if (steps.length === 0) findings.push(noClockTable(device));
    else findings.push(governorAssumption(), energyAssumption(steps));

    return {
      policy: input.words,
      priorities: given.map(({ priority }) => urgencyOf(priority)),
      unitName: (unit) => `CU ${unit}`,
      onNote(note) {
        if (note.kind === AdrenoNote.HintSet) {
          const own = changes[note.stream];
          inherited.onHint(note.stream, own?.inOrder[note.first]?.perfHint as Level, note.atUs);
          return own?.onHintSet(note);
        }
        inherited.onClock(note.first > 0 && note.first === steps.length - 1, note.atUs);
        const step = steps[note.first];
        return step && { name: "clock (MHz)", value: step.mhz };
      },
      finish: (times) => ({
        diagnostics: [
          ...inherited.findings(),
          ...changes.flatMap((tenant) => tenant.findings()),
          ...findings,
        ],
        figures: steps.length > 0 ? clockFigures(steps, times) : {},
      }),
    };
  },

  confinementOf: () => null,

  stepTraits: () => ({ room: CU }),

  urgencyOf: ({ priority = null }) => urgencyOf(priority as Level | null),

  evidence: ({ clocks }) =>
    "No hardware measurement backs the Adreno model. Its clock follows Qualcomm's kernel driver, " +
    `${clocks ? "without thermal limits, and blockUs is the time at the top step that every speed bin has" : "but stands still here, for want of a table"}. ` +
    `It assumes that one kernel runs at a time, to its end, and that a CU holds ${CU.threads} threads.`,
};
