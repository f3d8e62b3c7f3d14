//! Gives a stand-in the two rules of an ordinary context that a green one lacks. Each thread has a default
//! stream of its own. And a stream that is made without `CU_STREAM_NON_BLOCKING` takes turns with the legacy
//! default stream: without that, `cudaMemcpy` would not wait for a kernel on such a stream, and would copy
//! what is not yet there.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use super::api::{cuEventCreate, cuEventDestroy_v2, cuEventRecord, cuStreamIsCapturing, cuStreamWaitEvent};
use super::contexts::{real::cuCtxGetCurrent, within};
use super::green::{self, Role};
use super::streams::real::{cuStreamCreate, cuStreamDestroy_v2};
use crate::pointer::ask;
use crate::{Handle, Outcome, lock};

const NULL: Handle = 0;
const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;
const UNTIMED: u32 = 2;

/// What a call does with its stream.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    Asks,
    Waits,
    Works,
}

/// A stream that takes turns with the legacy one.
struct Blocking {
    stream: Handle,
    context: Handle,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// 0 once the stream is gone.
    event: Handle,
    /// It has work that the legacy stream does not wait for yet.
    is_ahead: bool,
    /// `LEGACY_CALLS` when it last waited for the legacy stream.
    seen_calls: Option<u64>,
}

static BLOCKING: RwLock<BTreeMap<Handle, Arc<Blocking>>> = RwLock::new(BTreeMap::new());
/// Spares most frameworks' launches any look-up, since all their streams are non-blocking.
static ANY: AtomicBool = AtomicBool::new(false);
static AHEAD: AtomicUsize = AtomicUsize::new(0);
static LEGACY_CALLS: AtomicU64 = AtomicU64::new(0);

fn blocking<T>(read: impl FnOnce(&BTreeMap<Handle, Arc<Blocking>>) -> T) -> T {
    read(&BLOCKING.read().unwrap_or_else(PoisonError::into_inner))
}

impl Blocking {
    /// Makes `second` wait for what `first` has so far. Returns false during a capture, whose calls run
    /// nothing.
    fn join(&self, event: Handle, first: Handle, second: Handle) -> Outcome<bool> {
        if ask(|status| cuStreamIsCapturing(self.stream, status))? != 0 {
            return Ok(false);
        }
        within(self.context, || {
            cuEventRecord(event, first).and_then(|()| cuStreamWaitEvent(second, event, 0))
        })
        .map(|()| true)
    }

    fn set_ahead(state: &mut State, is_ahead: bool) {
        match (std::mem::replace(&mut state.is_ahead, is_ahead), is_ahead) {
            (false, true) => _ = AHEAD.fetch_add(1, SeqCst),
            (true, false) => _ = AHEAD.fetch_sub(1, SeqCst),
            _ => {}
        }
    }

    fn hold_up_legacy(&self) -> Outcome {
        let mut state = lock(&self.state);
        if state.is_ahead && self.join(state.event, self.stream, NULL)? {
            Self::set_ahead(&mut state, false);
        }
        Ok(())
    }

    fn work(&self, call: impl FnOnce(Handle) -> Outcome) -> Outcome {
        let (mut state, calls) = (lock(&self.state), Some(LEGACY_CALLS.load(SeqCst)));
        if state.seen_calls != calls && self.join(state.event, NULL, self.stream)? {
            state.seen_calls = calls;
        }
        drop(state);
        let result = call(self.stream);
        let mut state = lock(&self.state);
        let is_alive = state.event != 0;
        Self::set_ahead(&mut state, is_alive);
        result
    }

    fn forget(&self) {
        BLOCKING
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&self.stream);
        let mut state = lock(&self.state);
        Self::set_ahead(&mut state, false);
        let _ = cuEventDestroy_v2(std::mem::take(&mut state.event));
    }
}

/// The current context, if it stands in for an ordinary one.
pub fn current_stand_in() -> Option<Handle> {
    let context = ask(cuCtxGetCurrent).ok()?;
    green::find(|green| green.context == context && green.role != Role::Own).map(|green| green.context)
}

