//! Random object graphs, compared with a shadow model after each kind of collection.

use std::collections::HashMap;

use cardmark::barrier::{self, Visitor, visit_all};
use cardmark::collect::{Collection, Object, Totals, Track};
use cardmark::remset;
use cardmark::whitebox::Phase;
use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

use super::*;

const SMALL_REGION: u64 = 4096;
const ROOTS: usize = 24;

/// A heap's graph and its shadow. An object's first and last data words hold its index here.
struct Graph {
    fields: Vec<Vec<Option<usize>>>,
    shadow_roots: [Option<usize>; ROOTS],
    roots: [Root; ROOTS],
    random: SplitMix64,
}

impl Graph {
    fn new<B: Barrier>(collector: &Collector<B>, seed: u8) -> Self {
        Self {
            fields: Vec::new(),
            shadow_roots: [None; ROOTS],
            roots: std::array::from_fn(|_| collector.root()),
            random: SplitMix64::seed_from_u64(seed.into()),
        }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random.next_u32() as usize % bound
    }

    fn mutate<B: Barrier>(&mut self, scope: &mut Scope<'_, B>) -> Result<()> {
        let shape = match self.below(200) {
            0 => Shape::new(520 + self.below(1500), 4),
            1 => Shape::byte_array(2100 + self.below(6000)),
            2..6 => Shape::new(self.below(400), 4 + self.below(400)),
            _ => Shape::new(1 + self.below(4), 4 + self.below(30)),
        };
        let (object, scope) = scope.allocate(shape)?;
        let new = (self.fields.len(), object);
        self.fields.push(vec![None; shape.references()]);
        scope.write(object, 0, new.0 as u32);
        scope.write(object, shape.data_words() - 1, new.0 as u32);
        for _ in 0..2 {
            let value = self.pick(scope);
            self.store(scope, new, value);
        }
        let value = if self.below(4) == 0 { self.pick(scope) } else { Some(new) };
        match self.pick(scope) {
            Some(holder) if self.below(40) != 0 => self.store(scope, holder, value),
            _ => {
                let root = self.below(ROOTS);
                self.shadow_roots[root] = value.map(|value| value.0);
                self.roots[root].set(scope, value.map(|value| value.1));
            }
        }
        Ok(())
    }

