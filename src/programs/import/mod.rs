//! Turns a text log of raw addresses into a recording, as a stream. `docs/import.md` specifies it.
//!
//! `lines` cuts the text into fields, `parse` makes events of those with `columns`, `address` and
//! `cut`, and `packing` moves their addresses into a small heap, by ranges or by `age`.

mod address;
mod age;
mod columns;
mod cut;
mod lines;
mod packing;
mod parse;

use std::io::{self, BufRead, Write};
use std::ops::Range;

use anyhow::{Context, Error, Result, ensure};
use rustc_hash::FxHashMap;

pub(crate) use address::{Radix, Tags};
use lines::Lines;
use packing::Packing;
use parse::{Event, Parser, Store};

use crate::heap::{RegionKind, WORD};
use crate::programs::recording::{Counts, Ending, Header, Origin, Writer};
use crate::support::input::Stopped;

/// The site of a store whose line names none.
const UNNAMED_SITE: &str = "unknown";

/// A log in the wrong form fails long before this many stores.
const MANY_STORES: u64 = 10_000;

const NO_YOUNG_RANGE: &str =
    "it has no `young` line, so give --young LOW-HIGH, or the columns slot_age and value_age";

pub(crate) struct Settings {
    /// Its sizes are valid.
    pub header: Header,
    pub young: Vec<Range<u64>>,
    /// The least age that is old, where ages are numbers.
    pub old_from: Option<u64>,
    pub radix: Radix,
    pub tags: Tags,
    /// Whether the log comes from a pipe or the like, so that what is dropped is gone.
    pub is_read_once: bool,
}

#[derive(Default)]
pub(crate) struct Imported {
    pub intervals: usize,
    /// Summed over the intervals.
    pub counts: Counts,
    pub threads: usize,
    pub young_regions: usize,
    pub old_regions: usize,
    /// What ended the log early. The recording has the stores before it.
    pub failure: Option<Error>,
}

/// Each warning goes to `warn` as it arises, since the log may take hours to come.
pub(crate) fn import(
    text: impl BufRead,
    settings: Settings,
    out: impl Write,
    mut warn: impl FnMut(String),
) -> Result<Imported> {
    let Settings { header, young, old_from, radix, tags, is_read_once } = settings;
    let mut importer = Importer {
        writer: Writer::new(out, &header)?,
        packing: Packing::new(&header),
        tags,
        is_read_once,
        warn: &mut warn,
        threads: FxHashMap::default(),
        sites: FxHashMap::default(),
        has_young_range: !young.is_empty(),
        old_from,
        aged_stores: 0,
        ignored_ages: 0,
        detached_slots: 0,
        stores: 0,
        follows_collection: false,
        imported: Imported::default(),
    };
    young.into_iter().for_each(|range| importer.packing.assign(range, RegionKind::Young));
    match importer.read(Lines::new(text), Parser::new(radix)) {
        Err(failure) if importer.is_worth_keeping(&failure) => {
            importer.imported.failure = Some(failure)
        }
        read => read?,
    }
    importer.finish()
}

struct Importer<'a, W> {
    writer: Writer<W>,
    packing: Packing,
    tags: Tags,
    is_read_once: bool,
    warn: &'a mut dyn FnMut(String),
    /// Each name's number, in the order that they first appear.
    threads: FxHashMap<String, u32>,
    sites: FxHashMap<String, u32>,
    has_young_range: bool,
    old_from: Option<u64>,
    /// Stores that were placed by their ages, and those with ages that a young range overruled.
    aged_stores: u64,
    ignored_ages: u64,
    /// Stores whose holder starts after their slot.
    detached_slots: u64,
    // Of the current interval:
    stores: u64,
    follows_collection: bool,
    imported: Imported,
}

