//! What one mutator does in one interval.

use std::ops::Range;

use crate::heap::{Ref, Slots};
use crate::workload::stream::{OPERATION, Write};

/// The most sites that get a copy of the barrier's code to themselves.
pub(crate) const SITE_COPIES: usize = 64;

/// The code that a store runs: a bare store, the copy that most sites share, or one of the rest.
pub(crate) const ELIDED: u8 = 0;
const SHARED: u8 = 1;

/// The code that each of `sites` runs, given those that have their own.
pub(super) fn assign_copies(busiest: &[usize], sites: usize) -> Vec<u8> {
    let mut copies = vec![SHARED; sites];
    busiest.iter().zip(SHARED + 1..).for_each(|(&site, copy)| copies[site] = copy);
    copies
}

#[derive(Default)]
pub(crate) struct Part {
    pub operations: Vec<Operation>,
    /// A copy has a place here too, with its last slot and null, which is never stored.
    pub writes: Vec<Write>,
    /// The code that each write runs.
    pub copies: Vec<u8>,
    /// The first word of each write's object.
    pub(super) objects: Vec<u32>,
    pub stores: u64,
}

/// What comes between two polls.
pub(crate) enum Operation {
    /// These of the part's writes.
    Stores(Range<u32>),
    Copy {
        /// Its place among the writes.
        index: u32,
        from: Slots,
        to: Slots,
        /// Fewer than the slots, if the recorded references were wider than ours.
        stores: u32,
        elided: bool,
    },
}

impl Part {
    pub(super) fn push_store(&mut self, write: Write, object: u32, copy: u8) {
        let index = self.writes.len() as u32;
        match self.operations.last_mut() {
            Some(Operation::Stores(run)) if run.len() < OPERATION => run.end += 1,
            _ => self.operations.push(Operation::Stores(index..index + 1)),
        }
        self.push_write(write, object, copy);
    }

    pub(super) fn push_copy(
        &mut self,
        from: Slots,
        to: Slots,
        stores: u32,
        object: u32,
        elided: bool,
    ) {
        let index = self.writes.len() as u32;
        self.operations.push(Operation::Copy { index, from, to, stores, elided });
        self.push_write(Write { slot: to.at(to.len() - 1), value: Ref::NULL }, object, ELIDED);
    }

    fn push_write(&mut self, write: Write, object: u32, copy: u8) {
        self.writes.push(write);
        self.copies.push(copy);
        self.objects.push(object);
    }
}
