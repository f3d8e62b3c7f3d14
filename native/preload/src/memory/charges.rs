//! The allocations of this process, by the handle or address that frees each.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::{Gauge, Meter};
use crate::{Handle, Outcome, lock};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Plain,
    Managed,
    Array,
    Mipmap,
    Context,
    /// Memory with no address. It lasts until its handles are released and its mappings are gone.
    Physical,
    Mapping,
}

/// Counts until it is dropped.
struct Charge {
    sum: &'static AtomicU64,
    bytes: u64,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.sum.fetch_sub(self.bytes, Relaxed);
    }
}

#[derive(Clone)]
struct Entry {
    /// None on a card with no cap.
    _charge: Option<Arc<Charge>>,
    /// The context whose end frees it, or 0.
    owner: Handle,
}

type Key = (Kind, Handle);

/// A key has several entries when a handle was retained.
static ENTRIES: Mutex<BTreeMap<Key, Vec<Entry>>> = Mutex::new(BTreeMap::new());

fn insert(key: Key, entry: Entry) {
    lock(&ENTRIES).entry(key).or_default().push(entry);
}

#[derive(Clone, Copy)]
pub struct Allocation {
    pub kind: Kind,
    pub bytes: u64,
    pub owner: Handle,
}

impl Allocation {
    pub fn record<G>(self, meter: Option<&'static Meter<G>>, handle: Handle) {
        let Self { kind, bytes, owner } = self;
        let charge = meter.map(|Meter { counts, .. }| {
            let sum = if kind == Kind::Managed {
                &counts.managed
            } else {
                &counts.resident
            };
            sum.fetch_add(bytes, Relaxed);
            Arc::new(Charge { sum, bytes })
        });
        insert(
            (kind, handle),
            Entry {
                _charge: charge,
                owner,
            },
        );
    }

    /// Runs `make` if it fits under the cap. `free` is the driver's way to undo it.
    pub fn make<G: Gauge>(
        self,
        meter: Option<&'static Meter<G>>,
        make: impl FnOnce() -> Outcome<Handle>,
        free: impl FnOnce(Handle) -> Outcome,
    ) -> Outcome<Handle> {
        let make = || make().inspect(|handle| self.record(meter, *handle));
        let undo = |handle| _ = release(self.kind, handle, || free(handle));
        match meter {
            Some(meter) => meter.admit(|| self.bytes, make, undo),
            None => make(),
        }
    }
}

/// The entries leave before the driver frees them, because another thread may be given the same address at
/// once.
fn release_all(kind: Kind, handles: Range<Handle>, free: impl FnOnce() -> Outcome) -> Outcome {
    let mut entries = lock(&ENTRIES);
    let range = entries.range_mut((kind, handles.start)..(kind, handles.end));
    let taken: Vec<_> = range
        .filter_map(|(key, entries)| Some((*key, entries.pop()?, entries.is_empty())))
        .collect();
    for (key, ..) in taken.iter().filter(|(.., is_last)| *is_last) {
        entries.remove(key);
    }
    drop(entries);
    free().inspect_err(|_| taken.into_iter().for_each(|(key, entry, _)| insert(key, entry)))
}

pub fn release(kind: Kind, handle: Handle, free: impl FnOnce() -> Outcome) -> Outcome {
    release_all(kind, handle..handle.saturating_add(1), free)
}

pub fn unmap(start: Handle, bytes: usize, free: impl FnOnce() -> Outcome) -> Outcome {
    release_all(Kind::Mapping, start..start.saturating_add(bytes), free)
}

pub fn map(physical: Handle, start: Handle) {
    let entry = lock(&ENTRIES)
        .get(&(Kind::Physical, physical))
        .and_then(|entries| entries.last().cloned());
    // Imported memory is its maker's, but its mapping must not be taken for the one before it.
    insert(
        (Kind::Mapping, start),
        entry.unwrap_or(Entry {
            _charge: None,
            owner: 0,
        }),
    );
}

/// The program got one more handle to the memory that is mapped at this address.
pub fn retain(address: Handle, physical: Handle) {
    let entry = lock(&ENTRIES)
        .range((Kind::Mapping, 0)..=(Kind::Mapping, address))
        .next_back()
        .and_then(|(_, entries)| entries.last().cloned());
    if let Some(entry) = entry {
        insert((Kind::Physical, physical), entry);
    }
}

pub fn is_managed(address: Handle) -> bool {
    lock(&ENTRIES).contains_key(&(Kind::Managed, address))
}

pub fn owned_by(context: Handle) -> Vec<Key> {
    let entries = lock(&ENTRIES);
    let owned = entries
        .iter()
        .filter(|(_, entries)| entries.iter().any(|entry| entry.owner == context));
    owned.map(|(key, _)| *key).collect()
}
