//! Timing the spans of one round, and checking each. A span is stores, and then a root scan.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::check::{self, Check};
use super::clocks::{Clocks, milliseconds};
use super::latency::{Histogram, LagProbe, Latency};
use super::placement::confined;
use super::plan::Trial;
use super::roots::Visitor;
use super::round::{Exits, Pass, Round};
use super::stores::{Conduct, Loops, Observer};
use super::team::{self, Finished, Job};
use crate::barrier::{AnyBarrier, Design};
use crate::heap::{Heap, Region, Slot};
use crate::pipeline::handles::AnyPipeline;
use crate::remset::{RegionSet, RemSet};
use crate::{Options, Pause, Scanned, Statistics};

/// One mutator's part of a span: how many stores it has, and the making of them.
pub(super) type Play<'a> = (u64, Box<dyn FnOnce(&mut Conduct) -> crate::Result<()> + Send + 'a>);

pub(super) struct Span<'a> {
    /// Which of a recording's intervals it is, or 0.
    pub interval: usize,
    pub plays: Vec<Play<'a>>,
    pub collection_set: fn(&Heap) -> Vec<Region>,
}

pub(super) struct Meter<'a> {
    pub trial: &'a Trial,
    pub pass: Pass,
    probe: Option<Arc<LagProbe>>,
    visitor: Visitor,
    pub clocks: Clocks,
    /// Those of the checks are left out.
    statistics: Statistics,
    /// Each shard's inserts, likewise, once a span has been timed.
    shard_loads: Option<Vec<u64>>,
    /// For a design that refines nothing, the sets' memory as the last root scan left it. It has its
    /// roots in the sets only for the check.
    bytes_in_use: Option<usize>,
    pub round: Round,
}

impl<'a> Meter<'a> {
    pub fn new(trial: &'a Trial, pass: Pass) -> Self {
        let latency = matches!(pass, Pass::Operations | Pass::Lag).then(Latency::default);
        let visits = trial.learnt.lock().most_visits;
        Self {
            trial,
            pass,
            probe: (pass == Pass::Lag).then(|| LagProbe::new(trial.load.workload.geometry)),
            visitor: Visitor::new(trial.options.pause_thread_count(), visits),
            clocks: Clocks::default(),
            statistics: Statistics::default(),
            shard_loads: None,
            bytes_in_use: None,
            round: Round { latency, ..Round::default() },
        }
    }

    /// The barrier and its loops. A pass that is not timed tells an observer of each store.
    pub fn barrier(&self) -> (Design, Loops) {
        let barrier = self.trial.barrier;
        match self.pass {
            Pass::Timed | Pass::Checking | Pass::Operations => (barrier.design, barrier.loops),
            Pass::Counting | Pass::Lag => {
                (barrier.design.observed_by(Observer::see), Loops::of::<AnyBarrier>())
            }
        }
    }

    /// Starts the round's pipeline, with each refiner on its CPU.
    pub fn start(&self, design: Design, heap: Heap) -> crate::Result<AnyPipeline> {
        let (options, [_, refiner_cpus]) = (&self.trial.options, self.trial.cpu_sets());
        let mut sets = options.build_sets(heap.geometry())?;
        if let Some(probe) = &self.probe {
            sets = probe.watch(sets);
        }
        let unpinned =
            Options { refiners: options.refiners - refiner_cpus.len(), ..options.clone() };
        let mut pipeline = AnyPipeline::start(design, heap, sets, &unpinned)?;
        for cpus in refiner_cpus {
            confined(&cpus, || pipeline.add_worker())??;
        }
        Ok(pipeline)
    }

    /// Keeps survivors' slots as the end of a collection does, and charges the CPU time.
    pub fn remember(&mut self, pause: &mut Pause<'_>, slots: &[Slot]) {
        let before = Self::cpu_time(pause);
        pause.remember_young(slots);
        self.clocks.cpu += Self::cpu_time(pause) - before;
    }

    fn cpu_time(pause: &Pause<'_>) -> Duration {
        // The kernel adds a running thread's time to the process's only when that thread asks for it.
        if pause.threads() > 1 {
            pause.on_each_thread(|| _ = team::thread_cpu_time());
        }
        team::process_cpu_time()
    }

