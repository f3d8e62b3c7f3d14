// Builds the Python wheel. pip runs python/hatch_build.py, which comes back here for the files.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { fromRoot, runNode } from "./process.mjs";

const STAGE = fromRoot("python/coremask/_package");
const FILES = [
  ...["package.json", "LICENSE", "dist"],
  ...["Cargo.toml", "Cargo.lock", "addon", "preload", "src"].map((name) => `native/${name}`),
];
/** Another Node cannot use this one's code cache, and no program imports the library from here. */
const UNUSED = /^dist[\\/](?:types|python|.*\.cache)$/;
/** The command loads these when a file first needs them. */
const LOADED_LATE = ["yaml", "unbash", "dockerfile-ast"];
const MACHINE = process.arch === "x64" ? "x86_64" : "aarch64";

/** @param {string} program */
const has = (program) => spawnSync(program, ["--version"]).status === 0;
const canBuildNative = () => process.platform === "linux" && has("cargo");

/** @param {string} name @param {string} from */
function stageModule(name, from) {
  const places = createRequire(join(from, "package.json")).resolve.paths(name) ?? [];
  const folder = String(places.map((place) => join(place, name)).find(existsSync));
  const filter = (/** @type {string} */ path) =>
    !/\.(?:map|d\.ts|md)$/.test(path) || /licen[cs]e/i.test(path);
  cpSync(folder, join(STAGE, "node_modules", name), { recursive: true, dereference: true, filter });
  const { dependencies = {} } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  for (const needed of Object.keys(dependencies)) stageModule(needed, folder);
}

/** Only the last link differs from that of `build:native`, so the two share all that is compiled before it. */
function stageNative() {
  const sysroot = process.env.COREMASK_SYSROOT;
  const linking = sysroot ? [`--sysroot=${sysroot}`, `-B${sysroot}/usr/lib64`, `-L${sysroot}/usr/lib64`] : [];
  const parts = {
    [`coremask.linux-${process.arch}-gnu.node`]: [
      "--manifest-path=addon/Cargo.toml",
      `--target=${MACHINE}-unknown-linux-gnu`,
    ],
    "libcoremask-preload.so": ["--manifest-path=preload/Cargo.toml"],
  };
  for (const [file, part] of Object.entries(parts)) {
    const build = ["rustc", "--release", "--locked", "--message-format=json-render-diagnostics", ...part];
    const messages = execFileSync("cargo", [...build, "--", ...linking.map((word) => `-Clink-arg=${word}`)], {
      cwd: fromRoot("native"),
      encoding: "utf8",
      stdio: ["ignore", "pipe", "inherit"],
    });
    // The last message says that the build has ended.
    cpSync(JSON.parse(String(messages.trim().split("\n").at(-2))).filenames[0], join(STAGE, "native", file));
  }
}

export function stageWheel() {
  rmSync(STAGE, { recursive: true, force: true });
  const filter = (/** @type {string} */ path) => !UNUSED.test(relative(fromRoot(""), path));
  for (const path of FILES) cpSync(fromRoot(path), join(STAGE, path), { recursive: true, filter });
  for (const name of LOADED_LATE) stageModule(name, fromRoot(""));
  runNode(["scripts/python-types.mjs"]);
  if (canBuildNative()) stageNative();
  else console.error("The wheel has no addon and no preloaded library, which need Linux and Rust.");
}

/** glibc 2.28 from conda-forge, to link against. */
function oldSysroot() {
  const prefix = join(homedir(), ".cache/coremask/sysroot");
  const sysroot = join(prefix, `${MACHINE}-conda-linux-gnu/sysroot`);
  if (existsSync(sysroot)) return sysroot;
  if (!has("micromamba"))
    return void console.error("Without micromamba, the wheel needs this machine's glibc.");
  const name = `sysroot_linux-${process.arch === "x64" ? "64" : MACHINE}=2.28`;
  const create = ["create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"];
  execFileSync("micromamba", [...create, `--prefix=${prefix}`, name], { stdio: "inherit" });
  return sysroot;
}

export function buildWheel() {
  const output = fromRoot("dist/python");
  rmSync(output, { recursive: true, force: true });
  const sysroot = process.env.COREMASK_SYSROOT ?? (canBuildNative() ? oldSysroot() : undefined);
  const pip = ["-m", "pip", "wheel", "--no-deps", "--disable-pip-version-check", `--wheel-dir=${output}`];
  const { status, error } = spawnSync(process.env.PYTHON ?? "python3", [...pip, fromRoot("python")], {
    env: { ...process.env, COREMASK_NODE: process.execPath, COREMASK_SYSROOT: sysroot },
    stdio: "inherit",
  });
  if (error) console.error("The wheel needs python3 with pip. PYTHON may name another Python.");
  if (status !== 0) process.exit(status ?? 1);
}
