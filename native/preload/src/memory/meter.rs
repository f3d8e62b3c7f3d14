//! What one process uses of one card, and whether the lease has room for more.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::View;
use super::account::{Figures, Record, is_member};
use crate::{Outcome, Status, lock};

/// What a vendor knows beyond the sizes that the program asked for.
pub trait Gauge: Sync {
    const OUT_OF_MEMORY: Status;

    /// The process's memory on the card, given the sum of its allocations.
    fn resident(&self, counted: u64) -> u64 {
        counted
    }

    /// Gives back what the driver keeps for later allocations.
    fn trim(&self) {}
}

/// The sums of the live charges.
#[derive(Default)]
pub struct Counts {
    pub resident: AtomicU64,
    /// Managed memory counts in full, since it moves to the card with no call that could be refused.
    pub managed: AtomicU64,
}

#[derive(Clone, Copy, Default)]
struct Reading {
    own: u64,
    /// With `own`, and with what other processes are about to allocate.
    lease: u64,
    is_granted: bool,
}

pub struct Meter<G> {
    pub cap: u64,
    pub gauge: G,
    pub counts: Counts,
    /// The most that a context has taken in any process of the lease.
    pub context_bytes: AtomicU64,
    record: Record,
    /// Bytes that were granted to calls which have not returned.
    pending: Mutex<u64>,
}

impl<G: Gauge> Meter<G> {
    pub fn new(card: &'static str, cap: u64, gauge: G) -> Self {
        let (counts, context_bytes, pending) = Default::default();
        let meter = Self {
            cap,
            gauge,
            counts,
            context_bytes,
            record: Record::claim(card),
            pending,
        };
        meter.publish();
        meter
    }

    /// Brings the account up to date, ends one grant, and makes another if there is room.
    fn settle(&self, ended: u64, wanted: u64) -> Reading {
        // The driver does not serve a forked child, and the record is the parent's.
        if !is_member() {
            return Reading::default();
        }
        let mut pending = lock(&self.pending);
        *pending -= ended;
        let own = self.gauge.resident(self.counts.resident.load(Relaxed)) + self.counts.managed.load(Relaxed);
        let mut is_granted = false;
        let others = self.record.update(|others| {
            is_granted = wanted
                <= self
                    .cap
                    .saturating_sub(others.used.saturating_add(own + *pending));
            *pending += if is_granted { wanted } else { 0 };
            Figures {
                used: own + *pending,
                context: self
                    .context_bytes
                    .fetch_max(others.context, Relaxed)
                    .max(others.context),
            }
        });
        Reading {
            own,
            lease: others.used.saturating_add(own),
            is_granted,
        }
    }

    /// Returns what the whole lease uses.
    pub fn publish(&self) -> u64 {
        self.settle(0, 0).lease
    }

    pub fn view(&self, card: View) -> View {
        View::new(self.cap, self.publish(), card)
    }

    /// Runs `make` if the lease has room for `least` more bytes, and takes it back if it then took more than
    /// there was. No lock is held meanwhile, since the driver may wait for the card.
    pub fn admit<T>(
        &self,
        least: impl Fn() -> u64,
        make: impl FnOnce() -> Outcome<T>,
        undo: impl FnOnce(T),
    ) -> Outcome<T> {
        let request = || {
            let bytes = least();
            Some((bytes, self.settle(0, bytes))).filter(|(_, reading)| reading.is_granted)
        };
        let retry = || {
            self.gauge.trim();
            request()
        };
        let (granted, before) = request().or_else(retry).ok_or(G::OUT_OF_MEMORY)?;
        let made = make();
        let after = self.settle(granted, 0);
        if after.own > before.own {
            self.keep_if_within(after.lease, made?, undo)
        } else {
            made
        }
    }

    /// For memory that the driver has already taken. `used` is the lease's.
    pub fn keep_if_within<T>(&self, used: u64, made: T, undo: impl FnOnce(T)) -> Outcome<T> {
        if used <= self.cap {
            return Ok(made);
        }
        undo(made);
        self.gauge.trim();
        self.publish();
        Err(G::OUT_OF_MEMORY)
    }
}
