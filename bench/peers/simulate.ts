import { spawnSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { simulate as predict } from "coremask";
import { cpuMilliseconds, median, runProgram } from "../measure.ts";
import { sharingTenants } from "../workloads.ts";
import { MissingPeer, type Race } from "./race.ts";

const BLOCKS = 1e6;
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
    time: () => median(Array.from({ length: OWN_RUNS_IN_A_ROUND }, () => cpuMilliseconds(own))),
  };
  const simPy = { name: "SimPy", answer: () => peer().launches, time: () => peer().ms };
  return [{ work: "four tenants share all SMs", rounds: 3, ours, peers: [simPy] }];
}
