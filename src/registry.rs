//! The barriers and strategies that the command knows by name.

use anyhow::{Result, anyhow};

use crate::barrier::{self, Barrier, Visitor};
use crate::measure::BarrierEntry;
use crate::remset::{self, Strategy};
use crate::stress::StressedBarrier;

/// The barriers and remembered-set strategies that a command or a conformance check works with.
///
/// Adding one under a name that is taken replaces the earlier one.
#[derive(Clone)]
pub struct Registry {
    pub(crate) barriers: Vec<BarrierEntry>,
    /// The same barriers, as `stress` runs them.
    pub(crate) stressed: Vec<StressedBarrier>,
    pub(crate) remsets: Vec<Strategy>,
}

impl Registry {
    /// No barriers and no strategies.
    pub fn empty() -> Self {
        Self { barriers: Vec::new(), stressed: Vec::new(), remsets: Vec::new() }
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
        self.stressed.retain(|other| other.name != B::NAME);
        self.stressed.push(StressedBarrier::of::<B>());
    }
}

/// The item called `name` in any letter case, or an error that lists the valid names.
pub(crate) fn find<T: Copy>(
    what: &str,
    name: &str,
    items: &[T],
    name_of: impl Fn(&T) -> &'static str,
) -> Result<T> {
    let found = items.iter().find(|item| name_of(item).eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| {
        let valid: Vec<_> = items.iter().map(name_of).collect();
        anyhow!("unknown {what} {name:?}; choose from {}", valid.join(", "))
    })
}
