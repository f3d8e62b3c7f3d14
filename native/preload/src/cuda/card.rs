//! The cards that the program sees, each with what the lease has of it.

use std::ffi::c_int;
use std::sync::OnceLock;

use super::api::{cuCtxGetDevice, cuDeviceGetCount, cuDeviceGetUuid_v2};
use super::gauge::{self, CardGauge};
use super::green::Primary;
use crate::memory::Meter;
use crate::pointer::ask;
use crate::settings::{CUDA_SLICES, Slice, Sms, refuse_card};
use crate::{Outcome, stop};

pub type CardMeter = Meter<CardGauge>;

pub struct Card {
    pub device: c_int,
    /// Its UUID, with `GPU-` or `MIG-` before it.
    name: &'static str,
    pub slice: Option<&'static Slice>,
    pub primary: Primary,
    meter: OnceLock<CardMeter>,
}

static CARDS: OnceLock<Vec<Card>> = OnceLock::new();

/// With a percentage, the driver lets a green context's kernels spread over as many SMs as that allows.
fn refuse_other_limits() {
    for variable in ["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "CUDA_MPS_SM_PARTITION"] {
        if let Some(value) = std::env::var_os(variable).filter(|value| !value.is_empty() && value != "100") {
            stop(format!(
                "{variable} is {value:?}, which would let its kernels leave the lease's SMs. Unset it."
            ));
        }
    }
}

fn find(device: c_int) -> Card {
    let bytes = ask(|uuid| cuDeviceGetUuid_v2(uuid, device)).unwrap_or_else(|status| {
        stop(format!(
            "The driver gives no UUID for card {device} (status {status}). That needs CUDA 11.4."
        ))
    });
    let hex = bytes.map(|byte| format!("{byte:02x}"));
    let uuid = [0..4, 4..6, 6..8, 8..10, 10..16]
        .map(|part| hex[part].concat())
        .join("-");
    let slice = CUDA_SLICES
        .iter()
        .find(|slice| slice.card.get(4..) == Some(&uuid) || slice.is_for_any());
    if slice.is_some_and(|slice| slice.sms.is_some()) {
        refuse_other_limits();
    }
    Card {
        device,
        name: match slice {
            Some(slice) if !slice.is_for_any() => &slice.card,
            _ => format!("GPU-{uuid}").leak(),
        },
        slice,
        primary: Primary::default(),
        meter: OnceLock::new(),
    }
}

/// Empty before `cuInit`, and outside a lease.
#[inline]
pub fn all() -> &'static [Card] {
    if let Some(cards) = CARDS.get() {
        return cards;
    }
    let count = if CUDA_SLICES.is_empty() {
        Ok(0)
    } else {
        ask(cuDeviceGetCount)
    };
    count.map_or(&[], |count| CARDS.get_or_init(|| (0..count).map(find).collect()))
}

pub fn of(device: c_int) -> Option<&'static Card> {
    all().get(usize::try_from(device).ok()?)
}

/// The card on which the program is about to work, which must be the lease's.
pub fn leased(device: c_int) -> Option<&'static Card> {
    of(device).inspect(|card| {
        if card.slice.is_none() {
            refuse_card(card.name, &CUDA_SLICES);
        }
    })
}

pub fn current_meter() -> Option<&'static CardMeter> {
    of(ask(cuCtxGetDevice).ok()?)?.meter()
}

/// Those of the cards that the program has used.
pub fn meters() -> impl Iterator<Item = &'static CardMeter> {
    CARDS
        .get()
        .into_iter()
        .flatten()
        .filter_map(|card| card.meter.get())
}

/// Tells the lease's other processes what a call has given back.
pub fn published(freed: Outcome) -> Outcome {
    meters().for_each(|meter| _ = meter.publish());
    freed
}

impl Card {
    pub fn sms(&self) -> Option<&'static Sms> {
        self.slice?.sms.as_ref()
    }

    pub fn meter(&self) -> Option<&CardMeter> {
        self.slice?.memory_bytes.map(|cap| {
            self.meter.get_or_init(|| {
                gauge::watch();
                Meter::new(self.name, cap, CardGauge::new(self.name))
            })
        })
    }
}

/// For a call that takes an amount of memory which only the driver knows.
pub fn admit<T>(
    meter: Option<&CardMeter>,
    make: impl FnOnce() -> Outcome<T>,
    undo: impl FnOnce(T),
) -> Outcome<T> {
    match meter {
        Some(meter) => meter.admit(|| 0, make, undo),
        None => make(),
    }
}
