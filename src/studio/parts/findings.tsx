import type { JSX } from "preact";
import { type Diagnostic, placeOf } from "../../base/diagnostic.ts";
import { printable } from "../../base/text.ts";

const MOST_SHOWN = 30;

interface FindingsProps {
  readonly diagnostics: readonly Diagnostic[];
  /** What applies a finding's fix; undefined if it cannot be applied here. */
  readonly fixer?: (diagnostic: Diagnostic) => (() => void) | undefined;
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
              <strong>{severity}</strong> <code>{code}</code> {placeOf(diagnostic)}
            </p>
            <p>{printable(message)}</p>
            {fix !== undefined && (
              <p class="copyable">
                <code>{variable === undefined ? fix : `${variable}=${fix}`}</code>
                {apply && (
                  <button type="button" class="primary small" onClick={apply}>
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
