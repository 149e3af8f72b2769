//! A graph that all mutators rewire at once, made to lose objects if anything can.
//!
//! An object refers only to objects of a lower rank, which bounds what is reachable. It holds its
//! rank in its first data word, and the complement in its last.

use super::rng::Rng;
use crate::barrier::Barrier;
use crate::collect::{Config, Object, Root, Scope, Shape, Track};
use crate::workload::allocating::{Program, Programs};
use crate::{Error, Result};

const REGION: usize = 2048;
const RANKS: u64 = 4;

/// Humongous, and into a second region.
const TABLE_SLOTS: usize = 600;

/// A heap that may be tight enough for evacuations to fail, and for allocation to.
pub(super) fn config(rng: &mut Rng) -> Config {
    let region_size = REGION as u64;
    Config {
        heap_size: rng.pick(&[24, 64, 256]) * region_size,
        young_size: rng.pick(&[2, 16]) * region_size,
        region_size,
        card_size: rng.pick(&[16, 128, 512]),
        track: rng.pick(&[Track::All, Track::All, Track::Young]),
        ..Config::default()
    }
}

pub(super) fn start<B: Barrier>(
    scope: &mut Scope<'_, B>,
    mutators: usize,
    rng: &mut Rng,
) -> Result<Programs<B>> {
    let (table, scope) = scope.allocate(Shape::reference_array(TABLE_SLOTS))?;
    let table = scope.root(Some(table));
    let tangler = |_| {
        let tangler = Tangler { table: table.clone(), hand: scope.root(None), rng: rng.fork() };
        Box::new(tangler) as Box<dyn Program<B>>
    };
    Ok((0..mutators).map(tangler).collect())
}

struct Tangler {
    table: Root,
    /// Holds an object that has been taken out of the graph, where marking would look for it.
    hand: Root,
    rng: Rng,
}

impl Tangler {
    /// Replaces the object in hand by a new one.
    fn allocate<B: Barrier>(&mut self, scope: &mut Scope<'_, B>) -> Result<()> {
        let shape = match self.rng.below(100) {
            0 => Shape::new(self.rng.index(3), REGION / 2 + self.rng.index(2 * REGION)),
            _ => Shape::new(self.rng.index(4), 8 + self.rng.index(40)),
        };
        match scope.allocate(shape) {
            Ok((object, scope)) => {
                let rank = self.rng.below(RANKS) as u32;
                scope.write(object, 0, rank);
                scope.write(object, shape.data_words() - 1, !rank);
                self.hand.set(scope, Some(object));
            }
            // The heap must stay usable, and an empty hand makes some garbage.
            Err(Error::OutOfMemory { .. }) => self.hand.set(scope, None),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Exchanges the object in hand with the one in some field that may hold it.
    fn exchange<B: Barrier>(&mut self, scope: &Scope<'_, B>) -> Result<()> {
        let held = self.hand.get(scope);
        let held_rank = held.map(|held| rank(scope, held)).transpose()?;
        let mut holder = self.table.get(scope).expect("the table's root is never cleared");
        let mut field = self.rng.index(TABLE_SLOTS);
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

fn rank<B: Barrier>(scope: &Scope<'_, B>, object: Object<'_>) -> Result<u32> {
    let last = scope.shape(object).data_words().checked_sub(1);
    match last.map(|last| [scope.read(object, 0), !scope.read(object, last)]) {
        Some([rank, copy]) if rank == copy => Ok(rank),
        _ => Err(Error::Corrupt("a live object's data has changed".to_owned())),
    }
}

/// Checks `object` and all that it reaches, whose ranks are below `bound`.
fn check<B: Barrier>(scope: &Scope<'_, B>, object: Object<'_>, bound: u32) -> Result<()> {
    for field in 0..scope.shape(object).references() {
        let Some(child) = scope.load(object, field) else { continue };
        match rank(scope, child)? {
            rank if rank < bound => check(scope, child, rank)?,
            _ => return Err(Error::Corrupt("a field holds the wrong object".to_owned())),
        }
    }
    Ok(())
}

impl<B: Barrier> Program<B> for Tangler {
    fn operate(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize> {
        for _ in 0..stores {
            if self.rng.one_in(3) {
                self.allocate(scope)?;
            }
            self.exchange(scope)?;
        }
        Ok(stores)
    }

    fn check(&self, scope: &Scope<'_, B>) -> Result<()> {
        self.table.get(scope).map_or(Ok(()), |table| check(scope, table, RANKS as u32))
    }
}
