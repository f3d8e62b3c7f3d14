//! Shows the lease's memory to programs that ask NVML, which they may do without ever starting CUDA.

use std::ffi::{CStr, c_uint};

use coremask_drivers::cuda::nvml::Memory;

use super::card::published;
use crate::Handle;
use crate::interpose::{Driver, hooks, imports};
use crate::memory::{View, used_by_lease};
use crate::pointer::Pointer;
use crate::settings::CUDA_SLICES;

static NVML: Driver = Driver::new("libnvidia-ml.so", 13);

const UUID_BYTES: usize = 96;

/// `nvmlMemory_v2_t`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MemoryWithReserve {
    version: c_uint,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

imports! { NVML;
    fn nvmlDeviceGetUUID(device: Handle, text: Pointer<[u8; UUID_BYTES]>, length: c_uint);
}

fn of_lease(device: Handle, card: View) -> Option<Memory> {
    let mut text = [0; UUID_BYTES];
    nvmlDeviceGetUUID(device, Pointer::to(&mut text), UUID_BYTES as c_uint).ok()?;
    let uuid = CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?;
    let cap = CUDA_SLICES.iter().find(|slice| slice.is_on(uuid))?.memory_bytes?;
    published(Ok(())).ok()?;
    let View { total, free } = View::new(cap, used_by_lease(uuid), card);
    Some(Memory {
        total,
        free,
        used: total - free,
    })
}

hooks! { NVML;
    fn nvmlDeviceGetMemoryInfo(device: Handle, memory: Pointer<Memory>) {
        real::nvmlDeviceGetMemoryInfo(device, memory)?;
        memory.update(|card| {
            of_lease(
                device,
                View {
                    total: card.total,
                    free: card.free,
                },
            )
            .unwrap_or(card)
        })
    }

    fn nvmlDeviceGetMemoryInfo_v2(device: Handle, memory: Pointer<MemoryWithReserve>) {
        real::nvmlDeviceGetMemoryInfo_v2(device, memory)?;
        memory.update(|card| {
            match of_lease(
                device,
                View {
                    total: card.total,
                    free: card.free,
                },
            ) {
                Some(Memory { total, free, used }) => MemoryWithReserve {
                    total,
                    reserved: 0,
                    free,
                    used,
                    ..card
                },
                None => card,
            }
        })
    }
}
