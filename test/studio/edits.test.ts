// No edit by form, chip or fix changes a byte outside its value. These are the functions that the page calls.
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyFixes, explain, findDevice, Mask, plan } from "../../src/index.ts";
import { readScenarioText } from "../../src/input/scenario/read.ts";
import { withFixes } from "../../src/studio/edit/fix.ts";
import {
  addTenant,
  changed,
  removeTenant,
  setAsk,
  setDevice,
  setGpus,
  setMember,
  setRate,
} from "../../src/studio/edit/scenario.ts";
import { processOf } from "../../src/studio/explain/process.ts";
import { explainerOf, explainSettings } from "../../src/verbs/explain/explain.ts";
import { fromText } from "../../src/verbs/explain/sources.ts";

const read = (text) => readScenarioText(text).scenario;

/** One way to write a scenario. Its comments are numbered, and a list of tenants gives its text. */
const layouts = fc
  .record({
    style: fc.constantFrom("block", "flow", "json"),
    indent: fc.constantFrom("", "  ", "    "),
    gap: fc.constantFrom(" ", "   "),
    quote: fc.constantFrom("", "'", '"'),
    newline: fc.constantFrom("\n", "\r\n"),
    around: fc.constantFrom(
      ["", ""],
      ["", "\n"],
      ["\ufeff", "\n"],
      ["```yaml\n", "\n```\n"],
      ["---\n", "\n---\n"],
    ),
    hasComments: fc.boolean(),
  })
  .map(({ style, indent, gap, quote, newline, around, hasComments }) => ({ tenants, ...top }) => {
    const note = (about) => (hasComments ? `${gap}# note on ${about}` : "");
    const value = (data) =>
      typeof data === "string" ? quote + data + quote : typeof data === "object" ? flow(data) : String(data);
    const members = (data) => Object.entries(data).map(([key, each]) => `${key}:${gap}${value(each)}`);
    const flow = (data) => `{${members(data).join(`,${gap}`)}}`;
    const item = (tenant, at) =>
      style === "flow"
        ? flow(tenant) + note(`tenant ${at}`)
        : members(tenant)
            .map((line, row) => line + note(`tenant ${at}.${row}`))
            .join(`\n${indent} ${gap}`);
    const lines = [
      ...members(top).map((line, row) => line + note(`top ${row}`)),
      "tenants:",
      ...tenants.flatMap((tenant, at) => [
        note(`what follows ${at}`).trim(),
        `${indent}-${gap}${item(tenant, at)}`,
      ]),
    ];
    const body = style === "json" ? JSON.stringify({ ...top, tenants }, null, indent) : lines.join("\n");
    return around.join(body).replaceAll("\n", newline);
  });

const asks = fc.oneof(
  fc.tuple(fc.constant("units"), fc.integer({ min: 8, max: 120 })),
  fc.tuple(fc.constant("share"), fc.constantFrom("rest", "25%", "70%")),
  fc.tuple(fc.constant("targetP99Us"), fc.integer({ min: 1, max: 99_999 })),
);
const tenantOf = (name, [key, amount], perSecond = 5) => ({
  name,
  [key]: amount,
  requests: { perSecond, steps: 2 },
});
const scenarios = fc.array(asks, { minLength: 2, maxLength: 4 }).map((all) => ({
  device: "mi210",
  gpus: 1,
  tenants: all.map((ask, at) => tenantOf(`t${at}`, ask)),
}));
const askOf = (tenant) => Object.entries(tenant)[1];

