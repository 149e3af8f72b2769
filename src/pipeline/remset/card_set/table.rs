//! A set's hash table of card regions: chains of nodes, searched without a lock.

use super::CardSets;
use super::layout::Kind;
use super::memory::Pools;
use crate::heap::Region;
use crate::remset::{Tally, lock_counting};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicU64, capacity};

const FIRST_CHAINS: usize = capacity(4, 1);

/// The table doubles when its chains are this long on average.
pub(super) const MEAN_CHAIN: usize = capacity(2, 1);

/// A search without the lock gives up here, since it may be following nodes as they are relinked.
const LONGEST_SEARCH: usize = capacity(16, 2);

const NEXT: usize = 0;
const KEY: usize = 1;
const CONTAINER: usize = 2;

impl CardSets {
    /// The word that holds the container of `card_region` in the set of `target`.
    #[inline]
    pub(super) fn slot(&self, target: Region, card_region: u32, tally: &mut Tally) -> &AtomicU64 {
        let node = self.find(target, card_region, LONGEST_SEARCH);
        &self.arena.words
            [node.unwrap_or_else(|| self.add_node(target, card_region, tally)) + CONTAINER]
    }

    /// Each card region in the set of `target`, with its container's word.
    pub(super) fn slots(&self, target: Region) -> impl Iterator<Item = (u32, &AtomicU64)> {
        self.nodes(target).map(|node| (self.key(node), &self.arena.words[node + CONTAINER]))
    }

    fn nodes(&self, target: Region) -> impl Iterator<Item = usize> {
        self.chains(target).iter().flat_map(|head| self.chain(head))
    }

    #[inline]
    fn chains(&self, target: Region) -> &[AtomicU64] {
        // Pairs with the store in `grow`.
        match self.tables[target.index()].load(Acquire) {
            0 => &[],
            table => &self.arena.words[(table >> 8) as usize..][..1 << (table as u8)],
        }
    }

    #[inline]
    fn chain<'a>(&'a self, mut link: &'a AtomicU64) -> impl Iterator<Item = usize> {
        std::iter::from_fn(move || {
            // Pairs with the stores in `link`, so that a node's key is seen with the node.
            let node = link.load(Acquire) as usize;
            link = &self.arena.words[node + NEXT];
            (node != 0).then_some(node)
        })
    }

    #[inline]
    fn key(&self, node: usize) -> u32 {
        self.arena.words[node + KEY].load(Relaxed) as u32
    }

    #[inline]
    fn find(&self, target: Region, card_region: u32, most_nodes: usize) -> Option<usize> {
        let head = head(self.chains(target), card_region)?;
        self.chain(head).take(most_nodes).find(|&node| self.key(node) == card_region)
    }

    #[cold]
    fn add_node(&self, target: Region, card_region: u32, tally: &mut Tally) -> usize {
        let mut pools = lock_counting(&self.pools[target.index()], tally);
        let pools = pools.get_or_insert_default();
        let found = self.find(target, card_region, usize::MAX);
        fault!(NodeAddedTwice => let found = None);
        found.unwrap_or_else(|| {
            pools.nodes += 1;
            if pools.nodes > MEAN_CHAIN * self.chains(target).len() {
                self.grow(target, pools);
            }
            let node = pools.allocate(Kind::Node, self.layout, &self.arena);
            self.arena.words[node + KEY].store(card_region.into(), Relaxed);
            self.link(self.chains(target), node);
            node
        })
    }

    fn link(&self, chains: &[AtomicU64], node: usize) {
        let head = head(chains, self.key(node)).expect("there is a table");
        // Both pair with the load in `chain`.
        self.arena.words[node + NEXT].store(head.load(Relaxed), Release);
        head.store(node as u64, Release);
    }

    fn grow(&self, target: Region, pools: &mut Pools) {
        let len = FIRST_CHAINS.max(2 * self.chains(target).len());
        let place = pools.allocate_table(len, &self.arena);
        for node in Vec::from_iter(self.nodes(target)) {
            self.link(&self.arena.words[place..place + len], node);
        }
        // Pairs with the load in `chains`.
        self.tables[target.index()].store((place as u64) << 8 | u64::from(len.ilog2()), Release);
    }
}

/// A card region's number is its hash, as in HotSpot.
#[inline]
fn head(chains: &[AtomicU64], card_region: u32) -> Option<&AtomicU64> {
    chains.get(card_region as usize & chains.len().wrapping_sub(1))
}
