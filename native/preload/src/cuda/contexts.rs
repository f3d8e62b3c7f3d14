//! Keeps a green context current wherever the program means to have a whole card. Streams, graphs and
//! launches take their SMs from the current context, wherever they are made. The program goes on seeing its
//! primary context, because CUDA's runtime learns that handle by a private way and compares it.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::atomic::Ordering::Acquire;

use super::allocations::forget_owned_by;
use super::api::{CUDA, NOT_SUPPORTED, cuCtxGetDevice, cuCtxSetFlags};
use super::card::{self, published};
use super::gauge::admit_context;
use super::green::{self, Role};
use super::order::{Use, in_turn, per_thread};
use crate::interpose::hooks;
use crate::pointer::{Pointer, ask};
use crate::{Handle, Outcome, Status, stop};

const UNSUPPORTED_AFFINITY: Status = 224;

thread_local! {
    /// The card whose primary context was current here when it was reset. Without a stand-in, it would still
    /// be.
    static RESET: Cell<Option<c_int>> = const { Cell::new(None) };
}

pub fn within<T>(context: Handle, work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let before = ask(real::cuCtxGetCurrent)?;
    if before == context {
        return work();
    }
    real::cuCtxSetCurrent(context)?;
    let result = work();
    real::cuCtxSetCurrent(before).and(result)
}

/// The context that the driver gets when the program names this one.
pub fn confined(context: Handle) -> Outcome<Handle> {
    let cards = card::all();
    let card = match cards
        .iter()
        .find(|card| card.primary.context.load(Acquire) == context)
    {
        _ if context == 0 || cards.is_empty() => None,
        Some(card) => Some(card),
        None if green::find(|green| green.context == context).is_some() => None,
        None => card::leased(within(context, || ask(cuCtxGetDevice))?),
    };
    let Some((card, sms)) = card.and_then(|card| Some((card, card.sms()?))) else {
        return Ok(context);
    };
    let stand_in = green::stand_in(card, sms)?;
    if card.primary.context.load(Acquire) != context {
        stop("It made a CUDA context in a way that coremask does not know.");
    }
    Ok(stand_in)
}

/// The context that the program is told of.
#[inline]
fn shown(context: Handle) -> Handle {
    let card = card::all()
        .iter()
        .find(|card| context != 0 && card.primary.stand_in.load(Acquire) == context);
    card.map_or(context, |card| card.primary.context.load(Acquire))
}

fn create(
    out: Pointer<Handle>,
    flags: c_uint,
    device: c_int,
    extras: Outcome,
    make: impl FnOnce() -> Outcome,
) -> Outcome {
    let Some(card) = card::leased(device) else {
        return make();
    };
    let Some(sms) = card.sms() else {
        return admit_context(card, || make().and_then(|()| out.get()), real::cuCtxDestroy_v2).map(drop);
    };
    extras.and(out.set(0))?;
    let context = green::create(card, sms, Role::Created)?;
    real::cuCtxPushCurrent_v2(context)?;
    if flags != 0 {
        // They only choose how the host waits, and some cannot be changed on a live context.
        let _ = cuCtxSetFlags(flags);
    }
    out.set(context)
}

fn destroy(context: Handle, destroy: fn(Handle) -> Outcome) -> Outcome {
    published(
        match green::find(|green| green.context == context && green.role == Role::Created) {
            Some(green) => green::destroy(green),
            None => destroy(context).map(|()| forget_owned_by(context)),
        },
    )
}

fn after_release(device: c_int, released: Outcome) -> Outcome {
    if let Some(card) = card::of(device).filter(|_| !green::is_active(device)) {
        forget_owned_by(card.primary.context.load(Acquire));
    }
    published(released)
}

fn reset(device: c_int, reset: fn(c_int) -> Outcome) -> Outcome {
    let Some(card) = card::of(device) else {
        return reset(device);
    };
    let has = |role| green::find(|green| green.device == device && green.role == role).is_some();
    // The driver refuses, and nothing must be lost.
    if has(Role::Own) {
        return reset(device);
    }
    let stand_in = card.primary.stand_in.load(Acquire);
    if stand_in != 0 && ask(real::cuCtxGetCurrent) == Ok(stand_in) {
        RESET.set(Some(device));
    }
    green::retire_stand_in(card)?;
    // Contexts that the program created outlive a reset, and their stand-ins need the primary context.
    after_release(device, if has(Role::Created) { Ok(()) } else { reset(device) })
}

/// `CUctxCreateParams`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Extras {
    affinities: Handle,
    affinity_count: c_int,
    graphics: Handle,
}

