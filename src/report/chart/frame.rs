//! Lays out a plot's axes, with their ticks and titles.

use super::area::Area;
use super::axis::Scale;
use super::canvas::{Anchor, Canvas};
use super::font::{Font, LINE_HEIGHT};
use super::legend::Sample;
use super::plot::{Mark, Plot};
use super::style::{Place, Stroke};
use super::{MARGIN, largest};

const NARROWEST_COLUMN: f64 = 6.0;

/// A longer name is wrapped under its place, not slanted.
const WIDEST_SLANTED: f64 = 100.0;
const WRAPPED_NAME: f64 = 90.0;
const SLANT: f64 = 45.0;

/// The pixels that a tick's label needs on each axis.
const TICK_SPACING: Place = (52.0, 26.0);

/// The room to the right of the axes, for half of the last tick's label.
const OVERHANG: f64 = 10.0;

/// The room for a plot's axes, and which titles they get.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub width: f64,
    /// Between the axes, in each strip.
    pub height: f64,
    pub x_title: bool,
    pub y_title: bool,
}

impl Plot {
    pub(super) fn legend(&self) -> impl Iterator<Item = (&str, Sample)> {
        self.series.iter().map(|series| {
            let sample = match self.mark {
                _ if series.is_level() => Sample::Line(series.style.line),
                Mark::Columns if self.y.origin().is_some() => Sample::Bar(series.style.fill),
                Mark::Lines if series.points.len() > 1 => Sample::Curve(series.style),
                _ => Sample::Marker(series.style),
            };
            (series.name.as_str(), sample)
        })
    }

    /// The legend's entries for marks that belong to no series.
    pub(super) fn key(&self) -> impl Iterator<Item = (&str, Sample)> {
        let points = self.series.iter().flat_map(|series| &series.points);
        let misses = points.filter_map(|point| point.miss).map(|it| (it.name(), Sample::Miss(it)));
        let frontier = self.frontier.first().map(|_| ("frontier", Sample::Line(Stroke::FRONTIER)));
        frontier.into_iter().chain(misses)
    }

    /// The room that it needs to the left of the y axis.
    pub(super) fn gutter(&self, frame: Frame) -> f64 {
        let ticks = self.y_scale(frame).ticks;
        let labels = largest(ticks.iter().map(|(_, label)| Font::NOTE.width(label)));
        let title = self.y_title(frame).len() as f64 * LINE_HEIGHT;
        MARGIN + title + labels + 8.0
    }

    fn y_scale(&self, frame: Frame) -> Scale {
        self.y.scale(frame.height / TICK_SPACING.1)
    }

    /// Its lines. They may run on below the axis, beside the other axis's labels.
    fn y_title(&self, frame: Frame) -> Vec<String> {
        let title = if frame.y_title { self.y.title() } else { String::new() };
        let strips = self.strips(frame.width - 60.0).len() as f64;
        let wrap = |text| Font::LABEL.wrap(text, strips * (frame.height + LINE_HEIGHT));
        let (lines, by_clause) = (wrap(&title), title.split_inclusive(", ").flat_map(wrap));
        let by_clause: Vec<_> = by_clause.collect();
        if by_clause.len() == lines.len() { by_clause } else { lines }
    }

    /// The x axis. Names that do not fit the `room` are dealt into strips, one below the other.
    fn strips(&self, room: f64) -> Vec<Scale> {
        let Some(names) = self.x.names().filter(|names| !names.is_empty()) else {
            return vec![self.x.scale(room / TICK_SPACING.0)];
        };
        let columns = if self.mark == Mark::Columns { self.series.len() + 1 } else { 0 };
        let for_name = if widest(names) > WIDEST_SLANTED { WRAPPED_NAME } else { 18.0 };
        let most = (room / (columns as f64 * NARROWEST_COLUMN).max(for_name)).max(1.0) as usize;
        let each = names.len().div_ceil(names.len().div_ceil(most));
        (0..names.len()).step_by(each).map(|first| Scale::of_names(names, first, each)).collect()
    }

