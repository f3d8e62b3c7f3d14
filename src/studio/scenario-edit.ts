// The form's changes to the scenario's text, whose comments stay.
import { type Document, isMap, isScalar, isSeq, type Node, parseDocument, visit, type YAMLMap } from "yaml";
import { inputError } from "../base/errors.ts";
import type { ImportedProfile } from "../input/profile/import.ts";
import { keepSourceText } from "../input/scenario/read.ts";
import type { Device } from "../model/device.ts";
import type { Tenant } from "../model/scenario.ts";
import { field, update } from "./state.ts";

const ASK_KEYS = ["share", "units", "targetP99Us", "mask"] as const;
const WORK_KEYS = ["kernels", "measured", "requests", "profile"] as const;

export type WrittenAsk = Pick<Tenant, (typeof ASK_KEYS)[number]>;

/** A latency target needs work to measure. */
const SOME_KERNEL = { blocks: 128, threads: 256, blockUs: 50, everyUs: 2000, count: 30 };

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The text has been checked against the limits on aliases already. */
const dataOf = (document: Document) => document.toJS({ maxAliasCount: -1 });

interface Part {
  readonly node: unknown;
  readonly value: unknown;
  readonly isKey: boolean;
}

/** In the order of the text, each with the value that it has now. */
function partsOf(document: Document): Part[] {
  const parts: Part[] = [];
  visit(document, (key, node) => {
    parts.push({ node, value: isScalar(node) ? node.value : null, isKey: key === "key" });
  });
  return parts;
}

/** The text with nothing else touched, if only numbers and names of members have changed since `before`. */
function patched(text: string, before: readonly Part[], document: Document): string | undefined {
  const after = partsOf(document);
  if (after.length !== before.length) return undefined;
  let result = text;
  for (const [index, { node, value, isKey }] of [...after.entries()].reverse()) {
    const old = before[index];
    if (old === undefined || old.node !== node) return undefined;
    if (Object.is(old.value, value)) continue;
    const isPlain = isKey || (typeof value === "number" && typeof old.value === "number");
    if (!isPlain || !isScalar(node) || !node.range) return undefined;
    const [start, end] = node.range;
    const written = isKey ? text.slice(start, end).replace(String(old.value), String(value)) : String(value);
    result = result.slice(0, start) + written + result.slice(end);
  }
  return result;
}

