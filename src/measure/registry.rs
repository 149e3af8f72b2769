//! The barriers and strategies that the command knows by name.

use anyhow::{Result, anyhow};

use super::plan::Trial;
use super::replay::{self, Replay, Replayed};
use super::round::{self, Pass, Round};
use crate::barrier::{self, Barrier, Protocol, Visitor};
use crate::remset::{self, Strategy};
use crate::stress::collections::{self, Collecting};
use crate::stress::stage;

/// The barriers and remembered-set strategies that a command or a conformance check works with.
///
/// Adding one under a name that is taken replaces the earlier one.
#[derive(Clone)]
pub struct Registry {
    pub(crate) barriers: Vec<Entrant>,
    pub(crate) remsets: Vec<Strategy>,
}

/// A barrier with its type erased, and the instrument compiled for it.
#[derive(Clone, Copy)]
pub(crate) struct Entrant {
    pub name: &'static str,
    pub description: &'static str,
    pub protocol: Protocol,
    pub round: fn(&Trial, Pass) -> Result<Round>,
    pub replay: fn(&Replay<'_>) -> Result<Replayed>,
    pub stress: stage::Open,
    pub stress_collector: fn(Collecting<'_>) -> Result<()>,
}

impl Registry {
    /// No barriers and no strategies.
    pub fn empty() -> Self {
        Self { barriers: Vec::new(), remsets: Vec::new() }
    }

    /// Every barrier and strategy of this crate.
    pub fn builtin() -> Self {
        let mut registry = Self { barriers: Vec::new(), remsets: remset::ALL.to_vec() };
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

    pub(crate) fn barrier(&self, name: &str) -> Result<Entrant> {
        find("barrier", name, &self.barriers, |barrier| barrier.name)
    }

    pub(crate) fn remset(&self, name: &str) -> Result<Strategy> {
        find("remset", name, &self.remsets, Strategy::name)
    }
}

impl Visitor for Registry {
    fn visit<B: Barrier>(&mut self) {
        self.barriers.retain(|other| other.name != B::NAME);
        self.barriers.push(Entrant {
            name: B::NAME,
            description: B::DESCRIPTION,
            protocol: B::PROTOCOL,
            round: round::run::<B>,
            replay: replay::run::<B>,
            stress: stage::open::<B>,
            stress_collector: collections::play::<B>,
        });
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
