//! The loop around an allocating workload's program.

use std::panic::{self, AssertUnwindSafe};
use std::thread;

use super::conduct::{Accompaniment, Conduct, Thinking};
use super::pace::Turn;
use crate::barrier::AnyBarrier;
use crate::collect::Mutator;
use crate::workload::allocating::{AnyScope, Program};
use crate::workload::stream::OPERATION;
use crate::{Error, Result};

/// A mutator and its program.
pub(in crate::instrument::measure) struct Actor {
    pub program: Box<dyn Program<AnyBarrier>>,
    pub mutator: Mutator<AnyBarrier>,
}

impl Actor {
    /// Makes at least `stores` stores, since it finishes its last operation. Returns how many.
    pub fn act(&mut self, stores: u64, Conduct { pace, work }: &mut Conduct) -> Result<u64> {
        let (mut thinking, mut total) = (Thinking::new(*work), 0);
        contain(&mut self.mutator, &mut |scope| {
            while total < stores {
                // It waits without holding a collection up.
                match pace.turn() {
                    Turn::Sleep(time) => scope.blocking(|| thread::sleep(time)),
                    Turn::Poll => scope.poll(),
                    Turn::Go => {
                        let wanted = (stores - total).min(OPERATION as u64) as usize;
                        let made = self.program.operate(scope, wanted)?;
                        if made == 0 {
                            return Err(Error::Invalid(
                                "the workload's program made no store".into(),
                            ));
                        }
                        thinking.after(made);
                        scope.poll();
                        pace.finish(made);
                        total += made as u64;
                    }
                }
            }
            Ok(())
        })?;
        Ok(total)
    }

    /// Checks the program's own data.
    pub fn check(&mut self) -> Result<()> {
        contain(&mut self.mutator, &mut |scope| self.program.check(scope))
    }
}

/// A program that follows a dangling reference can fail a bounds check.
fn contain(
    mutator: &mut Mutator<AnyBarrier>,
    work: &mut dyn FnMut(&mut AnyScope<'_>) -> Result<()>,
) -> Result<()> {
    mutator.enter(|scope| {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(scope)));
        outcome.unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map_or("", String::as_str);
            Err(Error::Corrupt(format!("a mutator panicked: {cause}")))
        })
    })
}
