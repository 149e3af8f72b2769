//! Checks a window, and writes it as a write log.

use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::Window;
use super::layout::Layout;
use crate::heap::RegionKind;

/// A window whose every address is valid in a write log.
pub(crate) struct WriteLog<'a> {
    /// Stores into slots outside the young regions: the only ones that can reach a remembered set.
    pub(crate) old_slots: u64,
    window: &'a Window,
    region_size: u64,
    card_size: u64,
    layout: Layout,
    /// Java's thread identifiers, numbered from 0 in order of appearance.
    threads: FxHashMap<u64, usize>,
}

impl<'a> WriteLog<'a> {
    pub(crate) fn new(window: &'a Window, region_size: u64, card_size: u64) -> Result<Self> {
        let kinds = &window.kinds;
        let region = |address: u64| (address / region_size) as usize;
        let mut touched = vec![false; kinds.len()];
        let mut threads = FxHashMap::default();
        let mut old_slots = 0;
        window.for_each_store(|slot, value, thread| {
            for address in value.into_iter().chain([slot]) {
                let in_use =
                    kinds.get(region(address)).is_some_and(|kind| *kind != RegionKind::Free);
                ensure!(
                    in_use && address % 4 == 0,
                    "the recorder misread this JVM's heap: no object can be at {address:#x}"
                );
                touched[region(address)] = true;
            }
            old_slots += u64::from(kinds[region(slot)] != RegionKind::Young);
            let next = threads.len();
            threads.entry(thread).or_insert(next);
            Ok(())
        })?;
        let layout = Layout::new(kinds, &touched, region_size, card_size)?;
        Ok(Self { old_slots, window, region_size, card_size, layout, threads })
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
        let Self { region_size, card_size, .. } = self;
        write!(out, r#"{{"region_size":{region_size},"card":{card_size},"kinds":"#)?;
        let kinds: Vec<_> = self.layout.kinds.iter().map(RegionKind::to_string).collect();
        serde_json::to_writer(&mut out, &kinds)?;
        out.write_all(br#","writes":["#)?;
        let mut separator = "\n";
        self.window.for_each_store(|slot, value, thread| {
            out.write_all(separator.as_bytes())?;
            separator = ",\n";
            let slot = self.layout.place(slot);
            let value = value.map(|value| self.layout.place(value));
            Ok(serde_json::to_writer(&mut out, &(slot, value, self.threads[&thread]))?)
        })?;
        out.write_all(b"\n]}\n")?;
        Ok(out.flush()?)
    }
}
