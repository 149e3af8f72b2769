//! A mutator's duties to the rest of the pipeline: the slow side of a poll, and parking.

use crate::Result;
use crate::heap::CardTable;
use crate::queue::CardBuffer;
use crate::refine::{Refiner, Refinery, Role, Step};
use crate::safepoint::HandshakeSlot;

pub(super) const HOLDS_A_PAUSE: &str = "a mutator cannot resume while its thread holds a pause";

pub(super) struct Attendance {
    seat: HandshakeSlot,
    last_answer: u64,
    /// The card table to mark until the next answer.
    table: usize,
    refiner: Refiner,
}

impl Attendance {
    pub(super) fn new(refinery: &Refinery) -> Self {
        let seat = refinery.safepoint.register();
        Self { seat, last_answer: 0, table: 0, refiner: Refiner::new(Role::Mutator) }
    }

    pub(super) fn leave(&self, refinery: &Refinery) {
        refinery.safepoint.unregister(&self.seat);
    }

    #[inline(always)]
    pub(super) fn last_answer(&self) -> u64 {
        self.last_answer
    }

    #[inline(always)]
    pub(super) fn table<'a>(&self, refinery: &'a Refinery) -> &'a CardTable {
        refinery.marks.table(self.table)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn poll(&mut self, refinery: &Refinery, buffer: &mut CardBuffer) {
        self.answer(refinery, buffer);
        if buffer.has_marks_to_publish() {
            buffer.publish_marks();
        }
        if buffer.take_owed_assist() {
            self.assist(refinery, buffer);
        }
    }

    /// Stands in for the polls of mutators that exit, or end their scopes, before they make one.
    pub(super) fn assist_if_wanted(&mut self, refinery: &Refinery, buffer: &mut CardBuffer) {
        if refinery.backlog.take_call_for_help() {
            self.assist(refinery, buffer);
        }
    }

    /// Refines until the backlog no longer overflows.
    fn assist(&mut self, refinery: &Refinery, buffer: &mut CardBuffer) {
        while refinery.backlog.is_overflowing() {
            fault!(PauseIgnoresAssist => self.park(refinery, buffer));
            let step = self.refiner.step(refinery);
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

    fn answer(&mut self, refinery: &Refinery, buffer: &mut CardBuffer) {
        let (answer, must_park) = refinery.safepoint.answer(&self.seat);
        self.note_answer(answer, refinery, buffer);
        if must_park {
            self.park(refinery, buffer);
            self.resume(refinery, buffer);
        }
    }

    pub(super) fn park(&mut self, refinery: &Refinery, buffer: &mut CardBuffer) {
        buffer.shelve();
        refinery.safepoint.park(&self.seat);
    }

    pub(super) fn unpark(&mut self, refinery: &Refinery, buffer: &mut CardBuffer) -> Result<()> {
        let answer = refinery.safepoint.unpark(&self.seat)?;
        buffer.unshelve();
        self.note_answer(answer, refinery, buffer);
        Ok(())
    }

    /// Unparks in the middle of a scope. That scope may go on even after an error, so the mutator
    /// is running either way.
    pub(super) fn try_resume(
        &mut self,
        refinery: &Refinery,
        buffer: &mut CardBuffer,
    ) -> Result<()> {
        self.unpark(refinery, buffer).inspect_err(|_| {
            let answer = refinery.safepoint.unpark_in_own_pause(&self.seat);
            buffer.unshelve();
            self.note_answer(answer, refinery, buffer);
        })
    }

    fn resume(&mut self, refinery: &Refinery, buffer: &mut CardBuffer) {
        self.try_resume(refinery, buffer).expect(HOLDS_A_PAUSE);
    }

    /// An answer covers any swap before its ticket, so the table is chosen again after each.
    fn note_answer(&mut self, answer: u64, refinery: &Refinery, buffer: &mut CardBuffer) {
        self.last_answer = answer;
        fault!(KeepsOldTable => return);
        let table = refinery.marks.active_table();
        if std::mem::replace(&mut self.table, table) != table {
            buffer.write_off_marks();
        }
    }
}
