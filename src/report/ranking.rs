//! Orders the rows of one run and one load, and compares each with the best.

use super::fields::{self, PAUSE_GOAL, WALL_TIME, WITH_PAUSE};
use super::gap::Gap;
use super::load::{self, Load};
use super::panel::{self, Panel};
use super::results::Row;
use super::{group, percentile, text};

/// The choices that compete in one table.
const CONTENDING: [&str; 6] =
    ["barrier", "remset", "shards", "defer_young", "remset_budget", "group"];

/// These describe the program, so nobody can choose them.
const OF_THE_PROGRAM: [&str; 2] = ["object", "site_copies"];

/// The two ways to say how much is left to the pause.
pub(super) const PACING: [&str; 2] = [PAUSE_GOAL, "backlog"];

/// Sets are coarse from this many times the entries of exact ones, which vary a little themselves.
const COARSE: f64 = 1.2;

pub(super) struct Ranking<'a> {
    /// Its rows are the floor, the others from best to worst, then those without a time.
    pub panel: Panel<'a>,
    /// The settings that name its rows.
    pub naming: Vec<&'static str>,
    /// The figure that orders them. Rows of different loads have none, and are only listed. Nor do
    /// paced rows whose latency was not recorded.
    pub field: Option<&'static str>,
}

/// The tables of each load. A workload with one row for each of its loads gets one list of them.
pub(super) fn by_load<'a>(rows: &[&'a Row]) -> Vec<Ranking<'a>> {
    let tables = |rows: Vec<&'a Row>| {
        let loads = load::split(&rows);
        if loads.len() > 1 && loads.len() == rows.len() {
            let panels = panel::split(&rows, &fields::SETTINGS).into_iter();
            return panels.map(|panel| Ranking::new(panel, &fields::SETTINGS, None)).collect();
        }
        loads.iter().flat_map(|load| contests(load, &CONTENDING)).collect::<Vec<_>>()
    };
    group::by(rows, &["machine", "file", "workload"]).into_iter().flat_map(tables).collect()
}

/// For each load, all that there is to choose from: rivals, each at every pause goal or backlog.
pub(super) fn choices<'a>(rows: &[&'a Row]) -> Vec<Ranking<'a>> {
    let choices = [&CONTENDING[..2], &PACING, &CONTENDING[2..]].concat();
    load::split(rows).iter().flat_map(|load| contests(load, &choices)).collect()
}

