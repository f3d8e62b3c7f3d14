//! The memory cap on AMD. Every allocator of HIP and OpenCL gets a card's memory from ROCr, and sizes come
//! from there too, so the hooks are on ROCr. Only managed memory starts on the host, and is charged where HIP
//! makes it.

use std::ffi::{CStr, c_int, c_uint};
use std::sync::OnceLock;

use crate::interpose::{Driver, Hook, hooks, imports};
use crate::memory::charges::{self, Allocation, Kind};
use crate::memory::{Gauge, Meter, View};
use crate::pointer::{Pointer, ask};
use crate::settings::{AMD_SLICES, refuse_card};
use crate::{Handle, Outcome, Status};

static ROCR: Driver = Driver::new("libhsa-runtime64", 0x100B);
static HIP: Driver = Driver::new("libamdhip64", 3);

const OUT_OF_RESOURCES: Status = 0x1008;
const HIP_OUT_OF_MEMORY: Status = 2;
const AGENT_KIND: c_int = 17;
const GPU: u32 = 1;
const AGENT_BDF: c_int = 0xA006;
const AGENT_DOMAIN: c_int = 0xA00F;
const AGENT_AVAILABLE_BYTES: c_int = 0xA015;
const POOL_SEGMENT: c_int = 0;
const GLOBAL: u64 = 0;
const POOL_BYTES: c_int = 2;
const POOL_LARGEST_ALLOCATION: c_int = 16;
const PAGE_BYTES: u64 = 4096;

type Visit = extern "C" fn(Handle, &mut Vec<Handle>) -> Status;

imports! { ROCR;
    fn hsa_iterate_agents(visit: Visit, found: &mut Vec<Handle>);
    fn hsa_amd_agent_iterate_memory_pools(agent: Handle, visit: Visit, found: &mut Vec<Handle>);
}

imports! { HIP;
    fn hipGetDevice(device: Pointer<c_int>);
    fn hipDeviceGetPCIBusId(text: Pointer<[u8; 32]>, length: c_int, device: c_int);
}

pub fn hooks() -> impl Iterator<Item = &'static Hook> {
    HOOKS.iter().chain(managed::HOOKS)
}

struct Counted;

impl Gauge for Counted {
    const OUT_OF_MEMORY: Status = OUT_OF_RESOURCES;
}

const MOST_CARDS: usize = 256;

type CardMeter = (&'static str, Meter<Counted>);

/// By card, in the order of first use.
static METERS: [OnceLock<Box<CardMeter>>; MOST_CARDS] = [const { OnceLock::new() }; MOST_CARDS];

fn meter_of(card: Option<String>) -> Option<&'static Meter<Counted>> {
    let card = card?;
    let cap = AMD_SLICES.iter().find(|slice| slice.is_on(&card))?.memory_bytes?;
    let make = || {
        let name: &str = card.clone().leak();
        Box::new((name, Meter::new(name, cap, Counted)))
    };
    METERS
        .iter()
        .map(|place| &**place.get_or_init(make))
        .find_map(|(name, meter)| (*name == card).then_some(meter))
}

fn all(iterate: impl FnOnce(Visit, &mut Vec<Handle>) -> Outcome) -> Vec<Handle> {
    extern "C" fn collect(handle: Handle, found: &mut Vec<Handle>) -> Status {
        found.push(handle);
        0
    }
    let mut found = Vec::new();
    let _ = iterate(collect, &mut found);
    found
}

/// The PCI address, if the agent is a GPU. Consumer cards have no UUID.
fn card_of(agent: Handle) -> Option<String> {
    let number = |attribute| {
        ask(|value| real::hsa_agent_get_info(agent, attribute, value))
            .ok()
            .map(|value| value as u32)
    };
    number(AGENT_KIND).filter(|kind| *kind == GPU)?;
    let (domain, bdf) = (number(AGENT_DOMAIN)?, number(AGENT_BDF)?);
    Some(format!(
        "{domain:04x}:{:02x}:{:02x}.{}",
        bdf >> 8,
        (bdf >> 3) & 31,
        bdf & 7
    ))
}

fn card_with(pool: Handle) -> Option<String> {
    if AMD_SLICES.is_empty()
        || ask(|value| real::hsa_amd_memory_pool_get_info(pool, POOL_SEGMENT, value)) != Ok(GLOBAL)
    {
        return None;
    }
    let has_pool = |agent: &Handle| {
        all(|visit, found| hsa_amd_agent_iterate_memory_pools(*agent, visit, found)).contains(&pool)
    };
    all(hsa_iterate_agents)
        .into_iter()
        .filter(has_pool)
        .find_map(card_of)
}

fn allocate(
    kind: Kind,
    pool: Handle,
    bytes: usize,
    make: impl FnOnce() -> Outcome<Handle>,
    free: fn(Handle) -> Outcome,
) -> Outcome {
    let Some(card) = card_with(pool) else {
        return make().map(drop);
    };
    if !AMD_SLICES.iter().any(|slice| slice.is_on(&card)) {
        refuse_card(&card, &AMD_SLICES);
    }
    let bytes = (bytes as u64)
        .checked_next_multiple_of(PAGE_BYTES)
        .unwrap_or(u64::MAX);
    Allocation {
        kind,
        bytes,
        owner: 0,
    }
    .make(meter_of(Some(card)), make, free)
    .map(drop)
}

