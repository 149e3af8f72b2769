//! Large arrays that come and go, and small objects that only they refer to.

use super::churn::put;
use super::{AnyScope, Kind, Own, expect, present, rooted};
use crate::Result;
use crate::barrier::Barrier;
use crate::collect::{self, Root, Scope};
use crate::workload::stream::{Random, lower, upper};
use crate::workload::{Recipe, Shape};

pub(super) const RECIPE: Recipe = Recipe {
    name: "humongous",
    description: "Large arrays that come and go, filled with new objects: humongous reclaim",
    build: |shape| {
        anyhow::ensure!(shape.region <= 1 << 28, "humongous needs regions of at most 256 MiB");
        let live = 2 * PAIRS as u64 * MOST_REGIONS * shape.region;
        super::build(shape, Kind::Humongous, live * shape.mutators as u64, 2_000_000)
    },
};

/// Pairs of arrays that are kept: one of references, and one of data.
const PAIRS: usize = 4;
const STORES_PER_PAIR: usize = 1 << 14;
const MOST_REGIONS: u64 = 3;

pub(super) struct Arrays {
    /// An old object that holds the pairs.
    ring: Root,
    /// The newest array of references, and its length.
    newest: (Root, u32),
    region_words: u32,
    random: Random,
    stores: usize,
    /// For each pair, the random numbers from its allocation on.
    streams: [Option<(Random, usize)>; PAIRS],
}

impl Arrays {
    pub(super) fn new(scope: &mut AnyScope<'_>, shape: &Shape, mutator: usize) -> Result<Self> {
        Ok(Self {
            ring: rooted(scope, collect::Shape::reference_array(2 * PAIRS))?,
            newest: (scope.root(None), 0),
            region_words: (shape.region / 4) as u32,
            random: Random::new(shape.seed, mutator),
            stores: 0,
            streams: [None; PAIRS],
        })
    }

    /// The lengths in words of a pair, each from half a region to just under three.
    fn lengths(&self, bits: u64) -> [u32; 2] {
        let least = self.region_words / 2;
        let span = MOST_REGIONS as u32 * self.region_words - least - 4;
        [upper(bits, span), lower(bits, span)].map(|extra| least + extra)
    }

    /// Replaces the oldest pair.
    fn renew(&mut self, scope: &mut AnyScope<'_>) -> Result<()> {
        let pair = self.stores / STORES_PER_PAIR % PAIRS;
        self.streams[pair] = Some((self.random, self.stores));
        let bits = self.random.next();
        let [references, words] = self.lengths(bits);

        let (data, shared) = scope.allocate(collect::Shape::byte_array(4 * words as usize))?;
        [0, words as usize - 1].into_iter().for_each(|end| shared.write(data, end, bits as u32));
        shared.store(present(self.ring.get(shared))?, 2 * pair + 1, Some(data));

        let (array, scope) =
            scope.allocate(collect::Shape::reference_array(references as usize))?;
        scope.store(present(self.ring.get(scope))?, 2 * pair, Some(array));
        self.newest.0.set(scope, Some(array));
        self.newest.1 = references;
        Ok(())
    }
}

impl Own for Arrays {
    fn operate<B: Barrier>(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize> {
        for _ in 0..stores {
            if self.stores.is_multiple_of(STORES_PER_PAIR) {
                self.renew(scope.behind_mut())?;
            }
            let bits = self.random.next();
            put(scope, &self.newest.0, [upper(bits, self.newest.1), bits as u32, 0])?;
            self.stores += 1;
        }
        Ok(stores)
    }

    fn check(&self, scope: &AnyScope<'_>) -> Result<()> {
        let ring = present(self.ring.get(scope))?;
        for (pair, &stream) in self.streams.iter().enumerate() {
            let Some((mut random, first_store)) = stream else { continue };
            let bits = random.next();
            let [references, words] = self.lengths(bits);
            let data = present(scope.load(ring, 2 * pair + 1))?;
            let ends = [0, words as usize - 1].map(|end| scope.read(data, end));
            expect(ends == [bits as u32; 2], "an array's data has changed")?;

            let mut items = vec![None; references as usize];
            for _ in 0..STORES_PER_PAIR.min(self.stores - first_store) {
                let bits = random.next();
                let index = upper(bits, references);
                items[index as usize] = Some([index, bits as u32]);
            }
            let array = present(scope.load(ring, 2 * pair))?;
            let item =
                |index| scope.load(array, index).map(|it| [0, 1].map(|word| scope.read(it, word)));
            expect((0..items.len()).map(item).eq(items), "an array does not hold its last items")?;
        }
        Ok(())
    }
}
