import { writeFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { hasErrors } from "../../base/diagnostic.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { counted, inBytes, printable } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Finding } from "../../host/survey.node.ts";
import type { Device } from "../../model/device.ts";
import { readDevices } from "../../vendors/devices.node.ts";
import { catalogue, saveDevices } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { devicesHere } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import { withReportOptions } from "../options.ts";
import { writing } from "../output-file.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { type Column, figure, renderTable } from "../render/table.ts";
import { renderFacts } from "../render/wrap.ts";

interface DevicesOptions {
  readonly catalogue?: true;
  readonly from?: string;
  readonly save?: string;
  readonly json?: true;
}

const DEVICE_COLUMNS: readonly Column<Device>[] = [
  { title: "Name", cell: ({ name }) => name },
  { title: "Product", cell: ({ title }) => title ?? "", optional: true },
  { title: "Units", cell: (device) => counted(device.units, vendorOf(device).unit), alignRight: true },
  figure("Memory", ({ memoryBytes }) => (memoryBytes ? inBytes(memoryBytes) : "")),
  { title: "Structure", cell: (device) => vendorOf(device).devices.summarise(device) },
];

function listCatalogue(terminal: Terminal, json: boolean): void {
  const entries = catalogue();
  if (json) {
    const devices = entries.map(({ device, ...notes }) => ({ backend: "catalogue", ...device, ...notes }));
    terminal.printJson({ devices, backends: [], diagnostics: [] });
  } else {
    const devices = entries.map(({ device }) => device);
    terminal.print(renderTable(terminal, DEVICE_COLUMNS, devices));
  }
}

function save(terminal: Terminal, path: string, devices: readonly Device[]): void {
  // Exact CU counts are typed into such a file by hand, so one is never overwritten.
  writing(path, () => writeFileSync(path, saveDevices(devices), { flag: "wx" }));
  terminal.printToError([`Saved ${counted(devices.length, "device")} to ${fileLabel(path)}.`]);
}

function renderFindings(terminal: Terminal, findings: readonly Finding[]): string[][] {
  const rows = findings.flatMap(({ name: backend, devices }) =>
    devices.map((device, index) => ({ ...device, backend, index })),
  );
  type Row = (typeof rows)[number];
  // A runtime may say too little for a description, and then the name and the count are all there is.
  const described = DEVICE_COLUMNS.map(
    ({ cell, color: _, ...look }, column): Column<Row> => ({
      ...look,
      cell: ({ description, name, units }) =>
        description ? cell(description) : ([name, "", units][column] ?? ""),
    }),
  );
  const table = renderTable<Row>(
    terminal,
    [
      { title: "Backend", cell: ({ backend }) => backend },
      { title: "GPU", cell: ({ index }) => index },
      ...described,
    ],
    rows,
  );
  const none = 'No device was found. "coremask devices --catalogue" lists the models that need no hardware.';
  const reasons = groupAlike(findings, ({ reason }) => reason).flatMap((alike) => {
    const [{ reason }] = alike;
    return reason === null ? [] : [[alike.map(({ name }) => name).join(", "), printable(reason)] as const];
  });
  const missing =
    reasons.length > 0
      ? [terminal.colors.bold("Not available"), ...renderFacts(terminal, reasons, "  ")]
      : [];
  return [rows.length > 0 ? table : [none], missing];
}

async function listDevices(terminal: Terminal, options: DevicesOptions): Promise<void> {
  const { findingOf, surveyHost } = await import("../../host/survey.node.ts");
  const imported = options.from === undefined ? undefined : readDevices(options.from);
  const findings = imported ? [findingOf("import", imported.devices, imported.diagnostics)] : surveyHost();
  const { devices } = imported ?? (options.save === undefined ? { devices: [] } : await devicesHere());
  const diagnostics = findings.flatMap((finding) => finding.diagnostics);
  const wasExpected = imported !== undefined || options.save !== undefined;
  if (hasErrors(diagnostics) || (wasExpected && devices.length === 0)) terminal.status = ExitStatus.Finding;

  if (options.save === "-" && devices.length > 0) {
    terminal.io.out(saveDevices(devices));
    terminal.printToError(renderDiagnostics(terminal, diagnostics));
    return;
  }
  if (options.save !== undefined && devices.length > 0) save(terminal, options.save, devices);
  if (options.json) {
    terminal.printJson({
      devices: findings.flatMap(({ name: backend, devices }) =>
        devices.map(({ description, ...found }, index) => ({ backend, index, ...description, ...found })),
      ),
      backends: findings.map(({ name, reason }) => ({ name, available: reason === null, reason })),
      diagnostics,
    });
  } else if (imported?.devices.length === 0) terminal.print(renderDiagnostics(terminal, diagnostics));
  else {
    const notes = findings.flatMap((finding) => (finding.reason === null ? finding.diagnostics : []));
    terminal.print(...renderFindings(terminal, findings), renderDiagnostics(terminal, notes));
  }
}

export function addDevices(program: Command, terminal: Terminal): void {
  const command = program
    .command("devices")
    .description("list this host's devices, the catalogue, or those in a file")
    .addOption(new Option("--catalogue", "list the built-in models").conflicts(["from", "save"]))
    .option("--from <source>", "a catalogue name, or a file or folder to import (- for standard input)")
    .option("--save <file>", "write the devices to a new JSON file (- for standard output)");
  withReportOptions(command, terminal).action((options: DevicesOptions) =>
    options.catalogue ? listCatalogue(terminal, options.json === true) : listDevices(terminal, options),
  );
}
