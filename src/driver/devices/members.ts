// Schemas for the members of any vendor's description.
import * as v from "valibot";

export const whole = (least: number, most: number) =>
  v.pipe(v.number(), v.integer(), v.minValue(least), v.maxValue(most));

/** @param wanted What the pattern takes, after "Expected". */
export const textLike = (pattern: RegExp, wanted: string) =>
  v.pipe(v.string(`Expected ${wanted}.`), v.regex(pattern, `Expected ${wanted}.`));

/** Names and titles are printed, so they must not hold a terminal's escapes. */
export const label = () => textLike(/^\P{Cc}{1,100}$/u, "one line of 1 to 100 printable characters");

export const pciAddress = () =>
  textLike(
    /^[0-9a-f]{4,8}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$/,
    'an address in lower case, such as "0000:c1:00.0"',
  );

export const memoryBytes = () => whole(1, Number.MAX_SAFE_INTEGER);

/** A member whose value disagrees with the others'. */
export interface Conflict<D> {
  readonly at: readonly [keyof D, ...number[]];
  readonly message: string;
}

function pathItem(key: unknown): v.UnknownPathItem {
  return { type: "unknown", origin: "value", input: undefined, key, value: undefined };
}

/** Looks for conflicts once every member is valid by itself. */
export function withConflicts<D>(
  members: v.GenericSchema<unknown, D>,
  conflicts: (device: D) => Iterable<Conflict<D>>,
): v.GenericSchema<unknown, D> {
  return v.pipe(
    members,
    v.rawCheck(({ dataset, addIssue }) => {
      if (!dataset.typed || dataset.issues) return;
      for (const { at, message } of conflicts(dataset.value)) {
        const [member, ...indices] = at;
        addIssue({ message, path: [pathItem(member), ...indices.map(pathItem)] });
      }
    }),
  );
}
