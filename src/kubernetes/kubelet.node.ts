// The two gRPC services that the kubelet calls. The names and numbers are those of k8s.io/kubelet's pkg/apis.
import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import {
  type handleUnaryCall,
  Server,
  ServerCredentials,
  type ServiceDefinition,
  type UntypedServiceImplementation,
} from "@grpc/grpc-js";
import { fromJSON } from "@grpc/proto-loader";
import { inputError } from "../base/errors.ts";
import { fileLabel } from "../base/read-file.node.ts";
import { DRIVER } from "../verbs/deploy/claims.ts";

export interface ClaimName {
  readonly namespace: string;
  readonly uid: string;
  readonly name: string;
}

export interface PreparedDevice {
  readonly requestNames: readonly string[];
  readonly poolName: string;
  readonly deviceName: string;
  readonly cdiDeviceIds: readonly string[];
  readonly shareId?: string;
}

export interface Plugin {
  prepare(
    claim: ClaimName,
  ): Promise<{ readonly devices?: readonly PreparedDevice[]; readonly error?: string }>;
  unprepare(claim: ClaimName): Promise<{ readonly error?: string }>;
  onRegistration(error: string | undefined): void;
}

/** Fields are numbered from 1, in order. `T[]` is repeated, and `T{}` is a map from text. */
const message = (fields: Readonly<Record<string, string>>) => ({
  fields: Object.fromEntries(
    Object.entries(fields).map(([name, type], at) => [
      name,
      {
        id: at + 1,
        type: type.replace(/\W+$/, ""),
        ...(type.endsWith("[]") && { rule: "repeated" }),
        ...(type.endsWith("{}") && { keyType: "string" }),
      },
    ]),
  ),
});
const method = (requestType: string, responseType: string) => ({ requestType, responseType, comment: "" });

const DRA = "k8s.io.kubelet.pkg.apis.dra.v1.DRAPlugin";
const REGISTRATION = "pluginregistration.Registration";

const definitions = fromJSON(
  {
    nested: {
      Empty: message({}),
      Info: message({ type: "string", name: "string", endpoint: "string", supportedVersions: "string[]" }),
      Status: message({ pluginRegistered: "bool", error: "string" }),
      Claim: message({ namespace: "string", uid: "string", name: "string" }),
      Claims: message({ claims: "Claim[]" }),
      Device: message({
        requestNames: "string[]",
        poolName: "string",
        deviceName: "string",
        cdiDeviceIds: "string[]",
        shareId: "string",
      }),
      Prepared: message({ devices: "Device[]", error: "string" }),
      AllPrepared: message({ claims: "Prepared{}" }),
      Unprepared: message({ error: "string" }),
      AllUnprepared: message({ claims: "Unprepared{}" }),
      [REGISTRATION]: {
        methods: { GetInfo: method("Empty", "Info"), NotifyRegistrationStatus: method("Status", "Empty") },
      },
      [DRA]: {
        methods: {
          NodePrepareResources: method("Claims", "AllPrepared"),
          NodeUnprepareResources: method("Claims", "AllUnprepared"),
        },
      },
    },
  },
  { defaults: true },
);

export const services = {
  dra: definitions[DRA] as ServiceDefinition,
  registration: definitions[REGISTRATION] as ServiceDefinition,
};

export const pathsUnder = (kubeletDir: string) => ({
  dra: join(kubeletDir, "plugins", DRIVER, "dra.sock"),
  registration: join(kubeletDir, "plugins_registry", `${DRIVER}-reg.sock`),
});

/** With its terminator, a socket's path has at most 108 bytes. */
const LONGEST_SOCKET = 107;

async function listen(path: string, service: ServiceDefinition, calls: UntypedServiceImplementation) {
  if (Buffer.byteLength(path) > LONGEST_SOCKET)
    throw inputError("invalid-argument", `The path ${fileLabel(path)} is too long for a socket.`);
  mkdirSync(dirname(path), { recursive: true });
  rmSync(path, { force: true });
  const server = new Server();
  server.addService(service, calls);
  await promisify(server.bindAsync.bind(server))(`unix:${path}`, ServerCredentials.createInsecure());
  return server;
}

const forEachClaim =
  (answer: (claim: ClaimName) => Promise<object>): handleUnaryCall<{ claims: ClaimName[] }, object> =>
  async ({ request }, reply) => {
    const entries = await Promise.all(request.claims.map(async (claim) => [claim.uid, await answer(claim)]));
    reply(null, { claims: Object.fromEntries(entries) });
  };

/** The kubelet finds the plugin as soon as its registration socket is there. @returns What takes both away again. */
export async function serveKubelet(kubeletDir: string, plugin: Plugin): Promise<() => void> {
  const paths = pathsUnder(kubeletDir);
  const dra = await listen(paths.dra, services.dra, {
    NodePrepareResources: forEachClaim(plugin.prepare),
    NodeUnprepareResources: forEachClaim(plugin.unprepare),
  });
  const getInfo: handleUnaryCall<object, object> = (_, reply) =>
    reply(null, {
      type: "DRAPlugin",
      name: DRIVER,
      endpoint: paths.dra,
      supportedVersions: ["v1.DRAPlugin"],
    });
  const notify: handleUnaryCall<{ pluginRegistered: boolean; error: string }, object> = (
    { request },
    reply,
  ) => {
    plugin.onRegistration(request.pluginRegistered ? undefined : request.error);
    reply(null, {});
  };
  const calls = { GetInfo: getInfo, NotifyRegistrationStatus: notify };
  const registration = await listen(paths.registration, services.registration, calls);
  return () => {
    registration.forceShutdown();
    dra.forceShutdown();
  };
}
