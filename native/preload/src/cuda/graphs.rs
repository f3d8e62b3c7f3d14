//! Charges graphs that allocate. The driver takes their memory when it uploads them, which a launch does by
//! itself. So each launch is preceded by an upload, which can still be taken back.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::api::{self, CUDA};
use super::card::{self, current_meter, published};
use super::order::{Use::Works, in_turn, per_thread};
use super::reserves::Reserve;
use crate::interpose::hooks;
use crate::pointer::{Pointer, ask};
use crate::{Handle, Outcome, lock};

const CHILD_NODE: c_int = 4;
const ALLOCATION_NODE: c_int = 10;
const FREE_NODE: c_int = 11;
const UPLOAD_AT_ONCE: u64 = 2;

/// The most that a graph has allocated at one time, by card.
type Peaks = BTreeMap<c_int, u64>;

/// Of each executable graph that allocates.
static PEAKS: Mutex<BTreeMap<Handle, Peaks>> = Mutex::new(BTreeMap::new());
/// Spares the launches of most programs the look-up.
static ANY: AtomicBool = AtomicBool::new(false);

/// Follows the nodes in the order of their making, which is one in which they can run.
fn walk(graph: Handle, live: &mut BTreeMap<Handle, (c_int, u64)>, peaks: &mut Peaks) -> Outcome {
    let mut count = ask(|count| api::cuGraphGetNodes(graph, std::ptr::null_mut(), count))?;
    let mut nodes = vec![0; count];
    if count > 0 {
        api::cuGraphGetNodes(graph, nodes.as_mut_ptr(), Pointer::to(&mut count))?;
    }
    for node in nodes {
        match ask(|kind| api::cuGraphNodeGetType(node, kind))? {
            CHILD_NODE => walk(
                ask(|child| api::cuGraphChildGraphNodeGetGraph(node, child))?,
                live,
                peaks,
            )?,
            FREE_NODE => _ = live.remove(&ask(|address| api::cuGraphMemFreeNodeGetParams(node, address))?),
            ALLOCATION_NODE => {
                let node = ask(|parameters| api::cuGraphMemAllocNodeGetParams(node, parameters))?;
                let Some(device) = node.properties.location.device() else {
                    continue;
                };
                live.insert(node.address, (device, node.bytes));
                let now: u64 = live
                    .values()
                    .filter(|(on, _)| *on == device)
                    .map(|(_, bytes)| bytes)
                    .sum();
                peaks
                    .entry(device)
                    .and_modify(|peak| *peak = now.max(*peak))
                    .or_insert(now);
            }
            _ => {}
        }
    }
    Ok(())
}

fn peaks_of(graph: Handle) -> Peaks {
    let mut peaks = Peaks::new();
    if card::meters().next().is_some() {
        // The call that follows reports a bad graph.
        let _ = walk(graph, &mut BTreeMap::new(), &mut peaks);
    }
    peaks
}

fn remember(executable: Handle, peaks: Peaks) {
    let mut all = lock(&PEAKS);
    all.remove(&executable);
    all.extend((!peaks.is_empty()).then_some((executable, peaks)));
    ANY.store(!all.is_empty(), Relaxed);
}

/// Runs an upload with room granted on each of the cards. Trimming undoes it.
fn upload(mut peaks: Peaks, call: &dyn Fn() -> Outcome) -> Outcome {
    let Some((device, bytes)) = peaks.pop_first() else {
        return call();
    };
    match card::leased(device).and_then(card::Card::meter) {
        Some(meter) => Reserve::Graphs(device).take(meter, bytes, || upload(peaks, call), drop),
        None => upload(peaks, call),
    }
}

/// Does nothing, and returns false, for a graph that does not allocate.
#[inline]
fn upload_if_allocating(executable: Handle, stream: Handle) -> Outcome<bool> {
    match ANY
        .load(Relaxed)
        .then(|| lock(&PEAKS).get(&executable).cloned())
        .flatten()
    {
        Some(peaks) => upload(peaks, &|| real::cuGraphUpload(executable, stream)).map(|()| true),
        None => Ok(false),
    }
}

