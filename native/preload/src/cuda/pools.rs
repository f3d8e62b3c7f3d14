//! Charges allocations in stream order, by what they add to their pool.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use super::allocations::kind_at;
use super::api::{
    CUDA, Location, Properties, cuCtxGetDevice, cuDeviceGetMemPool, cuStreamGetDevice, cuStreamIsCapturing,
};
use super::card::{self, published};
use super::order::{Use::Works, in_turn, per_thread};
use super::reserves::Reserve;
use super::streams::real::cuStreamSynchronize;
use crate::interpose::hooks;
use crate::memory::charges;
use crate::pointer::{Pointer, ask};
use crate::{Handle, Outcome, lock};

const MANAGED: c_int = 2;

/// The kind and place of each pool that the program asked for by those. Any other is a card's default pool.
static PLACES: Mutex<BTreeMap<Handle, (c_int, Location)>> = Mutex::new(BTreeMap::new());

fn note_place(pool: Pointer<Handle>, kind: c_int, location: Location) -> Outcome {
    lock(&PLACES).insert(pool.get()?, (kind, location));
    Ok(())
}

/// `pool` is the current one of the stream's card by default.
fn allocate(
    address: Pointer<Handle>,
    bytes: usize,
    pool: Option<Handle>,
    stream: Handle,
    make: impl FnOnce() -> Outcome,
) -> Outcome {
    // While a stream is captured, this only adds a node to the graph.
    if card::meters().next().is_none() || ask(|status| cuStreamIsCapturing(stream, status)) != Ok(0) {
        return make();
    }
    let of_stream = ask(|device| cuStreamGetDevice(stream, device)).or_else(|_| ask(cuCtxGetDevice))?;
    let pool = pool.map_or_else(|| ask(|pool| cuDeviceGetMemPool(pool, of_stream)), Ok)?;
    let place = lock(&PLACES).get(&pool).copied();
    let (reserve, device) = match place {
        Some((MANAGED, location)) => (Reserve::ManagedPool(pool), location.device().or(Some(of_stream))),
        Some((_, location)) => (Reserve::Pool(pool), location.device()),
        None => (Reserve::Pool(pool), Some(of_stream)),
    };
    let Some(meter) = device.and_then(|device| card::leased(device)?.meter()) else {
        return make();
    };
    let undo = |()| {
        _ = address
            .get()
            .and_then(|address| real::cuMemFreeAsync(address, stream))
            .and_then(|()| cuStreamSynchronize(stream))
    };
    reserve
        .take(meter, bytes as u64, make, undo)
        .inspect_err(|_| _ = address.set(0))
}

hooks! { CUDA;
    fn cuMemAllocAsync(address: Pointer<Handle>, bytes: usize, stream: Handle) {
        in_turn(stream, Works, |stream| {
            allocate(address, bytes, None, stream, || {
                real::cuMemAllocAsync(address, bytes, stream)
            })
        })
    }

    fn cuMemAllocAsync_ptsz(address: Pointer<Handle>, bytes: usize, stream: Handle) {
        cuMemAllocAsync(address, bytes, per_thread(stream))
    }

    fn cuMemAllocFromPoolAsync(address: Pointer<Handle>, bytes: usize, pool: Handle, stream: Handle) {
        in_turn(stream, Works, |stream| {
            allocate(address, bytes, Some(pool), stream, || {
                real::cuMemAllocFromPoolAsync(address, bytes, pool, stream)
            })
        })
    }

    fn cuMemAllocFromPoolAsync_ptsz(address: Pointer<Handle>, bytes: usize, pool: Handle, stream: Handle) {
        cuMemAllocFromPoolAsync(address, bytes, pool, per_thread(stream))
    }

    /// It also takes the memory of `cuMemAlloc`.
    fn cuMemFreeAsync(address: Handle, stream: Handle) {
        let free = || in_turn(stream, Works, |stream| real::cuMemFreeAsync(address, stream));
        charges::release(kind_at(address), address, free)
    }

    fn cuMemFreeAsync_ptsz(address: Handle, stream: Handle) {
        cuMemFreeAsync(address, per_thread(stream))
    }

    fn cuMemPoolCreate(pool: Pointer<Handle>, properties: Pointer<Properties>) {
        real::cuMemPoolCreate(pool, properties)?;
        note_place(pool, properties.get()?.kind, properties.get()?.location)
    }

    fn cuMemGetDefaultMemPool(pool: Pointer<Handle>, location: Pointer<Location>, kind: c_int) {
        real::cuMemGetDefaultMemPool(pool, location, kind)
            .and_then(|()| note_place(pool, kind, location.get()?))
    }

    fn cuMemGetMemPool(pool: Pointer<Handle>, location: Pointer<Location>, kind: c_int) {
        real::cuMemGetMemPool(pool, location, kind).and_then(|()| note_place(pool, kind, location.get()?))
    }

    fn cuMemPoolDestroy(pool: Handle) {
        card::meters().for_each(|meter| meter.gauge.reserves.remove_pool(pool));
        lock(&PLACES).remove(&pool);
        published(real::cuMemPoolDestroy(pool))
    }

    fn cuMemPoolTrimTo(pool: Handle, kept_bytes: usize) {
        published(real::cuMemPoolTrimTo(pool, kept_bytes))
    }
}
