//! One store through each barrier, as a function of its own, for `scripts/fast-paths` to read.

use std::hint::black_box;

use cardmark::Running;
use cardmark::barrier::{self, Barrier, Visitor};
use cardmark::heap::{Ref, Slot, Slots};

#[inline(never)]
fn one_store<B: Barrier>(m: &mut Running<'_, B>, slot: Slot, value: Ref, holder: Slots) {
    m.store_in(holder, slot, value);
}

struct Keep;

impl Visitor for Keep {
    fn visit<B: Barrier>(&mut self) {
        black_box(one_store::<B> as fn(&mut Running<'_, B>, Slot, Ref, Slots));
    }
}

fn main() {
    barrier::visit_all(&mut Keep);
}
