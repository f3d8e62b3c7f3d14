import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { counted } from "../../base/text.ts";
import { isRecord } from "../../base/validate.ts";
import { readShare } from "../../input/scenario/quantities.ts";
import type { Device } from "../../model/device.ts";
import type { Tenant } from "../../model/scenario.ts";
import { lookUpDevice, resolveDevices } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import type { PlannedTenant } from "../../verbs/plan/result.ts";
import { attempt } from "../outcome.ts";
import { Button, RemoveButton } from "../parts/buttons.tsx";
import { Swatch, tenantLook } from "../parts/chip.tsx";
import { Labelled, Select } from "../parts/controls.tsx";
import { DevicePicker } from "../parts/device-picker.tsx";
import { Card } from "../parts/layout.tsx";
import type { ReadScenario } from "../scenario.tsx";
import {
  addTenant,
  removeTenant,
  rename,
  setAsk,
  setDevice,
  setGpus,
  setRate,
  type WrittenAsk,
} from "../scenario-edit.ts";
import { numberOrText } from "../state.ts";

/** A longer list is edited as text. */
const MOST_ROWS = 32;

type Kind = "share" | "units" | "targetP99Us" | "rest" | "mask" | "whole";

interface TypedInputProps {
  value: string;
  onText(text: string): void;
  /** Called in place of `onText` once the field is left empty, and not while one value gives way to another. */
  onClear?(): void;
  id?: string;
  "aria-label"?: string;
  placeholder?: string;
}

/** Keeps what is being typed, such as "1.", although the scenario holds only its value. */
function TypedInput({ value, onText, onClear, ...rest }: TypedInputProps): JSX.Element {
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

function kindOf(tenant: Tenant): Kind {
  if (tenant.share !== undefined) return /^\s*rest\s*$/i.test(String(tenant.share)) ? "rest" : "share";
  return (["units", "targetP99Us", "mask"] as const).find((key) => tenant[key] !== undefined) ?? "whole";
}

/** A new kind of ask starts from what the tenant has now. */
function askOfKind(kind: Kind, planned: PlannedTenant | undefined): WrittenAsk {
  const asks: Record<Kind, WrittenAsk> = {
    share: { share: `${Math.max(1, Math.floor(100 * (planned?.effectiveShare ?? 0.1)))}%` },
    units: { units: planned?.effectiveUnits || 8 },
    targetP99Us: { targetP99Us: 1000 },
    rest: { share: "rest" },
    mask: { mask: planned?.mask ?? "0-7" },
    whole: {},
  };
  return asks[kind];
}

interface RowProps {
  readonly index: number;
  readonly tenant: Tenant;
  readonly planned: PlannedTenant | undefined;
  readonly device: Device | undefined;
  readonly isOnly: boolean;
}

function sliderOf(
  { tenant, device }: RowProps,
  kind: Kind,
): { value: number; max: number; ask(value: number): WrittenAsk } | undefined {
  if (kind === "units")
    return { value: Number(tenant.units), max: device?.units ?? 1, ask: (units) => ({ units }) };
  if (kind !== "share") return undefined;
  const share = attempt(() =>
    readShare(typeof tenant.share === "number" ? tenant.share : String(tenant.share)),
  ).value;
  return {
    value: share?.kind === "share" ? 100 * share.fraction : 0,
    max: 100,
    ask: (part) => ({ share: `${part}%` }),
  };
}

function Rate({ index, tenant: { name, requests, measured } }: RowProps): JSX.Element | null {
  if (requests === undefined && measured === undefined) return null;
  if (Array.isArray(requests?.atUs))
    return <p class="rate note">{counted(requests.atUs.length, "request")}, at the times of a log</p>;
  return (
    <p class="rate">
      <span class="note">Requests a second</span>
      <TypedInput
        aria-label={`Requests a second for ${name}`}
        value={String(requests?.perSecond ?? "")}
        placeholder="back to back"
        onText={(text) => setRate(index, numberOrText(text))}
        onClear={() => setRate(index, undefined)}
      />
    </p>
  );
}

function TenantRow(props: RowProps): JSX.Element {
  const { index, tenant, planned, device, isOnly } = props;
  const name = String(tenant.name ?? "");
  const { kind: classes, glyph } = tenantLook(index, name);
  const kind = kindOf(tenant);
  const slider = sliderOf(props, kind);
  const kinds: [Kind, string][] = [
    ["share", "Share"],
    ["units", `${device ? vendorOf(device).unit : "unit"}s`],
    ["targetP99Us", "p99, in us"],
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
        onText={(text) => rename(index, text)}
      />
      <Select
        aria-label={`What ${name} asks for`}
        value={kind}
        choices={kinds}
        onPick={(picked) => setAsk(index, askOfKind(picked as Kind, planned))}
      />
      {kind === "rest" || kind === "whole" ? (
        <span />
      ) : (
        <TypedInput
          aria-label={`Amount for ${name}`}
          value={String(tenant[kind] ?? "")}
          onText={(text) =>
            setAsk(index, { [kind]: kind === "mask" || kind === "share" ? text : numberOrText(text) }, true)
          }
        />
      )}
      <RemoveButton what={name} disabled={isOnly} onClick={() => removeTenant(index)} />
      {slider && (
        <input
          type="range"
          class={classes}
          aria-label={`Size of ${name}`}
          style={{ "--part": `${(100 * slider.value) / slider.max}%` }}
          min={1}
          max={slider.max}
          value={slider.value}
          onInput={({ currentTarget }) => setAsk(index, slider.ask(currentTarget.valueAsNumber), true)}
        />
      )}
      <Rate {...props} />
    </li>
  );
}

/** Works on the scenario as it is written, so that it stays usable while a value is wrong. */
export function TenantsCard({
  scenario: { source },
  planned,
}: {
  scenario: ReadScenario;
  planned: readonly PlannedTenant[];
}): JSX.Element {
  const written = isRecord(source?.scenario) ? source.scenario : undefined;
  if (written === undefined || !Array.isArray(written.tenants) || !written.tenants.every(isRecord)) {
    return (
      <Card title="Tenants">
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
    <Card title="Tenants" actions={<Button onClick={() => addTenant(freeName)}>Add tenant</Button>}>
      <DevicePicker
        device={typeof written.device === "string" ? lookUpDevice(written.device)?.name : devices}
        onPick={setDevice}
      >
        <Labelled label="GPUs">
          {(id) => (
            <TypedInput
              id={id}
              value={String(written.gpus ?? "")}
              placeholder={String(devices?.length ?? "")}
              onText={(text) => setGpus(numberOrText(text))}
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
            planned={planned[index]}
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
