import { PROBE_BYTES, type Probe } from "../../../driver/backend/probe.ts";

import type { CudaDevice } from "../device.ts";

const MOST_THREADS = 1024;

/** In PTX, which every driver compiles for its own GPU. */
export const cudaProbe: Probe = {
  fullUnit: (device) => ({
    blocks: Math.floor((device as CudaDevice).threadsPerSm / MOST_THREADS),
    threads: MOST_THREADS,
  }),
  source: `
.version 7.0
.target sm_70
.address_size 64

.visible .entry spin(.param .u64 reached, .param .u64 nanoseconds)
{
  .reg .pred %isEarly;
  .reg .u32 %sm;
  .reg .u64 %flag, %offset, %duration, %start, %elapsed;

  ld.param.u64 %duration, [nanoseconds];
  mov.u64 %start, %globaltimer;
AGAIN:
  mov.u64 %elapsed, %globaltimer;
  sub.u64 %elapsed, %elapsed, %start;
  setp.lt.u64 %isEarly, %elapsed, %duration;
  @%isEarly bra AGAIN;

  mov.u32 %sm, %smid;
  min.u32 %sm, %sm, ${PROBE_BYTES - 1};
  cvt.u64.u32 %offset, %sm;
  ld.param.u64 %flag, [reached];
  cvta.to.global.u64 %flag, %flag;
  add.u64 %flag, %flag, %offset;
  st.global.u8 [%flag], 1;
  ret;
}
`,
};
