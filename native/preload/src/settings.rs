//! Reads the variables that `src/driver/preload.ts` writes.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use coremask_drivers::cuda::split::{Parts, Request, Shape};

use crate::stop;

pub static CUDA_SLICES: LazyLock<Vec<Slice>> = LazyLock::new(|| slices_in("COREMASK_CUDA_SLICES"));
pub static AMD_SLICES: LazyLock<Vec<Slice>> = LazyLock::new(|| slices_in("COREMASK_AMD_SLICES"));
pub static WERE_READ: AtomicBool = AtomicBool::new(false);
pub const ACCOUNT: &str = "COREMASK_ACCOUNT";

/// What the lease has of one card.
pub struct Slice {
    /// A UUID on NVIDIA, a PCI address on AMD, or `any` for each card that the program sees.
    pub card: String,
    pub sms: Option<Sms>,
    pub memory_bytes: Option<u64>,
}

impl Slice {
    pub fn is_for_any(&self) -> bool {
        self.card == "any"
    }

    pub fn is_on(&self, card: &str) -> bool {
        self.card == card || self.is_for_any()
    }
}

pub struct Sms {
    pub request: Request,
    /// What the split must give for `parts` to be the SMs that the lease booked.
    pub shape: Shape,
    pub parts: Parts,
}

impl Sms {
    pub fn count(&self) -> u32 {
        self.parts.groups.len() as u32 * self.shape.group_size
            + u32::from(self.parts.remainder) * self.shape.remainder
    }
}

fn numbers<const COUNT: usize>(text: &str) -> Option<[u32; COUNT]> {
    let numbers: Option<Vec<_>> = text
        .split(':')
        .map(|number| number.parse::<u16>().ok().map(u32::from))
        .collect();
    numbers?.try_into().ok()
}

fn sms_of(split: &str, shape: &str, parts: &str) -> Option<Sms> {
    let ([min_count, flags], [count, group_size, remainder]) = (numbers(split)?, numbers(shape)?);
    let (rest, indexes): (Vec<_>, Vec<_>) = parts.split(':').partition(|part| *part == "remainder");
    let groups: Vec<usize> = indexes
        .iter()
        .map(|index| index.parse().ok())
        .collect::<Option<_>>()?;
    let are_parts = groups.is_sorted_by(|a, b| a < b) && groups.iter().all(|group| *group < count as usize);
    (are_parts && (rest.is_empty() || remainder > 0)).then_some(Sms {
        request: Request { min_count, flags },
        shape: Shape {
            groups: count as usize,
            group_size,
            remainder,
        },
        parts: Parts {
            groups,
            remainder: !rest.is_empty(),
        },
    })
}

fn slice_of(text: &str) -> Result<Slice, String> {
    const NAMES: [&str; 5] = ["card", "split", "shape", "groups", "memory"];
    let mut values = [None; NAMES.len()];
    for field in text.split(',') {
        let (name, value) = field.split_once('=').unwrap_or_default();
        let at = NAMES
            .iter()
            .position(|known| *known == name)
            .filter(|at| values[*at].is_none());
        values[at.ok_or(format!("\"{field}\" is unknown or repeated"))?] = Some(value);
    }
    let [card, split, shape, groups, memory] = values;
    let sms = match (split, shape, groups) {
        (None, None, None) => None,
        (Some(split), Some(shape), Some(groups)) => Some(
            sms_of(split, shape, groups).ok_or("groups must be rising parts of the split and its shape")?,
        ),
        _ => return Err("split, shape and groups go together".into()),
    };
    Ok(Slice {
        card: card
            .filter(|card| (1..=crate::memory::CARD_BYTES).contains(&card.len()))
            .ok_or("it names no card")?
            .into(),
        sms,
        memory_bytes: memory
            .map(str::parse)
            .transpose()
            .map_err(|_| "memory must be a number of bytes")?,
    })
}

fn slices_in(variable: &str) -> Vec<Slice> {
    WERE_READ.store(true, Relaxed);
    let text = std::env::var_os(variable).unwrap_or_default();
    let read =
        |slice| slice_of(slice).unwrap_or_else(|fault| stop(format!("{variable} has \"{slice}\": {fault}.")));
    text.to_string_lossy().split_terminator(';').map(read).collect()
}

/// Stops a program that reaches for a card outside its lease.
pub fn refuse_card(card: &str, slices: &[Slice]) -> ! {
    let leased: Vec<_> = slices.iter().map(|slice| slice.card.as_str()).collect();
    stop(format!(
        "It uses the card {card}, but the lease is on {}. Leave the variables that choose its cards as the lease set them.",
        leased.join(" and ")
    ))
}
