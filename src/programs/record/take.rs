//! One attempt at a recording: consecutive intervals, written to a temporary file as they come.

use std::fs::File;
use std::io::{self, Seek, Write};

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::feed::{Feed, Store};
use super::gc_log::Pauses;
use super::ring::Word;
use super::snapshot::Snapshot;
use super::temporary_trouble;
use crate::heap::RegionKind;
use crate::programs::recording::{Ending, Header, LONGEST_COPY, Origin, Writer};

/// What one interval came to.
pub(crate) struct Summary {
    pub stores: u64,
    pub cards: u64,
    /// HotSpot's count of the same cards.
    pub vm_cards: Option<u64>,
    pub is_whole: bool,
    /// The stores of each site that made any.
    pub sites: FxHashMap<u32, u64>,
}

/// An interval that has not ended.
pub(super) struct Interval {
    pub stores: u64,
    follows_collection: bool,
    /// As it began.
    kinds: Vec<RegionKind>,
    snapshot: Snapshot,
    /// The old cards that were stored to, and whether G1's barrier dirtied each.
    cards: FxHashMap<u64, bool>,
    sites: FxHashMap<u32, u64>,
}

impl Interval {
    pub fn new(feed: &Feed, snapshot: Snapshot, follows_collection: bool) -> Self {
        let (kinds, cards) = (feed.kinds.clone(), FxHashMap::default());
        Self { stores: 0, follows_collection, kinds, snapshot, cards, sites: FxHashMap::default() }
    }

    /// The regions that were emptied, to judge by what they were `during` it and `after` it.
    fn collected(&self, during: &[RegionKind], after: &[RegionKind], pauses: &Pauses) -> Vec<u32> {
        let is_collected = |region: &usize| match during[*region] {
            RegionKind::Young => true,
            RegionKind::Old if pauses.any_full => true,
            // Concurrent marking frees regions between collections.
            RegionKind::Free => self.kinds[*region] != RegionKind::Free,
            kind => kind != after[*region],
        };
        (0..during.len()).filter(is_collected).map(|region| region as u32).collect()
    }

    /// HotSpot counts the cards that the barrier found clean, and a recording all that it dirties.
    fn vm_cards(&self, pauses: &Pauses, feed: &Feed) -> Option<u64> {
        let refines = feed.vm.internals.refines;
        let dirtied = pauses.dirtied.filter(|_| self.follows_collection && !refines)?;
        let marked = self.snapshot.marked_cards.iter();
        Some(dirtied + marked.filter(|card| self.cards.get(card) == Some(&true)).count() as u64)
    }
}

/// Names the temporary directory in its errors.
struct Draft(File);

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let explain = |error: io::Error| {
            io::Error::new(error.kind(), format!("{}: {error}", temporary_trouble()))
        };
        self.0.write(bytes).map_err(explain)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Take {
    pub intervals: Vec<Summary>,
    pub stores: u64,
    /// The program's stores before this take's first.
    pub skipped: u64,
    /// How many classes the program had loaded when it began, and when its last interval ended.
    pub classes: (u64, u64),
    /// Why some held references are missing.
    pub gap: Option<String>,
    writer: Writer<Draft>,
    /// The file's numbers for the agent's sites, and for Java's threads.
    sites: FxHashMap<u32, u32>,
    threads: FxHashMap<u64, u32>,
    /// A copy that may go on, with its first slot, and its values so far.
    copy: Option<(Origin, u64)>,
    copied: Vec<Option<u64>>,
}

impl Take {
    pub(super) fn new(feed: &Feed) -> Result<Self> {
        let vm = &feed.vm;
        let header = Header {
            region_size: vm.region_size,
            card_size: vm.card_size,
            reference_size: vm.reference_size,
            source: format!("{} on JDK {}", feed.notes()?.program, vm.release),
        };
        let draft = Draft(tempfile::tempfile().with_context(temporary_trouble)?);
        let classes = feed.ring.get(Word::Classes);
        Ok(Self {
            intervals: Vec::new(),
            stores: 0,
            skipped: feed.seen(),
            classes: (classes, classes),
            gap: None,
            writer: Writer::new(draft, &header)?,
            sites: FxHashMap::default(),
            threads: FxHashMap::default(),
            copy: None,
            copied: Vec::new(),
        })
    }

