// Under WSL, ROCm reaches the GPU through librocdxg. Its hsaKmtSetQueueCUMask checks the arguments, does nothing and
// reports success: https://github.com/ROCm/librocdxg/blob/d69942c22ac4/src/queues.cpp.
import { type Diagnostic, warning } from "../../../base/diagnostic.ts";

export function wslWarning(): Diagnostic {
  const message =
    "Under WSL, ROCm accepts a CU mask and never applies it, so every queue runs on all CUs. Masks need Linux's own amdgpu driver.";
  return warning("wsl-ignores-masks", message);
}
