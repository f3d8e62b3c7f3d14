//! How a hook takes the place of a driver's function. A program that is linked to the driver binds to this
//! library's export. One that opens the driver itself asks `dlsym`, which this library replaces too. Hooks
//! call the driver directly, so this library goes last in `LD_PRELOAD`.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use crate::Status;

pub type Address = *mut c_void;
pub type Dlsym = unsafe extern "C" fn(Address, *const c_char) -> Address;

/// A vendor's library, if the program has loaded it.
pub struct Driver {
    /// The start of its file's name, since the rest differs between releases and between Python wheels.
    file: &'static str,
    /// What a function returns that the library lacks.
    pub missing: Status,
    handle: AtomicPtr<c_void>,
}

/// Takes no lock, because `dlsym` may be called from anywhere.
fn cached(cache: &AtomicPtr<c_void>, find: impl FnOnce() -> Address) -> Address {
    let mut address = cache.load(Relaxed);
    if address.is_null() {
        address = find();
        cache.store(address, Relaxed);
    }
    address
}

impl Driver {
    pub const fn new(file: &'static str, missing: Status) -> Self {
        Self {
            file,
            missing,
            handle: AtomicPtr::new(null_mut()),
        }
    }

    pub fn path(&self) -> Option<std::ffi::CString> {
        type Search = (&'static str, Option<std::ffi::CString>);
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: Address) -> c_int {
            // SAFETY: The loader passes an object with a name, and the search below.
            let (path, (file, found)) =
                unsafe { (CStr::from_ptr((*object).dlpi_name), &mut *search.cast::<Search>()) };
            let name = path
                .to_bytes()
                .rsplit(|byte| *byte == b'/')
                .next()
                .unwrap_or_default();
            *found = name.starts_with(file.as_bytes()).then(|| path.to_owned());
            found.is_some().into()
        }
        let mut search: Search = (self.file, None);
        // SAFETY: The search outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.1
    }

    fn handle(&self) -> Address {
        // SAFETY: The path has a terminator. Nothing is loaded, and the handle keeps what was loaded from
        // going away.
        let open = |path: std::ffi::CString| unsafe {
            libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD)
        };
        cached(&self.handle, || self.path().map_or(null_mut(), open))
    }
}

/// One of a driver's own functions.
pub struct Symbol {
    driver: &'static Driver,
    pub name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Symbol {
    pub const fn new(driver: &'static Driver, terminated: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(terminated.as_bytes()) else {
            unreachable!()
        };
        Self {
            driver,
            name,
            address: AtomicPtr::new(null_mut()),
        }
    }

    #[inline]
    pub fn address(&self) -> Address {
        cached(&self.address, || match self.driver.handle() {
            handle if handle.is_null() => handle,
            // SAFETY: The handle is open, and the name has a terminator. The error must not stay for the
            // program.
            handle => unsafe {
                let address = behind(self.name, system_dlsym()(handle, self.name.as_ptr()));
                libc::dlerror();
                address
            },
        })
    }
}

pub struct Hook {
    pub real: &'static Symbol,
    pub address: fn() -> Address,
}

/// Declares functions of a driver, each returning its status as an `Outcome`. They are safe to call because
/// their pointers are `Pointer`s, and drivers check handles.
macro_rules! imports {
    ($driver:path; $(fn $name:ident($($argument:ident: $type:ty),*) $(= $export:expr)?;)*) => {$(
        #[inline]
        #[allow(dead_code)]
        pub fn $name($($argument: $type),*) -> $crate::Outcome {
            type Function = Option<unsafe extern "C" fn($($type),*) -> $crate::Status>;
            static SYMBOL: $crate::interpose::Symbol =
                $crate::interpose::Symbol::new(&$driver, [$(concat!($export, "\0"),)? concat!(stringify!($name), "\0")][0]);
            // SAFETY: The signature is the vendor's own, as declared where this macro is used.
            let status = unsafe {
                std::mem::transmute::<*mut std::ffi::c_void, Function>(SYMBOL.address())
                    .map_or($driver.missing, |function| function($($argument),*))
            };
            if status == 0 { Ok(()) } else { Err(status) }
        }
    )*};
}
pub(crate) use imports;

/// Exports a function under a driver's name for it, and gives its `Hook`.
macro_rules! hook {
    ($driver:path, $name:expr, ($($argument:ident: $type:ty),*) $outcome:expr) => {{
        extern "C" fn hook($($argument: $type),*) -> $crate::Status {
            $outcome.err().unwrap_or(0)
        }
        #[unsafe(export_name = $name)]
        extern "C" fn export($($argument: $type),*) -> $crate::Status {
            hook($($argument),*)
        }
        static REAL: $crate::interpose::Symbol = $crate::interpose::Symbol::new(&$driver, concat!($name, "\0"));
        // Not the export, whose name another preloaded library may have taken.
        $crate::interpose::Hook { real: &REAL, address: || hook as *mut std::ffi::c_void }
    }};
}
pub(crate) use hook;

