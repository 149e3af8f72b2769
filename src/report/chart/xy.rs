//! Series on two axes: as lines, loose points or columns.

use super::axis::{Axis, Estimate};
use super::canvas::{Anchor, Canvas, Font, LINE_HEIGHT, Place};
use super::labels::FreeSpace;
use super::style::{GRID, INK, Style};
use super::{Caption, Chart, MARGIN, WIDTH, legend};

const HEIGHT: f64 = 250.0;
const LEFT: f64 = 68.0;
const NARROWEST_COLUMN: f64 = 9.0;
const WIDEST_COLUMN: f64 = 44.0;
const MOST_LABELS: usize = 60;
const WIDEST_NAME: f64 = 110.0;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::report) enum Mark {
    Lines,
    Points,
    Columns,
}

pub(in crate::report) struct Point {
    /// `None` draws a level line across the chart.
    pub x: Option<f64>,
    pub y: Estimate,
    /// Written beside the point, where there is room.
    pub label: String,
    pub tip: String,
}

pub(in crate::report) struct Series {
    pub name: String,
    pub style: Style,
    pub points: Vec<Point>,
}

impl Series {
    fn placed(&self) -> impl Iterator<Item = (f64, &Point)> {
        self.points.iter().filter_map(|point| Some((point.x?, point)))
    }

    fn is_level(&self) -> bool {
        self.placed().next().is_none()
    }
}

pub(in crate::report) struct Plot {
    pub x: Axis,
    pub y: Axis,
    pub mark: Mark,
    pub series: Vec<Series>,
}

impl Plot {
    pub fn draw(&self, caption: &Caption) -> Chart {
        let width = self.width();
        Chart::new(caption, width, |canvas, top| {
            let top = self.draw_legend(canvas, width, top) + 2.0;
            let area = Area { plot: self, right: width - 3.0 * MARGIN, top, bottom: top + HEIGHT };
            area.draw_y_axis(canvas);
            let bottom = area.draw_x_axis(canvas);
            match self.mark {
                Mark::Columns => area.draw_columns(canvas),
                Mark::Lines | Mark::Points => area.draw_points(canvas),
            }
            area.draw_levels(canvas);
            area.draw_labels(canvas);
            bottom
        })
    }

    fn width(&self) -> f64 {
        let per_name = match self.mark {
            Mark::Columns => (self.series.len() + 1) as f64 * NARROWEST_COLUMN,
            _ if self.x.named => 2.0 * NARROWEST_COLUMN,
            _ => 0.0,
        };
        WIDTH.max(LEFT + 3.0 * MARGIN + per_name * self.x.ticks.len() as f64)
    }

    fn draw_legend(&self, canvas: &mut Canvas, width: f64, top: f64) -> f64 {
        let names: Vec<&str> = self.series.iter().map(|series| series.name.as_str()).collect();
        legend(canvas, &names, (width, top), |canvas, index, (x, y)| {
            let series = &self.series[index];
            if series.is_level() || (self.mark == Mark::Lines && series.points.len() > 1) {
                canvas.curve(&[(x, y), (x + 24.0, y)], series.style);
            }
            match self.mark {
                _ if series.is_level() => {}
                Mark::Columns => canvas.bar((x, y - 6.0), (x + 24.0, y + 6.0), series.style.fill),
                Mark::Lines | Mark::Points => canvas.marker((x + 12.0, y), series.style),
            }
        })
    }
}

/// The rectangle between the axes.
struct Area<'a> {
    plot: &'a Plot,
    right: f64,
    top: f64,
    bottom: f64,
}

