// Apart from the registry, so that a worker's client need not load the vendors in order to revive their errors.
import { OpenClError } from "./opencl/rules/status.ts";

export const vendorErrors = [OpenClError];
