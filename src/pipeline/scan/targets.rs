//! Dropping the repeats among a card's targets.

/// The distinct targets of the card being scanned, numbered from 1.
#[derive(Default)]
pub(crate) struct Targets {
    /// For each target, the last scan that met it.
    stamps: Vec<u64>,
    scan: u64,
    distinct: Vec<u32>,
    count: usize,
    /// A target of a recent card, which the next is likely to have too.
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(cardmark_loom)))]
    pub(super) guess: u32,
}

impl Targets {
    pub(super) fn fit(&mut self, regions: usize) {
        if self.stamps.len() != regions + 1 {
            self.stamps = vec![0; regions + 1];
            self.distinct = vec![0; regions + 1];
        }
    }

    #[inline(always)]
    pub(super) fn start_card(&mut self) {
        self.scan += 1;
        self.count = 0;
    }

    /// Has no branch on whether a target is new, which could not be predicted.
    #[inline(always)]
    pub(super) fn extend(&mut self, targets: impl Iterator<Item = u32>) {
        let (stamps, distinct) = (&mut self.stamps[..], &mut self.distinct[..]);
        let (scan, mut count) = (self.scan, self.count);
        for target in targets {
            distinct[count] = target;
            count += usize::from(std::mem::replace(&mut stamps[target as usize], scan) != scan);
        }
        self.count = count;
    }

    #[inline(always)]
    pub(super) fn of_card(&self) -> &[u32] {
        &self.distinct[..self.count]
    }
}
