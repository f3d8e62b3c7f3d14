import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { plan, planDeployment } from "../../src/index.ts";
import { readScenarioFile } from "../../src/node.ts";
import { fromRoot } from "../support/files.ts";

function claimsOf(scenario, more = {}) {
  const { text, diagnostics } = planDeployment(scenario, { format: "kubernetes", claims: true, ...more });
  const documents = parseAllDocuments(text).map((document) => document.toJS());
  const templates = documents.filter(({ kind }) => kind === "ResourceClaimTemplate");
  return {
    documents,
    amounts: templates.map(({ spec }) => spec.spec.devices.requests[0].exactly.capacity.requests),
    codes: diagnostics.filter(({ severity }) => severity !== "info").map(({ code }) => code),
  };
}

test("shares round down to the driver's steps, counts round up, and memory follows the units unless it is stated", () => {
  const tenants = [
    { name: "a", share: "25%" },
    { name: "b", units: 40, memory: "1.5GB" },
    { name: "c", units: 96, memory: "20GiB" },
  ];
  expect(claimsOf({ device: "mi300x", tenants })).toMatchObject({
    amounts: [
      { units: 64, memory: "42379Mi" },
      { units: 64, memory: "1431Mi" },
      { units: 96, memory: "20Gi" },
    ],
    codes: ["claim-rounded", "claim-rounded"],
  });
});

test.for([
  ["h200", 120, 143155],
  ["mi300x", 288, 196592],
])(
  "all of an %s is a claim for every step, and for no more memory than a real one has",
  ([device, units, mib]) => {
    const { amounts, codes } = claimsOf({ device, tenants: [{ name: "a", share: "100%" }] });
    expect([amounts[0].units, codes]).toEqual([units, []]);
    expect(Number(amounts[0].memory.replace(/Mi$/, ""))).toBeLessThanOrEqual(mib);
  },
);

test("a p99 target is planned for SMs of its own under a daemon, and its claim has at least those", () => {
  const { scenario } = readScenarioFile(fromRoot("examples/models/three.yaml"));
  const { amounts, codes } = claimsOf(scenario);
  for (const [at, { units }] of plan(scenario).tenants.slice(0, 2).entries())
    expect(amounts[at].units).toBe(8 * Math.ceil(units / 8));
  expect(codes).toContain("unknown-neighbours");
  expect(codes).not.toContain("needs-mps");
});

test("a tenant on several GPUs asks for distinct cards, and an image adds its pod", () => {
  const { documents } = claimsOf(
    { device: "mi210", gpus: 2, tenants: [{ name: "a", units: 16, gpus: 2 }] },
    { image: "x" },
  );
  expect(documents).toMatchObject([
    {
      spec: {
        spec: {
          devices: {
            requests: [{ name: "slice-0" }, { name: "slice-1" }],
            constraints: [{ distinctAttribute: "gpu.coremask/index" }],
          },
        },
      },
    },
    { kind: "Pod", spec: { resourceClaims: [{ resourceClaimTemplateName: "a" }] } },
  ]);
});

test("claims are refused where the driver could not serve them, or an option would be ignored", () => {
  const scenario = { device: "ascend-910b2", tenants: [{ name: "a", units: 4 }] };
  expect(claimsOf(scenario)).toMatchObject({
    documents: [],
    codes: expect.arrayContaining(["cannot-partition"]),
  });
  expect(() => claimsOf(scenario, { format: "compose" })).toThrow(/no place in the format compose/);
  expect(() => claimsOf(scenario, { resource: "a.b/c" })).toThrow(/neither a resource/);
  expect(() => claimsOf(scenario, { claims: "yes" })).toThrow(/true or false/);
});
