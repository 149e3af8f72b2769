//! A runtime's use of the library: threads share a lock-free stack that survives collections.
//!
//! `cargo run --example runtime --no-default-features`

#![forbid(unsafe_code)]

use std::thread;

use cardmark::Result;
use cardmark::collect::{Collection, Collector, Config, Root, Scope, Shape};

/// The stack is an object that refers to its top node. A node holds the next one, and a number.
const STACK: Shape = Shape::new(1, 0);
const NODE: Shape = Shape::new(1, 4);
const GARBAGE: Shape = Shape::byte_array(200);

const THREADS: u32 = 4;
const PUSHES: u32 = 50_000;

fn main() -> Result<()> {
    let mut config = Config::default();
    config.heap_size = 64 << 20;
    config.young_size = 4 << 20;
    let collector: Collector = Collector::new(&config)?;

    let mut mutator = collector.mutator();
    let stack = mutator.enter(|scope| {
        let (stack, scope) = scope.allocate(STACK)?;
        Ok(scope.root(Some(stack)))
    })?;

    thread::scope(|threads| {
        let spawn = |_| {
            let (mut mutator, stack) = (collector.mutator(), &stack);
            threads.spawn(move || mutator.enter(|scope| push_numbers(scope, stack)))
        };
        let pushers: Vec<_> = (0..THREADS).map(spawn).collect();
        pushers.into_iter().try_for_each(|pusher| pusher.join().expect("no thread panics"))
    })?;
    collector.collect(Collection::Full)?;
    collector.verify()?;

    let sum = mutator.enter(|scope| Ok(sum(scope, &stack)))?;
    assert_eq!(sum, u64::from(THREADS) * (0..u64::from(PUSHES)).sum::<u64>());
    let totals = collector.totals();
    let nodes = THREADS * PUSHES;
    println!("{nodes} nodes survived {} young and {} full collections", totals.young, totals.full);
    Ok(())
}

fn push_numbers(scope: &mut Scope<'_>, stack: &Root) -> Result<()> {
    for number in 0..PUSHES {
        scope.allocate(GARBAGE)?;
        // An allocation may move objects, so the stack is fetched from its root afterwards. The
        // compiler refuses the other order.
        let (node, scope) = scope.allocate(NODE)?;
        let stack = stack.get(scope).expect("the root holds the stack");
        scope.write(node, 0, number);
        loop {
            let top = scope.load(stack, 0);
            scope.store(node, 0, top);
            if scope.compare_exchange(stack, 0, top, Some(node)).is_ok() {
                break;
            }
        }
    }
    Ok(())
}

fn sum(scope: &Scope<'_>, stack: &Root) -> u64 {
    let top = stack.get(scope).and_then(|stack| scope.load(stack, 0));
    let nodes = std::iter::successors(top, |&node| scope.load(node, 0));
    nodes.map(|node| u64::from(scope.read(node, 0))).sum()
}

#[test]
fn the_stack_survives() -> Result<()> {
    main()
}
