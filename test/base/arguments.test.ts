import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import * as node from "../../src/node.ts";
import { refusal } from "../support/findings.ts";

// `hasErrors` lies below the errors, so it has none to throw.
const { hasErrors: _, ...checking } = library;
const { amd, ascend, cuda, opencl, CoremaskError, Mask, MaskBatch } = library;
const mask = Mask.parse("0-3");

const functionsOf = (owner, names = Object.keys(owner)) =>
  names
    .filter((name) => typeof owner[name] === "function" && /^(?!constructor$)[a-z]/.test(name))
    .map((name) => [name, owner[name].bind(owner)]);

test.each([
  ...[checking, amd, ascend, cuda, opencl].flatMap((namespace) => functionsOf(namespace)),
  ...[Mask, MaskBatch].flatMap((type) => functionsOf(type, Object.getOwnPropertyNames(type))),
  ...functionsOf(mask, Object.getOwnPropertyNames(Mask.prototype)),
  ...functionsOf(MaskBatch.from([mask]), Object.getOwnPropertyNames(MaskBatch.prototype)),
  ...functionsOf(
    node,
    Object.keys(node).filter((name) => name.startsWith("read")),
  ),
])("%s throws only the library's errors, whatever it is given", async (_name, call) => {
  const values = [undefined, null, 5, 5n, "mi300x", {}, [1], mask, new URL("file:///none")];
  for (const first of values) {
    for (const second of values) {
      try {
        await call(first, second);
      } catch (error) {
        expect(error).toBeInstanceOf(CoremaskError);
      }
    }
  }
});

test.each([
  [() => Mask.fromWords(255), "The words must be a list, not 255."],
  [() => Mask.fromIndexes("12"), 'The indexes must be a list, not "12".'],
  [() => MaskBatch.from({}), "The masks must be a list, not an object."],
])("what is no list is not taken for an empty one", (call, message) => {
  expect(refusal(call).message).toBe(message);
});

test.each(["wpg", "WGP", "wgpMode"])("%s is not taken for a GPU without WGPs", (member) => {
  expect(() => amd.readGlobalCuMask("0xff", { cus: 80, [member]: true })).toThrow('Did you mean "wgp"?');
});

test("one object describes a GPU to both of AMD's readers", () => {
  const host = { gpus: 1, cus: 80, wgp: true };
  expect(amd.readGlobalCuMask("0xff", host).multiProcessorCount).toBe(4);
  expect(amd.readHsaCuMask("0:0-7", host).masks.get(0).toHex()).toBe("0xff");
});

test("an unknown member is named, even if it is inherited", () => {
  const tenant = Object.assign(Object.create({ shaer: "25%" }), { name: "a" });
  expect(refusal(() => library.plan({ device: "mi300x", tenants: [tenant] }))).toMatchObject({
    code: "unknown-member",
    path: "tenants[0].shaer",
  });
});
