import fc from "fast-check";
import { expect, test } from "vitest";
import { simulate } from "../../src/index.ts";
import { readProfile } from "../../src/input/profile/read.node.ts";
import { fromRoot, scratchFile } from "../support/files.ts";
import { call, finding, H100, importEvents, importText, kernel, realText } from "./support.ts";

/**
 * A kernel for each letter, 10 us apart. `|` starts a ProfilerStep, `@` another annotation, and `;` synchronises.
 * `(` launches a graph, whose kernels are the capitals after it.
 */
const events = (pattern, durations = []) =>
  [...pattern].map((letter, at) => {
    const ts = 100 + 10 * at;
    if ("|@".includes(letter))
      return { cat: "user_annotation", name: letter === "|" ? `ProfilerStep#${at}` : "forward", ts };
    if (letter === "(") return call("cudaGraphLaunch", ts, { correlation: at });
    if (letter === ";") return call("cudaStreamSynchronize", ts);
    return kernel(
      letter,
      ts,
      durations[at] ?? 4,
      /[A-Z]/.test(letter) ? { correlation: pattern.lastIndexOf("(", at) } : {},
    );
  });
const written = ({ tenant }) => `${tenant.requests.count} ${tenant.kernels.map(({ name }) => name).join("")}`;
const stepUs = ({ tenant, device }, members = {}) =>
  simulate({ device, tenants: [{ ...tenant, ...members }] }).tenants[0].requests.stepUs;

test.each([
  ["|abab|abab", "2 abab", "ProfilerStep"],
  ["|abab", "1 abab", "ProfilerStep"],
  ["abab;abab;", "2 abab", "synchronisations"],
  ["a;bc;a;bc;", "2 abc", "synchronisations"],
  ["ab;ab;ab;a", "3 ab", "synchronisations"],
  ["@aa@b@aa@b", "2 aab", "annotations"],
  ["@a;a;@a;a;", "2 aa", "annotations"],
  ["@a@a;@a@a;", "2 aa", "synchronisations"],
  ["(ABAB(ABAB(ABAB", "3 ABAB", "graph launches"],
  ["(AB;(AB;", "2 AB", "graph launches"],
  ["x(Ay(Ayz;x(Ay(Ayz;", "2 xAyAyz", "synchronisations"],
  ["abcabc", "2 abc", "order"],
  ["(ABAB", "1 ABAB", "whole trace"],
  ["xabababz;", "1 xabababz", "whole trace"],
  ["xababab", "1 xababab", "whole trace"],
  ["x(Ay(Ay(Ayz", "1 xAyAyAyz", "whole trace"],
  ["uvwxyz;a;a;", "1 uvwxyzaa", "whole trace"],
])("%s is %s, by %s", async (pattern, expected, evidence) => {
  const result = await importEvents(events(pattern));
  expect(written(result)).toBe(expected);
  const said = ["steps-folded", "steps-guessed", "one-step"].map((code) => finding(result, code)).join("");
  expect(said).toContain(evidence);
});

test.each([
  ["xy|ab|ab", "2 kernels"],
  ["|xyab|ab|ab", "4 kernels"],
  ["xab;ab;ab;", "3 kernels"],
  ["aaabbbcccdddxx;abcd;abcd;", "14 kernels"],
])("the warm-up of %s is left out, and reported", async (pattern, count) => {
  const result = await importEvents(events(pattern));
  expect(written(result)).toMatch(/^2 ab(cd)?$/);
  expect(finding(result, "warm-up")).toContain(count);
});

test("unfolded, a trace keeps every launch in its order; folded, each is in a step or reported", async () => {
  const word = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 4 });
  await fc.assert(
    fc.asyncProperty(word("ax@"), word("ab;@"), fc.nat(6), word("ay;"), async (head, step, count, tail) => {
      const pattern = `${head}${`${step}c`.repeat(count + 1)}${tail}`;
      const letters = pattern.replace(/[@;]/g, "");
      expect(written(await importEvents(events(pattern), { fold: false }))).toBe(`1 ${letters}`);
      const result = await importEvents(events(pattern));
      const [before, after] = ["warm-up", "outside-steps"].map((code) =>
        Number(/(\d+) kernel/.exec(finding(result, code))?.[1] ?? 0),
      );
      expect(before + result.tenant.requests.count * result.tenant.kernels.length + after).toBe(
        letters.length,
      );
    }),
  );
});

test("a step has median times, and of unlike steps the longest stands for all", async () => {
  const { tenant } = await importEvents(events("ababab", [4.5, 1, 4, 2, 5, 1.5]));
  expect(tenant.kernels).toMatchObject([{ tracedUs: [4.5] }, { tracedUs: [1.5], atUs: 10 }]);
  const uneven = await importEvents(events("|a|a|a", [0, 2, 0, 8, 0, 4]));
  expect(uneven.tenant.kernels).toMatchObject([{ tracedUs: [8] }]);
  expect(finding(uneven, "uneven-steps")).toContain("from 2 us to 8 us");
});