pub(super) fn among<'a>(rows: &[&'a Row], contending: &[&'static str]) -> Vec<Ranking<'a>> {
    load::split(rows).iter().flat_map(|load| rank(load, contending)).collect()
}

/// If nothing competes, the settings that were swept are ranked instead.
fn contests<'a>(load: &Load<'a>, contending: &[&'static str]) -> Vec<Ranking<'a>> {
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

fn rank<'a>(load: &Load<'a>, contending: &[&'static str]) -> Vec<Ranking<'a>> {
    // Rows with a goal and rows with a backlog share no value of either to make tables by.
    let is_used = |setting: &&str| load.rows.iter().any(|row| fields::applies(row, setting));
    let mixed: &[_] = if PACING.iter().all(is_used) { &PACING } else { &[] };
    let contending = [contending, mixed].concat();
    let is_paced = load.rows.iter().any(|row| row.number("rate").is_some());
    let ranking = |mut panel: Panel<'a>| {
        panel.split_on.extend(&load.split_on);
        panel.split_on.extend(is_paced.then_some("rate"));
        let timed = group::matching(&panel.rows, |row| row.time().is_some());
        let all_have = |field: &&str| timed.iter().all(|row| row.number(field).is_some());
        let field =
            if is_paced { percentile::RANKING.into_iter().find(all_have) } else { Some(WALL_TIME) };
        Ranking::new(panel, &contending, field)
    };
    panel::split(&load.rows, &contending).into_iter().map(ranking).collect()
}

impl<'a> Ranking<'a> {
    fn new(mut panel: Panel<'a>, contending: &[&'static str], field: Option<&'static str>) -> Self {
        let mut naming = group::telling_apart(&panel.rows, &[], contending);
        // A row that had less to do must say so, even if its barrier's name tells it apart.
        for setting in [fields::TRACK, PAUSE_GOAL, "backlog"] {
            if group::varies(&panel.rows, setting) && !naming.contains(&setting) {
                naming.push(setting);
            }
        }
        if naming.is_empty() {
            let has_barrier = panel.rows.iter().any(|row| fields::applies(row, "barrier"));
            naming.push(if has_barrier { "barrier" } else { "remset" });
        }
        if !naming.contains(&PAUSE_GOAL) {
            panel.split_on.push(PAUSE_GOAL);
        }
        if let Some(field) = field {
            let figure = |row: &Row| row.figure(field).unwrap_or(f64::INFINITY);
            panel.rows.sort_by(|a, b| {
                b.is_floor().cmp(&a.is_floor()).then(figure(a).total_cmp(&figure(b)))
            });
        }
        Self { panel, naming, field }
    }

    /// Ranked with the card work of the next pause, where another system's time leaves that out
    /// and every row has a figure with it.
    pub fn counting_pauses(self) -> Self {
        let timed = group::matching(&self.panel.rows, |row| row.time().is_some());
        let is_possible = timed.iter().all(|row| row.number(WITH_PAUSE).is_some());
        match self.field == Some(WALL_TIME) && is_possible {
            true => Self::new(self.panel, &self.naming, Some(WITH_PAUSE)),
            false => self,
        }
    }

    /// The rows that have a barrier and a time, best first.
    pub fn contenders(&self) -> Vec<&'a Row> {
        group::matching(&self.panel.rows, |row| !row.is_floor() && row.time().is_some())
    }

    /// The best, if the rows are ranked and it has a rival.
    pub fn best(&self) -> Option<&'a Row> {
        let mut contenders =
            self.panel.rows.iter().filter(|row| !row.is_floor() && row.time().is_some());
        self.field.and(contenders.next().zip(contenders.next())).map(|(&best, _)| best)
    }

    /// How a contender other than the best stands to it.
    pub fn gap(&self, row: &Row) -> Option<Gap> {
        let best = self.best().filter(|best| best.identity() != row.identity())?;
        row.time().filter(|_| !row.is_floor())?;
        Some(Gap::between(row, best, self.field?))
    }

    /// The one row that the others' times are divided by: the run's first of the barrier or set
    /// with this name.
    pub fn baseline(&self, name: &str, run: &[&'a Row]) -> Option<&'a Row> {
        let is_named = |row: &&&Row| *row.get("barrier") == name || *row.get("remset") == name;
        let named = group::matching(&self.panel.rows, |row| is_named(&&row) && !row.failed());
        let is_here = |row: &&&Row| named.iter().any(|named| named.identity() == row.identity());
        let is_ranked_by_time = self.field == Some(WALL_TIME) && self.panel.rows.len() > 1;
        run.iter().filter(is_named).find(is_here).copied().filter(|_| is_ranked_by_time)
    }

    /// Whether its rows differ in their sets.
    pub fn compares_sets(&self) -> bool {
        let rows = group::matching(&self.panel.rows, |row| !row.is_floor());
        ["remset", "shards", "group"].iter().any(|setting| group::varies(&rows, setting))
            || rows.iter().any(|row| row.number("remset_budget").is_some())
    }

    pub fn name(&self, row: &Row) -> String {
        let name = fields::describe(row, &self.naming);
        if name.is_empty() { fields::describe(row, &["barrier", "remset"]) } else { name }
    }

    /// What a reader must know beside a row's figures.
    pub fn remarks(&self, row: &Row) -> Vec<String> {
        let fast_path = fields::is_fast_path_only(row).then(|| "fast path only".to_owned());
        let goals = group::examples(&self.panel.rows, PAUSE_GOAL);
        let goal = goals.iter().filter_map(|row| row.number(PAUSE_GOAL)).reduce(f64::max);
        let is_over = goal.zip(row.figure(row.pause_field())).is_some_and(|(goal, it)| it > goal);
        let over = is_over && row.number(PAUSE_GOAL).is_none() && !row.is_floor();
        let over = over.then(|| "drains for longer than the goal".to_owned());
        let unpaused = row.leaves_out_its_pause().then(|| "next pause left out".to_owned());
        let coarse = coarseness(row, &self.panel.rows);
        row.shortfalls().chain([fast_path, over, unpaused, coarse].into_iter().flatten()).collect()
    }
}

/// What a row's sets cost their user, if a budget has made them coarser than a rival's.
pub(super) fn coarseness(row: &Row, rivals: &[&Row]) -> Option<String> {
    row.number("remset_budget").filter(|_| !row.is_floor())?;
    let is_exact = |rival: &&&Row| {
        rival.number("remset_budget").is_none() && !rival.is_floor() && !rival.failed()
    };
    let exact = rivals.iter().find(is_exact);
    let times =
        |field| Some(row.number(field)? / exact?.number(field)?).filter(|it| it.is_finite());
    match (times("remset_entries"), times("use_ms")) {
        (None, _) => Some("may be coarse".to_owned()),
        (Some(..COARSE), _) => None,
        (Some(entries), None) => Some(format!("coarse: {}× the entries", text::number(entries))),
        (Some(entries), Some(time)) => Some(format!(
            "coarse: {}× the entries, {}× the time to use",
            text::number(entries),
            text::number(time)
        )),
    }
}
