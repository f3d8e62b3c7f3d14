//! Pointers that cross between a program, a hook and a driver.

use crate::Outcome;

/// Null, or valid for the call that it was passed to: a program must promise the driver as much.
#[repr(transparent)]
pub struct Pointer<T>(*mut T);

impl<T> Clone for Pointer<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Pointer<T> {}

/// Invalid value, in CUDA and HIP alike.
const NULL_POINTER: i32 = 1;

impl<T: Copy> Pointer<T> {
    /// For the argument list of one call.
    pub fn to(value: &mut T) -> Self {
        Self(value)
    }

    pub fn get(self) -> Outcome<T> {
        // SAFETY: See the type.
        unsafe { self.0.as_ref() }.copied().ok_or(NULL_POINTER)
    }

    pub fn set(self, value: T) -> Outcome {
        // SAFETY: See the type.
        unsafe { self.0.as_mut() }
            .map(|place| *place = value)
            .ok_or(NULL_POINTER)
    }

    pub fn update(self, change: impl FnOnce(T) -> T) -> Outcome {
        self.set(change(self.get()?))
    }
}

/// The value that a call writes through its pointer.
pub fn ask<T: Copy + Default>(call: impl FnOnce(Pointer<T>) -> Outcome) -> Outcome<T> {
    let mut value = T::default();
    call(Pointer::to(&mut value)).map(|()| value)
}
