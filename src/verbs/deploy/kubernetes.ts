import { type Diagnostic, error, warning } from "../../base/diagnostic.ts";
import { inputError, invalidArgument } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import { type Container, escapeDollars, tenantList, type Written } from "./workload.ts";
import { unlessEmpty, yamlLines } from "./yaml.ts";

/** In a resource's name, the number of the planned GPU. */
const GPU = "{gpu}";

const DOMAIN = /^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)*$/;
const NAME = /^[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?$/;
/** Kubernetes also needs "requests." and the domain to be a domain. */
const LONGEST_DOMAIN = 244;
const MOST_ANNOTATION_BYTES = 256 * 1024;

interface PodOptions {
  readonly name: string;
  readonly image: string | undefined;
  readonly resource: string | undefined;
  readonly gpuCount: number;
  /** Whether the plan puts one of these containers on a GPU with another. */
  readonly sharesGpu: boolean;
}

function resourceOn(gpu: number, pattern: string): string {
  const resource = pattern.replaceAll(GPU, String(gpu));
  const [domain = "", name = "", ...rest] = resource.split("/");
  const isReserved = domain.endsWith("kubernetes.io") || domain.startsWith("requests.");
  const isDomain = domain.length <= LONGEST_DOMAIN && DOMAIN.test(domain);
  if (isDomain && NAME.test(name) && !isReserved && rest.length === 0) return resource;
  throw invalidArgument(
    `The resource must be a device plugin's, such as "example.com/gpu" or "example.com/gpu${GPU}", not ${quote(pattern)}.`,
  );
}

function limitsOf(
  { slices, access }: Container,
  resource = access.kubernetesResource,
): Record<string, number> {
  const limits: Record<string, number> = {};
  if (resource === undefined) return limits;
  for (const name of slices.map(({ gpu }) => resourceOn(gpu, resource)))
    limits[name] = (limits[name] ?? 0) + 1;
  return limits;
}

function annotationsOf(containers: readonly Container[]): Record<string, string> {
  const entries = containers.map((container) => [
    `tenants.coremask/${container.name}`,
    tenantList(container),
  ]);
  if (new TextEncoder().encode(entries.flat().join("")).length <= MOST_ANNOTATION_BYTES)
    return Object.fromEntries(entries);
  throw inputError(
    "limit-exceeded",
    "The tenants' names take more than the 256 KiB of annotations that a pod may have. Shorten them, or write one tenant at a time.",
  );
}

/** A pod can only ask for a number of devices. Which it gets, and whether they are shared, is up to the plugin. */
function placementFindings(containers: readonly Container[], options: PodOptions): Diagnostic[] {
  const resource = options.resource ?? containers[0]?.access.kubernetesResource;
  if (resource === undefined) {
    const message =
      "This device has no standard device plugin, so the pod asks for none. Name your plugin's resource with --resource.";
    return [warning("no-device-plugin", message)];
  }
  const whole =
    `The plan puts several containers on one GPU, but ${resource} is a whole GPU unless its device plugin is set up to share. ` +
    "Each container would then take GPUs of its own, or the pod would stay pending. " +
    `Pass --claims for coremask's own driver, or --resource with the name of a resource that your plugin shares. If that is this one, pass --resource ${resource}.`;
  const picked =
    "The device plugin picks the GPUs, so the plan's placement is not kept, and slices planned for different GPUs can meet on a shared one. " +
    `To keep it, advertise each GPU as its own resource, and give --resource a name with ${GPU} in it.`;
  return [
    ...(options.sharesGpu && options.resource === undefined ? [error("whole-gpus", whole)] : []),
    ...(options.gpuCount > 1 && !resource.includes(GPU) ? [warning("placement-not-kept", picked)] : []),
  ];
}

/** One pod, since a plan is for one host. */
export function writePod(containers: readonly Container[], options: PodOptions): Written {
  const paths = [...new Set(containers.flatMap(({ access }) => access.mounts.map(({ path }) => path)))];
  const volumeName = (path: string) => `coremask-${paths.indexOf(path)}`;
  const describe = (container: Container) => {
    const { env, mounts } = container.access;
    const limits = unlessEmpty(limitsOf(container, options.resource));
    return {
      name: container.name,
      image: options.image,
      env: unlessEmpty(Object.entries(env).map(([name, value]) => ({ name, value: escapeDollars(value) }))),
      resources: limits && { limits },
      volumeMounts: unlessEmpty(
        mounts.map(({ path, readOnly }) => ({ name: volumeName(path), mountPath: path, readOnly })),
      ),
    };
  };
  const lines = yamlLines({
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: options.name, annotations: annotationsOf(containers) },
    spec: {
      hostIPC: containers.some(({ access }) => access.hostIpc) || undefined,
      containers: containers.map(describe),
      volumes: unlessEmpty(
        paths.map((path) => ({ name: volumeName(path), hostPath: { path, type: "Directory" } })),
      ),
    },
  });
  return { lines, diagnostics: placementFindings(containers, options) };
}
