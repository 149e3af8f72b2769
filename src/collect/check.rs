//! Walking a collected heap, and checking it. Nothing here trusts what it reads.

use std::ops::Range;

use super::engine::World;
use super::layout::{HEADER, Shape};
use crate::heap::{Region, RegionKind};
use crate::{Error, Result};

/// Fails with [`Error::Corrupt`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(Error::Corrupt(format!($($message)+)));
        }
    };
}

/// A bit for each place where an object can start.
struct Places(Vec<u64>);

impl Places {
    fn new(words: usize) -> Self {
        Self(vec![0; (words / HEADER).div_ceil(64)])
    }

    fn contains(&self, word: usize) -> bool {
        let place = word / HEADER;
        word.is_multiple_of(HEADER)
            && self.0.get(place / 64).is_some_and(|bits| bits >> (place % 64) & 1 == 1)
    }

    /// Says whether it is new.
    fn insert(&mut self, word: usize) -> bool {
        let is_new = !self.contains(word);
        self.0[word / HEADER / 64] |= 1 << (word / HEADER % 64);
        is_new
    }
}

impl World<'_> {
    /// Visits every object that has not been reclaimed, dead or alive, in address order.
    pub(crate) fn walk(&self, mut visit: impl FnMut(usize, Shape) -> Result<()>) -> Result<()> {
        for region in self.heap.geometry().all_regions() {
            let Range { start: mut object, end } = self.object_words(region);
            while object < end {
                let tag = self.memory.tag(object);
                let is_gap = tag.0 == 0 && self.heap.kind(region) == RegionKind::Young;
                let shape = self.memory.shape_with(object, tag);
                ensure!(
                    (is_gap || tag.is_object()) && shape.words() <= end - object,
                    "the object at {} has a broken header",
                    self.address(object)
                );
                if !is_gap {
                    visit(object, shape)?;
                }
                object += shape.words();
            }
        }
        Ok(())
    }

    /// The words taken by the objects that start in `region`.
    fn object_words(&self, region: Region) -> Range<usize> {
        let used = self.space.used(region);
        match self.heap.kind(region) {
            RegionKind::Humongous => used.start..self.space.used(self.last_region(region)).end,
            RegionKind::Continuation => 0..0,
            _ => used,
        }
    }

    fn last_region(&self, start: Region) -> Region {
        self.regions_from(start).last().unwrap_or(start)
    }

    pub(super) fn check(&self) -> Result<()> {
        self.check_objects()?;
        let report = self.pause.verify();
        ensure!(report.is_clean(), "{report}");
        Ok(())
    }

    /// Checks all but the remembered sets.
    pub(crate) fn check_objects(&self) -> Result<()> {
        let mut objects = Places::new(self.heap.geometry().words());
        self.walk(|object, shape| {
            objects.insert(object);
            self.check_side_bits(object, shape)
        })?;
        self.space.humongous.iter().try_for_each(|object| self.check_tail(object.start))?;
        self.check_reachable(&objects)?;
        self.check_slots(&objects)
    }

    /// A scan must never take a header or data for a reference.
    fn check_side_bits(&self, object: usize, shape: Shape) -> Result<()> {
        if self.is_young(object) {
            return Ok(());
        }
        let slots = shape.slots(object);
        let others = [object..slots.start, slots.end..object + shape.words()];
        let stray = others.into_iter().find_map(|words| self.heap.declared(words).next());
        ensure!(
            stray.is_none(),
            "the object at {} has data marked as a slot",
            self.address(object)
        );
        Ok(())
    }

    fn check_tail(&self, start: Region) -> Result<()> {
        let mut tail = self.space.unused(self.last_region(start));
        match tail.find(|&word| self.memory.get(word) != 0) {
            None => Ok(()),
            Some(word) => Err(Error::Corrupt(format!(
                "address {} was written to, in the tail of the humongous object in region {start}",
                self.address(word)
            ))),
        }
    }

    /// Whatever a mutator can reach is an object, and scans can see its references.
    fn check_reachable(&self, objects: &Places) -> Result<()> {
        let mut pending = self.engine.roots.objects();
        for &root in &pending {
            ensure!(objects.contains(root), "a root points to {}", self.describe(root));
        }
        let mut reached = Places::new(self.heap.geometry().words());
        while let Some(object) = pending.pop() {
            if !reached.insert(object) {
                continue;
            }
            for slot in self.memory.shape(object).slots(object) {
                ensure!(
                    self.is_young(object) || self.heap.is_slot(slot),
                    "the live object at {} is taken for dead: scans pass over its references",
                    self.address(object)
                );
                self.check_slot(slot, objects)?;
                pending.extend(Some(self.memory.get(slot)).filter(|&value| value != 0));
            }
        }
        Ok(())
    }

    /// A collection takes any slot under a card for a root, even a dead object's.
    fn check_slots(&self, objects: &Places) -> Result<()> {
        let regions = self.heap.sources(0..self.heap.geometry().regions());
        let mut slots = regions.flat_map(|region| self.heap.declared(self.heap.used_words(region)));
        slots.try_for_each(|slot| self.check_slot(slot, objects))
    }

    fn check_slot(&self, slot: usize, objects: &Places) -> Result<()> {
        let value = self.memory.get(slot);
        ensure!(
            value == 0 || objects.contains(value),
            "slot {} points to {}",
            self.address(slot),
            self.describe(value)
        );
        Ok(())
    }

    fn is_young(&self, word: usize) -> bool {
        self.heap.kind(self.heap.geometry().region_at(word as u32)) == RegionKind::Young
    }

    fn address(&self, word: usize) -> u64 {
        self.heap.geometry().address_of(word as u32)
    }

    /// Says where a reference that leads to no object does lead.
    fn describe(&self, word: usize) -> String {
        let geometry = self.heap.geometry();
        if !(geometry.words_of(Region(0)).start..geometry.words()).contains(&word) {
            return "a place outside the heap".to_owned();
        }
        let region = geometry.region_at(word as u32);
        let (address, kind) = (self.address(word), self.heap.kind(region));
        format!("{address}, in {kind} region {region}, where there is no object")
    }
}
