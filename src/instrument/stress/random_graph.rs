//! A graph that all mutators rewire at once, made to lose objects if anything can.
//!
//! An object refers only to objects of a lower rank, which bounds what is reachable. It holds its
//! rank in its first data word, and the complement in its last.

use super::rng::Rng;
use crate::barrier::AnyBarrier;
use crate::collect::{Config, Object, Root, Shape, Track};
use crate::workload::allocating::{AnyScope, Program, Programs};
use crate::{Error, Result};

const RANKS: u64 = 4;

/// A heap and a graph to suit it. Between them, the scales cross every size at which the collector
/// divides its work.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    region: usize,
    /// The fewest may be tight enough for evacuations to fail, and for allocation to.
    heap_regions: &'static [usize],
    table_slots: usize,
    /// The slots that start with an object. A run is too short to fill a large table.
    filled_slots: usize,
    /// One object in this many is humongous.
    humongous_odds: u64,
}

/// The table is humongous, and reaches into a second region.
const TINY: Scale = Scale {
    region: 2 << 10,
    heap_regions: &[24, 64, 256],
    table_slots: 600,
    filled_slots: 0,
    humongous_odds: 100,
};

const SCALES: [Scale; 6] = [
    TINY,
    TINY,
    TINY,
    // More humongous objects than one pause looks at.
    Scale { heap_regions: &[2048], filled_slots: 600, humongous_odds: 2, ..TINY },
    // Full SATB buffers, several steps of marking and of a rebuild, and parallel evacuation.
    Scale {
        region: 16 << 10,
        heap_regions: &[96, 256],
        table_slots: 6000,
        filled_slots: 6000,
        humongous_odds: 500,
    },
    // A full SATB queue, the largest TLAB, and young arrays that are zeroed in pieces.
    Scale {
        region: 256 << 10,
        heap_regions: &[32],
        table_slots: 40_000,
        filled_slots: 20_000,
        humongous_odds: 10_000,
    },
];

impl Scale {
    pub fn draw(rng: &mut Rng) -> Self {
        rng.pick(&SCALES)
    }

    pub fn config(self, rng: &mut Rng) -> Config {
        Config {
            heap_size: (rng.pick(self.heap_regions) * self.region) as u64,
            young_size: (rng.pick(&[2, 16]) * self.region) as u64,
            region_size: self.region as u64,
            card_size: rng.pick(&[16, 128, 512]),
            track: rng.pick(&[Track::All, Track::Young, Track::Candidates]),
            ..Config::default()
        }
    }

    /// Fills the table, and returns a program for each mutator.
    pub fn start(
        self,
        scope: &mut AnyScope<'_>,
        mutators: usize,
        rng: &mut Rng,
    ) -> Result<Programs> {
        let table = scope.allocate(Shape::reference_array(self.table_slots));
        let table = table.map(|(table, scope)| scope.root(Some(table)))?;
        let mut graph = |scope: &AnyScope<'_>| RandomGraph {
            scale: self,
            table: table.clone(),
            hand: scope.root(None),
            stash: scope.root(None),
            rng: rng.fork(),
        };
        graph(scope).fill(scope)?;
        Ok((0..mutators).map(|_| Box::new(graph(scope)) as Box<dyn Program<AnyBarrier>>).collect())
    }
}

/// One mutator's part in rewiring the graph.
struct RandomGraph {
    scale: Scale,
    table: Root,
    /// Holds an object that has been taken out of the graph, where marking would look for it.
    hand: Root,
    /// Holds an array of them.
    stash: Root,
    rng: Rng,
}

impl RandomGraph {
    fn fill(&mut self, scope: &mut AnyScope<'_>) -> Result<()> {
        for field in 0..self.scale.filled_slots {
            self.allocate(scope)?;
            scope.store(self.table(scope), field, self.hand.get(scope));
        }
        Ok(())
    }

    fn table<'s>(&self, scope: &'s AnyScope<'_>) -> Object<'s> {
        self.table.get(scope).expect("the table's root is never cleared")
    }

    fn draw_shape(&mut self) -> Shape {
        let Scale { region, humongous_odds, .. } = self.scale;
        let bytes = if self.rng.one_in(humongous_odds) {
            region / 2 + self.rng.index(2 * region)
        } else if self.rng.one_in(humongous_odds.div_ceil(10)) {
            let most = region >> (1 + self.rng.index(8));
            8 + self.rng.index(most)
        } else {
            8 + self.rng.index(40)
        };
        Shape::new(self.rng.index(4), bytes)
    }

