//! A workload that allocates: each mutator keeps its latest items in an array.

use cardmark::barrier::Barrier;
use cardmark::collect::{Root, Scope, Shape};
use cardmark::workload::{AllocatingWorkload, Program, Settings};
use cardmark::{Error, Result};

const ITEMS: usize = 1 << 12;
const ITEM: Shape = Shape::new(0, 64);

pub struct Window {
    items: Root,
    made: usize,
}

impl AllocatingWorkload for Window {
    const NAME: &'static str = "window";
    const DESCRIPTION: &'static str = "Each mutator keeps its latest 4,096 items";

    fn live_bytes(settings: &Settings) -> u64 {
        (settings.mutators * ITEMS) as u64 * ITEM.size()
    }

    fn start<B: Barrier>(
        scope: &mut Scope<'_, B>,
        _: &Settings,
        _: usize,
    ) -> Result<Box<dyn Program<B>>> {
        let (items, scope) = scope.allocate(Shape::reference_array(ITEMS))?;
        Ok(Box::new(Self { items: scope.root(Some(items)), made: 0 }))
    }
}

impl<B: Barrier> Program<B> for Window {
    fn operate(&mut self, scope: &mut Scope<'_, B>, stores: usize) -> Result<usize> {
        for number in self.made..self.made + stores {
            let (item, scope) = scope.allocate(ITEM)?;
            scope.write(item, 0, number as u32);
            scope.store(self.items.get(scope).ok_or_else(lost)?, number % ITEMS, Some(item));
        }
        self.made += stores;
        Ok(stores)
    }

    fn check(&self, scope: &Scope<'_, B>) -> Result<()> {
        let items = self.items.get(scope).ok_or_else(lost)?;
        let is_there = |number: usize| {
            scope.load(items, number % ITEMS).is_some_and(|it| scope.read(it, 0) == number as u32)
        };
        (self.made.saturating_sub(ITEMS)..self.made).all(is_there).then_some(()).ok_or_else(lost)
    }
}

fn lost() -> Error {
    Error::Corrupt("an item of the window is lost".to_owned())
}
