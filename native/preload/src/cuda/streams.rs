//! Passes every call that takes a stream, or implies one, through `order`. Their other arguments are integers
//! and pointers, each of which fills one word, so the tables only say how many stand before the stream and
//! after it.

use std::ffi::{c_int, c_uint};

use super::api::CUDA;
use super::order::Use::{Asks, Waits, Works};
use super::order::{before_destroying, current_stand_in, in_turn, make_blocking, per_thread};
use super::reserves::after_wait;
use crate::interpose::{Hook, hook, hooks, imports};
use crate::pointer::Pointer;
use crate::{Handle, Outcome};

/// The hooks of a function, and of its form in which stream 0 is the thread's.
macro_rules! on_stream {
    ($name:ident, $usage:ident, ($($before:ident)*; $($after:ident)*)) => {{
        imports! { CUDA; fn $name($($before: usize,)* stream: Handle $(, $after: usize)*); }
        fn run($($before: usize,)* stream: Handle $(, $after: usize)*) -> Outcome {
            in_turn(stream, $usage, |stream| $name($($before,)* stream $(, $after)*))
        }
        &[
            hook!(CUDA, stringify!($name), ($($before: usize,)* stream: Handle $(, $after: usize)*)
                run($($before,)* stream $(, $after)*)),
            hook!(CUDA, concat!(stringify!($name), "_ptsz"),
                ($($before: usize,)* stream: Handle $(, $after: usize)*)
                run($($before,)* per_thread(stream) $(, $after)*)),
        ]
    }};
}

macro_rules! on_streams {
    ($($usage:ident $arguments:tt: $($name:ident),+;)*) => { &[$($(on_stream!($name, $usage, $arguments)),+),*] };
}

/// In a stand-in, the form for the thread's stream uses the legacy one too, with which that takes turns.
macro_rules! on_default {
    ($name:ident, ($($argument:ident)*)) => {{
        imports! { CUDA;
            fn $name($($argument: usize),*);
            fn of_thread($($argument: usize),*) = concat!(stringify!($name), "_ptds");
        }
        fn run($($argument: usize),*) -> Outcome {
            in_turn(0, Works, |_| $name($($argument),*))
        }
        &[
            hook!(CUDA, stringify!($name), ($($argument: usize),*) run($($argument),*)),
            hook!(CUDA, concat!(stringify!($name), "_ptds"), ($($argument: usize),*) {
                if current_stand_in().is_some() { run($($argument),*) } else { of_thread($($argument),*) }
            }),
        ]
    }};
}

macro_rules! on_default_stream {
    ($($arguments:tt: $($name:ident),+;)*) => { &[$($(on_default!($name, $arguments)),+),*] };
}

static ON_STREAMS: &[&[Hook]] = on_streams! {
    Asks(;): cuStreamEndCaptureToCig;
    Asks(; a): cuStreamEndCapture, cuStreamGetDevice, cuStreamGetFlags, cuStreamGetId, cuStreamGetPriority,
        cuStreamIsCapturing;
    Asks(; a b): cuStreamGetAttribute, cuStreamGetCaptureInfo, cuStreamGetCtx_v2, cuStreamGetDevResource,
        cuStreamSetAttribute;
    Asks(; a b c): cuStreamUpdateCaptureDependencies;
    Asks(; a b c d): cuStreamUpdateCaptureDependencies_v2;
    Asks(; a b c d e): cuStreamGetCaptureInfo_v2;
    Asks(; a b c d e f): cuStreamGetCaptureInfo_v3;
    Waits(;): cuStreamQuery;
    Works(;): cuStreamBeginCapture;
    Works(; a): cuStreamBeginCaptureToCig, cuStreamBeginCapture_v2;
    Works(; a b): cuLaunchHostFunc, cuStreamWaitEvent;
    Works(; a b c): cuLaunchHostFunc_v2, cuStreamAddCallback, cuStreamAttachMemAsync, cuStreamBatchMemOp,
        cuStreamBatchMemOp_v2, cuStreamWaitValue32, cuStreamWaitValue32_v2, cuStreamWaitValue64,
        cuStreamWaitValue64_v2, cuStreamWriteValue32, cuStreamWriteValue32_v2, cuStreamWriteValue64,
        cuStreamWriteValue64_v2;
    Works(; a b c d): cuStreamBeginRecaptureToGraph;
    Works(; a b c d e): cuStreamBeginCaptureToGraph;
    Works(a;): cuEventRecord, cuMemcpy2DAsync_v2, cuMemcpy3DAsync_v2, cuMemcpy3DPeerAsync;
    Works(a; b): cuEventRecordWithFlags;
    Works(a b;): cuGraphicsMapResources, cuGraphicsUnmapResources, cuMemMapArrayAsync,
        cuMemcpy3DWithAttributesAsync;
    Works(a b c;): cuFabricCpyBatchAsync, cuMemPrefetchAsync, cuMemcpy3DBatchAsync_v2, cuMemcpyAsync,
        cuMemcpyDtoDAsync_v2, cuMemcpyDtoHAsync_v2, cuMemcpyHtoDAsync_v2, cuMemsetD16Async, cuMemsetD32Async,
        cuMemsetD8Async, cuSignalExternalSemaphoresAsync, cuWaitExternalSemaphoresAsync;
    Works(a b c d;): cuMemBatchDecompressAsync, cuMemDiscardBatchAsync, cuMemPrefetchAsync_v2,
        cuMemcpy3DBatchAsync, cuMemcpyAtoHAsync_v2, cuMemcpyHtoAAsync_v2, cuMemcpyWithAttributesAsync;
    Works(a b c d e;): cuMemcpyPeerAsync, cuMemsetD2D16Async, cuMemsetD2D32Async, cuMemsetD2D8Async;
    Works(a b c d e f g;): cuMemDiscardAndPrefetchBatchAsync, cuMemPrefetchBatchAsync, cuMemcpyBatchAsync_v2;
    Works(a b c d e f g h;): cuMemcpyBatchAsync;
    Works(a b c d e f g h; i): cuLaunchCooperativeKernel;
    Works(a b c d e f g h; i j): cuLaunchKernel;
};