function changed(text: string, change: (document: Document) => void): string {
  const document = parseDocument(text, { merge: true });
  // Masks such as 0x0f are numbers to YAML, and must be written back as they were typed.
  keepSourceText(document);
  const before = partsOf(document);
  change(document);
  return (
    patched(text, before, document) ??
    (isJson(text)
      ? `${JSON.stringify(dataOf(document), null, 2)}\n`
      : document.toString({
          lineWidth: 0,
          indentSeq: !/^- /m.test(text),
          flowCollectionPadding: !/\{\w/.test(text),
        }))
  );
}

const edit = (change: (document: Document) => void, isContinuous = false): void =>
  update({ scenario: changed(field("scenario"), change) }, isContinuous);

function tenantIn(document: Document, index: number): YAMLMap | undefined {
  const tenant = document.getIn(["tenants", index]);
  return isMap(tenant) ? tenant : undefined;
}

/** Keeps the place of the member that is replaced, or else comes after the first. */
function replaceMember(document: Document, map: YAMLMap, keys: readonly string[], members: object): void {
  const at = map.items.findIndex(({ key }) => keys.includes(String(key)));
  const [[key, value] = [], ...others] = Object.entries(members);
  const [old, ...rivals] = map.items.filter(({ key }) => keys.includes(String(key)));
  // The same pair is used again, for the comments around it.
  if (
    key !== undefined &&
    others.length + rivals.length === 0 &&
    isScalar(old?.key) &&
    typeof value !== "object"
  ) {
    old.key.value = key;
    map.set(key, value);
    return;
  }
  for (const each of keys) map.delete(each);
  map.items.splice(
    at < 0 ? 1 : at,
    0,
    ...Object.entries(members).map((member) => document.createPair(...member)),
  );
}

function writeAsk(document: Document, index: number, ask: WrittenAsk): void {
  const data: Tenant = dataOf(document).tenants[index];
  const written = tenantIn(document, index);
  // An ask that comes through `<<` cannot be taken back, so the tenant gets its own copy of what it merges.
  if (ASK_KEYS.some((key) => key in data && !(key in ask) && !written?.has(key))) {
    const copy = Object.assign(document.createNode(data), { anchor: written?.anchor });
    document.setIn(["tenants", index], copy);
  }
  const tenant = tenantIn(document, index);
  if (tenant === undefined) return;
  replaceMember(document, tenant, ASK_KEYS, ask);
  if (ask.targetP99Us !== undefined && WORK_KEYS.every((key) => data[key] === undefined))
    tenant.set("kernels", document.createNode([SOME_KERNEL]));
}

export const setAsk = (index: number, ask: WrittenAsk, isContinuous = false): void =>
  edit((document) => writeAsk(document, index, ask), isContinuous);

/** With no rate, each request follows the last, and so has no kind of `arrivals`. */
export function setRate(index: number, perSecond: number | string | undefined): void {
  edit((document) => {
    const tenant = tenantIn(document, index);
    const own = tenant?.get("requests");
    const data = dataOf(document).tenants[index].requests;
    // What comes through an alias or `<<` is others' too, so the tenant gets its own copy.
    const isOwn = isMap(own) && Object.keys(data).every((key) => own.has(key));
    const requests = isOwn ? own : document.createNode({ ...data }, { flow: true });
    if (!isMap(requests)) return;
    if (isMap(own)) requests.anchor = own.anchor;
    tenant?.set("requests", requests);
    if (perSecond !== undefined) requests.set("perSecond", perSecond);
    else for (const key of ["perSecond", "arrivals"]) requests.delete(key);
  }, true);
}

export const rename = (index: number, name: string): void =>
  edit((document) => tenantIn(document, index)?.set("name", name), true);

function append(document: Document, tenant: Node): void {
  if ((dataOf(document).tenants ?? null) === null) document.set("tenants", document.createNode([]));
  const tenants = document.get("tenants");
  if (!isSeq(tenants)) throw inputError("wrong-type", 'A tenant can only be added to a list of "tenants".');
  // An empty list can only be written in brackets.
  if (tenants.items.length === 0) tenants.flow = false;
  tenants.add(tenant);
}

export const addTenant = (name: string): void =>
  edit((document) => append(document, document.createNode({ name, share: "10%", kernels: [SOME_KERNEL] })));

/** The text with one more tenant, and the name that it got. A scenario that has no device gets the trace's. */
export function withImport(
  text: string,
  { tenant, device }: ImportedProfile,
): { scenario: string; name: string } {
  const { name: stem, ...step } = tenant;
  let name = stem;
  const scenario = changed(text, (document) => {
    const data = dataOf(document);
    const taken = [data.tenants].flat().map((other) => other?.name);
    for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}`;
    if (data.device === undefined) document.set("device", document.createNode(device, { flow: true }));
    // The trace's few steps would be too few requests for a p99.
    const node = document.createNode(
      { name, share: "rest", ...step, requests: {} },
      { aliasDuplicateObjects: false },
    );
    // One line for each kernel.
    visit(node, {
      Map(_, map) {
        map.flow = map !== node;
      },
    });
    append(document, node);
  });
  return { scenario, name };
}

/** Others may refer to what the tenant anchors, and then get copies of their own. */
export function removeTenant(index: number): void {
  edit((document) => {
    const tenants = document.get("tenants");
    if (!isSeq(tenants)) return;
    const data: unknown[] = dataOf(document).tenants;
    tenants.delete(index);
    try {
      document.toString();
    } catch {
      document.set("tenants", document.createNode(data.toSpliced(index, 1)));
    }
  });
}

/** An import brings its own number of GPUs. */
export function setDevice(device: string | readonly Device[]): void {
  edit((document) => {
    if (!isMap(document.contents)) return;
    replaceMember(document, document.contents, typeof device === "string" ? ["device"] : ["device", "gpus"], {
      device,
    });
    const list = document.get("device");
    // One line for each GPU.
    if (isSeq(list)) for (const each of list.items) if (isMap(each)) each.flow = true;
  });
}

export function setGpus(gpus: number | string): void {
  edit((document) => {
    const top = document.contents;
    if (!isMap(top)) return;
    const afterDevice = top.items.findIndex(({ key }) => String(key) === "device") + 1;
    if (gpus === "") top.delete("gpus");
    else if (top.has("gpus")) top.set("gpus", gpus);
    else top.items.splice(afterDevice, 0, document.createPair("gpus", gpus));
  }, true);
}

/** @param nearest As a refused plan gives them: the first tenants, with smaller needs or later targets. */
export function takeNearest(nearest: readonly Tenant[]): void {
  edit((document) => {
    const tenants = document.get("tenants");
    if (isSeq(tenants)) tenants.items.length = nearest.length;
    for (const [index, tenant] of nearest.entries()) {
      // Read anew each time, as a tenant may merge one that has just changed.
      const data: Tenant = dataOf(document).tenants[index];
      const ask = ASK_KEYS.flatMap((key) => (tenant[key] === undefined ? [] : [[key, tenant[key]]]));
      if (ASK_KEYS.some((key) => data[key] !== tenant[key]))
        writeAsk(document, index, Object.fromEntries(ask));
      for (const key of ["gpus", "memory"] as const)
        if (tenant[key] !== data[key]) tenantIn(document, index)?.set(key, tenant[key]);
    }
  });
}
