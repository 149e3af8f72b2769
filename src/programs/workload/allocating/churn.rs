//! New objects into random slots of an old table: the whole cost of a generational heap.

use super::{AnyScope, Kind, Own, expect, present, rooted};
use crate::Result;
use crate::barrier::Barrier;
use crate::collect::{self, Root, Scope};
use crate::workload::stream::{Random, upper};
use crate::workload::{Recipe, Shape, Workload};

pub(super) const RECIPE: Recipe = Recipe {
    name: "churn",
    description: "New 24-byte objects into 2^16 old slots, with collections: whole-system cost",
    build: |shape| build(shape, Kind::Churn, SLOTS, 32_000_000),
};

pub(super) const LARGE: Recipe = Recipe {
    name: "churn-large",
    description: "churn with 2^22 slots: pauses against concurrent work",
    build: |shape| build(shape, Kind::LargeChurn, LARGE_SLOTS, 4_000_000),
};

/// The tables' lengths are compiled into the loop, as they are in its Java twin.
pub(super) const SLOTS: u32 = 1 << 16;
pub(super) const LARGE_SLOTS: u32 = 1 << 22;

/// Holds its slot's index, a stamp, and its mutator's number counted from 1.
const ITEM: collect::Shape = collect::Shape::new(0, 16);

fn build(shape: &Shape, kind: Kind, slots: u32, default_stores: u64) -> anyhow::Result<Workload> {
    let live = u64::from(slots) * (ITEM.size() + 4);
    super::build(shape, kind, live, default_stores)
}

pub(super) fn start<const LEN: u32>(
    scope: &mut AnyScope<'_>,
    shape: &Shape,
) -> Result<impl Iterator<Item = Churn<LEN>>> {
    let table = rooted(scope, collect::Shape::reference_array(LEN as usize))?;
    (0..LEN).try_for_each(|index| put(scope, &table, [index, 0, 0]))?;
    Ok((0..shape.mutators).map(move |mutator| {
        let (random, writer) = (Random::new(shape.seed, mutator), mutator as u32 + 1);
        Churn { table: table.clone(), writer, first: random, random, stores: 0 }
    }))
}

/// Puts a new item into the slot that it names.
#[inline(always)]
pub(super) fn put<B: Barrier>(
    scope: &mut Scope<'_, B>,
    table: &Root,
    data: [u32; 3],
) -> Result<()> {
    scope.reserve(ITEM.size())?;
    let item = scope.try_allocate(ITEM, &[], &data);
    scope.store(present(table.get(scope))?, data[0] as usize, item);
    Ok(())
}

pub(super) struct Churn<const LEN: u32> {
    table: Root,
    writer: u32,
    first: Random,
    random: Random,
    stores: usize,
}

impl<const LEN: u32> Own for Churn<LEN> {
    fn operate<B: Barrier>(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize> {
        let Self { ref table, writer, mut random, .. } = *self;
        let mut left = stores;
        while left > 0 {
            scope.reserve(ITEM.size())?;
            // Nothing moves until the buffer is full, so the root is read once until then, as a
            // JIT keeps a table in a register.
            let table = present(table.get(scope))?;
            while left > 0 {
                let mut drawn = random;
                let bits = drawn.next();
                let data = [upper(bits, LEN), bits as u32, writer];
                let Some(item) = scope.try_allocate(ITEM, &[], &data) else { break };
                scope.store(table, data[0] as usize, Some(item));
                (random, left) = (drawn, left - 1);
            }
        }
        self.random = random;
        self.stores += stores;
        Ok(stores)
    }

    /// Each slot that this mutator wrote holds its last item, or another mutator's.
    fn check(&self, scope: &AnyScope<'_>) -> Result<()> {
        let (mut last_stamps, mut random) = (vec![None; LEN as usize], self.first);
        for _ in 0..self.stores {
            let bits = random.next();
            last_stamps[upper(bits, LEN) as usize] = Some(bits as u32);
        }
        let table = present(self.table.get(scope))?;
        for (slot, last_stamp) in last_stamps.into_iter().enumerate() {
            let item = present(scope.load(table, slot))?;
            let [index, stamp, writer] = [0, 1, 2].map(|word| scope.read(item, word));
            let is_last = match writer {
                0 => last_stamp.is_none(),
                _ => writer != self.writer || last_stamp == Some(stamp),
            };
            expect(index as usize == slot && is_last, "a slot does not hold its last item")?;
        }
        Ok(())
    }
}
