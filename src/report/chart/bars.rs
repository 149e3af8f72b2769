//! Level bars, one to a line: with intervals, or stacked from shares.

use super::axis::{Axis, Estimate};
use super::canvas::{Anchor, Canvas, Font, LINE_HEIGHT};
use super::style::{Fill, GRID, INK, Style};
use super::{Caption, Chart, MARGIN, Note, WIDTH, legend};
use crate::report::text;

const PITCH: f64 = 22.0;
const HALF_THICKNESS: f64 = 7.0;
const WIDEST_NAME: f64 = 190.0;

pub(in crate::report) struct Bar {
    pub name: String,
    pub estimate: Option<Estimate>,
    pub fill: Fill,
    /// Stands at the end of the line.
    pub remark: Note,
}

pub(in crate::report) fn with_intervals(caption: &Caption, title: String, bars: &[Bar]) -> Chart {
    let estimates: Vec<Estimate> = bars.iter().filter_map(|bar| bar.estimate).collect();
    let axis = Axis::from_zero(title, &estimates);
    let names: Vec<&str> = bars.iter().map(|bar| bar.name.as_str()).collect();
    let remarks_left = WIDTH - MARGIN - 122.0;
    Chart::new(caption, WIDTH, |canvas, top| {
        let lines = Lines::new(&axis, &names, top, remarks_left - 58.0);
        let bottom = lines.draw_frame(canvas, &names);
        for (index, bar) in bars.iter().enumerate() {
            let middle = lines.middle(index);
            if let Some(estimate) = bar.estimate {
                lines.draw_estimate(canvas, middle, estimate, bar.fill);
                let value = text::number(estimate.value);
                canvas.text((remarks_left - 12.0, middle), &value, Font::LABEL, Anchor::End);
            }
            let (remark, font, left) = match &bar.remark {
                Note::Plain(remark) => (remark, Font::NOTE, remarks_left),
                Note::Alarm(remark) => (remark, Font::ALARM, lines.left + 6.0),
            };
            canvas.text((left, middle), remark, font, Anchor::Start);
        }
        bottom
    })
}

/// Each bar is a name, and a percentage for each of the `parts`.
pub(in crate::report) fn stacked(
    caption: &Caption,
    title: String,
    parts: &[&str],
    bars: &[(String, Vec<f64>)],
) -> Chart {
    let axis = Axis::from_zero(title, &[Estimate { value: 100.0, interval: None }]);
    let names: Vec<&str> = bars.iter().map(|(name, _)| name.as_str()).collect();
    Chart::new(caption, WIDTH, |canvas, top| {
        let top = legend(canvas, parts, (WIDTH, top), |canvas, part, (x, y)| {
            canvas.bar((x, y - 6.0), (x + 24.0, y + 6.0), Style::nth(part).fill);
        });
        let lines = Lines::new(&axis, &names, top, WIDTH - 3.0 * MARGIN);
        let bottom = lines.draw_frame(canvas, &names);
        for (index, (_, percentages)) in bars.iter().enumerate() {
            let mut start = 0.0;
            for (part, &percent) in percentages.iter().enumerate().filter(|(_, p)| **p > 0.0) {
                canvas.with_tip(
                    &format!("{}: {}%", parts[part], text::number(percent)),
                    |canvas| {
                        let span = (start, start + percent);
                        lines.draw_span(canvas, lines.middle(index), span, Style::nth(part).fill);
                    },
                );
                start += percent;
            }
        }
        bottom
    })
}

/// Where the lines of bars go.
struct Lines<'a> {
    axis: &'a Axis,
    left: f64,
    right: f64,
    top: f64,
}

impl<'a> Lines<'a> {
    fn new(axis: &'a Axis, names: &[&str], top: f64, right: f64) -> Self {
        let widest = names.iter().map(|name| Font::LABEL.width(name)).fold(60.0, f64::max);
        Self { axis, left: MARGIN + widest.min(WIDEST_NAME) + 6.0, right, top }
    }

    fn across(&self, value: f64) -> f64 {
        self.left + self.axis.share(value) * (self.right - self.left)
    }

    fn middle(&self, index: usize) -> f64 {
        self.top + (index as f64 + 0.5) * PITCH
    }

    /// Draws the names and the axis, and returns the height reached.
    fn draw_frame(&self, canvas: &mut Canvas, names: &[&str]) -> f64 {
        let bottom = self.top + names.len() as f64 * PITCH + 2.0;
        for (value, label) in &self.axis.ticks {
            let x = self.across(*value);
            canvas.line((x, self.top), (x, bottom), GRID);
            canvas.line((x, bottom), (x, bottom + 4.0), INK);
            canvas.text((x, bottom + 13.0), label, Font::NOTE, Anchor::Middle);
        }
        canvas.line((self.left, bottom), (self.right, bottom), INK);
        for (index, name) in names.iter().enumerate() {
            let place = (self.left - 6.0, self.middle(index));
            let short = Font::LABEL.shorten(name, WIDEST_NAME);
            canvas.with_tip(name, |canvas| canvas.text(place, &short, Font::LABEL, Anchor::End));
        }
        let title_place = (self.left.midpoint(self.right), bottom + 13.0 + LINE_HEIGHT);
        canvas.text(title_place, &self.axis.title, Font::LABEL, Anchor::Middle);
        title_place.1 + LINE_HEIGHT * 0.7
    }

    fn draw_span(&self, canvas: &mut Canvas, middle: f64, (from, to): (f64, f64), fill: Fill) {
        let corner = (self.across(from), middle - HALF_THICKNESS);
        canvas.bar(corner, (self.across(to), middle + HALF_THICKNESS), fill);
    }

    fn draw_estimate(&self, canvas: &mut Canvas, middle: f64, estimate: Estimate, fill: Fill) {
        self.draw_span(canvas, middle, (0.0, estimate.value), fill);
        if let Some(interval) = estimate.interval {
            let end = |value| ((self.across(value), middle), self.axis.holds(value));
            canvas.whisker([end(interval.low), end(interval.high)], INK);
        }
    }
}
