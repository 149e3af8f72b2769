//! The collector, through its public and white-box APIs.

mod allocation;
mod arrays;
mod classes;
mod collections;
mod counting;
mod garbage;
mod graphs;
mod groups;
mod humongous;
mod marking;
mod policies;
mod threads;
mod tracking;

use cardmark::barrier::Barrier;
use cardmark::collect::{Collector, Config, Root, Scope, Shape};
use cardmark::heap::RegionKind;
use cardmark::whitebox::{Path, RegionInfo};
use cardmark::{Error, Result};

const REGION: u64 = 1 << 16;
const HEADER: u64 = 8;
const PATHS: [Path; 3] = [Path::Marking, Path::Full, Path::EagerReclaim];

/// One reference and one word of data.
const NODE: Shape = Shape::new(1, 4);

fn config(regions: u64, young: u64) -> Config {
    let mut config = Config::default();
    config.region_size = REGION;
    config.heap_size = regions * REGION;
    config.young_size = young * REGION;
    config.pipeline.pause_threads = Some(2);
    config
}

fn collector(regions: u64, young: u64) -> Collector {
    Collector::new(&config(regions, young)).unwrap()
}

/// An array of data that takes `size` bytes, header included.
fn sized(size: u64) -> Shape {
    Shape::byte_array((size - HEADER) as usize)
}

/// Runs `work` as a mutator of its own.
fn run<B: Barrier, R>(
    collector: &Collector<B>,
    work: impl FnOnce(&mut Scope<'_, B>) -> Result<R>,
) -> R {
    collector.mutator().enter(work).unwrap()
}

fn try_allocate<B: Barrier>(collector: &Collector<B>, shape: Shape) -> Result<Root> {
    collector.mutator().enter(|scope| {
        let (object, scope) = scope.allocate(shape)?;
        Ok(scope.root(Some(object)))
    })
}

fn allocate<B: Barrier>(collector: &Collector<B>, shape: Shape) -> Root {
    try_allocate(collector, shape).unwrap()
}

/// Makes field `index` of the object in `from` refer to the object in `to`.
fn link(collector: &Collector, from: &Root, index: usize, to: Option<&Root>) {
    run(collector, |scope| {
        scope.store(from.get(scope).unwrap(), index, to.and_then(|to| to.get(scope)));
        Ok(())
    });
}

/// A list of `len` nodes, numbered downwards from its head.
fn list<B: Barrier>(collector: &Collector<B>, len: u32) -> Root {
    let head = collector.root();
    run(collector, |scope| {
        for number in 0..len {
            let (node, scope) = scope.allocate(NODE)?;
            scope.write(node, 0, number);
            scope.store(node, 0, head.get(scope));
            head.set(scope, Some(node));
        }
        Ok(())
    });
    head
}

/// An array of `len` nodes, each numbered by its index.
fn table_of_nodes(collector: &Collector, len: usize) -> Root {
    let table = allocate(collector, Shape::reference_array(len));
    run(collector, |scope| {
        (0..len).try_for_each(|index| {
            let (node, scope) = scope.allocate(NODE)?;
            scope.write(node, 0, index as u32);
            scope.store(table.get(scope).unwrap(), index, Some(node));
            Ok(())
        })
    });
    table
}

fn copy(collector: &Collector, from: &Root, fields: std::ops::Range<usize>, to: &Root, at: usize) {
    run(collector, |scope| {
        scope.copy(from, fields, to, at);
        Ok(())
    });
}

fn numbers<B: Barrier>(collector: &Collector<B>, head: &Root) -> Vec<u32> {
    run(collector, |scope| {
        let nodes = std::iter::successors(head.get(scope), |&node| scope.load(node, 0));
        Ok(nodes.map(|node| scope.read(node, 0)).collect())
    })
}

fn address<B: Barrier>(collector: &Collector<B>, root: &Root) -> u64 {
    run(collector, |scope| Ok(collector.whitebox().address_of(root.get(scope).unwrap())))
}

fn region(collector: &Collector, root: &Root) -> RegionInfo {
    run(collector, |scope| Ok(collector.whitebox().region_of(root.get(scope).unwrap())))
}

fn kind_at(collector: &Collector, address: u64) -> RegionKind {
    collector.whitebox().region_at(address).unwrap().kind
}

fn regions_of_kind<B: Barrier>(collector: &Collector<B>, kind: RegionKind) -> Vec<RegionInfo> {
    collector.whitebox().regions().into_iter().filter(|info| info.kind == kind).collect()
}

#[track_caller]
fn assert_corrupt<T: std::fmt::Debug>(result: Result<T>, expected: &str) {
    match result {
        Err(Error::Corrupt(text)) => assert!(text.contains(expected), "{text}"),
        other => panic!("the check gave {other:?}"),
    }
}
