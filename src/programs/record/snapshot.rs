//! The old generation as an interval begins: its references, and which cards are already dirty.
//!
//! Which references a recording keeps is known only when the interval ends. Until then they wait
//! in a temporary file, so that memory does not follow the heap.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};
use rustc_hash::FxHashSet;

use super::objects::Objects;
use super::vm::{Memory, Vm};
use super::{Signals, temporary_trouble};
use crate::heap::RegionKind;

/// Of an address in the file.
const BYTES: usize = 6;
const BUFFER: usize = 1 << 18;

pub(super) struct Snapshot {
    /// Cards that the collection left marked, so that the barrier does not count them again.
    pub marked_cards: FxHashSet<u64>,
    /// Why some references are missing.
    pub gap: Option<String>,
    file: File,
    references: u64,
}

impl Snapshot {
    /// Fails only if the temporary file does. What cannot be read of the JVM is a gap.
    pub fn take(pid: u64, vm: &Vm, kinds: &[RegionKind], signals: &Signals) -> Result<Self> {
        let mut snapshot = Self::empty(None)?;
        match Memory::of(pid) {
            Ok(memory) => {
                snapshot.read(&memory, vm, kinds, signals).with_context(temporary_trouble)?;
            }
            Err(error) => snapshot.gap = Some(format!("cannot open /proc/{pid}/mem: {error}")),
        }
        Ok(snapshot)
    }

    pub fn empty(gap: Option<String>) -> Result<Self> {
        let file = tempfile::tempfile().with_context(temporary_trouble)?;
        Ok(Self { marked_cards: FxHashSet::default(), gap, file, references: 0 })
    }

    /// Gives each slot and its value, in order of address within each object.
    pub fn for_each(mut self, mut visit: impl FnMut(u64, u64) -> Result<()>) -> Result<()> {
        self.file.rewind()?;
        let mut reader = BufReader::with_capacity(BUFFER, self.file);
        for _ in 0..self.references {
            let mut pair = [0; 16];
            reader.read_exact(&mut pair[..2 * BYTES])?;
            let pair = u128::from_le_bytes(pair);
            visit(pair as u64 % (1 << (8 * BYTES)), (pair >> (8 * BYTES)) as u64)?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        memory: &Memory,
        vm: &Vm,
        kinds: &[RegionKind],
        signals: &Signals,
    ) -> io::Result<()> {
        let mut objects = Objects::new(memory, vm);
        let mut out = BufWriter::with_capacity(BUFFER, &self.file);
        // A dead object may point anywhere.
        let is_object = |value: u64| {
            let kind = kinds.get(vm.region_of(value));
            value.is_multiple_of(8) && kind.is_some_and(|kind| *kind != RegionKind::Free)
        };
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
            let mut written = Ok(());
            let mut found = |slot: u64, value: u64| {
                if is_object(value) && written.is_ok() {
                    let pair = u128::from(value) << (8 * BYTES) | u128::from(slot);
                    written = out.write_all(&pair.to_le_bytes()[..2 * BYTES]);
                    self.references += 1;
                }
            };
            let read = (regions.clone())
                .try_for_each(|region| read_cards(memory, vm, region, &mut self.marked_cards))
                .and_then(|()| {
                    objects.walk(regions.clone(), run[0] != RegionKind::Old, &mut found)
                });
            written?;
            if let Err(error) = read {
                self.gap = Some(format!("in region {}, {error}", regions.start));
            }
        }
        out.flush()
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
