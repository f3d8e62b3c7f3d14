import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { GlobalFinding, GlobalOutcome, HsaFinding } from "../../assembly/abi/amd.ts";
import { AttrId } from "../../assembly/abi/ascend.ts";
import { AscendNote, CorePool } from "../../assembly/abi/ascend-simulate.ts";
import { MAX_INPUT_BYTES } from "../../assembly/abi/limits.ts";
import * as maskKinds from "../../assembly/abi/mask.ts";
import { ClList } from "../../assembly/abi/opencl.ts";
import { AdrenoNote, Constraint } from "../../assembly/abi/opencl-simulate.ts";
import * as planKinds from "../../assembly/abi/plan.ts";
import { LaunchStatus, PolicyKind, Recording, RecordKind, Wait } from "../../assembly/abi/simulate.ts";
import { Status } from "../../assembly/abi/status.ts";
import { plan, simulate } from "../../src/index.ts";
import { Host, readVectors, releaseModule, versionOne, wordsOf } from "../embed/host.ts";
import {
  catalogue,
  entryOf,
  planCalls,
  planInput,
  simulationCalls,
  simulationInput,
  sizedInput,
} from "../embed/inputs.ts";
import { publicSessions, workloads } from "../embed/sessions.ts";
import { fromRoot } from "../support/files.ts";

const page = readFileSync(fromRoot("docs/embedding.md"), "utf8");
const publicFunctions = WebAssembly.Module.exports(releaseModule)
  .filter(({ kind, name }) => kind === "function" && !name.startsWith("_"))
  .map(({ name }) => name);

/** An engine links an import only to a function of the very same type. */
function hasSignature(exported, signature) {
  const codes = (types) => (types.match(/\w+/g) ?? []).map((type) => ({ i32: 0x7f, f64: 0x7c })[type]);
  const sized = (bytes) => [bytes.length, ...bytes];
  const typeSection = [1, ...sized([1, 0x60, ...signature.split("->").map(codes).flatMap(sized)])];
  const importSection = [2, ...sized([1, 0, 0, 0, 0])];
  const importer = new WebAssembly.Module(
    Uint8Array.from([...Buffer.from("\0asm\x01\0\0\0"), ...typeSection, ...importSection]),
  );
  try {
    return Boolean(new WebAssembly.Instance(importer, { "": { "": exported } }));
  } catch {
    return false;
  }
}

describe("the core", () => {
  test("imports nothing, and tells its number", () => {
    expect(WebAssembly.Module.imports(releaseModule)).toEqual([]);
    expect([new Host().core.abiVersion(), catalogue.abiVersion]).toEqual([3, 3]);
  });

  test("has the recorded exports and signatures", () => {
    const { core } = new Host();
    const signatures = { ...versionOne.exports, simulateBeginSized: "() -> i32" };
    expect(publicFunctions.toSorted()).toEqual(Object.keys(signatures).sort());
    expect(publicFunctions.filter((name) => !hasSignature(core[name], signatures[name]))).toEqual([]);
    expect(hasSignature(core.reserve, "(f64) -> i32")).toBe(false);
  });

  test.each(readVectors())("gives the recorded bytes of version 1: $name", ({ calls }) => {
    const host = new Host();
    for (const call of calls) {
      const { status, result } = host.call(call);
      expect([call.job, status, result.toString("hex")]).toEqual([
        call.job,
        call.status,
        call.result.toString("hex"),
      ]);
    }
  });
});

describe.each(Object.entries(workloads))("sized records: %s", (name, records) => {
  const host = new Host();
  const run = (input) => simulationCalls(input, "simulateBeginSized").map((call) => host.call(call));
  const statusOf = (input) => host.call({ job: "simulateBeginSized", input }).status;
  const split = (bytes) => {
    const parts = [];
    for (let at = 0; at < bytes.length; at += 4 + bytes.readUInt32LE(at))
      parts.push(bytes.subarray(at + 4, at + 4 + bytes.readUInt32LE(at)));
    return parts;
  };
  const recorded = readVectors().find((session) => session.name === name).calls;

  test("hold the recorded bytes of version 1, each record after its length", () => {
    const answers = run(sizedInput(records));
    expect(answers.map(({ status, result }) => [status, Buffer.concat(split(result))])).toEqual(
      recorded.map(({ status, result }) => [status, result]),
    );
    const [, , progress, step, summary] = answers.map(({ result }) => split(result));
    expect(progress.map(({ length }) => length)).toEqual([8, 8, 8]);
    expect(summary.map(({ length }) => length)).toEqual([28, 2160, 2160, expect.any(Number)]);
    const bytes = { [RecordKind.Launch]: 40, [RecordKind.Block]: 32, [RecordKind.Note]: 28 };
    expect(step.length).toBeGreaterThan(0);
    expect(step.map(({ length }) => length)).toEqual(step.map((record) => bytes[record.readInt32LE()]));
  });

  test("may each grow by fields of 0, and by no others", () => {
    expect(run(sizedInput(records.map((words) => [...words, 0, 0, 0])))).toEqual(run(sizedInput(records)));
    for (const [at, words] of records.entries())
      expect(statusOf(sizedInput(records.with(at, [...words, 0, 1]))), `${at}`).toBe(Status.BadArgument);
  });

  test("are refused if one lacks a field, or its length is negative, uneven or past the input", () => {
    for (const [at, words] of records.entries()) {
      if (words.length === 0) continue;
      expect(statusOf(sizedInput(records.with(at, words.slice(0, -1)))), `${at}`).toBe(Status.BadArgument);
    }
    for (const length of [-4, 13, 1 << 20]) {
      const input = sizedInput(records.with(0, [...records[0], 0]));
      input.writeInt32LE(length);
      expect(statusOf(input), `${length}`).toBe(Status.BadArgument);
    }
  });

  test("leave the next run of version 1 on that instance as it was", () => {
    expect(statusOf(sizedInput(records))).toBe(Status.Running);
    expect(recorded.map((call) => host.call(call).result)).toEqual(recorded.map(({ result }) => result));
  });
});

