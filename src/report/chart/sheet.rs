//! Sets plots in a grid under one legend, at a size that suits a paper or at a given one.

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

use super::axis::Axis;
use super::canvas::Canvas;
use super::font::Font;
use super::frame::Frame;
use super::legend::{self, Sample};
use super::plot::Plot;
use super::{Caption, Chart, Note, WIDTH, largest, notes, paragraph};

const PIXELS_PER_INCH: f64 = 96.0;
const PIXELS_PER_MM: f64 = PIXELS_PER_INCH / 25.4;
const ONE_COLUMN: f64 = 85.0 * PIXELS_PER_MM;
const TWO_COLUMNS: f64 = 178.0 * PIXELS_PER_MM;

/// The most strips that one column of a paper holds, one below the other.
const MOST_STACKED: usize = 4;

const NARROWEST_PANEL: f64 = 150.0;
const LOWEST_PLOT: f64 = 56.0;

/// The width and height of a whole figure, in pixels.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Size(f64, f64);

impl FromStr for Size {
    type Err = anyhow::Error;

    /// `640x400`, `85x60mm` or `3.3in x 2in`.
    fn from_str(text: &str) -> Result<Self> {
        const EXPECTED: &str =
            "expected WIDTHxHEIGHT in pixels, or in mm, cm, in or pt, as in 85x60mm";
        let text = text.to_lowercase().replace("px", "PX");
        let (width, height) = text.split_once(['x', '×']).context(EXPECTED)?;
        let length = |text: &str| {
            let text = text.trim();
            let number = text.trim_end_matches(char::is_alphabetic);
            let unit = match &text[number.len()..] {
                "" => None,
                "PX" => Some(1.0),
                "mm" => Some(PIXELS_PER_MM),
                "cm" => Some(10.0 * PIXELS_PER_MM),
                "in" => Some(PIXELS_PER_INCH),
                "pt" => Some(PIXELS_PER_INCH / 72.0),
                _ => return None,
            };
            Some((number.trim().parse::<f64>().ok()?, unit))
        };
        let ((width, own), (height, last)) = length(width).zip(length(height)).context(EXPECTED)?;
        let size = Self(width * own.or(last).unwrap_or(1.0), height * last.or(own).unwrap_or(1.0));
        ensure!(
            [size.0, size.1].iter().all(|side| (96.0..=10_000.0).contains(side)),
            "each side must be from 96 to 10,000 pixels, and 96 make an inch; other units need \
             naming, as in 85x60mm"
        );
        Ok(size)
    }
}

/// Gives neighbouring plots one kind of scale across and one upwards.
pub(in crate::report) fn align(plots: &mut [Plot]) {
    Axis::share_kind(plots.iter_mut().map(|plot| &mut plot.x));
    Axis::share_kind(plots.iter_mut().map(|plot| &mut plot.y));
}

/// A chart for each plot, to stand together on a page.
pub(in crate::report) fn each_alone(mut plots: Vec<Plot>) -> Vec<Chart> {
    align(&mut plots);
    let alone = |mut plot: Plot| {
        let caption = Caption { title: std::mem::take(&mut plot.caption.title), notes: Vec::new() };
        Sheet { name: caption.title.clone(), caption, plots: vec![plot] }.lay_out(WIDTH, 1, 190.0)
    };
    plots.into_iter().map(alone).collect()
}

pub(in crate::report) struct Sheet {
    /// What a screen reader or a PDF viewer calls it.
    pub name: String,
    pub caption: Caption,
    pub plots: Vec<Plot>,
}

impl Sheet {
    /// One column of a paper wide, or two if one would be too tall.
    pub fn for_paper(&self) -> Chart {
        let stacked: usize = self.plots.iter().map(|plot| plot.strip_count(ONE_COLUMN)).sum();
        let has_names = self.plots.iter().any(|plot| plot.strip_count(TWO_COLUMNS / 3.0) > 1);
        match stacked {
            1 => self.lay_out(ONE_COLUMN, 1, 170.0),
            ..=MOST_STACKED => self.lay_out(ONE_COLUMN, 1, 125.0),
            _ => self.lay_out(TWO_COLUMNS, if has_names { 1 } else { 3 }, 135.0),
        }
    }

