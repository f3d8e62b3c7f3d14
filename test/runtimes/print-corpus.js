import * as library from "coremask";
import { createWorker } from "coremask/worker";
import { runCorpus, runCorpusIn } from "./corpus.js";

console.log(JSON.stringify([await runCorpus(library), await runCorpusIn(createWorker())]));
