//! Draws what lies between a plot's axes.

use super::axis::Scale;
use super::canvas::{Anchor, Canvas};
use super::font::Font;
use super::labels::FreeSpace;
use super::plot::{Mark, Plot, Point, Series};
use super::style::{Colour, INK, Place, Stroke};

const WIDEST_COLUMN: f64 = 36.0;
const MOST_LABELS: usize = 60;

pub(super) struct Area<'a> {
    pub plot: &'a Plot,
    pub x: &'a Scale,
    pub y: &'a Scale,
    pub left: f64,
    pub right: f64,
    pub top: f64,
    pub bottom: f64,
}

impl Area<'_> {
    pub fn across(&self, x: f64) -> f64 {
        self.left + self.x.share(x) * (self.right - self.left)
    }

    fn down(&self, y: f64) -> f64 {
        self.bottom - self.y.share(y) * (self.bottom - self.top)
    }

    pub fn room_for_name(&self) -> f64 {
        let first = self.x.ticks.first().map_or(0.0, |(value, _)| *value);
        2.0 * (self.across(first) - self.left)
    }

    /// The series' points that fall in this strip.
    fn placed<'s>(&self, series: &'s Series) -> Vec<(Place, &'s Point)> {
        let place = |point: &'s Point| {
            let x = point.x.filter(|&x| self.plot.x.names().is_none() || self.x.holds(x))?;
            Some(((self.across(x), self.down(point.y.value)), point))
        };
        series.points.iter().filter_map(place).collect()
    }

    fn places(&self, series: &Series) -> Vec<Place> {
        self.placed(series).into_iter().map(|(place, _)| place).collect()
    }

    fn level(&self, value: f64) -> [Place; 2] {
        [(self.left, self.down(value)), (self.right, self.down(value))]
    }

    /// Steps down from the top to the right edge: the least y that each x allows.
    fn frontier(&self) -> Vec<Place> {
        let (mut steps, mut height) = (Vec::new(), self.top);
        for &(x, y) in &self.plot.frontier {
            steps.extend([(self.across(x), height), (self.across(x), self.down(y))]);
            height = self.down(y);
        }
        if !steps.is_empty() {
            steps.push((self.right, height));
        }
        steps
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        self.draw_axes(canvas);
        if !self.plot.frontier.is_empty() {
            canvas.line(&self.frontier(), Stroke::FRONTIER);
        }
        if let Some(baseline) = self.plot.y.baseline() {
            canvas.line(&self.level(baseline), Stroke::AXIS);
        }
        self.draw_levels(canvas);
        match self.plot.mark {
            Mark::Columns => self.draw_columns(canvas),
            Mark::Lines | Mark::Points => self.draw_points(canvas),
        }
        self.draw_labels(canvas);
    }

    fn draw_axes(&self, canvas: &mut Canvas) {
        let Self { left, right, top, bottom, .. } = *self;
        for (value, label) in &self.y.ticks {
            let y = self.down(*value);
            canvas.line(&self.level(*value), Stroke::GRID);
            canvas.line(&[(left - 3.0, y), (left, y)], Stroke::AXIS);
            canvas.text((left - 5.0, y), label, Font::NOTE, Anchor::End);
        }
        for (value, _) in &self.x.ticks {
            let x = self.across(*value);
            if self.plot.x.names().is_none() {
                canvas.line(&[(x, top), (x, bottom)], Stroke::GRID);
            } else if self.plot.mark == Mark::Columns && self.plot.y.origin() != Some(0.0) {
                // Marks that float need a fence between their names.
                let fence = x + self.room_for_name() / 2.0;
                canvas.line(&[(fence, top), (fence, bottom)], Stroke::GRID);
            }
            canvas.line(&[(x, bottom), (x, bottom + 3.0)], Stroke::AXIS);
        }
        canvas.line(&[(left, top), (left, bottom), (right, bottom)], Stroke::AXIS);
    }

    fn draw_interval(&self, canvas: &mut Canvas, x: f64, point: &Point, colour: Colour) {
        if let Some(interval) = point.y.interval {
            let end = |value| ((x, self.down(value)), self.y.holds(value));
            canvas.whisker([end(interval.low), end(interval.high)], colour);
        }
    }

    fn draw_marker(&self, canvas: &mut Canvas, series: &Series, place: Place, point: &Point) {
        draw_tipped(canvas, place, point, |canvas| {
            self.draw_interval(canvas, place.0, point, series.style.line.colour);
            canvas.marker(place, series.style);
        });
    }

    fn draw_points(&self, canvas: &mut Canvas) {
        for series in self.plot.series.iter().filter(|_| self.plot.mark == Mark::Lines) {
            if let places @ [_, _, ..] = &self.places(series)[..] {
                canvas.line(places, series.style.line);
            }
        }
        for series in &self.plot.series {
            for (place, point) in self.placed(series) {
                self.draw_marker(canvas, series, place, point);
            }
        }
    }

    fn draw_columns(&self, canvas: &mut Canvas) {
        let standing: Vec<_> = self.plot.series.iter().filter(|one| !one.is_level()).collect();
        let count = standing.len() as f64;
        let width = WIDEST_COLUMN.min(self.room_for_name() / (count + 1.0));
        for (index, series) in standing.iter().enumerate() {
            for ((x, y), point) in self.placed(series) {
                let x = x + (index as f64 + 0.5 - count / 2.0) * width;
                let Some(origin) = self.plot.y.origin() else {
                    self.draw_marker(canvas, series, (x, y), point);
                    continue;
                };
                draw_tipped(canvas, (x, y), point, |canvas| {
                    let foot = (x + width / 2.0, self.down(origin));
                    canvas.bar((x - width / 2.0, y), foot, series.style.fill);
                    self.draw_interval(canvas, x, point, INK);
                });
            }
        }
    }

    fn levels(&self) -> impl Iterator<Item = (&Series, &Point)> {
        let all = self.plot.series.iter().flat_map(|it| it.points.iter().map(move |at| (it, at)));
        all.filter(|(_, point)| point.x.is_none())
    }

    fn draw_levels(&self, canvas: &mut Canvas) {
        for (series, point) in self.levels() {
            let ends = self.level(point.y.value);
            draw_tipped(canvas, ends[1], point, |canvas| {
                canvas.line(&ends, series.style.line);
                self.draw_interval(canvas, self.right, point, series.style.line.colour);
            });
        }
    }

    fn draw_labels(&self, canvas: &mut Canvas) {
        let Plot { series, mark, frontier, .. } = self.plot;
        let points = series.iter().flat_map(|series| self.placed(series));
        let labelled: Vec<_> = points.filter(|(_, point)| !point.label.is_empty()).collect();
        if labelled.len() > MOST_LABELS || (labelled.is_empty() && frontier.is_empty()) {
            return;
        }
        let mut space = FreeSpace::within((self.left, self.top), (self.right, self.bottom));
        for series in series {
            space.avoid_markers(&self.places(series));
            if *mark == Mark::Lines {
                space.avoid_line(&self.places(series));
            }
            for ((x, _), point) in self.placed(series) {
                let ends = point.y.interval.iter().flat_map(|it| [it.low, it.high]);
                space.avoid_line(&Vec::from_iter(ends.map(|end| (x, self.down(end)))));
            }
        }
        space.avoid_line(&self.frontier());
        self.levels().for_each(|(_, point)| space.avoid_line(&self.level(point.y.value)));
        for series in series.iter().filter(|_| !frontier.is_empty()) {
            let (own, width) = (self.places(series), Font::NOTE.width(&series.name));
            if let Some(spot) = own.iter().find_map(|&place| space.take(place, width, &own)) {
                let font =
                    Font { colour: series.style.line.colour.towards(INK, 0.35), ..Font::NOTE };
                canvas.text(spot, &series.name, font, Anchor::Middle);
            }
        }
        for (place, point) in labelled {
            if let Some(spot) = space.take(place, Font::NOTE.width(&point.label), &[place]) {
                canvas.text(spot, &point.label, Font::NOTE, Anchor::Middle);
            }
        }
    }
}

/// Puts a point's shapes under its tooltip, and marks what it missed.
fn draw_tipped(canvas: &mut Canvas, place: Place, point: &Point, draw: impl FnOnce(&mut Canvas)) {
    canvas.with_tip(&point.tip, |canvas| {
        draw(canvas);
        if let Some(miss) = point.miss {
            miss.draw(canvas, place);
        }
    });
}
