//! NVIDIA's management library, which alone knows how much of a card's memory each process has.

use std::ffi::{CString, c_char, c_int, c_uint};

use serde::Serialize;
use serde_json::Value;

use super::checked::Options;
use super::raw::Handle;
use crate::error::{Error, Result};
use crate::library::{Library, c_functions};

const INSUFFICIENT_SIZE: c_int = 7;
const NOT_AVAILABLE: u64 = u64::MAX;

/// `nvmlProcessInfo_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct ProcessInfo {
    pid: u32,
    bytes: u64,
    instances: [u32; 2],
}

/// `nvmlMemory_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub total: u64,
    pub free: u64,
    pub used: u64,
}

type Listing = unsafe extern "system" fn(Handle, *mut c_uint, *mut ProcessInfo) -> c_int;

c_functions! {
    struct Functions {
        required {
            nvmlInit_v2() -> c_int;
            nvmlDeviceGetHandleByUUID(*const c_char, *mut Handle) -> c_int;
            nvmlDeviceGetMemoryInfo(Handle, *mut Memory) -> c_int;
            nvmlDeviceGetComputeRunningProcesses_v3(Handle, *mut c_uint, *mut ProcessInfo) -> c_int;
            nvmlDeviceGetMPSComputeRunningProcesses_v3(Handle, *mut c_uint, *mut ProcessInfo) -> c_int;
        }
        optional {}
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Process {
    /// Depending on the driver, this is the host's number also inside a container.
    pub pid: u32,
    /// With the context and code, and without managed memory.
    pub memory_bytes: Option<u64>,
}

pub struct Card {
    functions: Functions,
    handle: Handle,
}

fn check(call: &'static str, status: c_int) -> Result<()> {
    match status {
        0 => Ok(()),
        _ => Err(Error::driver(call, status.into(), "", "")),
    }
}

impl Card {
    pub fn open(libraries: &[String], uuid: &str) -> Result<Self> {
        let functions = Functions::load(Library::open(libraries)?)?;
        let uuid = CString::new(uuid).map_err(|_| Error::invalid("A UUID holds no zero byte."))?;
        let mut handle = 0;
        // SAFETY: The text has a terminator, and the other pointer is to a local.
        unsafe {
            check("nvmlInit", (functions.nvmlInit_v2)())?;
            let status = (functions.nvmlDeviceGetHandleByUUID)(uuid.as_ptr(), &mut handle);
            check("nvmlDeviceGetHandleByUUID", status)?;
        }
        Ok(Self { functions, handle })
    }

    pub fn memory(&self) -> Result<Memory> {
        let mut memory = Memory::default();
        // SAFETY: The pointer is to a local.
        let status = unsafe { (self.functions.nvmlDeviceGetMemoryInfo)(self.handle, &mut memory) };
        check("nvmlDeviceGetMemoryInfo", status).map(|()| memory)
    }

    fn list(&self, call: &'static str, listing: Listing) -> Result<Vec<Process>> {
        let mut rows = vec![ProcessInfo::default(); 64];
        loop {
            let mut count = rows.len() as c_uint;
            // SAFETY: `rows` has room for `count` results.
            let status = unsafe { listing(self.handle, &mut count, rows.as_mut_ptr()) };
            if status == INSUFFICIENT_SIZE && count as usize > rows.len() {
                rows.resize(2 * count as usize, ProcessInfo::default());
                continue;
            }
            check(call, status)?;
            let process = |row: &ProcessInfo| Process {
                pid: row.pid,
                memory_bytes: (row.bytes != NOT_AVAILABLE).then_some(row.bytes),
            };
            return Ok(rows.iter().take(count as usize).map(process).collect());
        }
    }

    /// Driver 580 has an MPS client in both lists. A card that cannot run MPS refuses the second.
    pub fn processes(&self) -> Result<Vec<Process>> {
        let functions = &self.functions;
        let mut all = self.list(
            "nvmlDeviceGetComputeRunningProcesses",
            functions.nvmlDeviceGetComputeRunningProcesses_v3,
        )?;
        let clients = self
            .list(
                "nvmlDeviceGetMPSComputeRunningProcesses",
                functions.nvmlDeviceGetMPSComputeRunningProcesses_v3,
            )
            .unwrap_or_default();
        all.retain(|process| clients.iter().all(|client| client.pid != process.pid));
        all.extend(clients);
        Ok(all)
    }
}

pub fn processes(options: Value, uuid: &str) -> Result<Value> {
    let card = Card::open(&serde_json::from_value::<Options>(options)?.libraries, uuid)?;
    Ok(serde_json::to_value(card.processes()?)?)
}
