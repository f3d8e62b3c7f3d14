import { DriverError } from "../../../base/errors.ts";

/** OpenCL's status numbers by name, as in the Khronos headers. */
export const STATUS = /* @__PURE__ */ Object.freeze({
  CL_SUCCESS: 0,
  CL_DEVICE_NOT_FOUND: -1,
  CL_DEVICE_NOT_AVAILABLE: -2,
  CL_COMPILER_NOT_AVAILABLE: -3,
  CL_MEM_OBJECT_ALLOCATION_FAILURE: -4,
  CL_OUT_OF_RESOURCES: -5,
  CL_OUT_OF_HOST_MEMORY: -6,
  CL_PROFILING_INFO_NOT_AVAILABLE: -7,
  CL_MEM_COPY_OVERLAP: -8,
  CL_IMAGE_FORMAT_MISMATCH: -9,
  CL_IMAGE_FORMAT_NOT_SUPPORTED: -10,
  CL_BUILD_PROGRAM_FAILURE: -11,
  CL_MAP_FAILURE: -12,
  CL_MISALIGNED_SUB_BUFFER_OFFSET: -13,
  CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST: -14,
  CL_COMPILE_PROGRAM_FAILURE: -15,
  CL_LINKER_NOT_AVAILABLE: -16,
  CL_LINK_PROGRAM_FAILURE: -17,
  CL_DEVICE_PARTITION_FAILED: -18,
  CL_KERNEL_ARG_INFO_NOT_AVAILABLE: -19,
  CL_INVALID_VALUE: -30,
  CL_INVALID_DEVICE_TYPE: -31,
  CL_INVALID_PLATFORM: -32,
  CL_INVALID_DEVICE: -33,
  CL_INVALID_CONTEXT: -34,
  CL_INVALID_QUEUE_PROPERTIES: -35,
  CL_INVALID_COMMAND_QUEUE: -36,
  CL_INVALID_HOST_PTR: -37,
  CL_INVALID_MEM_OBJECT: -38,
  CL_INVALID_IMAGE_FORMAT_DESCRIPTOR: -39,
  CL_INVALID_IMAGE_SIZE: -40,
  CL_INVALID_SAMPLER: -41,
  CL_INVALID_BINARY: -42,
  CL_INVALID_BUILD_OPTIONS: -43,
  CL_INVALID_PROGRAM: -44,
  CL_INVALID_PROGRAM_EXECUTABLE: -45,
  CL_INVALID_KERNEL_NAME: -46,
  CL_INVALID_KERNEL_DEFINITION: -47,
  CL_INVALID_KERNEL: -48,
  CL_INVALID_ARG_INDEX: -49,
  CL_INVALID_ARG_VALUE: -50,
  CL_INVALID_ARG_SIZE: -51,
  CL_INVALID_KERNEL_ARGS: -52,
  CL_INVALID_WORK_DIMENSION: -53,
  CL_INVALID_WORK_GROUP_SIZE: -54,
  CL_INVALID_WORK_ITEM_SIZE: -55,
  CL_INVALID_GLOBAL_OFFSET: -56,
  CL_INVALID_EVENT_WAIT_LIST: -57,
  CL_INVALID_EVENT: -58,
  CL_INVALID_OPERATION: -59,
  CL_INVALID_GL_OBJECT: -60,
  CL_INVALID_BUFFER_SIZE: -61,
  CL_INVALID_MIP_LEVEL: -62,
  CL_INVALID_GLOBAL_WORK_SIZE: -63,
  CL_INVALID_PROPERTY: -64,
  CL_INVALID_IMAGE_DESCRIPTOR: -65,
  CL_INVALID_COMPILER_OPTIONS: -66,
  CL_INVALID_LINKER_OPTIONS: -67,
  CL_INVALID_DEVICE_PARTITION_COUNT: -68,
  CL_INVALID_PIPE_SIZE: -69,
  CL_INVALID_DEVICE_QUEUE: -70,
  CL_INVALID_SPEC_ID: -71,
  CL_MAX_SIZE_RESTRICTION_EXCEEDED: -72,
  CL_PLATFORM_NOT_FOUND_KHR: -1001,
} as const);

export type StatusName = keyof typeof STATUS;

/** Undefined for a number that only some vendor's extension defines. */
export function statusName(status: number): StatusName | undefined {
  return (Object.keys(STATUS) as StatusName[]).find((name) => STATUS[name] === status);
}

/** "CL_INVALID_PROPERTY (-64)". */
export function statusText(status: number): string {
  return `${statusName(status) ?? "an unknown status"} (${status})`;
}

/** An OpenCL call failed, in a driver or in the model of one. */
export class OpenClError extends DriverError {
  override readonly name: string = "OpenClError";
  /** Null for a number that `STATUS` lacks. */
  declare readonly statusName: StatusName | null;

  /** @param reason Whole sentences. */
  constructor(call: string, status: number, reason?: string) {
    super(call, status, statusName(status) ?? null, reason, "opencl-error");
  }
}
