//! The hooks on NVIDIA's driver. Every runtime and framework reaches it through `cuGetProcAddress`, `dlsym`
//! or a link.

mod allocations;
mod api;
mod card;
mod contexts;
mod gauge;
mod graph_nodes;
mod graphs;
mod green;
mod nvml;
mod order;
mod own_greens;
mod pools;
mod reserves;
mod streams;

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use coremask_drivers::cuda::raw::device_attribute;

use crate::interpose::{Hook, hooks};
use crate::pointer::Pointer;
use crate::settings::CUDA_SLICES;
use crate::{Handle, Outcome, Status, stop};
use api::CUDA;

/// The newest API whose functions were read. A later one may have other forms of them.
const KNOWN_VERSION: c_int = 13050;
/// A form of these that has no hook would let a program out, or spoil the order of its work.
const GUARDED: [&CStr; 13] = [
    c"cuGetProcAddress",
    c"cuCtxCreate",
    c"cuCtxSetCurrent",
    c"cuCtxPushCurrent",
    c"cuDeviceGetDevResource",
    c"cuMemAlloc",
    c"cuMemAllocManaged",
    c"cuMemAllocAsync",
    c"cuMemCreate",
    c"cuStreamCreate",
    c"cuLaunchKernel",
    c"cuLaunchKernelEx",
    c"cuMemcpyAsync",
];

static SAW_INIT: AtomicBool = AtomicBool::new(false);

fn driver_hooks() -> impl Iterator<Item = &'static Hook> {
    [
        HOOKS,
        contexts::HOOKS,
        own_greens::HOOKS,
        graph_nodes::HOOKS,
        allocations::HOOKS,
        pools::HOOKS,
        graphs::HOOKS,
    ]
    .into_iter()
    .flatten()
    .chain(streams::all_hooks())
}

pub fn hooks() -> impl Iterator<Item = &'static Hook> {
    driver_hooks().chain(nvml::HOOKS)
}

extern "C" fn unknown_form() -> Status {
    stop("It calls a form of a CUDA function that is newer than this build of coremask.")
}

/// The driver answers with the address of one of its exports, which tells the form for any version and flags.
fn substitute(name: *const c_char, function: Pointer<Handle>, version: c_int) -> Outcome {
    // SAFETY: The driver has just read the name.
    let is_guarded = || version > KNOWN_VERSION && GUARDED.contains(&unsafe { CStr::from_ptr(name) });
    function.update(
        |found| match driver_hooks().find(|hook| hook.real.address() as Handle == found) {
            _ if found == 0 || CUDA_SLICES.is_empty() => found,
            Some(hook) => (hook.address)() as Handle,
            None if is_guarded() => unknown_form as *const () as Handle,
            None => found,
        },
    )
}

/// The driver calls this from `cuInit` when `CUDA_INJECTION64_PATH` names this library, preloaded or not.
#[unsafe(no_mangle)]
extern "C" fn InitializeInjection() -> c_int {
    if !SAW_INIT.load(Relaxed) && !CUDA_SLICES.is_empty() {
        stop(
            "It reached the CUDA driver past coremask's library. A script that sets LD_PRELOAD must keep what is in it, and a library must not be opened with RTLD_DEEPBIND.",
        );
    }
    1
}

hooks! { CUDA;
    fn cuInit(flags: c_uint) {
        SAW_INIT.store(true, Relaxed);
        real::cuInit(flags).map(|()| _ = card::all())
    }

    fn cuGetProcAddress(name: *const c_char, function: Pointer<Handle>, version: c_int, flags: u64) {
        real::cuGetProcAddress(name, function, version, flags)?;
        substitute(name, function, version)
    }

    fn cuGetProcAddress_v2(
        name: *const c_char,
        function: Pointer<Handle>,
        version: c_int,
        flags: u64,
        found: Handle,
    ) {
        real::cuGetProcAddress_v2(name, function, version, flags, found)?;
        substitute(name, function, version)
    }

    /// Libraries size their grids by the SM count, and a cooperative launch fails if it is too high.
    fn cuDeviceGetAttribute(value: Pointer<c_int>, attribute: c_int, device: c_int) {
        real::cuDeviceGetAttribute(value, attribute, device)?;
        match (attribute == device_attribute::SMS)
            .then(|| card::of(device)?.sms())
            .flatten()
        {
            Some(sms) => value.set(sms.count() as c_int),
            None => Ok(()),
        }
    }
}