    /// The end of a short random walk from a root.
    fn pick<'s, B: Barrier>(&mut self, scope: &'s Scope<'_, B>) -> Option<(usize, Object<'s>)> {
        let root = self.below(ROOTS);
        let mut at = (self.shadow_roots[root]?, self.roots[root].get(scope).unwrap());
        for _ in 0..self.below(16) {
            let Some(field) = self.field_of(at.0) else { break };
            if let Some(next) = self.fields[at.0][field] {
                at = (next, scope.load(at.1, field).unwrap());
            }
        }
        Some(at)
    }

    fn field_of(&mut self, id: usize) -> Option<usize> {
        (!self.fields[id].is_empty()).then(|| self.below(self.fields[id].len()))
    }

    fn store<B: Barrier>(
        &mut self,
        scope: &Scope<'_, B>,
        (id, holder): (usize, Object<'_>),
        value: Option<(usize, Object<'_>)>,
    ) {
        if let Some(field) = self.field_of(id) {
            self.fields[id][field] = value.map(|value| value.0);
            scope.store(holder, field, value.map(|value| value.1));
        }
    }

    /// Checks that the two graphs are the same, and returns how many objects are reachable.
    fn compare<B: Barrier>(&self, scope: &Scope<'_, B>) -> usize {
        let mut seen = HashMap::new();
        let roots = self.roots.iter().map(|root| root.get(scope));
        let mut pending: Vec<_> = self.shadow_roots.into_iter().zip(roots).collect();
        while let Some((id, object)) = pending.pop() {
            assert_eq!(id.is_some(), object.is_some());
            let (Some(id), Some(object)) = (id, object) else { continue };
            if let Some(earlier) = seen.insert(id, object) {
                assert_eq!(earlier, object, "object {id} is in two places");
                continue;
            }
            let shape = scope.shape(object);
            assert_eq!(shape.references(), self.fields[id].len());
            assert_eq!(
                [0, shape.data_words() - 1].map(|word| scope.read(object, word)),
                [id as u32; 2]
            );
            let fields = self.fields[id].iter().enumerate();
            pending.extend(fields.map(|(field, &id)| (id, scope.load(object, field))));
        }
        seen.len()
    }
}

fn small_config(regions: u64, young: u64) -> Config {
    let mut config = Config::default();
    (config.region_size, config.card_size) = (SMALL_REGION, 64);
    (config.heap_size, config.young_size) = (regions * SMALL_REGION, young * SMALL_REGION);
    config.pipeline.pause_threads = Some(2);
    (config.pipeline.backlog, config.pipeline.buffer) = (Some(16), 4);
    config
}

/// Returns what the collector did, and how many entries its sets ended with.
fn exercise<B: Barrier>(config: &Config, seed: u8, steps: usize) -> (Totals, usize) {
    let collector = Collector::<B>::new(config).unwrap();
    let (whitebox, mut graph) = (collector.whitebox(), Graph::new(&collector, seed));
    let some_old = || {
        let old = regions_of_kind(&collector, RegionKind::Old);
        whitebox.collect_regions(&old.iter().step_by(2).map(|info| info.region).collect::<Vec<_>>())
    };
    let collections: [&dyn Fn() -> Result<()>; 9] = [
        &|| collector.collect(Collection::Young),
        &|| collector.collect(Collection::Marking),
        &|| collector.collect(Collection::Mixed),
        &|| whitebox.run_marking_to(Phase::Started),
        &|| whitebox.run_marking_to(Phase::Traced),
        &some_old,
        &|| whitebox.run_marking_to(Phase::Started),
        &|| whitebox.run_marking_to(Phase::Idle),
        &|| collector.collect(Collection::Full),
    ];
    let mut reachable = 0;
    for (index, collect) in collections.iter().enumerate() {
        run(&collector, |scope| (0..steps).try_for_each(|_| graph.mutate(scope)));
        collect().and_then(|()| collector.verify()).unwrap_or_else(|error| {
            panic!("{} with {config:?}, seed {seed}, collection {index}: {error}", B::NAME)
        });
        reachable = run(&collector, |scope| Ok(graph.compare(scope)));
    }
    assert!(reachable > ROOTS);
    assert_eq!(whitebox.walk().unwrap().len(), reachable, "a full collection leaves no garbage");
    let totals = collector.totals();
    assert!(totals.mixed > 0 && totals.markings > 0, "{totals:?}");
    (totals, whitebox.drain().unwrap().verify().entries)
}

struct EverySet(u8);

impl Visitor for EverySet {
    fn visit<B: Barrier>(&mut self) {
        if !barrier::remembers::<B>() {
            return;
        }
        let tracks = [Track::All, Track::Young, Track::Candidates].into_iter().cycle();
        // Two policies for each set, and not the same two behind each barrier.
        let strategies = remset::ALL.iter().flat_map(|it| [it; 2]);
        for (&strategy, track) in strategies.zip(tracks.skip(self.0.into())) {
            self.0 = self.0.wrapping_add(1);
            let mut config = small_config(512, 8);
            (config.pipeline.remset, config.track) =
                (strategy, if B::YOUNG_ONLY { Track::Young } else { track });
            config.pipeline.defer_young = self.0.is_multiple_of(3);
            config.pipeline.refiners = usize::from(!self.0.is_multiple_of(5));
            exercise::<B>(&config, self.0, 500);
        }
    }
}

#[test]
fn every_barrier_and_set_keeps_the_graph() {
    visit_all(&mut EverySet(0));
}

#[test]
fn coarsened_sets_keep_the_graph() {
    let mut config = small_config(512, 8);
    config.track = Track::All;
    let [exact, coarse] = [None, Some(0)].map(|budget| {
        config.pipeline.remset_budget = budget;
        exercise::<cardmark::barrier::Fenceless>(&config, 0, 3000).1
    });
    assert!(coarse > 2 * exact, "{coarse} entries against {exact}");
}

#[test]
fn a_large_graph_survives_parallel_evacuation() {
    for track in [Track::All, Track::Candidates] {
        let mut config = small_config(8192, 1024);
        config.track = track;
        let (totals, _) = exercise::<cardmark::barrier::Fenceless>(&config, 1, 30_000);
        assert!(totals.parallel > 0, "{totals:?}");
    }
}
