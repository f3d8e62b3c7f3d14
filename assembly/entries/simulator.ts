// The simulations, which run in instances of their own.
import { PolicyKind } from "../abi/simulate";
import { Status } from "../abi/status";
import { AmdPolicy } from "../amd/policy";
import { AscendPolicy } from "../ascend/policy";
import { CudaPolicy } from "../cuda/policy";
import { readInt } from "../job";
import { AdrenoPolicy } from "../opencl/policy";
import { Engine } from "../simulate/engine";
import { beginSimulation } from "../simulate/jobs";
import { Policy } from "../simulate/policy";

export { reserve, resultBytes, resultPointer } from "../job";
// Only the library calls these.
export {
  requestsBegin as _requestsBegin,
  requestsFinish as _requestsFinish,
  requestsProgress as _requestsProgress,
  requestsStep as _requestsStep,
} from "../requests/service";
export { stepCost as _stepCost } from "../requests/step";
export { simulateFinish, simulateProgress, simulateStep } from "../simulate/jobs";

/** Every vendor's policy. The list is here so that the simulator knows no vendor. Null if the input is bad. */
function readPolicy(engine: Engine): Policy | null {
  const kind = readInt(PolicyKind.Amd, PolicyKind.Adreno);
  if (kind === PolicyKind.Amd) return AmdPolicy.read(engine);
  if (kind === PolicyKind.Cuda) return CudaPolicy.read(engine);
  if (kind === PolicyKind.Ascend) return AscendPolicy.read(engine);
  return AdrenoPolicy.read(engine);
}

export function simulateBegin(): Status {
  return beginSimulation(readPolicy, false);
}

/** The same run, in which every record of the input and the results states its length, and so can grow. */
export function simulateBeginSized(): Status {
  return beginSimulation(readPolicy, true);
}
