import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { dockerArguments, NO_ACCESS } from "../../src/driver/container.ts";
import { explain, findDevice, plan, planDeployment } from "../../src/index.ts";
import { labelsFor } from "../../src/verbs/deploy/workload.ts";
import { yamlLines } from "../../src/verbs/deploy/yaml.ts";
import { coremask } from "../support/cli.ts";
import { scratchFile } from "../support/files.ts";
import { amdHost, awkward, onAmdHost } from "./scenarios.ts";

const servicesOf = (scenario) => parse(planDeployment(scenario, { format: "compose" }).text).services;
const codesOf = (scenario, options) => planDeployment(scenario, options).diagnostics.map(({ code }) => code);
const halves = (device, more = {}) => ({
  device,
  ...more,
  tenants: ["a", "b"].map((name) => ({ name, share: "40%", gpu: 0 })),
});

describe("AMD", () => {
  test("a container's variables give the planned masks on the GPUs that its nodes show", () => {
    const { tenants } = plan(onAmdHost);
    const { workloads } = planDeployment(onAmdHost, { format: "compose" });
    expect(workloads).toEqual([
      { name: "server", tenants: ["left", "right"] },
      { name: "batch", tenants: ["batch"] },
    ]);
    for (const workload of workloads) {
      const { devices, environment } = servicesOf(onAmdHost)[workload.name];
      const seen = amdHost.filter(({ renderMinor }) => devices.includes(`/dev/dri/renderD${renderMinor}`));
      const own = tenants.filter(({ name }) => workload.tenants.includes(name));
      expect(seen).toEqual(own.map(({ gpu }) => amdHost[gpu]));
      const { gpus } = explain({ device: seen, settings: environment });
      expect(gpus.map(({ mask }) => mask)).toEqual(own.map(({ mask }) => mask));
    }
  });

  test("an unknown render node is not guessed, even where one GPU's description is repeated", () => {
    const scenario = { device: amdHost[0], gpus: 4, tenants: [{ name: "a", units: 32, gpu: 3 }] };
    expect(servicesOf(scenario).a).toMatchObject({
      devices: ["/dev/kfd", "/dev/dri"],
      environment: { ROCR_VISIBLE_DEVICES: "3", HSA_CU_MASK: "0:0-31" },
    });
    expect(codesOf(scenario, { format: "cdi" })).toEqual(
      expect.arrayContaining(["render-node-unknown", "not-in-spec"]),
    );
    expect(codesOf(onAmdHost, { format: "cdi" })).not.toContain("not-in-spec");
  });
});

describe("NVIDIA", () => {
  test("GPUs go by UUID where it is known, and a host's index never enters the container", () => {
    const uuids = ["1", "2"].map(
      (digit) => `GPU-${[8, 4, 4, 4, 12].map((length) => digit.repeat(length)).join("-")}`,
    );
    const tenants = [{ name: "a", gpu: 1 }];
    const { labels: _labels, ...byIndex } = servicesOf({ device: "h100", gpus: 2, tenants }).a;
    expect(byIndex).toEqual({ devices: ["nvidia.com/gpu=1"] });
    expect(servicesOf({ device: uuids.map((uuid) => ({ ...findDevice("h100"), uuid })), tenants }).a).toEqual(
      { labels: expect.anything(), devices: [`nvidia.com/gpu=${uuids[1]}`] },
    );
  });

  test.for(["h100", "mi300x"])(
    "on %s, memory is capped where the library is given, and else that is said",
    (device) => {
      const scenario = { device, tenants: [{ name: "a", share: "25%", memory: "2GiB" }] };
      const preload = "/opt/libcoremask-preload.so";
      // Another plan may have a tenant of this name, so the account is the container's or the unit's own.
      const accounts = {
        compose: /ACCOUNT: \/run\/coremask\/account.*tmpfs:\s+- "\/run\/coremask:mode=1777"/s,
        cdi: /ACCOUNT=\/run\/coremask\/account.*"containerPath": "\/run\/coremask",\s+"type": "tmpfs"/s,
        systemd: /ACCOUNT=\/dev\/shm\/coremask-%U-%n"/,
      };
      for (const [format, account] of Object.entries(accounts)) {
        const { text, diagnostics } = planDeployment(scenario, { format, preload });
        for (const part of ["card=any,memory=2147483648", account, preload]) expect(text).toMatch(part);
        const isUncapped = (findings) => findings.some(({ code }) => code === "memory-not-capped");
        expect([diagnostics, planDeployment(scenario, { format }).diagnostics].map(isUncapped)).toEqual([
          false,
          true,
        ]);
      }
      expect(planDeployment(scenario, { format: "compose", preload }).text).toContain(`source: ${preload}`);
    },
  );

  test.for([{}, { granularity: "fine" }])("the percentage is the plan's, with %o", (controls) => {
    const scenario = { device: "h100", ...controls, tenants: [{ name: "a", units: 10 }] };
    expect(servicesOf(scenario).a.environment).toEqual({
      ...plan(scenario).tenants[0].env,
      CUDA_MPS_PIPE_DIRECTORY: "/tmp/nvidia-mps",
    });
  });

  test("with mps, a tenant without a limit is a client too", () => {
    expect(servicesOf({ device: "h100", mps: true, tenants: [{ name: "a" }] }).a.ipc).toBe("host");
  });
});

test("Ascend gets its nodes and no variable, and Adreno its one node", () => {
  const { a } = servicesOf({ device: "ascend-910b1", gpus: 8, tenants: [{ name: "a", gpu: 5 }] });
  expect(a.devices).toEqual(["/dev/davinci5", "/dev/davinci_manager", "/dev/devmm_svm", "/dev/hisi_hdc"]);
  expect(a.environment).toBeUndefined();
  expect(servicesOf({ device: "adreno-630", tenants: [{ name: "a" }] }).a.devices).toEqual(["/dev/kgsl-3d0"]);
});

