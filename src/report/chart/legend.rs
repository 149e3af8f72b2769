//! Lays out a legend in as few lines as it needs.

use super::MARGIN;
use super::canvas::{Anchor, Canvas};
use super::font::{Font, LINE_HEIGHT};
use super::plot::Miss;
use super::style::{Fill, Place, Stroke, Style};

/// What an entry looks like in the chart.
#[derive(Clone, Copy)]
pub(super) enum Sample {
    Bar(Fill),
    Marker(Style),
    /// A line through a marker.
    Curve(Style),
    Line(Stroke),
    Miss(Miss),
}

impl Sample {
    fn width(self) -> f64 {
        match self {
            Self::Bar(_) | Self::Marker(_) | Self::Miss(_) => 12.0,
            Self::Curve(_) | Self::Line(_) => 24.0,
        }
    }

    fn draw(self, canvas: &mut Canvas, (left, y): Place) {
        let right = left + self.width();
        let (ends, middle) = ([(left, y), (right, y)], (left.midpoint(right), y));
        match self {
            Self::Bar(fill) => canvas.bar((left, y - 5.0), (right, y + 5.0), fill),
            Self::Marker(style) => canvas.marker(middle, style),
            Self::Curve(style) => {
                canvas.line(&ends, style.line);
                canvas.marker(middle, style);
            }
            Self::Line(stroke) => canvas.line(&ends, stroke),
            Self::Miss(miss) => miss.draw(canvas, middle),
        }
    }
}

/// Draws from `top` down, and returns where it ends.
pub(super) fn draw(canvas: &mut Canvas, entries: &[(&str, Sample)], width: f64, top: f64) -> f64 {
    let (mut left, mut top, mut bottom) = (MARGIN, top, top);
    for (name, sample) in entries {
        let indent = sample.width() + 4.0;
        let entry_width = indent + Font::LABEL.width(name);
        if left + entry_width > width - MARGIN {
            (left, top) = (MARGIN, bottom);
        }
        let lines = Font::LABEL.wrap(name, width - 2.0 * MARGIN - indent);
        sample.draw(canvas, (left, top + LINE_HEIGHT / 2.0));
        canvas.lines((left + indent, top), &lines, Font::LABEL, Anchor::Start);
        bottom = bottom.max(top + lines.len().max(1) as f64 * LINE_HEIGHT);
        left += entry_width + 9.0;
    }
    bottom + 4.0
}
