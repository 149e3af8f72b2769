//! What a heap dump has in place of stores: all threads insert its entries, as G1 rebuilds its sets
//! after marking.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use itertools::Itertools;
use roaring::RoaringBitmap;

use super::check::Check;
use super::plan::Trial;
use super::roots;
use super::team::{self, Finished, Job};
use crate::Error;
use crate::heap::Geometry;
use crate::programs::dump::Witness;
use crate::remset::{Entry, RegionSet, RemSet, Tally};

/// Threads claim runs of batches. With so many for each, they end close together.
const RUNS_PER_THREAD: usize = 16;

/// Divides `batches`, in their order, into runs with about as many entries each.
fn runs<T: AsRef<[Entry]>>(batches: &[T], threads: usize) -> Vec<&[T]> {
    let all: usize = batches.iter().map(|batch| batch.as_ref().len()).sum();
    let (share, mut so_far) = (all.div_ceil(threads * RUNS_PER_THREAD).max(1), 0);
    let is_in_same_run = |batch: &T, _: &T| {
        let before = so_far;
        so_far += batch.as_ref().len();
        before / share == so_far / share
    };
    batches.chunk_by(is_in_same_run).collect()
}

/// Each of `threads` claims one run of `batches` after another.
pub(super) fn insert_all<T: AsRef<[Entry]> + Sync>(
    sets: &dyn RemSet,
    batches: &[T],
    threads: usize,
    cpus: &[Vec<usize>],
) -> crate::Result<Finished<Tally>> {
    let (runs, next) = (runs(batches, threads), AtomicUsize::new(0));
    let work = || {
        let mut sum = Tally::default();
        while let Some(run) = runs.get(next.fetch_add(1, Relaxed)) {
            for tally in run.iter().map(|batch| sets.insert(batch.as_ref())) {
                sum.duplicates += tally.duplicates;
                sum.contended += tally.contended;
            }
        }
        Ok(sum)
    };
    let jobs = (0..threads).map(|_| Box::new(work) as Job<'_, Tally>).collect_vec();
    team::run(jobs, cpus, || ()).map_err(|error| match error {
        Error::MutatorPanicked => Error::RefinementPanicked,
        other => other,
    })
}

/// The distinct cards in the collection set's sets, which a root scan would have to scan.
pub(super) fn cards_to_scan(geometry: Geometry, sets: &dyn RemSet) -> u64 {
    let mut cards = RoaringBitmap::new();
    let collection_set = RegionSet::new(geometry, roots::collection_set_of_dump(geometry));
    sets.read(&collection_set, &mut |entry| _ = cards.insert(entry.card.0));
    cards.len()
}

pub(super) fn check(trial: &Trial, witness: &Witness, sets: &dyn RemSet, all: &RegionSet) -> Check {
    let [lost, mut added] = witness.compare(|visit| sets.read(all, visit));
    if !trial.is_exact() {
        added = Default::default();
    }
    let failures = [(&lost, "the sets lack"), (&added, "no reference calls for")];
    let failure = failures.into_iter().find_map(|(entries, fault)| {
        let (count, Entry { card, target }) = (entries.count, entries.example?);
        Some(format!(
            "{count} entries that {fault}, such as card {card} in the set of region {target}"
        ))
    });
    Check { lost: lost.count, spurious: added.count, failure }
}
