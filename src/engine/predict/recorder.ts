import { limits } from "../../base/limits.ts";
import { sortInSteps } from "../../base/sort.ts";
import { Pacer, type Steps } from "../../base/steps.ts";
import type { RequestListener } from "../../core/requests.ts";
import type { BlockRecord, LaunchRecord, NoteRecord } from "../../core/simulation.ts";
import type { PolicyRun, TraceMark } from "../../driver/simulator.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { type GpuObserver, Lanes, type Observer, type ServingUnits } from "./observer.ts";
import type { RecordedLaunches, RecordedMark, Recording } from "./recording.ts";

/** A mark is an object, and costs as much as this many blocks. */
const BLOCKS_PER_MARK = 32;

/** Entries of `width` numbers, back to back, each beginning with its start, its end and its tenant. */
type Track = number[];
const BLOCK_WIDTH = 4;
const SPELL_WIDTH = 3;
const LAUNCH_WIDTH = 4;

const ENTRIES_AT_ONCE = 131_072;
/** Finding a track in memory costs as much as copying so many entries. */
const ENTRIES_IN_A_TRACK = 16;

function* column<Column extends Float64Array | Uint32Array | Uint16Array>(
  kind: new (length: number) => Column,
  tracks: readonly Track[],
  width: number,
  member: number,
): Steps<Column> {
  const values = new kind(tracks.reduce((sum, { length }) => sum + length, 0) / width);
  const pacer = new Pacer(ENTRIES_AT_ONCE);
  let next = 0;
  for (const track of tracks) {
    for (let at = member; at < track.length; at += width) values[next++] = track[at] as number;
    if (pacer.isDue(ENTRIES_IN_A_TRACK + track.length / width)) yield 0;
  }
  return values;
}

/** The bounds of each unit's tracks, once all are laid end to end. */
function boundsOf(units: readonly (readonly Track[])[], width: number): number[][] {
  const bounds: number[][] = [];
  let end = 0;
  for (const tracks of units) {
    const own = [end];
    for (const { length } of tracks) {
      end += length / width;
      own.push(end);
    }
    bounds.push(own);
  }
  return bounds;
}

function busyUs(spells: Track): number {
  let total = 0;
  for (let at = 0; at < spells.length; at += SPELL_WIDTH)
    total += (spells[at + 1] as number) - (spells[at] as number);
  return total;
}

function* launchesIn(track: Track): Steps<RecordedLaunches> {
  const startUs = yield* column(Float64Array, [track], LAUNCH_WIDTH, 0);
  const endUs = yield* column(Float64Array, [track], LAUNCH_WIDTH, 1);
  const submitUs = yield* column(Float64Array, [track], LAUNCH_WIDTH, 2);
  const kernel = yield* column(Uint32Array, [track], LAUNCH_WIDTH, 3);
  const latencies = new Float64Array(endUs.length);
  for (let at = 0; at < endUs.length; at++) latencies[at] = (endUs[at] as number) - (submitUs[at] as number);
  const sorted = yield* sortInSteps(latencies);
  const percentilesUs = Array.from(
    { length: sorted.length > 0 ? 101 : 0 },
    (_, percentile) => sorted[Math.max(0, Math.ceil((percentile * sorted.length) / 100) - 1)] as number,
  );
  return { kernel, submitUs, startUs, endUs, percentilesUs };
}

/** Keeps what happens on one GPU, until it has had its part of `limits.recordedBlocks`. */
export class Recorder implements Observer, GpuObserver {
  readonly #indexes: ReadonlyMap<string, number>;
  readonly #launches: Track[];
  readonly #lanes = new Lanes();
  /** By unit, and then by lane or by tenant. */
  readonly #blocks: Track[][] = [];
  readonly #spells: Track[][] = [];
  readonly #marks: RecordedMark[] = [];
  #tenantOfStream: readonly number[] = [];
  #unitName: (unit: number) => string;
  readonly #roomOfEach: number;
  #room = 0;
  #cutAtUs: number | null = null;

  /**
   * @param names Of all the simulation's tenants.
   * @param runs Those of launches and of requests, on all GPUs.
   */
  constructor(names: readonly string[], runs: number, unit: string) {
    this.#unitName = (index) => `${unit} ${index}`;
    this.#indexes = new Map(names.map((name, index) => [name, index]));
    this.#launches = names.map(() => []);
    this.#roomOfEach = Math.floor(limits.recordedBlocks / runs);
  }

