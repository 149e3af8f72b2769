//! The pages that a heap's slots lie in, and whether they should be huge ones.

use rustc_hash::FxHashSet;

use crate::heap::{Slot, Slots, WORD};
use crate::sync::{huge_page_size, page_size};

/// Huge pages may take this much however empty they are, and beyond that up to 32 times what small
/// ones would. They never waste more than the ceiling.
const FOR_FREE: u64 = 64 << 20;
const MOST_INFLATION: u64 = 32;
const MOST_WASTE: u64 = 256 << 20;

/// How many pages of each size hold a slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pages {
    pub small: u64,
    pub huge: u64,
}

impl Pages {
    pub(super) fn of(for_each_slots: impl FnOnce(&mut dyn FnMut(Slots))) -> Self {
        let mut small = FxHashSet::default();
        for_each_slots(&mut |slots| {
            small.extend(in_each(slots).map(|slot| u64::from(slot.0) * WORD / page_size() as u64));
        });
        let huge: FxHashSet<_> =
            small.iter().map(|it| it * page_size() as u64 / huge_page_size() as u64).collect();
        Self { small: small.len() as u64, huge: huge.len() as u64 }
    }

    /// A VM's heap has huge pages, and so does ours unless they would be nearly empty.
    pub fn should_be_huge(self) -> bool {
        let (small, huge) = (self.small * page_size() as u64, self.huge * huge_page_size() as u64);
        huge <= FOR_FREE.max(small * MOST_INFLATION).min(small + MOST_WASTE)
    }

    /// The memory that they take.
    pub fn bytes(self) -> u64 {
        if self.should_be_huge() {
            self.huge * huge_page_size() as u64
        } else {
            self.small * page_size() as u64
        }
    }
}

/// A slot in each page that `slots` touch.
pub(super) fn in_each(slots: Slots) -> impl Iterator<Item = Slot> {
    slots.iter().step_by(page_size() / WORD as usize).chain(slots.iter().next_back())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_pages_never_waste_more_than_the_ceiling() {
        for small in [8_000, 125_000, 135_000, 1_000_000, 4_000_000, 4_096_000] {
            let bytes = Pages { small, huge: 8_000 }.bytes();
            assert!(bytes <= small * page_size() as u64 + MOST_WASTE, "{small} pages take {bytes}");
        }
        let full = (huge_page_size() / page_size()) as u64;
        assert!(Pages { small: 8_000 * full, huge: 8_000 }.should_be_huge());
    }
}