    /// Times `span`. The pause that set it up ends as the clocks start, so that nothing is refined
    /// for free. Returns a pause with complete sets, and the check of the roots.
    pub fn time<'r>(
        &mut self,
        pipeline: &'r AnyPipeline,
        mut set_up: Pause<'r>,
        span: Span<'_>,
    ) -> Result<(Pause<'r>, Check)> {
        let trial = self.trial;
        let (heap, remembers) = (pipeline.heap(), trial.barrier.properties.remembers);
        let name = (span.interval, span.plays.iter().map(|(stores, _)| stores).sum());
        let listed = trial.learnt.lock().true_roots.get(&name).cloned();
        set_up.forget_queues();
        let before = set_up.statistics();
        let loads_before = set_up.with_sets(|sets| sets.shard_loads());

        let team = team::run(self.jobs(span.plays, name.1), &trial.cpu_sets()[0], || drop(set_up))?;
        let request = Instant::now();
        let mut pause = pipeline.pause()?;
        let collection_set = (span.collection_set)(heap);
        let visit = |thread, roots: &[Slot]| self.visitor.visit(heap, thread, roots);
        let scanned = if remembers {
            pause.scan_roots(&collection_set, visit)?
        } else {
            // Only the warm-up, whose times are dropped, has to walk the heap for the list.
            let listed = listed.unwrap_or_else(|| {
                let roots = pause.roots(&collection_set);
                trial.learnt.lock().true_roots.insert(name, roots.clone());
                roots
            });
            pause.scan_listed(&collection_set, listed, visit)?
        };
        let end = request + scanned.time;
        pause.drain()?;
        Self::cpu_time(&pause);
        self.clocks.stop(&team, end);
        self.clocks.paused += request.elapsed();

        let found = self.distinct_roots();
        self.probe.iter().for_each(|probe| probe.end_span(&found, end));
        self.add_statistics(before, &pause);
        self.add_loads(&loads_before, &pause.with_sets(|sets| sets.shard_loads()));
        self.add_notes(&team, scanned.time);
        self.round.times.last_root_scan_ms = milliseconds(scanned.time);
        self.add_scan(scanned, found.len() as u64);
        if !remembers {
            return Ok((pause, Check::default()));
        }
        let roots = pause.roots(&collection_set);
        pause.remember(&roots);
        pause.drain()?;
        let check = check::roots(heap, &found, &roots);
        Ok((pause, check))
    }

    fn jobs<'p>(&self, plays: Vec<Play<'p>>, all_stores: u64) -> Vec<Job<'p, (Conduct, Exits)>> {
        let (work, rate) = (self.trial.load.work, self.trial.load.rate);
        let span = rate.map(|rate| Duration::from_secs_f64(all_stores as f64 / rate as f64));
        let job = |(stores, play): Play<'p>| {
            let latencies = (self.pass == Pass::Operations).then(Histogram::default);
            let probe = self.probe.clone();
            Box::new(move || {
                Observer::begin(probe);
                let mut conduct = Conduct::new(stores, span, work, latencies);
                play(&mut conduct)?;
                conduct.finish();
                Ok((conduct, Observer::end()))
            }) as Job<'p, _>
        };
        plays.into_iter().map(job).collect()
    }

    fn distinct_roots(&mut self) -> Vec<Slot> {
        let (mut roots, mut learnt) = (self.visitor.take(), self.trial.learnt.lock());
        learnt.most_visits = learnt.most_visits.max(roots.len());
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    fn add_statistics(&mut self, before: Statistics, pause: &Pause<'_>) {
        let now = pause.statistics();
        macro_rules! add {
            ($($field:ident)+) => { $(self.statistics.$field += now.$field - before.$field;)+ };
        }
        add!(cards_enqueued cards_refined cards_noted cards_assisted cards_drained);
        add!(handshakes handshake_wait inserts duplicate_inserts contended_inserts);
        let bytes = &mut self.round.counts.barrier_bytes;
        *bytes = (pause.barrier_bytes() as u64).max(*bytes);
        let (properties, options) = (self.trial.barrier.properties, &self.trial.options);
        let is_unrefined = options.backlog.is_none() && options.pause_goal.is_none();
        if !properties.is_concurrent || properties.ships_unrefined && is_unrefined {
            self.bytes_in_use = Some(pause.remset_bytes());
        }
    }

    fn add_loads(&mut self, before: &[u64], now: &[u64]) {
        let sums = self.shard_loads.get_or_insert_default();
        sums.resize(sums.len().max(now.len()), 0);
        for (shard, load) in now.iter().enumerate() {
            sums[shard] += load.saturating_sub(before.get(shard).copied().unwrap_or(0));
        }
    }

    fn add_notes(&mut self, team: &Finished<(Conduct, Exits)>, pause: Duration) {
        for (_, exits) in &team.outcomes {
            self.round.exits.iter_mut().zip(exits).for_each(|(sum, count)| *sum += count);
        }
        if let Some(latency) = &mut self.round.latency {
            latency.pause.record(pause);
            team.outcomes
                .iter()
                .filter_map(|(conduct, _)| conduct.latencies())
                .for_each(|it| latency.operation.add(it));
        }
    }

    pub fn add_scan(&mut self, scanned: Scanned, roots: u64) {
        self.round.root_scans.push(scanned.time);
        self.round.counts.root_scans += 1;
        self.round.counts.roots += roots;
        self.round.counts.root_scan_cards += scanned.cards;
    }

    /// Takes the figures of the sets as they are now.
    pub fn read_sets(&mut self, sets: &dyn RemSet) {
        let (properties, all) = (self.trial.barrier.properties, self.all_regions());
        let Round { times, counts, .. } = &mut self.round;
        times.iterate_ms = timed(|| sets.read(&all, &mut |_| counts.remset_entries += 1));
        let bytes = self.bytes_in_use.unwrap_or_else(|| sets.bytes());
        counts.remset_bytes = if properties.remembers { bytes as u64 } else { 0 };
    }

    /// Ends a round of `stores` by clearing its sets.
    pub fn finish(mut self, sets: &mut dyn RemSet, stores: u64) -> Round {
        let all = self.all_regions();
        let Round { times, counts, root_scans, latency, .. } = &mut self.round;
        let loads = self.shard_loads.take().unwrap_or_else(|| sets.shard_loads());
        counts.busiest_shard_share =
            loads.iter().max().and_then(|&it| share(it, loads.iter().sum()));
        times.clear_ms = timed(|| sets.clear(&all));

        let Clocks { wall, cpu, mutator_cpu, .. } = self.clocks;
        let per_store = |time: Duration| time.as_nanos() as f64 / stores as f64;
        let per_scan = |time| milliseconds(time) / root_scans.len().max(1) as f64;
        times.stores_per_sec = 1e9 / per_store(wall);
        times.wall_ns_per_store = per_store(wall);
        times.cpu_ns_per_store = per_store(cpu);
        times.mutator_ns_per_store = per_store(mutator_cpu);
        times.cpu_ms_per_collection = per_scan(cpu);
        times.root_scan_ms = milliseconds(root_scans.iter().copied().max().unwrap_or_default());
        times.mean_root_scan_ms = per_scan(root_scans.iter().sum());
        counts.core_share = self.clocks.core_share();

        let it = self.statistics;
        times.handshake_wait_ms = milliseconds(it.handshake_wait);
        (counts.cards_enqueued, counts.cards_refined) = (it.cards_enqueued, it.cards_refined);
        (counts.cards_noted, counts.cards_pending) = (it.cards_noted, it.cards_drained);
        counts.mutator_refined_share = share(it.cards_assisted, it.cards_refined).unwrap_or(0.0);
        counts.handshakes = it.handshakes;
        counts.inserts += it.inserts;
        counts.duplicate_inserts += it.duplicate_inserts;
        counts.contended_inserts += it.contended_inserts;
        if let Some((latency, probe)) = latency.as_mut().zip(self.probe) {
            latency.lag.add(&probe.lags.lock());
        }
        self.round
    }

    pub fn all_regions(&self) -> RegionSet {
        let geometry = self.trial.load.workload.geometry;
        RegionSet::new(geometry, geometry.all_regions())
    }
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// In milliseconds.
fn timed(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    milliseconds(start.elapsed())
}
