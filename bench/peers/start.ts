import { explain } from "coremask";
import { milliseconds, runNode } from "../measure.ts";
import type { Race } from "./race.ts";

const SETTING = "HSA_CU_MASK=0:0-63";
const COMMAND = ["dist/cli.cjs", "explain", "--device", "mi300x", SETTING];

export function start(): Race[] {
  const { gpus } = explain({ device: "mi300x", settings: SETTING });
  const ours = {
    name: "coremask",
    answer: () => Number(/Reached +(\d+)/.exec(runNode(...COMMAND))?.[1]),
    time: () => milliseconds(() => runNode(...COMMAND)),
  };
  // An empty program has no answer, so the command is held to the library's.
  const node = {
    name: "node -e 0",
    answer: () => gpus[0]?.reachedUnits,
    time: () => milliseconds(() => runNode("-e", "0")),
  };
  return [{ work: "one mask on an MI300X", ours, peers: [node] }];
}
