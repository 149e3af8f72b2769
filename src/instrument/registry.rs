//! The barriers, strategies and workloads that the command knows by name.

use std::marker::PhantomData;

use anyhow::{Result, anyhow};

use crate::barrier::{self, AnyBarrier, Barrier, Design, Visitor};
use crate::instrument::measure::BarrierEntry;
use crate::remset::{self, Strategy};
use crate::workload::{self, AllocatingWorkload, Recipe, StreamWorkload, WorkloadEntry, outside};

/// The barriers, remembered-set strategies and workloads that a command or a conformance check works with.
///
/// Adding one under a name that is taken replaces the earlier one.
#[derive(Clone)]
pub struct Registry {
    pub(crate) barriers: Vec<BarrierEntry>,
    pub(crate) remsets: Vec<Strategy>,
    pub(crate) workloads: Vec<WorkloadEntry>,
}

impl Registry {
    /// No barriers and no strategies. The workloads of this crate are always there.
    pub fn empty() -> Self {
        let workloads = workload::every().into_iter().map(WorkloadEntry::new).collect();
        Self { barriers: Vec::new(), remsets: Vec::new(), workloads }
    }

    /// Every barrier and strategy of this crate.
    pub fn builtin() -> Self {
        let mut registry = Self { remsets: remset::ALL.to_vec(), ..Self::empty() };
        barrier::visit_all(&mut registry);
        registry
    }

    /// Adds a barrier.
    #[must_use]
    pub fn with_barrier<B: Barrier>(mut self) -> Self {
        self.visit::<B>();
        self
    }

    /// Adds a strategy.
    #[must_use]
    pub fn with_remset(mut self, strategy: Strategy) -> Self {
        self.remsets.retain(|other| other.name() != strategy.name());
        self.remsets.push(strategy);
        self
    }

    /// Adds a stream of stores.
    #[must_use]
    pub fn with_stream<W: StreamWorkload>(mut self) -> Self {
        self.add_workload(outside::stream_recipe::<W>());
        self
    }

    /// Adds a workload that allocates, compiled around each barrier of this crate.
    #[must_use]
    pub fn with_allocating<W: AllocatingWorkload>(mut self) -> Self {
        let entry = self.allocating_entry::<W>();
        barrier::visit_all(&mut Compiler::<W>(entry, PhantomData));
        self
    }

    /// Compiles an allocating workload around one more barrier, and adds either if it is missing.
    /// Its stores are then inlined, as they could not be if the two first met at run time.
    #[must_use]
    pub fn with_allocating_behind<W: AllocatingWorkload, B: Barrier>(mut self) -> Self {
        if self.barriers.iter().all(|barrier| barrier.name != B::NAME) {
            self.visit::<B>();
        }
        Compiler::<W>(self.allocating_entry::<W>(), PhantomData).visit::<B>();
        self
    }

    /// The entry of `W`, with the barriers that it is compiled around already.
    fn allocating_entry<W: AllocatingWorkload>(&mut self) -> &mut WorkloadEntry {
        match self.workloads.iter().position(|entry| entry.compiled.is_of::<W>()) {
            Some(index) => &mut self.workloads[index],
            None => {
                let entry = self.add_workload(workload::allocating::allocating_recipe::<W>());
                entry.compiled.add::<W, AnyBarrier>();
                entry
            }
        }
    }

    fn add_workload(&mut self, recipe: Recipe) -> &mut WorkloadEntry {
        self.workloads.retain(|other| other.recipe.name != recipe.name);
        self.workloads.push(WorkloadEntry::new(recipe));
        self.workloads.last_mut().expect("it has just been added")
    }

    /// The barriers that keep sets.
    pub(crate) fn remembering(&self) -> Vec<Design> {
        self.barriers.iter().map(|it| it.design).filter(|it| it.properties.remembers).collect()
    }

    pub(crate) fn workload(&self, name: &str) -> Result<WorkloadEntry> {
        find("workload", name, &self.workloads, |entry| entry.recipe.name)
    }

    pub(crate) fn barrier(&self, name: &str) -> Result<BarrierEntry> {
        find("barrier", name, &self.barriers, |barrier| barrier.name)
    }

    pub(crate) fn remset(&self, name: &str) -> Result<Strategy> {
        find("remset", name, &self.remsets, Strategy::name)
    }
}

impl Visitor for Registry {
    fn visit<B: Barrier>(&mut self) {
        self.barriers.retain(|other| other.name != B::NAME);
        self.barriers.push(BarrierEntry::of::<B>());
    }
}

struct Compiler<'a, W>(&'a mut WorkloadEntry, PhantomData<W>);

impl<W: AllocatingWorkload> Visitor for Compiler<'_, W> {
    fn visit<B: Barrier>(&mut self) {
        self.0.compiled.add::<W, B>();
    }
}

/// The item called `name` in any letter case, or an error that lists the valid names.
pub(crate) fn find<T: Clone>(
    what: &str,
    name: &str,
    items: &[T],
    name_of: impl Fn(&T) -> &'static str,
) -> Result<T> {
    let found = items.iter().find(|item| name_of(item).eq_ignore_ascii_case(name.trim()));
    found.cloned().ok_or_else(|| {
        let valid: Vec<_> = items.iter().map(name_of).collect();
        anyhow!("unknown {what} {name:?}; choose from {}", valid.join(", "))
    })
}

#[test]
fn a_registry_may_cross_a_catch_unwind() {
    let registry = Registry::empty();
    assert_eq!(std::panic::catch_unwind(|| registry.barriers.len()).unwrap(), 0);
    std::panic::catch_unwind(move || drop(registry)).unwrap();
}
