//! NVIDIA's driver API. Buffers, modules and events belong to the device's primary context, so all queues share them.
//! A queue's stream alone belongs to a green context, and decides which SMs its kernels get.

pub mod checked;
mod context;
mod facts;
mod green;
mod image;
mod kernel;
mod memory;
mod module;
pub mod nvml;
pub mod raw;
pub mod split;
mod stream;

use std::ffi::{CStr, c_int};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::device::{Device, HostMemory, Launch};
use crate::error::{Error, Result};
use checked::{Driver, call};
use context::Context;
use green::Partitions;
use kernel::Kernel;
use memory::{Buffer, PinnedMemory};
use module::Module;
use split::{Parts, Request, Split};
use stream::{Event, Stream};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn devices(options: Value) -> Result<Value> {
    let driver = Driver::open(options)?;
    (0..driver.device_count()?)
        .map(|index| facts::facts(&driver, driver.device(index)?))
        .collect()
}

pub fn open(options: Value, index: u32) -> Result<impl Device> {
    let driver = Driver::open(options)?;
    Ok(Gpu {
        context: Context::retain(driver, driver.device(index)?)?,
        partitions: Mutex::default(),
    })
}

#[derive(Deserialize)]
struct Controls {
    partition: Option<(Request, Parts)>,
    priority: c_int,
}

struct Gpu {
    context: Arc<Context>,
    partitions: Mutex<Option<Partitions>>,
}

impl Gpu {
    /// The device's one split. Another can take its place only while no queue uses it.
    fn with_split<T>(&self, request: Request, work: impl FnOnce(&mut Partitions) -> Result<T>) -> Result<T> {
        let mut current = lock(&self.partitions);
        match &mut *current {
            Some(made) if made.split.request == request => return work(made),
            Some(made) if made.is_in_use() => {
                let describe =
                    |Request { min_count, flags }| format!("minCount {min_count} and flags {flags}");
                let message = format!(
                    "The device's queues use a split with {}, and groups of one with {} could overlap theirs. \
                     Use one split for all, or dispose of those queues and let their work end.",
                    describe(made.split.request),
                    describe(request)
                );
                return Err(Error::new("split-in-use", message));
            }
            _ => {}
        }
        let split = Split::new(&self.context.driver, self.context.device, request)?;
        work(current.insert(Partitions::new(split)))
    }

    fn priorities(&self) -> Result<Value> {
        let (_entered, mut least, mut most) = (self.context.enter()?, 0, 0);
        // SAFETY: The pointers are to locals.
        unsafe {
            call!(
                self.context.driver,
                cuCtxGetStreamPriorityRange(&mut least, &mut most)
            )
        }?;
        Ok(json!({ "leastUrgent": least, "mostUrgent": most }))
    }
}

impl Device for Gpu {
    type Queue = Stream;
    type Buffer = Buffer;
    type Module = Module;
    type Kernel = Kernel;
    type Event = Event;
    type Host = PinnedMemory;

    fn create_queue(&self, controls: Value) -> Result<Stream> {
        let Controls { partition, priority } = serde_json::from_value(controls)?;
        let green = partition
            .map(|(request, parts)| self.with_split(request, |made| made.context_of(&self.context, parts)));
        Stream::new(&self.context, green.transpose()?, priority)
    }

    fn ask(&self, queue: Option<&Stream>, request: &str, details: Value) -> Result<Value> {
        match (request, queue) {
            ("split", _) => self.with_split(serde_json::from_value(details)?, |made| {
                Ok(json!(made.split.shape()))
            }),
            ("priorities", _) => self.priorities(),
            ("granted", Some(stream)) => stream.granted(),
            ("handles", Some(stream)) => stream.handles(),
            _ => Err(Error::invalid(format!("There is no request {request:?}."))),
        }
    }

    fn create_buffer(&self, _queue: &Stream, bytes: usize) -> Result<Buffer> {
        Buffer::new(&self.context, bytes)
    }

    fn buffer_handle(&self, buffer: &Buffer) -> u64 {
        buffer.address
    }

    fn load_module(&self, _queue: &Stream, image: &[u8], _options: Value) -> Result<Module> {
        Module::load(&self.context, image)
    }

    fn kernel(&self, module: &Module, name: &CStr) -> Result<(Kernel, Value)> {
        Kernel::find(&self.context, module, name)
    }

    fn host_memory(&self, bytes: usize) -> Result<PinnedMemory> {
        PinnedMemory::new(&self.context, bytes)
    }

    fn write(
        &self,
        queue: &Stream,
        to: &Buffer,
        offset: usize,
        from: &PinnedMemory,
        length: usize,
    ) -> Result<()> {
        let (driver, _entered) = (&self.context.driver, self.context.enter()?);
        // SAFETY: The session checked both ranges, and keeps both alive until the copy has ended.
        unsafe {
            call!(
                driver,
                cuMemcpyHtoDAsync_v2(to.at(offset), from.pointer().cast(), length, queue.handle)
            )
        }
    }

    fn read(
        &self,
        queue: &Stream,
        from: &Buffer,
        offset: usize,
        to: &PinnedMemory,
        length: usize,
    ) -> Result<()> {
        let (driver, _entered) = (&self.context.driver, self.context.enter()?);
        // SAFETY: As for `write`.
        unsafe {
            call!(
                driver,
                cuMemcpyDtoHAsync_v2(to.pointer().cast(), from.at(offset), length, queue.handle)
            )
        }
    }

    fn copy(
        &self,
        queue: &Stream,
        from: (&Buffer, usize),
        to: (&Buffer, usize),
        length: usize,
    ) -> Result<()> {
        let (driver, _entered) = (&self.context.driver, self.context.enter()?);
        // SAFETY: As for `write`.
        unsafe {
            call!(
                driver,
                cuMemcpyDtoDAsync_v2(to.0.at(to.1), from.0.at(from.1), length, queue.handle)
            )
        }
    }

    fn launch(&self, queue: &Stream, kernel: &Kernel, launch: &Launch<Buffer>) -> Result<()> {
        kernel.launch(&self.context, queue, launch)
    }

    fn record(&self, queue: &Stream) -> Result<Event> {
        Event::record(queue)
    }

    fn is_done(&self, event: &Event) -> Result<bool> {
        let (driver, _entered) = (&self.context.driver, self.context.enter()?);
        // SAFETY: The event is live.
        driver.check_ready("cuEventQuery", unsafe {
            (driver.functions.cuEventQuery)(event.handle)
        })
    }

    fn wait_for(&self, event: &Event) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: The event is live.
        unsafe { call!(self.context.driver, cuEventSynchronize(event.handle)) }
    }

    fn elapsed_us(&self, start: &Event, end: &Event) -> Result<f64> {
        let (_entered, mut milliseconds) = (self.context.enter()?, 0.0);
        // SAFETY: The pointer is to a local, and both events are live.
        unsafe {
            call!(
                self.context.driver,
                cuEventElapsedTime(&mut milliseconds, start.handle, end.handle)
            )
        }?;
        Ok(f64::from(milliseconds) * 1000.0)
    }

    fn is_idle(&self, queue: &Stream) -> Result<bool> {
        let (driver, _entered) = (&self.context.driver, self.context.enter()?);
        // SAFETY: The stream is live.
        driver.check_ready("cuStreamQuery", unsafe {
            (driver.functions.cuStreamQuery)(queue.handle)
        })
    }

    fn wait(&self, queue: &Stream) -> Result<()> {
        let _entered = self.context.enter()?;
        // SAFETY: The stream is live.
        unsafe { call!(self.context.driver, cuStreamSynchronize(queue.handle)) }
    }
}
