// The simulations, which run in instances of their own.
import { PolicyKind } from "../abi/simulate";
import { Status } from "../abi/status";
import { AmdPolicy } from "../amd/policy";
import { AscendPolicy } from "../ascend/policy";
import { CudaPolicy } from "../cuda/policy";
import { inputIsValid, readInt } from "../job";
import { AdrenoPolicy } from "../opencl/policy";
import { Engine } from "../simulate/engine";
import { openSimulation, readSimulation } from "../simulate/jobs";
import { Policy } from "../simulate/policy";

export { reserve, resultBytes, resultPointer } from "../job";
export { stepCost as _stepCost, stepResume as _stepResume } from "../requests/costing";
// Only the library calls these.
export {
  requestsBegin as _requestsBegin,
  requestsProgress as _requestsProgress,
  requestsStep as _requestsStep,
  requestsSummary as _requestsSummary,
} from "../requests/jobs";
export {
  simulateFinish,
  simulateProgress,
  simulateStep,
} from "../simulate/jobs";

/** Every vendor's policy. The list is here so that the simulator knows no vendor. Null if the input is bad. */
function readPolicy(engine: Engine): Policy | null {
  const kind = readInt(PolicyKind.Amd, PolicyKind.Adreno);
  if (kind === PolicyKind.Amd) return AmdPolicy.read(engine);
  if (kind === PolicyKind.Cuda) return CudaPolicy.read(engine);
  if (kind === PolicyKind.Ascend) return AscendPolicy.read(engine);
  return AdrenoPolicy.read(engine);
}

function begin(isSized: bool): Status {
  openSimulation(isSized);
  return readSimulation(i32.MAX_VALUE, readPolicy) === Status.Ok ? Status.Running : Status.BadArgument;
}

export function simulateBegin(): Status {
  return begin(false);
}

/** The same run, in which every record of the input and the results states its length, and so can grow. */
export function simulateBeginSized(): Status {
  return begin(true);
}

/** With `_simulateRead` until that is no longer `Running`, this does the work of `simulateBegin` in short calls. */
export function _simulateOpen(): Status {
  openSimulation(false);
  return inputIsValid() ? Status.Running : Status.BadArgument;
}

export function _simulateRead(budget: i32): Status {
  return readSimulation(budget, readPolicy);
}
