//! Level bars, one to a line: plain, with intervals, or stacked from shares.

use super::axis::{Axis, Estimate, Scale};
use super::canvas::{Anchor, Canvas};
use super::font::{Font, LINE_HEIGHT};
use super::legend::{self, Sample};
use super::style::{Fill, INK, Stroke, Style};
use super::unit::Unit;
use super::{Caption, Chart, MARGIN, Note, WIDTH, largest};
use crate::support::text;

const HALF_THICKNESS: f64 = 5.0;
const PITCH: f64 = 17.0;

/// Names stand beside their bars if that leaves this much for the bars, and otherwise above them.
const SHORTEST_AXIS: f64 = 190.0;

pub(in crate::report) struct Bar {
    pub name: String,
    pub estimate: Option<Estimate>,
    pub fill: Fill,
    /// Stands at the end of the name's line.
    pub remark: Note,
}

impl Bar {
    pub fn plain(name: String, value: f64) -> Self {
        let remark = Note::Plain(String::new());
        Self { name, estimate: Some(value.into()), fill: Fill::PLAIN, remark }
    }
}

pub(in crate::report) fn with_intervals(caption: &Caption, title: String, bars: &[Bar]) -> Chart {
    let estimates: Vec<Estimate> = bars.iter().filter_map(|bar| bar.estimate).collect();
    let (_, unit) = Unit::from_title(&title, largest(estimates.iter().map(|it| it.value)));
    let is_count = unit == Unit::Plain && estimates.iter().all(|it| it.value.fract() == 0.0);
    let show = |estimate: Estimate| match estimate.value {
        count @ ..1e3 if is_count && estimate.interval.is_none() => count.to_string(),
        amount => unit.show(amount),
    };
    let values = largest(estimates.iter().map(|&estimate| Font::LABEL.width(&show(estimate))));
    let labels: Vec<_> = bars.iter().map(|bar| (bar.name.as_str(), Some(&bar.remark))).collect();
    let lines = Lines::new(Axis::from_zero(title, &estimates), &labels, values + 6.0);
    Chart::new(caption, WIDTH, |canvas, top| {
        lines.draw(canvas, top, |canvas, index, middle| {
            let Bar { estimate: Some(estimate), fill, .. } = bars[index] else { return };
            lines.draw_span(canvas, middle, (0.0, estimate.value), fill);
            if let Some(interval) = estimate.interval {
                let end = |value| ((lines.across(value), middle), lines.scale.holds(value));
                canvas.whisker([end(interval.low), end(interval.high)], INK);
            }
            canvas.text((WIDTH - MARGIN, middle), &show(estimate), Font::LABEL, Anchor::End);
        })
    })
}

/// Each bar is a name, and a percentage for each of the `parts`.
pub(in crate::report) fn stacked(
    caption: &Caption,
    title: String,
    parts: &[&str],
    bars: &[(String, Vec<f64>)],
) -> Chart {
    let labels: Vec<_> = bars.iter().map(|(name, _)| (name.as_str(), None)).collect();
    let lines = Lines::new(Axis::from_zero(title, &[100.0.into()]), &labels, 10.0);
    let fill = |part| Style::nth(part).fill;
    let entries = parts.iter().enumerate().map(|(part, name)| (*name, Sample::Bar(fill(part))));
    Chart::new(caption, WIDTH, |canvas, top| {
        let top = legend::draw(canvas, &Vec::from_iter(entries), WIDTH, top);
        lines.draw(canvas, top, |canvas, index, middle| {
            let mut start = 0.0;
            for (part, &percent) in bars[index].1.iter().enumerate().filter(|(_, it)| **it > 0.0) {
                let tip = format!("{}: {}%", parts[part], text::number(percent));
                let span = (start, start + percent);
                canvas.with_tip(&tip, |canvas| lines.draw_span(canvas, middle, span, fill(part)));
                start += percent;
            }
        })
    })
}

/// Where the lines of bars go.
struct Lines<'a> {
    /// Each one's name and remark.
    labels: &'a [(&'a str, Option<&'a Note>)],
    names_beside: bool,
    title: String,
    scale: Scale,
    left: f64,
    right: f64,
}

impl<'a> Lines<'a> {
    /// Leaves `after` pixels free to the right of the axis.
    fn new(axis: Axis, labels: &'a [(&'a str, Option<&'a Note>)], after: f64) -> Self {
        let right = WIDTH - MARGIN - after;
        let past_names = MARGIN + largest(labels.iter().map(|it| Font::LABEL.width(it.0))) + 6.0;
        let has_remarks = labels.iter().filter_map(|it| it.1).any(|it| !it.styled().0.is_empty());
        let names_beside = !has_remarks && right - past_names >= SHORTEST_AXIS;
        let left = if names_beside { past_names } else { MARGIN };
        let scale = axis.scale((right - left) / 55.0);
        Self { labels, names_beside, title: axis.title(), scale, left, right }
    }

    fn across(&self, value: f64) -> f64 {
        self.left + self.scale.share(value) * (self.right - self.left)
    }

    /// Calls `draw_bar` with each line's index and height, and returns the height reached.
    fn draw(
        &self,
        canvas: &mut Canvas,
        top: f64,
        draw_bar: impl Fn(&mut Canvas, usize, f64),
    ) -> f64 {
        let mut bottom = top;
        for (index, &(name, remark)) in self.labels.iter().enumerate() {
            if self.names_beside {
                canvas.text(
                    (self.left - 6.0, bottom + PITCH / 2.0),
                    name,
                    Font::LABEL,
                    Anchor::End,
                );
            } else {
                bottom = draw_heading(canvas, name, remark, bottom) - 2.0;
            }
            draw_bar(canvas, index, bottom + PITCH / 2.0);
            bottom += PITCH;
        }
        bottom += 2.0;
        canvas.line(&[(self.left, bottom), (self.right, bottom)], Stroke::AXIS);
        for (value, label) in &self.scale.ticks {
            let x = self.across(*value);
            canvas.line(&[(x, bottom), (x, bottom + 3.0)], Stroke::AXIS);
            canvas.text((x, bottom + 11.0), label, Font::NOTE, Anchor::Middle);
        }
        let title = Font::LABEL.wrap(&self.title, self.right - self.left);
        let place = (self.left.midpoint(self.right), bottom + 19.0);
        canvas.lines(place, &title, Font::LABEL, Anchor::Middle);
        place.1 + title.len() as f64 * LINE_HEIGHT + 3.0
    }

    fn draw_span(&self, canvas: &mut Canvas, middle: f64, (from, to): (f64, f64), fill: Fill) {
        let corner = (self.across(from), middle - HALF_THICKNESS);
        canvas.bar(corner, (self.across(to), middle + HALF_THICKNESS), fill);
    }
}

/// A name on the left and its remark on the right. Returns where they end.
fn draw_heading(canvas: &mut Canvas, name: &str, remark: Option<&Note>, top: f64) -> f64 {
    let (remark, font) = remark.map_or(("", Font::NOTE), Note::styled);
    let remark = font.wrap(remark, (WIDTH - 30.0 - Font::LABEL.width(name)).max(WIDTH / 2.0));
    let taken = largest(remark.iter().map(|line| font.width(line) + 8.0));
    let name = Font::LABEL.wrap(name, WIDTH - 2.0 * MARGIN - taken);
    canvas.lines((MARGIN, top), &name, Font::LABEL, Anchor::Start);
    canvas.lines((WIDTH - MARGIN, top), &remark, font, Anchor::End);
    top + name.len().max(remark.len()) as f64 * LINE_HEIGHT
}
