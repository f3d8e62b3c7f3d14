import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { coremask } from "../support/cli.ts";
import { scratchFile, scratchFolder } from "../support/files.ts";

test("--catalogue lists the models", async () => {
  expect((await coremask("devices --catalogue")).stdout).toMatch(/^mi300x .*304 CUs +192 GiB/m);
  expect((await coremask("devices --catalogue --json")).json().devices).toContainEqual(
    expect.objectContaining({ backend: "catalogue", name: "mi300x-cpx", units: 38 }),
  );
});

test("a saved device can be planned on, and is never overwritten", async () => {
  const path = join(scratchFolder(), "card.json");
  expect((await coremask(["devices", "--from", "mi210", "--save", path])).status).toBe(0);
  const saved = readFileSync(path, "utf8");
  const again = await coremask(["devices", "--from", "mi300x", "--save", path]);
  expect([again.status, readFileSync(path, "utf8")]).toEqual([2, saved]);
  expect((await coremask(["plan", "--device", path, "a=rest", "--json"])).json().tenants[0].units).toBe(104);
});

test("a file without a GPU is named as such", async () => {
  const path = scratchFile(
    "properties",
    "cpu_cores_count 8\nsimd_count 0\nmem_banks_count 1\ncaches_count 4\n",
  );
  const run = await coremask(["devices", "--from", path, "--json"]);
  expect([run.status, run.json().diagnostics.at(-1).code]).toEqual([1, "no-gpu"]);
});

test("every backend is available or gives its reason", async () => {
  const { backends } = (await coremask("devices --json")).json();
  expect(backends.map(({ name }) => name)).toContain("kfd");
  for (const { available, reason } of backends) expect(Boolean(reason)).toBe(!available);
});

test.each([
  ["plan --device RX 7900 XTX a=25%", "--device rx7900xtx"],
  ["explain -d AMD Instinct MI300X HSA_CU_MASK=0:0-7", "-d mi300x"],
  ["ps -d MI300X CPX", "-d mi300x-cpx"],
  ["devices --from Radeon VII", "--from radeon-vii"],
])("a name that the shell split is named as the cause: %s", async (line, fix) => {
  const run = await coremask(`${line} --json`);
  expect(run.status).toBe(2);
  expect(run.json().diagnostics).toMatchObject([{ code: "bad-usage", fix }]);
});
