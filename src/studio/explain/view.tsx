import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { InputError } from "../../base/errors.ts";
import type { Explainer } from "../../driver/explainer.ts";
import { findDevice, importDevices, resolveDevices } from "../../vendors/devices.ts";
import { vendors } from "../../vendors/registry.ts";
import { applyFixes, changeSettings, spanOfLine } from "../../verbs/explain/edit.ts";
import { explainerOf, explainSettings } from "../../verbs/explain/explain.ts";
import { fromText } from "../../verbs/explain/sources.ts";
import { useOutcome } from "../outcome.ts";
import { TextField } from "../parts/controls.tsx";
import { DevicePicker } from "../parts/device-picker.tsx";
import { Editor } from "../parts/editor.tsx";
import { Findings } from "../parts/findings.tsx";
import { Card, Columns } from "../parts/layout.tsx";
import { NoResult } from "../parts/results.tsx";
import { field, numberOrText, update } from "../state.ts";
import type { View } from "../view.ts";
import { Explained } from "./explained.tsx";

const optionField = (name: string): string => `explain.${name}`;

/** The field holds a catalogue name, or the descriptions of an import as JSON. */
function hostOf(deviceText: string, gpusText: string) {
  const device = deviceText.startsWith("[") ? importDevices(deviceText).devices : findDevice(deviceText).name;
  const count = gpusText.trim() === "" ? undefined : numberOrText(gpusText);
  const isCountOpen = count === undefined && typeof device === "string";
  return { device, isCountOpen, resolve: () => resolveDevices(device, count as number | undefined) };
}

function Options({ explainer: { options } }: { explainer: Explainer }): JSX.Element | null {
  if (options.length === 0) return null;
  return (
    <details open={options.some(({ name }) => field(optionField(name)) !== "") || undefined}>
      <summary>Options</summary>
      <div class="stack tight">
        {options.map(({ name, argument, description }) => (
          <TextField
            key={name}
            name={optionField(name)}
            label={description.replace(/^./, (letter) => letter.toUpperCase())}
            hint={argument}
          />
        ))}
      </div>
    </details>
  );
}

function Explain(): JSX.Element {
  const [deviceText, gpusText] = [field("device"), field("gpus")];
  // A text area knows only one kind of line end, and spans count its characters.
  const text = field("settings").replace(/\r\n?/g, "\n");
  const host = useOutcome(() => hostOf(deviceText, gpusText), [deviceText, gpusText]);
  const devices = useOutcome(() => host.value?.resolve(), [host]);
  const explainer = devices.value && explainerOf(devices.value);
  const options = (explainer?.options ?? []).map(({ name }) => [
    name,
    field(optionField(name)).trim() || undefined,
  ]);
  const explained = useOutcome(
    () =>
      devices.value &&
      explainer &&
      explainSettings(
        devices.value,
        fromText(text, explainer),
        Object.fromEntries(options),
        host.value?.isCountOpen,
      ),
    [devices, text, options.join()],
  );
  const diagnostics =
    host.problems ?? devices.problems ?? explained.problems ?? explained.value?.result.diagnostics ?? [];
  const marks = diagnostics.flatMap((finding) => {
    if (finding.severity === "info" && !finding.span) return [];
    const span = finding.range ?? (finding.line && spanOfLine(text, finding.line, finding.column));
    return span ? [{ ...span, severity: finding.severity }] : [];
  });
  const [refusal, setRefusal] = useState<{ text: string; diagnostics: readonly Diagnostic[] }>();
  const change = (changes: Record<string, string | undefined>, isContinuous = false) => {
    try {
      // A drag can change the text twice before it is drawn again.
      const settings = changeSettings({ device: devices.value ?? [], settings: field("settings") }, changes);
      update({ settings }, isContinuous);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      setRefusal({ text, diagnostics: cause.diagnostics });
    }
  };
  const fixer = (finding: Diagnostic) =>
    finding.edits && (() => update({ settings: applyFixes(text, [finding]) }));

  const inputs = (
    <Card title="Host and settings">
      <DevicePicker
        device={host.value?.device}
        onPick={(device) =>
          update(typeof device === "string" ? { device } : { device: JSON.stringify(device), gpus: "" })
        }
      >
        <TextField name="gpus" label="GPUs" hint={String(devices.value?.length ?? "")} isNumber />
      </DevicePicker>
      <Editor
        label="Settings, as in a shell, a job script or a manifest"
        text={text}
        marks={marks}
        hint={explainer && `${explainer.settings[0]}=…`}
        onInput={(settings, isTyped) => update({ settings }, isTyped)}
      />
      {explainer && (
        <div class="disclosures">
          <details>
            <summary>Settings it reads</summary>
            <code>{explainer.settings.join(", ")}</code>
          </details>
          <Options explainer={explainer} />
        </div>
      )}
      <div role="status" class="contents">
        {refusal?.text === text && <Findings diagnostics={refusal.diagnostics} />}
        {diagnostics.length === 0 ? (
          <p class="fine">No findings: the settings do what they say.</p>
        ) : (
          <Findings diagnostics={diagnostics} fixer={fixer} />
        )}
      </div>
    </Card>
  );
  return (
    <Columns inputs={inputs}>
      {explained.value && explainer ? (
        <Explained {...explained.value} explainer={explainer} onChange={change} />
      ) : (
        <NoResult problems={diagnostics} />
      )}
    </Columns>
  );
}

export const explainView: View = {
  id: "explain",
  title: "Explain",
  question: "What will this setting really do?",
  defaults: {
    device: "mi300x",
    gpus: "",
    settings: "export HSA_CU_MASK=0:0-3",
    "explain.gpu": "0",
    ...Object.fromEntries(
      vendors.flatMap(({ explainer }) => explainer.options.map(({ name }) => [optionField(name), ""])),
    ),
  },
  examples: [
    { title: "Four bits, 156 CUs", summary: "On an MI300X, a die with no bit runs free.", fields: {} },
    {
      title: "The 31-CU cliff",
      summary: "One more CU makes a Radeon VII ten times slower.",
      fields: { device: "radeon-vii", settings: "export HSA_CU_MASK=0:0xd55555555555555" },
    },
  ],
  Component: Explain,
};
