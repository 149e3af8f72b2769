//! Orders the rows of one run and one load, and compares each with the best.

use super::fields::{self, CHOICES, CPU_TIME, PACING, PAUSE_GOAL, WALL_TIME};
use super::gap::{self, Gap};
use super::panel::{self, Panel};
use super::results::Row;
use super::{group, shortfall};
use crate::support::text;

/// What paced rows are ranked by: the first that they all have.
const LATENCIES: [&str; 2] = ["latency.operation_ns.p99", "latency.operation_ns.p50"];

/// These describe the program and its runtime, so nobody can choose them.
const OF_THE_PROGRAM: [&str; 3] = ["object", "site_copies", "scan"];

/// Sets are coarse from this many times the entries of exact ones, which vary a little themselves.
const COARSE: f64 = 1.2;

/// What is being chosen, and so what is weighed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    /// CPU time against the pause.
    Barriers,
    /// Wall time against memory.
    Sets,
    /// The latency of paced operations.
    Latency,
}

impl Subject {
    /// It is the same for all of a load's tables and for its answer, so that they rank alike.
    fn of(load: &[&Row]) -> Self {
        let rivals = group::matching(load, Row::is_rival);
        let varies = |setting: &&str| group::varies(&rivals, setting);
        let compares_sets = ["remset", "shards", "group"].iter().any(varies)
            || rivals.iter().any(|row| row.is_of_a_dump() || row.number("remset_budget").is_some());
        if load.iter().any(|row| row.number("rate").is_some()) {
            Self::Latency
        } else if compares_sets && !varies(&"barrier") && !PACING.iter().any(varies) {
            Self::Sets
        } else {
            Self::Barriers
        }
    }

    fn cost(self, rows: &[&Row]) -> Option<&'static str> {
        match self {
            Self::Barriers => group::common(rows, &[CPU_TIME]).or(Some(WALL_TIME)),
            Self::Sets => Some(WALL_TIME),
            Self::Latency => group::common(rows, &LATENCIES),
        }
    }
}

pub(super) struct Ranking<'a> {
    /// Its rows are the floor, the others from best to worst, then those without a time.
    pub panel: Panel<'a>,
    /// The settings that name its rows.
    pub naming: Vec<&'static str>,
    /// The figure that orders them. Rows of different loads have none, and are only listed. Nor do
    /// paced rows whose latency was not recorded.
    pub field: Option<&'static str>,
    pub subject: Subject,
    /// Why no row may be called the best, if so.
    pub objection: Option<String>,
    /// The longest pause goal of any row.
    goal: Option<f64>,
    /// A row whose sets have no budget.
    exact: Option<&'a Row>,
}

/// The tables of each load. A workload with one row for each of its loads gets one list of them.
pub(super) fn by_load<'a>(rows: &[&'a Row]) -> Vec<Ranking<'a>> {
    let contending = Vec::from_iter(CHOICES.into_iter().filter(|it| !PACING.contains(it)));
    let tables = |rows: Vec<&'a Row>| {
        let loads = panel::loads(&rows);
        if loads.len() > 1 && loads.len() == rows.len() {
            let panels = Panel::of(&rows).split(&fields::SETTINGS).into_iter();
            let list = |panel| Ranking::new(panel, &fields::SETTINGS, Subject::of(&rows), None);
            return panels.map(list).collect();
        }
        loads.iter().flat_map(|load| contests(load, &contending)).collect::<Vec<_>>()
    };
    group::by(rows, &["machine", "file", "workload"]).into_iter().flat_map(tables).collect()
}

/// For each load, all that there is to choose from: rivals, each at every pause goal or backlog.
pub(super) fn choices<'a>(rows: &[&'a Row]) -> Vec<Ranking<'a>> {
    panel::loads(rows).iter().flat_map(|load| contests(load, &CHOICES)).collect()
}

