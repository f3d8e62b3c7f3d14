/** `gfx`, the major version in decimal, then the minor version and the stepping as a hex digit each. */
export const GFX_NAME = /^gfx[1-9]\d?[0-9a-f]{2}$/;

/** CUs are paired into WGPs from gfx10 on. */
export function hasWgps(gfx: string): boolean {
  return Number(gfx.slice("gfx".length, -2)) >= 10;
}

/** The MI300 and MI350 series, whose every die has four shader engines. */
export function hasFourEngineDies(gfx: string | undefined): boolean {
  return gfx !== undefined && /^gfx9[45].$/.test(gfx);
}

/** The name for KFD's `gfx_target_version`: 90010 is `gfx90a`. Undefined if the number is no version. */
export function gfxOfVersion(version: number): string | undefined {
  const [minor, stepping] = [Math.floor(version / 100) % 100, version % 100];
  const name = `gfx${Math.floor(version / 10000)}${minor.toString(16)}${stepping.toString(16)}`;
  return minor < 16 && stepping < 16 && GFX_NAME.test(name) ? name : undefined;
}

/** The graphics of Ryzen processors, which LLVM's AMDGPU guide lists as APUs. An MI300A is no such thing. */
export const isIntegrated = (gfx = ""): boolean => /^gfx(?:90[29c]|1013|103[3567]|1103|115.)$/.test(gfx);
