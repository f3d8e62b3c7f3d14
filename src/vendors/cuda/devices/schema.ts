import * as v from "valibot";
import { limits } from "../../../base/limits.ts";
import { once } from "../../../base/values.ts";
import {
  type Conflict,
  label,
  memoryBytes,
  pciAddress,
  textLike,
  whole,
  withConflicts,
} from "../../../driver/devices/members.ts";
import { deviceArgument } from "../../../driver/devices/names.ts";
import type { Device } from "../../../model/device.ts";
import { SMS_PER_PAIR } from "../core.ts";
import type { CudaDevice } from "../device.ts";
import { cudaCatalogue } from "./catalogue.ts";

function conflicts({
  units,
  minPartition,
  alignment,
  smallestGroups = 1,
}: CudaDevice): Conflict<CudaDevice>[] {
  if (minPartition % alignment !== 0)
    return [{ at: ["minPartition"], message: `This must be a multiple of the alignment, ${alignment}.` }];
  if (minPartition > units)
    return [{ at: ["minPartition"], message: `A group of ${minPartition} does not fit in ${units} SMs.` }];
  const message = `${smallestGroups} groups of ${minPartition} do not fit in ${units} SMs.`;
  return smallestGroups * minPartition > units ? [{ at: ["smallestGroups"], message }] : [];
}

/** A `CudaDevice` whose figures agree with each other. */
export const cudaDeviceSchema = /* @__PURE__ */ once(() => {
  const sms = v.pipe(whole(SMS_PER_PAIR, limits.maskBits), v.multipleOf(SMS_PER_PAIR));
  const members = v.strictObject({
    vendor: v.literal("cuda"),
    name: label(),
    title: v.optional(label()),
    computeCapability: textLike(/^(?:[7-9]|[1-9]\d)\.\d$/, 'text in quotes such as "9.0", from "7.0" on'),
    units: sms,
    minPartition: sms,
    alignment: sms,
    smallestGroups: v.optional(whole(1, limits.maskBits)),
    threadsPerSm: whole(32, 65536),
    blocksPerSm: whole(1, 1024),
    sharedBytesPerSm: whole(1, 2 ** 30),
    memoryBytes: memoryBytes(),
    memoryBytesPerSecond: v.optional(memoryBytes()),
    migOf: v.optional(label()),
    greenContexts: v.optional(v.boolean()),
    mpsClients: v.optional(whole(1, 1024)),
    pci: v.optional(pciAddress()),
    uuid: v.optional(
      textLike(
        /^(?:GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/,
        "a UUID as nvidia-smi -L prints it",
      ),
    ),
  });
  return withConflicts<CudaDevice>(members, conflicts);
});

/** A catalogue name such as `"h100"`, or the description of an NVIDIA GPU. */
export type DeviceArgument = string | Device | CudaDevice;

export function cudaDevice(device: DeviceArgument): CudaDevice {
  return deviceArgument(
    { vendor: "cuda", noun: "NVIDIA GPU", catalogue: cudaCatalogue, schema: cudaDeviceSchema },
    device,
  );
}
