import type { Launcher } from "../../driver/launcher.ts";
import type { Device } from "../../model/device.ts";
import { amdLauncher } from "../../vendors/amd/launcher.ts";
import { ascendLauncher } from "../../vendors/ascend/launcher.ts";
import { cudaLauncher } from "../../vendors/cuda/launcher.ts";
import { openclLauncher } from "../../vendors/opencl/launcher.ts";

export const launchers: Readonly<Record<string, Launcher>> = {
  amd: amdLauncher,
  cuda: cudaLauncher,
  ascend: ascendLauncher,
  opencl: openclLauncher,
};

export const launcherOf = ({ vendor }: Device): Launcher => launchers[vendor] as Launcher;
