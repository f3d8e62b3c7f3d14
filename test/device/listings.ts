// Made-up listings in the layout of KFD and rocminfo.

const lines = (fields: object, separator: (key: string) => string) =>
  Object.entries(fields)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${separator(key)}${value}\n`)
    .join("");

/** An MI300X, unless changed. */
export const kfdGpu = (changes = {}) =>
  lines(
    {
      cpu_cores_count: 0,
      simd_count: 1216,
      mem_banks_count: 1,
      simd_id_base: 2147487744,
      max_waves_per_simd: 8,
      lds_size_in_kb: 64,
      wave_front_size: 64,
      array_count: 32,
      simd_arrays_per_engine: 1,
      cu_per_simd_array: 10,
      simd_per_cu: 4,
      gfx_target_version: 90402,
      vendor_id: 4098,
      device_id: 0x74a1,
      location_id: 0xc10a,
      domain: 1,
      drm_render_minor: 128,
      local_mem_size: 0,
      unique_id: 0xfedcba9876543211n,
      num_xcc: 8,
      max_engine_clk_ccompute: 3000,
      ...changes,
    },
    (key) => `${key} `,
  );

export const kfdCpu = () =>
  "cpu_cores_count 24\nsimd_count 0\nsimd_id_base 0\nmax_engine_clk_ccompute 3000\n";

/** Changes that make `kfdGpu` an RX 6900 XT. */
export const KFD_NAVI21 = {
  simd_count: 160,
  simd_per_cu: 2,
  array_count: 8,
  simd_arrays_per_engine: 2,
  wave_front_size: 32,
  max_waves_per_simd: 16,
  gfx_target_version: 100300,
  device_id: 0x73bf,
  num_xcc: 1,
};

const fields = (values: object) => lines(values, (key) => `  ${`${key}:`.padEnd(25)}`);

export const otherAgent = (type: string) =>
  fields({ Name: "Some processor", "Device Type": type, "Compute Unit": 48, "Shader Engines": 0 });

/** An MI300X, unless changed. */
export const gpuAgent = (changes = {}) =>
  `${fields({
    Name: "gfx942",
    Uuid: "GPU-00000000000000a1",
    "Marketing Name": "AMD Instinct MI300X",
    "Device Type": "GPU",
    "Chip ID": "29857(0x74a1)",
    "Compute Unit": 304,
    "SIMDs per CU": 4,
    "Shader Engines": 32,
    "Shader Arrs. per Eng.": 1,
    "Wavefront Size": "64(0x40)",
    "Max Waves Per CU": "32(0x20)",
    ...changes,
  })}  Pool Info:
    Pool 1
      Segment:                 GLOBAL; FLAGS: COARSE GRAINED
      Size:                    1048576(0x100000) KB
    Pool 2
      Segment:                 GROUP
      Size:                    64(0x40) KB
  ISA Info:
    ISA 1
      Name:                    amdgcn-amd-amdhsa--gfx000
`;

/** Changes that make `gpuAgent` an RX 6900 XT that does not tell its name. */
export const AGENT_NAVI21 = {
  Name: "gfx1030",
  Uuid: "GPU-XX",
  "Marketing Name": "AMD Radeon Graphics",
  "Chip ID": "29631(0x73bf)",
  "Compute Unit": 80,
  "SIMDs per CU": 2,
  "Shader Engines": 4,
  "Shader Arrs. per Eng.": 2,
  "Wavefront Size": "32(0x20)",
};

export const rocminfo = (...agents: string[]) =>
  `ROCk module is loaded\n==========\nHSA Agents\n==========\n${agents
    .map((agent, index) => `*******\nAgent ${index + 1}\n*******\n${agent}`)
    .join("")}*** Done ***\n`;
