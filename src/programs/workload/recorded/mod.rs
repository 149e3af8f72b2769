//! A recording as a workload: its intervals in order, with a collection after each.

mod builder;
mod embedded;
mod interval;
mod part;
#[cfg(test)]
mod tests;
mod walker;

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use parking_lot::Mutex;

pub(super) use embedded::ALL;
pub(crate) use interval::Interval;
use interval::Intervals;
pub(crate) use part::{ELIDED, Operation, Part, SITE_COPIES};
use walker::Classes;
pub(crate) use walker::Walker;

use super::{Pages, Plan, Shape, Workload};
use crate::heap::{Geometry, Heap, RegionKind};
use crate::programs::recording::{Recording, Survey};
use crate::support::memory;

/// A round of at most this many stores and held references is decoded once, and kept.
const KEPT_REFERENCES: u64 = 8 << 20;

/// So is a longer one, if this many bytes of memory are available for each. It takes a fifth of that.
const SPARE_BYTES: u64 = 100;

const MOST_SAMPLES: usize = 64;

/// A recording, and what was last decoded from it. Trials that share a load run one after another.
pub(crate) struct Source {
    pub recording: Recording,
    decoded: Mutex<Option<Decoded>>,
    most_kept: u64,
}

struct Decoded {
    shape: Shape,
    stores: u64,
    intervals: Vec<Arc<Interval>>,
}

impl Source {
    pub fn new(recording: Recording) -> Arc<Self> {
        let most_kept = KEPT_REFERENCES.max(memory::available().unwrap_or(0) / SPARE_BYTES);
        Arc::new(Self { recording, decoded: Mutex::default(), most_kept })
    }
}

/// A recording, fitted into a heap.
pub(crate) struct Playback {
    source: Arc<Source>,
    shape: Shape,
    geometry: Geometry,
    /// Where each of the recording's regions lies in the heap. Those that no interval needs may not.
    places: Vec<Option<u32>>,
    /// The first of the young regions at the heap's end in which copies find their references.
    staging: usize,
    /// Which copy of the barrier's code each site runs.
    site_copies: Vec<u8>,
    /// Present if cards are scanned by their objects.
    classes: Option<Arc<Classes>>,
    samples: OnceLock<Vec<Interval>>,
}

/// The recording keeps its own region size.
pub(crate) fn build(source: &Arc<Source>, shape: &Shape) -> Result<Workload> {
    let survey = &source.recording.survey;
    ensure!(survey.stores() > 0, "it has no stores to time");
    let site_copies = shape.site_copies.unwrap_or(SITE_COPIES);
    let (region, card) = (survey.header.region_size, shape.card);
    let walks = shape.walks_objects != Some(false) && survey.has_objects();
    let shape = Shape {
        region,
        site_copies: Some(site_copies),
        walks_objects: Some(walks),
        ..shape.common()
    };
    Geometry::check_sizes(region, card)?;

    let staged = (survey.most_copied * survey.header.reference_size).div_ceil(region) as usize;
    let fit = |keeps_all: bool| {
        let mut next = 0..;
        let place = |&is_needed: &bool| if keeps_all || is_needed { next.next() } else { None };
        let places = survey.is_needed.iter().map(place).collect_vec();
        let staging = next.start as usize;
        Geometry::new(region, card, staging + staged).map(|geometry| (geometry, places, staging))
    };
    let (geometry, places, staging) =
        fit(true).or_else(|_| fit(false)).context("the regions that it touches fit no heap")?;
    let site_copies = part::assign_copies(&busiest_sites(survey, site_copies), survey.sites.len());
    let classes = walks.then(|| Arc::new(Classes::of(survey)));
    let source = Arc::clone(source);
    Ok(Workload {
        shape,
        default_stores: survey.stores(),
        geometry,
        kinds: vec![RegionKind::Free; geometry.regions()],
        dense_slots: None,
        initial: Vec::new(),
        plan: Plan::Recorded(Playback {
            source,
            shape,
            geometry,
            places,
            staging,
            site_copies,
            classes,
            samples: OnceLock::new(),
        }),
    })
}

fn busiest_sites(survey: &Survey, count: usize) -> Vec<usize> {
    let sites = 0..survey.sites.len();
    sites.k_smallest_by_key(count, |&site| (Reverse(survey.sites[site].barriers), site)).collect()
}

impl Playback {
    pub fn recording(&self) -> &Recording {
        &self.source.recording
    }

    pub fn survey(&self) -> &Survey {
        &self.source.recording.survey
    }

    /// A round's heap as its scans are to see it, and what walks its objects if they do.
    pub fn prepare(&self, heap: Heap) -> Result<(Heap, Option<Arc<Walker>>)> {
        let Some(classes) = self.classes.clone() else { return Ok((heap, None)) };
        Walker::install(classes, heap).map(|(heap, walker)| (heap, Some(walker)))
    }

    /// The pages of the heap that the largest interval touches.
    pub fn pages(&self) -> Pages {
        let Survey { most_pages, most_huge_pages, .. } = *self.survey();
        Pages { small: most_pages, huge: most_huge_pages }
    }

    /// Visits the intervals of a round of `stores`, which plays the recording again if it must.
    pub fn for_each_interval(
        &self,
        stores: u64,
        visit: &mut dyn FnMut(&Interval) -> Result<()>,
    ) -> Result<()> {
        let mut intervals = Intervals::new(self, stores);
        if !self.is_kept(stores) {
            return intervals.try_for_each(|interval| visit(&interval?));
        }
        let mut decoded = self.source.decoded.lock();
        let shape = self.shape;
        let intervals = match decoded.take().filter(|it| (it.shape, it.stores) == (shape, stores)) {
            Some(decoded) => decoded.intervals,
            None => intervals.map_ok(Arc::new).try_collect()?,
        };
        *decoded = Some(Decoded { shape, stores, intervals: intervals.clone() });
        drop(decoded);
        intervals.iter().try_for_each(|interval| visit(interval))
    }

    /// Some stretches of each of the first intervals, with no held references to hide a loss.
    pub fn samples(&self) -> Result<&[Interval]> {
        if let Some(samples) = self.samples.get() {
            return Ok(samples);
        }
        let samples = Intervals::samples(self).take(MOST_SAMPLES).try_collect()?;
        Ok(self.samples.get_or_init(|| samples))
    }

    fn is_kept(&self, stores: u64) -> bool {
        let survey = self.survey();
        // An interval's table of kinds counts too, or thousands of tiny ones would all be kept.
        let regions = self.geometry.regions() as u64;
        let rest: u64 = survey.intervals.iter().map(|it| it.held + it.objects + regions).sum();
        stores + rest.saturating_mul(stores.div_ceil(survey.stores())) <= self.source.most_kept
    }
}
