// Predictions for real models, beside what was measured. test/vectors/models/README.md describes the recordings.
import { type Scenario, type SimulatedTenant, simulate, type Tenant } from "coremask";
import { readProfile } from "coremask/node";
import { readJsonLines } from "../vectors.ts";

/** Each with its card. */
export const MODEL_SETS: Readonly<Record<string, string>> = {
  first: "h200",
  second: "h200",
  third: "h200",
  "held-out": "h200",
};

const WHOLE = 132;
const TRACED_SLICE = 32;
const MEASURED_SIZES = [8, TRACED_SLICE, WHOLE];

export type Source = "eager" | "graph" | "two eager" | "two graph" | "measured";

interface Recorded {
  readonly model: string;
  readonly sms: number;
}
interface StepRow {
  readonly kind: string;
  readonly tenants: readonly (Recorded & { readonly us: number })[];
}
interface LoadRow {
  readonly tenants: readonly (Recorded & { readonly p99Us: number; readonly atUs: readonly number[] })[];
}

export interface Outcome extends Recorded {
  readonly measuredUs: number;
  readonly predictedUs: number;
  /** The top of the range. */
  readonly topUs: number;
}

export const errorOf = ({ measuredUs, predictedUs }: Outcome): number =>
  Math.abs(predictedUs / measuredUs - 1);

/** By nearest rank. */
export const percentile = (values: readonly number[], percent: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;

export class ModelSet {
  readonly #name: string;
  readonly #rows: readonly StepRow[];
  readonly #tenants = new Map<string, Promise<Tenant>>();

  constructor(name: string) {
    this.#name = name;
    this.#rows = readJsonLines<StepRow>(`models/${name}/steps.jsonl`);
  }

  #alone(kind = "alone"): StepRow["tenants"] {
    return this.#rows.filter((row) => row.kind === kind).flatMap(({ tenants }) => tenants);
  }

  tracePath(model: string, sms: number, kind: string): string {
    return `test/vectors/models/${this.#name}/${model}.${sms}.${kind}.json.gz`;
  }

  async #read(model: string, source: Source, graph: boolean): Promise<Tenant> {
    if (source === "measured") {
      const points = this.#alone().filter(
        (point) => point.model === model && MEASURED_SIZES.includes(point.sms),
      );
      return { name: model, measured: points.map(({ sms, us }) => ({ units: sms, us })) };
    }
    const sizes = source.startsWith("two") ? [WHOLE, TRACED_SLICE] : [WHOLE];
    const traces = sizes.map((units) => ({
      path: this.tracePath(model, units, source.replace("two ", "")),
      units,
    }));
    return (await readProfile(traces, { name: model, graph })).tenant;
  }

  tenant(model: string, source: Source, graph = true): Promise<Tenant> {
    const key = `${model} ${source} ${graph}`;
    const tenant = this.#tenants.get(key) ?? this.#read(model, source, graph);
    this.#tenants.set(key, tenant);
    return tenant;
  }

  /** Side by side, from the first SM on, or else all on the whole card. */
  async #simulate(places: readonly (Recorded & Pick<Tenant, "requests">)[], source: Source, graph = true) {
    const tenants: Tenant[] = [];
    let first = 0;
    for (const { model, sms, requests } of places) {
      const slice = sms === WHOLE ? {} : { mask: `${first}-${first + sms - 1}` };
      tenants.push({ ...(await this.tenant(model, source, graph)), ...slice, requests });
      first += sms;
    }
    const scenario: Scenario = { device: MODEL_SETS[this.#name] ?? "", tenants };
    return simulate(scenario, { kernels: false }).tenants;
  }

  async #eachAlone(points: StepRow["tenants"], source: Source, graph: boolean): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const point of points) {
      const [result] = await this.#simulate([{ ...point, requests: { count: 1 } }], source, graph);
      outcomes.push(outcomeOf(point, point.us, result, "p50Us"));
    }
    return outcomes;
  }

  whole(source: Source): Promise<Outcome[]> {
    return this.#eachAlone(
      this.#alone().filter(({ sms }) => sms === WHOLE),
      source,
      true,
    );
  }

  /** On every size that the prediction was not given. */
  slices(source: Source): Promise<Outcome[]> {
    const seen =
      source === "measured" ? MEASURED_SIZES : source.startsWith("two") ? [WHOLE, TRACED_SLICE] : [WHOLE];
    return this.#eachAlone(
      this.#alone().filter(({ sms }) => !seen.includes(sms)),
      source,
      true,
    );
  }

  /** Steps that were launched kernel by kernel, without a profiler. */
  eager(): Promise<Outcome[]> {
    return this.#eachAlone(this.#alone("eager"), "eager", false);
  }

  /** Every tenant repeats its step, for about as long as the others. */
  async busy(source: Source, isShared = false): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const { kind, tenants } of this.#rows) {
      if (tenants.length < 2 || (kind === "shared") !== isShared) continue;
      const spanUs = 50 * Math.max(...tenants.map(({ us }) => us));
      const places = tenants.map((tenant) => ({
        ...tenant,
        requests: { count: Math.round(spanUs / tenant.us) },
      }));
      const results = await this.#simulate(places, source);
      outcomes.push(...tenants.map((tenant, index) => outcomeOf(tenant, tenant.us, results[index], "p50Us")));
    }
    return outcomes;
  }

  /** With the very arrivals that were recorded. */
  async loaded(source: Source): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const { tenants } of readJsonLines<LoadRow>(`models/${this.#name}/requests.jsonl`)) {
      const results = await this.#simulate(
        tenants.map((tenant) => ({ ...tenant, requests: { atUs: tenant.atUs } })),
        source,
      );
      outcomes.push(
        ...tenants.map((tenant, index) => outcomeOf(tenant, tenant.p99Us, results[index], "p99Us")),
      );
    }
    return outcomes;
  }
}

