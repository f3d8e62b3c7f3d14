import * as v from "valibot";
import { limits } from "../../../base/limits.ts";
import { SMS_PER_PAIR } from "../../../core/cuda.ts";
import { label, pciAddress, textLike, whole } from "../../../device/members.ts";
import type { CudaDevice } from "../device.ts";

function buildSchema() {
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
    memoryBytes: whole(1, Number.MAX_SAFE_INTEGER),
    pci: v.optional(pciAddress()),
    uuid: v.optional(
      textLike(/^GPU-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/, "a UUID as nvidia-smi -L prints it"),
    ),
  });
  return v.pipe(
    members,
    v.rawCheck(({ dataset, addIssue }) => {
      if (!dataset.typed || dataset.issues) return;
      const [key, message] = conflictIn(dataset.value) ?? [];
      if (message === undefined) return;
      addIssue({
        message,
        path: [{ type: "unknown", origin: "value", input: undefined, key, value: undefined }],
      });
    }),
  );
}

function conflictIn(device: CudaDevice): [keyof CudaDevice, message: string] | undefined {
  const { units, minPartition, alignment, smallestGroups = 1 } = device;
  if (minPartition % alignment !== 0)
    return ["minPartition", `This must be a multiple of the alignment, ${alignment}.`];
  if (minPartition > units)
    return ["minPartition", `A group of ${minPartition} does not fit in ${units} SMs.`];
  if (smallestGroups * minPartition > units)
    return ["smallestGroups", `${smallestGroups} groups of ${minPartition} do not fit in ${units} SMs.`];
  return undefined;
}

/** A `CudaDevice` whose figures agree with each other. */
export const cudaDeviceSchema: v.GenericSchema<unknown, CudaDevice> = /* @__PURE__ */ buildSchema();
