// What is under the pointer.
import { inMicroseconds } from "../../base/text.ts";
import type { Intervals } from "../../engine/predict/recording.ts";
import {
  AXIS_HEIGHT,
  firstAfter,
  GUTTER,
  LAUNCH_ROW,
  rowAt,
  type Scene,
  showsLanes,
  timeAt,
} from "./geometry.ts";

export interface Details {
  readonly tenant?: number | undefined;
  readonly title: string;
  readonly facts: readonly (readonly [label: string, value: string])[];
}

/** A bar can be a pixel wide, so the pointer may miss it by this many. */
const REACH = 2;

type Window = readonly [fromUs: number, atUs: number, toUs: number];

const exactly = (timeUs: number): string => `${timeUs.toLocaleString("en", { maximumFractionDigits: 2 })} us`;

/** The entry of a track that is at the time, or else near it. */
function entryNear(
  { startUs, endUs }: Pick<Intervals, "startUs" | "endUs">,
  first: number,
  end: number,
  [fromUs, atUs, toUs]: Window,
): number | undefined {
  const next = firstAfter(endUs, first, end, atUs);
  if (next < end && (startUs[next] as number) <= toUs) return next;
  return next > first && (endUs[next - 1] as number) >= fromUs ? next - 1 : undefined;
}

function markNear({ recording }: Scene, [fromUs, , toUs]: Window): Details | undefined {
  const mark = recording.marks.find(
    ({ value, atUs }) => value === undefined && atUs >= fromUs && atUs <= toUs,
  );
  return mark && { tenant: mark.tenant ?? undefined, title: mark.name, facts: [["At", exactly(mark.atUs)]] };
}

function launchNear({ recording, tenants }: Scene, tenant: number, window: Window): Details | undefined {
  const launches = recording.launches[tenant];
  if (launches === undefined) return undefined;
  const waitsAndRuns = { startUs: launches.submitUs, endUs: launches.endUs };
  const at = entryNear(waitsAndRuns, 0, launches.endUs.length, window);
  if (at === undefined) return undefined;
  const submitUs = launches.submitUs[at] ?? 0;
  const startUs = launches.startUs[at] ?? 0;
  const endUs = launches.endUs[at] ?? 0;
  const isRequest = tenants[tenant]?.requests !== undefined;
  return {
    tenant,
    title: isRequest ? `request ${at}` : `launch ${at}, of kernel ${launches.kernel[at]}`,
    facts: [
      [isRequest ? "Arrived" : "Submitted", exactly(submitUs)],
      ["Waited", inMicroseconds(startUs - submitUs)],
      ["Ran", inMicroseconds(endUs - startUs)],
      ["Latency", inMicroseconds(endUs - submitUs)],
    ],
  };
}

function blockNear(scene: Scene, row: number, window: Window): Details | undefined {
  const unit = scene.units[Math.floor(row)];
  if (unit === undefined) return undefined;
  const { blocks, spells } = scene.recording;
  const inLanes = unit.lanes
    .slice(1)
    .map((end, lane) => entryNear(blocks, unit.lanes[lane] as number, end, window));
  const found = inLanes.filter((at) => at !== undefined);
  const drawnOrder = unit.tenants.slice(0, -1).map((first) => spells.tenant[first]);
  const depth = (at: number): number => drawnOrder.indexOf(blocks.tenant[at]);
  const at = showsLanes(scene, unit)
    ? inLanes[Math.floor((row % 1) * inLanes.length)]
    : found.toSorted((a, b) => depth(b) - depth(a))[0];
  if (at === undefined)
    return {
      title: unit.name,
      facts: [
        ["At", exactly(window[1])],
        [scene.tenants.some(({ requests }) => requests) ? "Running" : "Blocks", String(found.length)],
      ],
    };
  const [startUs = 0, endUs = 0] = [blocks.startUs[at], blocks.endUs[at]];
  const tenant = blocks.tenant[at] as number;
  const isRequest = scene.tenants[tenant]?.requests !== undefined;
  // A request is recorded as a block on each of its units.
  const request = isRequest ? launchNear(scene, tenant, [startUs, startUs, endUs]) : undefined;
  if (request) return { ...request, facts: [["On", unit.name], ...request.facts] };
  return {
    tenant,
    title: isRequest ? "request" : `block ${blocks.index[at]}`,
    facts: [
      ["On", unit.name],
      ["Started", exactly(startUs)],
      ["Ran", inMicroseconds(endUs - startUs)],
    ],
  };
}

export function detailsAt(scene: Scene, x: number, y: number): Details | undefined {
  if (x < GUTTER - REACH) return undefined;
  const around = (reach: number): Window => [
    timeAt(scene, x - reach),
    timeAt(scene, x),
    timeAt(scene, x + reach),
  ];
  if (y < AXIS_HEIGHT) return markNear(scene, around(3 * REACH));
  if (y >= scene.unitsTop) return blockNear(scene, rowAt(scene, y), around(REACH));
  const tenant = scene.launching[Math.floor((y - AXIS_HEIGHT) / LAUNCH_ROW)];
  return tenant === undefined ? undefined : launchNear(scene, tenant, around(REACH));
}
