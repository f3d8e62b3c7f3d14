import { groupAlike } from "../../../base/group.ts";
import { percent, plural } from "../../../base/text.ts";
import type { ExplainRequest, Fact, Section } from "../../../driver/explainer.ts";
import { namedGpus } from "../../../driver/wording.ts";
import type { CudaDevice } from "../device.ts";
import type { CudaExplanation } from "./explanation.ts";

/** A section for each kind of GPU and outcome. */
export function describeExplanation(
  { gpus }: CudaExplanation,
  { devices }: ExplainRequest<CudaDevice>,
): Section[] {
  return groupAlike(gpus, ({ device, units, reachedUnits }) => [device, units, reachedUnits]).map((alike) => {
    const [{ physicalIndex, device, units, reachedUnits, percentage }] = alike;
    const isRenumbered = alike.some((gpu) => gpu.index !== gpu.physicalIndex);
    const onHost: Fact = [
      "On the host",
      `${plural("GPU", alike.length)} ${alike.map((gpu) => gpu.physicalIndex)}`,
    ];
    return {
      title: `${namedGpus(alike)}: ${devices[physicalIndex]?.title ?? device}`,
      facts: [
        ...(isRenumbered ? [onHost] : []),
        ["Limit", percentage === null ? "none" : `${percentage}%, in whole pairs of SMs`],
        ["Reached", `${reachedUnits} of ${units} SMs (${percent(reachedUnits / units)})`],
      ],
    };
  });
}