    /// Replaces the object in hand by a new one, whose first store may be of the other.
    fn allocate(&mut self, scope: &mut AnyScope<'_>) -> Result<()> {
        let shape = self.draw_shape();
        let Some((object, scope)) = unless_full(scope.allocate(shape))? else {
            // The heap must stay usable, and an empty hand makes some garbage.
            self.hand.set(scope, None);
            return Ok(());
        };
        let own_rank = self.rng.below(RANKS) as u32;
        scope.write(object, 0, own_rank);
        scope.write(object, shape.data_words() - 1, !own_rank);
        if let Some(held) = self.hand.get(scope)
            && shape.references() > 0
            && rank(scope, held)? < own_rank
        {
            scope.store(object, 0, Some(held));
        }
        self.hand.set(scope, Some(object));
        Ok(())
    }

    /// Copies the stash back into the table, and moves another part of the table to a new one.
    fn restash(&mut self, scope: &mut AnyScope<'_>) -> Result<()> {
        let slots = self.scale.table_slots;
        if let Some(len) = self.stash.get(scope).map(|stash| scope.shape(stash).references() - 1) {
            scope.copy(&self.stash, 0..len, &self.table, self.rng.index(slots - len + 1));
        }
        let len = self.rng.index(slots * 3 / 4);
        let mut array = || {
            // A long allocation is the likeliest to meet a pause before its first store.
            unless_full(scope.allocate(Shape::reference_array(len + 1)).map(|(array, scope)| {
                scope.store(array, len, self.hand.get(scope));
                scope.root(Some(array))
            }))
        };
        let (Some(stash), Some(blank)) = (array()?, array()?) else { return Ok(()) };
        let [first, other] = [(); 2].map(|()| self.rng.index(slots - len + 1));
        scope.copy(&self.table, first..first + len, &stash, 0);
        if self.rng.one_in(2) {
            scope.copy(&blank, 0..len, &self.table, first);
        } else {
            scope.copy(&self.table, other..other + len, &self.table, first);
        }
        self.stash = stash;
        Ok(())
    }

    /// Exchanges the object in hand with the one in some field that may hold it.
    fn exchange(&mut self, scope: &AnyScope<'_>) -> Result<()> {
        let held = self.hand.get(scope);
        let held_rank = held.map(|held| rank(scope, held)).transpose()?;
        let mut holder = self.table(scope);
        let mut field = self.rng.index(self.scale.table_slots);
        while let Some(next) = scope.load(holder, field) {
            let fields = scope.shape(next).references();
            if Some(rank(scope, next)?) <= held_rank || fields == 0 || self.rng.one_in(4) {
                break;
            }
            (holder, field) = (next, self.rng.index(fields));
        }
        let taken = scope.load(holder, field);
        if self.rng.one_in(2) {
            scope.store(holder, field, held);
        } else if scope.compare_exchange(holder, field, taken, held).is_err() {
            return Ok(());
        }
        // Keeping the same object in hand lets a second field share it.
        if !self.rng.one_in(8) {
            self.hand.set(scope, taken);
        }
        Ok(())
    }
}

fn unless_full<T>(allocated: Result<T>) -> Result<Option<T>> {
    match allocated {
        Err(Error::OutOfMemory { .. }) => Ok(None),
        other => other.map(Some),
    }
}

fn rank(scope: &AnyScope<'_>, object: Object<'_>) -> Result<u32> {
    let last = scope.shape(object).data_words().checked_sub(1);
    match last.map(|last| [scope.read(object, 0), !scope.read(object, last)]) {
        Some([rank, copy]) if rank == copy => Ok(rank),
        _ => Err(Error::Corrupt("a live object's data has changed".to_owned())),
    }
}

/// Checks `object` and all that it reaches, whose ranks are below `bound`.
fn check(scope: &AnyScope<'_>, object: Object<'_>, bound: u32) -> Result<()> {
    for field in 0..scope.shape(object).references() {
        let Some(child) = scope.load(object, field) else { continue };
        match rank(scope, child)? {
            rank if rank < bound => check(scope, child, rank)?,
            _ => return Err(Error::Corrupt("a field holds the wrong object".to_owned())),
        }
    }
    Ok(())
}

impl Program<AnyBarrier> for RandomGraph {
    fn operate(&mut self, scope: &mut AnyScope<'_>, stores: usize) -> Result<usize> {
        for _ in 0..stores {
            if self.rng.one_in(3) {
                self.allocate(scope)?;
            }
            self.exchange(scope)?;
        }
        if self.rng.one_in(32) {
            self.restash(scope)?;
        }
        Ok(stores)
    }

    fn check(&self, scope: &AnyScope<'_>) -> Result<()> {
        let mut arrays = [&self.table, &self.stash].into_iter().filter_map(|root| root.get(scope));
        arrays.try_for_each(|array| check(scope, array, RANKS as u32))
    }
}
