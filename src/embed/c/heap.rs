//! Starting and stopping a pipeline, and the calls that any thread may make.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::config::{Config, Described};
use super::errors::{array, contain, given, misuse, status};
use crate::barrier::AnyBarrier;
use crate::embed::{Pause, Pipeline};
use crate::ground::error::require;
use crate::heap::RegionKind;
use crate::{Error, Result};

pub const CARDMARK_YOUNG: c_int = 1;
pub const CARDMARK_OLD: c_int = 2;
pub const CARDMARK_HUMONGOUS: c_int = 3;

pub struct Heap {
    /// It borrows `pipeline`. Only the `pauser` touches it.
    pub(super) pause: RefCell<Option<Pause<'static>>>,
    /// The thread that holds the pause, or 0. Another's number means nothing to a reader.
    pub(super) pauser: AtomicUsize,
    pub(super) pipeline: Pipeline<AnyBarrier>,
    pub(super) runtime: Described,
    pub(super) attached: AtomicUsize,
    /// Why a barrier failed, which has no status to return.
    pub(super) lost_store: OnceLock<String>,
}

#[repr(C)]
pub struct Statistics {
    pub cards_enqueued: u64,
    pub cards_refined: u64,
    pub cards_assisted: u64,
    pub cards_drained: u64,
    pub handshakes: u64,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_start(config: *const Config) -> *mut Heap {
    let start = || {
        // SAFETY: as the module requires.
        let runtime = unsafe { Described::new(*given(config)?) }?;
        let heap = crate::heap::Heap::of_runtime(&runtime.layout()?, runtime)?;
        let pipeline = Pipeline::start(runtime.design()?, heap, &runtime.options())?;
        let (pause, pauser, attached, lost_store) = Default::default();
        Ok(Box::into_raw(Box::new(Heap { pause, pauser, pipeline, runtime, attached, lost_store })))
    };
    contain("start", start).unwrap_or(ptr::null_mut())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_stop(heap: *mut Heap) -> c_int {
    status("stop", || {
        // SAFETY: as the module requires.
        let Heap { attached, pauser, .. } = unsafe { given(heap) }?;
        require!(attached.load(Relaxed) == 0, "a thread is still attached");
        require!(pauser.load(Relaxed) == 0, "a pause has not been resumed");
        // SAFETY: it came from a box, and no thread or pause borrows it.
        drop(unsafe { Box::from_raw(heap) });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_allocate(
    heap: *mut Heap,
    first: u32,
    count: u32,
    kind: c_int,
) -> c_int {
    status("allocate", || {
        let kind = match kind {
            CARDMARK_YOUNG => RegionKind::Young,
            CARDMARK_OLD => RegionKind::Old,
            CARDMARK_HUMONGOUS => RegionKind::Humongous,
            _ => return Err(Error::Invalid(format!("{kind} is not a kind of region"))),
        };
        // SAFETY: as the module requires.
        unsafe { given(heap) }?.pipeline.allocate(regions(first, count)?, kind)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_remember(
    heap: *mut Heap,
    slots: *const *mut c_void,
    count: usize,
) -> c_int {
    // SAFETY: as the module requires. A pointer has the layout of its address.
    status("remember", || unsafe { given(heap)?.pipeline.remember(array(slots.cast(), count)?) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_count(heap: *mut Heap, statistics: *mut Statistics) -> c_int {
    status("count", || {
        // SAFETY: as the module requires.
        let totals = unsafe { given(heap) }?.pipeline.statistics();
        let totals = Statistics {
            cards_enqueued: totals.cards_enqueued,
            cards_refined: totals.cards_refined,
            cards_assisted: totals.cards_assisted,
            cards_drained: totals.cards_drained,
            handshakes: totals.handshakes,
        };
        require!(!statistics.is_null(), "an argument is NULL");
        // SAFETY: as the module requires.
        unsafe { statistics.write(totals) };
        Ok(())
    })
}

pub(super) fn regions(first: u32, count: u32) -> Result<Range<u32>> {
    Ok(first..first.checked_add(count).ok_or_else(|| misuse("the regions end past 2^32"))?)
}
