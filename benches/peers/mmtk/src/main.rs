//! MMTk's generational barrier under GenImmix, at the commands that peer.py describes.

mod binding;
mod object;
mod stores;

use std::collections::HashSet;
use std::sync::Barrier;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;
use std::{env, io, thread};

use mmtk::util::heap::vm_layout::VMLayout;
use mmtk::util::{Address, ObjectReference};
use mmtk::vm::ObjectModel;
use mmtk::{MMTKBuilder, memory_manager};

use binding::{MAIN_THREAD, Vm};
use stores::{OBJECTS, Stream, Workload};

const CARD_SLOTS: usize = 128;

struct Twin {
    workload: Workload,
    is_inlined: bool,
    seed: u64,
    table: ObjectReference,
    values: [u32; OBJECTS],
    shares: Vec<(Stream, usize)>,
}

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [style, workload, mutators, seed] = &arguments[..] else {
        panic!("expected: api|inline hot|scatter MUTATORS SEED");
    };
    let workload = if workload == "hot" { Workload::Hot } else { Workload::Scatter };
    let mut twin = Twin {
        workload,
        is_inlined: style == "inline",
        seed: seed.parse().expect("a seed"),
        table: start(workload, mutators.parse().expect("a count of mutators")),
        values: [0; OBJECTS],
        shares: Vec::new(),
    };
    for line in io::stdin().lines().map_while(Result::ok) {
        let count = |word: &str| word.parse().expect("a count");
        let answer = match line.split(' ').collect::<Vec<_>>()[..] {
            ["prepare", mutators, stores] => twin.prepare(count(mutators), count(stores)),
            ["play"] => twin.play(),
            ["fingerprint"] => twin.labels().collect::<HashSet<_>>().len() as u128,
            ["finish"] => twin.finish(),
            ["collect"] => timed_collection(),
            _ => panic!("unknown command {line}"),
        };
        println!("{answer}");
    }
}

/// Starts MMTk, and returns a table that has survived a collection.
fn start(workload: Workload, mutators: u32) -> ObjectReference {
    let mut builder = MMTKBuilder::new_no_env_vars();
    let options = "plan=GenImmix gc_trigger=FixedHeapSize:512m transparent_hugepages=true";
    assert!(builder.set_options_bulk_by_str(options), "MMTk refused {options}");
    builder.set_vm_layout(VMLayout {
        log_address_space: 35,
        heap_start: Address::ZERO + (1_usize << 30),
        heap_end: Address::ZERO + (1_usize << 32),
        log_space_extent: 31,
        force_use_contiguous_spaces: false,
    });
    let mmtk = binding::INSTANCE.get_or_init(|| memory_manager::mmtk_init(&builder));
    memory_manager::initialize_collection(mmtk, MAIN_THREAD.0);
    (0..mutators).for_each(|_| binding::bind_mutator());
    let table = allocate(workload.slots(mutators), 0);
    binding::ROOT.store(object::compress(table), Relaxed);
    assert!(!is_unlogged(table), "a new table is young");
    collect_nursery();
    table
}

fn allocate(slots: u32, label: u32) -> ObjectReference {
    // SAFETY: no mutator is running, and the heap is too roomy for this to start a collection.
    object::allocate(unsafe { binding::mutators() }.swap_remove(0), slots, label)
}

fn collect_nursery() {
    let mmtk = binding::instance();
    assert!(mmtk.handle_user_collection_request(MAIN_THREAD, true, false), "MMTk did not collect");
    assert!(!mmtk.get_plan().last_collection_was_exhaustive(), "MMTk collected the whole heap");
}

fn timed_collection() -> u128 {
    let start = Instant::now();
    collect_nursery();
    start.elapsed().as_nanos()
}

/// Only a mature object that the barrier has yet to log has this bit.
fn is_unlogged(object: ObjectReference) -> bool {
    Vm::GLOBAL_LOG_BIT_SPEC.is_unlogged::<Vm>(object, Relaxed)
}

impl Twin {
    fn prepare(&mut self, mutators: usize, stores: usize) -> u128 {
        object::slots(self.table).for_each(|slot| slot.set(0));
        collect_nursery();
        let objects: [_; OBJECTS] = std::array::from_fn(|label| allocate(0, label as u32));
        assert!(is_unlogged(self.table), "the table is not mature");
        assert!(!objects.into_iter().any(is_unlogged), "a value is not young");
        self.values = objects.map(object::compress);
        let share = |mutator: usize| {
            let stream = Stream::new(self.workload, self.seed, mutator as u32, self.values);
            (stream, stores * (mutator + 1) / mutators - stores * mutator / mutators)
        };
        self.shares = (0..mutators).map(share).collect();
        0
    }

    fn play(&mut self) -> u128 {
        let Self { table, is_inlined, .. } = *self;
        let play = if is_inlined { Stream::play_inlined } else { Stream::play_through_api };
        let gate = &Barrier::new(self.shares.len());
        // SAFETY: nothing allocates or collects until these threads have ended.
        let shares = self.shares.iter_mut().zip(unsafe { binding::mutators() });
        let (starts, ends): (Vec<_>, Vec<_>) = thread::scope(|scope| {
            let threads = Vec::from_iter(shares.map(|((stream, stores), mutator)| {
                scope.spawn(move || {
                    gate.wait();
                    let start = Instant::now();
                    // SAFETY: the table was made with this workload's slots.
                    unsafe { play(stream, mutator, table, *stores) };
                    (start, Instant::now())
                })
            }));
            threads.into_iter().map(|thread| thread.join().unwrap()).unzip()
        });
        (*ends.iter().max().unwrap() - *starts.iter().min().unwrap()).as_nanos()
    }

    /// The values have no roots, so only the barrier can have led the collection to them.
    fn finish(&self) -> u128 {
        assert!(!is_unlogged(self.table), "the barrier never logged the table");
        let before: Vec<_> = self.labels().collect();
        let pause = timed_collection();
        assert!(self.held().all(|(_, value)| is_unlogged(value)), "a value was left behind");
        assert!(self.labels().eq(before), "the collection changed the table's contents");
        pause
    }

    /// The card and the value of each slot that has one.
    fn held(&self) -> impl Iterator<Item = (usize, ObjectReference)> {
        let values = object::slots(self.table).map(|slot| object::expand(slot.get()));
        values.enumerate().filter_map(|(index, value)| Some((index / CARD_SLOTS, value?)))
    }

    fn labels(&self) -> impl Iterator<Item = (usize, u32)> {
        self.held().map(|(card, value)| (card, object::label(value)))
    }
}
