use std::ffi::{CStr, c_char, c_int};

use serde::Deserialize;
use serde_json::Value;

use super::raw::{self, Functions, Status};
use crate::error::{Error, Result};
use crate::library::Library;

/// Calls one of the driver's functions, and turns its status into a result. `name?` marks an optional one.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),* $(,)?)) => {
        $driver.check(stringify!($name), ($driver.functions.$name)($($argument),*))
    };
    ($driver:expr, $name:ident?($($argument:expr),* $(,)?)) => {
        match $driver.functions.$name {
            Some(function) => $driver.check(stringify!($name), function($($argument),*)),
            None => Err($crate::error::Error::unsupported(concat!(
                "The driver has no ", stringify!($name), ". It came with CUDA 12.4."
            ))),
        }
    };
}
pub(super) use call;

#[derive(Deserialize)]
pub(super) struct Options {
    pub libraries: Vec<String>,
}

/// A driver that has been initialised.
#[derive(Clone, Copy)]
pub struct Driver {
    pub functions: Functions,
    pub library: Library,
}

pub fn has_status(error: &Error, number: Status) -> bool {
    error
        .status
        .as_ref()
        .is_some_and(|status| status.number == i64::from(number))
}

impl Driver {
    pub fn open(options: Value) -> Result<Self> {
        let library = Library::open(&serde_json::from_value::<Options>(options)?.libraries)?;
        let driver = Self {
            functions: Functions::load(library)?,
            library,
        };
        // SAFETY: It takes no pointer, and may be called again and again.
        unsafe { call!(driver, cuInit(0)) }?;
        Ok(driver)
    }

    #[inline]
    pub fn check(&self, call: &'static str, status: Status) -> Result<()> {
        if status == raw::SUCCESS {
            Ok(())
        } else {
            Err(self.error(call, status))
        }
    }

    /// For the calls that ask whether work has ended.
    pub fn check_ready(&self, call: &'static str, status: Status) -> Result<bool> {
        if status == raw::NOT_READY {
            Ok(false)
        } else {
            self.check(call, status).map(|()| true)
        }
    }

    #[cold]
    fn error(&self, call: &'static str, status: Status) -> Error {
        let text = |function: unsafe extern "system" fn(Status, *mut *const c_char) -> Status| {
            let mut text = std::ptr::null();
            // SAFETY: The driver leaves the pointer null, or sets it to static text with a terminator.
            unsafe {
                function(status, &mut text);
                (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            }
        };
        let detail = text(self.functions.cuGetErrorString).map(|text| format!("The driver says: {text}."));
        let name = text(self.functions.cuGetErrorName);
        Error::driver(
            call,
            status.into(),
            name.unwrap_or_default(),
            detail.unwrap_or_default(),
        )
    }

    /// 13000 for CUDA 13.0.
    pub fn version(&self) -> Result<c_int> {
        let mut version = 0;
        // SAFETY: The pointer is to a local.
        unsafe { call!(self, cuDriverGetVersion(&mut version)) }.map(|()| version)
    }

    pub fn device_count(&self) -> Result<u32> {
        let mut count = 0;
        // SAFETY: The pointer is to a local.
        unsafe { call!(self, cuDeviceGetCount(&mut count)) }.map(|()| count.max(0) as u32)
    }

    pub fn device(&self, index: u32) -> Result<c_int> {
        let mut device = 0;
        // SAFETY: The pointer is to a local.
        unsafe { call!(self, cuDeviceGet(&mut device, index as c_int)) }.map(|()| device)
    }

    pub fn attribute(&self, device: c_int, attribute: c_int) -> Result<c_int> {
        let mut value = 0;
        // SAFETY: The pointer is to a local.
        unsafe { call!(self, cuDeviceGetAttribute(&mut value, attribute, device)) }.map(|()| value)
    }
}

/// The text before the terminator, or all of it.
pub fn text_in(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned()
}
