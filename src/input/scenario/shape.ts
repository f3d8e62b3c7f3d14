// Holds a scenario against its schema. Its long lists are taken a piece at a time.
import { array, type GenericSchema, safeParse } from "valibot";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { Pacer, type Steps } from "../../base/steps.ts";
import { findProblems, isRecord, joinPath, MOST_PROBLEMS } from "../../base/validate.ts";
import { once } from "../../base/values.ts";
import { controlsFor } from "../../vendors/registry.ts";
import { kernelSchema, scenarioSchema, tenantSchema, time } from "./schema.ts";

const TENANTS_AT_ONCE = 128;
const KERNELS_AT_ONCE = 512;
const TIMES_AT_ONCE = 16_384;

interface LongList {
  readonly path: string;
  readonly items: readonly unknown[];
  readonly schema: GenericSchema;
  readonly atOnce: number;
}

const tenantControls = /* @__PURE__ */ once(() => controlsFor("tenant"));

/** Leaves a sound stand-in for each of a tenant's long lists, and adds those to `lists`. */
function withoutLists(tenant: unknown, path: string, lists: LongList[]): unknown {
  if (!isRecord(tenant)) return tenant;
  const { kernels, requests } = tenant;
  let rest = tenant;
  if (Array.isArray(kernels)) {
    lists.push({ path: `${path}.kernels`, items: kernels, schema: kernelSchema(), atOnce: KERNELS_AT_ONCE });
    rest = withMember(rest, "kernels", []);
  }
  if (isRecord(requests) && Array.isArray(requests.atUs) && requests.atUs.length > 0) {
    lists.push({
      path: `${path}.requests.atUs`,
      items: requests.atUs,
      schema: time(),
      atOnce: TIMES_AT_ONCE,
    });
    rest = withMember(rest, "requests", withMember(requests, "atUs", [0]));
  }
  for (const { name, list } of tenantControls()) {
    const items = tenant[name];
    if (list === undefined || !Array.isArray(items) || items.length > list.most) continue;
    lists.push({ path: `${path}.${name}`, items, schema: list.item, atOnce: KERNELS_AT_ONCE });
    rest = withMember(rest, name, []);
  }
  return rest;
}

/** It keeps inherited members, which count too. */
const withMember = (object: object, name: string, value: unknown): Record<string, unknown> =>
  Object.create(Object.getPrototypeOf(object), {
    ...Object.getOwnPropertyDescriptors(object),
    [name]: { value, enumerable: true },
  });

const tenantOf = ({ path = "" }: Diagnostic): number => Number(/^tenants\[(\d+)/.exec(path)?.[1] ?? -1);

/** Those of the top level come first, and then each tenant's together. */
export function* findShapeProblems(scenario: object & { readonly tenants?: unknown }): Steps<Diagnostic[]> {
  const lists: LongList[] = [];
  const { tenants } = scenario;
  let outline = scenario;
  if (Array.isArray(tenants) && tenants.length > 0) {
    const items = Array.from(tenants, (tenant, index) => withoutLists(tenant, `tenants[${index}]`, lists));
    lists.unshift({ path: "tenants", items, schema: tenantSchema(), atOnce: TENANTS_AT_ONCE });
    outline = withMember(scenario, "tenants", [{ name: "a" }]);
  }
  const problems = findProblems(scenarioSchema(), outline);
  const pacer = new Pacer(1);
  for (const { path, items, schema, atOnce } of lists) {
    for (let start = 0; start < items.length && problems.length < MOST_PROBLEMS; start += atOnce) {
      const piece: unknown[] = items.slice(start, start + atOnce);
      if (pacer.isDue(piece.length / atOnce)) yield 0;
      if (safeParse(array(schema), piece, { abortEarly: true }).success) continue;
      for (let at = 0; at < piece.length && problems.length < MOST_PROBLEMS; at++)
        problems.push(...findProblems(schema, piece[at], joinPath(path, start + at)));
    }
  }
  return problems.sort((a, b) => tenantOf(a) - tenantOf(b));
}
