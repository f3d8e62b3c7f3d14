import { warning } from "../../base/diagnostic.ts";
import { namesOf } from "../../base/text.ts";
import { type ContainerAccess, dockerArguments } from "../../driver/container.ts";
import { ACCOUNT_FOLDER, type Container, isCapped, tenantList, type Written } from "./workload.ts";
import { toJson, unlessEmpty } from "./yaml.ts";

const KIND = "coremask/slice";
/** The first with annotations. A runtime refuses a spec that is newer than itself. */
export const CDI_VERSION = "0.6.0";

const ACCOUNT_MOUNT = {
  hostPath: "tmpfs",
  containerPath: ACCOUNT_FOLDER,
  type: "tmpfs",
  options: ["nosuid", "nodev", "mode=1777"],
};

/** A spec cannot name a folder of nodes, another spec's device or a namespace. */
const furtherArguments = ({ access }: Container): string =>
  dockerArguments({ ...access, deviceNodes: [], mounts: [] }).join(" ");

export const editsFor = ({ env, deviceNodes, mounts }: ContainerAccess) => ({
  env: Object.entries(env).map((setting) => setting.join("=")),
  deviceNodes: unlessEmpty(deviceNodes.map((path) => ({ path }))),
  mounts: unlessEmpty(
    mounts.map(({ path, readOnly }) => ({
      hostPath: path,
      containerPath: path,
      options: [readOnly ? "ro" : "rw", "nosuid", "nodev", "bind"],
    })),
  ),
});

function describe(container: Container) {
  const { name, access } = container;
  // A device that edits nothing is invalid, so each has at least its name.
  const edits = editsFor({ ...access, env: { COREMASK_SLICE: name, ...access.env } });
  return {
    name,
    annotations: {
      "coremask/tenants": tenantList(container),
      "coremask/arguments": furtherArguments(container) || undefined,
    },
    containerEdits: isCapped(container)
      ? { ...edits, mounts: [...(edits.mounts ?? []), ACCOUNT_MOUNT] }
      : edits,
  };
}

/** JSON, which runtimes read from a file named either .json or .yaml. */
export function writeCdiSpec(containers: readonly Container[]): Written {
  const lines = toJson({ cdiVersion: CDI_VERSION, kind: KIND, devices: containers.map(describe) }, 2).split(
    "\n",
  );
  const incomplete = containers.filter(furtherArguments);
  const [first] = incomplete;
  if (first === undefined) return { lines, diagnostics: [] };
  const message =
    `A CDI spec cannot give ${namesOf(incomplete)} all that is needed. Add the arguments in each device's coremask/arguments annotation, ` +
    `as in: docker run --device=${KIND}=${first.name} ${furtherArguments(first)}`;
  return { lines, diagnostics: [warning("not-in-spec", message)] };
}
