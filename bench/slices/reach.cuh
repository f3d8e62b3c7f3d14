// Finds the SMs that work runs on.
#include <cuda_runtime.h>

constexpr int MOST_SMS = 256, BLOCKS = 4096, THREADS = 256;

__device__ void mark(int *flags) {
  unsigned sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  flags[sm] = 1;
  for (long long end = clock64() + 20000; clock64() < end;) {}
}

extern "C" __global__ void reach(int *flags) { mark(flags); }
