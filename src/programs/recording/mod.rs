//! Recordings: a program's stores over several collections, in a compact file that is streamed.
//! `docs/formats.md` specifies it.
//!
//! Addresses here are the file's: bytes from the start of the recorded heap.

mod chunk;
mod coder;
mod dirtied;
mod file;
mod objects;
mod reader;
mod roots;
pub(crate) mod survey;
mod usage;
mod writer;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

#[cfg(fuzzing)]
pub(crate) use chunk::frame;
pub(crate) use dirtied::Dirtied;
pub(crate) use file::{Recording, roots_in};
pub(crate) use objects::{Layout, Object};
pub(crate) use reader::{Listener, Reader};
pub(crate) use roots::{RootCensus, Roots};
pub(crate) use survey::Survey;
pub(crate) use writer::Writer;

use crate::heap::{Geometry, RegionKind};

/// Intervals are unlike if one dirties so many times another's cards. Few cards vary by chance.
pub(crate) const CARDS_APART: f64 = 2.0;
pub(crate) const FEW_CARDS: u64 = 1000;

pub(crate) const MAX_REGIONS: usize = 1 << 20;
pub(crate) const MAX_THREADS: u32 = 1 << 24;
const MAX_REGION_SIZE: u64 = 1 << 32;
const MAX_ADDRESS: u64 = 1 << 48;
const MAX_SITES: usize = 1 << 20;
const MAX_SITE_BYTES: usize = 1024;
/// Of an interval's stores, of its held references, and of its objects.
const MAX_REFERENCES: u64 = 1 << 30;
/// A longer copy is written as several.
pub(crate) const LONGEST_COPY: usize = 1 << 16;

/// What holds for a whole recording. Sizes are in bytes.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub region_size: u64,
    pub card_size: u64,
    /// The distance between an array's elements: 4 or 8.
    pub reference_size: u64,
    /// What it was recorded from, in words.
    pub source: String,
}

impl Header {
    fn check(&self) -> Result<()> {
        let Self { region_size, card_size, reference_size, .. } = *self;
        Geometry::check_sizes(region_size, card_size)?;
        ensure!(region_size <= MAX_REGION_SIZE, "regions of {region_size} bytes are past 4 GiB");
        ensure!(matches!(reference_size, 4 | 8), "a reference of {reference_size} bytes");
        Ok(())
    }

    #[inline]
    pub fn region_of(&self, address: u64) -> usize {
        (address >> self.region_size.trailing_zeros()) as usize
    }

    /// The address of a copy's element.
    #[inline]
    pub fn element(&self, first_slot: u64, index: usize) -> u64 {
        first_slot + index as u64 * self.reference_size
    }
}

/// Who made a store or a copy, and into what.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(crate) struct Origin {
    /// Threads are numbered from 0.
    pub thread: u32,
    pub site: u32,
    /// The start of the object that holds the slot.
    pub holder: u64,
    /// Whether a JIT would drop the barrier. The value is then null, or the slot young.
    pub elided: bool,
}

/// How an interval ended.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    /// What each region was during the interval. Those past the last are free.
    #[serde(with = "kind_names")]
    pub kinds: Vec<RegionKind>,
    /// The regions that the collection emptied.
    pub collected: Vec<u32>,
    /// Whether it ran from one collection to the next.
    pub is_whole: bool,
    /// The cards that the VM itself saw dirtied.
    pub vm_cards: Option<u64>,
    /// The roots that the VM itself found in a collection of the young regions alone.
    pub vm_roots: Option<u64>,
    /// How long that collection took.
    pub vm_pause: Option<VmPause>,
}

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) struct VmPause {
    pub ms: f64,
    pub root_scan_ms: f64,
    pub threads: u32,
}

/// What is known only once the last interval has ended.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Closing {
    pub jvm: Option<Jvm>,
    pub callers: Vec<Caller>,
}

/// The JVM that was recorded.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) struct Jvm {
    pub release: u32,
    /// Whether concurrent refinement was on.
    pub refines: bool,
    /// Whether the program's own flags turn it off, as the recorder's do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub never_refines: bool,
    /// The part of its pause goal that G1 gives to pending cards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending_goal_ms: Option<f64>,
    /// Its machine's model of CPU.
    pub cpu: Option<String>,
    /// The CPU time of all its threads but the JIT's, while it was not being recorded.
    pub cpu_ns_per_store: Option<f64>,
}

impl Jvm {
    pub const USUAL_PENDING_GOAL_MS: f64 = 20.0;
}

/// A line of the program's own from which a library's site was reached.
#[derive(Clone, PartialEq, Debug, Serialize, Deserialize)]
pub(crate) struct Caller {
    pub site: u32,
    /// `None` for the samples that found no such line.
    pub caller: Option<String>,
    /// Its part of the site's cards is its part of the site's weights.
    pub weight: u32,
}

impl Closing {
    fn check(&self, sites: usize) -> Result<()> {
        for Caller { site, caller, weight } in &self.callers {
            ensure!((*site as usize) < sites, "site {site} has a caller, but no name");
            let is_short = caller.as_ref().is_none_or(|name| name.len() <= MAX_SITE_BYTES);
            ensure!(is_short && *weight > 0, "a caller has too long a name, or no weight");
        }
        let time = self.jvm.as_ref().and_then(|jvm| jvm.cpu_ns_per_store);
        ensure!(time.is_none_or(|time| time > 0.0), "the program's CPU time is not above 0");
        Ok(())
    }
}

/// As much of a site's or a caller's name as a file holds.
pub(crate) fn short_name(name: &str) -> String {
    name[..name.floor_char_boundary(MAX_SITE_BYTES)].to_owned()
}

impl Ending {
    pub fn kind(&self, region: usize) -> RegionKind {
        self.kinds.get(region).copied().unwrap_or(RegionKind::Free)
    }
}

/// An interval's stores, with each copied reference as one, and the distinct cards that G1's
/// barrier dirties for them.
#[derive(Clone, Copy, Default, PartialEq, Debug, Serialize)]
pub(crate) struct Counts {
    pub stores: u64,
    pub cards: u64,
}

mod kind_names {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::heap::RegionKind;

    pub fn serialize<S: Serializer>(kinds: &[RegionKind], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(kinds.iter().map(RegionKind::to_string))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<RegionKind>, D::Error> {
        let names = Vec::<&str>::deserialize(from)?;
        names.into_iter().map(|name| name.parse().map_err(D::Error::custom)).collect()
    }
}

#[cfg(test)]
pub(crate) mod tests;