fn published(freed: Outcome) -> Outcome {
    METERS
        .iter()
        .filter_map(OnceLock::get)
        .for_each(|entry| _ = entry.1.publish());
    freed
}

hooks! { ROCR;
    fn hsa_amd_memory_pool_allocate(pool: Handle, bytes: usize, flags: u32, address: Pointer<Handle>) {
        let make =
            || real::hsa_amd_memory_pool_allocate(pool, bytes, flags, address).and_then(|()| address.get());
        allocate(Kind::Plain, pool, bytes, make, real::hsa_amd_memory_pool_free)
    }

    fn hsa_amd_memory_pool_free(address: Handle) {
        published(charges::release(Kind::Plain, address, || {
            real::hsa_amd_memory_pool_free(address)
        }))
    }

    /// A region is a pool under its older name.
    fn hsa_memory_allocate(region: Handle, bytes: usize, address: Pointer<Handle>) {
        let make = || real::hsa_memory_allocate(region, bytes, address).and_then(|()| address.get());
        allocate(Kind::Plain, region, bytes, make, real::hsa_memory_free)
    }

    fn hsa_memory_free(address: Handle) {
        published(charges::release(Kind::Plain, address, || {
            real::hsa_memory_free(address)
        }))
    }

    fn hsa_amd_vmem_handle_create(
        pool: Handle,
        bytes: usize,
        kind: c_int,
        flags: u64,
        physical: Pointer<Handle>,
    ) {
        let make = || {
            real::hsa_amd_vmem_handle_create(pool, bytes, kind, flags, physical).and_then(|()| physical.get())
        };
        allocate(
            Kind::Physical,
            pool,
            bytes,
            make,
            real::hsa_amd_vmem_handle_release,
        )
    }

    fn hsa_amd_vmem_handle_release(physical: Handle) {
        published(charges::release(Kind::Physical, physical, || {
            real::hsa_amd_vmem_handle_release(physical)
        }))
    }

    fn hsa_amd_vmem_map(start: Handle, bytes: usize, offset: usize, physical: Handle, flags: u64) {
        real::hsa_amd_vmem_map(start, bytes, offset, physical, flags).map(|()| charges::map(physical, start))
    }

    fn hsa_amd_vmem_unmap(start: Handle, bytes: usize) {
        published(charges::unmap(start, bytes, || {
            real::hsa_amd_vmem_unmap(start, bytes)
        }))
    }

    fn hsa_amd_vmem_retain_alloc_handle(physical: Pointer<Handle>, address: Handle) {
        real::hsa_amd_vmem_retain_alloc_handle(physical, address)?;
        physical.get().map(|physical| charges::retain(address, physical))
    }

    /// Only sizes are read or written here, and those have 64 bits.
    fn hsa_amd_memory_pool_get_info(pool: Handle, attribute: c_int, value: Pointer<u64>) {
        real::hsa_amd_memory_pool_get_info(pool, attribute, value)?;
        let is_size = matches!(attribute, POOL_BYTES | POOL_LARGEST_ALLOCATION);
        match is_size.then(|| meter_of(card_with(pool))).flatten() {
            Some(meter) => value.update(|bytes| bytes.min(meter.cap)),
            None => Ok(()),
        }
    }

    fn hsa_agent_get_info(agent: Handle, attribute: c_int, value: Pointer<u64>) {
        real::hsa_agent_get_info(agent, attribute, value)?;
        match (attribute == AGENT_AVAILABLE_BYTES)
            .then(|| meter_of(card_of(agent)))
            .flatten()
        {
            Some(meter) => value.update(|free| {
                meter
                    .view(View {
                        total: meter.cap,
                        free,
                    })
                    .free
            }),
            None => Ok(()),
        }
    }
}

mod managed {
    use super::*;

    /// HIP leaves out the address's function, by which a card's partitions differ.
    fn current_meter() -> Option<&'static Meter<Counted>> {
        let address = ask(|text| hipDeviceGetPCIBusId(text, 32, ask(hipGetDevice)?)).ok()?;
        let address = CStr::from_bytes_until_nul(&address).ok()?.to_str().ok()?;
        let (bus, _) = address.split_once('.')?;
        let partition = AMD_SLICES.iter().find(|slice| slice.card.starts_with(bus));
        meter_of(Some(address.into())).or_else(|| meter_of(Some(partition?.card.clone())))
    }

    hooks! { HIP;
        fn hipMallocManaged(address: Pointer<Handle>, bytes: usize, flags: c_uint) {
            let make = || real::hipMallocManaged(address, bytes, flags).and_then(|()| address.get());
            let made = Allocation {
                kind: Kind::Managed,
                bytes: bytes as u64,
                owner: 0,
            }
            .make(current_meter(), make, real::hipFree);
            made.map(drop).map_err(|status| {
                if status == OUT_OF_RESOURCES {
                    HIP_OUT_OF_MEMORY
                } else {
                    status
                }
            })
        }

        fn hipFree(address: Handle) {
            if !charges::is_managed(address) {
                return real::hipFree(address);
            }
            published(charges::release(Kind::Managed, address, || {
                real::hipFree(address)
            }))
        }
    }
}