pub(super) fn among<'a>(rows: &[&'a Row], contending: &[&'static str]) -> Vec<Ranking<'a>> {
    panel::loads(rows).iter().flat_map(|load| rank(load, contending)).collect()
}

/// If nothing competes, the settings that were swept are ranked instead.
fn contests<'a>(load: &Panel<'a>, contending: &[&'static str]) -> Vec<Ranking<'a>> {
    let rankings = rank(load, contending);
    let has_rivals = |ranking: &Ranking| {
        ranking.panel.rows.iter().filter(|row| !row.is_floor()).nth(1).is_some()
    };
    if rankings.iter().any(has_rivals) {
        return rankings;
    }
    let swept = fields::SETTINGS.into_iter().filter(|setting| !OF_THE_PROGRAM.contains(setting));
    rank(load, &Vec::from_iter(swept))
}

fn rank<'a>(load: &Panel<'a>, contending: &[&'static str]) -> Vec<Ranking<'a>> {
    // Rows with a goal and rows with a backlog share no value of either to make tables by.
    let is_used = |setting: &&str| load.rows.iter().any(|row| row.applies(setting));
    let mixed: &[_] = if PACING.iter().all(is_used) { &PACING } else { &[] };
    let contending = [contending, mixed].concat();
    let subject = Subject::of(&load.rows);
    let ranking = |mut panel: Panel<'a>| {
        panel.split_on.extend((subject == Subject::Latency).then_some("rate"));
        let field = subject.cost(&panel.rows);
        Ranking::new(panel, &contending, subject, field)
    };
    load.split(&contending).into_iter().map(ranking).collect()
}

impl<'a> Ranking<'a> {
    fn new(
        mut panel: Panel<'a>,
        contending: &[&'static str],
        subject: Subject,
        field: Option<&'static str>,
    ) -> Self {
        let mut naming = group::telling_apart(&panel.rows, &[], contending);
        // A row that had less to do must say so, even if its barrier's name tells it apart.
        for setting in [fields::TRACK, PAUSE_GOAL, "backlog"] {
            if group::varies(&panel.rows, setting) && !naming.contains(&setting) {
                naming.push(setting);
            }
        }
        // Beside rows with a goal, one with none differs by its backlog, whatever else follows from it.
        if naming.contains(&"defer_young") && !group::varies(&panel.rows, "defer_young") {
            naming.retain(|setting| !PACING.contains(setting) && *setting != "defer_young");
            naming.extend(PACING);
        }
        if naming.is_empty() {
            let has_barrier = panel.rows.iter().any(|row| row.applies("barrier"));
            naming.push(if has_barrier { "barrier" } else { "remset" });
        }
        if !naming.contains(&PAUSE_GOAL) {
            panel.split_on.push(PAUSE_GOAL);
        }
        if let Some(field) = field {
            let figure = |row: &Row| row.figure(field).unwrap_or(f64::INFINITY);
            group::sort(&mut panel.rows, &|a, b| {
                b.is_floor().cmp(&a.is_floor()).then(figure(a).total_cmp(&figure(b)))
            });
        }
        let goal = panel.rows.iter().filter_map(|row| row.number(PAUSE_GOAL)).reduce(f64::max);
        let is_exact =
            |row: &&Row| row.is_rival() && !row.failed() && row.number("remset_budget").is_none();
        let exact = panel.rows.iter().copied().find(is_exact);
        let objection = shortfall::objection(&panel.rows, subject == Subject::Barriers);
        Self { panel, naming, field, subject, objection, goal, exact }
    }

    /// The rows that have a barrier and a time, best first.
    pub fn contenders(&self) -> Vec<&'a Row> {
        group::matching(&self.panel.rows, |row| !row.is_floor() && row.time().is_some())
    }

    /// The best, if the rows are ranked and it has a rival.
    fn best(&self) -> Option<&'a Row> {
        let first = self.panel.rows.partition_point(|row| row.is_floor());
        let &[best, rival, ..] = &self.panel.rows[first..] else { return None };
        self.field.and(rival.time()).map(|_| best)
    }

    /// The row's place in the ranking, in words.
    fn standing(&self, row: &Row) -> Option<String> {
        if row.is_floor() {
            return Some("floor".to_owned());
        }
        let (best, field) = row.time().and(self.best()).zip(self.field)?;
        Some(match Gap::between(row, best, field) {
            _ if self.objection.is_some() => return None,
            _ if row.identity() == best.identity() => match self.subject {
                Subject::Latency => "lowest latency",
                _ if field == CPU_TIME => "cheapest",
                _ => "fastest",
            }
            .to_owned(),
            Gap::Clear(ratio) => gap::times(ratio),
            Gap::Tie => "tie".to_owned(),
            Gap::Unsure(_) => "cannot tell".to_owned(),
            Gap::TooFewRounds => "too few rounds".to_owned(),
        })
    }

    /// The one row that the others' times are divided by: the run's first of the barrier or set
    /// with this name.
    pub fn baseline(&self, name: &str) -> Option<&'a Row> {
        let is_named = |row: &&Row| *row.get("barrier") == name || *row.get("remset") == name;
        let named = self.panel.rows.iter().copied().filter(is_named).filter(|row| !row.failed());
        let is_ranked_by_time = self.field.is_some() && self.subject != Subject::Latency;
        // A run's rows lie in one vector, in their order.
        let first = named.min_by_key(|row| row.identity());
        first.filter(|_| is_ranked_by_time && self.panel.rows.len() > 1)
    }

    pub fn name(&self, row: &Row) -> String {
        let name = row.describe(&self.naming);
        if name.is_empty() { row.describe(&["barrier", "remset"]) } else { name }
    }

    /// Its standing, and what a reader must know beside its figures.
    pub fn remarks(&self, row: &Row) -> String {
        let is_over = self.goal.zip(row.figure(fields::ROOT_SCAN)).is_some_and(|it| it.1 > it.0);
        let over = is_over && row.number(PAUSE_GOAL).is_none() && !row.is_floor();
        let over = over.then(|| "root scan over the goal".to_owned());
        let remarks = self.standing(row).into_iter().chain(row.remarks()).chain(over);
        Vec::from_iter(remarks.chain(self.coarseness(row))).join("; ")
    }

    /// What a row's sets cost their user, if a budget has made them coarser than a rival's.
    pub fn coarseness(&self, row: &Row) -> Option<String> {
        row.number("remset_budget").filter(|_| !row.is_floor())?;
        let times = |field| {
            Some(row.number(field)? / self.exact?.number(field)?).filter(|it| it.is_finite())
        };
        let scan = times(fields::ROOT_SCAN).map(text::number);
        let scan = scan.map(|times| format!(", {times}× the root scan")).unwrap_or_default();
        match times("remset_entries") {
            None => Some("may be coarse".to_owned()),
            Some(..COARSE) => None,
            Some(entries) => Some(format!("coarse: {}× the entries{scan}", text::number(entries))),
        }
    }
}
