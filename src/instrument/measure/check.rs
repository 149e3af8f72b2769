//! The checks that follow each timed span.

use super::plan::Trial;
use crate::Pause;
use crate::heap::{Heap, Slot};
use crate::remset::Entry;

/// How the roots stand to the heap, and the sets to their two bounds.
#[derive(Default)]
pub(crate) struct Check {
    /// Roots that a scan missed, entries that the sets lack, and cards that are marked in no queue.
    pub lost: u64,
    /// Slots that a scan took for roots, and entries that no store called for.
    pub spurious: u64,
    /// What went wrong, for the user.
    pub failure: Option<String>,
}

impl Check {
    /// The first failure stands for all.
    pub fn add(&mut self, other: Self) {
        self.lost += other.lost;
        self.spurious += other.spurious;
        self.failure = self.failure.take().or(other.failure);
    }
}

/// A scan must have `found` just the true `roots`. Both are sorted.
pub(super) fn roots(heap: &Heap, found: &[Slot], roots: &[Slot]) -> Check {
    let (missed, added) = (excess(roots, found), excess(found, roots));
    let faults = [(&missed, "missed", "roots"), (&added, "visited", "slots that are no roots")];
    let failure = faults.into_iter().find_map(|(slots, verb, what)| {
        let (count, address) = (slots.len(), heap.geometry().address_of(slots.first()?.0));
        Some(format!("the root scan {verb} {count} {what}, such as slot {address}"))
    });
    Check { lost: missed.len() as u64, spurious: added.len() as u64, failure }
}

/// The sets must hold at least the final heap's entries, and at most the contract's.
pub(super) fn sets<'a>(
    trial: &Trial,
    pause: &Pause<'_>,
    allowed: impl FnOnce() -> &'a [Entry],
) -> Check {
    if !trial.barrier.properties.remembers {
        return Check::default();
    }
    let report = pause.verify();
    let mut spurious = Vec::new();
    if trial.is_exact() {
        spurious = excess(&pause.sorted_entries(), &pause.as_grouped(allowed()));
    }
    let excess = spurious.first().map(|Entry { card, target }| {
        let count = spurious.len();
        format!("{count} entries that no store called for, such as card {card} in the set of region {target}")
    });
    Check {
        lost: (report.lost + report.stranded) as u64,
        spurious: spurious.len() as u64,
        failure: (!report.is_clean()).then(|| report.to_string()).or(excess),
    }
}

/// The items of `held` that `allowed` lacks, or that come twice. Both are sorted.
fn excess<T: Ord + Copy>(held: &[T], allowed: &[T]) -> Vec<T> {
    let mut allowed = allowed.iter().peekable();
    let is_excess = |item: &&T| {
        while allowed.next_if(|other| other < item).is_some() {}
        allowed.next_if_eq(item).is_none()
    };
    held.iter().filter(is_excess).copied().collect()
}

#[test]
fn a_missed_root_and_a_false_one_both_fail() {
    use crate::heap::{Geometry, RegionKind};

    let heap = Heap::new(Geometry::new(1024, 128, 1).unwrap(), &[RegionKind::Old]).unwrap();
    let slots =
        |addresses: &[u64]| Vec::from_iter(addresses.iter().map(|&it| heap.slot(it).unwrap()));
    let check = |found: &[u64]| {
        let Check { lost, spurious, failure } = roots(&heap, &slots(found), &slots(&[8, 16, 24]));
        (lost, spurious, failure.unwrap_or_default())
    };
    assert_eq!(check(&[8, 16, 24]), (0, 0, String::new()));
    assert_eq!(check(&[8]), (2, 0, "the root scan missed 2 roots, such as slot 16".into()));
    let (lost, spurious, failure) = check(&[8, 12, 16, 24]);
    assert!(
        (lost, spurious) == (0, 1) && failure.ends_with("no roots, such as slot 12"),
        "{failure}"
    );
}