static ON_DEFAULT_STREAM: &[&[Hook]] = on_default_stream! {
    (a): cuMemcpy2DUnaligned_v2, cuMemcpy2D_v2, cuMemcpy3DPeer, cuMemcpy3D_v2;
    (a b c): cuMemcpyDtoD_v2, cuMemcpyDtoH_v2, cuMemcpyHtoD_v2, cuMemcpy, cuMemsetD16_v2, cuMemsetD32_v2,
        cuMemsetD8_v2;
    (a b c d): cuMemcpyAtoD_v2, cuMemcpyAtoH_v2, cuMemcpyDtoA_v2, cuMemcpyHtoA_v2;
    (a b c d e): cuMemcpyAtoA_v2, cuMemcpyPeer, cuMemsetD2D16_v2, cuMemsetD2D32_v2, cuMemsetD2D8_v2;
};

pub fn all_hooks() -> impl Iterator<Item = &'static Hook> {
    ON_STREAMS
        .iter()
        .chain(ON_DEFAULT_STREAM)
        .copied()
        .flatten()
        .chain(HOOKS)
}

/// `CUlaunchConfig`, in words.
type Launch = [Handle; 7];
const LAUNCH_STREAM: usize = 4;
const NON_BLOCKING: c_uint = 1;

fn created(stream: Pointer<Handle>, flags: c_uint) -> Outcome {
    if flags & NON_BLOCKING == 0 {
        make_blocking(stream.get()?)
    } else {
        Ok(())
    }
}

hooks! { CUDA;
    fn cuStreamCreate(stream: Pointer<Handle>, flags: c_uint) {
        real::cuStreamCreate(stream, flags).and_then(|()| created(stream, flags))
    }

    fn cuStreamCreateWithPriority(stream: Pointer<Handle>, flags: c_uint, priority: c_int) {
        real::cuStreamCreateWithPriority(stream, flags, priority).and_then(|()| created(stream, flags))
    }

    fn cuStreamDestroy(stream: Handle) {
        cuStreamDestroy_v2(stream)
    }

    fn cuStreamDestroy_v2(stream: Handle) {
        before_destroying(stream);
        real::cuStreamDestroy_v2(stream)
    }

    fn cuStreamSynchronize(stream: Handle) {
        after_wait(in_turn(stream, Waits, real::cuStreamSynchronize))
    }
    fn cuStreamSynchronize_ptsz(stream: Handle) {
        cuStreamSynchronize(per_thread(stream))
    }
    fn cuEventSynchronize(event: Handle) {
        after_wait(real::cuEventSynchronize(event))
    }

    fn cuStreamCopyAttributes(to: Handle, from: Handle) {
        in_turn(to, Asks, |to| {
            in_turn(from, Asks, |from| real::cuStreamCopyAttributes(to, from))
        })
    }

    fn cuStreamCopyAttributes_ptsz(to: Handle, from: Handle) {
        cuStreamCopyAttributes(per_thread(to), per_thread(from))
    }

    fn cuLaunchKernelEx(launch: Pointer<Launch>, function: Handle, arguments: Handle, extra: Handle) {
        let mut launch = launch.get()?;
        in_turn(launch[LAUNCH_STREAM], Works, |stream| {
            launch[LAUNCH_STREAM] = stream;
            real::cuLaunchKernelEx(Pointer::to(&mut launch), function, arguments, extra)
        })
    }

    fn cuLaunchKernelEx_ptsz(launch: Pointer<Launch>, function: Handle, arguments: Handle, extra: Handle) {
        let mut launch = launch.get()?;
        launch[LAUNCH_STREAM] = per_thread(launch[LAUNCH_STREAM]);
        cuLaunchKernelEx(Pointer::to(&mut launch), function, arguments, extra)
    }
}
