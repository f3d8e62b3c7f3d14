// The script of a web worker.
import { CoremaskError } from "../base/errors.ts";
import { pauseByMessage, webWorkerScope } from "./platform.ts";
import { serve } from "./service.ts";

const endpoint = webWorkerScope();
if (endpoint === undefined) {
  const message =
    "This script runs in a web worker. For Node, use worker-thread.node.js, or bundle with the condition node.";
  throw new CoremaskError("bad-usage", message);
}

serve(endpoint, { pause: pauseByMessage });
