//! The green contexts that a program makes for itself, inside its lease.

use std::ffi::{c_int, c_uint};

use coremask_drivers::cuda::raw::{RESOURCE_TYPE_SM, Resource};

use super::api::CUDA;
use super::card::{self, published};
use super::contexts::real::{cuCtxGetCurrent, cuDevicePrimaryCtxRelease_v2};
use super::contexts::{confined, within};
use super::green::{self, GREENS, Role};
use super::reserves::after_wait;
use crate::interpose::hooks;
use crate::pointer::{Pointer, ask};
use crate::{Handle, Outcome, lock, stop};

/// A wait for a primary context covers the green contexts that the program made of it.
fn wait_for_own_greens() -> Outcome {
    if green::find(|green| green.role == Role::Own).is_none() {
        return Ok(());
    }
    let current = ask(cuCtxGetCurrent)?;
    let Some(primary) = green::find(|green| green.context == current && green.role == Role::Primary) else {
        return Ok(());
    };
    let greens = lock(&GREENS).clone();
    let mut own = greens
        .iter()
        .filter(|green| green.role == Role::Own && green.device == primary.device);
    own.try_for_each(|green| within(green.context, real::cuCtxSynchronize))
}

hooks! { CUDA;
    fn cuCtxSynchronize() {
        after_wait(real::cuCtxSynchronize().and_then(|()| wait_for_own_greens()))
    }

    fn cuCtxSynchronize_v2(context: Handle) {
        after_wait(real::cuCtxSynchronize_v2(context).and_then(|()| {
            if context == 0 {
                wait_for_own_greens()
            } else {
                Ok(())
            }
        }))
    }

    /// A program that makes green contexts of its own is given only the lease's SMs to divide.
    fn cuDeviceGetDevResource(device: c_int, resource: Pointer<Resource>, kind: c_int) {
        match card::of(device).and_then(|card| Some((card, card.sms()?))) {
            Some((card, sms)) if kind == RESOURCE_TYPE_SM => {
                real::cuCtxGetDevResource(green::stand_in(card, sms)?, resource, kind)
            }
            _ => real::cuDeviceGetDevResource(device, resource, kind),
        }
    }

    fn cuCtxGetDevResource(context: Handle, resource: Pointer<Resource>, kind: c_int) {
        real::cuCtxGetDevResource(confined(context)?, resource, kind)
    }

    fn cuGreenCtxCreate(out: Pointer<Handle>, descriptor: Handle, device: c_int, flags: c_uint) {
        let make = || real::cuGreenCtxCreate(out, descriptor, device, flags).and_then(|()| out.get());
        let Some(card) = card::leased(device) else {
            return make().map(drop);
        };
        green::retain_primary(card)?;
        let made = card::admit(card.meter(), make, |green| _ = real::cuGreenCtxDestroy(green));
        cuDevicePrimaryCtxRelease_v2(device)?;
        let Some(sms) = card.sms() else {
            return made.map(drop);
        };
        if green::sms_in(made?)? > sms.count() {
            stop(format!(
                "It made a green context of more than the lease's {} SMs.",
                sms.count()
            ));
        }
        green::register(made?, device, Role::Own).map(drop)
    }

    fn cuGreenCtxDestroy(handle: Handle) {
        lock(&GREENS).retain(|green| green.handle != handle);
        published(real::cuGreenCtxDestroy(handle))
    }
}
