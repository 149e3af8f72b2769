//! Safe code that comes back into a scope: after a panic, or from inside its barrier.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cardmark::barrier::{Barrier, DualTable, ExactSlots, Exit, Fenceless, Marker};
use cardmark::collect::{Collection, Collector, Config, Shape};
use cardmark::heap::{Card, Ref, Region, Slot, Slots};
use cardmark::{Error, Options, Pipeline};

use crate::{CARD, REGION, heap_with};

fn goes_on_running<B: Barrier>(keeps_the_pause: bool) {
    let heap = heap_with(1);
    let (slot, young) = (heap.slot(CARD).unwrap(), heap.reference(REGION).unwrap());
    let pipeline = Pipeline::<B>::new(heap, &Options::default()).unwrap();
    let scope = pipeline.mutator().enter(|m| {
        let mut kept = None;
        let blocking = || {
            m.blocking(|| {
                kept = pipeline.drain().ok();
                kept.take_if(|_| !keeps_the_pause)
            });
        };
        assert!(catch_unwind(AssertUnwindSafe(blocking)).is_err());
        m.store(slot, young);
        drop(kept);
        assert!(matches!(pipeline.drain(), Err(Error::Reentered)), "the mutator is parked");
        m.poll();
    });
    scope.unwrap();
    assert_eq!(pipeline.drain().unwrap().cards(Region(1)), [Card(1)]);
}

#[test]
fn a_mutator_is_running_after_the_panic_of_blocking_is_caught() {
    for keeps_the_pause in [false, true] {
        goes_on_running::<Fenceless>(keeps_the_pause);
        goes_on_running::<DualTable>(keeps_the_pause);
    }
}

#[cfg(feature = "whitebox")]
#[test]
fn a_scope_has_caught_up_after_the_panic_of_blocking_is_caught() -> cardmark::Result<()> {
    let collector = Collector::<Fenceless>::new(&Config::default())?;
    let root = collector.root();
    collector.mutator().enter(|scope| {
        scope.allocate(Shape::new(0, 4))?;
        let collect_and_pause = || {
            collector.collect(Collection::Young).unwrap();
            collector.whitebox().drain()
        };
        let blocking = || drop(scope.blocking(collect_and_pause));
        assert!(catch_unwind(AssertUnwindSafe(blocking)).is_err());
        assert!(matches!(collector.collect(Collection::Young), Err(Error::Reentered)));
        // The buffer from before the collection is in a free region by now.
        let (object, scope) = scope.allocate(Shape::new(0, 4))?;
        root.set(scope, Some(object));
        Ok(())
    })?;
    collector.verify()
}

scoped_tls_hkt::scoped_thread_local!(static STORE_AGAIN: for<'a> &'a (dyn Fn() + 'a));
thread_local!(static IS_NESTED: Cell<bool> = const { Cell::new(false) });

/// `fenceless`, with another store through the same scope in the middle of it.
struct Reentrant;

impl Barrier for Reentrant {
    const NAME: &'static str = "reentrant";
    const DESCRIPTION: &'static str = "";
    type Protocol = ExactSlots;

    #[inline(never)]
    fn after_store(marker: &mut Marker<'_, Self::Protocol>, slot: Slot, _: Ref) -> Exit {
        marker.enqueue_clean_cards(slot.into());
        if !IS_NESTED.replace(true) {
            STORE_AGAIN.with(|store| store());
            IS_NESTED.set(false);
        }
        marker.mark_and_enqueue(slot);
        Exit::Marked
    }

    fn after_copy(marker: &mut Marker<'_, Self::Protocol>, slots: Slots) {
        Fenceless::after_copy(marker, slots);
    }
}

#[test]
fn a_barrier_may_store_through_its_own_scope() -> cardmark::Result<()> {
    let mut config = Config::default();
    config.pipeline.buffer = 3;
    let collector = Collector::<Reentrant>::new(&config)?;
    collector.mutator().enter(|scope| {
        let (array, shared) = scope.allocate(Shape::reference_array(1 << 20))?;
        let root = shared.root(Some(array));
        let (child, scope) = scope.allocate(Shape::new(0, 4))?;
        let array = root.get(scope).unwrap();
        for index in (0..1 << 19).step_by(1 << 12) {
            let store = || scope.store(array, index + (1 << 19), Some(child));
            STORE_AGAIN.set(&store, || scope.store(array, index, Some(child)));
        }
        Ok(())
    })?;
    collector.verify()?;
    // Each of the 256 stores queues its card twice.
    assert_eq!(collector.statistics().cards_enqueued, 512);
    Ok(())
}