describe("the manual", () => {
  test("names every public export, and no other, with its parameters", () => {
    const { core } = new Host();
    const documented = [...page.matchAll(/`(\w+)\(([\w, ]*)\)`/g)].map(
      ([, name, parameters]) => `${name}/${parameters.match(/\w+/g)?.length ?? 0}`,
    );
    expect(documented.sort()).toEqual(publicFunctions.map((name) => `${name}/${core[name].length}`).sort());
  });

  test("gives the number of every kind", () => {
    const kinds = [
      ...[Status, HsaFinding, GlobalOutcome, GlobalFinding, AttrId, ClList, CorePool, AscendNote, AdrenoNote],
      ...[Constraint, PolicyKind, Recording, RecordKind, LaunchStatus, Wait],
      ...Object.values({ ...maskKinds, ...planKinds }),
    ];
    const members = kinds.flatMap(Object.entries).filter(([, value]) => typeof value === "number");
    const documented = [...page.matchAll(/-?\d+ `[A-Z][a-z]\w*`/g)].map(([member]) => member);
    expect(new Set(documented)).toEqual(new Set(members.map(([name, value]) => `${value} \`${name}\``)));
  });

  test("names every member of the catalogue", () => {
    const members = catalogue.devices.flatMap((entry) =>
      Object.keys(entry).flatMap((key) =>
        key === "plan" || key === "simulate"
          ? Object.keys(entry[key] ?? {}).map((own) => `${key}.${own}`)
          : key,
      ),
    );
    expect([...Object.keys(catalogue), ...members].filter((name) => !page.includes(`\`${name}\``))).toEqual(
      [],
    );
  });
});

describe("memory", () => {
  test.each([
    ["planStep", publicSessions["plan an MI300X"][0]],
    ["simulateStep", publicSessions["simulate AMD"][0]],
  ])("%s refuses to go on after reserve or another job", (step, begin) => {
    const host = new Host();
    for (const interrupt of [() => host.core.reserve(4), () => host.core.ascendSplitBlocks(1, 1, 1)]) {
      expect([host.call(begin).status, host.core[step](1)]).toEqual([Status.Running, Status.Running]);
      interrupt();
      expect(host.core[step](1)).toBe(Status.BadArgument);
    }
  });

  test("a plan is given once, when its search is over", () => {
    const host = new Host();
    const { core } = host;
    host.call(publicSessions["plan an MI300X"][0]);
    expect([core.planFinish(), core.planStep(1000), core.planFinish(), core.planFinish()]).toEqual([
      Status.BadArgument,
      Status.Ok,
      Status.Ok,
      Status.BadArgument,
    ]);
  });

  test.each([MAX_INPUT_BYTES + 1, -1])("reserve(%d) gives 0 and leaves no input", (bytes) => {
    const host = new Host();
    host.call(publicSessions["print hex"][0]);
    expect([host.core.reserve(bytes), host.core.maskToHex()]).toEqual([0, Status.BadArgument]);
  });

  test("a million jobs without reserve do not grow it", () => {
    const host = new Host();
    host.call(publicSessions["print hex"][0]);
    const before = host.core.memory.buffer.byteLength;
    for (let left = 1e6; left > 0; left--) host.core.maskToHex();
    expect(host.core.memory.buffer.byteLength).toBe(before);
  });
});

describe("the catalogue's words give what the library gives", () => {
  test.each(["mi300x", "rx7900xtx", "h100", "ascend-910b2"])("in a plan on %s", (device) => {
    const host = new Host();
    const calls = planCalls(
      planInput(entryOf(device).plan.model, [{ kind: planKinds.AskKind.Share, amount: 0.3 }]),
    );
    const { result } = calls.map((call) => host.call(call)).at(-1);
    const [{ effectiveUnits }] = plan({ device, tenants: [{ name: "a", share: 0.3 }] }).tenants;
    expect(wordsOf(result).slice(0, 5)).toEqual([planKinds.PlanOutcome.Planned, 1, 0, 0, effectiveUnits]);
  });

  test("in a simulation on each device", () => {
    const kernels = [{ blocks: 500, threads: 256, blockUs: 33, count: 3 }];
    const host = new Host();
    for (const { name, simulate: words } of catalogue.devices) {
      host.call({ job: "simulateBegin", input: simulationInput(words, [{ kernels }]) });
      expect(host.core.simulateStep(1e6)).toBe(Status.Ok);
      const endUs = host.call({ job: "simulateFinish" }).result.readDoubleLE(4);
      const { tenants } = simulate({ device: name, tenants: [{ name: "a", kernels }] });
      expect(endUs, name).toBeCloseTo(tenants[0].kernels.at(-1).endUs, 2);
    }
  });
});
