// What the Python package can call. Each loads only what it needs, and takes and gives JSON.
import { setImmediate as nextTurn } from "node:timers/promises";
import { cancelled, type Steps } from "../../base/steps.ts";
import type { ApplyOptions } from "../../host/leases/apply.node.ts";
import type { AcquireOptions } from "../../host/leases/claim.node.ts";
import type { LedgerOptions, LedgerPlace } from "../../host/ledger/state-folder.node.ts";
import type { ProfileOptions } from "../../input/profile/import.ts";
import type { Scenario, Tenant, TraceFile } from "../../model/scenario.ts";
import type { ExplainInput } from "../../verbs/explain/explain.ts";
import type { Plan } from "../../verbs/plan/result.ts";
import type { SimulateOptions } from "../../verbs/simulate/simulate.ts";
import type { Caller, Tenancy } from "./leases.ts";
import type { Card, Load } from "./torch.ts";

const TURN_MS = 20;

async function finish<Result>(steps: Steps<Result>, { signal }: Caller): Promise<Result> {
  for (let turnMs = performance.now(); ; ) {
    const step = steps.next();
    if (step.done) return step.value;
    if (performance.now() - turnMs < TURN_MS) continue;
    await nextTurn();
    if (signal.aborted) throw cancelled(signal);
    turnMs = performance.now();
  }
}

const simulation = async (caller: Caller, scenario: Scenario, options: SimulateOptions) =>
  finish((await import("../../verbs/simulate/simulate.ts")).simulateInSteps(scenario, options), caller);

const leases = () => import("./leases.ts");
const pictures = () => import("./pictures.ts");

export const calls = {
  explain: async (_: Caller, input: ExplainInput) =>
    (await import("../../verbs/explain/explain.ts")).explain(input),
  plan: async (caller: Caller, scenario: Scenario) =>
    finish((await import("../../verbs/plan/plan.ts")).planInSteps(scenario), caller),
  simulate: simulation,
  readProfile: async (_: Caller, traces: string | TraceFile[], options: ProfileOptions) =>
    (await import("../../input/profile/read.node.ts")).readProfile(traces, options),
  readScenario: async (_: Caller, path: string) =>
    (await import("../../input/scenario-file.node.ts")).readScenarioFile(path),

  drawPlan: async (_: Caller, scenario: Scenario, plan: Plan) => (await pictures()).drawPlan(scenario, plan),
  drawSimulation: async (caller: Caller, scenario: Scenario) =>
    (await pictures()).drawSimulation(
      scenario,
      await simulation(caller, scenario, { kernels: false, timeline: true }),
    ),

  apply: async (_: Caller, scenario: Scenario, options: ApplyOptions) =>
    (await import("../../host/leases/apply.node.ts")).apply(scenario, options),
  listLeases: async (_: Caller, options: LedgerOptions) =>
    (await import("../../host/leases/leases.node.ts")).listLeases(options),
  acquire: async (caller: Caller, options: AcquireOptions) => (await leases()).acquireFor(caller, options),
  release: async (caller: Caller, nameOrId: string, options: LedgerOptions) =>
    (await leases()).releaseFor(caller, nameOrId, options),
  enter: async (caller: Caller, options: AcquireOptions) => (await leases()).enter(caller, options),
  leave: async (caller: Caller, tenancy: Tenancy) => (await leases()).leave(caller, tenancy),
  follow: async (caller: Caller, ledgers: Record<string, LedgerPlace>) =>
    (await leases()).follow(caller, ledgers),

  describeCard: async (_: Caller, card: Card, env: LedgerOptions["env"]) =>
    (await import("./torch.ts")).describeCard(card, env),
  withLoad: async (_: Caller, tenant: Tenant, load: Load) =>
    (await import("./torch.ts")).loaded(tenant, load),
};
