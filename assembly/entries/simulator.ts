// The simulations, which run in instances of their own.
export { reserve, resultBytes, resultPointer } from "../job";
// Only the library calls these.
export {
  requestsBegin as _requestsBegin,
  requestsFinish as _requestsFinish,
  requestsProgress as _requestsProgress,
  requestsStep as _requestsStep,
} from "../requests/service";
export { stepCost as _stepCost } from "../requests/step";
export { simulateBegin, simulateFinish, simulateProgress, simulateStep } from "../simulate/jobs";
