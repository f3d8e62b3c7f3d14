import type { Backend } from "../../../driver/backend/types.ts";
import { type NativeOptions, nativeBackend } from "../../../driver/native/runtime.node.ts";
import { OpenClError } from "../rules/status.ts";
import type { OpenClQueueControls } from "./controls.ts";
import { describeDevice, type OpenClFacts } from "./describe.node.ts";
import { OpenClQueue } from "./queue.node.ts";

/** Where Android's vendors keep the driver: Adreno and most others, then Mali, then PowerVR. */
const ANDROID_FILES = ["libOpenCL.so", "egl/libGLES_mali.so", "libPVROCL.so"];
const ANDROID_ROOTS = ["/vendor", "/system/vendor", "/system"];

/** Names and paths to try in turn. */
export function openclLibraries(platform: string = process.platform, arch: string = process.arch): string[] {
  if (platform === "win32") return ["OpenCL.dll"];
  if (platform === "darwin") return ["/System/Library/Frameworks/OpenCL.framework/OpenCL"];
  if (platform !== "android") return ["libOpenCL.so.1", "libOpenCL.so"];
  const folder = arch.endsWith("64") ? "lib64" : "lib";
  const paths = ANDROID_FILES.flatMap((file) => ANDROID_ROOTS.map((root) => `${root}/${folder}/${file}`));
  return ["libOpenCL.so", ...paths];
}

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
