//! Young and mixed collections: copying the live objects out of a collection set, then freeing it.
//!
//! References into it are found through roots and its remembered sets alone. The pause's drain
//! has already put every pending card into the sets.

mod plab;
mod plan;
mod share;
mod worker;

use std::ops::Range;
use std::sync::atomic::AtomicBool;

use hashbrown::HashMap;
use plan::{Fate, Plan, Supply};
use rustc_hash::FxBuildHasher;
use share::Shares;
use worker::Worker;

use super::engine::World;
use crate::bits;
use crate::heap::{Region, Tracking};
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

/// How the copying went.
struct Copied {
    /// As in [`Plan`].
    reached: Vec<AtomicBool>,
    /// It ran out of room. Some references then still lead to objects that have been copied, which
    /// a full collection puts right.
    has_failed: bool,
    was_parallel: bool,
}

impl World<'_> {
    /// Evacuates the young regions and `old`, and tries to reclaim up to `most_humongous` objects.
    /// It falls back on a full collection for want of room.
    pub(super) fn evacuate(&mut self, old: &[Region], tenure: Tenure, most_humongous: usize) {
        if old.is_empty() {
            self.space.totals.young += 1;
        } else {
            self.space.totals.mixed += 1;
        }
        let was_parallel = self.empty_collection_set(old, tenure, most_humongous);
        self.space.totals.parallel += u64::from(was_parallel);
    }

    /// Adds to the evacuation that has just ended, so that nothing is young.
    pub(super) fn promote_survivors(&mut self) {
        if !self.space.survivors.is_empty() {
            self.empty_collection_set(&[], Tenure::All, 0);
        }
    }

    /// Says whether threads shared the work.
    fn empty_collection_set(
        &mut self,
        old: &[Region],
        tenure: Tenure,
        most_humongous: usize,
    ) -> bool {
        let humongous = self.space.humongous.len().min(most_humongous);
        let fates = self.fates(old, tenure, humongous);
        let collection_set = [&self.space.eden, &self.space.survivors, old].concat();
        let pieces = self.pieces(&collection_set, &fates);
        self.engine.refinery().groups.iter().for_each(|groups| groups.close(&collection_set));
        self.space.unfilled.retain(|region| !fates[region.index() + 1].moves());
        let Copied { reached, has_failed, was_parallel } = self.copy_live_objects(fates, pieces);
        if has_failed {
            self.space.totals.rescues += 1;
            self.compact();
        } else {
            self.free(&collection_set);
            self.reclaim_eagerly(humongous, |region| reached[region.index() + 1].load(Relaxed));
            self.space.renew_allowances();
        }
        was_parallel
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
        if !old.is_empty() {
            // The marker holds references into old regions.
            self.abandon_marking();
        }
        self.marking.take_candidates(&old);
        self.evacuate(&Vec::from_iter(old), Tenure::Survivors, usize::MAX);
        Ok(())
    }

    fn fates(&self, old: &[Region], tenure: Tenure, humongous: usize) -> Vec<Fate> {
        let mut fates = vec![Fate::Stay; self.heap.geometry().regions() + 1];
        let mut set = |region: &Region, fate| fates[region.index() + 1] = fate;
        let of_eden = if tenure == Tenure::All { Fate::Promote } else { Fate::Survive };
        self.space.eden.iter().for_each(|region| set(region, of_eden));
        self.space.survivors.iter().chain(old).for_each(|region| set(region, Fate::Promote));
        self.space.humongous.range(..humongous).for_each(|it| set(&it.start, Fate::Humongous));
        fates
    }

    /// The words to scan, ascending. They are fixed before anything is copied, so a stale entry
    /// cannot lead one thread into what another is filling.
    fn pieces(&self, collection_set: &[Region], fates: &[Fate]) -> Vec<Range<usize>> {
        let (heap, geometry) = (self.heap, self.heap.geometry());
        let has_set = |&region: &Region| heap.tracking(region) == Tracking::Complete;
        let runs = if collection_set.iter().all(has_set) {
            self.remembered_words(collection_set)
        } else {
            heap.sources(0..geometry.regions()).map(|region| heap.used_words(region)).collect()
        };
        let mut pieces = Vec::new();
        for words in runs {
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
        // Only a source region that turns up gets a bitmap, so the heap's size does not matter.
        let mut cards_by_source = HashMap::<Region, Vec<u64>, FxBuildHasher>::default();
        self.pause.read(targets.iter().copied(), |entry| {
            let cards = cards_by_source
                .entry(geometry.region_of(entry.card))
                .or_insert_with(|| vec![0; geometry.cards_per_region().div_ceil(64)]);
            let offset = entry.card.0 as usize & (geometry.cards_per_region() - 1);
            cards[offset / 64] |= 1 << (offset % 64);
        });
        let mut cards_by_source = Vec::from_iter(cards_by_source);
        cards_by_source.sort_unstable_by_key(|&(source, _)| source);
        let mut runs: Vec<Range<usize>> = Vec::new();
        for (source, cards) in cards_by_source {
            let offsets = (0..).step_by(64).zip(cards);
            for offset in
                offsets.flat_map(|(first, word)| bits::ones(word).map(move |bit| first + bit))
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

    fn copy_live_objects(&mut self, fates: Vec<Fate>, pieces: Vec<Range<usize>>) -> Copied {
        let refinery = self.engine.refinery();
        let threads =
            refinery.pool.threads().min(self.space.free.regions() / FREE_REGIONS_PER_THREAD);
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
        let was_parallel = !slots.is_empty() || next_piece < plan.pieces.len();
        if was_parallel {
            let shares = Shares::new(slots, next_piece..plan.pieces.len(), threads);
            refinery.pool.map(&vec![(); threads], |()| Worker::<false>::new(&plan).work(&shares));
        }
        refinery.sets.write().settle();
        Copied { reached: plan.reached, has_failed: plan.has_failed.into_inner(), was_parallel }
    }
}
