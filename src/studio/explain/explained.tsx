import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { percent } from "../../base/text.ts";
import type { UnitState } from "../../driver/chip.ts";
import type { ExplainedGpu, Explainer, Explanation, MaskEditor } from "../../driver/explainer.ts";
import { asShellWord } from "../../input/settings/write.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { calc } from "../../verbs/calc.ts";
import { Button } from "../parts/buttons.tsx";
import { Chip, type ChipEditing, Legend, type Look, rowOf } from "../parts/chip.tsx";
import { type Choice, chosen, SelectField } from "../parts/controls.tsx";
import { Card, Copyables, Facts, type Figure, Figures } from "../parts/layout.tsx";
import type { ShownProcess } from "./process.ts";

const MEANINGS: Readonly<Record<UnitState, string>> = {
  effective: "reached and used",
  wasted: "reached, but wasted",
  unrestricted: "unrestricted",
  off: "not reached",
};

type Props = ShownProcess & {
  readonly explainer: Explainer;
  /** @param changes May refuse. */
  onChange(changes: () => Record<string, string | undefined>, isContinuous: boolean): void;
};

const reachedOf = (gpu: ExplainedGpu, device: Device): Figure => ({
  label: "Reached",
  value: gpu.reachedUnits,
  note: `of ${device.units} ${vendorOf(device).unit}s`,
});

function figuresOf(gpu: ExplainedGpu, device: Device): Figure[] {
  const unmasked = vendorOf(device).planner({}).capacity(device);
  return [
    reachedOf(gpu, device),
    { label: "Effective", value: gpu.effectiveUnits, note: `of ${unmasked}` },
    { label: "Speed", value: percent(gpu.effectiveUnits / unmasked), note: "of unmasked" },
  ];
}

/** The GPU that is drawn, and the control that chooses it among several. */
function shownOf({ gpus }: Explanation): { gpu: ExplainedGpu; chooser: JSX.Element | false } {
  const choices = gpus.map(
    ({ index, reachedUnits }): Choice => [String(index), `GPU ${index}: reaches ${reachedUnits}`],
  );
  return {
    gpu: gpus[Number(chosen("explain.gpu", choices))] as ExplainedGpu,
    chooser: choices.length > 1 && <SelectField name="explain.gpu" label="Show" choices={choices} />,
  };
}

function legendOf(states: readonly UnitState[]): Look[] {
  return Object.entries(MEANINGS).flatMap(([kind, meaning]) => {
    const { length } = states.filter((state) => state === kind);
    return length > 0 ? [{ kind, meaning: `${length} ${meaning}` }] : [];
  });
}

/** For a vendor whose settings name no units. It shows no speed, which a clock may rule as well. */
function CountedGpu({ result, request }: Props): JSX.Element {
  const { gpu, chooser } = shownOf(result);
  const device = request.devices.find(({ name }) => name === gpu.device) as Device;
  const { unit } = vendorOf(device);
  const states = Array.from(
    { length: device.units },
    (_, at): UnitState => (at < gpu.effectiveUnits ? "effective" : at < gpu.reachedUnits ? "wasted" : "off"),
  );
  return (
    <Card title={`GPU ${gpu.index}: ${device.title ?? device.name}`} actions={chooser}>
      <Figures figures={[reachedOf(gpu, device)]} />
      <Chip
        label={`How many ${unit}s work reaches on GPU ${gpu.index}`}
        view={rowOf(device.units)}
        look={(at) => ({ kind: states[at] as UnitState, meaning: MEANINGS[states[at] as UnitState] })}
      />
      <Legend looks={legendOf(states)} />
      <p class="note">No setting of this device names particular {unit}s, so the picture only counts them.</p>
    </Card>
  );
}

function EditableGpu({
  result,
  request,
  explainer,
  editor,
  onChange,
}: Props & { editor: MaskEditor }): JSX.Element {
  const { gpu, chooser } = shownOf(result);
  const { index } = gpu;
  const { device, chip, selection } = editor.view(result, request, index);
  const { unit } = vendorOf(device);
  // A drag can make two changes before the next drawing.
  const latest = useRef(selection);
  latest.current = selection;
  const setMask = (mask: Mask, isContinuous = false): void => {
    latest.current = mask;
    onChange(() => editor.change(result, request, index, mask), isContinuous);
  };
  const editing: ChipEditing = {
    isOn: (bit) => latest.current.has(bit),
    set: (bits, isOn) => setMask(latest.current[isOn ? "or" : "difference"](Mask.fromIndexes(bits)), true),
  };
  const cells = chip.groups.flat(3);
  const legend = legendOf(cells.map(({ state }) => state));
  const inVain = cells.filter(
    ({ bit, state }) => (state === "off" || state === "unrestricted") && bit >= 0 && selection.has(bit),
  );
  if (inVain.length > 0) legend.push({ kind: "in-vain", meaning: `${inVain.length} asked for in vain` });
  // A variable holds for the whole process, so one that is worked out from this mask would drop other GPUs' masks.
  const copyable = ([name, text]: [string, string | null]) => {
    if (!explainer.settings.includes(name)) return text === null ? [] : [[name, text] as const];
    const value = request.settings[name] ?? (result.gpus.length === 1 ? text : null);
    return value === null ? [] : [[name, `${name}=${asShellWord(value)}`] as const];
  };
  const formats = selection.isEmpty()
    ? []
    : Object.entries(calc(selection.toHex(), { device, gpu: index }).formats).flatMap(copyable);
  const actions = (
    <>
      {chooser}
      <Button onClick={() => setMask(Mask.full(device.units))}>Select all</Button>
      <button type="button" disabled={selection.isEmpty()} onClick={() => setMask(Mask.empty)}>
        Remove mask
      </button>
    </>
  );
  return (
    <>
      <Card title={`GPU ${index}: ${device.title ?? device.name}`} actions={actions}>
        <Figures figures={figuresOf(gpu, device)} />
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
          Each row is one {chip.rowName}
          {chip.cellsPerPair > 1 && `, and joined ${unit}s switch together`}. Click or drag over {unit}s to
          edit the mask, or use the arrow keys, Space and Shift. Effective {unit}s are what a large
          compute-bound kernel gets out of those that it reaches.
        </p>
      </Card>
      {formats.length > 0 && (
        <Card title="The mask in every format">
          <Copyables items={formats} />
        </Card>
      )}
    </>
  );
}

export function Explained(props: Props): JSX.Element {
  const { result, explainer, sections, isKnown } = props;
  const { editor } = explainer;
  return (
    <>
      {result.gpus.length > 0 &&
        isKnown &&
        (editor ? <EditableGpu {...props} editor={editor} /> : <CountedGpu {...props} />)}
      <Card title="Details">
        <div class="beside">
          {sections.map(({ title, facts }) => (
            <div key={title}>
              <h3>{title}</h3>
              <Facts facts={facts} />
            </div>
          ))}
        </div>
      </Card>
    </>
  );
}
