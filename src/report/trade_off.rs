//! The chart to choose from: cost against pause for barriers, and time against memory for sets.

use super::chart::Note;
use super::chart::plot::{Miss, Plot};
use super::fields::{self, CPU_PER_COLLECTION, CPU_TIME, PACING, WALL_TIME};
use super::panel::{self, Panel};
use super::results::Row;
use super::{group, shortfall};
use crate::support::text;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum TradeOff {
    /// CPU time against the root scan, or the whole pause where objects move, for barriers
    Pause,
    /// Wall time against memory, for sets
    Memory,
}

impl TradeOff {
    /// The field upwards.
    pub fn cost(self, rows: &[&Row]) -> &'static str {
        // Rivals that collect more often would look cheaper for it.
        let collect_alike =
            || panel::loads(rows).iter().all(|load| !group::varies(&load.rows, "root_scans"));
        let has_figure = rows.iter().any(|row| row.figure(CPU_PER_COLLECTION).is_some());
        match self {
            Self::Pause if has_figure && collect_alike() => {
                group::common(rows, &[CPU_PER_COLLECTION]).unwrap_or(CPU_TIME)
            }
            Self::Pause => CPU_TIME,
            Self::Memory => WALL_TIME,
        }
    }

    /// The field across.
    pub fn price(self, rows: &[&Row]) -> &'static str {
        if self == Self::Pause {
            group::pause(&group::without_floors(rows))
        } else {
            fields::MEMORY
        }
    }

    /// The setting that names the rivals, one that gives a rival several curves, and two that move
    /// it along a curve.
    pub fn settings(self) -> [&'static str; 4] {
        match self {
            Self::Pause => ["barrier", "defer_young", PACING[0], PACING[1]],
            Self::Memory => ["remset", "group", "remset_budget", "shards"],
        }
    }

    /// Adds the frontier of the series after the first `floors`, and notes on the `rivals`.
    pub fn judge(self, plot: &mut Plot, floors: usize, rivals: &[&Row], [x, y]: [&str; 2]) {
        let objection = shortfall::objection(rivals, self == Self::Pause);
        let eligible = plot.series[floors..].iter().flat_map(|series| &series.points);
        let eligible = eligible.filter(|it| it.miss != Some(Miss::Rate) && objection.is_none());
        plot.frontier = unbeaten(eligible.filter_map(|it| Some((it.x?, it.y.value))).collect());

        let mut note = |words| plot.caption.notes.push(Note::Plain(words));
        let [rival, _, along @ ..] = self.settings();
        for setting in along {
            if group::by(rivals, &[rival]).iter().any(|curve| group::varies(curve, setting)) {
                note(format!("Curves join {}.", Panel::of(rivals).values_of(setting)));
            }
        }
        let level = group::matching(rivals, |row| row.number(x).is_none());
        let is_unpaused = |row: &Row| row.facts.leaves_out_its_pause && !y.ends_with("with_pause");
        for (rows, words) in [
            (level, "Level, for want of a figure across"),
            (group::matching(rivals, is_unpaused), "Next pause left out of the time"),
        ] {
            let names =
                Vec::from_iter(group::examples(&rows, rival).iter().map(|it| it.show(rival)));
            if !names.is_empty() {
                note(format!("{words}: {}.", text::first_few(&names, 6)));
            }
        }
        objection.into_iter().for_each(note);
    }
}

/// The points that no other beats on both axes, from left to right.
fn unbeaten(mut points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    let mut frontier = Vec::new();
    while let Some(first) = points.iter().copied().reduce(|a, b| if b < a { b } else { a }) {
        frontier.push(first);
        points.retain(|point| point.1 < first.1);
    }
    frontier
}

#[test]
fn the_frontier_keeps_only_what_nothing_beats() {
    let points = vec![(4.0, 1.0), (1.0, 9.0), (2.0, 9.0), (1.0, 8.0), (3.0, 2.0), (5.0, 1.5)];
    assert_eq!(unbeaten(points), [(1.0, 8.0), (3.0, 2.0), (4.0, 1.0)]);
}
