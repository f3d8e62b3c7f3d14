// What to take away from a plan: the file for `coremask apply`, or a command for each slice.
import type { JSX } from "preact";
import { asShellWord } from "../../input/settings/write.ts";
import { runCommands } from "../../verbs/plan/commands.ts";
import { planningFor } from "../../verbs/plan/planning.ts";
import { CopyButton, DownloadButton } from "../parts/buttons.tsx";
import { download } from "../parts/files.ts";
import { Card, Copyables } from "../parts/layout.tsx";
import type { Planned } from "./planned.tsx";

const FILE = "scenario.yaml";

export function EffectCard({ plan, checked, text }: Planned): JSX.Element | null {
  const { planner } = planningFor(checked);
  const leasable = plan.tenants.filter((_, index) => checked.tenants[index]?.ask.kind !== "whole");
  if (leasable.length === 0 || !planner.isDivisible) return null;
  const named = plan.tenants.map(({ name }) => `coremask run --lease ${asShellWord(name)} -- PROGRAM`);
  const actions = (
    <>
      <CopyButton text={text}>Copy the apply file</CopyButton>
      <DownloadButton onClick={() => download(FILE, [text], "application/yaml")}>Download it</DownloadButton>
    </>
  );
  return (
    <Card title="Put it into effect" actions={actions}>
      <p class="note">
        The apply file is the scenario itself. Save it as <code>{FILE}</code> on the host, and put your own
        command in the place of PROGRAM.
      </p>
      <Copyables
        items={[
          ["All at once", [`coremask apply ${FILE}`, ...named].join("\n")],
          ["One by one", runCommands(planner, plan, leasable).join("\n")],
        ]}
      />
    </Card>
  );
}
