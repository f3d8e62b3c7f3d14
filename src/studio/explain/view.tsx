import type { JSX } from "preact";
import { useMemo, useRef } from "preact/hooks";
import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Explainer } from "../../driver/explainer.ts";
import type { Device } from "../../model/device.ts";
import { findDevice, importDevices, resolveDevices } from "../../vendors/devices.ts";
import { vendorOf, vendors } from "../../vendors/registry.ts";
import { applyFixes, spanOfLine } from "../../verbs/explain/edit.ts";
import { explainerOf, explainSettings } from "../../verbs/explain/explain.ts";
import { fromText } from "../../verbs/explain/sources.ts";
import { editField, refusalOf } from "../edit/apply.ts";
import { isOnlyListing, listedIn } from "../listing.ts";
import { useOutcome } from "../outcome.ts";
import { Button } from "../parts/buttons.tsx";
import { TextField } from "../parts/controls.tsx";
import { DevicePicker, importTitle } from "../parts/device-picker.tsx";
import { Editor } from "../parts/editor.tsx";
import { Findings } from "../parts/findings.tsx";
import { Card, Columns } from "../parts/layout.tsx";
import { NoResult } from "../parts/results.tsx";
import { replaceWith } from "../replace.ts";
import { field, numberOrText, update } from "../state.ts";
import type { View } from "../view.ts";
import { Explained } from "./explained.tsx";
import { processOf } from "./process.ts";
import { ProcessesCard } from "./processes.tsx";

const optionField = (name: string): string => `explain.${name}`;

/** The field holds a catalogue name, or the descriptions of an import as JSON. */
function hostOf(deviceText: string, gpusText: string) {
  const device = deviceText.startsWith("[") ? importDevices(deviceText).devices : findDevice(deviceText).name;
  const count = gpusText.trim() === "" ? undefined : numberOrText(gpusText);
  const isCountOpen = count === undefined && typeof device === "string";
  return { device, isCountOpen, resolve: () => resolveDevices(device, count as number | undefined) };
}

function Options({ explainer: { options } }: { explainer: Explainer }): JSX.Element | null {
  // It opens for a link's values, and must not close when the last is deleted.
  const wasSet = useRef(false);
  wasSet.current ||= options.some(({ name }) => field(optionField(name)) !== "");
  if (options.length === 0) return null;
  return (
    <details open={wasSet.current || undefined}>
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

const pickDevice = (device: string | readonly Device[]): void =>
  update(typeof device === "string" ? { device } : { device: JSON.stringify(device), gpus: "" });

function openFile(settings: string): void {
  const listed = isOnlyListing(settings) && listedIn(settings);
  if (listed) pickDevice(listed);
  else replaceWith({ settings });
}

function Explain(): JSX.Element {
  const [deviceText, gpusText] = [field("device"), field("gpus")];
  const text = field("settings");
  const listed = useMemo(() => listedIn(text), [text]);
  const host = useOutcome(() => hostOf(deviceText, gpusText), [deviceText, gpusText]);
  const devices = useOutcome(() => host.value?.resolve(), [host]);
  const explainer = devices.value && explainerOf(devices.value);
  const options = (explainer?.options ?? []).map(({ name }) => [
    name,
    field(optionField(name)).trim() || undefined,
  ]);
  const explained = useOutcome(() => {
    if (devices.value === undefined || explainer === undefined) return undefined;
    const pasted = fromText(text, explainer);
    const whole = explainSettings(
      devices.value,
      pasted,
      Object.fromEntries(options),
      host.value?.isCountOpen,
    );
    return { ...whole.result, shown: processOf(whole, pasted, explainer, field("explain.process")) };
  }, [devices, text, options.join(), field("explain.process")]);
  const { shown, processes = [] } = explained.value ?? {};
  const diagnostics =
    host.problems ?? devices.problems ?? explained.problems ?? explained.value?.diagnostics ?? [];
  const marks = diagnostics.flatMap((finding) => {
    if (finding.severity === "info" && !finding.span) return [];
    const span = finding.range ?? (finding.line && spanOfLine(text, finding.line, finding.column));
    return span ? [{ ...span, severity: finding.severity }] : [];
  });
  const fixer = (finding: Diagnostic) =>
    finding.edits && (() => update({ settings: applyFixes(text, [finding]) }));

  const inputs = (
    <Card title="Host and settings">
      <DevicePicker device={host.value?.device} onPick={pickDevice}>
        <TextField name="gpus" label="GPUs" hint={String(devices.value?.length ?? "")} isNumber />
      </DevicePicker>
      <Editor
        label="Settings, as in a shell, a job script or a manifest"
        text={text}
        marks={marks}
        hasLineNumbers={text.includes("\n")}
        hint={explainer && `${explainer.settings[0]}=…`}
        onInput={(settings, isTyped) => (isTyped ? update({ settings }, true) : openFile(settings))}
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
        {listed && JSON.stringify(listed) !== deviceText && (
          <p class="banner status">
            <span>The text also describes a host, which is not the device above. {importTitle(listed)}.</span>
            <Button onClick={() => pickDevice(listed)}>Use it</Button>
          </p>
        )}
        <Findings diagnostics={refusalOf("settings")} />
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
      {shown && processes.length > 1 && (
        <ProcessesCard
          processes={processes}
          shown={shown.index}
          unit={vendorOf(shown.request.devices[0] as Device).unit}
        />
      )}
      {shown && explainer ? (
        <Explained
          {...shown}
          explainer={explainer}
          onChange={(changes, isContinuous) =>
            editField("settings", (now) => shown.change(now, changes()), isContinuous)
          }
        />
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
    "explain.process": "",
    ...Object.fromEntries(
      vendors.flatMap(({ explainer }) => explainer.options.map(({ name }) => [optionField(name), ""])),
    ),
  },
  examples: [
    { title: "Four bits, 156 CUs", summary: "On an MI300X, a die with no bit runs free.", fields: {} },
    {
      title: "The 31-CU cliff",
      summary: "One more CU slows a Radeon VII tenfold.",
      fields: { device: "radeon-vii", settings: "export HSA_CU_MASK=0:0xd55555555555555" },
    },
  ],
  Component: Explain,
};
