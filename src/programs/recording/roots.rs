//! The roots at each interval's end: the slots outside its collection set that point into it.

use std::io::Read;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{Ending, Header, Listener, Origin, Reader};
use crate::heap::RegionKind;

#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub(crate) struct Roots {
    pub roots: u64,
    pub vm_roots: Option<u64>,
}

/// Takes two readers of one recording. Kinds come at an interval's end, so `scout` runs ahead for
/// them, and no young slot need be kept.
pub(super) fn count(
    mut scout: Reader<impl Read>,
    mut reader: Reader<impl Read>,
) -> Result<Vec<Roots>> {
    let mut intervals = Vec::new();
    while let Some(ending) = scout.skip_interval()? {
        let mut slots = Slots {
            header: &scout.header,
            in_collection_set: collection_set(&ending),
            is_root: FxHashMap::default(),
        };
        reader.next_interval(&mut slots)?;
        let roots = slots.is_root.values().filter(|is_root| **is_root).count() as u64;
        intervals.push(Roots { roots, vm_roots: ending.vm_roots });
    }
    Ok(intervals)
}

/// The young regions or, in a heap with none, every tenth region in use.
fn collection_set(Ending { kinds, .. }: &Ending) -> Vec<bool> {
    let mut chosen: Vec<_> = kinds.iter().map(|kind| *kind == RegionKind::Young).collect();
    if !chosen.contains(&true) {
        let in_use = (0..kinds.len()).filter(|&region| kinds[region] != RegionKind::Free);
        in_use.step_by(10).for_each(|region| chosen[region] = true);
    }
    chosen
}

struct Slots<'a> {
    header: &'a Header,
    in_collection_set: Vec<bool>,
    is_root: FxHashMap<u64, bool>,
}

impl Slots<'_> {
    fn is_collected(&self, address: u64) -> bool {
        self.in_collection_set.get(self.header.region_of(address)) == Some(&true)
    }
}

impl Listener for Slots<'_> {
    /// It may be heard after a store that replaced it.
    fn held(&mut self, slot: u64, value: u64) {
        if !self.is_collected(slot) && self.is_collected(value) {
            self.is_root.entry(slot).or_insert(true);
        }
    }

    fn store(&mut self, _: Origin, slot: u64, value: Option<u64>) {
        if !self.is_collected(slot) {
            self.is_root.insert(slot, value.is_some_and(|value| self.is_collected(value)));
        }
    }

    fn copy(&mut self, origin: Origin, first_slot: u64, values: &[Option<u64>]) {
        for (index, &value) in values.iter().enumerate() {
            self.store(origin, self.header.element(first_slot, index), value);
        }
    }
}
