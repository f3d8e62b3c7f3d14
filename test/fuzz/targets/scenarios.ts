import { parse, stringify } from "yaml";
import { InputError, planDeployment } from "../../../src/index.ts";
import { tenantsFromArguments } from "../../../src/input/scenario/arguments.ts";
import { readScenarioText } from "../../../src/input/scenario/read.ts";
import { choiceFor, commandOn, mustWork } from "./support.ts";
import { briefly, planChecked, scenarios, scenarioTexts } from "./workloads.ts";

const ALIASED = `%YAML 1.2
---
device: "MI300X"
tenants:
  - &a { name: 007, mask: 0xff, kernels: &k [{ blocks: 4, threads: 64, blockUs: !!float 5 }] }
  - <<: *a
    name: |-
      b
  - { name: 'c', share: 25 %, kernels: *k }
`;
const ARGUMENTS = [
  "chat=25% embed=32 batch=rest",
  "a=1/3:gpus=2:memory=40GiB b=0-15:gpu=0 c=whole:process=x",
  "a=0.25:priority=high b=0xff00:perfHint=low:schemMode=1",
];
const DEVICES = ["mi300x", "h100", "rx7900xtx", "ascend-910b2", "adreno-740"];

function readAndRun(text) {
  const { scenario, locate } = readScenarioText(text);
  try {
    const result = choiceFor(text, [planChecked, briefly])(scenario);
    return { diagnostics: result?.diagnostics.map(locate) };
  } catch (cause) {
    throw cause instanceof InputError ? new InputError(cause.diagnostics.map(locate)) : cause;
  }
}

export const scenarioReaders = () => ({
  YAML: { samples: [...scenarioTexts(), ALIASED], read: readAndRun },
  JSON: {
    samples: scenarios().map((scenario, index) => JSON.stringify(scenario, null, index % 2)),
    read: readAndRun,
  },
  "plan FILE": {
    // Without a latency target, which would simulate for as long as the scenario asks.
    samples: scenarios().filter(({ tenants }) => tenants.every(({ targetP99Us }) => !targetP99Us)),
    read(scenario) {
      const text = stringify(scenario);
      return commandOn(
        text,
        "plan",
        "--format",
        choiceFor(text, ["table", "streams", "table", "k8s", "table"]),
      );
    },
  },
  arguments: {
    samples: ARGUMENTS,
    read: (line) =>
      planChecked({
        device: choiceFor(line, DEVICES),
        gpus: 2,
        tenants: tenantsFromArguments(line.split(" ")),
      }),
  },
  deployments: {
    samples: ARGUMENTS,
    read(line) {
      const format = choiceFor(line, ["kubernetes", "cdi", "compose", "systemd"]);
      const scenario = {
        device: choiceFor(line, DEVICES),
        gpus: 2,
        tenants: tenantsFromArguments(line.split(" ")),
      };
      const deployment = planDeployment(scenario, { format });
      if (format === "compose") mustWork(() => parse(deployment.text));
      return deployment;
    },
  },
});
