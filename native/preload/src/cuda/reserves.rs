//! What the driver holds on a card for pools and graphs. That is what counts, whether or not it has been
//! handed out.

use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::api::{cuDeviceGetGraphMemAttribute, cuMemPoolGetAttribute, outside_capture};
use super::card::{self, CardMeter};
use super::graphs::real::cuDeviceGraphMemTrim;
use super::pools::real::cuMemPoolTrimTo;
use crate::pointer::ask;
use crate::{Handle, Outcome, lock};

const POOL_RESERVED: c_int = 5;
const POOL_USED: c_int = 7;
const GRAPHS_RESERVED: c_int = 2;

/// Spares the programs that have no pool any work after a wait.
static ANY: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
pub enum Reserve {
    Pool(Handle),
    /// NVML does not see managed memory.
    ManagedPool(Handle),
    Graphs(c_int),
}

impl Reserve {
    fn held(self) -> u64 {
        let bytes = ask(|bytes| match self {
            Self::Pool(pool) | Self::ManagedPool(pool) => cuMemPoolGetAttribute(pool, POOL_RESERVED, bytes),
            Self::Graphs(device) => cuDeviceGetGraphMemAttribute(device, GRAPHS_RESERVED, bytes),
        });
        bytes.unwrap_or(0)
    }

    /// The most that can be handed out before it grows. Graphs that run one after another share their memory.
    fn spare(self) -> u64 {
        self.held().saturating_sub(match self {
            Self::Pool(pool) | Self::ManagedPool(pool) => {
                ask(|used| cuMemPoolGetAttribute(pool, POOL_USED, used)).unwrap_or(0)
            }
            Self::Graphs(_) => 0,
        })
    }

    /// Runs a call that takes `bytes` from here. The account is left alone unless the reserve grows.
    pub fn take<T>(
        self,
        meter: &CardMeter,
        bytes: u64,
        make: impl FnOnce() -> Outcome<T>,
        undo: impl FnOnce(T),
    ) -> Outcome<T> {
        meter.gauge.reserves.add(self);
        let least = || bytes.saturating_sub(outside_capture(|| self.spare()));
        let held = || outside_capture(|| self.held());
        if least() > 0 {
            return meter.admit(least, make, undo);
        }
        let (before, made) = (held(), make()?);
        if held() > before {
            meter.keep_if_within(meter.publish(), made, undo)
        } else {
            Ok(made)
        }
    }
}

/// Those of one card.
#[derive(Default)]
pub struct Reserves {
    all: Mutex<Vec<Reserve>>,
    published: AtomicU64,
}

impl Reserves {
    fn add(&self, reserve: Reserve) {
        let mut all = lock(&self.all);
        if !all.contains(&reserve) {
            all.push(reserve);
            ANY.store(true, Relaxed);
        }
    }

    pub fn remove_pool(&self, pool: Handle) {
        lock(&self.all)
            .retain(|reserve| ![Reserve::Pool(pool), Reserve::ManagedPool(pool)].contains(reserve));
    }

    fn held(&self) -> (u64, u64) {
        lock(&self.all)
            .iter()
            .fold((0, 0), |(on_card, managed), reserve| {
                match (reserve, outside_capture(|| reserve.held())) {
                    (Reserve::ManagedPool(_), bytes) => (on_card, managed + bytes),
                    (_, bytes) => (on_card + bytes, managed),
                }
            })
    }

    /// The bytes on the card and the managed ones, for the account.
    pub fn publish(&self) -> (u64, u64) {
        let (on_card, managed) = self.held();
        self.published.store(on_card + managed, Relaxed);
        (on_card, managed)
    }

    pub fn trim(&self) {
        for reserve in lock(&self.all).iter() {
            let _ = outside_capture(|| match *reserve {
                Reserve::Pool(pool) | Reserve::ManagedPool(pool) => cuMemPoolTrimTo(pool, 0),
                Reserve::Graphs(device) => cuDeviceGraphMemTrim(device),
            });
        }
    }
}

/// A pool gives its spare memory back when the program waits for the card.
#[inline]
pub fn after_wait(waited: Outcome) -> Outcome {
    if waited.is_ok() && ANY.load(Relaxed) {
        for meter in card::meters() {
            let (on_card, managed) = meter.gauge.reserves.held();
            if on_card + managed != meter.gauge.reserves.published.load(Relaxed) {
                meter.publish();
            }
        }
    }
    waited
}