/// Defines hooks, and lists them in `HOOKS`. The driver's own functions are in the module `real`.
macro_rules! hooks {
    ($driver:path; $($(#[$note:meta])* fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {
        pub mod real {
            use super::*;
            $crate::interpose::imports! { $driver; $(fn $name($($argument: $type),*);)* }
        }

        $($(#[$note])* fn $name($($argument: $type),*) -> $crate::Outcome $body)*

        pub static HOOKS: &[$crate::interpose::Hook] =
            &[$($crate::interpose::hook!($driver, stringify!($name), ($($argument: $type),*) $name($($argument),*))),*];
    };
}
pub(crate) use hooks;

pub fn all_hooks() -> impl Iterator<Item = &'static Hook> {
    crate::cuda::hooks().chain(crate::amd::hooks())
}

fn hook_named(name: &CStr) -> Option<&'static Hook> {
    all_hooks().find(|hook| hook.real.name == name)
}

/// Whether a driver's own symbols may lead to hooks.
pub static IS_ATTACHED: AtomicBool = AtomicBool::new(false);

/// The driver's own function of this name, given what a lookup has found.
fn behind(name: &CStr, found: Address) -> Address {
    if !IS_ATTACHED.load(Relaxed) {
        return found;
    }
    // Hooks with the same code may have one address, so the name decides. An alias has no hook of its name.
    (hook_named(name).into_iter().chain(all_hooks()))
        .filter(|hook| (hook.address)() == found)
        .map(|hook| hook.real.address.load(Relaxed))
        .find(|real| !real.is_null())
        .unwrap_or(found)
}

pub fn system_dlsym() -> Dlsym {
    static DLSYM: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
    let version = if cfg!(target_arch = "x86_64") {
        c"GLIBC_2.2.5"
    } else {
        c"GLIBC_2.17"
    };
    // SAFETY: Every glibc has `dlsym` under the first version of its architecture.
    unsafe {
        let find = || libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr());
        std::mem::transmute::<Address, Dlsym>(cached(&DLSYM, find))
    }
}

thread_local!(static UNHOOKED: Cell<bool> = const { Cell::new(false) });

/// Lets the bindings that this library shares with the addon find the driver's own functions.
pub fn unhooked<T>(load: impl FnOnce() -> T) -> T {
    UNHOOKED.set(true);
    let loaded = load();
    UNHOOKED.set(false);
    loaded
}

fn object_of(address: Address) -> Address {
    // SAFETY: The record is plain data, and `dladdr` takes any address.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &mut info);
        info.dli_fbase
    }
}

unsafe extern "C" fn hooked_dlsym(handle: Address, name: *const c_char) -> Address {
    // SAFETY: The arguments are the program's, for `dlsym`. The system's is called last, so that `dlerror` is
    // its.
    unsafe {
        let Some(hook) = hook_named(CStr::from_ptr(name)).filter(|_| !UNHOOKED.get()) else {
            return behind(CStr::from_ptr(name), system_dlsym()(handle, name));
        };
        let real = hook.real.address();
        let found = system_dlsym()(handle, name);
        if !real.is_null() && found == real {
            (hook.address)()
        } else if real.is_null() && object_of(found) == object_of(hooked_dlsym as Address) {
            // Programs test for a driver in this way, and the export must not pass for one.
            system_dlsym()(libc::RTLD_NEXT, name)
        } else {
            found
        }
    }
}

/// It must not allocate, because allocators call `dlsym` as they start.
unsafe extern "C" fn choose_dlsym(handle: Address, name: *const c_char) -> Dlsym {
    // SAFETY: `dlsym` takes a name with a terminator.
    let is_hooked = handle != libc::RTLD_NEXT && hook_named(unsafe { CStr::from_ptr(name) }).is_some();
    if is_hooked { hooked_dlsym } else { system_dlsym() }
}

/// Jumps to the chosen function. The system's searches from its caller's place, so it must see the program's
/// return address.
#[unsafe(naked)]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dlsym(handle: Address, name: *const c_char) -> Address {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "push rdi", "push rsi", "push rax", "call {choose}", "pop rcx", "pop rsi", "pop rdi", "jmp rax",
        choose = sym choose_dlsym,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x0, x1, [sp, #-32]!", "str x30, [sp, #16]", "bl {choose}", "mov x16, x0",
        "ldr x30, [sp, #16]", "ldp x0, x1, [sp], #32", "br x16",
        choose = sym choose_dlsym,
    );
}
