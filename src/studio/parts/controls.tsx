import type { ComponentChildren, JSX } from "preact";
import { useId } from "preact/hooks";
import { field, update } from "../state.ts";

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

interface SelectProps extends Pick<JSX.IntrinsicElements["select"], "id" | "aria-label" | "value"> {
  choices: readonly Choice[];
  onPick(value: string): void;
}

export function Select({ choices, onPick, ...rest }: SelectProps): JSX.Element {
  return (
    <select {...rest} onChange={({ currentTarget }) => onPick(currentTarget.value)}>
      {optionsOf(choices)}
    </select>
  );
}

/** The field's value if it is among the choices, and else the first, as after a link that was changed by hand. */
export const chosen = (name: string, choices: readonly Choice[]): string =>
  (choices.find(([value]) => value === field(name)) ?? choices[0])?.[0] ?? "";

interface SelectFieldProps {
  name: string;
  label: string;
  choices: readonly Choice[];
}

/** A choice that is a field of the state. */
export function SelectField({ name, label, choices }: SelectFieldProps): JSX.Element {
  return (
    <Labelled label={label}>
      {(id) => (
        <Select
          id={id}
          value={chosen(name, choices)}
          choices={choices}
          onPick={(value) => update({ [name]: value })}
        />
      )}
    </Labelled>
  );
}
