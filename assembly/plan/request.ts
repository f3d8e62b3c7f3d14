import { AskKind } from "../abi/plan";
import { readFloat, readInt, rejectInput } from "../job";
import { Demand, demandOf, Partitioner } from "./partitioner";

export const ANY_GPU = -1;

/** Keeps a level that is exactly some number of steps from being rounded up to one more. */
const ROUNDING_ERROR = 1e-9;
const MOST_STEPS = <f64>(1 << 28);

/** One tenant during the search. */
export class Request {
  /** Among a plan's tenants. */
  index: i32 = 0;
  kind: AskKind = AskKind.Whole;
  amount: f64 = 0;
  memory: f64 = 0;
  pin: i32 = ANY_GPU;
  /** Whether it may get less than it asked for. */
  isRounded: bool = false;
  /** A share of 100 % is a GPU with nobody else on it. */
  wantsAll: bool = false;
  /** The fraction of its ask that it must get. */
  level: f64 = 0;
  /** Whether its slices must be worth exactly the same. */
  equalSlices: bool = false;
  /** Where it is, after the last placement that succeeded: one GPU for each slice. */
  readonly gpus: i32[] = [];

  /**
   * Input: an `AskKind`, the GPU that it is pinned to or -1, and how many GPUs it spans;
   * then, as floats, the amount that it asks for and its bytes of memory on each GPU.
   */
  static read(gpuCount: i32, nearest: bool): Request {
    const request = new Request();
    request.kind = readInt(AskKind.Whole, AskKind.Rest);
    request.pin = readInt(ANY_GPU, gpuCount - 1);
    request.gpus.length = readInt(1, request.pin === ANY_GPU ? gpuCount : 1);
    request.amount = readFloat(0, request.kind === AskKind.Share ? 1 : f64.MAX_SAFE_INTEGER);
    request.memory = readFloat(0, f64.MAX_SAFE_INTEGER);
    if (request.amount === 0 && request.kind !== AskKind.Whole && request.kind !== AskKind.Rest)
      rejectInput();
    request.wantsAll = request.kind === AskKind.Share && request.amount === 1 && !nearest;
    request.isRounded =
      request.kind === AskKind.Units ? nearest : request.kind === AskKind.Share && !request.wantsAll;
    return request;
  }

  /** For one slice, anywhere. */
  static of(kind: AskKind, amount: f64): Request {
    const request = new Request();
    request.kind = kind;
    request.amount = amount;
    request.gpus.length = 1;
    return request;
  }

  /** Whether its GPU's partitioner must find it a shape. */
  get needsShape(): bool {
    return this.kind !== AskKind.Whole && !this.wantsAll;
  }

  /** Whether the two could swap places. */
  isLike(other: Request): bool {
    return (
      this.kind === other.kind &&
      this.amount === other.amount &&
      this.memory === other.memory &&
      this.pin === other.pin &&
      this.level === other.level &&
      this.gpus.length === other.gpus.length
    );
  }

  /** A copy that insists on all of its share or units. */
  withWholeAsk(): Request {
    const copy = Request.of(this.kind, this.amount);
    copy.memory = this.memory;
    copy.pin = this.pin;
    copy.level = this.kind === AskKind.Rest ? 0 : 1;
    copy.gpus.length = this.gpus.length;
    return copy;
  }

  /** Its whole ask, in steps of this GPU. */
  askedSteps(gpu: Partitioner): f64 {
    if (this.kind === AskKind.Share) return (this.amount * gpu.capacity) / gpu.step;
    return (this.kind === AskKind.Rest ? gpu.units : this.amount) / gpu.step;
  }

  /** At least one, because an empty mask would mean the whole GPU. */
  stepsAt(level: f64, gpu: Partitioner): i32 {
    return <i32>max(1, min(MOST_STEPS, ceil(level * this.askedSteps(gpu) - ROUNDING_ERROR)));
  }

  demandOn(gpu: Partitioner): Demand {
    const steps = this.stepsAt(this.level, gpu);
    return demandOf(this.equalSlices ? gpu.attainable(steps) : steps, this.equalSlices);
  }
}
