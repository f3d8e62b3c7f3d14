//! Each vendor's folder is layered: `raw` declares the C interface, `checked` turns statuses into results, and the
//! rest are owning types behind [`device::Device`]. `session` keeps them safe to use, and `addon/` offers that to Node.

// A build with only some vendors leaves parts of the shared code unused.
#![cfg_attr(
    not(all(feature = "amd", feature = "ascend", feature = "cuda", feature = "opencl")),
    allow(dead_code, unused_macros, unused_imports)
)]

#[cfg(feature = "amd")]
mod amd;
#[cfg(feature = "ascend")]
mod ascend;
#[cfg(feature = "cuda")]
pub mod cuda;
mod device;
pub mod error;
pub mod library;
#[cfg(feature = "opencl")]
mod opencl;
pub mod registry;
pub mod session;