  #begin(tenants: readonly { readonly name: string }[]): void {
    this.#tenantOfStream = tenants.map(({ name }) => this.#indexes.get(name) as number);
    this.#room = this.#roomOfEach;
  }

  forGpu(_gpu: number, tenants: readonly TenantOnGpu[], run: PolicyRun): GpuObserver {
    this.#begin(tenants);
    this.#unitName = run.unitName;
    return this;
  }

  /** A request is one launch, with a block on each of its tenant's units. */
  forRequests(_gpu: number, tenants: readonly ServingUnits[]): RequestListener {
    this.#begin(tenants);
    return (stream, { submitUs, startUs, endUs }) => {
      if (this.#room < 0) return;
      for (const [index, unit] of (tenants[stream]?.units ?? []).entries())
        this.block({ stream, unit, index, startUs, endUs });
      this.launch({ stream, kernel: 0, submitUs, startUs, endUs });
    };
  }

  #admits(cost: number, atUs: number): boolean {
    this.#room -= cost;
    if (this.#room < 0) this.#cutAtUs = Math.min(atUs, this.#cutAtUs ?? atUs);
    return this.#room >= 0;
  }

  launch({ stream, kernel, submitUs, startUs, endUs }: Omit<LaunchRecord, "status">): void {
    if (this.#room >= 0)
      this.#launches[this.#tenantOfStream[stream] as number]?.push(startUs, endUs, submitUs, kernel);
  }

  block(block: BlockRecord): void {
    const { stream, unit, index, endUs } = block;
    if (!this.#admits(1, endUs)) return;
    const tenant = this.#tenantOfStream[stream] as number;
    let { startUs } = block;
    trackAt(this.#blocks, unit, this.#lanes.take(block)).push(startUs, endUs, tenant, index);
    // Blocks come in the order of their ends, so one can only swallow the latest spells.
    const spells = trackAt(this.#spells, unit, tenant);
    while (spells.length > 0 && (spells[spells.length - 2] as number) >= startUs) {
      spells.pop();
      spells.pop();
      startUs = Math.min(startUs, spells.pop() as number);
    }
    spells.push(startUs, endUs, tenant);
  }

  mark(mark: TraceMark, { stream, atUs }: NoteRecord): void {
    if (this.#admits(BLOCKS_PER_MARK, atUs))
      this.#marks.push({ ...mark, atUs, tenant: this.#tenantOfStream[stream] ?? null });
  }

  /** Yields 0 now and then. */
  *finish(unitCount: number): Steps<Recording> {
    const lanes = Array.from({ length: unitCount }, (_, unit) => this.#blocks[unit] ?? []);
    const spells: Track[][] = [];
    for (let unit = 0; unit < unitCount; unit++) {
      const tracks = Object.values(this.#spells[unit] ?? []).map((track) => ({
        track,
        totalUs: busyUs(track),
      }));
      spells.push(tracks.sort((a, b) => b.totalUs - a.totalUs).map(({ track }) => track));
      if (tracks.length > 0) yield 0;
    }
    const [laneBounds, spellBounds] = [boundsOf(lanes, BLOCK_WIDTH), boundsOf(spells, SPELL_WIDTH)];
    const launches: RecordedLaunches[] = [];
    for (const track of this.#launches) {
      launches.push(yield* launchesIn(track));
      if (track.length > 0) yield 0;
    }
    return {
      units: laneBounds.map((bounds, unit) => ({
        name: this.#unitName(unit),
        lanes: bounds,
        tenants: spellBounds[unit] as number[],
      })),
      blocks: {
        ...(yield* intervalsIn(lanes.flat(), BLOCK_WIDTH)),
        index: yield* column(Uint32Array, lanes.flat(), BLOCK_WIDTH, 3),
      },
      spells: yield* intervalsIn(spells.flat(), SPELL_WIDTH),
      launches,
      marks: this.#marks,
      cutAtUs: this.#cutAtUs,
    };
  }
}

function trackAt(units: Track[][], unit: number, index: number): Track {
  units[unit] ??= [];
  units[unit][index] ??= [];
  return units[unit][index];
}

function* intervalsIn(tracks: readonly Track[], width: number): Steps<Recording["spells"]> {
  const startUs = yield* column(Float64Array, tracks, width, 0);
  const endUs = yield* column(Float64Array, tracks, width, 1);
  return { startUs, endUs, tenant: yield* column(Uint16Array, tracks, width, 2) };
}
