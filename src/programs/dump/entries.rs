//! From references to the entries that a round inserts, by source region.

use std::ops::Range;

use anyhow::{Result, anyhow, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::classes::CLASS_BITS;
use crate::heap::{Card, Geometry, Region};
use crate::remset::Entry;

const TARGET_BITS: u32 = Geometry::MAX_WIDE_REGIONS.ilog2();
const OFFSET_BITS: u32 = u64::BITS - TARGET_BITS - CLASS_BITS;

/// An entry of a known source region: its card's offset there, its target, and the class of the
/// object that called for it.
#[derive(Clone, Copy)]
struct Packed(u64);

impl Packed {
    fn new(offset: u64, target: usize, class: usize) -> Self {
        Self((offset << TARGET_BITS | target as u64) << CLASS_BITS | class as u64)
    }

    fn offset(self) -> u64 {
        self.0 >> (TARGET_BITS + CLASS_BITS)
    }

    fn target(self) -> usize {
        (self.0 >> CLASS_BITS) as usize % (1 << TARGET_BITS)
    }

    fn class(self) -> usize {
        self.0 as usize % (1 << CLASS_BITS)
    }
}

#[derive(Default)]
struct Used {
    entries: Vec<Packed>,
    /// Whether a card has come after a later one, so that entries may repeat.
    is_disordered: bool,
    /// The last card that pointed here.
    last_card: Option<u64>,
}

pub(super) struct Builder {
    region_shift: u32,
    card_shift: u32,
    /// By address over region size, in the order that they were met.
    regions: IndexMap<u64, Used, FxBuildHasher>,
    /// The number and the index of the last region that held an object or a slot.
    current: (u64, usize),
}

pub(super) struct Built {
    pub geometry: Geometry,
    /// Each region's address over the region size.
    pub numbers: Vec<u64>,
    pub by_source: Vec<Vec<Entry>>,
    pub by_class: FxHashMap<usize, u64>,
}

impl Builder {
    pub fn new(region: u64, card: u64) -> Result<Self> {
        geometry(region, card, 1)?;
        let (region_shift, card_shift) = (region.ilog2(), card.ilog2());
        Ok(Self { region_shift, card_shift, regions: IndexMap::default(), current: (!0, 0) })
    }

    /// Notes that each region of an object is in use.
    #[inline]
    pub fn occupy_all(&mut self, object: Range<u64>) -> Result<()> {
        let (first, last) =
            (object.start >> self.region_shift, (object.end - 1) >> self.region_shift);
        (first + 1..last + 1).try_for_each(|number| self.index_of(number).map(drop))?;
        self.occupy(object.start)
    }

    #[inline]
    fn occupy(&mut self, address: u64) -> Result<()> {
        let number = address >> self.region_shift;
        if number != self.current.0 {
            self.current = (number, self.index_of(number)?);
        }
        Ok(())
    }

    #[inline]
    pub fn add(&mut self, slot: u64, value: u64, class: usize) -> Result<()> {
        if (slot ^ value) >> self.region_shift == 0 {
            return Ok(());
        }
        self.occupy(slot)?;
        let (card, target) = (slot >> self.card_shift, self.index_of(value >> self.region_shift)?);
        if self.regions[target].last_card.replace(card) == Some(card) {
            return Ok(());
        }
        let offset = (slot & ((1 << self.region_shift) - 1)) >> self.card_shift;
        let Used { entries, is_disordered, .. } = &mut self.regions[self.current.1];
        *is_disordered |= entries.last().is_some_and(|last| last.offset() > offset);
        // ZGC and Shenandoah dump in the order of the graph. Repeats must not pile up.
        if *is_disordered && entries.len() == entries.capacity() {
            sort_out(entries);
            entries.reserve(entries.len());
            *is_disordered = false;
        }
        entries.push(Packed::new(offset, target, class));
        Ok(())
    }

    #[inline]
    fn index_of(&mut self, number: u64) -> Result<usize> {
        if let Some(index) = self.regions.get_index_of(&number) {
            return Ok(index);
        }
        geometry(1 << self.region_shift, 1 << self.card_shift, self.regions.len() + 1)?;
        Ok(self.regions.insert_full(number, Used::default()).0)
    }

    /// Joins the regions into ones of `region` bytes, and numbers those in the order of their addresses.
    pub fn finish(self, region: u64) -> Result<Built> {
        let joined = region >> self.region_shift;
        let numbers =
            self.regions.keys().map(|it| it / joined).sorted_unstable().dedup().collect_vec();
        let geometry = geometry(region, 1 << self.card_shift, numbers.len())?;
        let rank = |number: &u64| numbers.partition_point(|&other| other < number / joined);
        let ranks = self.regions.keys().map(rank).collect_vec();

        let (mut by_source, mut by_class) = (vec![Vec::new(); numbers.len()], FxHashMap::default());
        let parts =
            self.regions.into_iter().zip(&ranks).sorted_unstable_by_key(|((number, _), _)| *number);
        for ((number, Used { mut entries, .. }), &source) in parts {
            let first_offset = (number % joined) << (self.region_shift - self.card_shift);
            for entry in &mut entries {
                *entry = Packed::new(
                    first_offset + entry.offset(),
                    ranks[entry.target()],
                    entry.class(),
                );
            }
            entries.retain(|entry| entry.target() != source);
            sort_out(&mut entries);
            for run in entries.chunk_by(|a, b| a.class() == b.class()) {
                *by_class.entry(run[0].class()).or_default() += run.len() as u64;
            }
            let first_card = (source * geometry.cards_per_region()) as u32;
            let unpack = |entry: &Packed| Entry {
                card: Card(first_card + entry.offset() as u32),
                target: Region(entry.target() as u32),
            };
            by_source[source].reserve_exact(entries.len());
            by_source[source].extend(entries.iter().map(unpack));
        }
        Ok(Built { geometry, numbers, by_source, by_class })
    }
}

fn geometry(region: u64, card: u64, regions: usize) -> Result<Geometry> {
    Geometry::check_sizes(region, card)?;
    ensure!(
        region / card <= 1 << OFFSET_BITS,
        "a region's cards are past the limit of 2^24 (16,777,216); choose a larger --card"
    );
    Geometry::wide(region, card, regions).map_err(|error| anyhow!("{error}; choose larger ones"))
}

/// Of the repeats of an entry, the first stays.
fn sort_out(entries: &mut Vec<Packed>) {
    entries.sort_by_key(|entry| entry.0 >> CLASS_BITS);
    entries.dedup_by_key(|entry| (entry.offset(), entry.target()));
}
