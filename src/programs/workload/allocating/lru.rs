//! A linked cache, whose entries live a while and are relinked all the time.

use std::collections::BTreeMap;

use anyhow::ensure;

use super::{AnyScope, Kind, Own, expect, present, rooted};
use crate::Result;
use crate::barrier::Barrier;
use crate::collect::{self, Class, Instance, Object, Root, Scope};
use crate::heap::WORD;
use crate::workload::stream::{Random, upper};
use crate::workload::{Recipe, Shape, Workload};

pub(super) const RECIPE: Recipe = Recipe {
    name: "lru",
    description: "A linked LRU cache for each mutator: old objects that are relinked and die",
    build,
};

/// A mutator's entries, unless `--sources` is given. There are twice as many keys.
const CAPACITY: u64 = 1 << 16;

/// The mutators' caches together fill the `--sources` regions.
fn build(shape: &Shape) -> anyhow::Result<Workload> {
    let bytes_for_each = (ENTRY.size() + VALUE.size() + 2 * WORD) * shape.mutators as u64;
    let bytes =
        shape.sources.map_or(CAPACITY * bytes_for_each, |it| it.saturating_mul(shape.region));
    let sources = bytes.div_ceil(shape.region);
    ensure!(bytes < 16 << 30, "a cache of {sources} regions fits in no heap");
    let capacity = (bytes / bytes_for_each) as u32;
    ensure!(
        capacity > 0,
        "a cache of {bytes} bytes has no entry for each mutator; raise --sources"
    );
    let mut workload = super::build(shape, Kind::Lru { capacity }, bytes, 32_000_000)?;
    workload.shape.sources = Some(sources);
    Ok(workload)
}

/// Both hold their key.
const ENTRY: collect::Shape = collect::Shape::new(3, 4).linking(2);
const VALUE: collect::Shape = collect::Shape::new(0, 56);

const NEW_BYTES: u64 = VALUE.size() + ENTRY.size();

struct Entry;

impl Class for Entry {
    const SHAPE: collect::Shape = ENTRY;
}

/// An entry's fields. The first two are links.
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
    capacity: u32,
    first: Random,
    random: Random,
    accesses: usize,
}

impl Cache {
    /// A full cache of the lowest keys, of which 0 is the oldest.
    pub(super) fn new(
        scope: &mut AnyScope<'_>,
        shape: &Shape,
        mutator: usize,
        capacity: u32,
    ) -> Result<Self> {
        let random = Random::new(shape.seed, mutator);
        let cache = Self {
            index: rooted(scope, collect::Shape::reference_array(2 * capacity as usize))?,
            sentinel: rooted(scope, ENTRY)?,
            capacity,
            first: random,
            random,
            accesses: 0,
        };
        let sentinel = entry(scope, cache.sentinel.get(scope))?;
        join(scope, sentinel, sentinel);
        for key in 0..capacity {
            scope.reserve(NEW_BYTES)?;
            let (index, sentinel) = cache.roots(scope)?;
            insert(scope, index, sentinel, key)?;
        }
        Ok(cache)
    }

    #[inline(always)]
    fn roots<'s, B: Barrier>(
        &self,
        scope: &'s Scope<'_, B>,
    ) -> Result<(Object<'s>, Instance<'s, Entry>)> {
        Ok((present(self.index.get(scope))?, entry(scope, self.sentinel.get(scope))?))
    }

    /// The keys that should be cached, newest first: those that were used last.
    fn expected_keys(&self) -> impl Iterator<Item = u32> {
        let (mut random, mut last_uses) = (self.first, vec![None; 2 * self.capacity as usize]);
        let accessed = (0..self.accesses).map(|_| upper(random.next(), 2 * self.capacity));
        for (time, key) in (0..self.capacity).chain(accessed).enumerate() {
            last_uses[key as usize] = Some(time);
        }
        let by_time: BTreeMap<_, _> = last_uses.into_iter().zip(0..).collect();
        by_time.into_values().rev().take(self.capacity as usize)
    }
}

/// The scope has room for [`NEW_BYTES`].
#[inline(always)]
fn access<B: Barrier>(
    scope: &Scope<'_, B>,
    index: Object<'_>,
    sentinel: Instance<'_, Entry>,
    key: u32,
) -> Result<usize> {
    if let found @ Some(_) = scope.load(index, key as usize) {
        let found = entry(scope, found)?;
        unlink(scope, found)?;
        make_newest(scope, sentinel, found)?;
        return Ok(STORES_IN_A_HIT);
    }
    let oldest = present(scope.link(sentinel, NEWER))?;
    unlink(scope, oldest)?;
    scope.store(index, scope.read(oldest, 0) as usize, None);
    insert(scope, index, sentinel, key)?;
    Ok(STORES_IN_A_MISS)
}

#[inline(always)]
fn insert<B: Barrier>(
    scope: &Scope<'_, B>,
    index: Object<'_>,
    sentinel: Instance<'_, Entry>,
    key: u32,
) -> Result<()> {
    let value = scope.try_allocate(VALUE, &[], &[key]);
    let new = entry(scope, scope.try_allocate(ENTRY, &[], &[key]))?;
    scope.store(new, PAYLOAD, value);
    scope.store(index, key as usize, Some(new.object()));
    make_newest(scope, sentinel, new)
}

#[inline(always)]
fn entry<'s, B: Barrier>(
    scope: &Scope<'_, B>,
    object: Option<Object<'s>>,
) -> Result<Instance<'s, Entry>> {
    present(scope.prove(present(object)?))
}

#[inline(always)]
fn join<B: Barrier>(scope: &Scope<'_, B>, newer: Instance<'_, Entry>, older: Instance<'_, Entry>) {
    scope.set_link(newer, OLDER, Some(older));
    scope.set_link(older, NEWER, Some(newer));
}

#[inline(always)]
fn unlink<B: Barrier>(scope: &Scope<'_, B>, entry: Instance<'_, Entry>) -> Result<()> {
    join(scope, present(scope.link(entry, NEWER))?, present(scope.link(entry, OLDER))?);
    Ok(())
}

#[inline(always)]
fn make_newest<B: Barrier>(
    scope: &Scope<'_, B>,
    sentinel: Instance<'_, Entry>,
    entry: Instance<'_, Entry>,
) -> Result<()> {
    join(scope, entry, present(scope.link(sentinel, OLDER))?);
    join(scope, sentinel, entry);
    Ok(())
}

impl Own for Cache {
    fn operate<B: Barrier>(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize> {
        let (mut made, mut random, mut accesses) = (0, self.random, self.accesses);
        while made < stores {
            // Nothing moves until the buffer is full, so the roots are read once until then,
            // as a JIT keeps them in registers.
            scope.reserve(NEW_BYTES)?;
            let (index, sentinel) = self.roots(scope)?;
            while made < stores && scope.has_room(NEW_BYTES) {
                made += access(scope, index, sentinel, upper(random.next(), 2 * self.capacity))?;
                accesses += 1;
            }
        }
        (self.random, self.accesses) = (random, accesses);
        Ok(made)
    }

    fn check(&self, scope: &AnyScope<'_>) -> Result<()> {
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
