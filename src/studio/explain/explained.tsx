import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { percent } from "../../base/text.ts";
import { calc } from "../../calc/calc.ts";
import type { Device } from "../../device/device.ts";
import type { explainSettings } from "../../explain/explain.ts";
import { Mask } from "../../mask/mask.ts";
import type { UnitState } from "../../vendors/chip.ts";
import type { ExplainedGpu, Explainer, MaskEditor } from "../../vendors/explainer.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { Chip, type ChipEditing, Legend } from "../parts/chip.tsx";
import { type Choice, chosen, SelectField } from "../parts/controls.tsx";
import { Card, Copyables, Facts, Figures } from "../parts/layout.tsx";

const MEANINGS: Readonly<Record<UnitState, string>> = {
  effective: "effective",
  wasted: "reached, but wasted",
  unrestricted: "unrestricted",
  off: "not reached",
};

type Props = ReturnType<typeof explainSettings> & {
  readonly explainer: Explainer;
  onChange(changes: Record<string, string | undefined>, isContinuous: boolean): void;
};

function GpuFigures({ gpu, device }: { gpu: ExplainedGpu; device: Device }): JSX.Element {
  const vendor = vendorOf(device);
  const unmasked = vendor.planner({}).capacity(device);
  const figures = [
    { label: "Reached", value: gpu.reachedUnits, note: `of ${device.units} ${vendor.unit}s` },
    { label: "Effective", value: gpu.effectiveUnits, note: `of ${unmasked}` },
    { label: "Speed", value: percent(gpu.effectiveUnits / unmasked), note: "of unmasked" },
  ];
  return <Figures figures={figures} />;
}

function EditableGpu({ result, request, editor, onChange }: Props & { editor: MaskEditor }): JSX.Element {
  const choices = result.gpus.map(
    ({ index, reachedUnits }): Choice => [String(index), `GPU ${index}: reaches ${reachedUnits}`],
  );
  const index = Number(chosen("explain.gpu", choices));
  const { device, chip, selection } = editor.view(result, request, index);
  const { unit } = vendorOf(device);
  // A drag can make two changes before the next drawing.
  const latest = useRef(selection);
  latest.current = selection;
  const setMask = (mask: Mask, isContinuous = false): void => {
    latest.current = mask;
    onChange(editor.change(result, request, index, mask), isContinuous);
  };
  const editing: ChipEditing = {
    isOn: (bit) => latest.current.has(bit),
    set(bits, isOn) {
      const mask = latest.current[isOn ? "or" : "difference"](Mask.fromIndexes(bits));
      if (!mask.equals(latest.current)) setMask(mask, true);
    },
  };
  const cells = chip.groups.flat(3);
  const legend = Object.entries(MEANINGS).flatMap(([kind, meaning]) => {
    const { length } = cells.filter(({ state }) => state === kind);
    return length > 0 ? [{ kind, meaning: `${length} ${meaning}` }] : [];
  });
  const formats = selection.isEmpty()
    ? []
    : Object.entries(calc(selection.toHex(), { device, gpu: index }).formats);
  const actions = (
    <>
      {choices.length > 1 && <SelectField name="explain.gpu" label="Show" choices={choices} />}
      <button type="button" onClick={() => setMask(Mask.full(device.units))}>
        Select all
      </button>
      <button type="button" disabled={selection.isEmpty()} onClick={() => setMask(Mask.empty)}>
        Remove mask
      </button>
    </>
  );
  return (
    <>
      <Card title={`GPU ${index}: ${device.title ?? device.name}`} actions={actions}>
        <GpuFigures gpu={result.gpus[index] as ExplainedGpu} device={device} />
        <Chip
          label={`The ${unit}s of GPU ${index}`}
          view={chip}
          look={({ bit, state }) => ({
            kind: state,
            meaning: `${unit} ${bit < 0 ? "with no bit" : bit}: ${MEANINGS[state]}`,
            bit: bit < 0 ? undefined : bit,
          })}
          editing={editing}
        />
        <Legend looks={legend} />
        <p class="note">
          Each row is one {chip.rowName}. Click or drag over {unit}s to edit the mask, or use the arrow keys,
          Space and Shift.
        </p>
      </Card>
      {formats.length > 0 && (
        <Card title="The mask in every format">
          <Copyables
            items={formats.flatMap(([name, text]) => (text === null ? [] : [[name, text] as const]))}
          />
        </Card>
      )}
    </>
  );
}

export function Explained(props: Props): JSX.Element {
  const { result, explainer, sections } = props;
  const { editor } = explainer;
  return (
    <>
      {editor && result.gpus.length > 0 && <EditableGpu {...props} editor={editor} />}
      <Card title={editor ? "Details" : "Outcome"}>
        {sections().map(({ title, facts }) => (
          <div key={title}>
            <h3>{title}</h3>
            <Facts facts={facts} />
          </div>
        ))}
      </Card>
    </>
  );
}
