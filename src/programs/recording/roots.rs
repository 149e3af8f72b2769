//! The roots at each interval's end: the slots outside its collection set that point into it. And
//! what would go with each site.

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

#[derive(Default)]
pub(crate) struct RootCensus {
    pub intervals: Vec<Roots>,
    /// Those that the root scans read if nothing is refined: the dirty ones, and the survivors'.
    pub cards: u64,
    /// By the first site of each name.
    pub sole: FxHashMap<u32, Sole>,
}

/// The roots and the scanned cards that are due to one site and to nothing else.
#[derive(Clone, Copy, Default, PartialEq, Debug)]
pub(crate) struct Sole {
    pub roots: u64,
    pub cards: u64,
}

/// Stands for several sites, or for the collection before.
const SHARED: u32 = u32::MAX;

/// Takes two readers of one recording. Kinds come at an interval's end, so `scout` runs ahead for
/// them, and no young slot need be kept. `namesakes` has the first site with each one's name.
pub(super) fn count(
    mut scout: Reader<impl Read>,
    mut reader: Reader<impl Read>,
    header: &Header,
    namesakes: &[u32],
) -> Result<RootCensus> {
    let mut census = RootCensus::default();
    while let Some(ending) = scout.skip_interval()? {
        let in_collection_set = collection_set(&ending);
        let (slots, cards) = Default::default();
        let mut causes = Causes { header, namesakes, in_collection_set, slots, cards };
        reader.next_interval(&mut causes)?;
        let mut roots = 0;
        for &(_, site) in causes.slots.values().filter(|(is_root, _)| *is_root) {
            census.sole.entry(site.unwrap_or(SHARED)).or_default().roots += 1;
            roots += 1;
        }
        causes.cards.values().for_each(|&site| census.sole.entry(site).or_default().cards += 1);
        census.cards += causes.cards.len() as u64;
        census.intervals.push(Roots { roots, vm_roots: ending.vm_roots });
    }
    census.sole.remove(&SHARED);
    Ok(census)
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

struct Causes<'a> {
    header: &'a Header,
    namesakes: &'a [u32],
    in_collection_set: Vec<bool>,
    /// Whether each is a root, and which site has made it one, if any has.
    slots: FxHashMap<u64, (bool, Option<u32>)>,
    cards: FxHashMap<u64, u32>,
}

impl Causes<'_> {
    fn is_collected(&self, address: u64) -> bool {
        self.in_collection_set.get(self.header.region_of(address)) == Some(&true)
    }

    fn mark(&mut self, slot: u64, site: u32) {
        let cause = self.cards.entry(slot / self.header.card_size).or_insert(site);
        *cause = joined(Some(*cause), site);
    }

    fn write(&mut self, origin: Origin, slot: u64, value: Option<u64>, marks: bool) {
        if self.is_collected(slot) {
            return;
        }
        let site = self.namesakes.get(origin.site as usize).copied().unwrap_or(SHARED);
        let is_root = value.is_some_and(|value| self.is_collected(value));
        let (was_root, cause) = self.slots.entry(slot).or_default();
        (*was_root, *cause) = (is_root, if is_root { Some(joined(*cause, site)) } else { *cause });
        if marks {
            self.mark(slot, site);
        }
    }
}

fn joined(earlier: Option<u32>, site: u32) -> u32 {
    if earlier.is_none_or(|earlier| earlier == site) { site } else { SHARED }
}

impl Listener for Causes<'_> {
    /// It may be heard after a store that replaced it.
    fn held(&mut self, slot: u64, value: u64) {
        if !self.is_collected(slot) && self.is_collected(value) {
            self.slots.entry(slot).or_insert((true, None)).1 = Some(SHARED);
            self.mark(slot, SHARED);
        }
    }

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        let crosses = value.is_some_and(|value| value ^ slot >= self.header.region_size);
        self.write(origin, slot, value, crosses);
    }

    fn copy(&mut self, origin: Origin, first_slot: u64, values: &[Option<u64>]) {
        for (index, &value) in values.iter().enumerate() {
            self.write(origin, self.header.element(first_slot, index), value, true);
        }
    }
}
