//! A pipeline with its barrier's type erased, so that a test of every barrier is compiled once.

use cardmark::barrier::{self, Barrier, Visitor};
use cardmark::heap::{Heap, Ref, Slot, Slots};
use cardmark::{Options, Pause, Pipeline};

pub enum Step {
    Store(Slot, Ref),
    StoreIn(Slots, Slot, Ref),
    Copy(Slots, Slots),
    PollingCopy(Slots, Slots),
    Poll,
}

pub trait AnyPipeline {
    fn heap(&self) -> &Heap;
    fn run(&self, steps: &[Step]);
    fn pause(&self) -> Pause<'_>;
    fn try_drain(&self) -> cardmark::Result<Pause<'_>>;

    fn drain(&self) -> Pause<'_> {
        self.try_drain().unwrap()
    }
}

impl<B: Barrier> AnyPipeline for Pipeline<B> {
    fn heap(&self) -> &Heap {
        self.heap()
    }

    fn run(&self, steps: &[Step]) {
        let outcome = self.mutator().enter(|m| {
            for step in steps {
                match *step {
                    Step::Store(slot, value) => m.store(slot, value),
                    Step::StoreIn(holder, slot, value) => m.store_in(holder, slot, value),
                    Step::Copy(from, to) => m.copy(from, to),
                    Step::PollingCopy(from, to) => m.copy_polling(None, from, to),
                    Step::Poll => m.poll(),
                }
            }
        });
        outcome.unwrap();
    }

    fn pause(&self) -> Pause<'_> {
        self.pause().unwrap()
    }

    fn try_drain(&self) -> cardmark::Result<Pause<'_>> {
        self.drain()
    }
}

pub type Open = fn(Heap, &Options) -> Box<dyn AnyPipeline>;

/// Every barrier that remembers anything.
pub fn barriers() -> Vec<(&'static str, Open)> {
    struct All(Vec<(&'static str, Open)>);
    impl Visitor for All {
        fn visit<B: Barrier>(&mut self) {
            if barrier::remembers::<B>() {
                self.0.push((B::NAME, |heap, options| {
                    let heap = if B::YOUNG_ONLY { heap.tracking_young_only() } else { heap };
                    Box::new(Pipeline::<B>::new(heap, options).unwrap())
                }));
            }
        }
    }
    let mut all = All(Vec::new());
    barrier::visit_all(&mut all);
    all.0
}
