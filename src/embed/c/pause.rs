//! The calls of the thread that holds a pause.

use std::ffi::{c_int, c_void};
use std::fmt::Write;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::errors::{array, given, misuse, status, this_thread};
use super::heap::{Heap, regions, share_of};
use crate::embed::{Pause, Scan};
use crate::ground::error::require;
use crate::heap::Region;
use crate::verify::Loss;
use crate::{Error, Result};

pub type Visit = unsafe extern "C" fn(*mut c_void, usize, *const *mut c_void, usize);
pub type Share = unsafe extern "C" fn(*mut c_void, *const Scan);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_pause(heap: *mut Heap) -> c_int {
    status("pause", || {
        // SAFETY: as the module requires. The share is kept beside the pause, and outlives it.
        let (share, heap): (_, &'static Heap) = unsafe { (share_of(heap)?, &*heap) };
        let pause = heap.pipeline.pause()?;
        if let Some(cause) = heap.lost_store.get() {
            return Err(Error::Invalid(format!("a root may have been lost in {cause}")));
        }
        heap.pause.replace(Some((pause, share)));
        heap.pauser.store(this_thread(), Relaxed);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_resume(heap: *mut Heap) -> c_int {
    status("resume", || {
        // SAFETY: as the module requires.
        let heap = unsafe { with(heap, |_| Ok(())).and(given(heap)) }?;
        heap.pauser.store(0, Relaxed);
        let (pause, _share) = heap.pause.take().expect("the pauser has put it there");
        pause.resume()
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_scan_roots(
    heap: *mut Heap,
    regions: *const u32,
    count: usize,
    visit: Option<Visit>,
    context: *mut c_void,
) -> c_int {
    // SAFETY: as the module requires.
    status("scan_roots", || unsafe {
        let (regions, visit) = (collection_set(regions, count)?, visitor(visit, context)?);
        with(heap, |pause| pause.scan_roots(&regions, visit).map(drop))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_share_roots(
    heap: *mut Heap,
    regions: *const u32,
    count: usize,
    share: Option<Share>,
    context: *mut c_void,
) -> c_int {
    // SAFETY: as the module requires.
    status("share_roots", || unsafe {
        let regions = collection_set(regions, count)?;
        let share = share.ok_or_else(|| misuse("share is NULL"))?;
        with(heap, |pause| pause.share_roots(&regions, |scan| share(context, scan)).map(drop))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_work(
    scan: *const Scan,
    visit: Option<Visit>,
    context: *mut c_void,
) -> c_int {
    // SAFETY: as the module requires.
    status("work", || unsafe {
        let visit = visitor(visit, context)?;
        given(scan)?.work(|roots| visit(0, roots))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_promote(heap: *mut Heap, first: u32, count: u32) -> c_int {
    // SAFETY: as the module requires.
    status("promote", || unsafe { with(heap, |pause| pause.promote(regions(first, count)?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_free(heap: *mut Heap, first: u32, count: u32) -> c_int {
    // SAFETY: as the module requires.
    status("free", || unsafe { with(heap, |pause| pause.free(regions(first, count)?)) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_verify(heap: *mut Heap) -> c_int {
    let verify = |pause: &mut Pause<'_>| {
        let report = pause.verify()?;
        let mut text = format!("{} lost, {} cards stranded", report.lost, report.stranded);
        for Loss { slot, value, .. } in &report.losses {
            let _ = write!(text, "\n  slot {slot:#x} points to {value:#x}, and is not remembered");
        }
        require!(report.is_clean(), "{text}");
        Ok(())
    };
    // SAFETY: as the module requires.
    status("verify", || unsafe { with(heap, verify) })
}

/// # Safety
/// As for [`array`].
unsafe fn collection_set(regions: *const u32, count: usize) -> Result<Vec<Region>> {
    // SAFETY: as the caller promises.
    Ok(unsafe { array(regions, count) }?.iter().copied().map(Region).collect())
}

/// # Safety
/// `visit` may be called with `context` on any thread, for as long as the result lives.
unsafe fn visitor(
    visit: Option<Visit>,
    context: *mut c_void,
) -> Result<impl Fn(usize, &[usize]) + Sync> {
    let visit = visit.ok_or_else(|| misuse("visit is NULL"))?;
    let context = context.expose_provenance();
    Ok(move |thread, roots: &[usize]| {
        let context = ptr::with_exposed_provenance_mut(context);
        // SAFETY: as the caller promises. A pointer has the layout of its address.
        unsafe { visit(context, thread, roots.as_ptr().cast(), roots.len()) };
    })
}

/// # Safety
/// `heap` is null, or started.
unsafe fn with(heap: *mut Heap, step: impl FnOnce(&mut Pause<'_>) -> Result<()>) -> Result<()> {
    // SAFETY: as the caller promises.
    let Heap { pause, pauser, .. } = unsafe { given(heap) }?;
    require!(pauser.load(Relaxed) == this_thread(), "this thread holds no pause");
    let mut pause = pause.try_borrow_mut().map_err(|_| misuse("a callback called it"))?;
    step(&mut pause.as_mut().expect("the pauser has put it there").0)
}
