//! A collector's settings.

use std::fmt;
use std::str::FromStr;

use crate::ground::error::require;
use crate::heap::Geometry;
use crate::sync::capacity;
use crate::{Error, Options, Result};

/// A thread that owns a region must own whole words of the side bitmaps too.
const SMALLEST_REGION: u64 = capacity(1024, 32) as u64;

/// A collector's settings. Start from the default and set fields. Sizes are in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The whole heap, rounded down to regions. The default is 256 MiB.
    pub heap_size: u64,
    /// The young regions' part of it, survivors included, rounded likewise. It shrinks while
    /// the heap is nearly full. The default is 64 MiB.
    pub young_size: u64,
    /// A power of two from 1 KiB. The default is 1 MiB.
    pub region_size: u64,
    /// A power of two up to the region size. The default is 512.
    pub card_size: u64,
    /// Which regions have remembered sets. The default is [`Track::Candidates`].
    pub track: Track,
    /// The pipeline that keeps the sets.
    pub pipeline: Options,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            heap_size: 256 << 20,
            young_size: 64 << 20,
            region_size: 1 << 20,
            card_size: 512,
            track: Track::default(),
            pipeline: Options::default(),
        }
    }
}

impl Config {
    pub(crate) fn geometry(&self) -> Result<Geometry> {
        let Self { heap_size, young_size, region_size, card_size, .. } = *self;
        Geometry::check_sizes(region_size, card_size)?;
        require!(
            region_size >= SMALLEST_REGION,
            "a collector needs regions of at least {SMALLEST_REGION} bytes, not {region_size}"
        );
        require!(
            young_size >= region_size,
            "the young size, {young_size} bytes, is less than one region of {region_size}"
        );
        require!(
            young_size / region_size < heap_size / region_size,
            "a heap of {heap_size} bytes has no region to spare beside {young_size} young bytes"
        );
        Geometry::new(region_size, card_size, (heap_size / region_size) as usize)
    }
}

/// Which regions have remembered sets.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Track {
    /// Every region. The sets can then grow with the square of the live data.
    All,
    /// Young and humongous regions. A mixed collection then has to read every old slot.
    Young,
    /// G1's way: young and humongous regions always, and old ones while they are candidates for a
    /// mixed collection. Marking chooses those, and builds their sets while mutators run.
    #[default]
    Candidates,
}

impl fmt::Display for Track {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::All => "all",
            Self::Young => "young",
            Self::Candidates => "candidates",
        })
    }
}

impl FromStr for Track {
    type Err = Error;

    /// Reads `all`, `young` or `candidates`, in any letter case.
    fn from_str(text: &str) -> Result<Self> {
        let named = |track: &Self| track.to_string().eq_ignore_ascii_case(text.trim());
        [Self::All, Self::Young, Self::Candidates].into_iter().find(named).ok_or_else(|| {
            Error::Invalid(format!("cannot track {text:?}; the choices are all, young, candidates"))
        })
    }
}
