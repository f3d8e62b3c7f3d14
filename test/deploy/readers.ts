// Each format's own reader, as .ci/install-deploy.sh installs them. All throw what the program objects to.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { scratchFile, scratchFolder } from "../support/files.ts";

const prefix = process.env.COREMASK_DEPLOY ?? join(homedir(), ".cache/coremask/deploy");
const program = (name) => join(prefix, "bin", name);

export const needs = (context, name) =>
  context.skip(!existsSync(program(name)), `needs ${name}, which .ci/install-deploy.sh installs`);

function run(file, args, env = {}) {
  const result = spawnSync(file, args, { encoding: "utf8", env: { PATH: process.env.PATH, ...env } });
  if (result.status !== 0) throw new Error(result.error?.message ?? result.stderr);
  return result;
}

export const readCdi = (text, name = "coremask.json") =>
  JSON.parse(run(program("read-cdi"), [dirname(scratchFile(name, text))]).stdout);

export function readCompose(...texts) {
  const files = texts.flatMap((text) => ["--file", scratchFile("compose.yaml", text)]);
  const args = ["--project-name", "test", ...files, "config", "--format", "json"];
  const { stdout, stderr } = run(program("docker-compose"), args, {
    HOME: scratchFolder(),
    SECRET: "expanded",
  });
  if (stderr !== "") throw new Error(stderr);
  // It prints a Compose file again, with each plain $ doubled.
  return JSON.parse(stdout.replaceAll("$$", () => "$")).services;
}

/** The unit as systemd understood it. */
export function readDropIn(context, text) {
  context.skip(spawnSync("systemd-analyze", ["--version"]).status !== 0, "needs systemd-analyze");
  const unit = scratchFile("tenant.service", "[Service]\nExecStart=/bin/true\n");
  mkdirSync(`${unit}.d`);
  writeFileSync(`${unit}.d/coremask.conf`, text);
  const { stdout, stderr } = run("systemd-analyze", ["verify", "--man=no", unit], {
    SYSTEMD_LOG_LEVEL: "debug",
  });
  const complaint = /coremask\.conf:\d+.*/.exec(stderr);
  if (complaint) throw new Error(complaint[0]);
  return Array.from(stdout.matchAll(/^\t\tEnvironment: (.*?)\n(?=\t\t)/gms), ([, setting]) => setting);
}
