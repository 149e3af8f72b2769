//! Heap dumps in the JDK's HPROF format, reduced to the entries that their references call for.
//!
//! A dump is read once, as a stream, and none of its objects is kept. `docs/dumps.md` says what is
//! assumed in place of the field offsets and region kinds that it lacks.

mod assumed;
mod borders;
mod bytes;
mod classes;
mod entries;
pub(crate) mod g1_sets;
mod hprof;
mod layout;
mod objects;
mod stacks;
pub(crate) mod summary;
mod witness;

use std::io::BufRead;

use anyhow::{Result, ensure};
use itertools::Itertools;

pub(crate) use layout::Layout;
pub(crate) use witness::Witness;

use crate::heap::{Geometry, Region};
use crate::pipeline::queue::PIECE;
use crate::remset::Entry;

/// For the commands that need stores.
pub(crate) fn refuse(head: &[u8]) -> Result<()> {
    ensure!(
        !crate::support::input::is_dump(head),
        "it is a heap dump, which has no stores to play; `run --trace` and `inspect` take those"
    );
    Ok(())
}

/// A way to divide a dump's addresses. Both sizes are in bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Grid {
    /// `None` for the size that they show.
    pub region: Option<u64>,
    pub card: u64,
}

impl Grid {
    /// G1's, which is also taken where the addresses show no size.
    const LEAST_REGION: u64 = 1 << 20;
}

/// What the size of a dump's regions is known from.
#[derive(Clone, Copy)]
struct RegionSize {
    given: Option<u64>,
    shown: Option<u64>,
}

impl RegionSize {
    fn bytes(self) -> u64 {
        self.given.or(self.shown).unwrap_or(Grid::LEAST_REGION)
    }
}

/// A dump under one [`Grid`].
pub(crate) struct Dump {
    /// Has only the regions that are in use, in the order of their addresses.
    pub geometry: Geometry,
    /// Each one's distance from the first, in regions.
    pub places: Vec<u64>,
    region_size: RegionSize,
    pub census: Census,
    /// Those that hold references, most entries first.
    pub classes: Vec<ClassShare>,
    /// Each region's entries, in card order.
    by_source: Vec<Vec<Entry>>,
    pub witness: Witness,
}

/// What a dump holds, whatever the grid.
#[derive(Clone, Copy)]
pub(crate) struct Census {
    /// Instances and arrays.
    pub objects: u64,
    /// Fields, static fields, elements and slots of frames that are not null.
    pub references: u64,
    frame_references: u64,
    /// Stack chunks that hold frames whose references the dump lacks.
    unknown_chunks: u64,
    cut_arrays: u64,
    pub layout: Layout,
}

/// What the objects of one class hold.
#[derive(serde::Serialize)]
pub(crate) struct ClassShare {
    pub class: String,
    pub references: u64,
    /// An entry counts for the first object on its card that calls for it.
    pub entries: u64,
}

impl Dump {
    /// One dump for each of `grids`, from a single pass over the file.
    pub fn read(input: impl BufRead, grids: &[Grid]) -> Result<Vec<Self>> {
        let mut walk = objects::Walk::new(grids)?;
        hprof::read(input, &mut walk)?;
        walk.finish()
    }

    pub fn entries(&self) -> u64 {
        self.by_source.iter().map(|entries| entries.len() as u64).sum()
    }

    /// All entries in card order, in the batches that a refiner would find them in.
    pub fn batches(&self) -> Vec<&[Entry]> {
        let mut batches = Vec::new();
        for mut rest in self.by_source.iter().map(Vec::as_slice) {
            while !rest.is_empty() {
                let cards = rest.chunk_by(|a, b| a.card == b.card).take(PIECE);
                let batch;
                (batch, rest) = rest.split_at(cards.map(<[Entry]>::len).sum());
                batches.push(batch);
            }
        }
        batches
    }

    /// Each source region and target region that have entries, with their number. Ascending.
    pub fn pairs(&self) -> impl Iterator<Item = (Region, Region, u64)> {
        self.geometry.all_regions().zip(&self.by_source).flat_map(|(source, entries)| {
            let targets = entries.iter().map(|entry| entry.target).sorted_unstable();
            targets.dedup_with_count().map(move |(cards, target)| (source, target, cards as u64))
        })
    }
}
