import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { counted } from "../../base/text.ts";
import { isRecord } from "../../base/validate.ts";
import { readShare } from "../../input/scenario/quantities.ts";
import type { Device } from "../../model/device.ts";
import type { Tenant } from "../../model/scenario.ts";
import { lookUpDevice, resolveDevices } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import type { PlannedTenant } from "../../verbs/plan/result.ts";
import { editScenario } from "../edit/apply.ts";
import {
  type AskKey,
  addTenant,
  removeTenant,
  setAsk,
  setDevice,
  setGpus,
  setMember,
  setRate,
  type WrittenAsk,
} from "../edit/scenario.ts";
import type { Files } from "../open.ts";
import { attempt } from "../outcome.ts";
import { Button, FileButton, RemoveButton } from "../parts/buttons.tsx";
import { Swatch, tenantLook } from "../parts/chip.tsx";
import { Labelled, Select, TypedInput } from "../parts/controls.tsx";
import { DevicePicker } from "../parts/device-picker.tsx";
import { Card } from "../parts/layout.tsx";
import type { ReadScenario } from "../scenario.tsx";
import { numberOrText } from "../state.ts";

/** A longer list is edited as text. */
const MOST_ROWS = 32;

type Kind = AskKey | "rest" | "whole";

function kindOf(tenant: Tenant): Kind {
  if (tenant.share !== undefined) return /^\s*rest\s*$/i.test(String(tenant.share)) ? "rest" : "share";
  return (["units", "targetP99Us", "mask"] as const).find((key) => tenant[key] !== undefined) ?? "whole";
}

const MICROSECONDS_IN_MS = 1000;
/** Drops the noise of binary fractions. */
const tidy = (value: number): number => Number(value.toPrecision(12));

/** A kind that the tenant has not had yet starts from what it has now. */
function askOfKind(kind: Kind, { tenant, planned, device }: RowProps): WrittenAsk {
  // More than the card has is a target, typed before its kind was chosen.
  const early =
    Number(tenant.units ?? tenant.share) > (device?.units ?? 0) && Number(tenant.units ?? tenant.share);
  const asks: Record<Kind, WrittenAsk> = {
    share: ["share", `${Math.max(1, Math.floor(100 * (planned?.effectiveShare ?? 0.1)))}%`],
    units: ["units", planned?.effectiveUnits || 8],
    targetP99Us: ["targetP99Us", early || 1000],
    rest: ["share", "rest"],
    mask: ["mask", planned?.mask ?? "0-7"],
    whole: undefined,
  };
  return asks[kind];
}

interface RowProps {
  readonly index: number;
  readonly tenant: Tenant;
  readonly planned: PlannedTenant | undefined;
  readonly device: Device | undefined;
  readonly isOnly: boolean;
  /** The last amount of each kind, by kind and tenant. */
  readonly amounts: Map<string, WrittenAsk>;
}

function sliderOf(
  { tenant, device }: RowProps,
  kind: Kind,
): { value: number; max: number; ask(value: number): WrittenAsk } | undefined {
  if (kind === "units")
    return { value: Number(tenant.units), max: device?.units ?? 1, ask: (units) => ["units", units] };
  if (kind !== "share") return undefined;
  const share = attempt(() =>
    readShare(typeof tenant.share === "number" ? tenant.share : String(tenant.share)),
  ).value;
  return {
    value: share?.kind === "share" ? 100 * share.fraction : 0,
    max: 100,
    ask: (part) => ["share", `${part}%`],
  };
}

const hasRequests = ({ requests, measured }: Tenant): boolean =>
  requests !== undefined || measured !== undefined;

function Load({
  index,
  tenant: { name, requests, targetP99Us },
  ask,
}: RowProps & { ask(ask: WrittenAsk): void }): JSX.Element {
  const setTarget = (ms: number | string) =>
    ask(["targetP99Us", typeof ms === "number" ? tidy(ms * MICROSECONDS_IN_MS) : ms]);
  return (
    <div class="load">
      {Array.isArray(requests?.atUs) ? (
        <p class="note">{counted(requests.atUs.length, "request")}, at the times of a log</p>
      ) : (
        <Labelled label="Requests a second">
          {(id) => (
            <TypedInput
              id={id}
              aria-label={`Requests a second for ${name}`}
              value={String(requests?.perSecond ?? "")}
              placeholder="back to back"
              onText={(text) => editScenario(setRate(index, numberOrText(text)), true)}
              onClear={() => editScenario(setRate(index, undefined))}
            />
          )}
        </Labelled>
      )}
      <Labelled label="p99 to keep, in ms">
        {(id) => (
          <TypedInput
            id={id}
            aria-label={`p99 to keep, in ms, for ${name}`}
            value={String(
              typeof targetP99Us === "number" ? tidy(targetP99Us / MICROSECONDS_IN_MS) : (targetP99Us ?? ""),
            )}
            placeholder="none"
            onText={(text) => setTarget(numberOrText(text))}
            onClear={() => targetP99Us !== undefined && ask(["share", "rest"])}
          />
        )}
      </Labelled>
    </div>
  );
}

