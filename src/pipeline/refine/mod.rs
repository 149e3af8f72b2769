//! Turning marked cards into remembered-set entries: clean, order against the mutators, scan,
//! insert. Workers, assisting mutators and the drain all run this code, for every protocol. A
//! collection's pause runs the root scan instead.

mod drain;
mod options;
mod pacing;
mod properties;
mod refiner;
mod roots;
mod statistics;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

pub use options::Options;
#[cfg(feature = "cli")]
pub(crate) use pacing::Costs;
use pacing::{Drained, Outlook, Pacer};
pub(crate) use properties::Properties;
pub(crate) use refiner::{Refiner, Step};
pub use roots::Scanned;
pub(crate) use roots::{Finder, PIECES_PER_THREAD, RootScan};
pub use statistics::Statistics;

use crate::Result;
use crate::ground::safepoint::Safepoint;
use crate::heap::{Heap, Region, RegionKind};
use crate::pipeline::queue::{Backlog, Limits, PIECE, Unit};
use crate::protocol::{AnyRefinement, Counters, Schedule, Sides, Young, YoungSet};
use crate::remset::{Groups, RemSet};
use crate::sync::{Mutex, Pool, RwLock, capacity};

/// Cards of the table that one sweep covers, so that refiners can share a large table.
pub(crate) const SWEEP_CARDS: usize = capacity(1 << 20, 4);

/// All that mutators and refiners share.
pub(crate) struct Refinery {
    pub(crate) heap: Heap,
    pub(crate) protocol: Box<dyn AnyRefinement>,
    pub(crate) schedule: Schedule,
    pub(crate) sides: Sides,
    pub(crate) backlog: Arc<Backlog>,
    pub(crate) safepoint: Safepoint,
    /// Refiners share the lock; a pause takes it whole, to settle or clear the sets.
    pub(crate) sets: RwLock<Box<dyn RemSet>>,
    /// Present if the protocol keeps exact slots, unless every region has a set.
    young_set: Option<YoungSet>,
    /// Present if regions share sets.
    pub(crate) groups: Option<Arc<Groups>>,
    pub(crate) pool: Pool,
    /// Kept between drains, since a scanner's tables grow with the heap.
    spare_refiners: Mutex<Vec<Refiner>>,
    /// How many more cards may be deferred. It decides only when one is scanned, so loom is spared it.
    deferrals: AtomicUsize,
    /// Whether a worker estimates the marks.
    is_watched: AtomicBool,
    /// Whether any worker will take what a pause puts off.
    has_workers: AtomicBool,
    /// Whether the barrier takes a slot's old value to be remembered.
    pub(crate) trusts_old_values: bool,
    goal: Option<Duration>,
    /// Present with a goal.
    pacer: Option<Mutex<Pacer>>,
    pub(crate) counters: Counters,
}

impl Refinery {
    pub(crate) fn new(
        heap: Heap,
        protocol: Box<dyn AnyRefinement>,
        barrier: Properties,
        sets: Box<dyn RemSet>,
        options: &Options,
    ) -> Result<Self> {
        let geometry = heap.geometry();
        // Marks over slots are written even where they are right, so that no barrier meets a page
        // fault.
        for region in geometry.all_regions() {
            protocol.reset(heap.kind(region), geometry.words_of(region), heap.used_words(region));
        }
        let groups = Groups::new(options.group, heap.geometry(), heap.kinds());
        let goal = options.pause_goal;
        let pacer = |goal| Mutex::new(Pacer::new(goal, barrier.schedule, barrier.defers_young));
        let refinery = Self {
            safepoint: Safepoint::new(heap.poll_requester()),
            young_set: protocol
                .young_cards()
                .filter(|_| !heap.tracks_old)
                .map(|_| YoungSet::new(&heap)),
            heap,
            protocol,
            schedule: barrier.schedule,
            sides: Sides::default(),
            backlog: Arc::new(Backlog::new(Limits::fixed(options.backlog, geometry.words()))),
            sets: RwLock::new(Groups::over(groups.as_ref(), sets)),
            groups,
            pool: Pool::new(options.pause_thread_count())?,
            spare_refiners: Mutex::default(),
            deferrals: if options.defer_young { usize::MAX } else { 0 }.into(),
            is_watched: false.into(),
            has_workers: false.into(),
            trusts_old_values: barrier.reads_old_value,
            goal,
            pacer: goal.filter(|_| barrier.is_concurrent).map(pacer),
            counters: Counters::default(),
        };
        refinery.pace(|_| {});
        Ok(refinery)
    }

