//! The green contexts that stand in for a program's own contexts.

use std::ffi::c_int;
use std::sync::atomic::{
    AtomicUsize,
    Ordering::{Acquire, Release},
};
use std::sync::{LazyLock, Mutex};

use coremask_drivers::cuda::checked::Driver;
use coremask_drivers::cuda::raw::{
    Functions, GREEN_CTX_DEFAULT_STREAM, OUT_OF_MEMORY, RESOURCE_TYPE_SM, device_attribute,
};
use coremask_drivers::cuda::split::{Shape, Split};
use coremask_drivers::error::Error;
use coremask_drivers::library::Library;

use super::allocations::free_owned_by;
use super::api::{
    CUDA, cuCtxFromGreenCtx, cuDevicePrimaryCtxGetState, cuGreenCtxGetDevResource, outside_capture,
};
use super::card::{self, Card};
use super::contexts::{real, within};
use super::gauge::admit_context;
use super::order::forget_streams_of;
use super::own_greens::real::{cuCtxSynchronize, cuGreenCtxCreate, cuGreenCtxDestroy};
use crate::interpose::unhooked;
use crate::pointer::{Pointer, ask};
use crate::settings::Sms;
use crate::{Handle, Outcome, lock, stop};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Primary,
    /// It stands in for a context of `cuCtxCreate`.
    Created,
    /// The program made it, of the lease's SMs.
    Own,
}

#[derive(Clone, Copy)]
pub struct Green {
    pub handle: Handle,
    /// The same, for the calls that take a context.
    pub context: Handle,
    pub device: c_int,
    pub role: Role,
}

pub static GREENS: Mutex<Vec<Green>> = Mutex::new(Vec::new());

pub fn find(is_it: impl Fn(&Green) -> bool) -> Option<Green> {
    lock(&GREENS).iter().copied().find(is_it)
}

/// A card's primary context, which the program sees, and the green one that is current in its place. 0 until
/// known.
#[derive(Default)]
pub struct Primary {
    pub context: AtomicUsize,
    pub stand_in: AtomicUsize,
    /// The stand-in that a reset destroyed, which may still be current in some threads.
    pub retired: AtomicUsize,
    changing: Mutex<()>,
}

fn or_stop<T>(result: Result<T, Error>) -> T {
    result.unwrap_or_else(|Error { message, status, .. }| {
        let call = status.map(|status| format!("{} failed with status {}. ", status.call, status.number));
        stop(format!(
            "The driver makes no green context of its SMs. {}{message}",
            call.unwrap_or_default()
        ))
    })
}

static DRIVER: LazyLock<Driver> = LazyLock::new(|| {
    let path = CUDA.path().unwrap_or_default().to_string_lossy().into_owned();
    let library = or_stop(Library::open(&[path]));
    Driver {
        functions: or_stop(unhooked(|| Functions::load(library))),
        library,
    }
});

fn describe(
    Shape {
        groups,
        group_size,
        remainder,
    }: Shape,
) -> String {
    format!("{groups} groups of {group_size} SMs and a remainder of {remainder}")
}

/// Each process splits for itself. The splits agree, and so keep leases apart, only if they are of the whole
/// card.
fn descriptor(
    device: c_int,
    Sms {
        request,
        shape,
        parts,
    }: &Sms,
) -> Handle {
    let booked = shape.groups as u32 * shape.group_size + shape.remainder;
    let seen = or_stop(DRIVER.attribute(device, device_attribute::SMS)) as u32;
    if seen < booked {
        stop(format!(
            "The driver offers {seen} of the card's {booked} SMs. The MPS daemon must have no default percentage."
        ));
    }
    let split = or_stop(Split::new(&DRIVER, device, *request));
    if split.shape() != *shape {
        stop(format!(
            "The lease counts on {}, but the driver made {}.",
            describe(*shape),
            describe(split.shape())
        ));
    }
    or_stop(split.descriptor(&DRIVER, parts))
}

