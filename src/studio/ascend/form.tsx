import type { JSX } from "preact";
import { type AscendDevice, KERNEL_TYPES } from "../../vendors/ascend/device.ts";
import { ascendDevice } from "../../vendors/ascend/devices/argument.ts";
import { catalogue } from "../../vendors/devices.ts";
import { type Choice, chosen, SelectField, TextField } from "../parts/controls.tsx";
import { field } from "../state.ts";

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

export const settingField = (name: string): string => `ascend.${name}`;

export const EMPTY_FORM = Object.fromEntries(Object.keys(CONTROLS).map((name) => [settingField(name), ""]));

const products = (): Choice[] =>
  catalogue().flatMap(({ device: { vendor, name, title = name } }): Choice[] =>
    vendor === "ascend" ? [[name, title]] : [],
  );

export function readForm(): { device: AscendDevice; settings: Record<string, string> } {
  const values = Object.entries(CONTROLS).map(([name, control]) => [
    name,
    typeof control === "string" ? field(settingField(name)).trim() : chosen(settingField(name), control),
  ]);
  return {
    device: ascendDevice(chosen("ascend.device", products())),
    settings: Object.fromEntries(values.filter(([, value]) => value !== "")),
  };
}

export function Form(): JSX.Element {
  return (
    <>
      <SelectField name="ascend.device" label="Product" choices={products()} />
      <div class="row pairs">
        {Object.entries(CONTROLS).map(([name, control]) =>
          typeof control === "string" ? (
            <TextField key={name} name={settingField(name)} label={name} hint={control} isNumber />
          ) : (
            <SelectField key={name} name={settingField(name)} label={name} choices={control} />
          ),
        )}
      </div>
    </>
  );
}
