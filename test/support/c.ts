import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromRoot, scratchFolder } from "./files.ts";

/** Compiles a C file of the tests and returns the program's path. Skips the test if there is no compiler. */
export function compileC(context, source, flags = []) {
  const compiler = process.env.CC ?? "cc";
  context.skip(spawnSync(compiler, ["--version"]).status !== 0, "needs a C compiler");
  const program = join(scratchFolder(), "program");
  execFileSync(compiler, ["-std=c11", "-Wall", "-Werror", ...flags, "-o", program, fromRoot(source)]);
  return program;
}

/** Compiles a program that includes `code` as PASTED, with every warning an error. The code must be C++ too. */
export function compilePasted(context, code, source, flags, libraries) {
  const pasted = join(scratchFolder(), "pasted.c");
  writeFileSync(pasted, code);
  const strict = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror", ...flags];
  const program = compileC(context, source, [
    ...strict,
    `-DPASTED="${pasted}"`,
    "-Wl,--no-as-needed",
    ...libraries,
  ]);
  execFileSync(process.env.CC ?? "cc", [...strict, "-fsyntax-only", "-x", "c++", pasted]);
  return program;
}
