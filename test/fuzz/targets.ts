import { benchmarkReaders } from "./targets/benchmarks.ts";
import { claimReaders } from "./targets/claims.ts";
import { cardReaders, deviceReaders } from "./targets/devices.ts";
import { dumpReaders } from "./targets/dumps.ts";
import { editReaders } from "./targets/edits.ts";
import { fileTargets } from "./targets/files.ts";
import { maskReaders } from "./targets/masks.ts";
import { profileReaders } from "./targets/profile.ts";
import { scenarioReaders } from "./targets/scenarios.ts";
import { settingsReaders } from "./targets/settings.ts";
import { stateReaders } from "./targets/state.ts";
import { workloadReaders } from "./targets/workloads.ts";

/** Each makes a group of related readers, by name. The raw ABI has a fuzzer of its own in test/embed. */
export const targets = {
  masks: maskReaders,
  settings: settingsReaders,
  ...fileTargets,
  dumps: dumpReaders,
  devices: deviceReaders,
  cards: cardReaders,
  profile: profileReaders,
  scenarios: scenarioReaders,
  edits: editReaders,
  benchmarks: benchmarkReaders,
  workloads: workloadReaders,
  state: stateReaders,
  claims: claimReaders,
};
