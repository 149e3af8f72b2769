//! Checks a journal's window, and writes it as a write log.

use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::Journal;
use super::journal::Kind;
use super::layout::Layout;

/// A window whose every address is valid in a write log.
pub(crate) struct Recording<'a> {
    /// Stores into slots outside the young regions: the only ones that can reach a remembered set.
    pub(crate) old_slots: u64,
    journal: &'a Journal,
    layout: Layout,
    /// Java's thread identifiers, numbered from 0 in order of appearance.
    threads: FxHashMap<u64, usize>,
}

impl<'a> Recording<'a> {
    pub(crate) fn new(journal: &'a Journal) -> Result<Self> {
        let kinds = journal.kinds()?;
        let region = |address: u64| (address / journal.region_size) as usize;
        let mut touched = vec![false; kinds.len()];
        let mut threads = FxHashMap::default();
        let mut old_slots = 0;
        journal.for_each_store(|store| {
            for address in store.value.into_iter().chain([store.slot]) {
                let in_use = kinds.get(region(address)).is_some_and(|kind| *kind != Kind::Free);
                ensure!(
                    in_use && address % 4 == 0,
                    "the recorder misread this JVM's heap: no object can be at {address:#x}"
                );
                touched[region(address)] = true;
            }
            old_slots += u64::from(kinds[region(store.slot)] != Kind::Young);
            let next = threads.len();
            threads.entry(store.thread).or_insert(next);
            Ok(())
        })?;
        let layout = Layout::new(&kinds, &touched, journal.region_size, journal.card_size)?;
        Ok(Self { old_slots, journal, layout, threads })
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads.len()
    }

    /// Whether the heap was too large for a write log, so that its regions were renumbered.
    pub(crate) fn is_packed(&self) -> bool {
        self.layout.packed
    }

    pub(crate) fn write(&self, destination: impl Write) -> Result<()> {
        let mut out = BufWriter::new(destination);
        let Journal { region_size, card_size, .. } = self.journal;
        write!(out, r#"{{"region_size":{region_size},"card":{card_size},"kinds":"#)?;
        serde_json::to_writer(&mut out, &self.layout.kinds)?;
        out.write_all(br#","writes":["#)?;
        let mut separator = "\n";
        self.journal.for_each_store(|store| {
            out.write_all(separator.as_bytes())?;
            separator = ",\n";
            let slot = self.layout.place(store.slot);
            let value = store.value.map(|value| self.layout.place(value));
            Ok(serde_json::to_writer(&mut out, &(slot, value, self.threads[&store.thread]))?)
        })?;
        out.write_all(b"\n]}\n")?;
        Ok(out.flush()?)
    }
}