test("a changed value gives the text that would have been typed with it", () => {
  fc.assert(
    fc.property(layouts, scenarios, fc.nat(), asks, (write, scenario, pick, ask) => {
      const at = pick % scenario.tenants.length;
      const own = scenario.tenants[at];
      const having = (tenant) => ({ ...scenario, tenants: scenario.tenants.with(at, tenant) });
      const text = write(scenario);
      expect(changed(text, setMember(at, "name", "chat"))).toBe(write(having({ ...own, name: "chat" })));
      expect(changed(text, setRate(at, 2.5))).toBe(write(having(tenantOf(own.name, askOf(own), 2.5))));
      expect(changed(text, setGpus(8))).toBe(write({ ...scenario, gpus: 8 }));
      expect(changed(text, setDevice("h200"))).toBe(write({ ...scenario, device: "h200" }));
      // A value of another type need not be quoted alike.
      const unquoted = (each) => each.replace(/["'](rest|\d+%)["']/g, "$1");
      expect(unquoted(changed(text, setAsk(at, ask)))).toBe(unquoted(write(having(tenantOf(own.name, ask)))));
    }),
  );
});

/** What one text has more than the other, which must be all in one place. */
function surplus(longer, shorter) {
  let start = 0;
  while (start < shorter.length && longer[start] === shorter[start]) start++;
  const end = start + longer.length - shorter.length;
  expect(longer.slice(0, start) + longer.slice(end)).toBe(shorter);
  return longer.slice(start, end);
}

test("adding only inserts, and removing only deletes, and no comment but a removed tenant's", () => {
  fc.assert(
    fc.property(layouts, scenarios, fc.nat(), fc.string({ minLength: 1 }), (write, scenario, pick, name) => {
      const at = pick % scenario.tenants.length;
      const text = write(scenario);
      const added = changed(text, addTenant({ name, share: "10%" }));
      surplus(added, text);
      expect(read(added).tenants).toEqual([...scenario.tenants, { name, share: "10%" }]);
      expect(read(changed(text, setMember(at, "name", name))).tenants[at].name).toBe(name);

      const removed = changed(text, removeTenant(at));
      surplus(text, removed);
      expect(read(removed).tenants).toEqual(scenario.tenants.toSpliced(at, 1));
      const notes = (each) => each.match(/# note.*/g) ?? [];
      expect(notes(removed)).toEqual(notes(text).filter((note) => !note.includes(`tenant ${at}`)));

      const [key, amount] = askOf(scenario.tenants[at]);
      const bare = changed(text, setAsk(at, undefined));
      expect(surplus(text, bare)).not.toContain("#");
      expect(read(bare).tenants[at]).toEqual({ ...scenario.tenants[at], [key]: undefined });
      const again = changed(bare, setAsk(at, [key, amount]));
      surplus(again, bare);
      expect(read(again)).toEqual(scenario);
    }),
  );
});

test("a plan's fix changes asks, and nothing else", () => {
  const withoutAsks = (text) => text.replace(/"?(?:units|share)"?:( *)["']?[\w%]+["']?/g, "ask$1");
  fc.assert(
    fc.property(
      layouts,
      fc.integer({ min: 105, max: 300 }),
      asks.filter(([key]) => key !== "targetP99Us"),
      (write, units, [key, amount]) => {
        const scenario = {
          device: "mi210",
          tenants: [
            { name: "a", units },
            { name: "b", [key]: amount },
          ],
        };
        const { diagnostics, nearest } = plan(scenario);
        const fixed = changed(write(scenario), withFixes(diagnostics, scenario.tenants, nearest)[0].change);
        expect(withoutAsks(fixed)).toBe(withoutAsks(write(scenario)));
        expect(plan(read(fixed)).tenants).toHaveLength(2);
      },
    ),
    { numRuns: 30 },
  );
});

test("what aliases and merges bring is copied where it has to change", () => {
  const text =
    "device: h200\ntenants:\n  - &a { name: a, share: 10%, requests: &r { perSecond: 1 } }\n  - <<: *a # like a\n    name: b\n  - { name: c, requests: *r }\n";
  const [a, b, c] = read(text).tenants;
  const after = (change) => read(changed(text, change)).tenants;
  expect(after(removeTenant(0))).toEqual([b, c]);
  expect(after(setAsk(1, ["units", 8]))).toEqual([a, { ...b, share: undefined, units: 8 }, c]);
  expect(after(setRate(1, 7))).toEqual([a, { ...b, requests: { perSecond: 7 } }, c]);
  expect(after(setRate(2, undefined))).toEqual([a, b, { name: "c", requests: {} }]);
});

test("a new kind of ask, or a fix, leaves the tenants that share the old value as they were", () => {
  for (const text of [
    "tenants:\n  - { name: a, targetP99Us: &p 900 }\n  - { name: b, targetP99Us: *p }\n",
    "tenants:\n  - &a\n    name: a\n    targetP99Us: 900\n  - <<: *a\n    name: b\n  - { <<: *a, name: c, targetP99Us: 5 }\n",
  ]) {
    const [a, ...others] = read(text).tenants;
    const after = (change) => read(changed(text, change)).tenants;
    expect(after(setAsk(0, ["share", "rest"]))).toEqual([{ name: "a", share: "rest" }, ...others]);
    expect(after(setAsk(0, undefined))).toEqual([{ name: "a" }, ...others]);
    const nearest = [{ ...a, targetP99Us: 1200 }, ...others];
    const [fix] = withFixes([{ code: "target-missed", tenant: "a" }], [a, ...others], nearest);
    expect(after(fix.change)).toEqual(nearest);
    expect(changed(text, setAsk(0, ["targetP99Us", 700]))).toBe(text.replace("900", "700"));
  }
});

test("an imported host takes the place of a name, and a name the place of that", () => {
  const text = "device: h200 # ours\ngpus: 2\ntenants: # none yet\n";
  const imported = changed(text, setDevice([findDevice("mi210")]));
  expect(read(imported)).toEqual({ device: [findDevice("mi210")], tenants: null });
  const named = changed(imported, setDevice("h100"));
  expect(changed(named, addTenant({ name: "a" }))).toBe(
    "device: h100 # ours\ntenants: # none yet\n  - name: a\n",
  );
});

const files = fc.constantFrom(
  (a, b) => `#!/bin/sh\n# mine\nHSA_CU_MASK='${a}' chat &\nexport HSA_CU_MASK="${b}"  # batch\nbatch\n`,
  (a, b) =>
    `FROM rocm AS a\nENV HSA_CU_MASK="${a}" X=1\nCMD chat\nFROM rocm\nENV HSA_CU_MASK="${b}"\nCMD batch\n`,
  (a, b) =>
    `services:\r\n  a:\r\n    environment:\r\n      - HSA_CU_MASK=${a}\r\n  b:\r\n    environment: { HSA_CU_MASK: "${b}" } # b\r\n`,
);

test("a click or a fix changes one GPU's set of one process", () => {
  const devices = Array(2).fill(findDevice("mi300x"));
  const explainer = explainerOf(devices);
  const others = fc.constantFrom("1:0xff00", "1:16-23,0-7", "1,4:0-7", "7:0-7");
  const bits = fc.uniqueArray(fc.nat(303), { minLength: 1 });
  fc.assert(
    fc.property(files, fc.nat(1), others, fc.boolean(), bits, (file, process, other, isFirst, picked) => {
      const write = (cus) => {
        const value =
          isFirst || other.includes("7:") || other.includes("4:") ? `0:${cus};${other}` : `${other};0:${cus}`;
        return file(...["0:128-135", "0:128-135"].with(process, value));
      };
      const text = write("0-3");
      const pasted = fromText(text, explainer);
      const shown = processOf(explainSettings(devices, pasted), pasted, explainer, String(process));
      const mask = Mask.fromIndexes(picked);
      const changes = explainer.editor.change(shown.result, shown.request, 0, mask);
      expect(shown.change(text, changes)).toBe(write(mask.toRanges()));

      const [before, after] = file(...["0:128-135", "0:128-135"].with(process, "\0")).split("\0");
      const fixed = applyFixes(text, explain({ device: devices, settings: text }).diagnostics);
      expect(fixed).not.toBe(text);
      expect([fixed.slice(0, before.length), fixed.slice(-after.length)]).toEqual([before, after]);
    }),
    { numRuns: 60 },
  );
});

test("a text whose lines end in a lone carriage return is edited as it is read", () => {
  const text = '{\r "device": "mi300x",\r "tenants": [{ "name": "a" }, { "name": "b" }]\r}';
  expect(read(changed(text, removeTenant(0))).tenants).toEqual([{ name: "b" }]);
});
