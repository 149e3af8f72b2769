//! Draws charts, as SVG or PDF. Nothing here knows about result rows.
//!
//! Most of this module lays a figure out for a column of 85 mm. None of the plotting crates below
//! folds a long row of bars into strips, or keeps labels off curves. Beyond that:
//!
//! - plotters 0.3 draws on whole pixels, and its SVG has neither hatching nor tooltips.
//! - poloto 19 has no logarithmic scale and no error bars.
//! - charming 0.6 draws with JavaScript, in the page or in an embedded engine.
//! - kuva 0.6 has all of those, and PDF, but brings some 90 crates for it.

mod area;
pub(super) mod axis;
pub(super) mod bars;
mod canvas;
mod font;
mod frame;
pub(super) mod heat;
mod labels;
mod legend;
mod pdf;
pub(super) mod plot;
pub(super) mod sheet;
pub(super) mod style;
mod svg;
pub(super) mod unit;

use std::collections::BTreeSet;

use anyhow::Result;
use maud::Markup;

use canvas::{Anchor, Canvas};
use font::{Font, LINE_HEIGHT};
pub(super) use svg::hatches;

/// The width of a chart on a page, in pixels. A phone shows it whole, and a laptop three abreast.
const WIDTH: f64 = 354.0;
const MARGIN: f64 = 4.0;

/// The words above and below a chart.
#[derive(Clone)]
pub(super) struct Caption {
    pub title: String,
    pub notes: Vec<Note>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Note {
    Plain(String),
    Alarm(String),
}

impl Note {
    fn styled(&self) -> (&str, Font) {
        match self {
            Self::Plain(text) => (text, Font::NOTE),
            Self::Alarm(text) => (text, Font::ALARM),
        }
    }
}

/// A finished chart.
pub(crate) struct Chart {
    /// What a screen reader or a PDF viewer calls it.
    name: String,
    width: f64,
    height: f64,
    /// The pixels to each unit of the canvas. Below 1, the chart was shrunk to fit.
    zoom: f64,
    canvas: Canvas,
}

impl Chart {
    /// `draw` starts at the height that it is given, and returns the height that it reached.
    fn new(caption: &Caption, width: f64, draw: impl FnOnce(&mut Canvas, f64) -> f64) -> Self {
        let mut canvas = Canvas::default();
        let top = paragraph(&mut canvas, &caption.title, Font::TITLE, width, MARGIN);
        let bottom = draw(&mut canvas, top + 2.0);
        let height = (notes(&mut canvas, &caption.notes, width, bottom) + MARGIN).ceil();
        Self { name: caption.title.clone(), width, height, zoom: 1.0, canvas }
    }

    /// An element for a page that holds the [`hatches`].
    pub fn inline(&self) -> Markup {
        svg::inline(self)
    }

    pub fn svg(&self) -> String {
        svg::document(self)
    }

    /// The file, and the characters that its fonts lack.
    pub fn pdf(&self) -> Result<(Vec<u8>, BTreeSet<char>)> {
        pdf::document(self)
    }

    /// The size of its smallest text, in points.
    pub fn smallest_text(&self) -> f64 {
        Font::NOTE.size * self.zoom * pdf::POINTS_PER_PIXEL
    }
}

/// Writes wrapped text from `top` down, and returns where it ends.
fn paragraph(canvas: &mut Canvas, text: &str, font: Font, width: f64, top: f64) -> f64 {
    let lines = font.wrap(text, width - 2.0 * MARGIN);
    canvas.lines((MARGIN, top), &lines, font, Anchor::Start);
    top + lines.len() as f64 * LINE_HEIGHT
}

fn notes(canvas: &mut Canvas, notes: &[Note], width: f64, top: f64) -> f64 {
    let styled = notes.iter().map(Note::styled);
    styled.fold(top, |top, (text, font)| paragraph(canvas, text, font, width, top))
}

fn largest(lengths: impl IntoIterator<Item = f64>) -> f64 {
    lengths.into_iter().fold(0.0, f64::max)
}
