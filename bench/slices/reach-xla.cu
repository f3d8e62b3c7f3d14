// Lets JAX run `reach` on its own stream.
#include "reach.cuh"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;

static ffi::Error launch(cudaStream_t stream, ffi::ResultBuffer<ffi::S32> flags) {
  cudaMemsetAsync(flags->typed_data(), 0, flags->size_bytes(), stream);
  reach<<<BLOCKS, THREADS, 0, stream>>>(flags->typed_data());
  return ffi::Error::Success();
}

XLA_FFI_DEFINE_HANDLER_SYMBOL(reach_xla, launch, ffi::Ffi::Bind().Ctx<ffi::PlatformStream<cudaStream_t>>().Ret<ffi::Buffer<ffi::S32>>());
