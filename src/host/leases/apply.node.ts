// Booking a whole plan as leases, all or nothing.
import * as v from "valibot";
import { type Diagnostic, hasErrors, info, warning } from "../../base/diagnostic.ts";
import { RefusalError } from "../../base/errors.ts";
import { complete, type Steps } from "../../base/steps.ts";
import { ownUid } from "../../base/system.node.ts";
import { listed, namesOf, quote } from "../../base/text.ts";
import { validate } from "../../base/validate.ts";
import { deepFreeze, groupAlike } from "../../base/values.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { Scenario } from "../../model/scenario.ts";
import { candidateAt } from "../../verbs/lease/allocate.ts";
import { siteOf } from "../../verbs/lease/demand.ts";
import { heldBy } from "../../verbs/lease/refusal.ts";
import { planningFor } from "../../verbs/plan/planning.ts";
import type { Plan } from "../../verbs/plan/result.ts";
import { openLedger, readLedger, updateLedger } from "../ledger/ledger.node.ts";
import { holdersOf, type Ledger } from "../ledger/ledger-format.ts";
import type { LedgerOptions, LedgerPlace } from "../ledger/state-folder.node.ts";
import { book, type LeaseChange } from "./booking.node.ts";
import { groundOf } from "./ground.node.ts";
import { earlierLeases, isInUse, type Proposal, type Replanning, replan } from "./replan.node.ts";

export interface ApplyOptions extends LedgerOptions {
  /** Names the scenario, as its file's path does. Leases that it booked earlier and no longer has are released. */
  readonly source?: string | undefined;
  /** Gives what would change now, and records nothing. */
  readonly dryRun?: boolean | undefined;
}

/** Plain data, equal to what `coremask apply --json` prints. */
export interface Application {
  /** The tenants in order, and then those that have left. */
  readonly changes: readonly LeaseChange[];
  readonly plan: Plan;
  readonly ledger: LedgerPlace;
  readonly diagnostics: readonly Diagnostic[];
}

async function proposalOf(written: Scenario, { source, env = process.env }: ApplyOptions): Promise<Proposal> {
  const checked = checkScenario(written);
  const ground = await groundOf({ device: checked.devices, env });
  const scenario = { ...checked, devices: ground.devices };
  const site = siteOf({ env, ceiling: planningFor(scenario).planner.needsCeilings }, ground);
  // This process starts no program, so a limit of its own does no harm.
  const diagnostics = site.diagnostics.filter(({ code }) => code !== "inherited-setting");
  if (hasErrors(diagnostics)) throw new RefusalError(diagnostics);
  return { written: written.tenants, scenario, source: source ?? null, site: { ...site, diagnostics } };
}

/** The steps that make the plan which `apply` would book now. */
export async function planBesideLeases(written: Scenario, options: ApplyOptions): Promise<Steps<Replanning>> {
  return replan(await proposalOf(written, options), readLedger(await openLedger(options)));
}

/** Why there may be room after all. */
function obstacles(proposal: Proposal, { earlier, scenario }: Replanning): Diagnostic[] {
  const running = earlier
    .filter(isInUse)
    .flatMap((lease) => holdersOf(lease).map(({ pid }) => `pid ${pid} in ${quote(String(lease.name))}`));
  const gpus = proposal.site.gpus.map(({ gpu }) =>
    candidateAt(
      proposal.site,
      scenario.held.filter(({ units }) => units > 0),
      gpu,
    ),
  );
  const stop = `Units that a live program uses are not handed on. To free them, stop ${listed(running, "or")}, and apply again.`;
  return [
    ...(gpus.some(({ held }) => held.length > 0) ? [info("held", heldBy(gpus))] : []),
    ...(running.length > 0 ? [info("in-use", stop)] : []),
  ];
}

function reviewApplication(
  { scenario }: Proposal,
  { earlier }: Replanning,
  { leases }: Ledger,
): Diagnostic[] {
  const together = groupAlike(scenario.tenants, ({ process, name }) => process || [name]).filter(
    ({ length }) => length > 1,
  );
  const sources = earlier.flatMap(({ plan }) => plan?.source ?? []);
  const strays = leases.filter(
    ({ name, uid, plan }) =>
      uid === ownUid() &&
      sources.includes(plan?.source ?? "") &&
      !scenario.tenants.some((tenant) => tenant.name === name),
  );
  const left = `Another file booked some of these names. Its leases ${namesOf(strays.map(({ name }) => ({ name: String(name) })))} stay until you release them.`;
  return [
    ...together.map((tenants) =>
      warning(
        "one-lease-each",
        `${namesOf(tenants)} name one process, but each gets a lease, and a program runs in only one.`,
      ),
    ),
    ...(strays.length > 0 ? [warning("other-plan", left)] : []),
  ];
}

/** A plan says these of its own settings, and a lease has its own word on each. */
const OF_SETTINGS = ["needs-mps", "memory-not-enforced", "percentage-reserves-nothing", "one-split"];

/** @param finish Runs the steps of planning, as with a show of progress. */
export async function applyScenario(
  written: Scenario,
  options: ApplyOptions,
  finish: (steps: Steps<Replanning>) => Replanning | Promise<Replanning>,
): Promise<Application> {
  const proposal = await proposalOf(written, options);
  const place = await openLedger(options);
  // Planning can take seconds, so it is done outside the lock, and again if its slices have gone meanwhile.
  for (;;) {
    const seen = readLedger(place);
    const replanning = await finish(replan(proposal, seen));
    const { plan } = replanning.arrangement;
    if (hasErrors(plan.diagnostics))
      throw new RefusalError([...plan.diagnostics, ...obstacles(proposal, replanning)]);
    const preview = book(proposal, replanning, seen);
    const bookNow = (ledger: Ledger) => {
      const isCurrent =
        JSON.stringify(earlierLeases(proposal, ledger)) === JSON.stringify(replanning.earlier);
      try {
        if (isCurrent) return book(proposal, replanning, ledger);
      } catch (cause) {
        if (!(cause instanceof RefusalError)) throw cause;
      }
      return { ledger, changes: undefined, diagnostics: [] };
    };
    const { ledger, changes, diagnostics } = options.dryRun ? preview : await updateLedger(place, bookNow);
    if (changes === undefined) continue;
    return deepFreeze({
      changes,
      plan,
      ledger: place,
      diagnostics: [
        ...proposal.site.diagnostics,
        ...plan.diagnostics.filter(({ code }) => !OF_SETTINGS.includes(code)),
        ...diagnostics,
        ...reviewApplication(proposal, replanning, ledger),
      ],
    });
  }
}

/**
 * Plans a scenario beside the host's leases, and books each tenant's slices as a lease of its name.
 * @throws RefusalError if the plan cannot be met, and then nothing has changed.
 */
export async function apply(scenario: Scenario, options: ApplyOptions = {}): Promise<Application> {
  const env = v.record(v.string(), v.optional(v.string()));
  const members = { stateDir: v.string(), env, source: v.string(), dryRun: v.boolean() };
  validate(v.partial(v.strictObject(members)), { ...options, env: { ...options.env } });
  return applyScenario(scenario, options, (steps) => complete(steps, {}));
}
