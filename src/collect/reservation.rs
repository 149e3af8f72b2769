//! Regions that a mutator holds while it zeroes them, and waiting for it to finish.
//!
//! The holder only polls meanwhile. It never queues at the gate, so whoever has the gate may wait.

use super::engine::Engine;
use super::space::{Purpose, Space};

/// Ends a reservation when it is dropped, in a panic too, so that nobody waits for ever.
pub(super) struct Reservation<'a> {
    engine: &'a Engine,
    purpose: Purpose,
}

impl<'a> Reservation<'a> {
    /// Takes charge of one that [`Space`] has just made.
    pub(super) fn new(engine: &'a Engine, purpose: Purpose) -> Self {
        Self { engine, purpose }
    }

    /// Ends it under the same lock as `commit`, so that its regions never count twice.
    pub(super) fn commit(self, commit: impl FnOnce(&mut Space)) {
        let mut space = self.engine.space.lock();
        commit(&mut space);
        self.end(&mut space);
        std::mem::forget(self);
    }

    fn end(&self, space: &mut Space) {
        space.end_reservation(self.purpose);
        self.engine.reservation_ended.notify_all();
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.end(&mut self.engine.space.lock());
    }
}

impl Engine {
    /// Waits for as long as reservations make `is_in_the_way` true, and says whether they did.
    pub(super) fn await_reservations(&self, is_in_the_way: impl Fn(&Space) -> bool) -> bool {
        let mut space = self.space.lock();
        let must_wait = is_in_the_way(&space);
        while is_in_the_way(&space) {
            self.reservation_ended.wait(&mut space);
        }
        must_wait
    }
}

#[cfg(all(test, not(cardmark_loom)))]
mod tests {
    use std::thread;
    use std::time::Duration;

    use super::*;
    use crate::collect::layout::Memory;
    use crate::collect::{Collector, Config, Object, Shape};
    use crate::heap::{Region, RegionKind};
    use crate::{Error, Result};

    const REGION: usize = 1024;

    fn collector(young_regions: usize) -> Collector {
        let [region_size, heap_size, young_size] =
            [1, 8, young_regions].map(|it| (it * REGION) as u64);
        Collector::new(&Config { region_size, heap_size, young_size, ..Config::default() }).unwrap()
    }

    fn array(regions: usize) -> Shape {
        Shape::byte_array(regions * REGION - 8)
    }

    fn allocate(collector: &Collector, shape: Shape) -> Result<()> {
        collector.mutator().enter(|scope| scope.allocate(shape).map(drop))
    }

    #[test]
    fn reserved_regions_count_towards_the_eden_limit() {
        let collector = collector(2);
        let engine = &collector.0.engine;
        let mut space = engine.space.lock();
        assert_eq!([(); 3].map(|()| space.reserve_eden().is_some()), [true, true, false]);
        assert_eq!(space.take_eden(engine.refinery(), 2, 2), None);
    }

    #[test]
    fn an_eden_that_is_all_reserved_is_waited_for_and_not_collected() {
        let collector = collector(1);
        let engine = &collector.0.engine;
        let region = engine.space.lock().reserve_eden().unwrap();
        let reservation = Reservation::new(engine, Purpose::Eden);
        engine.refinery().reset_marks(region, RegionKind::Young);
        thread::scope(|scope| {
            scope.spawn(|| allocate(&collector, Shape::new(1, 0)).unwrap());
            thread::sleep(Duration::from_millis(50));
            reservation.commit(|space| space.commit_eden(engine.heap(), region, 0));
        });
        assert_eq!((collector.totals().pauses, engine.space.lock().eden.len()), (0, 1));
    }

    /// Asks for four regions of eight while six are reserved, until `end` has dealt with those.
    fn allocate_beside_a_reservation(
        end: impl FnOnce(&Collector, Reservation<'_>, Region),
    ) -> Result<()> {
        let collector = collector(2);
        let engine = &collector.0.engine;
        let first = engine.space.lock().reserve_humongous(6).unwrap();
        let reservation = Reservation::new(engine, Purpose::Humongous);
        let object = engine.heap().geometry().words_of(first).start;
        Memory::new(engine.heap()).set_header(object, array(6));
        let outcome = thread::scope(|scope| {
            let other = scope.spawn(|| allocate(&collector, array(4)));
            while !engine.space.lock().is_rationed {
                thread::yield_now();
            }
            end(&collector, reservation, first);
            other.join().unwrap()
        });
        // Before and after the wait, then at the end of a marking and after it.
        assert!(collector.totals().pauses <= 4);
        allocate(&collector, array(1)).expect("reservations are granted again");
        outcome
    }

    fn commit(collector: &Collector, reservation: Reservation<'_>, first: Region) {
        let heap = collector.0.engine.heap();
        reservation.commit(|space| space.commit_humongous(heap, first, array(6)));
    }

    #[test]
    fn memory_has_not_run_out_while_a_reserved_object_may_yet_die() {
        allocate_beside_a_reservation(commit).unwrap();
    }

    #[test]
    fn memory_has_run_out_once_the_reserved_object_lives() {
        let mut kept = None;
        let outcome = allocate_beside_a_reservation(|collector, reservation, first| {
            let engine = &collector.0.engine;
            assert_eq!(engine.space.lock().reserve_humongous(1), None, "it could wait for ever");
            let word = engine.heap().geometry().words_of(first).start as u32;
            let root = collector.mutator().enter(|scope| {
                commit(collector, reservation, first);
                Ok(scope.root(Object::from_word(word)))
            });
            kept = Some(root.unwrap());
        });
        assert!(matches!(outcome, Err(Error::OutOfMemory { .. })), "{outcome:?}");
    }

    #[test]
    fn a_reservation_that_is_abandoned_holds_nobody_up() {
        let outcome = allocate_beside_a_reservation(|_, reservation, _| drop(reservation));
        assert!(matches!(outcome, Err(Error::OutOfMemory { .. })), "{outcome:?}");
    }
}
