import { ascendView } from "./ascend/view.tsx";
import { explainView } from "./explain/view.tsx";
import { adrenoView } from "./opencl/view.tsx";
import { planView } from "./plan/view.tsx";
import { simulateView } from "./simulate/view.tsx";
import type { View } from "./view.ts";

/** In the order of the tabs. The page opens on the first. */
export const VIEWS: readonly [View, ...View[]] = [
  explainView,
  planView,
  simulateView,
  ascendView,
  adrenoView,
];
