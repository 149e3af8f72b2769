//! Scripts that are cut from a workload's own stores.

use anyhow::Result;

use super::rng::Rng;
use super::script::{Script, ScriptSource};
use crate::workload::Workload;
use crate::workload::stream::{Block, Share};

/// The stores that each mutator is offered in an epoch.
const EXCERPT: usize = 512;

/// More stores than any run takes.
const ENDLESS: u64 = 1 << 60;

pub(super) struct Excerpts<'a>(Vec<Share<'a>>);

impl<'a> Excerpts<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        Self(workload.shares(ENDLESS))
    }
}

impl ScriptSource for Excerpts<'_> {
    fn write(&mut self, script: &mut Script<'_>, rng: &mut Rng) -> Result<()> {
        for (mutator, share) in self.0.iter_mut().enumerate() {
            let mut offered = 0;
            while offered < EXCERPT
                && let Some(block) = share.next_block()
            {
                offered += excerpt(block, mutator, script, rng);
            }
        }
        Ok(())
    }
}

/// Adds part of `block`, without the stores that could repair a loss. Returns that part's length.
fn excerpt(block: Block<'_>, mutator: usize, script: &mut Script<'_>, rng: &mut Rng) -> usize {
    match block {
        Block::Stores(writes) => {
            let len = writes.len().min(EXCERPT);
            for write in &writes[rng.index(writes.len() - len + 1)..][..len] {
                if !script.would_repeat(write.slot, write.value) {
                    script.write(mutator, write.slot, write.value);
                    script.interrupt(mutator);
                }
            }
            len
        }
        Block::Copy { from, to } => {
            // No workload writes to what it copies from.
            let values = from.iter().map(|slot| script.heap.load(slot)).collect();
            script.copy(mutator, from, to, values);
            script.interrupt(mutator);
            to.len()
        }
    }
}
