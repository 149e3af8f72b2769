//! Faults that can be planted in the pipeline, to show that a check catches them.
//!
//! This module exists only under `cfg(cardmark_faults)`. Each fault is one `fault!` line at the
//! place that it breaks, and in an ordinary build that line expands to nothing. Plain mutants,
//! which need no race, are in `loom-tests/faults.patch` instead.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// `fault!(Name => action)` runs `action` while that fault is planted, and
/// `fault!(Name => let x = value)` replaces `x`.
macro_rules! fault {
    ($fault:ident => let $name:ident = $value:expr) => {
        let $name = if $crate::faults::Fault::$fault.is_planted() { $value } else { $name };
    };
    ($fault:ident => $action:expr) => {
        if $crate::faults::Fault::$fault.is_planted() {
            $action;
        }
    };
}

macro_rules! faults {
    ($($(#[$doc:meta])+ $variant:ident = $name:literal,)+) => {
        /// A way to lose an entry, strand a card or hang.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        #[non_exhaustive]
        pub enum Fault {
            $($(#[$doc])+ $variant,)+
        }

        impl Fault {
            /// Every fault.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name that [`FromStr`] reads.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

faults! {
    /// The range barrier runs before the copy.
    CopyBarrierFirst = "copy-barrier-first",
    /// A copy runs no barrier if its source held only nulls just before.
    CopyTrustsStaleSource = "copy-trusts-stale-source",
    /// A card that a runtime cannot parse yet is forgotten.
    UnparsedCardDropped = "unparsed-card-dropped",
    /// A swap runs no barrier.
    SwapSkipsBarrier = "swap-skips-barrier",
    /// A barrier that reads old values is not run before a swap.
    SwapHidesOldValue = "swap-hides-old-value",
    /// `g1` has no fence between the store and the load of the card.
    NoBarrierFence = "no-barrier-fence",
    /// A refiner has no fence between the clean and the scan.
    NoRefinerFence = "no-refiner-fence",
    /// A refiner scans or sweeps without a handshake.
    NoHandshake = "no-handshake",
    /// A refiner scans a card and then cleans it.
    ScanBeforeClean = "scan-before-clean",
    /// A batch joins a handshake that is already in flight.
    JoinsHandshake = "joins-handshake",
    /// A mutator fills its handshake slot outside the lock, so that a handshake can skip it.
    UnparkUnlocked = "unpark-unlocked",
    /// A mutator answers a table swap, but goes on marking the old table.
    KeepsOldTable = "keeps-old-table",
    /// A barrier sets a bit of a side table with a load and a store.
    MarkSetUnatomically = "mark-set-unatomically",
    /// A mutator parks with marks that only its protocol's state for the thread knows of.
    ParksUnflushed = "parks-unflushed",
    /// A barrier that reads old values is shown a copy only once all of it is made.
    CopyHidesAValue = "copy-hides-a-value",
    /// A handle's last buffer is dropped with it.
    BufferDroppedAtExit = "buffer-dropped-at-exit",
    /// A drain can look while an exiting handle's buffer is neither shelved nor queued.
    ExitUnlocked = "exit-unlocked",
    /// A drain leaves out notes.
    DrainSkipsNotes = "drain-skips-notes",
    /// A mutator goes on passing over what it has noted, after a pause has cleared those entries.
    NotedOutlivesPause = "noted-outlives-pause",
    /// A pause does not wait for a worker's step.
    PauseIgnoresWorker = "pause-ignores-worker",
    /// A pause does not wait for an assisting mutator's step.
    PauseIgnoresAssist = "pause-ignores-assist",
    /// A drain leaves out cards that are cleaned but not yet scanned.
    DrainSkipsCleaned = "drain-skips-cleaned",
    /// A drain sweeps only the table that mutators are marking.
    DrainSkipsOtherTable = "drain-skips-other-table",
    /// A drain scans queued cards, but leaves them dirty.
    DrainLeavesDirty = "drain-leaves-dirty",
    /// A root scan leaves out the collection set's remembered sets.
    ScanSkipsSets = "scan-skips-sets",
    /// A root scan leaves out what was queued, cleaned or deferred.
    ScanSkipsPending = "scan-skips-pending",
    /// A root scan leaves out notes, and entries that the last one put off.
    ScanSkipsPutOff = "scan-skips-put-off",
    /// A root scan cleans a card, and forgets its references into other regions.
    ScanPutsNothingOff = "scan-puts-nothing-off",
    /// Each piece of a root scan but the first leaves out its first card, slot or run.
    PieceDropsItsFirst = "piece-drops-its-first",
    /// A pause does not remember the slots that it leaves pointing at survivors.
    SurvivorsForgotten = "survivors-forgotten",
    /// Workers are woken without the lock that they go to sleep under.
    WakeUnlocked = "wake-unlocked",
    /// A mutator that parks does not wake the refiner that waits for it.
    ParkWakesNobody = "park-wakes-nobody",
    /// A mutator that answers does not wake the refiner that waits for it.
    AnswerWakesNobody = "answer-wakes-nobody",
    /// The last thread to resume from a pause does not wake the next pauser.
    ResumeWakesNobody = "resume-wakes-nobody",
    /// Shutting down does not wake a worker that waits for a handshake.
    CloseWakesNobody = "close-wakes-nobody",
    /// `bitmap` sets a bit with a load and a store.
    BitSetUnatomically = "bit-set-unatomically",
    /// `adaptive` lets go of a row's lock between reading its containers and growing them.
    GrowthUnlocked = "growth-unlocked",
    /// A container of `adaptive` grows without the card that made it.
    GrowthDropsCard = "growth-drops-card",
    /// A container of `adaptive` keeps its place when its block is moved.
    CompactionKeepsPlace = "compaction-keeps-place",
    /// A table of `adaptive` grows without its containers.
    TableGrowthForgets = "table-growth-forgets",
    /// `card-set` goes on with an array that has been replaced, and may be another slot's by now.
    ReusedArrayTrusted = "reused-array-trusted",
    /// `card-set` adds a node to its table without looking again under the lock.
    NodeAddedTwice = "node-added-twice",
    /// A region keeps its young marks when it is reused as an old one.
    YoungMarkOutlivesYouth = "young-mark-outlives-youth",
    /// A freed region keeps its side bits, so a card over its next object is scanned by them.
    StaleSlotBits = "stale-slot-bits",
    /// A store publishes a new object without ordering its set-up before it.
    PublishedUnordered = "published-unordered",
    /// A mutator stops for a pause, or leaves its scope, without handing its SATB buffer on.
    SatbKeptAtSafepoint = "satb-kept-at-safepoint",
    /// A full SATB buffer is lost as it is handed on.
    FullSatbBufferDropped = "full-satb-buffer-dropped",
    /// A new object's first store skips its barrier, though a pause has promoted the object.
    FirstStoreSkipsBarrier = "first-store-skips-barrier",
    /// A scope's copy skips its barrier if its source held only nulls beforehand.
    ArrayCopyTrustsSource = "array-copy-trusts-source",
    /// Refinement enters references to a candidate only once the scan for its set has ended.
    TrackingBeginsLate = "tracking-begins-late",
    /// Barriers go on passing over references to a candidate while its set is being built.
    BarrierMissesTracking = "barrier-misses-tracking",
    /// Eager reclaim frees a humongous object whose references marking has yet to trace.
    ReclaimIgnoresMarking = "reclaim-ignores-marking",
    /// Where a humongous object lies across two sweeps, the second leaves out its first card.
    SweepDropsItsFirst = "sweep-drops-its-first",
    /// A full piece of refinement, or a drain's share, leaves out its last unit.
    RefinementDropsItsLast = "refinement-drops-its-last",
    /// A batch that leaves work in the queue leaves out its last buffer too.
    BatchDropsItsLast = "batch-drops-its-last",
    /// Each piece of a long copy but the first leaves out its first slot.
    CopyDropsItsFirst = "copy-drops-its-first",
    /// Each piece of a new array but the first keeps what its first word held.
    ZeroingDropsItsFirst = "zeroing-drops-its-first",
    /// Each step that builds sets from a region, but the first, leaves out its first card.
    RebuildDropsItsFirst = "rebuild-drops-its-first",
    /// Each part of a long array but the first is traced without its first slot.
    TracingDropsItsFirst = "tracing-drops-its-first",
}

impl Fault {
    /// Plants this fault, in place of any other, until the guard is dropped. It applies to the
    /// whole process or, under loom, to the models that this thread runs.
    pub fn plant(self) -> Planted {
        planted::set(Some(self));
        Planted(())
    }

    #[inline(always)]
    pub(crate) fn is_planted(self) -> bool {
        planted::is(self)
    }
}

/// Keeps a fault planted.
#[must_use = "the fault is removed when this is dropped"]
pub struct Planted(());

impl Drop for Planted {
    fn drop(&mut self) {
        planted::set(None);
    }
}

/// All of a model's threads share one thread of the operating system.
#[cfg(cardmark_loom)]
mod planted {
    use std::cell::Cell;

    use super::Fault;

    thread_local!(static PLANTED: Cell<Option<Fault>> = const { Cell::new(None) });

    pub(super) fn set(fault: Option<Fault>) {
        PLANTED.set(fault);
    }

    pub(super) fn is(fault: Fault) -> bool {
        PLANTED.get() == Some(fault)
    }
}

#[cfg(not(cardmark_loom))]
mod planted {
    use std::sync::atomic::AtomicU8;
    use std::sync::atomic::Ordering::Relaxed;

    use super::Fault;

    const NONE: u8 = u8::MAX;

    static PLANTED: AtomicU8 = AtomicU8::new(NONE);

    pub(super) fn set(fault: Option<Fault>) {
        PLANTED.store(fault.map_or(NONE, |fault| fault as u8), Relaxed);
    }

    #[inline(always)]
    pub(super) fn is(fault: Fault) -> bool {
        PLANTED.load(Relaxed) == fault as u8
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Fault {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::ALL.iter().copied().find(|fault| fault.name() == text).ok_or_else(|| {
            let valid: Vec<_> = Self::ALL.iter().map(|fault| fault.name()).collect();
            Error::Invalid(format!("unknown fault {text:?}; the faults are {}", valid.join(", ")))
        })
    }
}
