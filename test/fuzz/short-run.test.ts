// `npm run fuzz` runs the same targets for longer.
import { describe, expect, test } from "vitest";
import { CoremaskError } from "../../src/index.ts";
import { Campaign, shown, tryInput } from "./campaign.ts";
import { targets } from "./targets.ts";

const SEED = Number(process.env.COREMASK_SEED ?? 1);
const INPUTS = 60;

describe.each(Object.keys(targets))("%s", (target) => {
  test.each(Object.entries(targets[target]()))("%s survives damaged input", async (_, reader) => {
    const campaign = await Campaign.start(reader, SEED);
    for (let left = INPUTS; left > 0; left--) {
      const input = campaign.nextInput();
      await campaign.try(input).catch((cause) => {
        throw new Error(`With ${shown(input)}`, { cause });
      });
    }
    // Input that is always refused at the door would test little.
    expect(campaign.accepted).toBeGreaterThan(0);
  });
});

const thrower = (error) => () => {
  throw error;
};

test.each([
  ["another error", { read: thrower(new TypeError("x")) }, /x/],
  ["a refusal where none may be", { read: thrower(new CoremaskError("a", "No.")), neverThrows: true }, /No/],
  ["a refusal by the core", { read: thrower(new CoremaskError("core-refused", "No.")) }, /check/],
  ["a hole in a message", { read: thrower(new CoremaskError("a", "It has undefined units.")) }, /says/],
  ["an escape in a message", { read: thrower(new CoremaskError("a", "\x1b[2J")) }, /control/],
  ["NaN in a result", { read: () => ({ tenants: [{ p99Us: Number.NaN }] }) }, /p99Us/],
])("the oracle notices %s", (_, reader, message) => expect(tryInput(reader, "")).rejects.toThrow(message));

test("the oracle notices a spoilt next call", async () => {
  let calls = 0;
  const read = (input) => (input === "good" ? calls++ : thrower(new CoremaskError("a", "No."))());
  const campaign = await Campaign.start({ samples: ["good"], read }, SEED);
  await expect(campaign.try("bad")).rejects.toThrow("spoilt");
});
