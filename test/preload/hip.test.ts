// AMD's released HIP and ROCr, over the stand-in driver.
import { expect, type TestContext, test } from "vitest";
import { findDevice } from "../../src/index.ts";
import type { AmdDevice } from "../../src/vendors/amd/device.ts";
import { amdLauncher } from "../../src/vendors/amd/launcher.ts";
import { buildHipProgram, buildStandIn } from "../backend/amd/stand-in.ts";
import { hostWith } from "../launch/support.ts";
import { CAP, newLease, passes, run } from "./support.ts";

const ALLOCATORS = ["plain", "uncached", "pitched", "managed", "virtual", "async", "pool", "graph"];

/** The lease is on the second of two cards. */
function sharing(context: TestContext) {
  const standIn = buildStandIn(context);
  const program = buildHipProgram(context, "test/fixtures/leased/hip-memory.c");
  const device = { ...findDevice("mi210"), pci: "0000:02:00.0" } as AmdDevice;
  return (allocator: string, visible: string) => {
    // Pitched memory needs images.
    const env = standIn(["mi210", "mi210"], { ROCR_VISIBLE_DEVICES: visible, HSA_DISABLE_IMAGE: undefined });
    const lease = amdLauncher.preload([{ device, memoryBytes: CAP }], newLease(context, env));
    return run({ ...env, ...lease }, program, "-", "share", allocator, CAP);
  };
}

test("two HIP processes share one cap by every allocator, and a killed one's memory comes back", (context) => {
  const share = sharing(context);
  for (const allocator of ALLOCATORS) expect(share(allocator, "1"), allocator).toMatchObject(passes);
});

test("a HIP program that allocates on another card is stopped", (context) => {
  expect(sharing(context)("plain", "0")).toMatchObject({
    status: 125,
    stderr: expect.stringContaining("It uses the card 0000:01:00.0, but the lease is on 0000:02:00.0"),
  });
});

test("run caps a HIP program, also on a card that is only named", (context) => {
  newLease(context);
  const program = buildHipProgram(context, "test/fixtures/leased/hip-memory.c");
  const [node, ...words] = hostWith(context, "mi210").words("run", `--quiet --share 50% --memory ${CAP} --`);
  expect(
    run(buildStandIn(context)(["mi210"]), node, ...words, program, "-", "share", "plain", CAP),
  ).toMatchObject(passes);
});
