//! Scripts that are cut from a workload's own stores.

use anyhow::Result;

use super::rng::Rng;
use super::script::{Script, ScriptSource};
use crate::pipeline::handles::AnyPipeline;
use crate::workload::recorded::{Interval, Operation};
use crate::workload::stream::{Block, Share};
use crate::workload::{Workload, fill};

/// The stores that each mutator is offered in an epoch.
const EXCERPT: usize = 512;

/// More stores than any run takes.
const ENDLESS: u64 = 1 << 60;

pub(super) fn of(workload: &Workload) -> Result<Box<dyn ScriptSource + '_>> {
    Ok(match workload.recorded() {
        Some(playback) => Box::new(OfIntervals { samples: playback.samples()?, current: None }),
        None => Box::new(OfStreams(workload.shares(ENDLESS))),
    })
}

struct OfStreams<'a>(Vec<Share<'a>>);

/// Each epoch takes a recording's next interval, so that regions change their kinds in between.
struct OfIntervals<'a> {
    samples: &'a [Interval],
    current: Option<usize>,
}

impl ScriptSource for OfIntervals<'_> {
    fn begin_epoch(&mut self, pipeline: &AnyPipeline, rng: &mut Rng) -> Result<()> {
        let count = self.samples.len();
        let next = self.current.map_or_else(|| rng.index(count), |index| (index + 1) % count);
        let interval = &self.samples[*self.current.insert(next)];
        let mut pause = pipeline.drain()?;
        interval.set_up_regions(&mut pause);
        fill(pipeline.heap(), interval.initial.iter().copied());
        Ok(())
    }

    fn write(&mut self, script: &mut Script<'_>, rng: &mut Rng) -> Result<()> {
        let interval = &self.samples[self.current.unwrap_or_default()];
        for (mutator, part) in interval.parts.iter().enumerate() {
            let (operations, mut offered) = (&part.operations, 0);
            for operation in &operations[rng.index(operations.len().max(1))..] {
                let block = match *operation {
                    Operation::Stores(ref run) => {
                        Block::Stores(&part.writes[run.start as usize..run.end as usize])
                    }
                    Operation::Copy { from, to, .. } => Block::Copy { holder: to, from, to },
                };
                offered += excerpt(block, mutator, script, rng);
                if offered >= EXCERPT {
                    break;
                }
            }
        }
        Ok(())
    }
}

impl ScriptSource for OfStreams<'_> {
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
        Block::Copy { from, to, .. } => {
            // No workload writes to what it copies from.
            let values = from.iter().map(|slot| script.heap.load(slot)).collect();
            script.copy(mutator, from, to, values);
            script.interrupt(mutator);
            to.len()
        }
    }
}