impl Area<'_> {
    fn across(&self, x: f64) -> f64 {
        LEFT + self.plot.x.share(x) * (self.right - LEFT)
    }

    fn down(&self, y: f64) -> f64 {
        self.bottom - self.plot.y.share(y) * HEIGHT
    }

    fn place(&self, (x, point): (f64, &Point)) -> Place {
        (self.across(x), self.down(point.y.value))
    }

    fn draw_y_axis(&self, canvas: &mut Canvas) {
        for (value, label) in &self.plot.y.ticks {
            let y = self.down(*value);
            canvas.line((LEFT, y), (self.right, y), GRID);
            canvas.line((LEFT - 4.0, y), (LEFT, y), INK);
            canvas.text((LEFT - 7.0, y), label, Font::NOTE, Anchor::End);
        }
        canvas.line((LEFT, self.top), (LEFT, self.bottom), INK);
        let title = Font::LABEL.shorten(&self.plot.y.title, HEIGHT + 50.0);
        let place = (2.0 * MARGIN, self.top.midpoint(self.bottom));
        canvas.turned_text(place, &title, Anchor::Middle, 90.0);
    }

    /// Returns the height reached. Crowded names are slanted, and crowded numbers thinned.
    fn draw_x_axis(&self, canvas: &mut Canvas) -> f64 {
        let axis = &self.plot.x;
        let widths = axis.ticks.iter().map(|(_, label)| Font::LABEL.width(label));
        let widest = widths.fold(0.0, f64::max);
        let slanted = axis.named && widest + 4.0 > (self.right - LEFT) / axis.ticks.len() as f64;
        let mut free_from = 0.0;
        for (value, label) in &axis.ticks {
            let (x, half) = (self.across(*value), Font::LABEL.width(label) / 2.0);
            canvas.line((x, self.bottom), (x, self.bottom + 4.0), INK);
            if slanted {
                let name = Font::LABEL.shorten(label, WIDEST_NAME);
                canvas.turned_text((x + 2.0, self.bottom + 10.0), &name, Anchor::End, 50.0);
            } else if x - half >= free_from {
                let font = if axis.named { Font::LABEL } else { Font::NOTE };
                canvas.text((x, self.bottom + 14.0), label, font, Anchor::Middle);
                free_from = x + half + 3.0;
            }
        }
        canvas.line((LEFT, self.bottom), (self.right, self.bottom), INK);
        let depth = if slanted { 0.77 * widest.min(WIDEST_NAME) } else { 0.0 };
        let place = (LEFT.midpoint(self.right), self.bottom + 15.0 + depth + LINE_HEIGHT);
        canvas.text(place, &axis.title, Font::LABEL, Anchor::Middle);
        place.1 + LINE_HEIGHT * 0.7
    }

    fn draw_interval(&self, canvas: &mut Canvas, x: f64, point: &Point, colour: &str) {
        if let Some(interval) = point.y.interval {
            let end = |value| ((x, self.down(value)), self.plot.y.holds(value));
            canvas.whisker([end(interval.low), end(interval.high)], colour);
        }
    }

    fn draw_points(&self, canvas: &mut Canvas) {
        for series in &self.plot.series {
            let places: Vec<Place> = series.placed().map(|point| self.place(point)).collect();
            if self.plot.mark == Mark::Lines && places.len() > 1 {
                canvas.curve(&places, series.style);
            }
            for (place, (_, point)) in places.into_iter().zip(series.placed()) {
                canvas.with_tip(&point.tip, |canvas| {
                    self.draw_interval(canvas, place.0, point, series.style.colour);
                    canvas.marker(place, series.style);
                });
            }
        }
    }

    fn draw_columns(&self, canvas: &mut Canvas) {
        let standing: Vec<_> = self.plot.series.iter().filter(|one| !one.is_level()).collect();
        let room = (self.right - LEFT) / self.plot.x.ticks.len() as f64;
        let width = WIDEST_COLUMN.min(room / (standing.len() + 1) as f64);
        for (index, series) in standing.iter().enumerate() {
            for (x, point) in series.placed() {
                let left = self.across(x) + (index as f64 - standing.len() as f64 / 2.0) * width;
                canvas.with_tip(&point.tip, |canvas| {
                    let corner = (left, self.down(point.y.value));
                    canvas.bar(corner, (left + width, self.down(0.0)), series.style.fill);
                    self.draw_interval(canvas, left + width / 2.0, point, INK);
                });
            }
        }
    }

    fn draw_levels(&self, canvas: &mut Canvas) {
        for series in &self.plot.series {
            for point in series.points.iter().filter(|point| point.x.is_none()) {
                let y = self.down(point.y.value);
                canvas.with_tip(&point.tip, |canvas| {
                    canvas.curve(&[(LEFT, y), (self.right, y)], series.style);
                    self.draw_interval(canvas, self.right, point, series.style.colour);
                });
            }
        }
    }

    fn draw_labels(&self, canvas: &mut Canvas) {
        let points = self.plot.series.iter().flat_map(Series::placed);
        let labelled: Vec<_> = points.filter(|(_, point)| !point.label.is_empty()).collect();
        if !(1..=MOST_LABELS).contains(&labelled.len()) {
            return;
        }
        let mut space = FreeSpace::within((LEFT, self.top), (self.right, self.bottom));
        for series in &self.plot.series {
            let places: Vec<Place> = series.placed().map(|point| self.place(point)).collect();
            space.avoid(&places, self.plot.mark == Mark::Lines);
        }
        for (x, point) in labelled {
            if let Some(place) = space.take(self.place((x, point)), Font::NOTE.width(&point.label))
            {
                canvas.text(place, &point.label, Font::NOTE, Anchor::Middle);
            }
        }
    }
}
