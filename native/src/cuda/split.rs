use std::ffi::c_int;

use serde::{Deserialize, Serialize};

use super::checked::{Driver, call};
use super::raw::{self, Handle, Resource};
use crate::error::{Error, Result};

/// The arguments of `cuDevSmResourceSplitByCount`.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub min_count: u32,
    pub flags: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Shape {
    pub groups: usize,
    pub group_size: u32,
    pub remainder: u32,
}

/// Some of a split's parts.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Parts {
    pub groups: Vec<usize>,
    pub remainder: bool,
}

/// The result of one split. Only parts of the same one are sure to be disjoint, and can be joined.
pub struct Split {
    pub request: Request,
    groups: Vec<Resource>,
    remainder: Option<Resource>,
}

pub fn all_sms(driver: &Driver, device: c_int) -> Result<Resource> {
    let mut all = Resource::default();
    // SAFETY: The pointer is to a local.
    unsafe {
        call!(
            driver,
            cuDeviceGetDevResource?(device, &mut all, raw::RESOURCE_TYPE_SM)
        )
    }
    .map(|()| all)
}

impl Split {
    pub fn new(driver: &Driver, device: c_int, request: Request) -> Result<Self> {
        let all = all_sms(driver, device)?;
        let mut count = all.sms;
        let mut groups = vec![Resource::default(); count as usize];
        let mut rest = Resource::default();
        let Request { min_count, flags } = request;
        // SAFETY: `groups` has room for `count` results, and the other pointers are to locals.
        unsafe {
            call!(
                driver,
                cuDevSmResourceSplitByCount?(
                    groups.as_mut_ptr(),
                    &mut count,
                    &all,
                    &mut rest,
                    flags,
                    min_count
                )
            )
        }?;
        groups.truncate(count as usize);
        let remainder = (rest.kind == raw::RESOURCE_TYPE_SM && rest.sms > 0).then_some(rest);
        Ok(Self {
            request,
            groups,
            remainder,
        })
    }

    pub fn shape(&self) -> Shape {
        Shape {
            groups: self.groups.len(),
            group_size: self.groups.first().map_or(0, |group| group.sms),
            remainder: self.remainder.map_or(0, |rest| rest.sms),
        }
    }

    pub fn descriptor(&self, driver: &Driver, parts: &Parts) -> Result<Handle> {
        let groups = parts.groups.iter().map(|index| self.groups.get(*index).copied());
        let mut resources = groups
            .chain(parts.remainder.then_some(self.remainder))
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| Error::invalid("The split has no such part."))?;
        let mut descriptor = 0;
        // SAFETY: The array has the length given, and holds whole copies of what one split returned.
        unsafe {
            call!(
                driver,
                cuDevResourceGenerateDesc?(&mut descriptor, resources.as_mut_ptr(), resources.len() as u32)
            )
        }?;
        Ok(descriptor)
    }
}
