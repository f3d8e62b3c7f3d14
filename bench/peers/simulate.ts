import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { simulate as predict } from "coremask";
import { complete } from "../../src/base/steps.ts";
import { serviceOf } from "../../src/engine/predict/requests.ts";
import { tenantsOn } from "../../src/engine/predict/run.ts";
import { BOUNDS } from "../../src/engine/predict/step.ts";
import { checkScenario } from "../../src/input/scenario/check.ts";
import { arrange } from "../../src/verbs/plan/plan.ts";
import { cpuMilliseconds, median, runProgram } from "../measure.ts";
import { fourModels } from "../models/speed.ts";
import { sharingTenants } from "../workloads.ts";
import { MissingPeer, type Race } from "./race.ts";

const BLOCKS = 1e6;
const REQUESTS = 1e6;
const OWN_RUNS_IN_A_ROUND = 9;

function findPython(): string {
  const installed = join(
    process.env.COREMASK_BENCH ?? join(homedir(), ".cache/coremask/bench"),
    "bin/python",
  );
  const python = [installed, "python3"].find((path) => spawnSync(path, ["-c", "import simpy"]).status === 0);
  if (python !== undefined) return python;
  throw new MissingPeer("It needs SimPy: python3 -m pip install simpy");
}

const typicalTime = (work: () => unknown): number =>
  median(Array.from({ length: OWN_RUNS_IN_A_ROUND }, () => cpuMilliseconds(work)));

export function simulate(blocks = BLOCKS): Race[] {
  const python = findPython();
  const tenants = sharingTenants(4, blocks);
  const own = () => predict({ device: "h100", tenants });
  const peer = (): { ms: number; launches: number[][][] } => {
    const kernels = JSON.stringify(tenants.map(({ kernels }) => kernels[0]));
    return JSON.parse(runProgram(python, ["bench/peers/h100_simpy.py", "dist/catalogue.json", kernels]));
  };
  const ours = {
    name: "coremask",
    answer: () =>
      own().tenants.map(({ kernels }) =>
        kernels?.map(({ submitUs, startUs, endUs }) => [submitUs, startUs, endUs]),
      ),
    time: () => typicalTime(own),
  };
  const simPy = { name: "SimPy", answer: () => peer().launches, time: () => peer().ms };
  return [{ work: "four tenants share all SMs", rounds: 3, ours, peers: [simPy] }];
}

/** coremask's time includes checking the scenario, planning it and predicting each step. SimPy is handed all that. */
export function requests(count = REQUESTS): Race[] {
  const python = findPython();
  const scenario = fourModels(count);
  const { planning, granted } = complete(arrange(scenario.tenants, checkScenario(scenario)));
  const runs = BOUNDS.map((bound) => ({
    ...complete(serviceOf(planning.testbed, 0, tenantsOn(0, granted), { bound })),
    tenants: undefined,
  }));
  const own = () => predict(scenario);
  const peer = (): { ms: number; tenants: number[][] } =>
    JSON.parse(runProgram(python, ["-B", "bench/peers/requests_simpy.py"], JSON.stringify(runs)));
  // Two libraries' logarithms can differ in the last bit.
  const rounded = (times: readonly (number | null)[]) => times.map((us) => us?.toFixed(1));
  const ours = {
    name: "coremask",
    answer: () =>
      own().tenants.map(({ meanUs, p50Us, p99Us, maxUs, p99RangeUs }) =>
        rounded([meanUs, p50Us, p99Us, maxUs, ...(p99RangeUs ?? [])]),
      ),
    time: () => typicalTime(own),
  };
  const simPy = { name: "SimPy", answer: () => peer().tenants.map(rounded), time: () => peer().ms };
  return [{ work: "four real models on slices of an H200", rounds: 3, ours, peers: [simPy] }];
}