    pub fn whole_intervals(&self) -> u64 {
        self.intervals.iter().filter(|interval| interval.is_whole).count() as u64
    }

    pub fn threads(&self) -> usize {
        self.threads.len()
    }

    /// Ends the recording, and returns it, ready to be read, with its intervals.
    pub fn finish(self) -> Result<(File, Vec<Summary>)> {
        let Draft(mut file) = self.writer.finish()?;
        file.rewind()?;
        Ok((file, self.intervals))
    }

    pub(super) fn add(&mut self, store: Store, interval: &mut Interval, feed: &Feed) -> Result<()> {
        let (vm, Store { slot, value, .. }) = (&feed.vm, store);
        self.stores += 1;
        interval.stores += 1;
        *interval.sites.entry(store.site).or_default() += 1;
        let is_young = feed.kinds.get(vm.region_of(slot)) == Some(&RegionKind::Young);
        if !is_young {
            let crosses = value.is_some_and(|value| vm.region_of(value) != vm.region_of(slot));
            *interval.cards.entry(vm.card_of(slot)).or_default() |= crosses || store.is_copied;
        }
        if store.continues && self.copy.is_some() && self.copied.len() < LONGEST_COPY {
            self.copied.push(value);
            return Ok(());
        }
        self.end_copy()?;
        // An object that is old by now, or humongous, needs its barrier after all.
        let elided = store.is_elidable && (is_young || (value.is_none() && !store.is_copied));
        let next = self.threads.len() as u32;
        let thread = *self.threads.entry(store.thread).or_insert(next);
        let origin =
            Origin { thread, site: self.site(store.site, feed)?, holder: store.holder, elided };
        if !store.is_copied {
            return self.writer.store(origin, slot, value);
        }
        self.copy = Some((origin, slot));
        self.copied.push(value);
        Ok(())
    }

    /// Ends an interval, given its regions' kinds. The feed has the kinds that they have now.
    pub(super) fn end(
        &mut self,
        interval: Interval,
        kinds: Vec<RegionKind>,
        pauses: &Pauses,
        feed: &Feed,
    ) -> Result<()> {
        self.end_copy()?;
        let collected = pauses.any.then(|| interval.collected(&kinds, &feed.kinds, pauses));
        let vm_cards = interval.vm_cards(pauses, feed);
        let is_whole = interval.follows_collection && pauses.any;

        let Interval { mut snapshot, cards, sites, kinds: first_kinds, .. } = interval;
        self.gap = self.gap.take().or(snapshot.gap.take());
        snapshot.for_each(|slot, value| {
            let (source, target) = (feed.vm.region_of(slot), feed.vm.region_of(value));
            // A region that changed its kind held only dead objects.
            let is_live = [source, target].iter().all(|&it| kinds[it] == first_kinds[it]);
            let matters =
                kinds[target] == RegionKind::Young || cards.contains_key(&feed.vm.card_of(slot));
            if is_live && matters { self.writer.held(slot, value) } else { Ok(()) }
        })?;

        let ending = Ending {
            kinds,
            collected: collected.unwrap_or_default(),
            is_whole,
            vm_cards,
            vm_roots: pauses.roots,
        };
        let counts = self.writer.end_interval(&ending)?;
        self.intervals.push(Summary {
            stores: counts.stores,
            cards: counts.cards,
            vm_cards,
            is_whole,
            sites,
        });
        self.classes.1 = feed.ring.get(Word::Classes);
        Ok(())
    }

    fn end_copy(&mut self) -> Result<()> {
        if let Some((origin, first_slot)) = self.copy.take() {
            self.writer.copy(origin, first_slot, &self.copied)?;
            self.copied.clear();
        }
        Ok(())
    }

    /// Each instruction is a site, as each has its own barrier in compiled code.
    fn site(&mut self, instruction: u32, feed: &Feed) -> Result<u32> {
        if let Some(&site) = self.sites.get(&instruction) {
            return Ok(site);
        }
        let name = feed.sites.get(&instruction).context("the agent named no site for a store")?;
        let site = self.writer.site(name)?;
        self.sites.insert(instruction, site);
        Ok(site)
    }
}
