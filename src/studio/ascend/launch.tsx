// What becomes of one launch: its split, its bytes, and what each product makes of its attributes.
import type { JSX } from "preact";
import { counted } from "../../base/text.ts";
import type { Section } from "../../driver/explainer.ts";
import { toHex } from "../../driver/settings/hex-dump.ts";
import { FAMILIES, FAMILY_TITLES } from "../../vendors/ascend/device.ts";
import type { AscendExplainedGpu } from "../../vendors/ascend/explain/describe.ts";
import {
  ATTR_NAMES,
  type AttrName,
  idOf,
  type JsonAttrs,
  memberValue,
} from "../../vendors/ascend/rules/attributes.ts";
import { attributeSupport, CORE_NOUNS, coresOf, type Support } from "../../vendors/ascend/rules/families.ts";
import { packAttrs } from "../../vendors/ascend/rules/pack.ts";
import { fieldsOfRecord } from "../../vendors/ascend/rules/unpack.ts";
import { CopyButton } from "../parts/buttons.tsx";
import { Card, Facts, Table } from "../parts/layout.tsx";

const SUPPORT: Readonly<Record<Support, string>> = {
  supported: "✓ acts",
  "no-effect": "no effect",
  unsupported: "✕ unsupported",
};

export function SplitCard({ gpu, section }: { gpu: AscendExplainedGpu; section: Section }): JSX.Element {
  const { launches } = gpu;
  return (
    <Card title={launches.length > 1 ? "The engine split" : "The launch"}>
      {launches.length > 0 && (
        <ul class="split" aria-label="Blocks on each engine">
          {launches.map(({ engine, blockDim, attrs }, index) => {
            const first = Number(attrs.blockDimOffset ?? 0);
            const cores = coresOf(gpu, engine);
            return (
              <li key={engine} class={`tenant-${index}`} style={{ flexGrow: blockDim }}>
                <strong>{counted(blockDim, "block")}</strong>
                {launches.length > 1 && `${first}–${first + blockDim - 1}, `}on{" "}
                {Number.isFinite(cores) ? counted(cores, CORE_NOUNS[engine]) : `the ${CORE_NOUNS[engine]}s`}
              </li>
            );
          })}
        </ul>
      )}
      <Facts facts={section.facts} />
    </Card>
  );
}

interface PackedRecordProps {
  name: string;
  value: unknown;
  bytes: Uint8Array;
}

function PackedRecord({ name, value, bytes }: PackedRecordProps): JSX.Element {
  const captions = { id: `id ${idOf(name)}`, value: "value", unused: "unused" };
  return (
    <div>
      <p>
        {name} = {String(value)}
      </p>
      <dl class="record">
        {fieldsOfRecord(bytes).map(({ role, offset, bytes: own }) => (
          <div key={role} class={role} style={{ gridColumn: `span ${own.length}` }}>
            <dt>{captions[role]}</dt>
            <dd>
              {Array.from(own, (byte, at) => (
                <code key={at} title={`Byte ${offset + at}`}>
                  {toHex(Uint8Array.of(byte))}
                </code>
              ))}
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

function PackedList({ title, attrs }: { title: string; attrs: JsonAttrs }): JSX.Element {
  const records = Object.entries(attrs).map(([name, value]) => ({
    name,
    value,
    bytes: packAttrs({ [name]: memberValue(name, BigInt(value)) }),
  }));
  return (
    <div class="stack tight">
      <div class="card-head">
        <h3>{title}</h3>
        {records.length > 0 && (
          <CopyButton
            text={records.map(({ bytes }) => toHex(bytes)).join("")}
            what={`the bytes of: ${title}`}
          />
        )}
      </div>
      {records.map((record) => (
        <PackedRecord key={record.name} {...record} />
      ))}
      {records.length === 0 && <p class="note">No attributes, so pass a null configuration.</p>}
    </div>
  );
}

/** @param props.attrs As given, for when there is no launch to take them from. */
export function BytesCard({ gpu, attrs }: { gpu: AscendExplainedGpu; attrs: JsonAttrs }): JSX.Element {
  const lists = gpu.launches.map((launch) => ({
    title: `On the ${launch.stream} stream`,
    attrs: launch.attrs,
  }));
  return (
    <Card title="The packed bytes">
      <div class="stack">
        {(lists.length > 0 ? lists : [{ title: "As given", attrs }]).map((list) => (
          <PackedList key={list.title} {...list} />
        ))}
      </div>
      <p class="note">Each row is one aclrtLaunchKernelAttr of 20 bytes, little-endian.</p>
    </Card>
  );
}

export function SupportCard({ gpu: { family, kernelType } }: { gpu: AscendExplainedGpu }): JSX.Element {
  return (
    <Card title={`Support by product, for ${kernelType} kernels`}>
      <Table<AttrName>
        label="What each product does with each attribute"
        rows={ATTR_NAMES}
        columns={[
          { title: "Attribute", cell: (name) => <code>{name}</code> },
          ...FAMILIES.map((column) => ({
            title: FAMILY_TITLES[column],
            isCurrent: column === family,
            cell(name: AttrName) {
              const support = attributeSupport(column, name, kernelType);
              return <span class={support}>{SUPPORT[support]}</span>;
            },
          })),
        ]}
      />
      <p class="note">
        The runtime returns no error for an attribute that has no effect or is unsupported. The vendor’s
        document says that localMemorySize never acts, but the runtime’s source applies it on the 950.
      </p>
    </Card>
  );
}
