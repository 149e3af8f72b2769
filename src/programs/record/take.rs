//! One attempt at a recording: consecutive intervals, written to a temporary file as they come.

use std::fs::File;
use std::io::{self, Seek, Write};

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::feed::{Feed, Store};
use super::gc_log::Pauses;
use super::ring::Word;
use super::snapshot::Snapshot;
use super::temporary_trouble;
use crate::heap::RegionKind;
use crate::programs::recording::{
    Caller, Closing, Ending, Header, Jvm, LONGEST_COPY, Layout, Object, Origin, Writer, short_name,
};

/// HotSpot's largest card. Objects are kept for the whole of one, so that any size can be played.
const BLOCK: u64 = 1024;

/// What one interval came to.
pub(crate) struct Summary {
    pub stores: u64,
    pub cards: u64,
    /// HotSpot's count of the same cards.
    pub vm_cards: Option<u64>,
    pub is_whole: bool,
    /// The regions of eden that it filled, and the cards that HotSpot then scanned.
    pub eden: u64,
    pub scanned: Option<u64>,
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
    layouts: FxHashMap<Layout, u32>,
    /// The weight of each caller of each of the file's sites.
    callers: FxHashMap<(u32, Option<String>), u32>,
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
            layouts: FxHashMap::default(),
            callers: FxHashMap::default(),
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
    pub fn finish(self, jvm: Option<Jvm>) -> Result<(File, Vec<Summary>)> {
        let caller = |((site, caller), weight)| Caller { site, caller, weight };
        let callers = self.callers.into_iter().sorted().map(caller).collect();
        let Draft(mut file) = self.writer.finish_with(&Closing { jvm, callers })?;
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

    /// A sample may come just after the take that had its store, and is then dropped.
    pub(super) fn add_caller(&mut self, instruction: u32, caller: Option<&str>, weight: u32) {
        if let Some(&site) = self.sites.get(&instruction) {
            let sum = self.callers.entry((site, caller.map(short_name))).or_default();
            *sum = sum.saturating_add(weight);
        }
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
        let vm = &feed.vm;
        // A region that changed its kind held only dead objects.
        let is_live = |address| kinds[vm.region_of(address)] == first_kinds[vm.region_of(address)];
        let mut blocks: FxHashSet<_> =
            cards.keys().map(|card| card * vm.card_size / BLOCK).collect();
        for reference in snapshot.references.records()? {
            let (slot, value) = reference?;
            let matters = kinds[vm.region_of(value)] == RegionKind::Young
                || cards.contains_key(&vm.card_of(slot));
            if matters && is_live(slot) && is_live(value) {
                self.writer.held(slot, value)?;
                blocks.insert(slot / BLOCK);
            }
        }
        self.add_objects(&snapshot, |Object { start, size, .. }| {
            let last = start + size - 1;
            let is_whole = |it| kinds[it] == first_kinds[it];
            (start / BLOCK..=last / BLOCK).any(|block| blocks.contains(&block))
                && (vm.region_of(start)..=vm.region_of(last)).all(is_whole)
        })?;

        let ending = Ending {
            kinds,
            collected: collected.unwrap_or_default(),
            is_whole,
            vm_cards,
            vm_roots: pauses.roots,
            vm_pause: pauses.times,
        };
        let counts = self.writer.end_interval(&ending)?;
        self.intervals.push(Summary {
            stores: counts.stores,
            cards: counts.cards,
            vm_cards,
            is_whole,
            eden: pauses.eden,
            scanned: pauses.scanned,
            sites,
        });
        self.classes.1 = feed.ring.get(Word::Classes);
        Ok(())
    }

    fn add_objects(&mut self, snapshot: &Snapshot, is_kept: impl Fn(Object) -> bool) -> Result<()> {
        let mut numbers = vec![None; snapshot.layouts.len()];
        snapshot.for_each_object(|object| {
            if !is_kept(object) {
                return Ok(());
            }
            let place = object.layout as usize;
            let layout = match numbers[place] {
                Some(number) => number,
                None => *numbers[place].insert(self.layout(&snapshot.layouts[place])?),
            };
            self.writer.object(Object { layout, ..object })
        })
    }

    /// Classes that are laid out alike share one.
    fn layout(&mut self, layout: &Layout) -> Result<u32> {
        if !self.layouts.contains_key(layout) {
            self.layouts.insert(layout.clone(), self.writer.layout(layout)?);
        }
        Ok(self.layouts[layout])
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
