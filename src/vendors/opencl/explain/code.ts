// The hints as C that also compiles as C++. It runs on any driver: a hint that is missing or refused is left out.
import { inputError } from "../../../base/errors.ts";
import { readHexDump } from "../../../driver/settings/hex-dump.ts";
import { constantOf, type HintName, hintOf, hintValue, LEVELS, type Level } from "../hints.ts";
import { unpackContextProperties } from "../rules/context-properties.ts";
import { hexNumber } from "../rules/hex.ts";
import { unpackQueueProperties } from "../rules/queue-properties.ts";
import type { OpenClExplanation } from "./describe.ts";

const KEYS: Readonly<Record<HintName, string>> = {
  perfHint: "CL_CONTEXT_PERF_HINT_QCOM",
  priority: "CL_CONTEXT_PRIORITY_HINT_QCOM",
  queuePriority: "CL_QUEUE_PRIORITY_KHR",
  queueThrottle: "CL_QUEUE_THROTTLE_KHR",
};

/** Older headers lack the performance hint, and Khronos's have never had Qualcomm's priority. */
function definitions(hint: HintName): string {
  const values = LEVELS.map(
    (level) => `#define ${constantOf(hint, level)} ${hexNumber(hintValue(hint, level))}\n`,
  );
  return `#ifndef ${KEYS[hint]}\n#define ${KEYS[hint]} ${hexNumber(hintOf(hint).key)}\n${values.join("")}#endif\n`;
}

function additions(levels: Partial<Record<HintName, Level>>): string[] {
  return (Object.entries(levels) as [HintName, Level | undefined][]).flatMap(([hint, level]) =>
    level === undefined
      ? []
      : `  if (has_extension(device, "${hintOf(hint).extension}")) {
    properties[length++] = ${KEYS[hint]};
    properties[length++] = ${constantOf(hint, level)};
  }
`,
  );
}

const HAS_EXTENSION = `/* Some drivers accept a hint that they lack, so only the device's own list can tell. */
static int has_extension(cl_device_id device, const char *name) {
  size_t size = 0, length = strlen(name);
  int found = 0;
  if (clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, 0, NULL, &size) != CL_SUCCESS) return 0;
  char *list = (char *)calloc(size + 1, 1);
  if (list && clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, size, list, NULL) == CL_SUCCESS) {
    for (const char *at = strstr(list, name); at && !found; at = strstr(at + length, name))
      found = (at == list || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\\0');
  }
  free(list);
  return found;
}

static cl_platform_id platform_of(cl_device_id device) {
  cl_platform_id platform = NULL;
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
  return platform;
}
`;

const SET_PERF_HINT = `/* Changes the level later. The queue's work is finished first, so that it runs at the old level. Pass NULL not to wait.
   Gives CL_INVALID_PROPERTY, and changes nothing, on a device without the hint. */
cl_int set_perf_hint(cl_context context, cl_device_id device, cl_command_queue queue, cl_uint hint) {
  cl_int(CL_API_CALL * set)(cl_context, cl_uint);
  /* A loader does not export this function, so it cannot be linked. */
  void *address = clGetExtensionFunctionAddressForPlatform(platform_of(device), "clSetPerfHintQCOM");
  if (!address || !has_extension(device, "cl_qcom_perf_hint")) return CL_INVALID_PROPERTY;
  memcpy(&set, &address, sizeof set);
  cl_int status = queue ? clFinish(queue) : CL_SUCCESS;
  return status == CL_SUCCESS ? set(context, hint) : status;
}
`;

/** The body of a function that makes a context or a queue. `fixed` is the start of its list, which is never dropped. */
function creation(type: string, fixed: readonly string[], hints: readonly string[], call: string): string {
  const list = type === "cl_context" ? "cl_context_properties" : "cl_queue_properties";
  return `  ${list} properties[${fixed.length + 2 * hints.length + 1}] = {${fixed.join(", ") || 0}};
  size_t length = ${fixed.length};
${hints.join("")}  ${type} made = ${call};
  /* A driver may refuse a hint that it lists, so try again without the last. */
  while (!made && length > ${fixed.length}) {
    length -= 2;
    properties[length] = 0;
    made = ${call};
  }
  return made;
`;
}

function queueCode(hex: string): string {
  const { priority, throttle } = unpackQueueProperties(readHexDump(hex)).properties;
  const hints = additions({ queuePriority: priority, queueThrottle: throttle });
  return `
/* Needs OpenCL 2.0. Gives NULL, and the cause in status, only if no queue can be made at all. */
cl_command_queue create_queue(cl_context context, cl_device_id device, cl_int *status) {
${creation("cl_command_queue", [], hints, "clCreateCommandQueueWithProperties(context, device, properties, status)")}}
`;
}

export function hintCode({ contextProperties, queueProperties, pointerBytes }: OpenClExplanation): string {
  if (contextProperties === null) throw inputError("no-code", "These settings make no context.");
  const list = contextProperties === "" ? new Uint8Array() : readHexDump(contextProperties);
  const { perfHint, priority, interopUserSync } = unpackContextProperties(list, { pointerBytes }).properties;
  const fixed = [
    ...["CL_CONTEXT_PLATFORM", "(cl_context_properties)platform_of(device)"],
    ...(interopUserSync ? ["CL_CONTEXT_INTEROP_USER_SYNC", "CL_TRUE"] : []),
  ];
  const hints = additions({ perfHint, priority });
  const call = "clCreateContext(properties, 1, &device, NULL, NULL, status)";
  const body =
    hints.length > 0
      ? creation("cl_context", fixed, hints, call)
      : `  cl_context_properties properties[] = {${fixed.join(", ")}, 0};\n  return ${call};\n`;
  return `/* It needs OpenCL 1.2 or later, and also runs on devices that have no hints. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION ${queueProperties === null ? 120 : 200}
#endif
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdlib.h>
#include <string.h>

${definitions("perfHint")}${priority ? definitions("priority") : ""}
${HAS_EXTENSION}
/* Gives NULL, and the cause in status, only if no context can be made at all. */
cl_context create_context(cl_device_id device, cl_int *status) {
${body}}
${queueProperties === null ? "" : queueCode(queueProperties)}
${SET_PERF_HINT}`;
}
