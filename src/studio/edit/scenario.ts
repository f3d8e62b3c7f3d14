// What the form, a fix and a dropped trace do to the scenario's text.
import { inputError } from "../../base/errors.ts";
import type { ImportedProfile } from "../../input/profile/import.ts";
import { ASKING_MEMBERS } from "../../input/scenario/schema.ts";
import type { Device } from "../../model/device.ts";
import type { Tenant } from "../../model/scenario.ts";
import { YamlText } from "./yaml.ts";

export type Change = (yaml: YamlText) => void;
export type AskKey = (typeof ASKING_MEMBERS)[number];
/** Text that is no number is written too, for the library to refuse by name. */
export type WrittenAsk = readonly [key: AskKey, value: number | string] | undefined;

export function changed(text: string, change: Change): string {
  const yaml = new YamlText(text);
  change(yaml);
  return yaml.text;
}

export const setMember =
  (index: number, key: string, value: unknown): Change =>
  (yaml) =>
    yaml.set(["tenants", index], key, value, { after: "name" });

/** Tenants that take these members from the one at `index`, through an alias or `<<`, keep what they had. */
export const alone =
  (index: number, keys: readonly string[], change: Change): Change =>
  (yaml) => {
    const before = yaml.get(["tenants"]) as readonly Record<string, unknown>[];
    change(yaml);
    for (const [at, tenant] of before.entries())
      for (const key of at === index ? [] : keys) {
        if (JSON.stringify(yaml.get(["tenants", at, key])) === JSON.stringify(tenant[key])) continue;
        if (tenant[key] === undefined) yaml.remove(["tenants", at], key);
        else setMember(at, key, tenant[key])(yaml);
      }
  };

export const setAsk =
  (index: number, ask: WrittenAsk): Change =>
  (yaml) => {
    const path = ["tenants", index];
    const others = ASKING_MEMBERS.filter((key) => key !== ask?.[0]);
    const instead = others.find((key) => yaml.get([...path, key]) !== undefined);
    const write: Change = () => {
      if (ask) yaml.set(path, ask[0], ask[1], { instead, after: "name" });
      for (const key of others) yaml.remove(path, key);
    };
    // An amount of another kind means nothing to those who share the old one.
    const isSameKind = ask !== undefined && yaml.get([...path, ask[0]]) !== undefined;
    alone(index, isSameKind ? [] : ASKING_MEMBERS, write)(yaml);
  };

/** With no rate, each request follows the last, and so has no kind of `arrivals`. */
export const setRate =
  (index: number, perSecond: number | string | undefined): Change =>
  (yaml) => {
    const path = ["tenants", index, "requests"];
    if (perSecond !== undefined) yaml.set(path, "perSecond", perSecond);
    else for (const key of ["perSecond", "arrivals"]) yaml.remove(path, key);
  };

export const addTenant =
  (tenant: Tenant): Change =>
  (yaml) => {
    const tenants = yaml.get(["tenants"]) ?? [];
    if (!Array.isArray(tenants))
      throw inputError("wrong-type", 'A tenant can only be added to a list of "tenants".');
    if (tenants.length > 0) yaml.append(["tenants"], tenant);
    else yaml.set([], "tenants", [tenant]);
  };

export const removeTenant =
  (index: number): Change =>
  (yaml) =>
    yaml.remove(["tenants"], index);

/** An import brings its own number of GPUs. */
export const setDevice =
  (device: string | readonly Device[]): Change =>
  (yaml) => {
    yaml.set([], "device", device, { after: "version" });
    if (typeof device !== "string") yaml.remove([], "gpus");
  };

export const setGpus =
  (gpus: number | string): Change =>
  (yaml) =>
    gpus === "" ? yaml.remove([], "gpus") : yaml.set([], "gpus", gpus, { after: "device" });

/** The text with one more tenant, and the name that it got. A scenario that has no device gets the trace's. */
export function withImport(
  text: string,
  { tenant, device }: ImportedProfile,
): { scenario: string; name: string } {
  const { name: stem, requests: _, ...step } = tenant;
  let name = stem;
  const scenario = changed(text, (yaml) => {
    const taken = ([yaml.get(["tenants"])].flat() as (Tenant | undefined)[]).map((other) => other?.name);
    for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
    if (yaml.get(["device"]) === undefined) yaml.set([], "device", device, { after: "version" });
    // The trace's few steps would be too few requests for a p99.
    addTenant({ name, share: "rest", requests: {}, ...step })(yaml);
  });
  return { scenario, name };
}
