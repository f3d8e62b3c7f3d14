import { expect, test } from "vitest";
import { CLI, needLinux, start } from "../launch/support.ts";
import { REAL_PATH } from "../profile/support.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";

const SCENARIO = fromRoot("examples/amd-cliff.yaml");
const LINES = {
  explain: "-d mi300x HSA_CU_MASK=0:0-31",
  calc: "0-15",
  plan: "-d mi300x a=25%",
  simulate: `${SCENARIO} --json`,
  import: REAL_PATH,
  measure: "-d mi300x --state-dir . --units 32 -- true",
  run: "-d mi300x --state-dir . --units 32 -- true",
  apply: "-d mi300x --state-dir . b=32",
  acquire: "-d mi300x --state-dir . --units 32 --name a",
  release: "--state-dir . a",
  ps: "--state-dir .",
  verify: "--backend simulated -d mi300x a=25%",
  devices: "--catalogue",
  studio: "--export page",
  kubernetes: "--help",
  "build-native": "--help",
  help: "plan",
};

test("every verb is tried", async () => {
  const verbs = (await coremask("--help")).stdout
    .split("Commands:")[1]
    .match(/(?<=^ {2})[a-z-]+(?= +[[<a-z])/gm);
  expect(Object.keys(LINES)).toEqual(expect.arrayContaining(verbs.filter((verb) => verb !== "coremask")));
});

test.for(Object.entries(LINES))(
  "%s ends as usual when its readers have gone",
  async ([verb, line], context) => {
    needLinux(context);
    const run = (closed) => {
      const { child, ended } = start(
        [process.execPath, CLI, verb, ...line.split(" ")],
        {},
        { cwd: scratchFolder() },
      );
      for (const stream of closed) child[stream].destroy();
      return ended;
    };
    const [withoutOutput, withoutBoth] = await Promise.all([run(["stdout"]), run(["stdout", "stderr"])]);
    expect(withoutOutput.stderr).not.toMatch(/EPIPE|error|\n +at /i);
    // A simulated backend proves nothing.
    const status = verb === "verify" ? 3 : 0;
    expect([withoutOutput.status, withoutBoth.status]).toEqual([status, status]);
  },
);

test("a trace may go to a pipe that closes", async (context) => {
  needLinux(context);
  const line = 'set -o pipefail; "$@" --trace /dev/stdout | head -c 1';
  const scenario = fromRoot("examples/noisy-neighbour.yaml");
  const { ended } = start(["bash", "-c", line, "", process.execPath, CLI, "simulate", scenario]);
  expect(await ended).toMatchObject({ status: 0, stdout: "{" });
});
