//! The library that a lease preloads into its programs. `docs/slices.md` describes the variables that it is
//! handed.
//!
//! `interpose` puts hooks in the place of a driver's functions. `cuda` keeps contexts on the lease's SMs.
//! `memory` keeps the lease's account, to which `cuda` and `amd` charge. Nothing runs until a program calls
//! one of those functions. `attach` does the work of `LD_PRELOAD` for a process that started without it.

#![cfg(all(target_os = "linux", target_env = "gnu"))]
// Hooks have the names and the arguments of the functions that they stand for.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod amd;
mod attach;
mod cuda;
mod interpose;
mod memory;
mod pointer;
mod settings;

use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What a vendor's function returns. 0 is success for all of them.
type Status = std::ffi::c_int;
type Outcome<T = ()> = Result<T, Status>;
/// Any opaque pointer, or an address on a card. 0 is none.
type Handle = usize;

/// As from `env` and `timeout` when the wrapper fails, and not the program.
const STOPPED: i32 = 125;

fn warn(message: impl Display) {
    let _ = std::io::stderr().write_all(format!("coremask: {message}\n").as_bytes());
}

/// An error status would not do: frameworks answer one by falling back to the CPU, or by trying another way.
fn stop(reason: impl Display) -> ! {
    warn(format_args!(
        "stopped this program, because it cannot be kept to its lease. {reason}"
    ));
    // SAFETY: It takes no pointer. Exit handlers are skipped, since they would call the driver again.
    unsafe { libc::_exit(STOPPED) }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
