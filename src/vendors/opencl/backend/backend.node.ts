import type { Backend } from "../../../driver/backend/types.ts";
import { type NativeOptions, nativeBackend } from "../../../driver/native/runtime.node.ts";
import { OpenClError } from "../rules/status.ts";
import type { OpenClQueueControls } from "./controls.ts";
import { describeDevice, type OpenClFacts } from "./describe.node.ts";
import { openclLibraries } from "./libraries.node.ts";
import { OpenClQueue } from "./queue.node.ts";

export type { OpenClQueueControls } from "./controls.ts";

/** The devices of every OpenCL platform. Each queue has a context, buffers and modules of its own. */
export function openclBackend(options?: NativeOptions): Backend<OpenClQueueControls> {
  return nativeBackend<OpenClFacts>(
    {
      name: "opencl",
      libraries: () => openclLibraries(),
      describe: describeDevice,
      createQueue: (link, controls, refuse) => new OpenClQueue(link, controls, refuse),
      errorFor: (call, status, detail) => new OpenClError(call, status, detail),
    },
    options,
  );
}
