import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { decodeText } from "../../base/file-text.ts";
import { groupAlike } from "../../base/group.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { counted, quote } from "../../base/text.ts";
import type { Device } from "../../device/device.ts";
import { catalogue, importDevices, resolveDevices } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { problemsOf } from "../outcome.ts";
import { Labelled, optionsOf } from "./controls.tsx";
import { Findings } from "./findings.tsx";

interface DevicePickerProps {
  /** A catalogue name, or the devices of an import. Undefined while they cannot be told. */
  readonly device: string | readonly Device[] | undefined;
  onPick(device: string | readonly Device[]): void;
  /** The field for the number of GPUs. */
  readonly children: JSX.Element;
}

async function textOf(file: File): Promise<string> {
  checkLimit("bytes in a device file", file.size, limits.fileBytes);
  const bytes = await file.arrayBuffer().catch(() => {
    throw inputError("file-unreadable", "It cannot be read. For a folder, drop the files in it.");
  });
  return decodeText(new Uint8Array(bytes));
}

const catalogueOptions = (): JSX.Element[] =>
  groupAlike(catalogue(), (entry) => entry.device.vendor).map((entries) => (
    <optgroup key={entries[0].device.vendor} label={vendorOf(entries[0].device).title}>
      {optionsOf(entries.map(({ device: { name, title = name } }) => [name, title]))}
    </optgroup>
  ));

/** Takes a model from the catalogue, or a tool's output that is dropped, pasted or chosen. */
export function DevicePicker({ device, onPick, children }: DevicePickerProps): JSX.Element {
  const [notes, setNotes] = useState<readonly Diagnostic[]>([]);
  const [isOver, setOver] = useState(false);
  const models = useMemo(catalogueOptions, []);

  const importFrom = async (name: string, read: () => Promise<string>): Promise<void> => {
    let found: readonly Diagnostic[];
    try {
      const { devices, diagnostics } = importDevices(await read());
      found = diagnostics;
      if (devices.length > 0) onPick(resolveDevices(devices));
    } catch (cause) {
      found = problemsOf(cause);
    }
    setNotes(found.map((note) => ({ ...note, message: `${note.message} (In ${name}.)` })));
  };
  const take = (data: DataTransfer | HTMLInputElement | null): void => {
    const files = [...(data?.files ?? [])];
    const text = data instanceof DataTransfer ? data.getData("text/plain") : "";
    // Several files are KFD's nodes, each with its own.
    if (files.length > 0)
      importFrom(files.map(({ name }) => quote(name)).join(", "), async () =>
        (await Promise.all(files.map(textOf))).join("\n"),
      );
    else if (text !== "") importFrom("the pasted text", async () => text);
  };

  const imported = typeof device === "object" ? device[0] : undefined;
  return (
    <>
      <div class="row device">
        <Labelled label="Device">
          {(id) => (
            <select
              id={id}
              value={typeof device === "string" ? device : ""}
              onChange={({ currentTarget }) => {
                setNotes([]);
                onPick(currentTarget.value);
              }}
            >
              {typeof device !== "string" && (
                <option value="">
                  {imported
                    ? `Imported: ${counted(device?.length ?? 0, "GPU")}, ${imported.title ?? imported.name}`
                    : "Choose one"}
                </option>
              )}
              {models}
            </select>
          )}
        </Labelled>
        {children}
      </div>
      <label
        class={isOver ? "drop over" : "drop"}
        onDragOver={(event) => {
          event.preventDefault();
          setOver(true);
        }}
        onDragLeave={() => setOver(false)}
        onDrop={(event) => {
          event.preventDefault();
          setOver(false);
          take(event.dataTransfer);
        }}
        onPaste={({ clipboardData }) => take(clipboardData)}
      >
        <input
          type="file"
          class="unseen"
          multiple
          onChange={({ currentTarget }) => {
            take(currentTarget);
            currentTarget.value = "";
          }}
        />
        Drop in <code>rocminfo</code>, KFD or <code>clinfo</code> output, or <u>choose a file</u>
      </label>
      <div role="status" class="contents">
        <Findings diagnostics={notes} />
      </div>
    </>
  );
}
