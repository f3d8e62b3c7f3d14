//! All that Node sees. `src/driver/native/addon.node.ts` declares the same.

use napi::bindgen_prelude::{BigInt, Uint8ArraySlice};
use napi_derive::napi;
use serde_json::Value;

use coremask_drivers::error::Error;
use coremask_drivers::registry::runtime;
use coremask_drivers::session::{AnySession, Id};

/// Raised whenever this interface changes, so that a stale build is told from a missing one.
#[napi]
pub const INTERFACE_VERSION: u32 = 2;

fn thrown(error: Error) -> napi::Error {
    napi::Error::from_reason(serde_json::to_string(&error).unwrap_or(error.message))
}

fn size(value: i64) -> napi::Result<usize> {
    usize::try_from(value)
        .map_err(|_| Error::invalid(format!("{value} is no size or offset.")))
        .map_err(thrown)
}

#[napi(catch_unwind)]
pub fn list_devices(name: String, options: Value) -> napi::Result<Value> {
    runtime(&name)
        .and_then(|runtime| (runtime.devices)(options))
        .map_err(thrown)
}

#[cfg(feature = "cuda")]
#[napi(catch_unwind)]
pub fn cuda_processes(options: Value, uuid: String) -> napi::Result<Value> {
    coremask_drivers::cuda::nvml::processes(options, &uuid).map_err(thrown)
}

#[napi(object)]
pub struct CreatedBuffer {
    pub id: u32,
    pub handle: BigInt,
}

#[napi(object)]
pub struct FoundKernel {
    pub id: u32,
    pub facts: Value,
}

/// One opened device. All that it made goes with it, also when it is collected or its thread ends.
#[napi]
pub struct Session(Option<Box<dyn AnySession>>);

#[napi]
impl Session {
    #[napi(constructor, catch_unwind)]
    pub fn new(name: String, options: Value, index: u32) -> napi::Result<Self> {
        let session = runtime(&name).and_then(|runtime| (runtime.open)(options, index));
        Ok(Self(Some(session.map_err(thrown)?)))
    }

    fn open(&mut self) -> napi::Result<&mut Box<dyn AnySession>> {
        self.0
            .as_mut()
            .ok_or_else(|| Error::new("disposed", "The device was disposed of."))
            .map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn create_queue(&mut self, controls: Value) -> napi::Result<Id> {
        self.open()?.create_queue(controls).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn ask(&mut self, queue: Option<Id>, request: String, details: Value) -> napi::Result<Value> {
        self.open()?.ask(queue, &request, details).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn create_buffer(&mut self, queue: Id, bytes: i64) -> napi::Result<CreatedBuffer> {
        let (id, handle) = self.open()?.create_buffer(queue, size(bytes)?).map_err(thrown)?;
        Ok(CreatedBuffer {
            id,
            handle: handle.into(),
        })
    }

    #[napi(catch_unwind)]
    pub fn load_module(&mut self, queue: Id, image: &[u8], options: Value) -> napi::Result<Id> {
        self.open()?.load_module(queue, image, options).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn kernel(&mut self, module: Id, name: String) -> napi::Result<FoundKernel> {
        let (id, facts) = self.open()?.kernel(module, name).map_err(thrown)?;
        Ok(FoundKernel { id, facts })
    }

    #[napi(catch_unwind)]
    pub fn write(&mut self, queue: Id, buffer: Id, offset: i64, bytes: &[u8]) -> napi::Result<()> {
        self.open()?
            .write(queue, buffer, size(offset)?, bytes)
            .map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn read(&mut self, queue: Id, buffer: Id, offset: i64, length: i64) -> napi::Result<Id> {
        self.open()?
            .read(queue, buffer, size(offset)?, size(length)?)
            .map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn take(&mut self, event: Id, mut target: Uint8ArraySlice) -> napi::Result<()> {
        // SAFETY: No JavaScript runs on this thread until the call returns, and the caller shares the array with no other.
        self.open()?
            .take(event, unsafe { target.as_mut() })
            .map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn copy(
        &mut self,
        queue: Id,
        from: Id,
        from_offset: i64,
        to: Id,
        to_offset: i64,
        length: i64,
    ) -> napi::Result<()> {
        self.open()?
            .copy(
                queue,
                (from, size(from_offset)?),
                (to, size(to_offset)?),
                size(length)?,
            )
            .map_err(thrown)
    }

    /// Only the first `length` bytes of `packet` count, so that the caller can reuse one array.
    #[napi(catch_unwind)]
    pub fn launch(&mut self, queue: Id, kernel: Id, packet: &[u8], length: u32) -> napi::Result<()> {
        self.open()?
            .launch(queue, kernel, packet.get(..length as usize).unwrap_or_default())
            .map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn record(&mut self, queue: Id) -> napi::Result<Id> {
        self.open()?.record(queue).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn is_done(&mut self, event: Id) -> napi::Result<bool> {
        self.open()?.is_done(event).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn wait_for(&mut self, event: Id) -> napi::Result<()> {
        self.open()?.wait_for(event).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn elapsed_us(&mut self, start: Id, end: Id) -> napi::Result<f64> {
        self.open()?.elapsed_us(start, end).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn is_idle(&mut self, queue: Id) -> napi::Result<bool> {
        self.open()?.is_idle(queue).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn wait(&mut self, queue: Id) -> napi::Result<()> {
        self.open()?.wait(queue).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn dispose(&mut self, id: Id) {
        if let Some(session) = &mut self.0 {
            session.dispose(id);
        }
    }

    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.0 = None;
    }
}