function outcomeOf(
  { model, sms }: Recorded,
  measuredUs: number,
  result: SimulatedTenant | undefined,
  figure: "p50Us" | "p99Us",
): Outcome {
  return {
    model,
    sms,
    measuredUs,
    predictedUs: result?.[figure] ?? Number.NaN,
    topUs: result?.p99RangeUs?.[1] ?? Number.NaN,
  };
}

export interface ModelCheck {
  readonly title: string;
  /** The median and p90 error to keep to, in percent. */
  readonly target?: readonly [number, number];
  run(set: ModelSet): Promise<Outcome[]>;
}

export const MODEL_CHECKS: readonly ModelCheck[] = [
  { title: "Whole card, from an eager trace", target: [2, 5], run: (set) => set.whole("eager") },
  { title: "Whole card, from a graph trace", target: [2, 5], run: (set) => set.whole("graph") },
  { title: "Slices, from one eager trace", target: [10, 25], run: (set) => set.slices("eager") },
  { title: "Slices, from one graph trace", target: [12, 40], run: (set) => set.slices("graph") },
  { title: "Slices, from two eager traces", target: [3, 7], run: (set) => set.slices("two eager") },
  { title: "Slices, from two graph traces", target: [3, 7], run: (set) => set.slices("two graph") },
  { title: "Slices, from three measured times", target: [3, 8], run: (set) => set.slices("measured") },
  { title: "Busy neighbours, from two eager traces", target: [6, 15], run: (set) => set.busy("two eager") },
  { title: "Busy neighbours, from two graph traces", target: [6, 15], run: (set) => set.busy("two graph") },
  { title: "Busy neighbours, from three measured times", run: (set) => set.busy("measured") },
  { title: "p99 under load, from two eager traces", target: [8, 20], run: (set) => set.loaded("two eager") },
  { title: "p99 under load, from two graph traces", target: [8, 20], run: (set) => set.loaded("two graph") },
  { title: "p99 under load, from one eager trace", run: (set) => set.loaded("eager") },
  { title: "p99 under load, from one graph trace", run: (set) => set.loaded("graph") },
  { title: "p99 under load, from three measured times", run: (set) => set.loaded("measured") },
  { title: "Two streams with no slices, from a graph trace", run: (set) => set.busy("graph", true) },
  { title: "Launched eagerly, from one eager trace", run: (set) => set.eager() },
];

/** The part of the measured values that are under the top of their range, and the median of that top over them. */
export function rangeFigures(outcomes: readonly Outcome[]): { covered: number; width: number } {
  const ratios = outcomes.map(({ topUs, measuredUs }) => topUs / measuredUs);
  return {
    covered: ratios.filter((ratio) => ratio >= 1).length / ratios.length,
    width: percentile(ratios, 50),
  };
}
