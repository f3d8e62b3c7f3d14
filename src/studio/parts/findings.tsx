import type { JSX } from "preact";
import { type Diagnostic, placeOf } from "../../base/diagnostic.ts";
import { printable } from "../../base/text.ts";
import { firstClick } from "./buttons.tsx";
import { Code } from "./layout.tsx";

const MOST_SHOWN = 30;

/** What applies a finding's fix; undefined if it cannot be applied here. */
export type Fixer = (diagnostic: Diagnostic) => (() => void) | undefined;

interface FindingsProps {
  readonly diagnostics: readonly Diagnostic[];
  readonly fixer?: Fixer;
}

export function Findings({ diagnostics, fixer }: FindingsProps): JSX.Element | null {
  if (diagnostics.length === 0) return null;
  return (
    <ul class="findings" aria-label="Findings">
      {diagnostics.slice(0, MOST_SHOWN).map((diagnostic, index) => {
        const { severity, code, message, fix, variable } = diagnostic;
        const apply = fix === undefined ? undefined : fixer?.(diagnostic);
        return (
          <li key={index} class={severity}>
            <p class="heading">
              <strong>{severity}</strong> <code>{code}</code> <span>{placeOf(diagnostic)}</span>
            </p>
            <p>{printable(message)}</p>
            {fix !== undefined && (
              <p class="copyable">
                <Code text={variable === undefined ? fix : `${variable}=${fix}`} />
                {apply && (
                  <button type="button" class="primary small" onClick={firstClick(apply)}>
                    Apply fix
                  </button>
                )}
              </p>
            )}
          </li>
        );
      })}
      {diagnostics.length > MOST_SHOWN && <li>And {diagnostics.length - MOST_SHOWN} more.</li>}
    </ul>
  );
}

/** Findings that are read out when they change. */
export function LiveFindings(props: FindingsProps): JSX.Element {
  return (
    <div role="status" class="contents">
      <Findings {...props} />
    </div>
  );
}