test("the real trace folds into its three steps, and not its six layers", async () => {
  const count = ({ tenant }) => tenant.kernels.filter(({ kind }) => kind !== "copy").length;
  const result = await importText(realText);
  expect([result.device, result.tenant.requests, count(result)]).toEqual(["h100", { count: 3 }, 18]);
  expect(count(await importText(realText, { fold: false }))).toBe(54);
});

test("an eager step is no faster than its host, less the profiler's overhead, and a graph is", async () => {
  const slowHost = [0, 1, 2].flatMap((at) => [
    call("cudaLaunchKernel", 100 + 900 * at, { correlation: at }),
    kernel(`k${at}`, 110 + 900 * at, 20, { correlation: at }),
  ]);
  const eager = await importEvents(slowHost);
  expect(stepUs(eager)).toBeCloseTo(1800 / 1.8 + 23, 0);
  expect(finding(eager, "host-bound")).toContain("1 ms without the profiler");
  expect(stepUs(await importEvents(slowHost, { fold: false }))).toBeCloseTo(1823, 0);
  expect(stepUs(await importEvents(slowHost, { graph: true }))).toBeCloseTo(63.7, 0);
  expect(stepUs(eager, { graph: true })).toBeCloseTo(63.7, 0);
});

test("a host that waits for the card inside a step launches the rest later on a slower slice", async () => {
  const result = await importEvents([
    ...events("|"),
    call("cudaLaunchKernel", 110, { correlation: 1 }),
    kernel("wide", 110, 1000, { correlation: 1, grid: [132_000] }),
    { ...call("cudaStreamSynchronize", 120), dur: 995 },
    call("cudaLaunchKernel", 2010, { correlation: 2 }),
    kernel("next", 2010, 10, { correlation: 2 }),
  ]);
  const [wide, next] = simulate({ device: "h100", tenants: [{ ...result.tenant, units: 16 }] }).tenants[0]
    .kernels;
  expect(wide.endUs).toBeGreaterThan(5000);
  expect(next.startUs - wide.endUs).toBeCloseTo(900 / 1.8);
});

test("a second trace whose library chose other kernels loses no time", async () => {
  const file = (pattern, durations) =>
    scratchFile(
      "trace.json",
      JSON.stringify({ deviceProperties: [H100], traceEvents: events(pattern, durations) }),
    );
  const { tenant } = await readProfile([
    { path: file("axyc", [2, 3, 5, 4]), units: 32 },
    { path: file("abc", [1, 2, 3]) },
  ]);
  expect(tenant.traced.units).toEqual([132, 32]);
  expect(tenant.kernels.map(({ tracedUs }) => tracedUs)).toEqual([
    [1, 2],
    [2, 8],
    [3, 4],
  ]);
});

test("a step whose streams left their green context is caught, and shares the whole card", async () => {
  const read = (model) =>
    readProfile(
      [132, 32].map((units) => ({
        path: fromRoot(`test/vectors/models/second/${model}.${units}.graph.json.gz`),
        units,
      })),
    );
  const [lstm, experts] = [await read("lstm"), await read("experts")];
  expect([finding(lstm, "slice-not-held"), finding(experts, "slice-not-held")]).toEqual([
    expect.stringContaining("cuDNN"),
    undefined,
  ]);
  const beside = (traced) =>
    simulate({
      device: "h200",
      tenants: [
        { ...experts.tenant, units: 64 },
        { ...lstm.tenant, traced, name: "lstm", units: 8, requests: { count: 50 } },
      ],
    }).tenants[0].p50Us;
  expect(beside(lstm.tenant.traced)).toBeGreaterThan(1.1 * beside({ ...lstm.tenant.traced, escapes: false }));
});

test("a memset that only the cold step has does not set the host's pace", async () => {
  const cold = [
    kernel("a", 100, 4),
    { ...kernel("Memset", 9000, 0.1), cat: "gpu_memset" },
    kernel("b", 9010, 4),
  ];
  const warm = [kernel("a", 10_000, 4.2), kernel("b", 10_020, 4.2)];
  const { tenant } = await importEvents([...cold, call("cudaDeviceSynchronize", 9500), ...warm]);
  expect(tenant.kernels.at(-1).atUs).toBe(20);
});

test("a second trace of another model is doubted", async () => {
  const path = (name) => fromRoot(`test/vectors/models/first/${name}.graph.json.gz`);
  const doubt = async (other) =>
    finding(
      await readProfile([{ path: path("bert.132") }, { path: path(other), units: 32 }]),
      "kernels-unmatched",
    );
  expect([await doubt("bert.32"), await doubt("vit-b.32")]).toEqual([
    undefined,
    expect.stringContaining("no match"),
  ]);
});
