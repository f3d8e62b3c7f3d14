// A structured clone keeps only an error's message and stack, and none of our classes.
import { CoremaskError, DriverError, InputError, RefusalError } from "../base/errors.ts";
import { OpenClError } from "../vendors/opencl/rules/status.ts";

/** Each comes before its base class. */
const CLASSES = [
  OpenClError,
  DriverError,
  InputError,
  RefusalError,
  CoremaskError,
  TypeError,
  RangeError,
  SyntaxError,
  Error,
];

export interface ErrorParts {
  readonly kind: number;
  readonly name: string;
  readonly message: string;
  readonly stack: string | undefined;
  readonly options: ErrorOptions;
  /** Such as `code`, `diagnostics` and `status`. */
  readonly members: object;
}

export function partsOfError(error: Error): ErrorParts {
  const { name, message, stack } = error;
  const kind = CLASSES.findIndex((type) => error instanceof type);
  const options = "cause" in error ? { cause: error.cause } : {};
  return { kind, name, message, stack, options, members: { ...error } };
}

export function errorFromParts({ kind, name, message, stack, options, members }: ErrorParts): Error {
  // The class's own constructor would compose the message a second time.
  const error: Error = Reflect.construct(Error, [message, options], CLASSES[kind] ?? Error);
  if (error.name !== name) error.name = name;
  error.stack = stack;
  return Object.assign(error, members);
}
