//! The old generation as an interval begins: its objects, their references, and the dirty cards.
//!
//! Which of them a recording keeps is known only when the interval ends.

use std::io;

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::Signals;
use super::objects::{Finds, Objects};
use super::spool::Spool;
use super::vm::{Memory, Vm};
use crate::heap::RegionKind;
use crate::programs::recording::{Layout, Object};

pub(super) struct Snapshot {
    /// Cards that the collection left marked, so that the barrier does not count them again.
    pub marked_cards: FxHashSet<u64>,
    /// Why some references are missing.
    pub gap: Option<String>,
    /// Each slot and its value.
    pub references: Spool,
    pub layouts: Vec<Layout>,
    /// Each one's start and layout and then, if that leaves them open, its size and length.
    objects: Spool,
}

impl Snapshot {
    /// Fails only if a temporary file does. What cannot be read of the JVM is a gap.
    pub fn take(pid: u64, vm: &Vm, kinds: &[RegionKind], signals: &Signals) -> Result<Self> {
        let mut snapshot = Self::empty(None)?;
        match Memory::of(pid) {
            Ok(memory) => snapshot.read(&memory, vm, kinds, signals)?,
            Err(error) => snapshot.gap = Some(format!("cannot open /proc/{pid}/mem: {error}")),
        }
        Ok(snapshot)
    }

    pub fn empty(gap: Option<String>) -> Result<Self> {
        let (references, objects) = (Spool::new()?, Spool::new()?);
        Ok(Self { marked_cards: FxHashSet::default(), gap, references, layouts: vec![], objects })
    }

    /// In ascending order.
    pub fn for_each_object(&self, mut visit: impl FnMut(Object) -> Result<()>) -> Result<()> {
        let mut records = self.objects.records()?;
        while let Some((start, layout)) = records.next().transpose()? {
            let (size, length) = match self.layouts[layout as usize].size {
                Some(size) => (size, 0),
                None => records.next().expect("it was written with its object")?,
            };
            visit(Object { start, size, layout: layout as u32, length })?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        memory: &Memory,
        vm: &Vm,
        kinds: &[RegionKind],
        signals: &Signals,
    ) -> Result<()> {
        let mut objects = Objects::new(memory, vm);
        let mut next = 0;
        for run in kinds.chunk_by(|_, kind| *kind == RegionKind::Continuation) {
            let regions = next..next + run.len();
            next = regions.end;
            if signals.have_come() {
                self.gap = Some("a signal came while the heap was read".to_owned());
                break;
            }
            if !run[0].is_source() {
                continue;
            }
            let read = (regions.clone())
                .try_for_each(|region| read_cards(memory, vm, region, &mut self.marked_cards))
                .and_then(|()| {
                    let keeper = &mut Keeper { snapshot: self, vm, kinds };
                    objects.walk(regions.clone(), run[0] != RegionKind::Old, keeper)
                });
            self.references.flush()?;
            self.objects.flush()?;
            if let Err(error) = read {
                self.gap = Some(format!("in region {}, {error}", regions.start));
            }
        }
        self.layouts = objects.layouts;
        Ok(())
    }
}

struct Keeper<'a> {
    snapshot: &'a mut Snapshot,
    vm: &'a Vm,
    kinds: &'a [RegionKind],
}

impl Finds for Keeper<'_> {
    fn object(&mut self, object: Object, layout: &Layout) {
        self.snapshot.objects.push(object.start, object.layout.into());
        if layout.size.is_none() {
            self.snapshot.objects.push(object.size, object.length);
        }
    }

    #[inline]
    fn reference(&mut self, slot: u64, value: u64) {
        // A dead object may point anywhere.
        let kind = self.kinds.get(self.vm.region_of(value));
        if value.is_multiple_of(8) && kind.is_some_and(|kind| *kind != RegionKind::Free) {
            self.snapshot.references.push(slot, value);
        }
    }
}

fn read_cards(
    memory: &Memory,
    vm: &Vm,
    region: usize,
    marked: &mut FxHashSet<u64>,
) -> io::Result<()> {
    let internals = &vm.internals;
    let table = memory.word(memory.word(internals.card_table)? + internals.card_bytes)?;
    let first = vm.card_of(region as u64 * vm.region_size);
    let mut cards = vec![0; vm.card_of(vm.region_size) as usize];
    memory.fill(table + first, &mut cards)?;
    let cards = (first..).zip(cards);
    marked.extend(cards.filter(|(_, mark)| *mark != internals.clean_card).map(|(card, _)| card));
    Ok(())
}
