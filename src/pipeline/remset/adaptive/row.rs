//! One source span's cards in every target's set.

use super::Shared;
use super::blocks::{Blocks, LANES, LARGEST_CLASS, Line, array_has, lane};
use super::container::{Container, Form, INLINE_CARDS};
use super::directory::Directory;
use crate::ground::bits;
use crate::remset::{Copied, Entry, RegionSet};

#[derive(Clone, Default)]
pub(super) struct Row {
    pub(super) directory: Directory,
    pub(super) blocks: Blocks,
    /// No card in the row is past this offset, and one at it is the last of its array. It is past
    /// the span, once cards have come out of order.
    pub(super) frontier: u16,
    /// Cleared since the row last shrank. They pay for the next time.
    cleared_lines: u32,
}

impl Row {
    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.directory.cells) + size_of_val(&*self.blocks.lines)
    }

    /// Says whether the card is new. The target's container is not a block with room.
    /// `is_ascending` says that the card is not below the frontier.
    #[cold]
    pub(super) fn add_by_growing(
        &mut self,
        shared: &Shared,
        entry: Entry,
        is_ascending: bool,
    ) -> bool {
        let offset = shared.spans.offset_of(entry.card) as u16;
        let index = self.directory.find(entry.target);
        let container = self.directory.cells[index];
        let lines = &mut self.blocks.lines;
        let mut is_in_array = || match is_ascending {
            true => *lane(lines, container.place(), container.len() - 1) == offset,
            false => array_has(lines, container, offset),
        };
        match container.form() {
            Form::Vacant => {
                shared.recent.add(shared.spans.of(entry.card), entry.target);
                self.directory.add(Container::with_card(entry.target, offset), shared.regions);
            }
            Form::Inline if !container.has_inline(offset) => match container.push_inline(offset) {
                Some(longer) => self.directory.cells[index] = longer,
                None => self.outgrow(shared, index, 0, offset),
            },
            Form::Array if !is_in_array() => {
                self.outgrow(shared, index, container.class() + 1, offset);
            }
            _ => return false,
        }
        true
    }

    /// Moves a full container, and one more card, to a block of `class`.
    fn outgrow(&mut self, shared: &Shared, index: usize, class: usize, offset: u16) {
        let place = self.allocate(shared, class);
        let old = self.directory.cells[index];
        fault!(GrowthDropsCard => let offset = 0);
        let (lines, target) = (&mut self.blocks.lines, old.target());
        self.directory.cells[index] = match place {
            None => Container::whole(target),
            Some(place) if class == shared.bitmap_class => {
                let mut bitmap = [Line::NO_BITS; 1 << LARGEST_CLASS];
                let mut set = |offset: u16| {
                    *lane(&mut bitmap, 0, usize::from(offset / 16)) |= 1 << (offset % 16)
                };
                for_each_listed(lines, old, &mut set);
                set(offset);
                lines[place..][..1 << class].copy_from_slice(&bitmap[..1 << class]);
                Container::bitmap(target, place)
            }
            Some(place) if old.has_block() => {
                (lines[place], lines[place + 1]) = (lines[old.place()], Line::NO_CARDS);
                lines[place + 1].0[0] = offset;
                Container::array(target, class, place, LANES + 1)
            }
            Some(place) => {
                lines[place] = Line::NO_CARDS;
                for (lane, card) in
                    lines[place].0.iter_mut().zip(old.inline_cards().chain([offset]))
                {
                    *lane = card;
                }
                Container::array(target, class, place, INLINE_CARDS + 1)
            }
        };
        self.free(shared, old);
    }

    /// Gives nothing if that would take more memory than the budget allows.
    #[inline]
    fn allocate(&mut self, shared: &Shared, class: usize) -> Option<usize> {
        self.blocks.allocate(class).or_else(|| {
            shared.is_within_budget().then_some(())?;
            // Room in proportion to what is moved and walked keeps each block's share constant.
            let cells = self.directory.cells.len();
            let spare = |live: usize| (live / 2).max(cells / 16) + (1 << class);
            self.blocks.compact(&mut self.directory.cells, shared.bitmap_class, spare);
            self.blocks.allocate(class)
        })
    }

    #[inline]
    fn free(&mut self, shared: &Shared, container: Container) {
        if container.has_block() {
            self.blocks.free(container.place(), container.class().min(shared.bitmap_class));
        }
    }

    /// The containers of `targets`, by looking each up or by a walk, whichever is shorter.
    fn for_each_container(&self, targets: &RegionSet, visit: impl FnMut(Container)) {
        let cells = &self.directory.cells;
        if 2 * targets.iter().len() < cells.len() {
            let found = targets.iter().map(|target| cells[self.directory.find(target)]);
            found.filter(|it| !it.is_vacant()).for_each(visit);
        } else {
            let containers = cells.iter().copied().filter(|it| !it.is_vacant());
            containers.filter(|it| targets.contains(it.target())).for_each(visit);
        }
    }

    pub(super) fn read(
        &self,
        shared: &Shared,
        span: u32,
        targets: &RegionSet,
        copied: &mut Copied,
    ) {
        let (spans, lines) = (shared.spans, &self.blocks.lines);
        self.for_each_container(targets, |container| {
            let mut copy =
                |offset, word| copied.push(container.target(), spans.card(span, offset), word);
            match container.form() {
                Form::Bitmap => {
                    let block = &lines[container.place()..][..1 << shared.bitmap_class];
                    let words = block.iter().flat_map(|line| line.0.as_chunks::<4>().0);
                    for (offset, word) in (0..).step_by(64).zip(words) {
                        copy(
                            offset,
                            word.iter().rfold(0, |word, &lane| word << 16 | u64::from(lane)),
                        );
                    }
                }
                Form::Whole => bits::words(0..spans.cards() as usize)
                    .for_each(|(index, word)| copy(index as u32 * 64, word)),
                _ => for_each_listed(lines, container, |offset| copy(offset.into(), 1)),
            }
        });
    }

    /// Keeps the memory for the regions' next sets, unless the sets are past their budget.
    pub(super) fn clear(&mut self, shared: &Shared, targets: &RegionSet) {
        let mut cleared = Vec::new();
        self.for_each_container(targets, |container| cleared.push(container));
        for container in cleared {
            self.directory.remove(container.target());
            self.free(shared, container);
            self.cleared_lines =
                self.cleared_lines.saturating_add(container.lines(shared.bitmap_class) as u32);
        }
        let must_shrink = !shared.is_within_budget();
        if self.directory.containers == 0 && must_shrink {
            *self = Self::default();
        } else if self.directory.containers == 0 {
            self.blocks.reset();
            self.frontier = 0;
        } else if must_shrink && self.cleared_lines as usize > self.blocks.lines.len() / 4 {
            self.blocks.compact(&mut self.directory.cells, shared.bitmap_class, |_| 0);
            self.cleared_lines = 0;
        }
    }
}

/// Visits the cards of an inline container or an array.
#[inline]
fn for_each_listed(lines: &[Line], container: Container, visit: impl FnMut(u16)) {
    if container.has_block() {
        lines[container.place()..]
            .iter()
            .flat_map(|line| &line.0)
            .take(container.len())
            .copied()
            .for_each(visit);
    } else {
        container.inline_cards().for_each(visit);
    }
}
