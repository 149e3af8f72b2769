//! A linked cache, whose entries live a while and are relinked all the time.

use std::collections::BTreeMap;

use super::{Kind, Program, expect, present, rooted};
use crate::Result;
use crate::barrier::Barrier;
use crate::collect::{self, Object, Root, Scope};
use crate::workload::stream::{Random, upper};
use crate::workload::{Recipe, Shape};

pub(super) const RECIPE: Recipe = Recipe {
    name: "lru",
    description: "A linked LRU cache for each mutator: old objects that are relinked and die",
    build: |shape| {
        let live = u64::from(CAPACITY) * (ENTRY.size() + VALUE.size()) + 4 * u64::from(KEYS);
        super::build(shape, Kind::Lru, live * shape.mutators as u64, 32_000_000)
    },
};

const CAPACITY: u32 = 1 << 16;
const KEYS: u32 = 2 * CAPACITY;

/// Both hold their key.
const ENTRY: collect::Shape = collect::Shape::new(3, 4);
const VALUE: collect::Shape = collect::Shape::new(0, 56);

/// An entry's fields.
const NEWER: usize = 0;
const OLDER: usize = 1;
const PAYLOAD: usize = 2;

const STORES_IN_A_HIT: usize = 6;
const STORES_IN_A_MISS: usize = 9;

pub(super) struct Cache {
    /// Each key's entry, or null.
    index: Root,
    /// Closes the ring of entries: the newest is older than this, and the oldest newer.
    sentinel: Root,
    first: Random,
    random: Random,
    accesses: usize,
}

impl Cache {
    /// A full cache of the lowest keys, of which 0 is the oldest.
    pub(super) fn new<B: Barrier>(
        scope: &mut Scope<'_, B>,
        shape: &Shape,
        mutator: usize,
    ) -> Result<Self> {
        let random = Random::new(shape.seed, mutator);
        let cache = Self {
            index: rooted(scope, collect::Shape::reference_array(KEYS as usize))?,
            sentinel: rooted(scope, ENTRY)?,
            first: random,
            random,
            accesses: 0,
        };
        let sentinel = present(cache.sentinel.get(scope))?;
        join(scope, sentinel, sentinel);
        (0..CAPACITY).try_for_each(|key| cache.insert(scope, key))?;
        Ok(cache)
    }

    #[inline(always)]
    fn access<B: Barrier>(&self, scope: &mut Scope<'_, B>, key: u32) -> Result<usize> {
        let (index, sentinel) =
            (present(self.index.get(scope))?, present(self.sentinel.get(scope))?);
        if let Some(entry) = scope.load(index, key as usize) {
            unlink(scope, entry)?;
            make_newest(scope, sentinel, entry)?;
            return Ok(STORES_IN_A_HIT);
        }
        let oldest = present(scope.load(sentinel, NEWER))?;
        unlink(scope, oldest)?;
        scope.store(index, scope.read(oldest, 0) as usize, None);
        self.insert(scope, key)?;
        Ok(STORES_IN_A_MISS)
    }

    #[inline(always)]
    fn insert<B: Barrier>(&self, scope: &mut Scope<'_, B>, key: u32) -> Result<()> {
        scope.reserve(VALUE.size() + ENTRY.size())?;
        let value = scope.try_allocate(VALUE, &[], &[key]);
        let entry = present(scope.try_allocate(ENTRY, &[], &[key]))?;
        scope.store(entry, PAYLOAD, value);
        scope.store(present(self.index.get(scope))?, key as usize, Some(entry));
        make_newest(scope, present(self.sentinel.get(scope))?, entry)
    }

    /// The keys that should be cached, newest first: those that were used last.
    fn expected_keys(&self) -> impl Iterator<Item = u32> {
        let (mut random, mut last_uses) = (self.first, vec![None; KEYS as usize]);
        let accessed = (0..self.accesses).map(|_| upper(random.next(), KEYS));
        for (time, key) in (0..CAPACITY).chain(accessed).enumerate() {
            last_uses[key as usize] = Some(time);
        }
        let by_time: BTreeMap<_, _> = last_uses.into_iter().zip(0..).collect();
        by_time.into_values().rev().take(CAPACITY as usize)
    }
}

#[inline(always)]
fn join<B: Barrier>(scope: &Scope<'_, B>, newer: Object<'_>, older: Object<'_>) {
    scope.store(newer, OLDER, Some(older));
    scope.store(older, NEWER, Some(newer));
}

#[inline(always)]
fn unlink<B: Barrier>(scope: &Scope<'_, B>, entry: Object<'_>) -> Result<()> {
    join(scope, present(scope.load(entry, NEWER))?, present(scope.load(entry, OLDER))?);
    Ok(())
}

#[inline(always)]
fn make_newest<B: Barrier>(
    scope: &Scope<'_, B>,
    sentinel: Object<'_>,
    entry: Object<'_>,
) -> Result<()> {
    join(scope, entry, present(scope.load(sentinel, OLDER))?);
    join(scope, sentinel, entry);
    Ok(())
}

impl<B: Barrier> Program<B> for Cache {
    fn operate(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize> {
        let mut made = 0;
        while made < stores {
            let key = upper(self.random.next(), KEYS);
            made += self.access(scope, key)?;
            self.accesses += 1;
        }
        Ok(made)
    }

    fn check(&self, scope: &Scope<'_, B>) -> Result<()> {
        let (index, sentinel) =
            (present(self.index.get(scope))?, present(self.sentinel.get(scope))?);
        let mut newer = sentinel;
        for key in self.expected_keys() {
            let entry = present(scope.load(newer, OLDER))?;
            let value = present(scope.load(entry, PAYLOAD))?;
            let is_linked = scope.load(entry, NEWER) == Some(newer)
                && scope.load(index, key as usize) == Some(entry);
            let has_key = scope.read(entry, 0) == key && scope.read(value, 0) == key;
            expect(is_linked && has_key, "the cache does not hold the keys that were used last")?;
            newer = entry;
        }
        expect(scope.load(newer, OLDER) == Some(sentinel), "the cache holds too many entries")
    }
}
