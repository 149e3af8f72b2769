//! A C runtime's threads, and the slow paths behind the header's or a JIT's fast ones.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::mem::offset_of;
use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::errors::{contain, given, misuse, status, this_thread};
use super::heap::{Heap, share_of};
use crate::barrier::{Barrier, CondCardMark, Fenceless};
use crate::embed::regions::outside;
use crate::ground::error::require;
use crate::heap::{CardState, Runtime};
use crate::sync::prefetch;
use crate::{Result, embed};

pub const CARDMARK_CLEAN: c_int = 0;
const _: () = assert!(CARDMARK_CLEAN == CardState::CLEAN.0 as c_int);

/// The polled word never reaches this.
const POLL_IS_DUE: u64 = u64::MAX;

/// The stores whose barriers are run together. A slow path that only lists its slot lets the
/// processor run on to the program's next cache miss.
const BATCH: usize = 128;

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
    /// Only the owner touches this and the next two. It is [`BATCH`] while no store may be listed.
    next: Cell<usize>,
    /// Slots that have yet to go through the barrier. They do so before any other call.
    stores: [Cell<usize>; BATCH],
    /// A callback that comes back in finds it borrowed.
    thread: RefCell<Box<dyn Calls>>,
    heap: Arc<Heap>,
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
        let heap = unsafe { share_of(heap) }?;
        let Descriptor { cards, card_shift, poll_word, .. } = Descriptor::of(&heap);
        let thread: Box<dyn Calls> = match heap.runtime.is_fenceless() {
            true => Box::new(embed::Thread::<Fenceless>::attach(&heap.pipeline.inner)?),
            false => Box::new(embed::Thread::<CondCardMark>::attach(&heap.pipeline.inner)?),
        };
        let attachment = Box::new(Attachment {
            public: Thread { cards, card_shift, poll_word, answered: POLL_IS_DUE.into() },
            owner: this_thread(),
            next: 0.into(),
            stores: [const { Cell::new(0) }; BATCH],
            thread: thread.into(),
            heap,
        });
        Ok(Box::into_raw(attachment).cast())
    };
    contain("attach", attach).unwrap_or(ptr::null_mut())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_detach(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires. It came from a box, which `make` has shown nobody to borrow.
    status("detach", || unsafe {
        make(thread, Call::Flush).map(|()| drop(Box::from_raw(thread.cast::<Attachment>())))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_park(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires.
    status("park", || unsafe { make(thread, Call::Park) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_unpark(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires.
    status("unpark", || unsafe { make(thread, Call::Unpark) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_poll_slow(thread: *mut Thread) -> c_int {
    // SAFETY: as the module requires.
    status("poll", || unsafe { make(thread, Call::Poll) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_store_slow(thread: *mut Thread, slot: *mut c_void) {
    let slot = slot.expose_provenance();
    // SAFETY: as the module requires.
    let Some(it) = (unsafe { thread.cast::<Attachment>().as_ref() }) else { return };
    if it.owner == this_thread() && it.next.get() < BATCH - 1 {
        it.stores[it.next.replace(it.next.get() + 1)].set(slot);
    } else {
        it.store_now(slot);
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cardmark_after_copy(
    thread: *mut Thread,
    low: *mut c_void,
    high: *mut c_void,
) {
    // SAFETY: as the module requires.
    let Some(it) = (unsafe { thread.cast::<Attachment>().as_ref() }) else { return };
    it.barrier("after_copy", || {
        require!(low <= high, "its slots end at {high:p}, before they begin at {low:p}");
        it.make(Call::Copy(low.addr()..high.addr()))
    });
}

/// # Safety
/// `thread` is null, or attached.
unsafe fn make(thread: *mut Thread, call: Call) -> Result<()> {
    // SAFETY: as the caller promises.
    unsafe { given(thread.cast::<Attachment>()) }?.make(call)
}

impl Attachment {
    #[cold]
    #[inline(never)]
    fn store_now(&self, slot: usize) {
        self.barrier("after_store", || self.make(Call::Store(slot)));
    }

    /// Runs `step`, and has every later pause fail if it does.
    fn barrier(&self, name: &str, step: impl FnOnce() -> Result<()>) {
        if let Err(message) = contain(name, step) {
            self.heap.lost_store.get_or_init(|| message);
        }
    }

    fn make(&self, call: Call) -> Result<()> {
        require!(self.owner == this_thread(), "another thread attached this handle");
        self.thread.try_borrow_mut().map_err(|_| misuse("a callback called it"))?.make(self, call)
    }
}

enum Call {
    Flush,
    Store(usize),
    Copy(Range<usize>),
    Poll,
    Park,
    Unpark,
}

/// A thread of either barrier, with the loop over its stores compiled around that.
trait Calls {
    /// Runs the listed stores' barriers and then `call`, and shows the fast path if a poll is due.
    fn make(&mut self, attachment: &Attachment, call: Call) -> Result<()>;
}

impl<B: Barrier> Calls for embed::Thread<B> {
    fn make(&mut self, attachment: &Attachment, call: Call) -> Result<()> {
        let Attachment { public, next, stores, heap, .. } = attachment;
        // It loads each slot again. Should that have been overwritten, only the new value matters.
        let mut run_barriers = |slots: &[Cell<usize>]| {
            slots.iter().for_each(|slot| prefetch(ptr::without_provenance::<u8>(slot.get())));
            slots.iter().map(Cell::get).try_for_each(|slot| {
                self.expect_allocated(slot)?;
                self.after_store(slot, heap.runtime.load(slot))
            })
        };
        attachment.barrier("after_store", || run_barriers(&stores[..next.replace(BATCH) % BATCH]));
        let outcome = match call {
            Call::Flush => Ok(()),
            Call::Store(slot) => run_barriers(&[slot.into()]),
            Call::Copy(slots) => self.after_copy(slots),
            Call::Poll => self.poll(),
            Call::Park => self.park(),
            Call::Unpark => self.unpark(),
        };
        next.set(if self.is_running() { 0 } else { BATCH });
        public.answered.set(self.answered().unwrap_or(POLL_IS_DUE));
        outcome
    }
}
