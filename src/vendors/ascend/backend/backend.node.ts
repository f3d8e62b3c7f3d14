import { join } from "node:path";
import { DriverError } from "../../../base/errors.ts";
import type { Backend } from "../../../driver/backend/types.ts";
import { type NativeOptions, nativeBackend } from "../../../driver/native/runtime.node.ts";
import { type AscendQueueControls, controlNames } from "./controls.ts";
import { type AscendFacts, descriptionOf } from "./facts.ts";
import { AscendQueue } from "./queue.node.ts";
import { statusName } from "./status.ts";

/** The second is the older name, which the vendor means to retire. */
const LIBRARIES = ["libacl_rt.so", "libascendcl.so"];

/** Where recent releases install, and where earlier ones did. */
const HOMES = ["/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"];

function libraries(): string[] {
  const homes = process.env.ASCEND_HOME_PATH ? [process.env.ASCEND_HOME_PATH] : HOMES;
  return [...LIBRARIES, ...homes.flatMap((home) => LIBRARIES.map((name) => join(home, "lib64", name)))];
}

/** Huawei's Ascend NPUs, through CANN 8.5 or later. It has run only on a test double of that runtime. */
export function ascendBackend(options?: NativeOptions): Backend<AscendQueueControls> {
  return nativeBackend<AscendFacts>(
    {
      name: "ascend",
      libraries,
      describe: (facts) => ({
        name: facts.soc,
        units: facts.aiCores,
        description: descriptionOf(facts),
        isSimulated: false,
        controls: controlNames(),
        changeableControls: controlNames(),
        moduleFormats: ["elf"],
      }),
      createQueue: (link, controls, refuse) => new AscendQueue(link, controls, refuse),
      errorFor: (call, status, detail) => new DriverError(call, status, statusName(status), detail),
    },
    options,
  );
}
