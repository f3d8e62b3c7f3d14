import type { ComponentChildren, JSX } from "preact";
import { useId, useState } from "preact/hooks";
import { inputError } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import { field, numberOrText, update } from "../state.ts";

export type Choice = readonly [value: string, title: string];

interface LabelledProps {
  label: string;
  children: (id: string) => ComponentChildren;
}

export function Labelled({ label, children }: LabelledProps): JSX.Element {
  const id = useId();
  return (
    <div class="labelled">
      <label for={id}>{label}</label>
      {children(id)}
    </div>
  );
}

export const optionsOf = (choices: readonly Choice[]): JSX.Element[] =>
  choices.map(([value, title]) => (
    <option key={value} value={value}>
      {title}
    </option>
  ));

interface TextFieldProps {
  name: string;
  label: string;
  hint?: string;
  isNumber?: boolean;
}

/** A line of text that is a field of the state. */
export function TextField({ name, label, hint, isNumber }: TextFieldProps): JSX.Element {
  return (
    <Labelled label={label}>
      {(id) => (
        <input
          id={id}
          value={field(name)}
          placeholder={hint}
          inputMode={isNumber ? "numeric" : undefined}
          spellcheck={false}
          autocomplete="off"
          onInput={({ currentTarget }) => update({ [name]: currentTarget.value }, true)}
        />
      )}
    </Labelled>
  );
}

interface TypedInputProps {
  value: string;
  onText(text: string): void;
  /** Called in place of `onText` once the field is left empty, and not while one value gives way to another. */
  onClear?(): void;
  id?: string;
  "aria-label"?: string;
  placeholder?: string;
}

/** Keeps what is being typed, such as "1.", although the state holds only its value. */
export function TypedInput({ value, onText, onClear, ...rest }: TypedInputProps): JSX.Element {
  const [typed, setTyped] = useState<string>();
  const isCleared = (text: string | undefined) => onClear !== undefined && text === "";
  const settle = (): void => {
    if (!isCleared(typed)) return;
    setTyped(undefined);
    onClear?.();
  };
  return (
    <input
      {...rest}
      value={
        typed !== undefined && (isCleared(typed) || String(numberOrText(typed)) === value) ? typed : value
      }
      spellcheck={false}
      autocomplete="off"
      onInput={({ currentTarget }) => {
        setTyped(currentTarget.value);
        if (!isCleared(currentTarget.value)) onText(currentTarget.value);
      }}
      onKeyDown={({ key }) => key === "Enter" && settle()}
      onBlur={settle}
    />
  );
}

interface SelectProps extends Pick<JSX.IntrinsicElements["select"], "id" | "aria-label" | "value"> {
  choices: readonly Choice[];
  onPick(value: string): void;
}

/** A value that is none of the choices is shown as it is. */
export function Select({ choices, onPick, ...rest }: SelectProps): JSX.Element {
  const isKnown = choices.some(([value]) => value === rest.value);
  return (
    <select {...rest} onChange={({ currentTarget }) => onPick(currentTarget.value)}>
      {optionsOf(isKnown ? choices : [[String(rest.value), `${rest.value} (unknown)`], ...choices])}
    </select>
  );
}

/** For a choice of what to show, which may have gone with an edit: the field's value, or else the first. */
export const chosen = (name: string, choices: readonly Choice[]): string =>
  (choices.find(([value]) => value === field(name)) ?? choices[0])?.[0] ?? "";

/** For an input, where any other value would give the answer to another question. */
export function given(name: string, label: string, choices: readonly Choice[]): string {
  if (choices.some(([value]) => value === field(name))) return field(name);
  throw inputError(
    "invalid-value",
    `The link gives ${quote(field(name))} for ${label}, which this page does not know. Choose another.`,
  );
}

interface SelectFieldProps {
  /** Whether it is read with `given`, and not with `chosen`. */
  isInput?: boolean;
  name: string;
  label: string;
  choices: readonly Choice[];
}

/** A choice that is a field of the state. */
export function SelectField({ name, label, choices, isInput }: SelectFieldProps): JSX.Element {
  return (
    <Labelled label={label}>
      {(id) => (
        <Select
          id={id}
          value={isInput ? field(name) : chosen(name, choices)}
          choices={choices}
          onPick={(value) => update({ [name]: value })}
        />
      )}
    </Labelled>
  );
}
