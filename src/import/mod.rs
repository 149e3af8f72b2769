//! Turns a text log of raw addresses into a recording, as a stream. `docs/import.md` specifies it.
//!
//! `lines` cuts the text into fields, `parse` makes events of those with `columns` and `address`,
//! and `packing` moves their addresses into a small heap.

mod address;
mod columns;
mod lines;
mod packing;
mod parse;

use std::io::{BufRead, Write};
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

pub(crate) use address::{Radix, Tags};
use lines::Lines;
use packing::Packing;
use parse::{Event, Parser, Store};

use crate::heap::{RegionKind, WORD};
use crate::recording::{Counts, Ending, Header, Origin, Writer};

/// The site of a store whose line names none.
const UNNAMED_SITE: &str = "unknown";

pub(crate) struct Settings {
    /// Its sizes are valid.
    pub header: Header,
    pub young: Vec<Range<u64>>,
    pub radix: Radix,
    pub tags: Tags,
}

#[derive(Default)]
pub(crate) struct Imported {
    pub intervals: usize,
    /// Summed over the intervals.
    pub counts: Counts,
    pub threads: usize,
    pub young_regions: usize,
    pub old_regions: usize,
    pub warnings: Vec<String>,
}

pub(crate) fn import(text: impl BufRead, settings: Settings, out: impl Write) -> Result<Imported> {
    let Settings { header, young, radix, tags } = settings;
    let (mut lines, mut parser) = (Lines::new(text), Parser::new(radix));
    let mut importer = Importer {
        writer: Writer::new(out, &header)?,
        packing: Packing::new(&header),
        tags,
        threads: FxHashMap::default(),
        sites: FxHashMap::default(),
        has_young_range: !young.is_empty(),
        has_stores: false,
        follows_collection: false,
        imported: Imported::default(),
    };
    young.into_iter().for_each(|range| importer.packing.assign(range, RegionKind::Young));
    while let Some(line) = lines.next()? {
        if let Some(event) = parser.parse(&line)? {
            importer.apply(event).with_context(|| line.place())?;
        }
    }
    importer.imported.warnings.extend(parser.finish()?);
    importer.finish()
}

struct Importer<W> {
    writer: Writer<W>,
    packing: Packing,
    tags: Tags,
    /// Each name's number, in the order that they first appear.
    threads: FxHashMap<String, u32>,
    sites: FxHashMap<String, u32>,
    has_young_range: bool,
    // Of the current interval:
    has_stores: bool,
    follows_collection: bool,
    imported: Imported,
}

impl<W: Write> Importer<W> {
    fn apply(&mut self, event: Event<'_>) -> Result<()> {
        match event {
            Event::Store(store) => self.store(store)?,
            Event::Range(range, kind) => {
                self.has_young_range |= kind == RegionKind::Young;
                self.packing.assign(range, kind);
            }
            Event::Collection => self.end_interval(true)?,
        }
        Ok(())
    }

    fn store(&mut self, Store { slot, value, thread, holder, site }: Store<'_>) -> Result<()> {
        ensure!(slot != 0, "the slot is null");
        ensure!(slot.is_multiple_of(WORD), "slot {slot:#x} is not a multiple of 4");
        let value = self.tags.reference(value).context("the value")?;
        let holder = self.tags.reference(holder).context("the holder")?.unwrap_or(slot);
        ensure!(holder <= slot, "the holder {holder:#x} starts after its slot {slot:#x}");

        let (holder, slot) = self.packing.place_field(holder, slot)?;
        let value = value.map(|value| self.packing.place(value)).transpose()?;
        let threads = self.threads.len() as u32;
        let thread = number(&mut self.threads, thread, || Ok(threads))?;
        let site = if site.is_empty() { UNNAMED_SITE } else { site };
        let site = number(&mut self.sites, site, || self.writer.site(site))?;
        self.has_stores = true;
        self.writer.store(Origin { thread, site, holder, elided: false }, slot, value)
    }

    /// An interval without stores is left out.
    fn end_interval(&mut self, is_collection: bool) -> Result<()> {
        if self.has_stores {
            let kinds = self.packing.kinds().to_vec();
            let is_collected = |&region: &u32| kinds[region as usize] == RegionKind::Young;
            let collected = (0..kinds.len() as u32).filter(is_collected).collect();
            let is_whole = self.follows_collection && is_collection;
            let ending = Ending { kinds, collected, is_whole, vm_cards: None, vm_roots: None };
            let Counts { stores, cards } = self.writer.end_interval(&ending)?;
            self.imported.intervals += 1;
            self.imported.counts.stores += stores;
            self.imported.counts.cards += cards;
        }
        (self.has_stores, self.follows_collection) = (false, is_collection);
        Ok(())
    }

    fn finish(mut self) -> Result<Imported> {
        self.end_interval(false)?;
        let Self { writer, packing, threads, has_young_range, mut imported, .. } = self;
        ensure!(imported.intervals > 0, "it has no stores");
        ensure!(has_young_range, "it has no `young` line, so give --young LOW-HIGH");
        writer.finish()?;
        let count = |kind| packing.kinds().iter().filter(|&&other| other == kind).count();
        imported.young_regions = count(RegionKind::Young);
        imported.old_regions = count(RegionKind::Old);
        imported.threads = threads.len();
        let doubt = match imported {
            Imported { young_regions: 0, .. } => Some("no address is young"),
            Imported { old_regions: 0, .. } => Some("every address is young"),
            _ => None,
        };
        imported.warnings.extend(doubt.map(|doubt| {
            let Range { start, end } = packing.span();
            format!(
                "{doubt}; the log's lie within {start:#x}-{end:#x}, so check --young, and give \
                 --radix hex if they are hex without 0x"
            )
        }));
        Ok(imported)
    }
}

fn number(
    numbers: &mut FxHashMap<String, u32>,
    name: &str,
    next: impl FnOnce() -> Result<u32>,
) -> Result<u32> {
    if let Some(&number) = numbers.get(name) {
        return Ok(number);
    }
    let number = next()?;
    numbers.insert(name.to_owned(), number);
    Ok(number)
}

#[cfg(test)]
mod tests;
