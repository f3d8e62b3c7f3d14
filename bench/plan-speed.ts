import { plan, type Scenario, type Tenant } from "coremask";
import { cpuMilliseconds, interleave, printTable, runNode } from "./measure.ts";
import { randomShares } from "./workloads.ts";

const TENANTS = 64;
const GPUS = 8;
const NODE_ALONE = "const { user, system } = process.cpuUsage(); console.log((user + system) / 1000)";

function scenarioOf(ask: (index: number) => Omit<Tenant, "name">): Scenario {
  const tenants = Array.from({ length: TENANTS }, (_, index) => ({ name: `t${index}`, ...ask(index) }));
  return { device: "mi300x", gpus: GPUS, tenants };
}

function scenarios(): Record<string, Scenario> {
  const [loose, full] = [randomShares(GPUS, TENANTS / GPUS, 0.8), randomShares(GPUS, TENANTS / GPUS, 1)];
  return {
    "equal shares, 100 % full": scenarioOf(() => ({ share: "1/8" })),
    "random shares, 80 % full": scenarioOf((index) => ({ share: loose[index] })),
    "random shares, 100 % full": scenarioOf((index) => ({ share: full[index] })),
    "shares, units, spans, memory and rest": scenarioOf(
      (index) =>
        [{ share: "10%", memory: "20GiB" }, { units: 24 }, { share: "5%", gpus: 2 }, { share: "rest" }][
          index % 4
        ] ?? {},
    ),
  };
}

/** The first call in a process, which also compiles the core. */
function firstCall(scenario: Scenario): number {
  const program = `import { plan } from "coremask";
    const start = process.cpuUsage();
    plan(${JSON.stringify(scenario)});
    const { user, system } = process.cpuUsage(start);
    console.log((user + system) / 1000);`;
  return Number(runNode("--input-type=module", "-e", program));
}

export function planSpeed(): void {
  const rows = Object.entries(scenarios()).map(([name, scenario]) => {
    if (plan(scenario).tenants.length !== TENANTS) throw new Error(`"${name}" did not plan.`);
    const times = interleave(15, [
      () => firstCall(scenario),
      () => cpuMilliseconds(() => plan(scenario)),
      () => Number(runNode("-e", NODE_ALONE)),
    ]);
    return [name, ...times.map((time) => time.toFixed(1))];
  });
  printTable(
    [`${TENANTS} tenants over ${GPUS} MI300X`, "First call, ms", "Later calls, ms", "Node's own start, ms"],
    rows,
  );
}