test.for([
  ["whole-gpus", [halves("mi210"), "kubernetes"], [halves("mi210"), "kubernetes", { resource: "a.b/c" }]],
  ["placement-not-kept", [onAmdHost, "kubernetes"], [onAmdHost, "kubernetes", { resource: "a.b/c{gpu}" }]],
  ["no-device-plugin", [halves("adreno-630"), "kubernetes"], [halves("mi210"), "kubernetes"]],
  ["device-not-shareable", [halves("ascend-910b1"), "cdi", { tenant: "a" }], [halves("mi210"), "cdi"]],
  ["not-in-variables", [halves("ascend-910b1"), "systemd"], [halves("mi210"), "systemd"]],
  ["several-services", [onAmdHost, "systemd"], [onAmdHost, "systemd", { tenant: "left" }]],
  [
    "unsupported-control",
    [onAmdHost, "cdi", { mpsPipeDirectory: "/a" }],
    [halves("h100"), "cdi", { mpsPipeDirectory: "/a" }],
  ],
])("%s is reported only where it applies", ([code, ...cases]) => {
  const found = cases.map(([scenario, format, more]) =>
    codesOf(scenario, { format, ...more }).includes(code),
  );
  expect(found).toEqual([true, false]);
});

test.for([
  [{ format: "helm" }, '"compose" or "systemd", not "helm"'],
  [{ format: "cdi", image: "a" }, "only in kubernetes and compose"],
  [{ format: "compose", image: "a b" }, "The image must be"],
  [{ format: "compose", image: 1 }, "must be text"],
  [{ format: "compose", imag: "a" }, "image"],
  [{ format: "compose", tenant: "c" }, 'no tenant "c"'],
  [{ format: "cdi", mpsPipeDirectory: "pipes" }, "absolute path"],
  [{ format: "kubernetes", resource: "gpu" }, "device plugin's"],
  [{ format: "kubernetes", resource: "kubernetes.io/gpu" }, "device plugin's"],
])("%o is refused", ([options, words]) => {
  expect(() => planDeployment(halves("h100"), options)).toThrow(words);
});

test("names too long for a pod's annotations are refused", () => {
  const scenario = { device: "mi210", tenants: [{ name: "x".repeat(300_000) }] };
  expect(() => planDeployment(scenario, { format: "kubernetes" })).toThrow("256 KiB");
});

test("labels are valid and distinct, and do not depend on unrelated names", () => {
  const name = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.string({ unit: fc.constantFrom(..."aA-_"), maxLength: 80, size: "max" }),
  );
  fc.assert(
    fc.property(fc.array(name), (given) => {
      const labels = labelsFor([...given, ...given, ...labelsFor(given)]);
      expect(new Set(labels).size).toBe(labels.length);
      for (const label of labels) expect(label).toMatch(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/);
    }),
  );
  expect(labelsFor(["CHAT", "chat", "Chat"]).slice(1)).toEqual(["chat", ...labelsFor(["Chat"])]);
});

test("any text survives as a YAML key or value", () => {
  const text = fc.oneof(
    fc.string(),
    fc.string({ unit: "binary" }),
    fc.constantFrom("No", "1e3", "~", "0x1", "_1", "_", "e3"),
  );
  fc.assert(
    fc.property(text, (key) => {
      const value = { list: [{ [key]: key, other: 1 }] };
      for (const version of ["1.1", "1.2"])
        expect(parse(yamlLines(value).join("\n"), { version })).toEqual(value);
    }),
  );
});

test("a mount's path stays one field of Docker's argument", () => {
  const mounts = [{ path: '/a,"b', readOnly: true }];
  expect(dockerArguments({ ...NO_ACCESS, deviceNodes: ["/dev/kfd"], mounts, hostIpc: true })).toEqual([
    "--device=/dev/kfd",
    '--mount=type=bind,"source=/a,""b","target=/a,""b",readonly',
    "--ipc=host",
  ]);
});

describe("the command", () => {
  test.for(["kubernetes", "k8s", "cdi", "compose", "systemd"])(
    "prints the library's %s alone",
    async (format) => {
      const scenario = awkward("mi210");
      const file = scratchFile("scenario.json", JSON.stringify(scenario));
      const { status, stdout, stderr } = await coremask(["plan", file, "--format", format], {
        env: { HSA_CU_MASK: "0:0" },
      });
      expect(stdout).toBe(planDeployment(scenario, { format: format.replace("k8s", "kubernetes") }).text);
      expect([status, stderr]).toEqual(
        format.startsWith("k")
          ? [1, expect.stringMatching(/error.*Pass\s+--claims.*--resource/s)]
          : [0, expect.stringContaining("warning")],
      );
      expect(stderr).not.toContain("replaces-setting");
    },
  );

  test("predicts containers as the separate processes that they are", async () => {
    const write = (flags) => coremask(`plan examples/noisy-neighbour.yaml --format compose${flags}`);
    expect(await write("")).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(/target-missed.*2\.\d+ ms.*mps: true/s),
    });
    expect(await write(" --mps true")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("PERCENTAGE"),
    });
  });

  test("writes no file for a request that cannot be met", async () => {
    expect(await coremask("plan --device mi210 a=80% b=80% --format cdi")).toMatchObject({
      status: 1,
      stdout: "",
    });
    expect(
      planDeployment({ device: "mi210", tenants: [{ name: "a", units: 999 }] }, { format: "cdi" }).text,
    ).toBe("");
  });

  test("refuses an option that its format would ignore", async () => {
    expect(await coremask("plan --device mi210 a=50% --image b")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("no place"),
    });
  });
});
