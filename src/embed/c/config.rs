//! A C runtime's description of itself, as a [`Runtime`].

use std::ffi::{c_int, c_void};
use std::hint::select_unpredictable;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use super::errors::misuse;
use crate::barrier::{CondCardMark, Design, Fenceless};
use crate::ground::error::require;
use crate::heap::{Layout, Runtime};
use crate::remset::Group;
use crate::{Error, Options, Result};

pub const CARDMARK_FENCELESS: c_int = 0;
pub const CARDMARK_COND_CARD: c_int = 1;

pub type Walk =
    unsafe extern "C" fn(*mut c_void, *mut c_void, *mut c_void, *mut *mut c_void) -> isize;
pub type Request = unsafe extern "C" fn(*mut c_void);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Config {
    pub base: *mut c_void,
    pub size: usize,
    pub region_size: usize,
    pub card_size: usize,
    pub tracks_old: bool,
    pub reference_size: usize,
    pub tag_mask: u64,
    pub pointer_tag: u64,
    pub ignored_bits: u64,
    pub shift: u32,
    pub origin: *mut c_void,
    pub context: *mut c_void,
    pub walk: Option<Walk>,
    pub request_polls: Option<Request>,
    pub barrier: c_int,
    pub refiners: usize,
    pub pause_threads: usize,
    pub backlog: usize,
    pub pause_goal_us: u64,
}

#[unsafe(no_mangle)]
pub extern "C" fn cardmark_defaults() -> Config {
    let Layout { region_size, card_size, reference_size, tracks_old, .. } = Layout::new(0..0);
    let Options { refiners, backlog, .. } = Options::default();
    Config {
        base: ptr::null_mut(),
        size: 0,
        region_size,
        card_size,
        tracks_old,
        reference_size,
        tag_mask: 0,
        pointer_tag: 0,
        ignored_bits: 0,
        shift: 0,
        origin: ptr::null_mut(),
        context: ptr::null_mut(),
        walk: None,
        request_polls: None,
        barrier: CARDMARK_FENCELESS,
        refiners,
        pause_threads: 0,
        backlog: backlog.unwrap_or(usize::MAX),
        pause_goal_us: 0,
    }
}

/// A checked [`Config`], whose memory and callbacks keep the header's rules.
#[derive(Clone, Copy)]
pub(super) struct Described(Config, Walk);

// SAFETY: the header says that the callbacks are called on any thread, and slots loaded there.
unsafe impl Send for Described {}
// SAFETY: as above.
unsafe impl Sync for Described {}

impl Described {
    /// # Safety
    /// The runtime keeps the header's rules for as long as this or a copy of it is used.
    pub(super) unsafe fn new(config: Config) -> Result<Self> {
        let Config { tag_mask, pointer_tag, shift, .. } = config;
        require!(
            pointer_tag & !tag_mask == 0,
            "pointer_tag {pointer_tag:#x} has bits outside tag_mask {tag_mask:#x}"
        );
        require!(shift < 32, "a reference's shift is under 32, not {shift}");
        Ok(Self(config, config.walk.ok_or_else(|| misuse("walk is NULL"))?))
    }

    /// Both barriers begin by leaving at a card that is not clean, as the header's fast path does.
    pub(super) fn design(&self) -> Result<Design> {
        match self.0.barrier {
            CARDMARK_FENCELESS => Ok(Design::of::<Fenceless>()),
            CARDMARK_COND_CARD => Ok(Design::of::<CondCardMark>()),
            other => Err(Error::Invalid(format!(
                "barrier {other} is neither CARDMARK_FENCELESS nor CARDMARK_COND_CARD"
            ))),
        }
    }

    pub(super) fn is_fenceless(&self) -> bool {
        self.0.barrier == CARDMARK_FENCELESS
    }

    pub(super) fn layout(&self) -> Result<Layout> {
        let Config { base, size, region_size, card_size, reference_size, tracks_old, .. } = self.0;
        let base = base.expose_provenance();
        let end = base.checked_add(size).ok_or_else(|| misuse("the heap ends past 2^64"))?;
        Ok(Layout { memory: base..end, region_size, card_size, reference_size, tracks_old })
    }

    pub(super) fn options(&self) -> Options {
        let Config { refiners, pause_threads, backlog, pause_goal_us, .. } = self.0;
        Options {
            refiners,
            backlog: Some(backlog),
            group: Group::Young,
            pause_threads: (pause_threads > 0).then_some(pause_threads),
            pause_goal: (pause_goal_us > 0).then(|| Duration::from_micros(pause_goal_us)),
            ..Options::default()
        }
    }
}

impl Runtime for Described {
    fn walk(&self, card: Range<usize>, slots: &mut Vec<usize>) -> bool {
        let room = card.len() >> self.0.reference_size.trailing_zeros();
        slots.reserve(room);
        let [low, high] = [card.start, card.end].map(ptr::with_exposed_provenance_mut);
        let places = slots.spare_capacity_mut().as_mut_ptr().cast();
        // SAFETY: there is room for every slot that the card could have, as the header says.
        let count = unsafe { self.1(self.0.context, low, high, places) };
        let Ok(count) = usize::try_from(count) else { return false };
        assert!(
            count <= room,
            "the walk of {card:#x?} gave {count} slots, and had room for {room}"
        );
        // SAFETY: the walk has written that many.
        unsafe { slots.set_len(slots.len() + count) };
        true
    }

    #[inline]
    fn load(&self, slot: usize) -> usize {
        let Config { reference_size, tag_mask, pointer_tag, ignored_bits, shift, origin, .. } =
            self.0;
        let slot = ptr::with_exposed_provenance_mut::<c_void>(slot);
        // SAFETY: it is asked only for aligned addresses in allocated regions, which are mapped.
        let bits = unsafe {
            match reference_size {
                4 => AtomicU32::from_ptr(slot.cast()).load(Relaxed).into(),
                _ => AtomicU64::from_ptr(slot.cast()).load(Relaxed),
            }
        };
        let offset = (bits & !(tag_mask | ignored_bits)) as usize;
        let is_reference = (bits & tag_mask == pointer_tag) & (bits != 0);
        select_unpredictable(is_reference, origin.addr().wrapping_add(offset << shift), 0)
    }

    fn request_polls(&self) {
        // SAFETY: it may be called on any thread, as the header says.
        self.0.request_polls.inspect(|request| unsafe { request(self.0.context) });
    }
}
