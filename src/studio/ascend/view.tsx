import type { JSX } from "preact";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { KERNEL_TYPES } from "../../vendors/ascend/device.ts";
import { ascendDevice } from "../../vendors/ascend/devices.ts";
import type { AscendExplanation } from "../../vendors/ascend/explain/describe.ts";
import { catalogue } from "../../vendors/devices.ts";
import { codeOf } from "../../verbs/explain/code.ts";
import { explainerOf, explainSettings } from "../../verbs/explain/explain.ts";
import { fromValues } from "../../verbs/explain/sources.ts";
import { attempt } from "../outcome.ts";
import { type Choice, given, SelectField, TextField } from "../parts/controls.tsx";
import { LiveFindings } from "../parts/findings.tsx";
import { Card, Columns } from "../parts/layout.tsx";
import { NoResult } from "../parts/results.tsx";
import { SourceCard } from "../parts/source.tsx";
import { field, update } from "../state.ts";
import type { View } from "../view.ts";
import { BytesCard, SplitCard, SupportCard } from "./launch.tsx";
import { SchedulingCard } from "./scheduling.tsx";

const orUnset = (...choices: Choice[]): Choice[] => [["", "not set"], ...choices];
const SWITCH = orUnset(["0", "0: off"], ["1", "1: on"]);

/** By the name of the setting. One with no choices is typed, and has a hint. */
const CONTROLS: Readonly<Record<string, readonly Choice[] | string>> = {
  blockDim: "1 to 65535",
  kernelType: KERNEL_TYPES.map((type) => [type, type]),
  barrier: orUnset(["false", "none"], ["true", "has SyncAll"]),
  schemMode: orUnset(["0", "0: common"], ["1", "1: batch"]),
  localMemorySize: "bytes",
  engineType: orUnset(["0", "0: AI cores"], ["1", "1: vector cores"]),
  blockDimOffset: "first block",
  isBlockTaskPrefetch: orUnset(["0", "0: may prefetch"], ["1", "1: no prefetch"]),
  isDataDump: SWITCH,
  timeout: "seconds",
  timeoutUs: "microseconds",
};

const settingField = (name: string): string => `ascend.${name}`;

const EMPTY_FORM = Object.fromEntries(Object.keys(CONTROLS).map((name) => [settingField(name), ""]));

const products = (): Choice[] =>
  catalogue().flatMap(({ device: { vendor, name, title = name } }): Choice[] =>
    vendor === "ascend" ? [[name, title]] : [],
  );

function explainForm() {
  const device = ascendDevice(given("ascend.device", "the product", products()));
  const values = Object.entries(CONTROLS).map(([name, control]) => [
    name,
    typeof control === "string" ? field(settingField(name)).trim() : given(settingField(name), name, control),
  ]);
  const settings = Object.fromEntries(values.filter(([, value]) => value !== ""));
  return { device, ...explainSettings([device], fromValues(settings, explainerOf([device]))) };
}

function fixer({ variable = "", fix = "" }: Diagnostic): (() => void) | undefined {
  const name = settingField(variable);
  return name in EMPTY_FORM ? () => update({ [name]: fix }) : undefined;
}

function Ascend(): JSX.Element {
  const { value, problems } = attempt(explainForm);
  const explanation = value?.result as AscendExplanation | undefined;
  const [gpu] = explanation?.gpus ?? [];
  const [section] = value?.sections() ?? [];
  const code = value && attempt(() => codeOf([value.device], value.result));
  const inputs = (
    <Card title="Launch attributes">
      <SelectField name="ascend.device" label="Product" choices={products()} isInput />
      <div class="row pairs">
        {Object.entries(CONTROLS).map(([name, control]) =>
          typeof control === "string" ? (
            <TextField key={name} name={settingField(name)} label={name} hint={control} isNumber />
          ) : (
            <SelectField key={name} name={settingField(name)} label={name} choices={control} isInput />
          ),
        )}
      </div>
      <LiveFindings diagnostics={problems ?? value.result.diagnostics} fixer={fixer} />
    </Card>
  );
  return (
    <Columns inputs={inputs}>
      <NoResult problems={problems ?? []} />
      {gpu && section && <SplitCard gpu={gpu} section={section} />}
      {code?.value && <SourceCard code={code.value} />}
      {code?.problems && (
        <Card title="C to paste">
          <NoResult problems={code.problems} />
        </Card>
      )}
      {gpu && explanation?.attrs && <BytesCard gpu={gpu} attrs={explanation.attrs} />}
      {gpu && <SupportCard gpu={gpu} />}
      {value && <SchedulingCard device={value.device} isBatch={field("ascend.schemMode") === "1"} />}
    </Columns>
  );
}

export const ascendView: View = {
  id: "ascend",
  title: "Ascend",
  question: "What will these launch attributes do?",
  defaults: {
    "ascend.device": "ascend-310p3",
    ...EMPTY_FORM,
    "ascend.blockDim": "100",
    "ascend.kernelType": "mix",
    "ascend.streamBlocks": "",
    "ascend.streamBarrier": "true",
    "ascend.window": "",
  },
  examples: [
    { title: "The Ascend split", summary: "One kernel, on two engines and two streams.", fields: {} },
  ],
  Component: Ascend,
};
