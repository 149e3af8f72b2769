//! Starting and stopping a pipeline, and the calls that any thread may make.

use std::cell::RefCell;
use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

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

/// A pointer to one is from an `Arc`. Each thread and pause has a share, so none outlives it.
pub struct Heap {
    /// It borrows `pipeline`. Only the `pauser` touches it.
    pub(super) pause: RefCell<Option<(Pause<'static>, Arc<Heap>)>>,
    /// The thread that holds the pause, or 0. Another's number means nothing to a reader.
    pub(super) pauser: AtomicUsize,
    pub(super) pipeline: Pipeline<AnyBarrier>,
    pub(super) runtime: Described,
    /// Why a barrier failed, which has no status to return.
    pub(super) lost_store: OnceLock<String>,
}

// SAFETY: a pause is put into its cell, used and taken out by one thread, while the world is stopped.
unsafe impl Send for Heap {}
// SAFETY: as above.
unsafe impl Sync for Heap {}

/// Keeps `heap` from stopping for as long as the result lives.
///
/// # Safety
/// `heap` is null, or started.
pub(super) unsafe fn share_of(heap: *const Heap) -> Result<Arc<Heap>> {
    // SAFETY: a started heap is from `Arc::into_raw`, and still has that share.
    unsafe {
        given(heap)?;
        Arc::increment_strong_count(heap);
        Ok(Arc::from_raw(heap))
    }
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
        let (pause, pauser, lost_store) = Default::default();
        let heap = Arc::new(Heap { pause, pauser, pipeline, runtime, lost_store });
        Ok(Arc::into_raw(heap).cast_mut())
    };
    contain("start", start).unwrap_or(ptr::null_mut())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_stop(heap: *mut Heap) -> c_int {
    status("stop", || {
        // SAFETY: as the module requires.
        let pauser = unsafe { given(heap) }?.pauser.load(Relaxed);
        require!(pauser == 0, "a pause has not been resumed");
        // SAFETY: as the module requires. The caller gets its share back unless this succeeds.
        Arc::try_unwrap(unsafe { Arc::from_raw(heap) }).map(drop).map_err(|heap| {
            let _ = Arc::into_raw(heap);
            misuse("a thread is still attached, or is attaching or pausing")
        })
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