/// The executable graph itself takes some memory too.
fn instantiate(
    executable: Pointer<Handle>,
    graph: Handle,
    flags: u64,
    call: impl Fn() -> Outcome,
) -> Outcome {
    let peaks = peaks_of(graph);
    let uploaded = if flags & UPLOAD_AT_ONCE == 0 {
        Peaks::new()
    } else {
        peaks.clone()
    };
    let undo = |()| _ = executable.get().and_then(real::cuGraphExecDestroy);
    upload(uploaded, &|| card::admit(current_meter(), &call, undo))?;
    executable.get().map(|executable| remember(executable, peaks))
}

hooks! { CUDA;
    fn cuGraphInstantiate(
        executable: Pointer<Handle>,
        graph: Handle,
        bad_node: Handle,
        log: Handle,
        log_bytes: usize,
    ) {
        instantiate(executable, graph, 0, || {
            real::cuGraphInstantiate(executable, graph, bad_node, log, log_bytes)
        })
    }

    fn cuGraphInstantiate_v2(
        executable: Pointer<Handle>,
        graph: Handle,
        bad_node: Handle,
        log: Handle,
        log_bytes: usize,
    ) {
        instantiate(executable, graph, 0, || {
            real::cuGraphInstantiate_v2(executable, graph, bad_node, log, log_bytes)
        })
    }

    fn cuGraphInstantiateWithFlags(executable: Pointer<Handle>, graph: Handle, flags: u64) {
        instantiate(executable, graph, 0, || {
            real::cuGraphInstantiateWithFlags(executable, graph, flags)
        })
    }

    /// The parameters start with the flags and a stream. The driver also writes to them.
    fn cuGraphInstantiateWithParams(
        executable: Pointer<Handle>,
        graph: Handle,
        parameters: Pointer<[usize; 2]>,
    ) {
        let [flags, given] = parameters.get()?;
        let call = || real::cuGraphInstantiateWithParams(executable, graph, parameters);
        let run = || instantiate(executable, graph, flags as u64, call);
        if flags as u64 & UPLOAD_AT_ONCE == 0 {
            return run();
        }
        let result = in_turn(given, Works, |stream| {
            parameters.set([flags, stream]).and_then(|()| run())
        });
        parameters.set([flags, given]).and(result)
    }

    fn cuGraphInstantiateWithParams_ptsz(
        executable: Pointer<Handle>,
        graph: Handle,
        parameters: Pointer<[usize; 2]>,
    ) {
        let [flags, given] = parameters.get()?;
        parameters.set([flags, per_thread(given)])?;
        let result = cuGraphInstantiateWithParams(executable, graph, parameters);
        parameters.set([flags, given]).and(result)
    }

    fn cuGraphExecUpdate(executable: Handle, graph: Handle, bad_node: Handle, result: Handle) {
        real::cuGraphExecUpdate(executable, graph, bad_node, result)
            .map(|()| remember(executable, peaks_of(graph)))
    }

    fn cuGraphExecUpdate_v2(executable: Handle, graph: Handle, result: Handle) {
        real::cuGraphExecUpdate_v2(executable, graph, result).map(|()| remember(executable, peaks_of(graph)))
    }

    fn cuGraphExecDestroy(executable: Handle) {
        remember(executable, Peaks::new());
        real::cuGraphExecDestroy(executable)
    }

    fn cuGraphUpload(executable: Handle, stream: Handle) {
        in_turn(stream, Works, |stream| {
            match upload_if_allocating(executable, stream)? {
                true => Ok(()),
                false => real::cuGraphUpload(executable, stream),
            }
        })
    }

    fn cuGraphLaunch(executable: Handle, stream: Handle) {
        in_turn(stream, Works, |stream| {
            upload_if_allocating(executable, stream)?;
            real::cuGraphLaunch(executable, stream)
        })
    }

    fn cuGraphUpload_ptsz(executable: Handle, stream: Handle) {
        cuGraphUpload(executable, per_thread(stream))
    }
    fn cuGraphLaunch_ptsz(executable: Handle, stream: Handle) {
        cuGraphLaunch(executable, per_thread(stream))
    }

    fn cuDeviceGraphMemTrim(device: c_int) {
        published(real::cuDeviceGraphMemTrim(device))
    }
}