fn no_affinity(count: c_int) -> Outcome {
    if count > 0 {
        Err(UNSUPPORTED_AFFINITY)
    } else {
        Ok(())
    }
}

hooks! { CUDA;
    fn cuCtxSetCurrent(context: Handle) {
        real::cuCtxSetCurrent(confined(context)?)
    }
    fn cuCtxPushCurrent(context: Handle) {
        real::cuCtxPushCurrent(confined(context)?)
    }
    fn cuCtxPushCurrent_v2(context: Handle) {
        real::cuCtxPushCurrent_v2(confined(context)?)
    }
    fn cuCtxPopCurrent(context: Pointer<Handle>) {
        real::cuCtxPopCurrent(context).map(|()| _ = context.update(shown))
    }
    fn cuCtxPopCurrent_v2(context: Pointer<Handle>) {
        real::cuCtxPopCurrent_v2(context).map(|()| _ = context.update(shown))
    }

    fn cuCtxGetCurrent(context: Pointer<Handle>) {
        real::cuCtxGetCurrent(context)?;
        let current = context.get()?;
        match card::all()
            .iter()
            .find(|card| current != 0 && card.primary.retired.load(Acquire) == current)
        {
            Some(card) => {
                let primary = card.primary.context.load(Acquire);
                cuCtxSetCurrent(primary).and_then(|()| context.set(primary))
            }
            None => context.set(shown(current)),
        }
    }

    fn cuStreamGetCtx(stream: Handle, context: Pointer<Handle>) {
        in_turn(stream, Use::Asks, |stream| real::cuStreamGetCtx(stream, context))
            .and_then(|()| context.update(shown))
    }

    fn cuStreamGetCtx_ptsz(stream: Handle, context: Pointer<Handle>) {
        cuStreamGetCtx(per_thread(stream), context)
    }

    fn cuDevicePrimaryCtxRetain(context: Pointer<Handle>, device: c_int) {
        let Some(card) = card::leased(device) else {
            return real::cuDevicePrimaryCtxRetain(context, device);
        };
        context.set(0)?;
        context.set(green::retain_primary(card)?)?;
        if RESET.get() == Some(device) && RESET.take().is_some() && ask(real::cuCtxGetCurrent) == Ok(0) {
            cuCtxSetCurrent(context.get()?)?;
        }
        Ok(())
    }

    fn cuDevicePrimaryCtxRelease(device: c_int) {
        after_release(device, real::cuDevicePrimaryCtxRelease(device))
    }
    fn cuDevicePrimaryCtxRelease_v2(device: c_int) {
        after_release(device, real::cuDevicePrimaryCtxRelease_v2(device))
    }
    fn cuDevicePrimaryCtxReset(device: c_int) {
        reset(device, real::cuDevicePrimaryCtxReset)
    }
    fn cuDevicePrimaryCtxReset_v2(device: c_int) {
        reset(device, real::cuDevicePrimaryCtxReset_v2)
    }

    fn cuCtxCreate(context: Pointer<Handle>, flags: c_uint, device: c_int) {
        create(context, flags, device, Ok(()), || {
            real::cuCtxCreate(context, flags, device)
        })
    }

    fn cuCtxCreate_v2(context: Pointer<Handle>, flags: c_uint, device: c_int) {
        create(context, flags, device, Ok(()), || {
            real::cuCtxCreate_v2(context, flags, device)
        })
    }

    fn cuCtxCreate_v3(
        context: Pointer<Handle>,
        affinities: Handle,
        count: c_int,
        flags: c_uint,
        device: c_int,
    ) {
        create(context, flags, device, no_affinity(count), || {
            real::cuCtxCreate_v3(context, affinities, count, flags, device)
        })
    }

    fn cuCtxCreate_v4(context: Pointer<Handle>, extras: Pointer<Extras>, flags: c_uint, device: c_int) {
        let possible = match extras.get() {
            Ok(Extras { graphics: 1.., .. }) => Err(NOT_SUPPORTED),
            Ok(Extras {
                affinities: 1..,
                affinity_count,
                ..
            }) => no_affinity(affinity_count),
            _ => Ok(()),
        };
        create(context, flags, device, possible, || {
            real::cuCtxCreate_v4(context, extras, flags, device)
        })
    }

    fn cuCtxDestroy(context: Handle) {
        destroy(context, real::cuCtxDestroy)
    }
    fn cuCtxDestroy_v2(context: Handle) {
        destroy(context, real::cuCtxDestroy_v2)
    }
    fn cuCtxDetach(context: Handle) {
        destroy(context, real::cuCtxDetach)
    }
}
