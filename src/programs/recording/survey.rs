//! What a whole recording is made of, from one pass over it.

use std::io::Read;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::{
    Closing, Counts, Dirtied, Ending, Header, Layout, Listener, Object, Origin, Reader, VmPause,
};
use crate::heap::{Geometry, RegionKind};
use crate::programs::region_map::RegionMap;
use crate::sync::{huge_page_size, page_size};

pub(crate) struct Survey {
    pub header: Header,
    pub intervals: Vec<Interval>,
    pub sites: Vec<Site>,
    pub layouts: Vec<Layout>,
    pub closing: Closing,
    pub mix: Mix,
    /// Stores and copied references from a region that is not young into another, by the two.
    remembered: FxHashMap<(usize, usize), u64>,
    /// Each thread's place in the order of their first stores.
    pub threads: FxHashMap<u32, usize>,
    /// Whether any interval needs each region, which it does if it touches the object there.
    pub is_needed: Vec<bool>,
    /// Whether any of those regions is ever young.
    pub has_young: bool,
    /// The most that any interval has: of copied references, of pages with slots, and of huge ones.
    pub most_copied: u64,
    pub most_pages: u64,
    pub most_huge_pages: u64,
}

#[derive(Serialize)]
pub(crate) struct Interval {
    #[serde(flatten)]
    pub counts: Counts,
    pub held: u64,
    pub objects: u64,
    /// Its stores that may make an entry.
    #[serde(skip)]
    pub remembered: u64,
    pub is_whole: bool,
    pub vm_cards: Option<u64>,
    pub vm_pause: Option<VmPause>,
}

#[derive(Default, Serialize)]
pub(crate) struct Site {
    pub site: String,
    /// A card counts for the site that was first to dirty it in its interval.
    #[serde(flatten)]
    pub counts: Counts,
    /// Its single stores that keep their barrier.
    #[serde(skip)]
    pub barriers: u64,
}

/// Stores by the first of these that applies.
#[derive(Clone, Copy, Default, Serialize)]
pub(crate) struct Mix {
    pub elided: u64,
    pub copied: u64,
    pub null: u64,
    pub same_region: u64,
    pub young_source: u64,
    pub to_young: u64,
    pub to_old: u64,
}

impl Survey {
    /// Counts cards of `card_size`, or of the recording's own size.
    pub fn of(input: impl Read, card_size: Option<u64>) -> Result<Self> {
        let mut reader = Reader::new(input)?;
        let card_size = card_size.unwrap_or(reader.header.card_size);
        Geometry::check_sizes(reader.header.region_size, card_size)?;
        let header = Header { card_size, ..reader.header.clone() };
        let mut survey = Self {
            header,
            intervals: Vec::new(),
            sites: Vec::new(),
            layouts: Vec::new(),
            closing: Closing::default(),
            mix: Mix::default(),
            remembered: FxHashMap::default(),
            threads: FxHashMap::default(),
            is_needed: Vec::new(),
            has_young: false,
            most_copied: 0,
            most_pages: 0,
            most_huge_pages: 0,
        };
        loop {
            let mut surveyor = Surveyor::new(&mut survey);
            let Some(mut ending) = reader.next_interval(&mut surveyor)? else { break };
            ending.vm_cards.take_if(|_| card_size != reader.header.card_size);
            surveyor.finish(&ending);
            survey.is_needed.resize(survey.is_needed.len().max(ending.kinds.len()), false);
            for region in reader.needed(&ending) {
                survey.is_needed[region] = true;
                survey.has_young |= ending.kinds[region] == RegionKind::Young;
            }
        }
        (survey.layouts, survey.closing) = (reader.layouts.all, reader.closing);
        survey.sites.resize_with(reader.sites.len(), Site::default);
        survey.sites.iter_mut().zip(reader.sites).for_each(|(site, name)| site.site = name);
        Ok(survey)
    }

    /// Where the stores that must be remembered come from, and where they point.
    pub fn map(&self, side: usize) -> RegionMap {
        let pairs = self.remembered.iter().map(|(&(source, target), &n)| (source, target, n));
        RegionMap::of_pairs(side, pairs)
    }

    pub fn has_objects(&self) -> bool {
        self.intervals.iter().any(|interval| interval.objects > 0)
    }

    pub fn stores(&self) -> u64 {
        self.intervals.iter().map(|interval| interval.counts.stores).sum()
    }
}

/// Adds one interval to a survey.
struct Surveyor<'a> {
    survey: &'a mut Survey,
    dirtied: Dirtied,
    /// Stores from one region into another, which only the kinds will tell apart.
    crossings: FxHashMap<(usize, usize), u64>,
    copied_crossings: FxHashMap<(usize, usize), u64>,
    pages: FxHashSet<u64>,
    page_shift: u32,
    thread: Option<u32>,
    stores: u64,
    copied: u64,
    held: u64,
    objects: u64,
    mix_before: Mix,
}

