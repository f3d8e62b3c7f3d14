// COREMASK_FUZZ_SECONDS makes the run take that long, and COREMASK_SEED changes it.
import { expect, test } from "vitest";
import { Mutator } from "../fuzz/mutator.ts";
import { compileC } from "../support/c.ts";
import { newLease, nvidiaDoubles, run } from "./support.ts";

const SECONDS = Number(process.env.COREMASK_FUZZ_SECONDS ?? 0);
const SEED = Number(process.env.COREMASK_SEED ?? 1);
const SHORT_RUN = 200;
const SAMPLES = [
  "card=any,split=8:0,shape=15:8:12,groups=0:1:2:3",
  "card=GPU-00112233-4455-6677-8899-aabbccddeeff,split=8:0,shape=15:8:12,groups=13:14:remainder,memory=536870912",
  "card=GPU-1,memory=1;card=any,memory=8589934592",
];

test("with damaged variables, a program runs or is stopped with a reason", {
  timeout: (SECONDS + 120) * 1000,
}, (context) => {
  const { library, account } = newLease(context);
  const env = { ...nvidiaDoubles(context).env, LD_PRELOAD: library, COREMASK_ACCOUNT: account };
  const program = compileC(context, "test/fixtures/leased/sms.c", ["-pthread"]);
  const mutator = new Mutator(SEED, SAMPLES);
  const statuses = {};
  const endMs = performance.now() + SECONDS * 1000;
  for (let inputs = 0; SECONDS > 0 ? performance.now() < endMs : inputs < SHORT_RUN; inputs++) {
    let text = mutator.pick(SAMPLES);
    for (let left = mutator.pick([1, 1, 2, 3]); left > 0; left--) text = mutator.text(text);
    const variables = { ...env, COREMASK_CUDA_SLICES: text.replaceAll("\0", "") };
    const { status, stderr } = run(variables, program, "address-12", "threads", "-", 32);
    // The program ends with 1 if it gets another number of SMs, or no memory.
    expect([0, 1, 125], `${text}\n${stderr}`).toContain(status);
    expect(stderr.includes("cannot be kept to its lease"), `${text}\n${stderr}`).toBe(status === 125);
    statuses[status] = (statuses[status] ?? 0) + 1;
  }
  expect(Object.keys(statuses)).toEqual(["0", "1", "125"]);
  if (SECONDS > 0) console.log(`seed ${SEED}: inputs by exit status`, statuses);
});
