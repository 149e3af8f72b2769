//! Young and mixed collections: copying the live objects out of some regions, then freeing those.
//!
//! References into them are found through roots and their remembered sets alone. The pause's drain
//! has already put every pending card into the sets.

mod destination;
mod share;
mod worker;

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use destination::Supply;
use share::Shares;
use worker::Worker;

use super::engine::World;
use crate::bits;
use crate::heap::Region;
use crate::refine::Refinery;
use crate::sync::Mutex;
use crate::sync::Ordering::Relaxed;

/// The pausing thread does this many slots alone, since that takes less than waking the others.
const SOLO_SLOTS: usize = 4096;

/// The most words that are scanned as one piece.
const PIECE_WORDS: usize = 2048;

/// Each thread copies into regions of its own, so a heap with few to spare gets few threads.
const FREE_REGIONS_PER_THREAD: usize = 4;

/// Survivors may take this fraction of the young size. The rest are promoted.
const SURVIVOR_FRACTION: usize = 8;

/// Which young objects are promoted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tenure {
    /// Those that have survived a collection before.
    Survivors,
    All,
}

/// What becomes of a region's objects.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Stay,
    /// They stay, and eager reclaim wants to hear of references to them.
    Humongous,
    Survive,
    Promote,
}

impl Fate {
    #[inline(always)]
    fn moves(self) -> bool {
        matches!(self, Self::Survive | Self::Promote)
    }
}

/// What the threads of one evacuation share.
struct Plan<'a> {
    refinery: &'a Refinery,
    /// By a reference shifted right, so that null has a fate too.
    fates: Vec<Fate>,
    /// By the same index, humongous objects that a root or a copied object refers to.
    reached: Vec<AtomicBool>,
    /// The words that may hold references into the evacuated regions.
    pieces: Vec<Range<usize>>,
    supply: Mutex<Supply<'a>>,
    has_failed: AtomicBool,
}

