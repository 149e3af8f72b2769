//! What parked mutators have not handed on. No limit of the backlog counts it, so it is kept to
//! about two buffers, however many mutators there are.

use rustc_hash::FxHashMap;

use super::Work;

/// One mutator's partial buffers, and its marks that the backlog has not heard of.
#[derive(Default)]
pub(crate) struct Partial {
    pub(crate) work: Work,
    pub(crate) marks: usize,
}

impl Partial {
    fn len(&self) -> usize {
        self.work.len() + self.marks
    }
}

#[derive(Default)]
pub(super) struct Shelf {
    by_owner: FxHashMap<u64, Partial>,
    len: usize,
}

impl Shelf {
    /// Keeps `partial`, and gives up what the others have left once that fills a buffer of `size`.
    /// A mutator that parks often thus keeps its own buffer, whoever sleeps beside it.
    pub(super) fn put(&mut self, owner: u64, partial: Partial, size: usize) -> Option<Partial> {
        let others = (self.len >= size).then(|| self.take_all());
        self.len += partial.len();
        self.by_owner.insert(owner, partial);
        others
    }

    pub(super) fn take(&mut self, owner: u64) -> Option<Partial> {
        self.by_owner.remove(&owner).inspect(|partial| self.len -= partial.len())
    }

    pub(super) fn take_all(&mut self) -> Partial {
        let mut all = Partial::default();
        for (_, partial) in self.by_owner.drain() {
            all.work.extend(&partial.work);
            all.marks += partial.marks;
        }
        self.len = 0;
        all
    }
}