    /// How many strips it takes at a width.
    pub(super) fn strip_count(&self, width: f64) -> usize {
        self.strips(width - 60.0).len()
    }

    /// Draws the axes and marks from `top` down, and returns the height reached.
    pub(super) fn draw(&self, canvas: &mut Canvas, frame: Frame, gutter: f64, top: f64) -> f64 {
        let (y, right) = (self.y_scale(frame), frame.width - OVERHANG);
        let strips = self.strips(frame.width - 60.0);
        let place = (right - gutter) / strips[0].ticks.len() as f64;
        let slanted = self.x.names().filter(|names| {
            let word = largest(names.iter().map(|name| Font::LABEL.widest_word(name)));
            word + 2.0 > place && widest(names) <= WIDEST_SLANTED
        });
        let left = gutter.max(slanted.map_or(0.0, |names| slanted_depth(names) - place / 2.0));

        let (first_top, mut bottom, mut last_axis) = (top + 4.0, top, top);
        for x in &strips {
            let top = bottom + 4.0;
            last_axis = top + frame.height;
            let area = Area { plot: self, x, y: &y, left, right, top, bottom: last_axis };
            area.draw(canvas);
            bottom = last_axis
                + match self.x.names() {
                    Some(names) => draw_names(canvas, &area, names, slanted.is_some()),
                    None => draw_numbers(canvas, &area, frame.width),
                };
        }
        let lines = self.y_title(frame);
        let length = largest(lines.iter().map(|line| Font::LABEL.width(line)));
        let middle = first_top + length.max(last_axis - first_top) / 2.0;
        for (index, line) in lines.iter().enumerate() {
            let place = (MARGIN + (index as f64 + 0.4) * LINE_HEIGHT, middle);
            canvas.turned_text(place, line, Font::LABEL, Anchor::Middle, 90.0);
        }
        let title = if frame.x_title { self.x.title() } else { String::new() };
        let lines = Font::LABEL.wrap(&title, right - left + OVERHANG);
        canvas.lines((left.midpoint(right), bottom), &lines, Font::LABEL, Anchor::Middle);
        bottom + lines.len() as f64 * LINE_HEIGHT + 3.0
    }
}

fn widest(names: &[String]) -> f64 {
    largest(names.iter().map(|name| Font::LABEL.width(name)))
}

/// How far slanted names reach down, and to the left.
fn slanted_depth(names: &[String]) -> f64 {
    widest(names) * SLANT.to_radians().sin() + LINE_HEIGHT
}

/// Returns the depth that they take below the axis.
fn draw_names(canvas: &mut Canvas, area: &Area, all: &[String], slanted: bool) -> f64 {
    let mut depth: f64 = if slanted { slanted_depth(all) } else { 0.0 };
    for (value, name) in &area.x.ticks {
        let x = area.across(*value);
        if slanted {
            canvas.turned_text((x + 2.0, area.bottom + 8.0), name, Font::LABEL, Anchor::End, SLANT);
        } else {
            let lines = Font::LABEL.wrap(name, area.room_for_name() - 2.0);
            canvas.lines((x, area.bottom + 4.0), &lines, Font::LABEL, Anchor::Middle);
            depth = depth.max(lines.len() as f64 * LINE_HEIGHT + 5.0);
        }
    }
    depth
}

/// Labels as many ticks as have room, and returns the depth that they take below the axis.
fn draw_numbers(canvas: &mut Canvas, area: &Area, width: f64) -> f64 {
    let mut free_from = 0.0;
    for (value, label) in &area.x.ticks {
        let half = Font::NOTE.width(label) / 2.0;
        let x = area.across(*value).min(width - half - 1.0);
        if x - half >= free_from {
            canvas.text((x, area.bottom + 11.0), label, Font::NOTE, Anchor::Middle);
            free_from = x + half + 4.0;
        }
    }
    LINE_HEIGHT + 5.0
}
