/** Where Android's vendors keep the driver: Adreno and most others, then Mali, then PowerVR. */
const ANDROID_FILES = ["libOpenCL.so", "egl/libGLES_mali.so", "libPVROCL.so"];
const ANDROID_ROOTS = ["/vendor", "/system/vendor", "/system"];

/** Names and paths to try in turn. */
export function openclLibraries(platform: string = process.platform, arch: string = process.arch): string[] {
  if (platform === "win32") return ["OpenCL.dll"];
  if (platform === "darwin") return ["/System/Library/Frameworks/OpenCL.framework/OpenCL"];
  if (platform !== "android") return ["libOpenCL.so.1", "libOpenCL.so"];
  const folder = arch.endsWith("64") ? "lib64" : "lib";
  const paths = ANDROID_FILES.flatMap((file) => ANDROID_ROOTS.map((root) => `${root}/${folder}/${file}`));
  return ["libOpenCL.so", ...paths];
}
