// The one process of a pasted file that the page draws and edits.
import { inputError } from "../../base/errors.ts";
import type { Explainer, Section } from "../../driver/explainer.ts";
import type { PastedSettings } from "../../input/settings/read.ts";
import type { Launch } from "../../input/settings/reading.ts";
import { isLiteral } from "../../input/settings/value.ts";
import { changeSettings } from "../../verbs/explain/edit.ts";
import { type Explained, explainSettings } from "../../verbs/explain/explain.ts";
import { isProcess } from "../../verbs/explain/processes.ts";
import { fromValues } from "../../verbs/explain/sources.ts";

export interface ShownProcess extends Pick<Explained, "result" | "request"> {
  /** Into the file's processes. Undefined if it has none. */
  readonly index: number | undefined;
  readonly sections: readonly Section[];
  /** Whether its figures hold, which they do not while a setting that may limit it is unknown. */
  readonly isKnown: boolean;
  /** The text with these settings for this process. */
  change(text: string, changes: Readonly<Record<string, string | undefined>>): string;
}

/** @param chosen An index, or else the process is the one that the whole file's result describes. */
export function processOf(
  whole: Explained,
  { read }: PastedSettings,
  explainer: Explainer,
  chosen: string,
): ShownProcess {
  const launches = read?.launches.filter(isProcess) ?? [];
  const launch = launches[Number.parseInt(chosen, 10)] ?? read?.main;
  const at = launches.indexOf(launch as Launch);
  const index = at < 0 ? undefined : at;
  const { settings, unknown = [] } = whole.result.processes?.[at] ?? {};
  const { devices, options } = whole.request;
  const { result, request } =
    settings && launch !== read?.main
      ? explainSettings(devices, fromValues(settings, explainer), options)
      : whole;
  return {
    index,
    result,
    request,
    sections: whole.sections(index),
    isKnown: unknown.every((name) => explainer.lists?.includes(name)),
    change(text, changes) {
      const built = launch?.settings.find(({ name, value }) => name in changes && !isLiteral(value));
      if (built === undefined) return changeSettings({ device: devices, settings: text }, changes, index);
      const message = `${built.name} is put together from other values here, which a click would replace. Change it by hand.`;
      throw inputError("unwritable-setting", message, { variable: built.name });
    },
  };
}
