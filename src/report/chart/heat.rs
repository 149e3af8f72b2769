//! A square map of counts, such as the references from each region into each other.

use std::collections::BTreeMap;

use super::axis::{Axis, Estimate};
use super::canvas::{Anchor, Canvas, Outline};
use super::font::{Font, LINE_HEIGHT};
use super::style::{Colour, Stroke};
use super::{Caption, Chart, MARGIN, Note, WIDTH};
use crate::support::text;

/// A larger matrix has its neighbouring lines and columns added together.
const MOST_CELLS: usize = 48;

const LEFT: f64 = 56.0;
const SIDE: f64 = WIDTH - LEFT - 20.0;

/// One hue that only darkens, so that it reads in greyscale. An empty cell is white.
const SHADES: [Colour; 2] = [Colour(0xc9e2f3), Colour(0x04244a)];

pub(in crate::report) struct Matrix {
    /// The axes' titles.
    pub across: String,
    pub down: String,
    /// What the cells count, in the plural.
    pub counted: String,
    /// How many lines it has, and how many columns.
    pub size: usize,
    /// Line, column and count, for the cells that are not empty.
    pub cells: Vec<(usize, usize, f64)>,
}

pub(in crate::report) fn map(caption: &Caption, matrix: &Matrix) -> Chart {
    let size = matrix.size.max(1);
    let merged = size.div_ceil(MOST_CELLS);
    let mut cells = BTreeMap::new();
    for &(line, column, count) in matrix.cells.iter().filter(|cell| cell.2 > 0.0) {
        *cells.entry((line / merged, column / merged)).or_insert(0.0) += count;
    }
    let counts: Vec<Estimate> = cells.values().map(|&count| count.into()).collect();
    let mut caption = caption.clone();
    if merged > 1 {
        caption.notes.push(Note::Plain(format!("Each cell adds up {merged} by {merged}.")));
    }
    let shades = Axis::from_zero(format!("{} in a cell", matrix.counted), &counts);
    let shades = shades.logarithmic_if(true);
    let scale = shades.scale(4.0);

    let offset = |index: usize| SIDE * index.min(size) as f64 / size as f64;
    let span = |cell: usize| match (cell * merged, ((cell + 1) * merged).min(size) - 1) {
        (first, last) if first >= last => first.to_string(),
        (first, last) => format!("{first} to {last}"),
    };
    Chart::new(&caption, WIDTH, |canvas, top| {
        let top = top + 6.0;
        let corner = |line, column| (LEFT + offset(column * merged), top + offset(line * merged));
        for (&(line, column), &count) in &cells {
            let amount = if count < 1e3 { count.to_string() } else { text::number(count) };
            let tip = format!("{} into {}: {amount}", span(line), span(column));
            canvas.with_tip(&tip, |canvas| {
                let shade = shade(scale.share(count));
                canvas.patch(corner(line, column), corner(line + 1, column + 1), shade);
            });
        }
        let bottom = draw_frame(canvas, matrix, top);
        if cells.is_empty() {
            return bottom;
        }
        let across = |share: f64| LEFT + share * SIDE;
        for step in 0..MOST_CELLS {
            let share = step as f64 / MOST_CELLS as f64;
            canvas.patch((across(share), bottom), (across(1.0), bottom + 8.0), shade(share));
        }
        for (value, label) in scale.ticks.iter().filter(|(value, _)| value.fract() == 0.0) {
            let x = across(scale.share(*value));
            canvas.line(&[(x, bottom + 8.0), (x, bottom + 11.0)], Stroke::AXIS);
            canvas.text((x, bottom + 19.0), label, Font::NOTE, Anchor::Middle);
        }
        canvas.text((across(0.5), bottom + 33.0), &shades.title(), Font::NOTE, Anchor::Middle);
        bottom + 43.0
    })
}

fn shade(share: f64) -> Colour {
    SHADES[0].towards(SHADES[1], share)
}

/// Draws the border, the numbers and the titles, and returns the height reached.
fn draw_frame(canvas: &mut Canvas, matrix: &Matrix, top: f64) -> f64 {
    let (right, bottom) = (LEFT + SIDE, top + SIDE);
    let corners = vec![(LEFT, top), (right, top), (right, bottom), (LEFT, bottom)];
    canvas.path(Outline::Polygon(corners), None, Some(Stroke::AXIS));
    let step = matrix.size.div_ceil(6).next_power_of_two();
    for index in (0..matrix.size).step_by(step) {
        let (offset, label) = (SIDE * (index as f64 + 0.5) / matrix.size as f64, index.to_string());
        let (x, y) = (LEFT + offset, top + offset);
        canvas.line(&[(x, bottom), (x, bottom + 3.0)], Stroke::AXIS);
        canvas.text((x, bottom + 11.0), &label, Font::NOTE, Anchor::Middle);
        canvas.line(&[(LEFT - 3.0, y), (LEFT, y)], Stroke::AXIS);
        canvas.text((LEFT - 5.0, y), &label, Font::NOTE, Anchor::End);
    }
    let side = (MARGIN + LINE_HEIGHT / 2.0, top.midpoint(bottom));
    canvas.turned_text(side, &matrix.down, Font::LABEL, Anchor::Middle, 90.0);
    canvas.text((LEFT.midpoint(right), bottom + 26.0), &matrix.across, Font::LABEL, Anchor::Middle);
    bottom + 40.0
}
