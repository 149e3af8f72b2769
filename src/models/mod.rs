//! loom models of the pipeline, for this crate's barriers and remembered sets or for your own.
//!
//! This module exists only under `cfg(cardmark_loom)`, where [`sync`](crate::sync) is loom's.
//! `docs/correctness.md` says what they cover.
//!
//! ```
//! for model in cardmark::models::for_barrier::<cardmark::barrier::G1>() {
//!     model.check();
//! }
//! ```

mod collections;
mod contract;
mod copies;
mod handshakes;
mod notes;
mod outside;
mod pauses;
mod root_scans;
mod scene;
mod sets;
mod side_tables;
mod stores;
mod workers;
mod young_set;

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

pub use scene::{Scene, options};

use crate::barrier::Barrier;
use crate::remset::Strategy;

/// Branch points in one execution. loom fails a model that needs more, so this hides nothing.
const MAX_BRANCHES: usize = 10_000;

/// What was wrong at the end of one execution, if anything.
pub type Verdict = Result<(), String>;

/// The models of barrier `B`, which must remember something.
pub fn for_barrier<B: Barrier>() -> Vec<Model> {
    [
        stores::models::<B>(),
        copies::models::<B>(),
        side_tables::models::<B>(),
        handshakes::models::<B>(),
        notes::models::<B>(),
        pauses::models::<B>(),
        root_scans::models::<B>(),
        young_set::models::<B>(),
        workers::models::<B>(),
        contract::models::<B>(),
        collections::models::<B>(),
        outside::models::<B>(),
    ]
    .concat()
}

/// Those of [`for_barrier`] that play on a [`Scene`], with its slots found by a runtime's walk.
pub fn for_walked_heap<B: Barrier>() -> Vec<Model> {
    let walked = |model: Model| {
        let play = model.play;
        let play = move || {
            scene::IS_WALKED.set(true);
            let verdict = play();
            scene::IS_WALKED.set(false);
            verdict
        };
        Model { play: Arc::new(play), ..model }
    };
    let models = [
        stores::models::<B>(),
        copies::models::<B>(),
        handshakes::models::<B>(),
        notes::models::<B>(),
        pauses::models::<B>(),
        root_scans::models::<B>(),
    ];
    models.into_iter().flatten().map(walked).collect()
}

/// The models of a remembered set. loom sees only the races in what it builds on
/// [`sync`](crate::sync).
pub fn for_remset(strategy: Strategy) -> Vec<Model> {
    sets::models(strategy)
}

/// A small concurrent scene, and how far loom explores it.
#[derive(Clone)]
pub struct Model {
    name: &'static str,
    threads: usize,
    bound: Option<usize>,
    play: Arc<dyn Fn() -> Verdict + Send + Sync>,
}

impl Model {
    /// A model that is explored exhaustively. `play` makes one execution, on at most `threads`
    /// threads, its own included. It will as a rule begin with a [`Scene`].
    pub fn new(
        name: &'static str,
        threads: usize,
        play: impl Fn() -> Verdict + Send + Sync + 'static,
    ) -> Self {
        Self { name, threads, bound: None, play: Arc::new(play) }
    }

    /// Limits each execution to `preemptions`, or to `LOOM_MAX_PREEMPTIONS` if that is more.
    #[must_use]
    pub fn bounded(self, preemptions: usize) -> Self {
        let wanted = loom::model::Builder::new().preemption_bound;
        Self { bound: wanted.max(Some(preemptions)), ..self }
    }

    /// The name in the docs and in test output.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The most threads that it runs.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The most preemptions in one execution, unless it is exhaustive.
    pub fn bound(&self) -> Option<usize> {
        self.bound
    }

    /// Explores the model to its end, and returns the number of executions.
    ///
    /// # Panics
    /// At the first execution that loses an entry, strands a card or deadlocks. Unwinding from a
    /// deadlock can abort the process, so run with `--nocapture` to see loom's message.
    pub fn check(&self) -> usize {
        let executions = Arc::new(AtomicUsize::new(0));
        let failure = Arc::new(OnceLock::new());
        let execution = {
            let (play, executions, failure) =
                (Arc::clone(&self.play), Arc::clone(&executions), Arc::clone(&failure));
            move || {
                // Only a panic stops loom, and only here are no threads or guards alive.
                if failure.get().is_some() {
                    panic::resume_unwind(Box::new(()));
                }
                executions.fetch_add(1, Relaxed);
                if let Err(problem) = play() {
                    failure.get_or_init(|| problem);
                }
            }
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| self.builder().check(execution)));
        let executions = executions.load(Relaxed);
        if let Some(problem) = failure.get() {
            panic!("{} fails in execution {executions}: {problem}", self.name);
        }
        outcome.map_or_else(|panic| panic::resume_unwind(panic), |()| executions)
    }

    fn builder(&self) -> loom::model::Builder {
        let mut builder = loom::model::Builder::new();
        builder.max_threads = self.threads;
        builder.max_branches = MAX_BRANCHES;
        builder.preemption_bound = self.bound;
        // The environment could set either limit, and a model that reached one would pass.
        builder.max_duration = None;
        builder.max_permutations = None;
        builder
    }
}