fn add(stream: Handle, context: Handle) -> Outcome<Arc<Blocking>> {
    let state = Mutex::new(State {
        event: ask(|event| cuEventCreate(event, UNTIMED))?,
        ..State::default()
    });
    let added = Arc::new(Blocking {
        stream,
        context,
        state,
    });
    BLOCKING
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .insert(stream, Arc::clone(&added));
    ANY.store(true, SeqCst);
    Ok(added)
}

pub fn make_blocking(stream: Handle) -> Outcome {
    current_stand_in().map_or(Ok(()), |context| add(stream, context).map(drop))
}

/// The stream's work goes on after it is destroyed.
pub fn before_destroying(stream: Handle) {
    if let Some(found) = blocking(|all| all.get(&stream).cloned()) {
        let _ = found.hold_up_legacy();
        found.forget();
    }
}

pub fn forget_streams_of(context: Handle) {
    let all: Vec<_> = blocking(|all| {
        all.values()
            .filter(|found| found.context == context)
            .cloned()
            .collect()
    });
    all.iter().for_each(|found| found.forget());
}

/// A thread's default stream in one context.
struct OfThread {
    made: Arc<Blocking>,
    pid: u32,
}

impl OfThread {
    fn is_alive(&self) -> bool {
        lock(&self.made.state).event != 0
    }
}

impl Drop for OfThread {
    fn drop(&mut self) {
        // A forked child has the thread's variables, but not the driver.
        if self.pid == std::process::id() && self.is_alive() {
            let _ = within(self.made.context, || {
                before_destroying(self.made.stream);
                cuStreamDestroy_v2(self.made.stream)
            });
        }
    }
}

thread_local!(static OF_THREAD: RefCell<Vec<OfThread>> = const { RefCell::new(Vec::new()) });

fn stream_of_thread() -> Outcome<Handle> {
    let context = ask(cuCtxGetCurrent)?;
    let find = |streams: &RefCell<Vec<OfThread>>| {
        let known = streams
            .borrow()
            .iter()
            .find(|own| own.made.context == context && own.is_alive())
            .map(|own| own.made.stream);
        if known.is_some() || current_stand_in().is_none() {
            return Ok(known.unwrap_or(PER_THREAD));
        }
        let made = add(ask(|stream| cuStreamCreate(stream, 0))?, context)?;
        streams.borrow_mut().retain(OfThread::is_alive);
        streams.borrow_mut().push(OfThread {
            made: Arc::clone(&made),
            pid: std::process::id(),
        });
        Ok(made.stream)
    };
    // Exit handlers run after the thread's variables are gone. The legacy stream keeps their order too.
    OF_THREAD.try_with(find).unwrap_or(Ok(NULL))
}

#[cold]
fn hold_up_legacy() -> Outcome {
    let context = ask(cuCtxGetCurrent)?;
    let all: Vec<_> = blocking(|all| {
        all.values()
            .filter(|found| found.context == context)
            .cloned()
            .collect()
    });
    all.iter().try_for_each(|found| found.hold_up_legacy())
}

/// Runs a call on the stream that the program means, in its turn.
#[inline]
pub fn in_turn(stream: Handle, usage: Use, call: impl FnOnce(Handle) -> Outcome) -> Outcome {
    let stream = match stream {
        PER_THREAD => stream_of_thread()?,
        // The two are one stream, and only this name is sure to be the green context's.
        LEGACY => NULL,
        _ => stream,
    };
    if stream != NULL {
        let found =
            (usage == Use::Works && ANY.load(SeqCst)).then(|| blocking(|all| all.get(&stream).cloned()));
        return match found.flatten() {
            Some(found) => found.work(call),
            None => call(stream),
        };
    }
    if usage != Use::Asks && AHEAD.load(SeqCst) > 0 {
        hold_up_legacy()?;
    }
    let result = call(NULL);
    if usage == Use::Works && ANY.load(SeqCst) {
        LEGACY_CALLS.fetch_add(1, SeqCst);
    }
    result
}

/// The stream that a `_ptsz` function means, as the other functions take it.
pub fn per_thread(stream: Handle) -> Handle {
    if stream == NULL { PER_THREAD } else { stream }
}
