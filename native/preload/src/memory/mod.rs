//! The memory cap, for any vendor: `account` is shared by a lease's processes, `meter` is one process's part
//! of it, and `charges` remembers what each allocation cost.

mod account;
pub mod charges;
mod meter;

pub use account::{CARD_BYTES, used_by_lease};
pub use meter::{Gauge, Meter};

/// What a program is told of a card.
pub struct View {
    pub total: u64,
    pub free: u64,
}

impl View {
    pub fn new(cap: u64, used: u64, card: Self) -> Self {
        Self {
            total: cap.min(card.total),
            free: cap.saturating_sub(used).min(card.free),
        }
    }
}
