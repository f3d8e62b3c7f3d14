//! Takes the place of `LD_PRELOAD` in a process that is already running, as Python's `coremask.lease` needs.
//!
//! Opened with `RTLD_GLOBAL`, this library comes before every driver that is loaded later. That leaves
//! `dlsym`, and the drivers that are loaded already. Their symbol tables are rewritten, so that every later
//! lookup finds the hook, and so is each copy of their addresses in other libraries' data.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::fs::{File, OpenOptions};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::Relaxed;

use crate::interpose::{Address, IS_ATTACHED, all_hooks, dlsym, system_dlsym};
use crate::settings::WERE_READ;

const RTLD_DL_SYMENT: c_int = 1;
const WORD: usize = size_of::<usize>();

struct Patch {
    /// By the address of the function that each replaces.
    hooks: BTreeMap<usize, usize>,
    /// A write through this file reaches read-only pages too, and changes no page's protection.
    memory: File,
    outcome: io::Result<()>,
}

impl Patch {
    fn write(&self, place: *const usize, value: usize) -> io::Result<()> {
        self.memory.write_all_at(&value.to_ne_bytes(), place as u64)
    }

    /// A function may have several symbols, one for each version or alias.
    fn redefine(&self, real: usize, hook: usize) -> io::Result<()> {
        loop {
            // SAFETY: The record is plain data, `dladdr1` takes any address, and a symbol that it finds is in
            // a loaded library's table.
            unsafe {
                let mut info: libc::Dl_info = std::mem::zeroed();
                let mut symbol: *mut c_void = std::ptr::null_mut();
                libc::dladdr1(real as Address, &mut info, &mut symbol, RTLD_DL_SYMENT);
                if info.dli_saddr as usize != real {
                    return Ok(());
                }
                // The loader adds the library's base to the value, and lets the sum wrap.
                let value = (&raw const (*symbol.cast::<libc::Elf64_Sym>()).st_value).cast::<usize>();
                self.write(value, value.read_volatile().wrapping_add(hook.wrapping_sub(real)))?;
            }
        }
    }

    fn rebind(&self, base: usize, segments: &[libc::Elf64_Phdr]) -> io::Result<()> {
        let range_of = |segment: &libc::Elf64_Phdr| {
            base + segment.p_vaddr as usize..base + (segment.p_vaddr + segment.p_memsz) as usize
        };
        let defines = |function: usize| {
            segments
                .iter()
                .any(|segment| range_of(segment).contains(&function))
        };
        // This library's own data has the real addresses, which its hooks call.
        if defines(dlsym as Address as usize) {
            return Ok(());
        }
        let is_data = |segment: &&libc::Elf64_Phdr| {
            segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W != 0
        };
        for segment in segments.iter().filter(is_data) {
            let Range { start, end } = range_of(segment);
            for place in (start.next_multiple_of(WORD)..end - end % WORD).step_by(WORD) {
                // SAFETY: The word is in a segment, and nothing is unloaded while the loader lists those.
                let value = unsafe { (place as *const usize).read_volatile() };
                // A driver goes on calling its own functions.
                match (value != 0).then(|| self.hooks.get(&value)).flatten() {
                    Some(hook) if !defines(value) => self.write(place as _, *hook)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }
}

unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, patch: Address) -> c_int {
    // SAFETY: The loader passes an object with its segments, and the patch below.
    let (base, segments, patch) = unsafe {
        let segments = std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into());
        (
            (*object).dlpi_addr as usize,
            segments,
            &mut *patch.cast::<Patch>(),
        )
    };
    patch.outcome = patch.rebind(base, segments);
    patch.outcome.is_err().into()
}

fn attach() -> io::Result<()> {
    let hooks = all_hooks().map(|hook| (hook.real.address() as usize, (hook.address)() as usize));
    let lookup = (system_dlsym() as Address as usize, dlsym as Address as usize);
    let mut patch = Patch {
        hooks: hooks.filter(|(real, _)| *real != 0).chain([lookup]).collect(),
        memory: OpenOptions::new().write(true).open("/proc/self/mem")?,
        outcome: Ok(()),
    };
    IS_ATTACHED.store(true, Relaxed);
    for (real, hook) in &patch.hooks {
        patch.redefine(*real, *hook)?;
    }
    // SAFETY: The patch outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut patch).cast()) };
    patch.outcome
}

/// Gives 0, or the `errno` of a failure. No GPU runtime may have started.
#[unsafe(no_mangle)]
extern "C" fn coremask_attach() -> c_int {
    attach().map_or_else(|fault| fault.raw_os_error().unwrap_or(libc::EIO), |()| 0)
}

/// The lease's variables are read once. From then on, this process can neither leave its lease nor take one.
#[unsafe(no_mangle)]
extern "C" fn coremask_is_bound() -> c_int {
    WERE_READ.load(Relaxed).into()
}