impl World<'_> {
    /// Evacuates the young regions and `old`, and falls back on a full collection for want of room.
    pub(super) fn evacuate(&mut self, old: &[Region], tenure: Tenure) {
        if old.is_empty() {
            self.space.totals.young += 1;
        } else {
            // The marker holds references into old regions.
            self.abandon_marking();
            self.space.totals.mixed += 1;
        }
        let fates = self.fates(old, tenure);
        let evacuated = [&self.space.eden, &self.space.survivors, old].concat();
        let pieces = self.pieces(&evacuated, &fates, old);
        self.space.unfilled.retain(|region| !fates[region.index() + 1].moves());
        let Some(reached) = self.copy_live_objects(fates, pieces) else {
            self.space.totals.rescues += 1;
            return self.compact();
        };
        self.free(&evacuated);
        self.reclaim_eagerly(|region| reached[region.index() + 1].load(Relaxed));
        self.space.renew_allowances();
    }

    /// Evacuates the young regions and `old`, which the caller chose.
    #[cfg(any(feature = "whitebox", cardmark_loom))]
    pub(crate) fn evacuate_chosen(&mut self, old: &[Region]) -> crate::Result<()> {
        let old = std::collections::BTreeSet::from_iter(old.iter().copied());
        for &region in &old {
            crate::error::require!(
                region.index() < self.heap.geometry().regions()
                    && self.heap.kind(region) == crate::heap::RegionKind::Old,
                "region {region} is not old"
            );
        }
        self.evacuate(&Vec::from_iter(old), Tenure::Survivors);
        Ok(())
    }

    fn fates(&self, old: &[Region], tenure: Tenure) -> Vec<Fate> {
        let mut fates = vec![Fate::Stay; self.heap.geometry().regions() + 1];
        let mut set = |region: &Region, fate| fates[region.index() + 1] = fate;
        let of_eden = if tenure == Tenure::All { Fate::Promote } else { Fate::Survive };
        self.space.eden.iter().for_each(|region| set(region, of_eden));
        self.space.survivors.iter().chain(old).for_each(|region| set(region, Fate::Promote));
        self.space.humongous.iter().for_each(|region| set(region, Fate::Humongous));
        fates
    }

    /// The words to scan, ascending. They are fixed before anything is copied, so a stale entry
    /// cannot lead one thread into what another is filling.
    fn pieces(&self, evacuated: &[Region], fates: &[Fate], old: &[Region]) -> Vec<Range<usize>> {
        let (heap, geometry) = (self.heap, self.heap.geometry());
        let candidates = if old.is_empty() || heap.tracks_old {
            self.remembered_words(evacuated)
        } else {
            heap.sources(0..geometry.regions()).map(|region| heap.used_words(region)).collect()
        };
        let mut pieces = Vec::new();
        for words in candidates {
            let source = geometry.region_at(words.start as u32);
            if heap.kind(source).is_source() && !fates[source.index() + 1].moves() {
                let end = words.end.min(heap.used_words(source).end);
                let starts = (words.start..end).step_by(PIECE_WORDS);
                pieces.extend(starts.map(|start| start..end.min(start + PIECE_WORDS)));
            }
        }
        pieces
    }

    /// The words under the cards in the sets of `targets`, each once, in runs within a region.
    fn remembered_words(&self, targets: &[Region]) -> Vec<Range<usize>> {
        let geometry = self.heap.geometry();
        // Only a source region that turns up gets a bitmap, so the heap's size hardly matters.
        let mut cards_by_source = vec![Vec::<u64>::new(); geometry.regions()];
        self.pause.read(targets.iter().copied(), |entry| {
            let cards = &mut cards_by_source[geometry.region_of(entry.card).index()];
            if cards.is_empty() {
                cards.resize(geometry.cards_per_region().div_ceil(64), 0);
            }
            let offset = entry.card.0 as usize & (geometry.cards_per_region() - 1);
            cards[offset / 64] |= 1 << (offset % 64);
        });
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (source, cards) in geometry.all_regions().zip(&cards_by_source) {
            let offsets = (0..).step_by(64).zip(cards);
            for offset in
                offsets.flat_map(|(first, &word)| bits::ones(word).map(move |bit| first + bit))
            {
                let start = geometry.words_of(source).start + (offset << geometry.card_shift);
                let end = start + (1 << geometry.card_shift);
                match runs.last_mut() {
                    Some(run) if run.end == start && offset > 0 => run.end = end,
                    _ => runs.push(start..end),
                }
            }
        }
        runs
    }

    /// Returns which humongous objects were reached, unless it ran out of room. Some references
    /// then still lead to objects that have been copied, which a full collection puts right.
    fn copy_live_objects(
        &mut self,
        fates: Vec<Fate>,
        pieces: Vec<Range<usize>>,
    ) -> Option<Vec<AtomicBool>> {
        let refinery = self.engine.refinery();
        let threads = refinery.pool.threads().min(self.space.free.len() / FREE_REGIONS_PER_THREAD);
        let survivor_regions = self.space.young_regions.div_ceil(SURVIVOR_FRACTION);
        let plan = Plan {
            refinery,
            reached: fates.iter().map(|_| AtomicBool::new(false)).collect(),
            fates,
            pieces,
            supply: Mutex::new(Supply { space: &mut self.space, survivor_regions }),
            has_failed: AtomicBool::new(false),
        };
        let mut solo = Worker::<true>::new(&plan);
        self.engine.roots.update(|object| solo.visit_root(object));
        let next_piece = solo.work_alone(if threads > 1 { SOLO_SLOTS } else { usize::MAX });
        let slots = solo.finish();
        if !slots.is_empty() || next_piece < plan.pieces.len() {
            plan.supply.lock().space.totals.parallel += 1;
            let shares = Shares::new(slots, next_piece..plan.pieces.len(), threads);
            refinery.pool.map(&vec![(); threads], |()| Worker::<false>::new(&plan).work(&shares));
        }
        refinery.sets.write().settle();
        (!plan.has_failed.into_inner()).then_some(plan.reached)
    }
}
