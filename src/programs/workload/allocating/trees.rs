//! Short-lived binary trees, built from the leaves up, beside a long-lived one.

use anyhow::ensure;

use super::{AnyScope, Kind, Own, expect, present, rooted};
use crate::Result;
use crate::barrier::Barrier;
use crate::collect::{self, Object, Root, Scope};
use crate::workload::{Recipe, Shape, Workload};

pub(super) const RECIPE: Recipe = Recipe {
    name: "trees",
    description: "Short-lived binary trees beside a long-lived one: allocation and evacuation",
    build,
};

/// Two children, and the number of nodes from here down.
const NODE: collect::Shape = collect::Shape::new(2, 8);

/// The levels of a short-lived tree, and of the twigs that are built without a poll.
const LEVELS: usize = 16;
const TWIG_LEVELS: usize = 6;
const TWIG_NODES: u32 = (1 << TWIG_LEVELS) - 1;

const LONG_LIVED_BYTES: u64 = 24 << 20;

fn build(shape: &Shape) -> anyhow::Result<Workload> {
    ensure!(shape.region >= 8192, "trees needs regions of at least 8 KiB");
    let sources = shape.sources.unwrap_or(LONG_LIVED_BYTES.div_ceil(shape.region));
    let bytes = sources.saturating_mul(shape.region);
    ensure!(bytes < 16 << 30, "a long-lived tree of {sources} regions fits in no heap");
    let kind = Kind::Trees { long_lived_nodes: (bytes / NODE.size()) as u32 };
    let live = bytes + shape.mutators as u64 * ((2 * NODE.size()) << LEVELS);
    let mut workload = super::build(shape, kind, live, 32_000_000)?;
    workload.shape.sources = Some(sources);
    Ok(workload)
}

/// A balanced tree of `nodes` nodes.
pub(super) fn plant(scope: &mut AnyScope<'_>, nodes: u32) -> Result<Root> {
    if nodes <= TWIG_NODES {
        scope.reserve(u64::from(nodes) * NODE.size())?;
        return Ok(scope.root((nodes > 0).then(|| twig(scope, nodes))));
    }
    let (left, right) = (plant(scope, nodes / 2)?, plant(scope, (nodes - 1) / 2)?);
    join(scope, &left, &right, nodes)?;
    Ok(left)
}

/// A balanced tree of at least one node, in reserved room.
fn twig<'s, B: Barrier>(scope: &'s Scope<'_, B>, nodes: u32) -> Object<'s> {
    let (left, right) = (child(scope, nodes / 2), child(scope, (nodes - 1) / 2));
    node(scope, nodes, [left, right])
}

#[inline(always)]
fn child<'s, B: Barrier>(scope: &'s Scope<'_, B>, nodes: u32) -> Option<Object<'s>> {
    match nodes {
        0 => None,
        1 => Some(node(scope, 1, [None; 2])),
        _ => Some(twig(scope, nodes)),
    }
}

#[inline(always)]
fn node<'s, B: Barrier>(
    scope: &'s Scope<'_, B>,
    nodes: u32,
    children: [Option<Object<'_>>; 2],
) -> Object<'s> {
    scope.try_allocate(NODE, &children, &[nodes]).expect("room was reserved")
}

/// Leaves in `left` a new node over both trees.
#[inline(always)]
fn join<B: Barrier>(scope: &mut Scope<'_, B>, left: &Root, right: &Root, nodes: u32) -> Result<()> {
    scope.reserve(NODE.size())?;
    left.set(scope, Some(node(scope, nodes, [left.get(scope), right.get(scope)])));
    right.set(scope, None);
    Ok(())
}

pub(super) struct Trees {
    /// The tree and its nodes, for the one mutator that checks it.
    long_lived: Option<(Root, u32)>,
    /// An old object that holds the last finished tree.
    holder: Root,
    /// Finished subtrees that wait for their right-hand siblings: a recursion's stack.
    unjoined: [Root; LEVELS - TWIG_LEVELS + 1],
    depth: usize,
    twigs: u64,
}

impl Trees {
    pub(super) fn new(scope: &mut AnyScope<'_>, long_lived: Option<(Root, u32)>) -> Result<Self> {
        Ok(Self {
            long_lived,
            holder: rooted(scope, collect::Shape::reference_array(1))?,
            unjoined: std::array::from_fn(|_| scope.root(None)),
            depth: 0,
            twigs: 0,
        })
    }
}

impl Own for Trees {
    /// Builds one twig, and each node that it completes.
    fn operate<B: Barrier>(&mut self, scope: &mut Scope<'_, B>, _: usize) -> Result<usize> {
        scope.reserve(u64::from(TWIG_NODES) * NODE.size())?;
        self.unjoined[self.depth].set(scope, Some(twig(scope, TWIG_NODES)));
        self.twigs += 1;
        let joins = (self.twigs.trailing_zeros() as usize).min(LEVELS - TWIG_LEVELS);
        for level in 1..=joins {
            let nodes = (1 << (TWIG_LEVELS + level)) - 1;
            join(scope, &self.unjoined[self.depth - 1], &self.unjoined[self.depth], nodes)?;
            self.depth -= 1;
        }
        if TWIG_LEVELS + joins == LEVELS {
            scope.store(present(self.holder.get(scope))?, 0, self.unjoined[0].get(scope));
        } else {
            self.depth += 1;
        }
        Ok(TWIG_NODES as usize + joins)
    }

    fn check(&self, scope: &AnyScope<'_>) -> Result<()> {
        if let Some((tree, nodes)) = &self.long_lived {
            check_tree(scope, tree.get(scope), *nodes)?;
        }
        let levels = (0..LEVELS - TWIG_LEVELS).rev().filter(|level| self.twigs >> level & 1 == 1);
        for (tree, level) in self.unjoined.iter().zip(levels) {
            check_tree(scope, tree.get(scope), (1 << (TWIG_LEVELS + level)) - 1)?;
        }
        let has_finished = self.twigs >> (LEVELS - TWIG_LEVELS) > 0;
        let last = scope.load(present(self.holder.get(scope))?, 0);
        check_tree(scope, last, if has_finished { (1 << LEVELS) - 1 } else { 0 })
    }
}

fn check_tree(scope: &AnyScope<'_>, tree: Option<Object<'_>>, nodes: u32) -> Result<()> {
    let count = tree.map_or(0, |tree| scope.read(tree, 0));
    expect(count == nodes && tree.is_some() == (nodes > 0), "a tree has the wrong nodes")?;
    let Some(tree) = tree else { return Ok(()) };
    check_tree(scope, scope.load(tree, 0), nodes / 2)?;
    check_tree(scope, scope.load(tree, 1), (nodes - 1) / 2)
}