function TenantRow(props: RowProps): JSX.Element {
  const { index, tenant, device, isOnly, amounts } = props;
  const name = String(tenant.name ?? "");
  const { kind: classes, glyph } = tenantLook(index, name);
  const kind = kindOf(tenant);
  const slider = sliderOf(props, kind);
  const ask = (next: WrittenAsk, isContinuous = true): void => {
    if (kind !== "rest" && kind !== "whole") amounts.set(`${kind} ${name}`, [kind, tenant[kind] ?? ""]);
    editScenario(setAsk(index, next), isContinuous);
  };
  const hasAmount = kind !== "rest" && kind !== "whole" && !(kind === "targetP99Us" && hasRequests(tenant));
  const kinds: [Kind, string][] = [
    ["share", "Share"],
    ["units", `${device ? vendorOf(device).unit : "unit"}s`],
    ["targetP99Us", hasRequests(tenant) ? "A p99" : "p99, in us"],
    ["rest", "The rest"],
    ["mask", "Mask"],
    ["whole", "No slice"],
  ];
  return (
    <li>
      <Swatch kind={classes} glyph={glyph} />
      <TypedInput
        aria-label={`Name of tenant ${index + 1}`}
        value={name}
        onText={(text) => editScenario(setMember(index, "name", text), true)}
      />
      <Select
        aria-label={`What ${name} asks for`}
        value={kind}
        choices={kinds}
        onPick={(picked) => ask(amounts.get(`${picked} ${name}`) ?? askOfKind(picked as Kind, props), false)}
      />
      {hasAmount && (
        <TypedInput
          aria-label={`Amount for ${name}`}
          value={String(tenant[kind] ?? "")}
          onText={(text) => ask([kind, kind === "mask" || kind === "share" ? text : numberOrText(text)])}
        />
      )}
      <RemoveButton what={name} disabled={isOnly} onClick={() => editScenario(removeTenant(index))} />
      {slider && (
        <input
          type="range"
          class={classes}
          aria-label={`Size of ${name}`}
          style={{ "--part": `${(100 * slider.value) / slider.max}%` }}
          min={1}
          max={slider.max}
          value={slider.value}
          onInput={({ currentTarget }) => ask(slider.ask(currentTarget.valueAsNumber))}
        />
      )}
      {hasRequests(tenant) && <Load {...props} ask={ask} />}
    </li>
  );
}

/** Works on the scenario as it is written, so that it stays usable while a value is wrong. */
export function TenantsCard({
  scenario: { source },
  files,
  planned,
}: {
  scenario: ReadScenario;
  files: Files;
  planned: readonly PlannedTenant[];
}): JSX.Element {
  const amounts = useRef(new Map<string, WrittenAsk>()).current;
  const traces = (
    <div class="drop traces">
      <p>
        <strong>Drop your models’ profiler traces here.</strong> Each becomes a tenant. PyTorch, Nsight
        Systems and rocprofv3 are read.
      </p>
      <FileButton onFiles={files.open}>Choose traces</FileButton>
    </div>
  );
  const written = isRecord(source?.scenario) ? source.scenario : undefined;
  if (written === undefined || !Array.isArray(written.tenants) || !written.tenants.every(isRecord)) {
    return (
      <Card title="Tenants">
        {traces}
        <p class="note">The form is back once the scenario below has a list of tenants that can be read.</p>
      </Card>
    );
  }
  const tenants = written.tenants as unknown as readonly Tenant[];
  const devices = attempt(() => resolveDevices(written.device)).value;
  const names = Array.from(
    { length: tenants.length + 1 },
    (_, offset) => `tenant-${tenants.length + 1 + offset}`,
  );
  const freeName = names.find((name) => tenants.every((tenant) => tenant.name !== name)) as string;
  return (
    <Card
      title="Tenants"
      actions={
        <Button onClick={() => editScenario(addTenant({ name: freeName, share: "10%" }))}>Add tenant</Button>
      }
    >
      {traces}
      <DevicePicker
        device={typeof written.device === "string" ? lookUpDevice(written.device)?.name : devices}
        onPick={(device) => editScenario(setDevice(device))}
      >
        <Labelled label="GPUs">
          {(id) => (
            <TypedInput
              id={id}
              value={String(written.gpus ?? "")}
              placeholder={String(devices?.length ?? "")}
              onText={(text) => editScenario(setGpus(numberOrText(text)), true)}
            />
          )}
        </Labelled>
      </DevicePicker>
      <ul class="tenants">
        {tenants.slice(0, MOST_ROWS).map((tenant, index) => (
          <TenantRow
            key={index}
            index={index}
            tenant={tenant}
            planned={planned.find(({ name }) => name === tenant.name)}
            amounts={amounts}
            device={devices?.[0]}
            isOnly={tenants.length === 1}
          />
        ))}
      </ul>
      {tenants.length > MOST_ROWS && (
        <p class="note">The other {tenants.length - MOST_ROWS} are in the text below.</p>
      )}
    </Card>
  );
}
