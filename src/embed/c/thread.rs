//! A C runtime's threads, and the slow paths behind the header's or a JIT's fast ones.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::errors::{contain, given, misuse, status, this_thread};
use super::heap::Heap;
use crate::barrier::AnyBarrier;
use crate::embed::regions::outside;
use crate::ground::error::require;
use crate::heap::{CardState, RegionKind, Runtime, Slot};
use crate::{Result, embed};

pub const CARDMARK_CLEAN: c_int = CardState::CLEAN.0 as c_int;

/// The polled word never reaches this.
const POLL_IS_DUE: u64 = u64::MAX;

pub type StoreEntry = unsafe extern "C" fn(*mut Thread, *mut c_void);
pub type PollEntry = unsafe extern "C" fn(*mut Thread) -> c_int;

#[repr(C)]
pub struct Thread {
    pub cards: usize,
    pub card_shift: usize,
    pub poll_word: *const u64,
    pub answered: Cell<u64>,
}

#[repr(C)]
pub struct Descriptor {
    pub cards: usize,
    pub card_shift: usize,
    pub clean: u8,
    pub store_slow: Option<StoreEntry>,
    pub poll_word: *const u64,
    pub answered_offset: usize,
    pub poll_slow: Option<PollEntry>,
}

/// What a pointer to a [`Thread`] really points to.
#[repr(C)]
struct Attachment {
    public: Thread,
    owner: usize,
    heap: *const Heap,
    /// Only the owner touches it. A callback that comes back in finds it borrowed.
    thread: RefCell<embed::Thread<AnyBarrier>>,
}

impl Descriptor {
    fn of(heap: &Heap) -> Self {
        let refinery = &heap.pipeline.inner.core.shared.refinery;
        let cards = refinery.protocol.views(0).cards.expect("both barriers have a card table");
        let addresses = outside(&refinery.heap).addresses;
        let card_shift = (cards.shift + addresses.word_shift) as usize;
        let first_card = cards.address_of(addresses.first_word);
        Self {
            cards: first_card.wrapping_sub(addresses.base >> card_shift),
            card_shift,
            clean: CardState::CLEAN.0,
            store_slow: Some(cardmark_store_slow),
            poll_word: refinery.safepoint.signal().as_ptr(),
            answered_offset: offset_of!(Thread, answered),
            poll_slow: Some(cardmark_poll_slow),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_describe(heap: *mut Heap, descriptor: *mut Descriptor) -> c_int {
    status("describe", || {
        require!(!descriptor.is_null(), "an argument is NULL");
        // SAFETY: as the module requires.
        unsafe { descriptor.write(Descriptor::of(given(heap)?)) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_attach(heap: *mut Heap) -> *mut Thread {
    let attach = || {
        // SAFETY: as the module requires.
        let heap = unsafe { given(heap) }?;
        let Descriptor { cards, card_shift, poll_word, .. } = Descriptor::of(heap);
        let public = Thread { cards, card_shift, poll_word, answered: POLL_IS_DUE.into() };
        let thread = heap.pipeline.attach()?.into();
        heap.attached.fetch_add(1, Relaxed);
        Ok(Box::into_raw(Box::new(Attachment { public, owner: this_thread(), heap, thread }))
            .cast())
    };
    contain("attach", attach).unwrap_or(ptr::null_mut())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_detach(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires. It came from a box, which `with` has shown nobody to borrow,
    // and its heap cannot stop before the count falls.
    status("detach", || unsafe {
        with(thread, |_, _| Ok(()))?;
        let heap = Box::from_raw(thread.cast::<Attachment>()).heap;
        (*heap).attached.fetch_sub(1, Relaxed);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_park(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires.
    status("park", || unsafe { with(thread, |thread, _| thread.park()) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_unpark(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires.
    status("unpark", || unsafe { with(thread, |thread, _| thread.unpark()) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_poll_slow(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires.
    status("poll", || unsafe { with(thread, |thread, _| thread.poll()) })
}

/// It loads the slot again. Should another thread have overwritten it, only that value matters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_store_slow(thread: *mut Thread, slot: *mut c_void) {
    let slot = slot.expose_provenance();
    // SAFETY: as the module requires.
    unsafe {
        barrier("after_store", thread, |thread, heap| {
            expect_allocated(heap, thread.slot(slot)?, slot)?;
            thread.after_store(slot, heap.runtime.load(slot))
        });
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_after_copy(
    thread: *mut Thread,
    low: *mut c_void,
    high: *mut c_void,
) {
    // SAFETY: as the module requires.
    unsafe {
        barrier("after_copy", thread, |thread, _| {
            require!(low <= high, "its slots end at {high:p}, before they begin at {low:p}");
            thread.after_copy(low.addr()..high.addr())
        });
    }
}

#[inline(always)]
fn expect_allocated(heap: &Heap, slot: Slot, address: usize) -> Result<()> {
    let heap = heap.pipeline.inner.heap();
    let region = heap.geometry().region_at(slot.index());
    require!(heap.kind(region) != RegionKind::Free, "slot {address:#x} is in a free region");
    Ok(())
}

/// Runs `step`, and has every later pause fail if it does.
///
/// # Safety
/// As for [`with`].
#[inline(always)]
unsafe fn barrier(
    name: &str,
    thread: *mut Thread,
    step: impl FnOnce(&mut embed::Thread<AnyBarrier>, &Heap) -> Result<()>,
) {
    // SAFETY: as the caller promises. A heap outlives its threads.
    unsafe {
        if let Err(message) = contain(name, || with(thread, step))
            && !thread.is_null()
        {
            (*(*thread.cast::<Attachment>()).heap).lost_store.get_or_init(|| message);
        }
    }
}

/// Runs `step` on the handle, and then shows its fast path whether a poll is due.
///
/// # Safety
/// `thread` is null, or attached.
#[inline(always)]
unsafe fn with(
    thread: *mut Thread,
    step: impl FnOnce(&mut embed::Thread<AnyBarrier>, &Heap) -> Result<()>,
) -> Result<()> {
    // SAFETY: as the caller promises.
    let Attachment { public, owner, heap, thread } = unsafe { given(thread.cast()) }?;
    require!(*owner == this_thread(), "another thread attached this handle");
    let mut thread = thread.try_borrow_mut().map_err(|_| misuse("a callback called it"))?;
    // SAFETY: a heap outlives its threads.
    step(&mut thread, unsafe { &**heap })?;
    public.answered.set(thread.answered().unwrap_or(POLL_IS_DUE));
    Ok(())
}
