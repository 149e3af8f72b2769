//! From references to the entries that a round inserts, by source region.

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Grid;
use super::classes::CLASS_BITS;
use crate::heap::{Card, Geometry, Region};
use crate::remset::Entry;

const TARGET_BITS: u32 = Geometry::MAX_WIDE_REGIONS.ilog2();
const OFFSET_BITS: u32 = u64::BITS - TARGET_BITS - CLASS_BITS;

/// An entry of a known source region: its card's offset there, its target, and the class of the
/// object that called for it. They sort in that order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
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
    grid: Grid,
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
    pub fn new(grid: Grid) -> Result<Self> {
        Geometry::check_sizes(grid.region, grid.card)?;
        ensure!(
            grid.region / grid.card <= 1 << OFFSET_BITS,
            "a region's cards are past the limit of 2^24 (16,777,216); choose a larger --card"
        );
        let (region_shift, card_shift) = (grid.region.ilog2(), grid.card.ilog2());
        Ok(Self { grid, region_shift, card_shift, regions: IndexMap::default(), current: (!0, 0) })
    }

    /// Notes that the region of `address` is in use.
    #[inline]
    pub fn occupy(&mut self, address: u64) -> Result<()> {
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
        let offset = (slot & (self.grid.region - 1)) >> self.card_shift;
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
        self.geometry(self.regions.len() + 1)?;
        Ok(self.regions.insert_full(number, Used::default()).0)
    }

    fn geometry(&self, regions: usize) -> Result<Geometry> {
        Geometry::wide(self.grid.region, self.grid.card, regions)
            .map_err(|error| anyhow::anyhow!("{error}; choose larger ones"))
    }

    /// Numbers the regions in the order of their addresses.
    pub fn finish(self) -> Result<Built> {
        let geometry = self.geometry(self.regions.len())?;
        let numbers = self.regions.keys().copied().sorted_unstable().collect_vec();
        let rank = |number: &u64| numbers.partition_point(|other| other < number);
        let ranks = self.regions.keys().map(rank).collect_vec();

        let (mut by_source, mut by_class) = (vec![Vec::new(); ranks.len()], FxHashMap::default());
        for (Used { mut entries, .. }, &source) in self.regions.into_values().zip(&ranks) {
            for entry in &mut entries {
                *entry = Packed::new(entry.offset(), ranks[entry.target()], entry.class());
            }
            sort_out(&mut entries);
            for run in entries.chunk_by(|a, b| a.class() == b.class()) {
                *by_class.entry(run[0].class()).or_default() += run.len() as u64;
            }
            let first_card = (source * geometry.cards_per_region()) as u32;
            let unpack = |entry: &Packed| Entry {
                card: Card(first_card + entry.offset() as u32),
                target: Region(entry.target() as u32),
            };
            by_source[source] = entries.iter().map(unpack).collect();
        }
        Ok(Built { geometry, numbers, by_source, by_class })
    }
}

fn sort_out(entries: &mut Vec<Packed>) {
    entries.sort_unstable();
    entries.dedup_by_key(|entry| (entry.offset(), entry.target()));
}
