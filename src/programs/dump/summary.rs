//! How a dump's entries are spread, as `inspect` shows it.

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::g1_sets::G1Sets;
use super::{Census, ClassShare, Dump, Layout};
use crate::programs::region_map::RegionMap;

/// The most cards that a pair of regions has in each band but the last.
const BANDS: [u64; 5] = [1, 4, 16, 128, 1024];

/// The most rows and columns of the map.
pub(crate) const MAP_SIDE: usize = 256;

#[derive(Serialize)]
pub(crate) struct Summary<'a> {
    pub objects: u64,
    pub references: u64,
    pub entries: u64,
    pub region_size: u64,
    pub card: u64,
    /// Those in use.
    pub regions: usize,
    /// The bytes from the start of the first to the end of the last.
    pub span: u64,
    pub layout: Layout,
    pub assumed: Vec<String>,
    pub g1_sets: Vec<G1Sets>,
    pub pairs: u64,
    pub spread: Vec<Band>,
    /// Those that have entries, most first.
    pub targets: Vec<Target>,
    pub classes: &'a [ClassShare],
    pub map: RegionMap,
}

/// The pairs of a source and a target that have from `least` to `most` cards.
#[derive(Serialize)]
pub(crate) struct Band {
    pub least: u64,
    pub most: u64,
    pub pairs: u64,
    pub entries: u64,
}

#[derive(Serialize)]
pub(crate) struct Target {
    /// Counted from the lowest in use.
    pub region: u64,
    pub entries: u64,
}

impl<'a> Summary<'a> {
    pub fn of(dump: &'a Dump) -> Result<Self> {
        Self::with_map(dump, MAP_SIDE)
    }

    pub fn with_map(dump: &'a Dump, map_side: usize) -> Result<Self> {
        let (geometry, Census { objects, references, layout, .. }) = (dump.geometry, dump.census);
        let mut spread = bands(geometry.cards_per_region() as u64);
        let pairs = dump.pairs().map(|(source, target, cards)| {
            let band = &mut spread[BANDS.partition_point(|&most| most < cards)];
            (band.pairs, band.entries) = (band.pairs + 1, band.entries + cards);
            (source.index(), target.index(), cards)
        });
        let map = RegionMap::new(&dump.places, map_side, pairs);
        let targets = dump.places.iter().zip(dump.witness.sizes()).filter(|(_, size)| *size > 0);
        let targets = targets.map(|(&region, entries)| Target { region, entries });
        Ok(Self {
            objects,
            references,
            entries: dump.entries(),
            region_size: geometry.region_size(),
            card: geometry.card_size(),
            regions: geometry.regions(),
            span: dump.places.last().map_or(0, |last| (last + 1) * geometry.region_size()),
            layout,
            assumed: dump.assumed(),
            g1_sets: dump.g1_sets()?,
            pairs: spread.iter().map(|band| band.pairs).sum(),
            spread,
            targets: targets.sorted_by_key(|target| Reverse(target.entries)).collect(),
            classes: &dump.classes,
            map,
        })
    }
}

fn bands(cards_per_region: u64) -> Vec<Band> {
    let smaller = BANDS.into_iter().filter(|&most| most < cards_per_region);
    let bounds = [0].into_iter().chain(smaller).chain([cards_per_region]).tuple_windows();
    bounds.map(|(below, most)| Band { least: below + 1, most, pairs: 0, entries: 0 }).collect()
}
