//! Which source spans can hold entries for a target, for sets that are laid out by source.
//!
//! Time passes as the sets settle. A span that has gained no target since a set was last empty has no
//! part in that set. Young regions' sets are new, so reading or clearing them passes over the rest
//! of the heap, however large the old sets are.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::RegionSet;
use crate::heap::Region;
use crate::sync::Mutex;

const NEVER: u64 = 0;

/// Inserts write this and pauses read it, so the safepoint's lock orders the two. Racing inserts
/// write the same time.
pub(super) struct RecentSpans {
    now: u64,
    /// For each target, when its set gained its first entry.
    first_gains: Box<[AtomicU64]>,
    /// For each span, when it last gained a target.
    last_gains: Box<[AtomicU64]>,
    /// A time and a span for each change to `last_gains`, oldest first.
    log: Mutex<Vec<(u64, u32)>>,
}

impl RecentSpans {
    pub(super) fn new(regions: usize, spans: usize) -> Self {
        let never = |count| (0..count).map(|_| AtomicU64::new(NEVER)).collect();
        Self {
            now: 1,
            first_gains: never(regions),
            last_gains: never(spans),
            log: Mutex::default(),
        }
    }

    /// Records the first entry of `span` in the set of `target`.
    #[inline]
    pub(super) fn add(&self, span: u32, target: Region) {
        let (first, last) = (&self.first_gains[target.index()], &self.last_gains[span as usize]);
        if first.load(Relaxed) == NEVER {
            first.store(self.now, Relaxed);
        }
        if last.load(Relaxed) != self.now && last.swap(self.now, Relaxed) != self.now {
            self.log.lock().push((self.now, span));
        }
    }

    pub(super) fn settle(&mut self) {
        self.now += 1;
        let log = self.log.get_mut();
        if log.len() > 2 * self.last_gains.len() {
            log.retain(|&(time, span)| self.last_gains[span as usize].load(Relaxed) == time);
        }
    }

    /// Each span that may have entries for `targets`, once.
    pub(super) fn of(&self, targets: &RegionSet) -> Vec<u32> {
        let firsts = targets.iter().map(|target| self.first_gains[target.index()].load(Relaxed));
        let Some(since) = firsts.filter(|&time| time != NEVER).min() else { return Vec::new() };
        let log = self.log.lock();
        let is_last =
            |&&(time, span): &&(u64, u32)| self.last_gains[span as usize].load(Relaxed) == time;
        let recent = &log[log.partition_point(|&(time, _)| time < since)..];
        recent.iter().filter(is_last).map(|&(_, span)| span).collect()
    }

    /// The same, as the sets of `targets` are emptied.
    pub(super) fn take(&mut self, targets: &RegionSet) -> Vec<u32> {
        let spans = self.of(targets);
        targets.iter().for_each(|target| *self.first_gains[target.index()].get_mut() = NEVER);
        spans
    }

    pub(super) fn bytes(&self) -> usize {
        let log = self.log.lock().capacity() * size_of::<(u64, u32)>();
        size_of_val(&*self.first_gains) + size_of_val(&*self.last_gains) + log
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::Geometry;

    #[test]
    fn a_new_set_is_looked_for_only_in_spans_that_have_changed_since() {
        let geometry = Geometry::new(1024, 128, 100).unwrap();
        let (old, young) = (Region(0), Region(99));
        let only = |region| RegionSet::new(geometry, [region]);
        let mut recent = RecentSpans::new(100, 100);
        (0..100).for_each(|span| recent.add(span, old));
        for round in 0..1000 {
            recent.settle();
            assert!(recent.of(&only(young)).is_empty());
            let spans = [round % 7, 50 + round % 3];
            for span in spans {
                recent.add(span, young);
                recent.settle();
            }
            assert_eq!(recent.take(&only(young)), spans);
            let mut of_old = recent.of(&only(old));
            of_old.sort_unstable();
            assert!(of_old.into_iter().eq(0..100));
        }
        assert!(recent.log.get_mut().len() <= 200);
    }
}
