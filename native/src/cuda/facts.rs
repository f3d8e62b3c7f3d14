//! What can be known of a device without making a context on it.

use std::ffi::c_int;

use serde_json::{Value, json};

use super::checked::{Driver, call, text_in};
use super::raw::device_attribute as attribute;
use super::split::{Request, Split, all_sms};
use crate::error::Result;

/// Drivers before CUDA 13.0 do not state the minimum and the step, but their splits show them.
fn partitioning(driver: &Driver, device: c_int) -> Result<Value> {
    let split = |min_count| Split::new(driver, device, Request { min_count, flags: 0 });
    let all = all_sms(driver, device)?;
    let is_stated = driver.version()? >= 13000 && all.min_partition > 0 && all.alignment > 0;
    let smallest = split(if is_stated { all.min_partition } else { 1 })?.shape();
    let size = smallest.group_size;
    let alignment = if is_stated {
        all.alignment
    } else {
        split(size + 1).map_or(size, |next| next.shape().group_size.saturating_sub(size))
    };
    Ok(json!({ "minPartition": size, "alignment": alignment, "smallestGroups": smallest.groups }))
}

pub fn facts(driver: &Driver, device: c_int) -> Result<Value> {
    let (mut name, mut uuid, mut memory_bytes) = ([0u8; 256], [0u8; 16], 0);
    // SAFETY: Each pointer is to a local of the size that the call writes.
    unsafe {
        call!(
            driver,
            cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device)
        )?;
        call!(driver, cuDeviceGetUuid(&mut uuid, device))?;
        call!(driver, cuDeviceTotalMem_v2(&mut memory_bytes, device))?;
    }
    let mut instance = [0u8; 16];
    // SAFETY: As above.
    let asked = unsafe { call!(driver, cuDeviceGetUuid_v2?(&mut instance, device)) };
    let hex = |bytes: [u8; 16]| bytes.map(|byte| format!("{byte:02x}")).concat();
    let get = |attribute| driver.attribute(device, attribute);
    let partitioning = partitioning(driver, device);
    Ok(json!({
        "name": text_in(&name),
        "uuid": hex(uuid),
        "instanceUuid": asked.ok().map(|()| hex(instance)),
        "version": driver.version()?,
        "pci": format!("{:04x}:{:02x}:{:02x}.0", get(attribute::PCI_DOMAIN)?, get(attribute::PCI_BUS)?, get(attribute::PCI_DEVICE)?),
        "units": get(attribute::SMS)?,
        "computeCapability": format!("{}.{}", get(attribute::CAPABILITY_MAJOR)?, get(attribute::CAPABILITY_MINOR)?),
        "threadsPerSm": get(attribute::THREADS_PER_SM)?,
        "blocksPerSm": get(attribute::BLOCKS_PER_SM)?,
        "sharedBytesPerSm": get(attribute::SHARED_BYTES_PER_SM)?,
        "memoryBytes": memory_bytes,
        // Older drivers refuse the question.
        "mps": get(attribute::MPS_ENABLED).ok().map(|enabled| enabled != 0),
        "partitioning": partitioning.as_ref().ok(),
        "whyUndivided": partitioning.as_ref().err().map(|error| &error.message),
    }))
}