pub fn sms_in(green: Handle) -> Outcome<u32> {
    ask(|resource| cuGreenCtxGetDevResource(green, resource, RESOURCE_TYPE_SM)).map(|resource| resource.sms)
}

pub fn register(handle: Handle, device: c_int, role: Role) -> Outcome<Handle> {
    let context = ask(|context| cuCtxFromGreenCtx(context, handle))?;
    for card in card::all() {
        let _ = card
            .primary
            .retired
            .compare_exchange(context, 0, Release, Acquire);
    }
    lock(&GREENS).push(Green {
        handle,
        context,
        device,
        role,
    });
    Ok(context)
}

pub fn is_active(device: c_int) -> bool {
    ask(|is_active| cuDevicePrimaryCtxGetState(device, Pointer::to(&mut 0), is_active))
        .is_ok_and(|is_active| is_active != 0)
}

pub fn retain_primary(card: &'static Card) -> Outcome<Handle> {
    static RETAINING: Mutex<()> = Mutex::new(());
    let _retaining = lock(&RETAINING);
    let retain = || ask(|context| real::cuDevicePrimaryCtxRetain(context, card.device));
    let release = |_| real::cuDevicePrimaryCtxRelease_v2(card.device);
    let context = if is_active(card.device) {
        retain()
    } else {
        admit_context(card, retain, release)
    }?;
    card.primary.context.store(context, Release);
    Ok(context)
}

/// Makes a green context of the lease's SMs. It keeps the primary context alive.
pub fn create(card: &'static Card, sms: &Sms, role: Role) -> Outcome<Handle> {
    retain_primary(card)?;
    let make = || match ask(|green| {
        cuGreenCtxCreate(
            green,
            descriptor(card.device, sms),
            card.device,
            GREEN_CTX_DEFAULT_STREAM,
        )
    }) {
        Err(status) if status != OUT_OF_MEMORY => {
            or_stop(DRIVER.check("cuGreenCtxCreate", status).map(|()| Err(status)))
        }
        made => made,
    };
    let made = outside_capture(|| card::admit(card.meter(), make, |green| _ = cuGreenCtxDestroy(green)));
    real::cuDevicePrimaryCtxRelease_v2(card.device)?;
    let (green, granted) = (made?, sms_in(made?)?);
    if granted != sms.count() {
        stop(format!(
            "The lease has {} SMs, but the driver gave {granted}.",
            sms.count()
        ));
    }
    register(green, card.device, role)
}

/// What must be current when the program asks for the card's primary context.
pub fn stand_in(card: &'static Card, sms: &Sms) -> Outcome<Handle> {
    let Primary {
        stand_in, changing, ..
    } = &card.primary;
    if stand_in.load(Acquire) == 0 {
        let _changing = lock(changing);
        if stand_in.load(Acquire) == 0 {
            stand_in.store(create(card, sms, Role::Primary)?, Release);
        }
    }
    Ok(stand_in.load(Acquire))
}

/// A green context's memory is the primary context's, so what a real context would take with it is freed
/// here.
pub fn destroy(green: Green) -> Outcome {
    let _ = within(green.context, || {
        let _ = cuCtxSynchronize();
        free_owned_by(green.context);
        forget_streams_of(green.context);
        Ok(())
    });
    if ask(real::cuCtxGetCurrent) == Ok(green.context) {
        ask(real::cuCtxPopCurrent_v2)?;
    }
    lock(&GREENS).retain(|other| other.handle != green.handle);
    cuGreenCtxDestroy(green.handle)
}

/// The driver refuses to reset a primary context that has a green one.
pub fn retire_stand_in(card: &Card) -> Outcome {
    let _changing = lock(&card.primary.changing);
    let context = card.primary.stand_in.swap(0, Release);
    find(|green| green.context == context).map_or(Ok(()), |green| {
        card.primary.retired.store(context, Release);
        destroy(green)
    })
}
