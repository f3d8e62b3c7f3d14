// The least that a PyTorch operator reads and writes, from the shapes of its inputs. A trace has none of its outputs.
import { sum } from "../../base/numbers.ts";
import type { JsonObject } from "./recording.ts";

interface Tensor {
  readonly sizes: readonly number[];
  readonly elementBytes: number;
  readonly bytes: number;
}

/** The first that matches. A list of tensors names no type, and mostly holds halves. */
const ELEMENT_BYTES: readonly (readonly [RegExp, number])[] = [
  [/^c10::complex<double>/, 16],
  [/^(?:double|long|c10::complex<float>)/, 8],
  [/^(?:float|int|unsigned int)$/, 4],
  [/^(?:c10::(?:BFloat16|Half)|short|TensorList)/, 2],
  [/^(?:bool|(?:un)?signed char|c10::Float\d)/, 1],
];

const product = (values: readonly number[]): number => values.reduce((all, value) => all * value, 1);
const listOf = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);
const isSizes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length > 0 && value.every(Number.isSafeInteger);

function tensorsOf(args: JsonObject): Tensor[] {
  return listOf(args["Input Dims"]).flatMap((dims, input) => {
    const type = listOf(args["Input type"])[input];
    const elementBytes = ELEMENT_BYTES.find(
      ([pattern]) => typeof type === "string" && pattern.test(type),
    )?.[1];
    if (elementBytes === undefined) return [];
    const strides = listOf(listOf(args["Input Strides"])[input]);
    return (isSizes(dims) ? [dims] : listOf(dims).filter(isSizes)).map((sizes) => {
      // An axis that is broadcast is read once.
      const bytes = elementBytes * product(sizes.filter((_, axis) => strides[axis] !== 0));
      return { sizes, elementBytes, bytes };
    });
  });
}

/** The first list among the arguments that is not a padding, which `cudnn_convolution` alone has first. */
function strideOf(name: string, args: JsonObject): number {
  const lists = listOf(args["Concrete Inputs"]).filter(
    (text) => typeof text === "string" && text.startsWith("["),
  );
  const text = lists[name.endsWith("cudnn_convolution") ? 1 : 0];
  return product(Array.from(String(text).matchAll(/\d+/g), Number)) || 1;
}

/** 0 if its shapes say nothing. */
export function bytesOfOperator(name: string, args: JsonObject): number {
  const tensors = tensorsOf(args);
  const [first, second] = tensors;
  if (first === undefined) return 0;
  const inputs = sum(tensors.map(({ bytes }) => bytes));
  const [left, right] = tensors.filter(({ sizes }) => sizes.length > 1).slice(-2);
  if (left && right && /::_?(?:add|badd|scaled_|int_)?b?mm/.test(name))
    return inputs + product(left.sizes.slice(0, -1)) * (right.sizes.at(-1) ?? 1) * left.elementBytes;
  if (second && /conv(?!.*backward)/.test(name))
    return inputs + ((first.bytes / (first.sizes[1] || 1)) * (second.sizes[0] ?? 1)) / strideOf(name, args);
  // Of a table only the rows that are looked up count, and a bag adds them up as it goes.
  if (second && /embedding(?!.*backward)|index_select/.test(name)) {
    const rows = (product(second.sizes) * first.bytes) / (first.sizes[0] || 1);
    return name.includes("bag") ? rows : 2 * rows;
  }
  // Any other lookup touches an unknown part of its input, as does attention over a cache that is laid out in pages.
  if (/index|gather|scatter|cache|paged/.test(name)) return 0;
  if (name.includes("attention")) return inputs + first.bytes;
  // These write little, or into an input. Anything else is taken to write as much as its largest input.
  if (/copy_|fill_|zero_|sum|mean|argm|topk|amax/.test(name)) return inputs;
  return inputs + tensors.reduce((most, { bytes }) => Math.max(most, bytes), 0);
}