impl<'a> Surveyor<'a> {
    fn new(survey: &'a mut Survey) -> Self {
        Self {
            dirtied: Dirtied::new(&survey.header),
            mix_before: survey.mix,
            survey,
            crossings: FxHashMap::default(),
            copied_crossings: FxHashMap::default(),
            pages: FxHashSet::default(),
            page_shift: page_size().ilog2(),
            thread: None,
            stores: 0,
            copied: 0,
            held: 0,
            objects: 0,
        }
    }

    fn count(&mut self, origin: Origin, stores: u64) -> &mut Site {
        let Survey { threads, sites, .. } = self.survey;
        if self.thread.replace(origin.thread) != Some(origin.thread) {
            let next = threads.len();
            threads.entry(origin.thread).or_insert(next);
        }
        sites.resize_with(sites.len().max(origin.site as usize + 1), Site::default);
        self.stores += stores;
        let site = &mut sites[origin.site as usize];
        site.counts.stores += stores;
        site
    }

    fn finish(mut self, ending: &Ending) {
        let survey = self.survey;
        let remembered = |mix: &Mix| mix.to_young + mix.to_old + mix.copied;
        for (&pair, stores) in self.crossings.iter().chain(&self.copied_crossings) {
            if ending.kind(pair.0).is_source() {
                *survey.remembered.entry(pair).or_default() += stores;
            }
        }
        for ((source, target), stores) in self.crossings {
            let Mix { young_source, to_young, to_old, .. } = &mut survey.mix;
            *match (ending.kind(source), ending.kind(target)) {
                (RegionKind::Young, _) => young_source,
                (_, RegionKind::Young) => to_young,
                _ => to_old,
            } += stores;
        }
        let mut cards = 0;
        for site in self.dirtied.finish(ending) {
            survey.sites[site as usize].counts.cards += 1;
            cards += 1;
        }
        let huge_pages: FxHashSet<u64> = self
            .pages
            .iter()
            .map(|page| (page << self.page_shift) / huge_page_size() as u64)
            .collect();
        survey.most_huge_pages = survey.most_huge_pages.max(huge_pages.len() as u64);
        survey.most_pages = survey.most_pages.max(self.pages.len() as u64);
        survey.most_copied = survey.most_copied.max(self.copied);
        survey.intervals.push(Interval {
            counts: Counts { stores: self.stores, cards },
            held: self.held,
            objects: self.objects,
            remembered: remembered(&survey.mix) - remembered(&self.mix_before),
            is_whole: ending.is_whole,
            vm_cards: ending.vm_cards,
            vm_pause: ending.vm_pause,
        });
    }
}

impl Listener for Surveyor<'_> {
    fn held(&mut self, slot: u64, _: u64) {
        self.held += 1;
        self.pages.insert(slot >> self.page_shift);
    }

    fn object(&mut self, object: Object) {
        self.objects += 1;
        self.pages.insert(object.start >> self.page_shift);
    }

    fn store(&mut self, origin: Origin, slot: u64, value: Option<u64>) {
        self.count(origin, 1).barriers += u64::from(!origin.elided);
        self.dirtied.store(origin, slot, value);
        self.pages.insert(slot >> self.page_shift);
        let Survey { header, mix, .. } = self.survey;
        let source = header.region_of(slot);
        *match value.map(|value| header.region_of(value)) {
            _ if origin.elided => &mut mix.elided,
            None => &mut mix.null,
            Some(target) if target == source => &mut mix.same_region,
            Some(target) => self.crossings.entry((source, target)).or_default(),
        } += 1;
    }

    fn copy(&mut self, origin: Origin, first_slot: u64, values: &[Option<u64>]) {
        let len = values.len() as u64;
        self.count(origin, len);
        self.copied += len;
        self.dirtied.copy(origin, first_slot, values.len());
        let Survey { header, mix, .. } = self.survey;
        let last_slot = header.element(first_slot, values.len() - 1);
        self.pages.extend(first_slot >> self.page_shift..=last_slot >> self.page_shift);
        *if origin.elided { &mut mix.elided } else { &mut mix.copied } += len;
        for (index, value) in values.iter().enumerate().filter(|_| !origin.elided) {
            let source = header.region_of(header.element(first_slot, index));
            let target = value.map(|value| header.region_of(value));
            if let Some(target) = target.filter(|&target| target != source) {
                *self.copied_crossings.entry((source, target)).or_default() += 1;
            }
        }
    }
}
