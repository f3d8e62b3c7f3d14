import type { JSX } from "preact";
import type { Diagnostic } from "../../base/diagnostic.ts";
import type { AscendExplanation } from "../../vendors/ascend/explain/explanation.ts";
import { explainerOf, explainSettings } from "../../verbs/explain/explain.ts";
import { fromValues } from "../../verbs/explain/sources.ts";
import { attempt } from "../outcome.ts";
import { Findings } from "../parts/findings.tsx";
import { Card, Columns } from "../parts/layout.tsx";
import { NoResult } from "../parts/results.tsx";
import { update } from "../state.ts";
import type { View } from "../view.ts";
import { EMPTY_FORM, Form, readForm, settingField } from "./form.tsx";
import { BytesCard, SplitCard, SupportCard } from "./launch.tsx";
import { SchedulingCard } from "./scheduling.tsx";

function fixer({ variable = "", fix = "" }: Diagnostic): (() => void) | undefined {
  const name = settingField(variable);
  return name in EMPTY_FORM ? () => update({ [name]: fix }) : undefined;
}

function Ascend(): JSX.Element {
  const { device, settings } = readForm();
  const { value, problems } = attempt(() =>
    explainSettings([device], fromValues(settings, explainerOf([device]))),
  );
  const explanation = value?.result as AscendExplanation | undefined;
  const [gpu] = explanation?.gpus ?? [];
  const [section] = value?.sections() ?? [];
  const inputs = (
    <Card title="Launch attributes">
      <Form />
      <div role="status" class="contents">
        <Findings diagnostics={problems ?? value.result.diagnostics} fixer={fixer} />
      </div>
    </Card>
  );
  return (
    <Columns inputs={inputs}>
      <NoResult problems={problems ?? []} />
      {gpu && section && <SplitCard gpu={gpu} section={section} />}
      {gpu && explanation?.attrs && <BytesCard gpu={gpu} attrs={explanation.attrs} />}
      {gpu && <SupportCard gpu={gpu} />}
      <SchedulingCard device={device} />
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
