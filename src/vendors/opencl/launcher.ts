import { warning } from "../../base/diagnostic.ts";
import type { Launcher } from "../../driver/launcher.ts";
import type { OpenClDevice } from "./device.ts";

/** Such a GPU cannot be divided, so every lease shares all of it. */
export const openclLauncher: Launcher<OpenClDevice> = {
  visibility: [],
  confinement: [],
  inherit: ({ devices }) => ({ visible: [...devices.keys()], diagnostics: [] }),
  environment: () => ({}),
  review: () => [
    warning(
      "needs-library",
      "No variable divides this GPU or sets a hint, so the program shares all of it. " +
        "Hints need the library: createQueue({ perfHint }) on the opencl backend.",
    ),
  ],
};
