import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { counted, inMicroseconds, quote } from "../../../base/text.ts";
import type { NoteRecord } from "../../../core/simulation.ts";
import type { TraceMark } from "../../../driver/simulator.ts";
import type { TenantOnGpu } from "../../../model/tenant.ts";
import type { HintChange, OpenClTenantControls } from "../controls.ts";

interface PlacedChange extends HintChange {
  readonly path: string;
}

/** One tenant's hint changes, and what became of them in a run. */
export class HintChanges {
  /** By time; those at the same time stay as listed. */
  readonly inOrder: readonly PlacedChange[];
  readonly #tenant: string;
  #made = 0;
  #inFlight = 0;
  #firstInFlight: PlacedChange | undefined;

  constructor({ name, path, controls }: TenantOnGpu) {
    this.#tenant = name;
    this.inOrder = ((controls as OpenClTenantControls).hintChanges ?? [])
      .map((change, index) => ({ ...change, path: `${path}.hintChanges[${index}]` }))
      .sort((a, b) => a.atUs - b.atUs);
  }

  onHintSet({ first: index, second: isInFlight }: NoteRecord): TraceMark {
    const change = this.inOrder[index] as PlacedChange;
    this.#made++;
    if (isInFlight) {
      this.#inFlight++;
      this.#firstInFlight ??= change;
    }
    return { name: `perfHint ${change.perfHint}${isInFlight ? ", with work in flight" : ""}` };
  }

  findings(): Diagnostic[] {
    const tenant = this.#tenant;
    const findings: Diagnostic[] = [];
    if (this.#firstInFlight !== undefined) {
      const { perfHint, atUs, path } = this.#firstInFlight;
      const others = this.#inFlight > 1 ? `, as at ${counted(this.#inFlight - 1, "later change")}` : "";
      const message = `${quote(tenant)} has work in flight when its hint changes to ${perfHint} at ${inMicroseconds(atUs)}${others}. A driver may run that work at either level. Add "finish: true", and call clFinish first.`;
      findings.push(warning("hint-in-flight", message, { tenant, path }));
    }
    const unused = this.inOrder[this.#made];
    if (unused !== undefined) {
      const message = `The run ends before ${counted(this.inOrder.length - this.#made, "hint change")} of ${quote(tenant)}, from ${inMicroseconds(unused.atUs)} on.`;
      findings.push(info("hint-change-unused", message, { tenant, path: unused.path }));
    }
    return findings;
  }
}