    pub(crate) fn young(&self) -> Option<Young<'_>> {
        Some(Young {
            set: self.young_set.as_ref()?,
            heap: &self.heap,
            table: self.protocol.young_cards()?,
        })
    }

    /// The memory of the protocol's tables, and the most that a pause has found in its queues and
    /// its young set.
    pub(crate) fn barrier_bytes(&self) -> usize {
        let young = self.young_set.as_ref().map_or(0, YoungSet::bytes);
        self.protocol.bytes() + self.backlog.most_bytes.load(Relaxed) as usize + young
    }

    /// Counts one more worker, and says whether it is to watch the marks.
    pub(crate) fn add_worker(&self) -> bool {
        // loom has no clock, so there mutators count.
        let may_watch = self.schedule == Schedule::Swapped && !cfg!(cardmark_loom);
        let is_first = !self.has_workers.swap(true, Relaxed);
        let watches = is_first && may_watch && self.protocol.is_watched();
        self.is_watched.fetch_or(watches, Relaxed);
        watches
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    /// Under a goal, lets the pacer `learn` something, and then follows its new plan.
    fn pace(&self, learn: impl FnOnce(&mut Pacer)) {
        let Some(mut pacer) = self.pacer.as_ref().map(Mutex::lock) else { return };
        learn(&mut pacer);
        let (deferred_units, deferred_pairs) = self.backlog.deferred_counts();
        let has_pairs = self.backlog.has_pairs();
        let plan = pacer.plan(Outlook { deferred_units, deferred_pairs, has_pairs });
        self.deferrals.store(plan.deferrals, Relaxed);
        self.backlog.set_limits(plan.limits);
    }

    /// Ends the root scan or drain that a pause began with, which took `time` in all.
    fn learn(&self, pending: Drained, time: Duration) {
        self.pace(|pacer| pacer.add_drain(pending));
        self.counters.late_drains.add(self.goal.is_some_and(|goal| time > goal).into());
    }

    /// What the pacer has learnt, if there is one.
    #[cfg(feature = "cli")]
    pub(crate) fn costs(&self) -> Option<Costs> {
        self.pacer.as_ref().map(|pacer| pacer.lock().costs.clone())
    }

    /// Goes on from what another pipeline has learnt of the same work.
    #[cfg(feature = "cli")]
    pub(crate) fn assume(&self, costs: Costs) {
        self.pace(|pacer| pacer.costs = costs);
    }

    /// Rewrites whatever the barrier reads about `region`, which is about to become `kind`. Nothing
    /// may be pending for the region: it is free, or this is a pause.
    pub(crate) fn reset_marks(&self, region: Region, kind: RegionKind) {
        fault!(YoungMarkOutlivesYouth => if kind != RegionKind::Young { return });
        let words = self.heap.geometry().words_of(region);
        self.protocol.reset(kind, words.clone(), words);
    }

    /// Cleans and returns the marks of `regions`, in a side that no mutator is marking.
    fn sweep(&self, side: usize, regions: Range<usize>) -> Vec<Unit> {
        let mut units = Vec::new();
        self.words_to_sweep(regions).for_each(|words| self.protocol.sweep(side, words, &mut units));
        if self.is_watched() {
            self.backlog.enqueued.add(units.len());
        }
        units
    }

    /// The words of each of `regions` that can have marks.
    fn words_to_sweep(&self, regions: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        self.heap.sources(regions.clone()).map(move |region| {
            let words = self.heap.used_words(region);
            fault!(SweepDropsItsFirst => if region.index() == regions.start && self.heap.kind(region) == RegionKind::Continuation {
                return words.end.min(words.start + (1 << self.heap.geometry().card_shift))..words.end;
            });
            words
        })
    }

    /// The heap's regions, divided into sweeps.
    fn sweeps(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let geometry = self.heap.geometry();
        let step = SWEEP_CARDS.div_ceil(geometry.cards_per_region());
        let regions = geometry.regions();
        (0..regions).step_by(step).map(move |first| first..regions.min(first + step))
    }
}
