import type { Command } from "commander";
import { type Diagnostic, hasErrors, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import type { Planner } from "../../driver/planner.ts";
import { checkScenario, indexOfTenant } from "../../input/scenario/check.ts";
import { commentLine, formatSettings } from "../../input/settings/write.ts";
import type { CheckedScenario, Scenario } from "../../model/scenario.ts";
import { asDeployed, controlsLeftOut, writeDeployment } from "../../verbs/deploy/deployment.ts";
import {
  checkApplicable,
  checkDeploymentOptions,
  DEPLOYMENT_FORMATS,
  type DeploymentFormat,
  type DeploymentOptions,
} from "../../verbs/deploy/options.ts";
import { runCommands } from "../../verbs/plan/commands.ts";
import { arrange } from "../../verbs/plan/plan.ts";
import type { PlannedTenant } from "../../verbs/plan/result.ts";
import type { DeviceOptions } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import { withFormatOptions, withVerboseOption } from "../options.ts";
import { threadsOption, withProgress } from "../progress.ts";
import { isBackground, renderDiagnostics } from "../render/diagnostics.ts";
import { renderPlan } from "../render/plan.ts";
import { chooseScenarioOrTenants, locating, withScenarioOptions } from "../scenario-source.ts";

const SETTINGS_FORMATS = ["sh", "powershell", "env", "streams"] as const;
const FORMATS = ["table", "json", "run", ...SETTINGS_FORMATS, ...DEPLOYMENT_FORMATS, "k8s"] as const;
type SettingsFormat = (typeof SETTINGS_FORMATS)[number];
type Format = (typeof FORMATS)[number];

const isDeployment = (format: Format): format is DeploymentFormat =>
  DEPLOYMENT_FORMATS.some((known) => known === format);

interface PlanOptions extends DeviceOptions, Omit<DeploymentOptions, "format"> {
  readonly format: Format;
  readonly threads?: number;
  readonly leases?: true;
  readonly stateDir?: string;
}

const EXAMPLES = `
Examples:
  coremask plan --device mi300x chat=25% embed=32 batch=rest
  coremask plan --device mi300x --gpus 8 llm=50%:gpus=4:memory=80GiB asr=1/3 batch=rest
  eval "$(coremask plan scenario.yaml --tenant chat --format sh)" && python serve.py
  coremask plan scenario.yaml --format compose > compose.override.yaml`;

function checkSelection(scenario: CheckedScenario, { format, tenant }: PlanOptions): void {
  if (tenant !== undefined) indexOfTenant(scenario, tenant);
  if (format === "env" && tenant === undefined && scenario.tenants.length > 1) {
    throw inputError(
      "bad-usage",
      "An env file holds one tenant's settings. Choose the tenant with --tenant.",
    );
  }
}

function settingsOf(tenant: PlannedTenant, format: SettingsFormat, planner: Planner): string[] {
  if (format !== "streams") return [commentLine(tenant.name), ...formatSettings(tenant.env, format)];
  return tenant.slices.flatMap(({ gpu, controls }) => [
    commentLine(`${tenant.name}, GPU ${gpu}`),
    ...planner.describeControls(controls),
  ]);
}

/** A scheduler may have set the same variables, and a plan numbers GPUs as if nothing were hidden. */
function inheritedSettings({ io }: Terminal, tenants: readonly PlannedTenant[]): Diagnostic[] {
  const names = new Set(tenants.flatMap(({ env }) => Object.keys(env)));
  return [...names].flatMap((name) => {
    const value = io.env[name];
    if (value === undefined) return [];
    const message = `${name} is ${quote(value)} here. The plan takes no account of that, and its settings replace it.`;
    return [warning("replaces-setting", message)];
  });
}

/** The notes on the variables that a format prints. */
function notesOn(tenants: readonly PlannedTenant[], diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.filter(
    ({ severity, variable }) =>
      severity === "info" && variable !== undefined && tenants.some(({ env }) => variable in env),
  );
}

async function planAsAsked(
  terminal: Terminal,
  written: Scenario,
  source: string | undefined,
  options: PlanOptions,
) {
  const scenario = checkScenario(written);
  checkSelection(scenario, options);
  if (options.leases || options.stateDir !== undefined) {
    const { planBesideLeases } = await import("../../host/leases/apply.node.ts");
    const steps = await planBesideLeases(written, {
      stateDir: options.stateDir,
      env: terminal.io.env,
      source,
    });
    return withProgress(terminal, "Planning", steps);
  }
  const job = { name: "plan", args: [written], threads: options.threads } as const;
  return {
    scenario,
    visible: undefined,
    arrangement: await withProgress(terminal, "Planning", arrange(written.tenants, scenario), job),
  };
}

async function runPlan(terminal: Terminal, args: readonly string[], options: PlanOptions): Promise<void> {
  const format = options.format === "k8s" ? "kubernetes" : options.format;
  const { tenant, image, claims, resource, mpsPipeDirectory } = options;
  const isCappable = isDeployment(format) && format !== "kubernetes";
  // Not a lease's link to it: a file would outlast that, and then any user could put a library in its place.
  const preload =
    options.preload ??
    (isCappable ? (await import("../../driver/native/preload.node.ts")).findPreload() : undefined);
  const details = { tenant, image, claims, resource, mpsPipeDirectory, preload };
  if (isDeployment(format)) checkDeploymentOptions({ format, ...details });
  else checkApplicable(format, details);
  const source = await chooseScenarioOrTenants(args, options);
  const written = isDeployment(format) ? asDeployed(source.scenario, details) : source.scenario;
  const { arrangement, scenario, visible } = await locating(source, () =>
    planAsAsked(terminal, written, source.path, options),
  );
  const result = arrangement.plan;
  const tenants = result.tenants.filter(({ name }) => name === (options.tenant ?? name));
  // A container or a service does not inherit this shell's variables.
  const inherited = isDeployment(format) || format === "run" ? [] : inheritedSettings(terminal, tenants);
  const diagnostics = [...source.diagnostics, ...result.diagnostics, ...inherited];
  if (hasErrors(diagnostics)) terminal.status = ExitStatus.Finding;

  const located = diagnostics.map(source.locate);
  if (format === "json") terminal.printJson({ ...result, tenants, diagnostics });
  else if (format === "table") {
    terminal.print(
      ...renderPlan(terminal, result, scenario, options.tenant, visible),
      renderDiagnostics(terminal, located),
    );
  } else {
    // Standard output is for a shell or a file here, and a script that goes well should stay silent.
    const isAsked = terminal.showsBackground;
    const findings = located.filter(({ severity }) => isAsked || severity !== "info");
    const notes = isAsked ? [] : notesOn(tenants, located).filter((note) => !isBackground(note));
    if (hasErrors(diagnostics)) terminal.failShell(format);
    else if (isDeployment(format)) {
      const deployment = writeDeployment(scenario, arrangement, { format, ...details });
      terminal.io.out(deployment.text);
      findings.push(...deployment.diagnostics, ...notes);
      if (hasErrors(findings)) terminal.status = ExitStatus.Finding;
    } else if (format === "run") {
      terminal.print(runCommands(arrangement.planning.planner, result, tenants, visible));
    } else {
      const { planner } = arrangement.planning;
      terminal.print(...tenants.map((each) => settingsOf(each, format, planner)));
      if (format !== "streams") findings.push(...controlsLeftOut(planner, tenants), ...notes);
    }
    terminal.printToError(renderDiagnostics(terminal, findings));
  }
}

export function addPlan(program: Command, terminal: Terminal): void {
  const command = withFormatOptions(withScenarioOptions(program.command("plan")), FORMATS)
    .description("turn shares or latency targets into safe, disjoint slices and their settings")
    .argument(
      "<scenario...>",
      "a scenario file (- for standard input), or tenants such as chat=25% embed=32 batch=rest",
    )
    .option("-t, --tenant <name>", "print only this tenant")
    .option("--image <image>", "kubernetes, compose: every container's image")
    .option("--claims", "kubernetes: claim templates for coremask's DRA driver")
    .option("--resource <name>", "kubernetes: the device plugin's resource; {gpu} stands for a GPU's number")
    .option("--mps-pipe-directory <path>", "kubernetes, cdi, compose: where the host's MPS daemon listens")
    .option(
      "--preload <path>",
      "cdi, compose, systemd: the library that caps memory (default: the one that is built)",
    )
    .option("--leases", "plan beside the host's leases, as apply would")
    .option("--state-dir <folder>", "the same, with the ledger in this folder")
    .addOption(threadsOption());
  withVerboseOption(command, terminal)
    .addHelpText("after", EXAMPLES)
    .action((args: string[], options: PlanOptions) => runPlan(terminal, args, options));
}
