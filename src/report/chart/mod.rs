//! Draws charts as SVG. Nothing here knows about result rows.

pub(super) mod axis;
pub(super) mod bars;
mod canvas;
mod labels;
pub(super) mod style;
pub(super) mod xy;

use maud::{Markup, html};

use canvas::{Anchor, Canvas, Font, LINE_HEIGHT};

/// The width of a chart, in pixels.
const WIDTH: f64 = 540.0;
const MARGIN: f64 = 8.0;

/// The words above and below a chart.
pub(super) struct Caption {
    pub title: String,
    pub notes: Vec<Note>,
}

pub(super) enum Note {
    Plain(String),
    Alarm(String),
}

/// A finished chart.
pub(super) struct Chart {
    title: String,
    width: f64,
    height: f64,
    body: Markup,
}

impl Chart {
    /// `draw` starts at the height that it is given, and returns the height that it reached.
    fn new(caption: &Caption, width: f64, draw: impl FnOnce(&mut Canvas, f64) -> f64) -> Self {
        let mut canvas = Canvas::default();
        let top = paragraph(&mut canvas, &caption.title, Font::TITLE, width, MARGIN);
        let mut bottom = draw(&mut canvas, top + 4.0);
        for note in &caption.notes {
            bottom = match note {
                Note::Plain(text) => paragraph(&mut canvas, text, Font::NOTE, width, bottom),
                Note::Alarm(text) => paragraph(&mut canvas, text, Font::ALARM, width, bottom),
            };
        }
        let height = (bottom + MARGIN).ceil();
        Self { title: caption.title.clone(), width, height, body: canvas.finish() }
    }

    /// An element for a page that holds [`style::hatches`].
    pub fn inline(&self) -> Markup {
        svg(&self.title, self.width, self.height, &self.body)
    }
}

/// One SVG file with the charts in a grid.
pub(super) fn document(title: &str, charts: &[Chart]) -> String {
    let cell_width = charts.iter().map(|chart| chart.width).fold(0.0, f64::max);
    let columns = match charts.len() {
        count if count <= 1 || cell_width > WIDTH => 1,
        2 | 4 => 2,
        _ => 3,
    };
    let (mut placed, mut height) = (Vec::new(), 0.0);
    for line in charts.chunks(columns) {
        let lefts = (0..).map(|column| f64::from(column) * cell_width);
        placed.extend(line.iter().zip(lefts).map(|(chart, left)| (chart, left, height)));
        height += line.iter().map(|chart| chart.height).fold(0.0, f64::max);
    }
    let width = cell_width * columns as f64;
    let body = html! {
        (style::hatches())
        rect width=(width) height=(height) fill="#fff" {}
        @for (chart, left, top) in placed {
            g transform={ "translate(" (left) " " (top) ")" } { (chart.body) }
        }
    };
    svg(title, width, height, &body).into_string() + "\n"
}

fn svg(title: &str, width: f64, height: f64, body: &Markup) -> Markup {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) } role="img" aria-label=(title)
            font-family="Helvetica, Arial, sans-serif" { (body) }
    }
}

/// Writes wrapped text from `top` down, and returns where it ends.
fn paragraph(canvas: &mut Canvas, text: &str, font: Font, width: f64, top: f64) -> f64 {
    let lines = font.wrap(text, width - 2.0 * MARGIN);
    for (index, line) in lines.iter().enumerate() {
        canvas.text((MARGIN, top + (index as f64 + 0.5) * LINE_HEIGHT), line, font, Anchor::Start);
    }
    top + lines.len() as f64 * LINE_HEIGHT
}

/// Lays out a legend from `top` down, and returns where it ends. `sample` draws an entry's sample,
/// 24 pixels wide, from the point given.
fn legend(
    canvas: &mut Canvas,
    names: &[&str],
    (width, top): (f64, f64),
    sample: impl Fn(&mut Canvas, usize, (f64, f64)),
) -> f64 {
    let (mut left, mut middle) = (MARGIN, top + LINE_HEIGHT / 2.0);
    for (index, name) in names.iter().enumerate() {
        let name = Font::LABEL.shorten(name, width / 2.0);
        let entry_width = 29.0 + Font::LABEL.width(&name);
        if left + entry_width > width - MARGIN {
            (left, middle) = (MARGIN, middle + LINE_HEIGHT);
        }
        sample(canvas, index, (left, middle));
        canvas.text((left + 29.0, middle), &name, Font::LABEL, Anchor::Start);
        left += entry_width + 12.0;
    }
    middle + LINE_HEIGHT
}