    /// At exactly this size. Text keeps its own size, unless the plots would have no room.
    pub fn sized(&self, Size(width, height): Size) -> Chart {
        let mut zoom = 1.0;
        loop {
            if let Some(chart) = self.fitted(width / zoom, height / zoom) {
                return Chart { height: height / zoom, zoom, ..chart };
            }
            zoom *= 0.92;
        }
    }

    /// In the grid that gives the plots the most room.
    fn fitted(&self, width: f64, height: f64) -> Option<Chart> {
        let most = self.plots.len().min((width / NARROWEST_PANEL) as usize);
        let grids = (1..=most).filter_map(|columns| {
            let fits = |plot_height| self.lay_out(width, columns, plot_height).height <= height;
            let (mut low, mut high) = (LOWEST_PLOT, height);
            if !fits(low) {
                return None;
            }
            while high - low > 1.0 {
                let middle = low.midpoint(high);
                *if fits(middle) { &mut low } else { &mut high } = middle;
            }
            let room = low.min(0.75 * (width / columns as f64 - 50.0));
            Some((room, columns, low))
        });
        let (_, columns, plot_height) = grids.max_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(self.lay_out(width, columns, plot_height))
    }

    fn lay_out(&self, width: f64, columns: usize, plot_height: f64) -> Chart {
        // What holds for every plot is said once.
        let is_general = |note: &&Note| self.plots.iter().all(|it| it.caption.notes.contains(note));
        let general = self.plots.iter().take(1).flat_map(|plot| &plot.caption.notes);
        let general = general.filter(is_general).chain(&self.caption.notes).cloned().collect();
        let caption = Caption { title: self.caption.title.clone(), notes: general };

        let cell = width / columns.min(self.plots.len()) as f64;
        let titles_differ = |title: fn(&Plot) -> String| {
            self.plots.iter().any(|plot| title(plot) != title(&self.plots[0]))
        };
        let (each_x, each_y) = (titles_differ(|it| it.x.title()), titles_differ(|it| it.y.title()));
        let frame = |index: usize| Frame {
            width: cell,
            height: plot_height,
            x_title: each_x || index + columns >= self.plots.len(),
            y_title: each_y || index.is_multiple_of(columns),
        };
        let numbered: Vec<_> = self.plots.iter().enumerate().collect();
        let gutters = (0..columns).map(|column| {
            let plots = numbered.iter().skip(column).step_by(columns);
            largest(plots.map(|&(index, plot)| plot.gutter(frame(index))))
        });
        let gutters: Vec<f64> = gutters.collect();

        let draw_line = |canvas: &mut Canvas, line: &[(usize, &Plot)], top: f64| {
            let corner = |index: usize| ((index % columns) as f64 * cell, 0.0);
            let top = largest(line.iter().map(|&(index, plot)| {
                let title = &plot.caption.title;
                canvas.at(corner(index), |canvas| paragraph(canvas, title, Font::TITLE, cell, top))
            }));
            largest(line.iter().map(|&(index, plot)| {
                let own = plot.caption.notes.iter().filter(|note| !is_general(note)).cloned();
                canvas.at(corner(index), |canvas| {
                    let bottom = plot.draw(canvas, frame(index), gutters[index % columns], top);
                    notes(canvas, &Vec::from_iter(own), cell, bottom) + 4.0
                })
            }))
        };
        let chart = Chart::new(&caption, width, |canvas, top| {
            let top = legend::draw(canvas, &self.legend(), width, top);
            numbered.chunks(columns).fold(top, |top, line| draw_line(canvas, line, top))
        });
        Chart { name: self.name.clone(), ..chart }
    }

    fn legend(&self) -> Vec<(&str, Sample)> {
        let mut entries = IndexMap::new();
        let series = self.plots.iter().flat_map(Plot::legend);
        for (name, sample) in series.chain(self.plots.iter().flat_map(Plot::key)) {
            let entry = entries.entry(name).or_insert(sample);
            if let Sample::Curve(_) = sample {
                *entry = sample;
            }
        }
        entries.into_iter().collect()
    }
}
