// A host whose card is the double of the driver, and whose MPS daemon is the double of the control program.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { needAddon } from "../backend/amd/stand-in.ts";
import { newLease, nvidiaDoubles } from "../preload/support.ts";
import { fromRoot, scratchFile, scratchFolder } from "../support/files.ts";
import { CLI, hostWith, start, until } from "./support.ts";

const SHOW = ["sh", "-c", 'echo "$CUDA_MPS_ACTIVE_THREAD_PERCENTAGE $CUDA_MPS_PIPE_DIRECTORY"; cat'];

export function cudaHost(context, always = "", ...definitions) {
  const host = hostWith(context, null);
  needAddon(context);
  newLease(context);
  const env = {
    ...nvidiaDoubles(context, ...definitions).env,
    PATH: `${fromRoot("test/fixtures/launch")}:${process.env.PATH}`,
    SHARED_CARD: scratchFile("card", ""),
  };
  const run = (flags, more = {}, program = SHOW) =>
    host.run(`${flags} ${always}`.trim(), program, { ...env, ...more });
  const started = async (flags, more = {}) => {
    const running = run(flags, more);
    await until(() => expect(running.printed.stdout, running.printed.stderr).toMatch(/\n/));
    const [percentage, folder] = running.printed.stdout.trimEnd().split(" ");
    return { ...running, percentage, folder, end: () => running.child.stdin.end() && running.ended };
  };
  const command = (line, more = {}) =>
    start([process.execPath, CLI, ...line.split(" "), "--state-dir", host.stateDir], { ...env, ...more })
      .ended;
  return { ...host, env, run, started, command };
}

export function runningDaemon(files = {}) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries({ running: "", "takes-clients": "", ...files }))
    writeFileSync(join(folder, name), text);
  return { CUDA_MPS_PIPE_DIRECTORY: folder };
}

export const refusalWith = (code) => ({
  status: 1,
  stdout: "",
  stderr: expect.stringContaining(`error [${code}]`),
});
