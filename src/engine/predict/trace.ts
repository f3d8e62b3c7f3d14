import { limits } from "../../base/limits.ts";
import { toNanosecond } from "../../base/numbers.ts";
import type { RequestListener } from "../../core/requests.ts";
import { type BlockRecord, LaunchStatus } from "../../core/simulation.ts";
import type { PolicyRun } from "../../driver/simulator.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { type GpuObserver, Lanes, type Observer, type ServingUnits } from "./observer.ts";

const CHUNK_CHARACTERS = 1 << 16;
/** A unit's rows are numbered from `unit * MOST_LANES`, so that they sort together. Every process can fill a unit. */
const MOST_LANES = 100_000;

/** Its JSON, without the braces. */
const membersOf = (event: object): string => JSON.stringify(event).slice(1, -1);

/** Writes the Chrome trace format, which Perfetto opens, piece by piece. */
export class TraceWriter implements Observer {
  readonly #write: (text: string) => void;
  #pending = '{"displayTimeUnit":"ns","traceEvents":[';
  #separator = "\n";

  constructor(write: (text: string) => void) {
    this.#write = write;
  }

  /** A GPU is two processes: one with a row for each tenant's launches, and one with rows for each unit's blocks. */
  forGpu(gpu: number, tenants: readonly TenantOnGpu[], run: PolicyRun): GpuObserver {
    const [launchesPid, unitsPid] = [2 * gpu + 1, 2 * gpu + 2];
    this.#name("process", launchesPid, 0, `GPU ${gpu} launches`);
    this.#name("process", unitsPid, 0, `GPU ${gpu} units`);
    for (const [stream, { name }] of tenants.entries()) this.#name("thread", launchesPid, stream + 1, name);
    const names = tenants.map(({ name }) => JSON.stringify(name));
    const lastEndUs = tenants.map(() => 0);
    const lanes = new Lanes();

    const rowOf = (block: BlockRecord): number => {
      const known = lanes.countOn(block.unit);
      const lane = lanes.take(block);
      const tid = block.unit * MOST_LANES + 1 + lane;
      if (lane === known) this.#name("thread", unitsPid, tid, run.unitName(block.unit));
      return tid;
    };

    return {
      launch: ({ stream, kernel, status, submitUs, startUs, endUs }) => {
        const row = { pid: launchesPid, tid: stream + 1 };
        const waitsFromUs = Math.max(submitUs, lastEndUs[stream] ?? 0);
        lastEndUs[stream] = endUs;
        if (startUs > waitsFromUs)
          this.#slice(membersOf({ ...row, cat: "wait", name: "waiting" }), waitsFromUs, startUs);
        const { name = `kernel ${kernel}`, blocks } = tenants[stream]?.kernels[kernel] ?? {};
        const args = {
          blocks,
          submitUs: toNanosecond(submitUs),
          latencyUs: toNanosecond(endUs - submitUs),
          ...(status === LaunchStatus.TimedOut && { timedOut: true }),
          ...run.launchDetails?.(stream, kernel),
        };
        this.#slice(membersOf({ ...row, cat: "launch", name, args }), startUs, endUs);
      },
      block: (block) => {
        const { stream, index, startUs, endUs } = block;
        // There can be millions, and this is several times faster than JSON.stringify.
        const row = `"pid":${unitsPid},"tid":${rowOf(block)}`;
        this.#slice(`${row},"cat":"block","name":${names[stream]},"args":{"block":${index}}`, startUs, endUs);
      },
      mark: ({ name, value }, { stream, atUs }) => {
        const event = { name, pid: launchesPid, tid: stream + 1, ts: toNanosecond(atUs) };
        const kind =
          value === undefined ? { ph: "i", s: stream < 0 ? "p" : "t" } : { ph: "C", args: { value } };
        this.#add(membersOf({ ...event, ...kind }));
      },
    };
  }

  /** A third process, with a row for each tenant's requests. */
  forRequests(gpu: number, tenants: readonly ServingUnits[]): RequestListener {
    const pid = 2 * limits.devices + 1 + gpu;
    this.#name("process", pid, 0, `GPU ${gpu} requests`);
    for (const [server, { name }] of tenants.entries()) this.#name("thread", pid, server + 1, name);
    return (server, { submitUs, startUs, endUs }) => {
      const args = { submitUs: toNanosecond(submitUs), latencyUs: toNanosecond(endUs - submitUs) };
      this.#slice(membersOf({ pid, tid: server + 1, cat: "request", name: "request", args }), startUs, endUs);
    };
  }

  end(): void {
    this.#write(`${this.#pending}\n]}\n`);
  }

  #slice(members: string, startUs: number, endUs: number): void {
    const ts = toNanosecond(startUs);
    this.#add(`"ph":"X","ts":${ts},"dur":${toNanosecond(toNanosecond(endUs) - ts)},${members}`);
  }

  #name(kind: "process" | "thread", pid: number, tid: number, name: string): void {
    this.#add(membersOf({ ph: "M", name: `${kind}_name`, pid, tid, args: { name } }));
  }

  #add(members: string): void {
    this.#pending += `${this.#separator}{${members}}`;
    this.#separator = ",\n";
    if (this.#pending.length < CHUNK_CHARACTERS) return;
    this.#write(this.#pending);
    this.#pending = "";
  }
}
