//! A pipeline's settings.

use std::ops::RangeInclusive;
use std::thread::available_parallelism;
use std::time::Duration;

use crate::Result;
use crate::ground::error::require;
use crate::heap::Geometry;
use crate::remset::{self, Group, RemSet, Strategy};

/// A pipeline's settings. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Worker threads, from 0 to 1,024. The default is 1.
    pub refiners: usize,
    /// Workers sleep until more cards than this are queued, or more notes. When the two together
    /// are four times this, mutators refine too, unless a worker
    /// [watches the table](crate::protocol::Refinement::WATCH), as for `dual-table`. `None` leaves
    /// everything to the pause. The default is 4,096.
    pub backlog: Option<usize>,
    /// Cards in a mutator's buffer, and notes beside them, from 1 to 1,048,576. The default is 256.
    pub buffer: usize,
    /// Whether a card found to point into young regions is left to the pause. The default is no. A
    /// slot or an object always is, and a [young set](crate::protocol::Refinement::EXACT_SLOTS)
    /// decides for itself.
    pub defer_young: bool,
    /// How the remembered sets are kept. The default is [`remset::ADAPTIVE`].
    pub remset: Strategy,
    /// Shards for a strategy that takes a count, from 1 to 65,536. The default is 256.
    pub shards: usize,
    /// Bytes past which a strategy that can coarsen does so. By default every set is exact.
    pub remset_budget: Option<usize>,
    /// The regions that share one set, under any strategy. By default none do.
    pub group: Group,
    /// Threads for root scans, drains and collections, from 1 to 1,024. The default, `None`, is one for
    /// each core that the thread which starts the pipeline may use.
    pub pause_threads: Option<usize>,
    /// The most that pending work should add to a pause, from 10 µs to an hour. The pipeline then
    /// learns what its work costs, and leaves as much pending as fits. It chooses the backlog, the
    /// deferral and how many workers are awake, so `backlog` and `defer_young` are ignored. As in
    /// G1, that does not cover the cards which are in a set already, so a root scan may take longer.
    /// [`Statistics::late_drains`](crate::Statistics) counts those that do. The default is none.
    pub pause_goal: Option<Duration>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            refiners: 1,
            backlog: Some(4096),
            buffer: 256,
            defer_young: false,
            remset: remset::ADAPTIVE,
            shards: 256,
            remset_budget: None,
            group: Group::None,
            pause_threads: None,
            pause_goal: None,
        }
    }
}

impl Options {
    pub(crate) const MOST_REFINERS: usize = 1024;
    pub(crate) const LARGEST_BUFFER: usize = 1 << 20;
    pub(crate) const MOST_PAUSE_THREADS: usize = 1024;
    pub(crate) const PAUSE_GOALS: RangeInclusive<Duration> =
        Duration::from_micros(10)..=Duration::from_secs(3600);
    /// A shard's number fits 16 bits.
    pub(crate) const MOST_SHARDS: usize = 1 << u16::BITS;

    /// The threads that a pipeline started on this thread has for its pauses.
    pub(crate) fn pause_thread_count(&self) -> usize {
        // Under loom the pausing thread does all the work.
        let cores = || if cfg!(cardmark_loom) { None } else { available_parallelism().ok() };
        self.pause_threads.unwrap_or_else(|| cores().map_or(1, usize::from))
    }

    pub(crate) fn check(&self) -> Result<()> {
        let Self { refiners, buffer, shards, .. } = *self;
        require!(
            refiners <= Self::MOST_REFINERS,
            "{refiners} refiners are past the limit of 1,024"
        );
        require!(
            (1..=Self::LARGEST_BUFFER).contains(&buffer),
            "a buffer holds 1 to 1,048,576 cards, not {buffer}"
        );
        require!(
            (1..=Self::MOST_SHARDS).contains(&shards),
            "there are 1 to 65,536 shards, not {shards}"
        );
        if let Some(threads) = self.pause_threads {
            require!(
                (1..=Self::MOST_PAUSE_THREADS).contains(&threads),
                "a pause has 1 to 1,024 threads, not {threads}"
            );
        }
        if let Some(goal) = self.pause_goal {
            require!(
                Self::PAUSE_GOALS.contains(&goal),
                "a pause goal is from 10 µs to an hour, not {goal:?}"
            );
        }
        Ok(())
    }

    /// Empty sets for a heap of `geometry`, as a pipeline with these options would make them.
    /// They know of no kinds of region, and so are not grouped.
    ///
    /// # Errors
    /// If an option is out of range or does not suit the strategy.
    pub fn build_sets(&self, geometry: Geometry) -> Result<Box<dyn RemSet>> {
        self.check()?;
        self.remset.build(&remset::Config {
            geometry,
            shards: self.shards,
            budget: self.remset_budget,
        })
    }
}
