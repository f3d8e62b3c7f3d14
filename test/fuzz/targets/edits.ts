// The studio's form, on a scenario that its user may have left in any state.
import { deepStrictEqual } from "node:assert";
import { checkScenario } from "../../../src/input/scenario/check.ts";
import { readScenarioText } from "../../../src/input/scenario/read.ts";
import {
  addTenant,
  changed,
  removeTenant,
  setAsk,
  setDevice,
  setGpus,
  setMember,
  setRate,
} from "../../../src/studio/edit/scenario.ts";
import { YamlText } from "../../../src/studio/edit/yaml.ts";
import { choiceFor, mustWork } from "./support.ts";

const SAMPLES = [
  "device: mi210 # why\ntenants:\n  - name: a\n    share: 25%\n    requests: { perSecond: 4 }\n    measured:\n      - { units: 8, us: 9 }\n  # next\n  - { name: 'b', units: 8 }\n",
  "---\ndevice: h100\ngpus: 2\ntenants:\n- &a { name: a, units: &n 8, memory: 1GiB }\n- <<: *a\n  name: |-\n    b\n- { name: c, units: *n }\n",
  '{\r\n "device": "mi300x",\r\n "tenants": [{ "name": "a", "mask": "0-7" }, { "name": "b", "share": "rest" }]\r\n}',
];

/** Each change, with where to look afterwards and what must be there. */
const CHANGES = [
  [setAsk(0, ["units", 16]), ["tenants", 0, "units"], 16],
  [setAsk(1, ["share", "1/3"]), ["tenants", 1, "share"], "1/3"],
  [setAsk(0, undefined), ["tenants", 0, "units"], undefined],
  [setMember(1, "name", "x: #y"), ["tenants", 1, "name"], "x: #y"],
  [setRate(0, 2.5), ["tenants", 0, "requests", "perSecond"], 2.5],
  [setDevice("a100"), ["device"], "a100"],
  [setGpus(""), ["gpus"], undefined],
];

/** The form is shown only for a scenario that reads. */
function edit(text, change) {
  const { tenants } = checkScenario(readScenarioText(text).scenario);
  const edited = changed(text, change);
  return {
    before: tenants.length,
    after: mustWork(() => readScenarioText(edited)).scenario.tenants?.length ?? 0,
    edited,
  };
}

export const editReaders = () => ({
  members: {
    samples: SAMPLES,
    read(text) {
      const [change, path, value] = choiceFor(text, CHANGES);
      if (edit(text, () => {}).before < 2) return {};
      const { before, after, edited } = edit(text, change);
      deepStrictEqual([after, new YamlText(edited).get(path)], [before, value]);
      return { edited };
    },
  },
  tenants: {
    samples: SAMPLES,
    read(text) {
      const [change, more] = choiceFor(text, [
        [addTenant({ name: "new", units: 8 }), 1],
        [removeTenant(0), -1],
      ]);
      const { before, after, edited } = edit(text, change);
      deepStrictEqual(after, Math.max(0, before + more));
      return { edited };
    },
  },
});
