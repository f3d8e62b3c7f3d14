//! The part of the CUDA driver API that is used. cudarc is not, because it panics on a missing library or symbol,
//! cannot be given a path, and fixes the driver's version at compile time.

use std::ffi::{c_char, c_int, c_uint, c_void};

use crate::library::c_functions;

pub type Status = c_int;
/// Any of the driver's opaque pointers. 0 is none.
pub type Handle = usize;
pub type Address = u64;

pub const SUCCESS: Status = 0;
pub const INVALID_VALUE: Status = 1;
pub const OUT_OF_MEMORY: Status = 2;
pub const NOT_READY: Status = 600;

pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const GREEN_CTX_DEFAULT_STREAM: c_uint = 1;
pub const RESOURCE_TYPE_SM: c_int = 1;
pub const JIT_ERROR_LOG_BUFFER: c_int = 5;
pub const JIT_ERROR_LOG_BUFFER_SIZE_BYTES: c_int = 6;

pub mod device_attribute {
    pub const SMS: i32 = 16;
    pub const PCI_BUS: i32 = 33;
    pub const PCI_DEVICE: i32 = 34;
    pub const THREADS_PER_SM: i32 = 39;
    pub const PCI_DOMAIN: i32 = 50;
    pub const CAPABILITY_MAJOR: i32 = 75;
    pub const CAPABILITY_MINOR: i32 = 76;
    pub const SHARED_BYTES_PER_SM: i32 = 81;
    pub const SHARED_BYTES_PER_BLOCK_OPT_IN: i32 = 97;
    pub const BLOCKS_PER_SM: i32 = 106;
    pub const MPS_ENABLED: i32 = 133;
}

pub mod function_attribute {
    pub const MOST_THREADS: i32 = 0;
    pub const STATIC_SHARED_BYTES: i32 = 1;
    pub const REGISTERS: i32 = 4;
    pub const MOST_DYNAMIC_SHARED_BYTES: i32 = 8;
}

/// `CUdevResource`. Only the driver writes it.
#[repr(C, align(8))]
#[derive(Clone, Copy, Default)]
pub struct Resource {
    pub kind: c_int,
    private: [u32; 23],
    pub sms: u32,
    /// This and `alignment` are filled in from CUDA 13.0 on.
    pub min_partition: u32,
    pub alignment: u32,
    rest: [u32; 9],
}

const _: () = assert!(size_of::<Resource>() == 144 && std::mem::offset_of!(Resource, sms) == 96);

c_functions! {
    pub struct Functions {
        required {
            cuInit(c_uint) -> Status;
            cuDriverGetVersion(*mut c_int) -> Status;
            cuGetErrorName(Status, *mut *const c_char) -> Status;
            cuGetErrorString(Status, *mut *const c_char) -> Status;
            cuDeviceGetCount(*mut c_int) -> Status;
            cuDeviceGet(*mut c_int, c_int) -> Status;
            cuDeviceGetName(*mut c_char, c_int, c_int) -> Status;
            cuDeviceGetUuid(*mut [u8; 16], c_int) -> Status;
            cuDeviceGetAttribute(*mut c_int, c_int, c_int) -> Status;
            cuDeviceTotalMem_v2(*mut usize, c_int) -> Status;
            cuDevicePrimaryCtxRetain(*mut Handle, c_int) -> Status;
            cuDevicePrimaryCtxRelease_v2(c_int) -> Status;
            cuCtxGetCurrent(*mut Handle) -> Status;
            cuCtxSetCurrent(Handle) -> Status;
            cuCtxGetStreamPriorityRange(*mut c_int, *mut c_int) -> Status;
            cuStreamCreateWithPriority(*mut Handle, c_uint, c_int) -> Status;
            cuStreamGetPriority(Handle, *mut c_int) -> Status;
            cuStreamQuery(Handle) -> Status;
            cuStreamSynchronize(Handle) -> Status;
            cuStreamDestroy_v2(Handle) -> Status;
            cuMemAlloc_v2(*mut Address, usize) -> Status;
            cuMemFree_v2(Address) -> Status;
            cuMemHostAlloc(*mut *mut c_void, usize, c_uint) -> Status;
            cuMemFreeHost(*mut c_void) -> Status;
            cuMemcpyHtoDAsync_v2(Address, *const c_void, usize, Handle) -> Status;
            cuMemcpyDtoHAsync_v2(*mut c_void, Address, usize, Handle) -> Status;
            cuMemcpyDtoDAsync_v2(Address, Address, usize, Handle) -> Status;
            cuModuleLoadDataEx(*mut Handle, *const c_void, c_uint, *mut c_int, *mut *mut c_void) -> Status;
            cuModuleUnload(Handle) -> Status;
            cuModuleGetFunction(*mut Handle, Handle, *const c_char) -> Status;
            cuFuncGetAttribute(*mut c_int, c_int, Handle) -> Status;
            cuFuncSetAttribute(Handle, c_int, c_int) -> Status;
            cuLaunchKernel(
                Handle, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Handle,
                *const *const c_void, *mut *mut c_void,
            ) -> Status;
            cuEventCreate(*mut Handle, c_uint) -> Status;
            cuEventRecord(Handle, Handle) -> Status;
            cuEventQuery(Handle) -> Status;
            cuEventSynchronize(Handle) -> Status;
            cuEventElapsedTime(*mut f32, Handle, Handle) -> Status;
            cuEventDestroy_v2(Handle) -> Status;
        }
        // All came with CUDA 12.4, but for `cuDeviceGetUuid_v2` in 11.4 and `cuGreenCtxStreamCreate` in 12.5.
        optional {
            cuDeviceGetUuid_v2(*mut [u8; 16], c_int) -> Status;
            cuFuncGetParamInfo(Handle, usize, *mut usize, *mut usize) -> Status;
            cuDeviceGetDevResource(c_int, *mut Resource, c_int) -> Status;
            cuDevSmResourceSplitByCount(
                *mut Resource, *mut c_uint, *const Resource, *mut Resource, c_uint, c_uint,
            ) -> Status;
            cuDevResourceGenerateDesc(*mut Handle, *mut Resource, c_uint) -> Status;
            cuGreenCtxCreate(*mut Handle, Handle, c_int, c_uint) -> Status;
            cuGreenCtxGetDevResource(Handle, *mut Resource, c_int) -> Status;
            cuGreenCtxStreamCreate(*mut Handle, Handle, c_uint, c_int) -> Status;
            cuGreenCtxDestroy(Handle) -> Status;
            cuCtxFromGreenCtx(*mut Handle, Handle) -> Status;
        }
    }
}
