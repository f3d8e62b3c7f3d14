import { afterAll, describe, expect, test } from "vitest";
import { formatSettings, plan, planDeployment } from "../../src/index.ts";
import { ControlPlane, isInstalled, NOT_INSTALLED } from "../cluster/control-plane.ts";
import { needs, readCdi, readCompose, readDropIn } from "./readers.ts";
import { AWKWARD_NAMES, AWKWARD_PATH, awkward, onAmdHost } from "./scenarios.ts";

const DEVICES = ["mi210", "h100", "ascend-910b1", "adreno-630"];
const image = "example.com/serve:1";
const written = (scenario, options) => planDeployment(scenario, options).text;
const namesIn = (lists) => lists.flatMap((list) => JSON.parse(list)).sort();
const NAMES = AWKWARD_NAMES.toSorted();
const halfH100 = { device: "h100", tenants: [{ name: "a", share: "50%" }] };

describe("Kubernetes' API server", { timeout: 120_000 }, () => {
  let server: Promise<ControlPlane> | undefined;
  const admit = async (context, text) => {
    context.skip(!isInstalled, NOT_INSTALLED);
    server ??= ControlPlane.start();
    return (await server).call(
      "POST",
      "/api/v1/namespaces/default/pods?dryRun=All&fieldValidation=Strict",
      text,
    );
  };
  afterAll(async () => (await server)?.stop());

  test.for(DEVICES)("admits a pod for %s, with names intact", async (device, context) => {
    const pod = await admit(
      context,
      written(awkward(device), { format: "kubernetes", image, resource: "example.com/shared" }),
    );
    expect(pod.spec.containers).toHaveLength(NAMES.length);
    expect(
      namesIn(pod.spec.containers.map(({ name }) => pod.metadata.annotations[`tenants.coremask/${name}`])),
    ).toEqual(NAMES);
  });

  test("takes a resource for each GPU, and masks numbered from 0", async (context) => {
    const options = { format: "kubernetes", image, resource: "example.com/gpu{gpu}", tenant: "left" };
    const { metadata, spec } = await admit(context, written(onAmdHost, options));
    expect(metadata.name).toBe("server");
    expect(spec.containers[0].resources.limits).toEqual({ "example.com/gpu1": "1", "example.com/gpu2": "1" });
    expect(spec.containers[0].env).toEqual([
      { name: "HSA_CU_MASK", value: expect.stringMatching(/^0:0-31;1:/) },
    ]);
  });

  test("gets the MPS pipes, with $ escaped only where the kubelet expands it", async (context) => {
    const { spec } = await admit(
      context,
      written(halfH100, { format: "kubernetes", image, mpsPipeDirectory: AWKWARD_PATH }),
    );
    expect(spec).toMatchObject({ hostIPC: true, volumes: [{ hostPath: { path: AWKWARD_PATH } }] });
    expect(spec.containers[0].volumeMounts[0].mountPath).toBe(AWKWARD_PATH);
    expect(spec.containers[0].env.at(-1).value).toBe(`/run/m ps/"a",$$(SECRET)$$SECRET%h`);
  });

  test("refuses a damaged pod", async (context) => {
    const text = written(halfH100, { format: "kubernetes", image });
    await expect(admit(context, text.replace("- name: a", "- name: A"))).rejects.toThrow("RFC 1123");
    await expect(admit(context, text.replace("hostIPC", "hostIpc"))).rejects.toThrow("unknown field");
  });
});

describe("the CDI library", () => {
  test.for(DEVICES)("loads a spec for %s, with names intact", (device, context) => {
    needs(context, "read-cdi");
    for (const file of ["coremask.json", "coremask.yaml"]) {
      const devices = Object.values(readCdi(written(awkward(device), { format: "cdi" }), file));
      expect(namesIn(devices.map(({ annotations }) => annotations["coremask/tenants"]))).toEqual(NAMES);
    }
  });

  test("finds a slice's nodes, and refuses a damaged spec", (context) => {
    needs(context, "read-cdi");
    const text = written(onAmdHost, { format: "cdi" });
    expect(readCdi(text)["coremask/slice=batch"].containerEdits.deviceNodes).toEqual([
      { path: "/dev/kfd" },
      { path: "/dev/dri/renderD145" },
    ]);
    expect(() => readCdi(text.replace('"batch"', '"b c"'))).toThrow("invalid");
    expect(() => readCdi(text.replace("0.6.0", "0.5.0"))).toThrow("version");
  });
});

describe("Compose", () => {
  test.for(DEVICES)("reads a file for %s, with names intact", (device, context) => {
    needs(context, "docker-compose");
    const services = Object.values(readCompose(written(awkward(device), { format: "compose", image })));
    expect(namesIn(services.map(({ labels }) => labels["coremask.tenants"]))).toEqual(NAMES);
  });

  test("merges a file without images into the user's own, and expands nothing", (context) => {
    needs(context, "docker-compose");
    const text = written(halfH100, { format: "compose", mpsPipeDirectory: AWKWARD_PATH });
    expect(() => readCompose(text)).toThrow("image");
    expect(readCompose("services: {a: {image: mine}}", text).a).toMatchObject({
      image: "mine",
      ipc: "host",
      environment: { CUDA_MPS_PIPE_DIRECTORY: AWKWARD_PATH },
      devices: [{ source: "nvidia.com/gpu=0" }],
      volumes: [{ source: AWKWARD_PATH, target: AWKWARD_PATH }],
    });
  });
});

describe("systemd", () => {
  const settings = (env) => Object.entries(env).map((setting) => setting.join("="));

  test("sets the plan's variables and no others, whatever the tenant's name", (context) => {
    const scenario = awkward("mi210");
    for (const { name, env } of plan(scenario).tenants)
      expect(readDropIn(context, written(scenario, { format: "systemd", tenant: name }))).toEqual(
        settings(env),
      );
  });

  test("receives any value exactly", (context) => {
    const env = { A: AWKWARD_PATH, B: "two\nlines\t'模型' \\n \\", C: "" };
    expect(readDropIn(context, ["[Service]", ...formatSettings(env, "systemd"), ""].join("\n"))).toEqual(
      settings(env),
    );
    expect(() => readDropIn(context, "[Service]\nEnvironment=1\n")).toThrow("Invalid");
  });
});

test("each reader gives a capped tenant an account of its own", (context) => {
  for (const reader of ["read-cdi", "docker-compose"]) needs(context, reader);
  const scenario = { device: "h100", tenants: [{ name: "a", share: "50%", memory: "2GiB" }] };
  const capped = (format, more = {}) =>
    written(scenario, { format, preload: "/opt/libcoremask-preload.so", ...more });
  expect(readCompose(capped("compose", { image })).a.tmpfs).toEqual(["/run/coremask:mode=1777"]);
  expect(readCdi(capped("cdi"))["coremask/slice=a"].containerEdits.mounts.at(-1)).toMatchObject({
    type: "tmpfs",
  });
  expect(readDropIn(context, capped("systemd")).at(-1)).toMatch(/^COREMASK_ACCOUNT=.*-\d+-tenant\.service$/);
});