impl<W: Write> Importer<'_, W> {
    fn read(&mut self, mut lines: Lines<impl BufRead>, mut parser: Parser) -> Result<()> {
        while let Some(line) = lines.next()? {
            let event = parser.parse(&line)?;
            parser.warnings.drain(..).for_each(&mut self.warn);
            if let Some(event) = event {
                self.apply(event).with_context(|| line.place())?;
            }
        }
        parser.finish()
    }

    /// Whether the stores before `failure` should make a recording.
    fn is_worth_keeping(&self, failure: &Error) -> bool {
        let enough = if failure.is::<Stopped>() { 1 } else { MANY_STORES };
        let is_writer_broken = failure.is::<io::Error>();
        self.is_read_once
            && self.tells_youth()
            && !is_writer_broken
            && (self.imported.intervals > 0 || self.stores >= enough)
    }

    fn tells_youth(&self) -> bool {
        self.has_young_range || self.aged_stores > 0
    }

    /// Whether the slot and the value are young, if it is for their ages to say.
    fn read_ages(&mut self, ages: [&str; 2], has_value: bool) -> Result<[Option<bool>; 2]> {
        let has_ages = ages != ["", ""];
        if self.has_young_range || (!has_ages && self.aged_stores == 0) {
            self.ignored_ages += u64::from(has_ages);
            return Ok([None; 2]);
        }
        let slot = age::is_young(ages[0], self.old_from).context("the slot's age")?;
        let value = has_value.then(|| age::is_young(ages[1], self.old_from));
        let value = value.transpose().context("the value's age")?;
        self.aged_stores += 1;
        Ok([Some(slot), value])
    }

    fn apply(&mut self, event: Event<'_>) -> Result<()> {
        match event {
            Event::Store(store) => self.store(store)?,
            Event::Range { range, kind, may_be_store } => {
                ensure!(
                    !may_be_store || self.is_expected(&range, kind),
                    "it may be a range, or a store whose first column is {:?}; rename that, or write \
                     the range as {kind},LOW-HIGH",
                    kind.to_string()
                );
                self.has_young_range |= kind == RegionKind::Young;
                self.packing.assign(range, kind);
            }
            Event::Collection => {
                let is_in_vain = self.is_read_once && self.stores > 0 && !self.tells_youth();
                ensure!(!is_in_vain, NO_YOUNG_RANGE);
                self.end_interval(true)?;
            }
        }
        Ok(())
    }

    /// Whether a range is what a runtime would declare now: of whole pages, a nursery for the
    /// interval that begins, or one that is promoted.
    fn is_expected(&self, range: &Range<u64>, kind: RegionKind) -> bool {
        let is_promoted =
            self.packing.is_young(range.start) && self.packing.is_young(range.end - 1);
        (range.start | range.end).is_multiple_of(4096)
            || if kind == RegionKind::Young { self.stores == 0 } else { is_promoted }
    }

    fn store(&mut self, store: Store<'_>) -> Result<()> {
        let Store { slot, value, thread, thread_as_address, holder, site, ages } = store;
        ensure!(slot != 0, "the slot is null");
        ensure!(slot.is_multiple_of(WORD), "slot {slot:#x} is not a multiple of 4");
        let value = self.tags.reference(value).context("the value")?;
        let holder = self.tags.reference(holder).context("the holder")?.unwrap_or(slot);
        ensure!(
            !thread_as_address.is_some_and(|address| self.packing.is_young(address)),
            "its third field, {thread}, is a young address and so not a thread; begin the log with \
             a header that names the columns, such as slot,old,value or holder,slot,value"
        );
        let [is_slot_young, is_value_young] = self.read_ages(ages, value.is_some())?;
        if self.is_read_once && !self.tells_youth() && self.threads.is_empty() {
            (self.warn)(format!("so far, {NO_YOUNG_RANGE} unless one is still to come"));
        }

        // Slots in an allocation of their own may lie anywhere. No object can reach back to them.
        self.detached_slots += u64::from(holder > slot);
        let (holder, slot) = self.packing.place_field(holder.min(slot), slot, is_slot_young)?;
        let value = value.map(|value| self.packing.place(value, is_value_young)).transpose()?;
        let threads = self.threads.len() as u32;
        let thread = number(&mut self.threads, thread, || Ok(threads))?;
        let site = if site.is_empty() { UNNAMED_SITE } else { &site };
        let site = number(&mut self.sites, site, || self.writer.site(site))?;
        self.stores += 1;
        self.writer.store(Origin { thread, site, holder, elided: false }, slot, value)
    }

    /// An interval without stores is left out.
    fn end_interval(&mut self, is_collection: bool) -> Result<()> {
        if self.stores > 0 {
            let kinds = self.packing.kinds().to_vec();
            let is_collected = |&region: &u32| kinds[region as usize] == RegionKind::Young;
            let collected = (0..kinds.len() as u32).filter(is_collected).collect();
            let is_whole = self.follows_collection && is_collection;
            let ending = Ending {
                kinds,
                collected,
                is_whole,
                vm_cards: None,
                vm_roots: None,
                vm_pause: None,
            };
            let Counts { stores, cards } = self.writer.end_interval(&ending)?;
            self.imported.intervals += 1;
            self.imported.counts.stores += stores;
            self.imported.counts.cards += cards;
        }
        (self.stores, self.follows_collection) = (0, is_collection);
        Ok(())
    }

    fn finish(mut self) -> Result<Imported> {
        self.end_interval(false)?;
        let Self {
            writer,
            packing,
            threads,
            has_young_range,
            aged_stores,
            ignored_ages,
            detached_slots,
            warn,
            mut imported,
            ..
        } = self;
        ensure!(imported.intervals > 0, "it has no stores");
        ensure!(has_young_range || aged_stores > 0, NO_YOUNG_RANGE);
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
        if let Some(doubt) = doubt.filter(|_| !has_young_range) {
            warn(format!("{doubt}, so check the ages and --old-from"));
        } else if let Some(doubt) = doubt {
            let Range { start, end } = packing.span();
            warn(format!(
                "{doubt}; the log's lie within {start:#x}-{end:#x}, so check --young, and give \
                 --radix hex if they are hex without 0x"
            ));
        }
        if ignored_ages > 0 {
            warn(format!(
                "the ages of {ignored_ages} of {} stores are ignored, since there is a young range",
                imported.counts.stores
            ));
        }
        if detached_slots > 0 {
            warn(format!(
                "the slot lies before its holder in {detached_slots} of {} stores, and counts as an \
                 object of its own; if slots have their own allocation, log that as the holder",
                imported.counts.stores
            ));
        }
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
