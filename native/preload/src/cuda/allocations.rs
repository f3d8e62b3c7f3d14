//! Charges the calls that take a card's memory at once, and reports the cap as the card's size.

use std::ffi::{c_int, c_uint};

use super::api::{CUDA, Properties, cuCtxGetLimit};
use super::card::{self, current_meter, published};
use super::contexts::real::cuCtxGetCurrent;
use super::gauge::PAGE_BYTES;
use crate::interpose::hooks;
use crate::memory::View;
use crate::memory::charges::{self, Allocation, Kind};
use crate::pointer::{Pointer, ask};
use crate::{Handle, Outcome};

const ROW_ALIGNMENT: usize = 512;
/// Sparse arrays, and those with deferred mapping, get their memory from `cuMemCreate`.
const ARRAY_IS_UNBACKED: c_uint = 0x40 | 0x80;

/// `CUDA_ARRAY_DESCRIPTOR`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Flat {
    extent: [usize; 2],
    element: [c_uint; 2],
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Solid {
    extent: [usize; 3],
    element: [c_uint; 2],
    flags: c_uint,
}

/// The least that an array takes. What its padding and smaller levels add is measured afterwards.
fn array_bytes(extent: &[usize], [format, channels]: [c_uint; 2]) -> usize {
    let bits = channels as usize
        * match format {
            0x01 | 0x08 | 0xc0..=0xc2 | 0xc6..=0xc8 => 8,
            0x02 | 0x09 | 0x10 | 0xc3..=0xc5 | 0xc9..=0xcb => 16,
            0x03 | 0x0a | 0x20 => 32,
            _ => 1, // compressed, or video
        };
    extent
        .iter()
        .fold(bits, |bits, side| bits.saturating_mul(*side.max(&1)))
        / 8
}

fn solid_bytes(shape: Pointer<Solid>) -> Outcome<usize> {
    let Solid {
        extent,
        element,
        flags,
    } = shape.get()?;
    Ok(if flags & ARRAY_IS_UNBACKED == 0 {
        array_bytes(&extent, element)
    } else {
        0
    })
}

fn free(kind: Kind, handle: Handle) -> Outcome {
    match kind {
        Kind::Plain | Kind::Managed => real::cuMemFree_v2(handle),
        Kind::Array => real::cuArrayDestroy(handle),
        Kind::Mipmap => real::cuMipmappedArrayDestroy(handle),
        Kind::Physical => real::cuMemRelease(handle),
        Kind::Context | Kind::Mapping => Ok(()),
    }
}

fn release(kind: Kind, handle: Handle) -> Outcome {
    charges::release(kind, handle, || free(kind, handle))
}

pub fn kind_at(address: Handle) -> Kind {
    if charges::is_managed(address) {
        Kind::Managed
    } else {
        Kind::Plain
    }
}

pub fn free_owned_by(context: Handle) {
    charges::owned_by(context)
        .into_iter()
        .for_each(|(kind, handle)| _ = release(kind, handle));
}

/// The driver has freed them, with their context.
pub fn forget_owned_by(context: Handle) {
    for (kind, handle) in charges::owned_by(context).into_iter().filter(|_| context != 0) {
        let _ = charges::release(kind, handle, || Ok(()));
    }
}

/// In the current context. Small allocations share a page, and larger ones take whole pages.
fn allocate(kind: Kind, bytes: usize, out: Pointer<Handle>, make: impl FnOnce() -> Outcome) -> Outcome {
    let step = if bytes as u64 > PAGE_BYTES / 2 {
        PAGE_BYTES
    } else {
        ROW_ALIGNMENT as u64
    };
    let bytes = (bytes as u64).checked_next_multiple_of(step).unwrap_or(u64::MAX);
    let allocation = Allocation {
        kind,
        bytes,
        owner: ask(cuCtxGetCurrent)?,
    };
    let made = allocation.make(
        current_meter(),
        || make().and_then(|()| out.get()),
        |handle| free(kind, handle),
    );
    made.map(drop).inspect_err(|_| _ = out.set(0))
}

fn load(module: Pointer<Handle>, load: impl FnOnce() -> Outcome) -> Outcome {
    card::admit(current_meter(), load, |()| {
        _ = module.get().and_then(real::cuModuleUnload)
    })
}

