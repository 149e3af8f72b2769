//! A stack of work that is prefetched some way ahead of its use.

/// Items in flight: enough to cover a miss to memory.
const AHEAD: usize = 64;

/// Depth first, but for a short queue in which each item waits for its prefetch.
pub(super) struct Worklist {
    pub(super) stack: Vec<u32>,
    queue: [u32; AHEAD],
    entered: usize,
    left: usize,
}

impl Default for Worklist {
    fn default() -> Self {
        Self { stack: Vec::new(), queue: [0; AHEAD], entered: 0, left: 0 }
    }
}

impl Worklist {
    #[inline(always)]
    pub(super) fn push(&mut self, item: usize) {
        self.stack.push(item as u32);
    }

    /// The next item. Each goes through `prefetch` some calls before it is returned.
    #[inline(always)]
    pub(super) fn pop(&mut self, prefetch: impl Fn(usize)) -> Option<usize> {
        while self.entered - self.left < AHEAD
            && let Some(item) = self.stack.pop()
        {
            prefetch(item as usize);
            self.queue[self.entered % AHEAD] = item;
            self.entered += 1;
        }
        (self.left < self.entered).then(|| {
            self.left += 1;
            self.queue[(self.left - 1) % AHEAD] as usize
        })
    }

    /// Empties the list.
    pub(super) fn take_all(&mut self) -> Vec<u32> {
        let mut items = std::mem::take(&mut self.stack);
        items.extend((self.left..self.entered).map(|position| self.queue[position % AHEAD]));
        self.left = self.entered;
        items
    }
}
