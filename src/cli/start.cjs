#!/usr/bin/env node
// Starts the bundled command from V8's code cache. Compiling it, or loading it as ES modules, would take longer than
// Node's own start. A Node that the build made no cache for compiles it as usual.
const { readFileSync, writeFileSync } = require("node:fs");
const { Script } = require("node:vm");

// `run` stands before every start of a program, and `explain` in hooks, so each has a bundle without the other verbs.
// Only the bundle of `kubernetes` has that verb's large libraries.
const bundle = ["run", "explain", "kubernetes"].find((verb) => verb === process.argv[2]) ?? "command";
const filename = `${__dirname}/${bundle}.cjs`;
const cachePath = `${filename}.${process.platform}-${process.arch}-${process.versions.v8}.cache`;

/** @returns {Buffer | undefined} */
function readCache() {
  try {
    return readFileSync(cachePath);
  } catch {
    return undefined;
  }
}

/**
 * Most verbs need few of the modules that the bundle names, so each is loaded when a member is first read.
 * @param {string} name
 */
function requireOnUse(name) {
  /** @type {Record<string | symbol, unknown> | undefined} */
  let loaded;
  /** @param {object} _ @param {string | symbol} key */
  const get = (_, key) => {
    loaded ??= require(name);
    return loaded?.[key];
  };
  return name === "node:process" ? process : new Proxy({}, { get });
}

const script = new Script(readFileSync(filename, "latin1"), { filename, cachedData: readCache() });
/** @type {typeof import("./bin.ts")} */
const command = script.runInThisContext()({}, bundle === "kubernetes" ? require : requireOnUse, filename);

if (require.main === module) command.runCommand();
else module.exports = { command, saveCache: () => writeFileSync(cachePath, script.createCachedData()) };
