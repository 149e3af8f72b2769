//! A mutator's duties to the rest of the pipeline: the slow side of a poll, and parking.

use crate::Result;
use crate::barrier::{Design, LocalBuffer};
use crate::ground::safepoint::HandshakeSlot;
use crate::pipeline::refine::{Refiner, Refinery, Step};
use crate::protocol::{Resumed, Role, Schedule};
use crate::sync::Ordering::Relaxed;

pub(super) const HOLDS_A_PAUSE: &str = "a mutator cannot resume while its thread holds a pause";

pub(super) struct MutatorState {
    slot: HandshakeSlot,
    last_answer: u64,
    pub(super) design: Design,
    refiner: Refiner,
}

impl MutatorState {
    pub(super) fn new(refinery: &Refinery, design: Design) -> Self {
        let slot = refinery.safepoint.register();
        Self { slot, last_answer: 0, design, refiner: Refiner::new(Role::Mutator) }
    }

    #[inline(always)]
    pub(super) fn last_answer(&self) -> u64 {
        self.last_answer
    }

    #[cold]
    #[inline(never)]
    pub(super) fn poll(&mut self, refinery: &Refinery, buffer: &mut LocalBuffer) {
        self.answer(refinery, buffer);
        if buffer.has_marks_to_publish() {
            buffer.publish_marks();
        }
        if buffer.take_owed_assist() {
            self.assist(refinery, buffer);
        }
    }

    /// Stands in for the polls of mutators that exit, or end their scopes, before they make one.
    pub(super) fn assist_if_wanted(&mut self, refinery: &Refinery, buffer: &mut LocalBuffer) {
        if refinery.backlog.take_call_for_help() {
            self.assist(refinery, buffer);
        }
    }

    /// Refines until the backlog no longer overflows.
    fn assist(&mut self, refinery: &Refinery, buffer: &mut LocalBuffer) {
        while refinery.backlog.is_overflowing() {
            fault!(PauseIgnoresAssist => self.park(refinery, buffer));
            let has_answered = || refinery.safepoint.signal().load(Relaxed) == self.last_answer;
            let step = self
                .refiner
                .step(refinery, &|| has_answered() && refinery.backlog.is_overflowing());
            fault!(PauseIgnoresAssist => self.resume(refinery, buffer));
            match step {
                Step::Worked => self.answer(refinery, buffer),
                Step::Blocked(ticket) => {
                    self.park(refinery, buffer);
                    refinery.wait_for(ticket);
                    self.resume(refinery, buffer);
                }
                Step::Idle => return,
            }
        }
    }

    fn answer(&mut self, refinery: &Refinery, buffer: &mut LocalBuffer) {
        let (answer, must_park) = refinery.safepoint.answer(&self.slot);
        self.note_answer(answer, refinery, buffer);
        if must_park {
            self.park(refinery, buffer);
            self.resume(refinery, buffer);
        }
    }

    pub(super) fn park(&mut self, refinery: &Refinery, buffer: &mut LocalBuffer) {
        Self::flush(refinery, buffer);
        buffer.park();
        refinery.safepoint.park(&self.slot);
    }

    fn flush(refinery: &Refinery, buffer: &mut LocalBuffer) {
        fault!(ParksUnflushed => return);
        let side = buffer.side();
        // A panic must not keep the mutator from parking, or pauses would wait for it for ever.
        let marks = refinery.contain_panic(|| refinery.protocol.flush(&mut buffer.local, side));
        if refinery.schedule == Schedule::Swapped {
            buffer.count(marks.unwrap_or(0));
        }
    }

    pub(super) fn unpark(&mut self, refinery: &Refinery, buffer: &mut LocalBuffer) -> Result<()> {
        let answer = refinery.safepoint.unpark(&self.slot)?;
        self.start_running(answer, refinery, buffer);
        Ok(())
    }

    fn start_running(&mut self, answer: u64, refinery: &Refinery, buffer: &mut LocalBuffer) {
        buffer.unpark();
        self.note_answer(answer, refinery, buffer);
        let resumed = Resumed { is_watched: refinery.is_watched() };
        refinery.contain_panic(|| refinery.protocol.resume(&mut buffer.local, resumed));
    }

    /// Unparks in the middle of a scope. That scope may go on even after an error, so the mutator
    /// is running either way.
    pub(super) fn try_resume(
        &mut self,
        refinery: &Refinery,
        buffer: &mut LocalBuffer,
    ) -> Result<()> {
        self.unpark(refinery, buffer).inspect_err(|_| {
            let answer = refinery.safepoint.unpark_in_own_pause(&self.slot);
            self.start_running(answer, refinery, buffer);
        })
    }

    fn resume(&mut self, refinery: &Refinery, buffer: &mut LocalBuffer) {
        self.try_resume(refinery, buffer).expect(HOLDS_A_PAUSE);
    }

    /// An answer covers any swap before its ticket, so the side is chosen again after each.
    fn note_answer(&mut self, answer: u64, refinery: &Refinery, buffer: &mut LocalBuffer) {
        self.last_answer = answer;
        fault!(KeepsOldTable => return);
        if refinery.schedule == Schedule::Swapped {
            buffer.move_to(refinery.sides.active());
        }
    }
}
