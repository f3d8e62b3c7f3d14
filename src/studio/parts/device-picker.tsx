import type { JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import { counted, listed, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Device } from "../../model/device.ts";
import { catalogue, importDevices, resolveDevices } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { isOnlyListing } from "../listing.ts";
import { problemsOf, within } from "../outcome.ts";
import { Labelled, optionsOf } from "./controls.tsx";
import { textOf } from "./files.ts";
import { LiveFindings } from "./findings.tsx";

interface DevicePickerProps {
  /** A catalogue name, or the devices of an import. Undefined while they cannot be told. */
  readonly device: string | readonly Device[] | undefined;
  onPick(device: string | readonly Device[]): void;
  /** The field for the number of GPUs. */
  readonly children: JSX.Element;
}

const catalogueOptions = (): JSX.Element[] =>
  groupAlike(catalogue(), (entry) => entry.device.vendor).map((entries) => (
    <optgroup key={entries[0].device.vendor} label={vendorOf(entries[0].device).title}>
      {optionsOf(entries.map(({ device: { name, title = name } }) => [name, title]))}
    </optgroup>
  ));

export function importTitle(devices: readonly Device[]): string {
  const models = new Set(devices.map(({ name, title = name }) => title));
  return `Imported: ${counted(devices.length, "GPU")}, ${listed([...models])}`;
}

const choiceOf = (device: DevicePickerProps["device"]): string =>
  typeof device === "object" ? importTitle(device) : (device ?? "Choose one");

/** Takes a model from the catalogue, or a tool's output that is dropped, pasted or chosen. */
export function DevicePicker({ device, onPick, children }: DevicePickerProps): JSX.Element {
  // What an import found holds only until another device is chosen, by whatever means.
  const [notes, setNotes] = useState<{ choice: string; found: readonly Diagnostic[] }>();
  const choice = choiceOf(device);
  const [isOver, setOver] = useState(false);
  const models = useMemo(catalogueOptions, []);

  const importFrom = async (name: string, read: () => Promise<string>): Promise<void> => {
    try {
      const { devices, diagnostics } = importDevices(await read());
      const picked = devices.length > 0 ? resolveDevices(devices) : undefined;
      if (picked) onPick(picked);
      setNotes({ choice: choiceOf(picked ?? device), found: within(name, diagnostics) });
    } catch (cause) {
      setNotes({ choice, found: within(name, problemsOf(cause)) });
    }
  };
  const take = (data: DataTransfer | HTMLInputElement | null): void => {
    const files = [...(data?.files ?? [])];
    const text = data instanceof DataTransfer ? data.getData("text/plain") : "";
    // Several files are KFD's nodes, each with its own.
    if (files.length > 0)
      importFrom(files.map(({ name }) => quote(name)).join(", "), async () =>
        (
          await Promise.all(files.map((file) => textOf(file, "bytes in a device file", limits.fileBytes)))
        ).join("\n"),
      );
    else if (text !== "") importFrom("the pasted text", async () => text);
  };

  useEffect(() => {
    const paste = (event: ClipboardEvent): void => {
      const isInField = (event.target as Element).matches("textarea, input:not([type])");
      if (isInField && !isOnlyListing(event.clipboardData?.getData("text/plain") ?? "")) return;
      event.preventDefault();
      take(event.clipboardData);
    };
    addEventListener("paste", paste);
    return () => removeEventListener("paste", paste);
  });

  return (
    <>
      <div class="row device">
        <Labelled label="Device">
          {(id) => (
            <select
              id={id}
              value={typeof device === "string" ? device : ""}
              onChange={({ currentTarget }) => onPick(currentTarget.value)}
            >
              {typeof device !== "string" && <option value="">{choice}</option>}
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
        Drop or paste <code>nvidia-smi</code>, <code>rocminfo</code>, KFD or <code>clinfo</code> output, or{" "}
        <u>choose a file</u>
      </label>
      <LiveFindings diagnostics={notes?.choice === choice ? notes.found : []} />
    </>
  );
}
