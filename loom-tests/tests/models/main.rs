//! Runs each model on each barrier and remembered set as `model/subject`, and shows that each
//! planted fault fails a model as `fault/name/model/subject`.
//!
//! `CARDMARK_FAULT=name` plants a fault in every model that runs.

mod exploration;
mod faults;

use std::cell::RefCell;
use std::{env, panic, process};

use cardmark_loom::barrier::{self, Barrier};
use cardmark_loom::faults::Fault;
use cardmark_loom::models::{self, Model};
use cardmark_loom::remset;
use libtest_mimic::{Arguments, Failed, Trial};

const FAULT_VARIABLE: &str = "CARDMARK_FAULT";

/// A model, and the barrier or set that it is run on.
struct Check {
    model: Model,
    subject: &'static str,
}

thread_local!(static RUNNING: RefCell<String> = RefCell::default());

impl Check {
    fn name(&self) -> String {
        format!("{}/{}", self.model.name(), self.subject)
    }

    fn run(&self) -> Result<(), Failed> {
        let fault = env::var(FAULT_VARIABLE).ok().map(|name| name.parse()).transpose()?;
        let _planted = fault.map(Fault::plant);
        RUNNING.set(self.name());
        let executions = self.model.check();
        let bound = self.model.bound().map_or("none".to_owned(), |bound| bound.to_string());
        let (name, threads) = (self.name(), self.model.threads());
        println!("{name}: threads {threads}, bound {bound}, executions {executions}");
        Ok(())
    }
}

struct Checks(Vec<Check>);

impl Checks {
    fn add(&mut self, subject: &'static str, models: Vec<Model>) {
        self.0.extend(models.into_iter().map(|model| Check { model, subject }));
    }
}

impl barrier::Visitor for Checks {
    fn visit<B: Barrier>(&mut self) {
        if barrier::remembers::<B>() {
            self.add(B::NAME, models::for_barrier::<B>());
        }
    }
}

fn all_checks() -> Vec<Check> {
    let mut checks = Checks(Vec::new());
    barrier::visit_all(&mut checks);
    checks.add("fenceless-walked", models::for_walked_heap::<barrier::Fenceless>());
    checks.add("cond-card-walked", models::for_walked_heap::<barrier::CondCardMark>());
    for &strategy in remset::ALL {
        checks.add(strategy.name(), models::for_remset(strategy));
    }
    checks.0
}

/// Unwinding from a deadlock would panic again in destructors and abort, and refinement would
/// contain some panics. So the first one ends the run.
fn exit_at_first_panic() {
    panic::set_hook(Box::new(|panic| {
        RUNNING.with_borrow(|name| eprintln!("{name} FAILED: {panic}"));
        process::exit(101);
    }));
}

fn main() -> process::ExitCode {
    exit_at_first_panic();
    let checks = all_checks();
    let faults = faults::trials(&checks);
    let models = checks.into_iter().map(|check| Trial::test(check.name(), move || check.run()));
    let trials = models.chain(faults).chain([exploration::trial()]).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
