//! For each target region, the cards that may point into it. One strategy to a file.

mod adaptive;
mod bitmap;
mod by_source;
mod by_target;
mod card_set;
mod dash_map;
mod global;
mod group;
mod hashed;
mod lock_free;
mod per_worker;
mod recent;
mod region_set;
mod roaring;
mod sharded;
mod striped;

use std::fmt;

pub use self::roaring::ROARING;
pub use adaptive::ADAPTIVE;
pub use bitmap::BITMAP;
pub use by_source::BY_SOURCE;
pub use by_target::BY_TARGET;
pub use card_set::CARD_SET;
pub use dash_map::DASHMAP;
pub use global::GLOBAL;
pub use group::Group;
pub(crate) use group::Groups;
pub use lock_free::LOCK_FREE;
pub use per_worker::PER_WORKER;
pub use region_set::RegionSet;
pub use striped::STRIPED;

use crate::Result;
use crate::heap::{Card, Geometry, Region};

/// Every strategy of this crate. Listing one here puts it in the command and in the tests.
pub const ALL: &[Strategy] = &[
    GLOBAL, BY_TARGET, STRIPED, DASHMAP, BY_SOURCE, PER_WORKER, LOCK_FREE, ROARING, CARD_SET,
    BITMAP, ADAPTIVE,
];

/// A card that points into a region.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct Entry {
    /// Where the reference is.
    pub card: Card,
    /// Where it points, and so whose set this entry is in.
    pub target: Region,
}

/// The remembered sets of all regions.
///
/// Only `insert` runs while mutators do. The rest run in pauses, after `settle`.
pub trait RemSet: Send + Sync {
    /// Adds entries, on many threads at once. They come close to card order, and most repeat.
    fn insert(&self, entries: &[Entry]) -> Tally;

    /// Begins a pause and ends a drain, and is timed with them: the place to merge, or to free what readers could hold.
    fn settle(&mut self) {}

    /// Visits each entry in the sets of `targets` once, in any order.
    fn read(&self, targets: &RegionSet, visit: &mut dyn FnMut(Entry));

    /// Empties the sets of `targets`.
    fn clear(&mut self, targets: &RegionSet);

    /// Allocated bytes and touched pages, directories included.
    fn bytes(&self) -> usize;

    /// The inserts that each shard has had, if there are shards.
    fn shard_loads(&self) -> Vec<u64> {
        Vec::new()
    }
}

/// How one call of [`RemSet::insert`] went.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Tally {
    /// Entries that were there already.
    pub duplicates: usize,
    /// Waits for a lock, and races lost.
    pub contended: usize,
}

/// What a strategy builds its sets for.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The heap's sizes.
    pub geometry: Geometry,
    /// The number of shards wanted.
    pub shards: usize,
    /// Bytes past which the sets may coarsen, if the strategy [coarsens](Strategy::coarsening).
    pub budget: Option<usize>,
}

/// A named way to keep remembered sets.
#[derive(Clone, Copy)]
pub struct Strategy {
    name: &'static str,
    description: &'static str,
    build: fn(&Config) -> Result<Box<dyn RemSet>>,
    takes_shards: bool,
    coarsens: bool,
    is_dense: bool,
}

impl Strategy {
    /// A strategy with exact sets and no count of shards.
    pub const fn new(
        name: &'static str,
        description: &'static str,
        build: fn(&Config) -> Result<Box<dyn RemSet>>,
    ) -> Self {
        Self { name, description, build, takes_shards: false, coarsens: false, is_dense: false }
    }

    /// Says that the strategy heeds [`Config::shards`], so that `--shards` sweeps it.
    pub const fn sharded(self) -> Self {
        Self { takes_shards: true, ..self }
    }

    /// Says that, given a [`Config::budget`], the sets may hold more than was inserted.
    pub const fn coarsening(self) -> Self {
        Self { coarsens: true, ..self }
    }

    const fn dense(self) -> Self {
        Self { is_dense: true, ..self }
    }

    /// The name on the command line and in results.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// One line for `cardmark list`.
    pub const fn description(&self) -> &'static str {
        self.description
    }

    /// Whether it heeds [`Config::shards`].
    pub const fn takes_shards(&self) -> bool {
        self.takes_shards
    }

    /// Whether it heeds [`Config::budget`].
    pub const fn coarsens(&self) -> bool {
        self.coarsens
    }

    /// Whether one entry can cost a bitmap of its whole source region, or a page of one.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) fn is_dense(&self) -> bool {
        self.is_dense
    }

    pub(crate) fn build(&self, config: &Config) -> Result<Box<dyn RemSet>> {
        (self.build)(&Config { budget: config.budget.filter(|_| self.coarsens), ..*config })
    }
}

impl fmt::Debug for Strategy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name)
    }
}

/// A source region, or a 2,048-card part of a larger one, so that one bitmap stays at 256 bytes.
#[derive(Clone, Copy)]
pub(crate) struct Spans {
    pub(crate) shift: u32,
}

impl Spans {
    const MAX_SHIFT: u32 = 11;

    pub(crate) fn new(geometry: Geometry) -> Self {
        Self { shift: geometry.cards_per_region().ilog2().min(Self::MAX_SHIFT) }
    }

    fn cards(self) -> u32 {
        1 << self.shift
    }

    fn bitmap_words(self) -> usize {
        self.cards().div_ceil(64) as usize
    }

    #[inline]
    fn of(self, card: Card) -> u32 {
        card.0 >> self.shift
    }

    #[inline]
    fn offset_of(self, card: Card) -> u32 {
        card.0 & (self.cards() - 1)
    }

    #[inline]
    fn card(self, span: u32, offset: u32) -> Card {
        Card(span << self.shift | offset)
    }
}

/// Visits an entry for each set bit of `word`, whose bit 0 stands for card `first`.
#[inline]
fn visit_word(target: Region, first: Card, word: u64, visit: &mut dyn FnMut(Entry)) {
    for bit in crate::ground::bits::ones(word) {
        visit(Entry { target, card: Card(first.0 + bit as u32) });
    }
}

/// Entries that were copied out from under a lock, so that their visitor may read the sets again.
#[derive(Default)]
struct Copied(Vec<(Region, Card, u64)>);

impl Copied {
    /// Takes what [`visit_word`] does.
    #[inline]
    fn push(&mut self, target: Region, first: Card, word: u64) {
        self.0.push((target, first, word));
    }

    fn drain(&mut self, visit: &mut dyn FnMut(Entry)) {
        self.0.drain(..).for_each(|(target, first, word)| visit_word(target, first, word, visit));
    }
}

/// Takes a lock, and counts it if that means waiting.
#[inline]
fn lock_counting<'a, T>(
    lock: &'a crate::sync::Mutex<T>,
    tally: &mut Tally,
) -> crate::sync::MutexGuard<'a, T> {
    lock.try_lock().unwrap_or_else(|| {
        tally.contended += 1;
        lock.lock()
    })
}
