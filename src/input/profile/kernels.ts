// Writes the launches of a step as a scenario's kernels.
import { limits } from "../../base/limits.ts";
import { product, toNanosecond } from "../../base/numbers.ts";
import { blocksThatFit } from "../../core/occupancy.ts";
import type { Kernel } from "../../model/scenario.ts";
import { bandwidthOf } from "../../vendors/devices.ts";
import type { StepLaunch } from "./fold.ts";
import type { Gpu } from "./gpu.ts";

type Geometry = Pick<Kernel, "blocks" | "threads" | "sharedBytes" | "blocksPerUnit">;

/** A trace's resolution. Older ones count whole microseconds, so a duration can be 0. */
const NANOSECOND = 0.001;
const COPY_BLOCK = { threads: 256, bytes: 16_384 };
/** A kernel without a grid is taken to fill the card once for each so long, after its fixed time. */
const GUESSED_WAVE_US = 3;
const FIXED_US = 1.5;
/** Caches deliver no more than this many times the memory's bandwidth, so shapes that imply more were not all touched. */
const MOST_BANDWIDTHS = 2;

/** Only where shapes do not give the bytes. These read each value once, and do next to nothing with it. */
const STREAMING = /gemv|mat_?vec|vectorized_elementwise|triton_poi|paged_attention/i;
const TILE = /(?<![\dx])(\d{2,3})x(\d{1,3})/;
/** A library takes a tile this narrow only for a product that is as narrow, whose other matrix streams past once. */
const NARROW_TILE = 48;

export const hasGrid = ({ signature: { grid, block } }: StepLaunch): boolean =>
  grid !== undefined && block !== undefined && product(grid) <= limits.simulatedBlocks;

function geometryOf(gpu: Gpu, launch: StepLaunch, units: number): Geometry {
  const { signature, durationUs, bytes } = launch;
  const { grid = [], block = [], kind, registers = 0 } = signature;
  const { room } = gpu;
  if (kind === "transfer") return { blocks: 1, threads: 1 };
  const bounded = (blocks: number) => Math.min(limits.simulatedBlocks, Math.max(1, Math.ceil(blocks)));
  if (kind === "copy" && bytes)
    return { blocks: bounded(bytes / COPY_BLOCK.bytes), threads: COPY_BLOCK.threads };
  if (!hasGrid(launch))
    return {
      blocks: bounded((units * (durationUs - FIXED_US)) / GUESSED_WAVE_US),
      threads: COPY_BLOCK.threads,
      blocksPerUnit: 1,
    };
  // It ran, so it fits, whatever the description of the card says.
  const threads = Math.min(product(block), room.threads);
  const sharedBytes = Math.min(signature.sharedBytes ?? 0, room.sharedBytes - room.reservedBytes);
  const byRegisters = gpu.tracing.blocksByRegisters?.(room, threads, registers) ?? room.blocks;
  const isLimit = byRegisters < blocksThatFit(room, { threads, sharedBytes });
  return {
    blocks: product(grid),
    threads,
    ...(sharedBytes > 0 && { sharedBytes }),
    ...(isLimit && { blocksPerUnit: Math.max(1, byRegisters) }),
  };
}

/** A narrow tile of which many blocks fit on an SM is one for plain arithmetic. Without registers, a trace does not show how many fit. */
function isStreaming({ tracing }: Gpu, name: string, fit: number): boolean {
  const sides = TILE.exec(name)?.slice(1).map(Number) ?? [];
  return (
    STREAMING.test(name) ||
    (sides.some((side) => side <= NARROW_TILE) && (fit <= 2 || !tracing.blocksByRegisters))
  );
}

/**
 * @param units Those of the trace that `launches` are from.
 * @param otherUs For each further trace, the duration of each launch.
 */
export function kernelsOf(
  gpu: Gpu,
  launches: readonly StepLaunch[],
  units: number,
  otherUs: readonly number[][],
  graph: boolean,
): Kernel[] {
  const streams = new Map(
    [...new Set(launches.map(({ stream }) => stream))].map((stream, index) => [stream, index]),
  );
  const mostBytesPerUs = (MOST_BANDWIDTHS * (bandwidthOf(gpu.device) ?? Number.POSITIVE_INFINITY)) / 1e6;
  return launches.map((launch, index) => {
    const { signature, durationUs, atUs, afterWaitUs, after } = launch;
    const geometry = geometryOf(gpu, launch, units);
    const fit = Math.max(1, blocksThatFit(gpu.room, geometry));
    const waves =
      units === gpu.effectiveUnits
        ? gpu.tracing.waves(gpu.device, geometry.blocks, fit)
        : Math.ceil(geometry.blocks / (units * fit));
    const tracedUs = [durationUs, ...otherUs.map((us) => us[index] ?? 0)].map((us) =>
      Math.max(NANOSECOND, toNanosecond(us)),
    );
    const isPlausible =
      launch.bytes !== undefined &&
      launch.bytes <= Math.min(Number.MAX_SAFE_INTEGER, mostBytesPerUs * durationUs);
    const bytes = isPlausible ? launch.bytes : undefined;
    const kind =
      signature.kind ??
      (bytes === undefined && isStreaming(gpu, signature.name, fit) ? "streaming" : undefined);
    const stream = streams.get(launch.stream);
    return {
      ...(signature.name !== "" && { name: signature.name }),
      ...geometry,
      blockUs: Number(((tracedUs[0] as number) / waves).toPrecision(6)),
      tracedUs,
      ...(bytes !== undefined && { bytes }),
      ...(kind !== undefined && { kind }),
      ...(!graph && toNanosecond(atUs) > 0 && { atUs: toNanosecond(atUs) }),
      ...(!graph && afterWaitUs !== undefined && { afterWaitUs: toNanosecond(afterWaitUs) }),
      ...(stream && { stream }),
      ...(after.length > 0 && { after }),
    };
  });
}
