// `peak-memory.js JOB SIZE` does a job once, and prints the most MiB that the process held.
import { peakMebibytes } from "../measure.ts";
import { jobs } from "./jobs.ts";

const [name, size] = process.argv.slice(2);
await jobs.find((job) => job.name === name)?.prepare(Number(size))();
console.log(peakMebibytes());
