// Settings under which AMD's runtimes crash as they start. The backends are then unavailable, and the process lives.
import { CoremaskError } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import { scanDeviceList, VisibleFinding } from "../core/variables.ts";
import { analyse } from "../explain/analysis.ts";
import { amdExplainer } from "../explain/explainer.ts";
import { inspectHsaCuMask } from "../rules/hsa-cu-mask.ts";
import { GLOBAL_CU_MASK, HSA_CU_MASK, ROCR_DEVICES } from "../variables.ts";
import { type HsaFacts, situationOf } from "./host.ts";

type Environment = Readonly<Record<string, string | undefined>>;

const crash = (variable: string, runtime: string, cause: string) =>
  new CoremaskError(
    "backend-unavailable",
    `${variable} ${cause}, which crashes ${runtime} as it starts. "coremask explain" says more.`,
  );

/** How far ROCr reads depends on the GPUs, which are not known yet. So each set is tried alone, on two extremes. */
export function checkRocrStart({ [HSA_CU_MASK]: text = "", [ROCR_DEVICES]: list = "" }: Environment): void {
  const hosts = [
    { gpus: 1, cus: 1 },
    { gpus: 256, cus: 1024 },
  ];
  if (text.split(";").some((set) => hosts.some((host) => inspectHsaCuMask(set, host).crashes)))
    throw crash(HSA_CU_MASK, "ROCr", "has an empty item in a list");
  // Debian's ROCr aborts here. Others fail with a status that does not say why.
  const scan = scanDeviceList(list, Array(limits.devices).fill(undefined), "rocr");
  if (scan?.findings.some(({ kind }) => kind === VisibleFinding.EmptyToken))
    throw crash(ROCR_DEVICES, "ROCr", "has an empty entry");
}

/** @param listAgents Starts only the ROCr under HIP. */
export function checkHipStart(environment: Environment, listAgents: () => readonly HsaFacts[]): void {
  checkRocrStart(environment);
  if (environment[GLOBAL_CU_MASK] === undefined) return;
  const [first] = listAgents();
  if (first === undefined) return;
  const settings = amdExplainer.settings.flatMap((name) => {
    const value = environment[name];
    return value === undefined || name === ROCR_DEVICES ? [] : [[name, value] as const];
  });
  if (
    analyse(situationOf(first.rocr, Object.fromEntries(settings))).gpus.some(
      ({ hipQueue }) => hipQueue === null,
    )
  )
    throw crash(GLOBAL_CU_MASK, "HIP", "has a length that one of the GPUs cannot take");
}
