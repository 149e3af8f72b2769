//! What a chart with two axes shows.

use super::Caption;
use super::axis::{Axis, Estimate};
use super::canvas::{Canvas, Outline};
use super::style::{ALARM, Place, Stroke, Style};

#[derive(Clone, Copy, PartialEq)]
pub(in crate::report) enum Mark {
    Lines,
    Points,
    /// Side by side at each name. They become markers if the scale has no origin for them.
    Columns,
}

/// What a row was asked for and did not do.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::report) enum Miss {
    Goal,
    Rate,
}

impl Miss {
    pub fn name(self) -> &'static str {
        match self {
            Self::Goal => "missed its pause goal",
            Self::Rate => "missed its rate",
        }
    }

    pub(super) fn draw(self, canvas: &mut Canvas, (x, y): Place) {
        let corners = [(-5.5, -5.5), (5.5, -5.5), (5.5, 5.5), (-5.5, 5.5)];
        let outline = match self {
            Self::Goal => Outline::Circle((x, y), 6.0),
            Self::Rate => Outline::Polygon(corners.map(|at| (x + at.0, y + at.1)).into()),
        };
        canvas.path(outline, None, Some(Stroke::solid(ALARM, 0.9)));
    }
}

pub(in crate::report) struct Point {
    /// `None` draws a level line across the chart.
    pub x: Option<f64>,
    pub y: Estimate,
    /// Written beside the point, where there is room.
    pub label: String,
    pub tip: String,
    pub miss: Option<Miss>,
}

pub(in crate::report) struct Series {
    pub name: String,
    pub style: Style,
    pub points: Vec<Point>,
}

impl Series {
    pub(super) fn is_level(&self) -> bool {
        self.points.iter().all(|point| point.x.is_none())
    }
}

pub(in crate::report) struct Plot {
    pub caption: Caption,
    pub x: Axis,
    pub y: Axis,
    pub mark: Mark,
    pub series: Vec<Series>,
    /// The points that no other beats on both axes, from left to right. With them, each series is
    /// also named beside one of its points.
    pub frontier: Vec<(f64, f64)>,
}
