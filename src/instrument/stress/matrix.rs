//! What a test covers, and what it varies.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use itertools::iproduct;

use super::rng::Rng;
use super::run::{Input, StressRun};
use super::scenarios::HeapLayout;
use crate::Options;
use crate::barrier::Design;
use crate::collect::Track;
use crate::heap::Geometry;
use crate::instrument::measure::machine::cores;
use crate::pipeline::refine::SWEEP_CARDS;
use crate::remset::{Group, Strategy};
use crate::workload::Workload;

/// Every combination of the first four lists is covered. Each run draws one value from each of
/// the others or, where one is empty, from values that make hand-overs and races frequent.
#[derive(Default)]
pub(crate) struct Matrix {
    pub barriers: Vec<Design>,
    pub remsets: Vec<Strategy>,
    pub defer_young: Vec<bool>,
    /// Without any, epochs are made of scenarios.
    pub loads: Vec<NamedLoad>,
    pub mutators: Vec<usize>,
    pub refiners: Vec<usize>,
    pub pause_threads: Vec<usize>,
    pub shards: Vec<u64>,
    pub backlog: Vec<Option<usize>>,
    pub pause_goal: Vec<Duration>,
    pub buffer: Vec<usize>,
    pub remset_budget: Vec<u64>,
    pub group: Vec<Group>,
    pub region: Vec<u64>,
    pub card: Vec<u64>,
    pub sources: Vec<u64>,
    pub targets: Vec<u64>,
    pub work: Vec<u32>,
    pub track: Vec<Track>,
}

#[derive(Clone)]
pub(crate) struct NamedLoad {
    /// The flag that names it, and that flag's value.
    pub flag: (&'static str, String),
    pub workload: Arc<Workload>,
}

pub(crate) struct Combination {
    barrier: Design,
    remset: Strategy,
    defer_young: bool,
    load: Option<NamedLoad>,
}

impl Matrix {
    pub fn combinations(&self) -> Vec<Combination> {
        let mut loads: Vec<_> = self.loads.iter().cloned().map(Some).collect();
        loads.resize(loads.len().max(1), None);
        let combination = |(&barrier, &remset, &defer_young, load)| Combination {
            barrier,
            remset,
            defer_young,
            load,
        };
        iproduct!(&self.barriers, &self.remsets, &self.defer_young, loads)
            .map(combination)
            .collect()
    }

    /// Fails now on values that some later run would draw and refuse.
    pub fn check(&self) -> Result<()> {
        for (&region, &card) in iproduct!(&self.region, &self.card) {
            Geometry::check_sizes(region, card)?;
        }
        let geometry = Geometry::new(1 << 16, 512, 2)?;
        for (&remset, &shards) in iproduct!(&self.remsets, &self.shards) {
            Options { remset, shards: shards as usize, ..Options::default() }
                .build_sets(geometry)?;
        }
        Ok(())
    }

    pub(super) fn draw(&self, combination: &Combination, rng: &mut Rng) -> StressRun {
        let Combination { barrier, remset, defer_young, ref load } = *combination;
        let oversubscribed = (cores() + 1).min(256);
        let backlogs = [Some(0), Some(0), Some(0), Some(1), Some(4), Some(16), Some(128), None];
        let budgets: Vec<_> = self.remset_budget.iter().map(|&size| Some(size as usize)).collect();
        let threes = Group::Old(NonZeroU32::new(3).expect("it is not zero"));
        let options = Options {
            pause_threads: Some(rng.pick_or(&self.pause_threads, &[1, 2, oversubscribed])),
            remset,
            defer_young,
            refiners: rng.pick_or(&self.refiners, &[0, 1, 1, 1, 2, oversubscribed]),
            backlog: rng.pick_or(&self.backlog, &backlogs),
            buffer: rng.pick_or(&self.buffer, &[1, 1, 1, 2, 3, 8, 64, 256]),
            shards: rng.pick_or(&self.shards, &[2, 8, 256]) as usize,
            remset_budget: rng
                .pick_or(&budgets, &[None, None, None, Some(0)])
                .filter(|_| remset.coarsens()),
            group: rng.pick_or(
                &self.group,
                &[Group::None, Group::None, Group::None, Group::None, Group::Young, threes],
            ),
            // A goal overrides the backlog and the deferral, so it is drawn only if it is asked for.
            pause_goal: (!self.pause_goal.is_empty()).then(|| rng.pick_or(&self.pause_goal, &[])),
        };
        let (mutators, input) = match load {
            Some(load) => (load.workload.shape.mutators, Input::Excerpts(load.clone())),
            None => (
                rng.pick_or(
                    &self.mutators,
                    &[1, 1, 2, 2, oversubscribed, oversubscribed + 1, 3 * oversubscribed],
                ),
                Input::Scenarios(self.draw_layout(rng)),
            ),
        };
        let track = match load {
            _ if barrier.properties.young_only => Track::Young,
            Some(load) => load.workload.shape.track,
            None => rng.pick_or(&self.track, &[Track::All, Track::Young]),
        };
        StressRun {
            track,
            barrier,
            options,
            mutators,
            input,
            work: rng.pick_or(&self.work, &[0, 0, 50]),
        }
    }

    /// A size that is drawn here gives way to those that were given, to keep the heap in its limits.
    fn draw_layout(&self, rng: &mut Rng) -> HeapLayout {
        let mut card = rng.pick_or(&self.card, &[16, 64, 128, 512, 512, 1024]);
        let sizes = [8, 64, 512, 4096].map(|cards| card.saturating_mul(cards).min(1 << 28));
        let mut region = rng.pick_or(&self.region, &sizes.map(|size| size.max(card)));
        let room = ((Geometry::HEAP_LIMIT / region).saturating_sub(6) / 2).max(1);
        // Unless it takes too many, these put the humongous object across the end of a sweep.
        let before_border = (SWEEP_CARDS as u64 / (region / card).max(1)).saturating_sub(1);
        let counts = [1, 4, 16, if (1..256).contains(&before_border) { before_border } else { 4 }];
        let sources = rng.pick_or(&self.sources, &counts.map(|count| room.min(count)));
        let targets = rng.pick_or(&self.targets, &[2, 16, 80].map(|count| room.min(count)));
        // Each region's share of half the limits.
        let shares = 2 * (sources + targets + 6).next_power_of_two();
        let (most_bytes, most_cards) =
            (Geometry::HEAP_LIMIT / shares, Geometry::MAX_CARDS / shares);
        if self.region.is_empty() {
            region = region.min(most_bytes).min(card.saturating_mul(most_cards)).max(card);
        }
        if self.card.is_empty() {
            card = card.max(region / most_cards.min(1 << 16)).min(region);
        }
        HeapLayout { region, card, sources, targets }
    }
}
