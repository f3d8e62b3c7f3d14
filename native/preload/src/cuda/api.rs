//! The driver's functions that hooks call for ends of their own.

use std::ffi::{c_int, c_uint};

use coremask_drivers::cuda::raw::Resource;

use crate::interpose::{Driver, imports};
use crate::pointer::Pointer;
use crate::{Handle, Status};

pub const NOT_SUPPORTED: Status = 801;

pub static CUDA: Driver = Driver::new("libcuda.so", NOT_SUPPORTED);

/// `CUmemLocation`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Location {
    kind: c_int,
    id: c_int,
}

impl Location {
    pub fn device(self) -> Option<c_int> {
        (self.kind == 1).then_some(self.id)
    }
}

/// How both `CUmemAllocationProp` and `CUmemPoolProps` start.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Properties {
    pub kind: c_int,
    handle_kinds: c_int,
    pub location: Location,
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct AllocationNode {
    pub properties: Properties,
    rest: [u64; 11],
    pub bytes: u64,
    pub address: Handle,
}

const _: () = assert!(size_of::<AllocationNode>() == 120);

imports! { CUDA;
    fn cuDeviceGetCount(count: Pointer<c_int>);
    fn cuDeviceGetUuid_v2(uuid: Pointer<[u8; 16]>, device: c_int);
    fn cuDevicePrimaryCtxGetState(device: c_int, flags: Pointer<c_uint>, is_active: Pointer<c_int>);
    fn cuCtxGetDevice(device: Pointer<c_int>);
    fn cuCtxGetLimit(value: Pointer<usize>, limit: c_int);
    fn cuCtxSetFlags(flags: c_uint);
    fn cuCtxFromGreenCtx(context: Pointer<Handle>, green: Handle);
    fn cuGreenCtxGetDevResource(green: Handle, resource: Pointer<Resource>, kind: c_int);
    fn cuStreamGetDevice(stream: Handle, device: Pointer<c_int>);
    fn cuStreamIsCapturing(stream: Handle, status: Pointer<c_int>);
    fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint);
    fn cuEventCreate(event: Pointer<Handle>, flags: c_uint);
    fn cuEventRecord(event: Handle, stream: Handle);
    fn cuEventDestroy_v2(event: Handle);
    fn cuThreadExchangeStreamCaptureMode(mode: Pointer<c_int>);
    fn cuDeviceGetMemPool(pool: Pointer<Handle>, device: c_int);
    fn cuMemPoolGetAttribute(pool: Handle, attribute: c_int, value: Pointer<u64>);
    fn cuDeviceGetGraphMemAttribute(device: c_int, attribute: c_int, value: Pointer<u64>);
    fn cuGraphGetNodes(graph: Handle, nodes: *mut Handle, count: Pointer<usize>);
    fn cuGraphNodeGetType(node: Handle, kind: Pointer<c_int>);
    fn cuGraphChildGraphNodeGetGraph(node: Handle, graph: Pointer<Handle>);
    fn cuGraphMemAllocNodeGetParams(node: Handle, parameters: Pointer<AllocationNode>);
    fn cuGraphMemFreeNodeGetParams(node: Handle, address: Pointer<Handle>);
}

/// Runs calls of this library's own so that they cannot spoil a graph that the program is capturing.
pub fn outside_capture<T>(calls: impl FnOnce() -> T) -> T {
    const RELAXED: c_int = 2;
    let mut mode = RELAXED;
    let _ = cuThreadExchangeStreamCaptureMode(Pointer::to(&mut mode));
    let result = calls();
    let _ = cuThreadExchangeStreamCaptureMode(Pointer::to(&mut mode));
    result
}
