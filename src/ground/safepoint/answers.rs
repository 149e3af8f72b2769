//! The running mutators' answers, ordered so that checking a ticket reads few of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use crate::sync::AtomicU64;
use crate::sync::Ordering::{Acquire, Relaxed};

/// Where one mutator leaves its answers.
pub(crate) struct HandshakeSlot(Arc<CachePadded<Slot>>);

struct Slot {
    answer: AtomicU64,
    id: u64,
    /// The answer that [`Answers`] has this slot under. The safepoint's lock guards it.
    seen: std::sync::atomic::AtomicU64,
}

impl HandshakeSlot {
    pub(super) fn new(id: u64) -> Self {
        Self(Arc::new(CachePadded::new(Slot { answer: AtomicU64::new(0), id, seen: 0.into() })))
    }

    pub(super) fn answer(&self) -> &AtomicU64 {
        &self.0.answer
    }

    fn key(&self) -> (u64, u64) {
        (self.0.seen.load(Relaxed), self.0.id)
    }
}

/// Running mutators, by the last answer that a check has seen. Parked ones are not here, and so
/// cost nothing.
#[derive(Default)]
pub(super) struct Answers {
    by_seen: BTreeMap<(u64, u64), HandshakeSlot>,
    #[cfg(test)]
    reads: usize,
}

impl Answers {
    pub(super) fn add(&mut self, slot: &HandshakeSlot) {
        self.by_seen.insert(slot.key(), HandshakeSlot(Arc::clone(&slot.0)));
    }

    /// Says whether `slot` was here.
    pub(super) fn remove(&mut self, slot: &HandshakeSlot) -> bool {
        self.by_seen.remove(&slot.key()).is_some()
    }

    /// Whether every answer is at least `ticket`. A slot that is seen to have reached it is not
    /// read again until a later ticket, however often this is asked.
    pub(super) fn have_reached(&mut self, ticket: u64) -> bool {
        while let Some(oldest) = self.by_seen.first_entry()
            && oldest.key().0 < ticket
        {
            #[cfg(test)]
            {
                self.reads += 1;
            }
            // Acquire pairs with the Release in `Safepoint::answer`: the stores before an answer
            // are visible here, and through the lock to whoever relies on `seen` later.
            let answer = oldest.get().answer().load(Acquire);
            if answer < ticket {
                return false;
            }
            let slot = oldest.remove();
            slot.0.seen.store(answer, Relaxed);
            self.by_seen.insert(slot.key(), slot);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_that_is_checked_after_every_answer_costs_two_reads_a_mutator() {
        let slots: Vec<_> = (0..1000).map(HandshakeSlot::new).collect();
        let mut answers = Answers::default();
        slots.iter().for_each(|slot| answers.add(slot));
        for (index, slot) in slots.iter().enumerate() {
            slot.answer().store(2, Relaxed);
            assert_eq!(answers.have_reached(2), index == slots.len() - 1);
        }
        assert!(answers.reads <= 2 * slots.len(), "{} reads", answers.reads);
        assert!(!answers.have_reached(4));
    }

    #[test]
    fn a_parked_mutator_is_neither_read_nor_waited_for() {
        let (mut answers, slot) = (Answers::default(), HandshakeSlot::new(0));
        answers.add(&slot);
        slot.answer().store(2, Relaxed);
        assert!(answers.have_reached(2) && !answers.have_reached(4));
        assert!(answers.remove(&slot) && !answers.remove(&slot));
        let reads = answers.reads;
        assert!(answers.have_reached(4));
        assert_eq!(answers.reads, reads);
    }
}