hooks! { CUDA;
    fn cuDeviceTotalMem_v2(total: Pointer<u64>, device: c_int) {
        real::cuDeviceTotalMem_v2(total, device)?;
        let cap = card::of(device).and_then(|card| card.slice?.memory_bytes);
        total.update(|total| total.min(cap.unwrap_or(total)))
    }

    /// The driver lets either pointer be null.
    fn cuMemGetInfo_v2(free: Pointer<u64>, total: Pointer<u64>) {
        let Some(meter) = current_meter() else {
            return real::cuMemGetInfo_v2(free, total);
        };
        let mut card = View { total: 0, free: 0 };
        real::cuMemGetInfo_v2(Pointer::to(&mut card.free), Pointer::to(&mut card.total))?;
        let view = meter.view(card);
        let _ = (
            free.set(view.free / PAGE_BYTES * PAGE_BYTES),
            total.set(view.total),
        );
        Ok(())
    }

    fn cuMemAlloc_v2(address: Pointer<Handle>, bytes: usize) {
        allocate(Kind::Plain, bytes, address, || {
            real::cuMemAlloc_v2(address, bytes)
        })
    }

    fn cuMemAllocPitch_v2(
        address: Pointer<Handle>,
        pitch: Handle,
        width: usize,
        height: usize,
        element: c_uint,
    ) {
        let bytes = width
            .div_ceil(ROW_ALIGNMENT)
            .saturating_mul(ROW_ALIGNMENT)
            .saturating_mul(height);
        allocate(Kind::Plain, bytes, address, || {
            real::cuMemAllocPitch_v2(address, pitch, width, height, element)
        })
    }

    fn cuMemAllocManaged(address: Pointer<Handle>, bytes: usize, flags: c_uint) {
        allocate(Kind::Managed, bytes, address, || {
            real::cuMemAllocManaged(address, bytes, flags)
        })
    }

    fn cuArrayCreate_v2(array: Pointer<Handle>, shape: Pointer<Flat>) {
        let Flat { extent, element } = shape.get()?;
        allocate(Kind::Array, array_bytes(&extent, element), array, || {
            real::cuArrayCreate_v2(array, shape)
        })
    }

    fn cuArray3DCreate_v2(array: Pointer<Handle>, shape: Pointer<Solid>) {
        allocate(Kind::Array, solid_bytes(shape)?, array, || {
            real::cuArray3DCreate_v2(array, shape)
        })
    }

    fn cuMipmappedArrayCreate(array: Pointer<Handle>, shape: Pointer<Solid>, levels: c_uint) {
        allocate(Kind::Mipmap, solid_bytes(shape)?, array, || {
            real::cuMipmappedArrayCreate(array, shape, levels)
        })
    }

    fn cuMemFree_v2(address: Handle) {
        published(release(kind_at(address), address))
    }
    fn cuArrayDestroy(array: Handle) {
        published(release(Kind::Array, array))
    }
    fn cuMipmappedArrayDestroy(array: Handle) {
        published(release(Kind::Mipmap, array))
    }

    fn cuMemCreate(physical: Pointer<Handle>, bytes: usize, properties: Pointer<Properties>, flags: u64) {
        let meter = properties
            .get()?
            .location
            .device()
            .and_then(|device| card::leased(device)?.meter());
        let make = || real::cuMemCreate(physical, bytes, properties, flags).and_then(|()| physical.get());
        Allocation {
            kind: Kind::Physical,
            bytes: bytes as u64,
            owner: 0,
        }
        .make(meter, make, real::cuMemRelease)
        .map(drop)
    }

    fn cuMemRelease(physical: Handle) {
        published(release(Kind::Physical, physical))
    }

    fn cuMemMap(start: Handle, bytes: usize, offset: usize, physical: Handle, flags: u64) {
        real::cuMemMap(start, bytes, offset, physical, flags).map(|()| charges::map(physical, start))
    }

    fn cuMemUnmap(start: Handle, bytes: usize) {
        published(charges::unmap(start, bytes, || real::cuMemUnmap(start, bytes)))
    }

    fn cuMemRetainAllocationHandle(physical: Pointer<Handle>, address: Handle) {
        real::cuMemRetainAllocationHandle(physical, address)?;
        physical.get().map(|physical| charges::retain(address, physical))
    }

    /// A larger stack or heap is taken at once, for every thread that the card can hold.
    fn cuCtxSetLimit(limit: c_int, value: usize) {
        let before = ask(|before| cuCtxGetLimit(before, limit));
        let undo = |()| _ = before.and_then(|before| real::cuCtxSetLimit(limit, before));
        card::admit(current_meter(), || real::cuCtxSetLimit(limit, value), undo)
    }

    fn cuModuleLoad(module: Pointer<Handle>, path: Handle) {
        load(module, || real::cuModuleLoad(module, path))
    }
    fn cuModuleLoadData(module: Pointer<Handle>, image: Handle) {
        load(module, || real::cuModuleLoadData(module, image))
    }
    fn cuModuleLoadFatBinary(module: Pointer<Handle>, image: Handle) {
        load(module, || real::cuModuleLoadFatBinary(module, image))
    }

    fn cuModuleLoadDataEx(
        module: Pointer<Handle>,
        image: Handle,
        count: c_uint,
        options: Handle,
        values: Handle,
    ) {
        load(module, || {
            real::cuModuleLoadDataEx(module, image, count, options, values)
        })
    }

    fn cuModuleUnload(module: Handle) {
        published(real::cuModuleUnload(module))
    }
}
