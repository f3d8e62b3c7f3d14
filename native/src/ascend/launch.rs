//! Reads the calls that src/vendors/ascend/backend/steps.ts planned. Each is four little-endian words: the action, whether it
//! is on the side stream, the event or the number of blocks, and the number of attribute records that follow.

use super::owned::Owned;
use super::raw::Record;
use crate::device::Argument;
use crate::error::{Error, Result};

pub enum Action {
    Launch { blocks: u32, attributes: Vec<Record> },
    Record { is_join: bool },
    Wait { is_join: bool },
}

pub struct Step {
    pub is_on_side: bool,
    pub action: Action,
}

fn words<const COUNT: usize>(bytes: &mut &[u8]) -> Result<[u32; COUNT]> {
    let taken = bytes
        .split_off(..4 * COUNT)
        .ok_or_else(|| Error::invalid("The launch's steps are cut short."))?;
    let mut words = [0; COUNT];
    for (word, bytes) in words.iter_mut().zip(taken.as_chunks().0) {
        *word = u32::from_le_bytes(*bytes);
    }
    Ok(words)
}

pub fn decode(mut packed: &[u8]) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    while !packed.is_empty() {
        let [action, stream, operand, records] = words(&mut packed)?;
        let attributes = (0..records).map(|_| words(&mut packed)).collect::<Result<_>>()?;
        let action = match action {
            0 => Action::Launch {
                blocks: operand,
                attributes,
            },
            1 => Action::Record {
                is_join: operand != 0,
            },
            2 => Action::Wait {
                is_join: operand != 0,
            },
            _ => return Err(Error::invalid("The launch has an unknown step.")),
        };
        steps.push(Step {
            is_on_side: stream != 0,
            action,
        });
    }
    Ok(steps)
}

/// As the vendor's compiler does: a C struct in which no member is aligned to less than 4 bytes. Raw bytes have no
/// type, so their length stands in for it.
pub fn lay_out(arguments: &[Argument<Owned>]) -> Vec<u8> {
    let mut block = Vec::new();
    let mut append = |bytes: &[u8]| {
        let alignment = if bytes.len().is_multiple_of(8) { 8 } else { 4 };
        block.resize(block.len().next_multiple_of(alignment), 0);
        block.extend_from_slice(bytes);
    };
    for argument in arguments {
        match argument {
            Argument::Buffer(buffer) => append(&buffer.handle.address().to_le_bytes()),
            Argument::Bytes(bytes) => append(bytes),
        }
    }
    // The runtime refuses an empty block.
    block.resize(block.len().max(1).next_multiple_of(8), 0);
    block
}
