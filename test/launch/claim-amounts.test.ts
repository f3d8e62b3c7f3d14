import { expect, test } from "vitest";
import { sharesOf } from "../../src/kubernetes/allocation.node.ts";

function sharesFor(units, memory) {
  const result = { driver: "gpu.coremask", shareID: "a", request: "slice", device: "gpu-0", pool: "node" };
  const results = [{ ...result, consumedCapacity: { units, memory } }];
  return sharesOf({ status: { allocation: { devices: { results } } } }, "node");
}

test.for([
  ["0", 0],
  ["1536Mi", 1.5 * 2 ** 30],
  ["20G", 20e9],
  ["1e9", 1e9],
])("a claim's memory of %s is %d bytes", ([memory, memoryBytes]) => {
  expect(sharesFor("32", memory)).toMatchObject([{ units: 32, memoryBytes }]);
});

test.for([
  ["0", "1Gi", '"0" of units'],
  ["500m", "1Gi", '"500m" of units'],
  ["8", "-1Gi", '"-1Gi" of memory'],
  ["8", "9Ei", '"9Ei" of memory'],
])("a claim of %s units and %s is refused", ([units, memory, cause]) => {
  expect(() => sharesFor(units, memory)).toThrow(cause);
});
