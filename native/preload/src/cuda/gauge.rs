//! Measures what this process has of a card. Its allocations do not tell: on an H200, a context takes 518
//! MiB, and one launch of a kernel with a 4 KiB stack takes 792 MiB more. NVML knows the true figure, and
//! gives it in about 30 us.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;

use coremask_drivers::cuda::nvml;
use coremask_drivers::cuda::raw::OUT_OF_MEMORY;

use super::allocations::real::{cuMemAlloc_v2, cuMemFree_v2};
use super::api::outside_capture;
use super::card::{self, Card};
use super::contexts::within;
use super::reserves::Reserves;
use crate::interpose::unhooked;
use crate::memory::Gauge;
use crate::memory::charges::{self, Allocation, Kind};
use crate::pointer::ask;
use crate::{Handle, Outcome, Status, lock, warn};

const WATCH_PERIOD: Duration = Duration::from_millis(200);
/// The driver takes memory from the card in these steps.
pub const PAGE_BYTES: u64 = 2 << 20;
const PROBES: u64 = 4;
/// A larger change of the whole card's use, while a context was made, was partly a neighbour's.
const MOST_CONTEXT_BYTES: u64 = 1 << 30;

pub struct CardGauge {
    nvml: Option<nvml::Card>,
    /// This process, as NVML numbers it.
    pid: OnceLock<Option<u32>>,
    pub reserves: Reserves,
}

fn bytes_of(processes: &[nvml::Process], pid: u32) -> Option<u64> {
    let mut rows = processes.iter().filter(|process| process.pid == pid);
    // A sandbox may give all its processes one number.
    rows.next().filter(|_| rows.next().is_none())?.memory_bytes
}

impl CardGauge {
    pub fn new(uuid: &str) -> Self {
        let nvml = unhooked(|| nvml::Card::open(&["libnvidia-ml.so.1".into()], uuid)).ok();
        Self {
            nvml,
            pid: OnceLock::new(),
            reserves: Reserves::default(),
        }
    }

    fn processes(&self) -> Option<Vec<nvml::Process>> {
        self.nvml.as_ref()?.processes().ok()
    }

    fn measured(&self) -> Option<u64> {
        let pid = (*self.pid.get()?)?;
        bytes_of(&self.processes()?, pid)
    }

    fn used_by_all(&self) -> u64 {
        self.nvml
            .as_ref()
            .and_then(|nvml| nvml.memory().ok())
            .map_or(0, |memory| memory.used)
    }

    /// In a container, NVML may use the host's pids. So this process is the one that grows and shrinks with a
    /// probe.
    fn probe(&self, bytes: u64) -> Option<u32> {
        let before = self.processes()?;
        let address = ask(|address| cuMemAlloc_v2(address, bytes as usize)).ok()?;
        let during = self.processes();
        cuMemFree_v2(address).ok()?;
        let (during, after) = (during?, self.processes()?);
        let follows = |pid: &u32| {
            let rest = bytes_of(&during, *pid).and_then(|used| used.checked_sub(bytes));
            rest.is_some() && [&before, &after].iter().all(|list| bytes_of(list, *pid) == rest)
        };
        let found: Vec<_> = during.iter().map(|process| process.pid).filter(follows).collect();
        found
            .iter()
            .copied()
            .find(|pid| found.len() == 1 || *pid == std::process::id())
    }

    fn identify(&self, context: Handle) {
        self.pid.get_or_init(|| {
            // Workers that start together must not probe alike.
            let bytes = |attempt| PAGE_BYTES * (1 + (u64::from(std::process::id()) + attempt) % PROBES);
            let probes = || Ok((0..PROBES).find_map(|attempt| self.probe(bytes(attempt))));
            let pid = outside_capture(|| within(context, probes)).ok().flatten();
            if pid.is_none() {
                warn("NVML does not show this process's memory, so its cap leaves out what the driver takes for code and stacks.");
            }
            pid
        });
    }
}

impl Gauge for CardGauge {
    const OUT_OF_MEMORY: Status = OUT_OF_MEMORY;

    fn resident(&self, counted: u64) -> u64 {
        let (on_card, managed) = self.reserves.publish();
        managed + self.measured().unwrap_or(counted + on_card)
    }

    fn trim(&self) {
        self.reserves.trim();
    }
}

/// Makes a context if the lease has room for one, going by what the last one took.
pub fn admit_context(
    card: &'static Card,
    make: impl FnOnce() -> Outcome<Handle>,
    destroy: impl FnOnce(Handle) -> Outcome,
) -> Outcome<Handle> {
    let Some(meter) = card.meter() else { return make() };
    let gauge = &meter.gauge;
    let make = || {
        let (own, all) = (gauge.measured().unwrap_or(0), gauge.used_by_all());
        let context = make()?;
        let estimate = gauge.used_by_all().saturating_sub(all).min(MOST_CONTEXT_BYTES);
        gauge.identify(context);
        let measured = gauge.measured().map(|now| now.saturating_sub(own));
        meter.context_bytes.fetch_max(measured.unwrap_or(0), Relaxed);
        Allocation {
            kind: Kind::Context,
            bytes: measured.unwrap_or(estimate),
            owner: context,
        }
        .record(Some(meter), context);
        Ok(context)
    };
    let undo = |context| _ = charges::release(Kind::Context, context, || destroy(context));
    meter.admit(|| meter.context_bytes.load(Relaxed), make, undo)
}

/// Launches take memory too, for stacks and for code that is loaded late. To measure after each would slow
/// every program, so a thread keeps the account up to date.
pub fn watch() {
    static STARTED: Once = Once::new();
    static WATCHED: AtomicU32 = AtomicU32::new(0);
    static IS_EXITING: Mutex<bool> = Mutex::new(false);

    /// Runs before the driver's own exit handlers. A forked child has no such thread to wait for.
    extern "C" fn end() {
        if WATCHED.load(Relaxed) == std::process::id() {
            *lock(&IS_EXITING) = true;
        }
    }

    fn keep_watch() {
        let mut was_over = false;
        loop {
            std::thread::sleep(WATCH_PERIOD);
            let is_exiting = lock(&IS_EXITING);
            if *is_exiting {
                return;
            }
            let excess = card::meters()
                .map(|meter| meter.publish().saturating_sub(meter.cap))
                .max()
                .unwrap_or(0);
            if excess > 0 && was_over {
                static WARNED: Once = Once::new();
                WARNED.call_once(|| warn(format_args!(
                    "the driver has taken the lease {} MiB past its memory cap, for kernels' code or stacks. Allocations fail until it is back under.",
                    excess.div_ceil(1 << 20)
                )));
            }
            was_over = excess > 0;
        }
    }

    STARTED.call_once(|| {
        WATCHED.store(std::process::id(), Relaxed);
        // SAFETY: The sets are plain data. The thread inherits the mask, so it takes none of the program's
        // signals.
        unsafe {
            libc::atexit(end);
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            let _ = std::thread::Builder::new()
                .name("coremask".into())
                .spawn(keep_watch);
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        }
    });
}
