import { devicesOf } from "../../driver/container.ts";
import {
  ACCOUNT_FOLDER,
  type Container,
  escapeDollars,
  isCapped,
  tenantList,
  type Written,
} from "./workload.ts";
import { unlessEmpty, yamlLines } from "./yaml.ts";

function describe(container: Container, image: string | undefined) {
  const { access } = container;
  return {
    image: image && escapeDollars(image),
    labels: { "coremask.tenants": escapeDollars(tenantList(container)) },
    environment: unlessEmpty(
      Object.fromEntries(Object.entries(access.env).map(([name, value]) => [name, escapeDollars(value)])),
    ),
    devices: unlessEmpty(devicesOf(access)),
    volumes: unlessEmpty(
      access.mounts.map(({ path, readOnly }) => ({
        type: "bind",
        source: escapeDollars(path),
        target: escapeDollars(path),
        read_only: readOnly,
      })),
    ),
    tmpfs: isCapped(container) ? [`${ACCOUNT_FOLDER}:mode=1777`] : undefined,
    ipc: access.hostIpc ? "host" : undefined,
  };
}

export function writeComposeFile(containers: readonly Container[], image: string | undefined): Written {
  const services = Object.fromEntries(
    containers.map((container) => [container.name, describe(container, image)]),
  );
  return { lines: yamlLines({ services }), diagnostics: [] };
}
