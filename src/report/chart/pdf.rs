//! Writes a chart as a PDF of one page, with the glyphs that it uses embedded. The same chart gives
//! the same bytes on any machine.
//!
//! svg2pdf would do this from the SVG, with some 70 crates to compile.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::TAU;
use std::io::Write;

use anyhow::{Context, Result};
use flate2::{Compression, write::ZlibEncoder};
use pdf_writer::types::{
    CidFontType, ColorSpaceOperand, FontFlags, PaintType, SystemInfo, TilingType, UnicodeCmap,
};
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str, TextStr};
use subsetter::GlyphRemapper;
use ttf_parser::GlyphId;

use super::Chart;
use super::canvas::{Anchor, Canvas, Outline, Shape, Text};
use super::font::{TYPEFACES, Typeface};
use super::style::{Colour, Fill, HATCHES, Hatch, Place, Stroke, TILE};

pub(super) const POINTS_PER_PIXEL: f64 = 72.0 / 96.0;

const IDENTITY: SystemInfo =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

/// The file, and the characters that its fonts lack.
pub(super) fn document(chart: &Chart) -> Result<(Vec<u8>, BTreeSet<char>)> {
    let scale = (chart.zoom * POINTS_PER_PIXEL) as f32;
    let (width, height) = (chart.width as f32 * scale, chart.height as f32 * scale);
    // A PDF's y runs upwards.
    let to_page = [scale, 0.0, 0.0, -scale, 0.0, height];
    let mut painter =
        Painter { content: Content::new(), used: <_>::default(), missing: <_>::default() };
    painter.content.transform(to_page);
    painter.paint(&chart.canvas);

    let mut file = File { pdf: Pdf::new(), next: Ref::new(1) };
    // pdfTeX warns of an included file that is newer than its own output.
    file.pdf.set_version(1, 4);
    let [catalog, tree, page, about] = [(); 4].map(|()| file.next.bump());
    let contents = file.stream(&painter.content.finish())?;
    let hatches = HATCHES.iter().map(|it| (Name(it.name.as_bytes()), file.hatch(it, to_page)));
    let hatches: Vec<_> = hatches.collect();
    let mut fonts = Vec::new();
    for (typeface, used) in TYPEFACES.iter().zip(&painter.used) {
        if used.appears {
            fonts.push((Name(typeface.name.as_bytes()), file.font(typeface, used)?));
        }
    }
    file.pdf.catalog(catalog).pages(tree);
    file.pdf.document_info(about).title(TextStr(&chart.name)).creator(TextStr("cardmark"));
    file.pdf.pages(tree).kids([page]).count(1);
    {
        let mut page = file.pdf.page(page);
        page.parent(tree).media_box(Rect::new(0.0, 0.0, width, height)).contents(contents);
        let mut resources = page.resources();
        resources.fonts().pairs(fonts);
        resources.patterns().pairs(hatches);
    }
    Ok((file.pdf.finish(), painter.missing))
}

/// The glyphs that a page takes from one typeface, numbered afresh.
#[derive(Default)]
struct Glyphs {
    appears: bool,
    numbers: GlyphRemapper,
    characters: BTreeMap<u16, char>,
}

struct Painter {
    content: Content,
    /// For each of the typefaces.
    used: [Glyphs; 2],
    missing: BTreeSet<char>,
}

impl Painter {
    fn paint(&mut self, canvas: &Canvas) {
        for shape in &canvas.0 {
            match shape {
                Shape::Path { outline, fill, stroke } => self.path(outline, *fill, *stroke),
                Shape::Text(text) => self.text(text),
                Shape::Tipped(_, inner) => self.paint(inner),
                Shape::Moved((x, y), inner) => {
                    self.content.save_state().transform([1.0, 0.0, 0.0, 1.0, *x as f32, *y as f32]);
                    self.paint(inner);
                    self.content.restore_state();
                }
            }
        }
    }

    fn path(&mut self, outline: &Outline, fill: Option<Fill>, stroke: Option<Stroke>) {
        let content = &mut self.content;
        if let Some(Fill { colour, hatch }) = fill {
            let [red, green, blue] = rgb(colour);
            content.set_fill_rgb(red, green, blue);
            trace(content, outline).fill_nonzero();
            if let Some(hatch) = hatch {
                content.set_fill_color_space(ColorSpaceOperand::Pattern);
                content.set_fill_pattern([], Name(hatch.name.as_bytes()));
                trace(content, outline).fill_nonzero();
            }
        }
        if let Some(stroke) = stroke {
            draw(content, outline, stroke);
        }
    }

    fn text(&mut self, words: &Text) {
        let Text { place: (x, y), text, font, anchor, degrees } = words;
        let typeface = &TYPEFACES[usize::from(font.bold)];
        let used = &mut self.used[usize::from(font.bold)];
        used.appears = true;
        let (mut codes, mut width) = (Vec::new(), 0.0);
        for character in text.chars() {
            let glyph = typeface.face.glyph_index(character);
            let number = used.numbers.remap(glyph.unwrap_or_default().0);
            match glyph {
                Some(_) => _ = used.characters.insert(number, character),
                None => _ = self.missing.insert(character),
            }
            codes.extend(number.to_be_bytes());
            width += font.size * typeface.advance(glyph.unwrap_or_default());
        }
        let back = match anchor {
            Anchor::Start => 0.0,
            Anchor::Middle => width / 2.0,
            Anchor::End => width,
        };
        let (sin, cos) = degrees.to_radians().sin_cos();
        let start = (x - back * cos + words.drop() * sin, y + back * sin + words.drop() * cos);
        let [red, green, blue] = rgb(font.colour);
        self.content
            .set_fill_rgb(red, green, blue)
            .begin_text()
            .set_font(Name(typeface.name.as_bytes()), font.size as f32)
            .set_text_matrix([cos, -sin, -sin, -cos, start.0, start.1].map(rounded))
            .show(Str(&codes))
            .end_text();
    }
}

fn draw(content: &mut Content, outline: &Outline, Stroke { colour, width, dashes }: Stroke) {
    let [red, green, blue] = rgb(colour);
    content.set_stroke_rgb(red, green, blue).set_line_width(width as f32);
    content.set_dash_pattern(dashes.iter().copied().map(rounded), 0.0);
    trace(content, outline).stroke();
}

fn trace<'a>(content: &'a mut Content, outline: &Outline) -> &'a mut Content {
    let mut run = |places: &[Place]| {
        for (index, &(x, y)) in places.iter().enumerate() {
            let step = if index == 0 { Content::move_to } else { Content::line_to };
            step(content, rounded(x), rounded(y));
        }
    };
    match outline {
        Outline::Open(runs) => runs.iter().for_each(|places| run(places)),
        Outline::Polygon(corners) => run(corners),
        Outline::Circle((x, y), radius) => {
            let turns = (0..40).map(|step| (TAU * f64::from(step) / 40.0).sin_cos());
            run(&Vec::from_iter(turns.map(|(sin, cos)| (x + radius * cos, y + radius * sin))));
        }
    }
    if matches!(outline, Outline::Open(_)) { content } else { content.close_path() }
}

fn rounded(length: f64) -> f32 {
    ((length * 1e3).round() / 1e3) as f32
}

fn rgb(colour: Colour) -> [f32; 3] {
    colour.channels().map(|channel| rounded(f64::from(channel) / 255.0))
}

struct File {
    pdf: Pdf,
    next: Ref,
}

impl File {
    fn stream(&mut self, bytes: &[u8]) -> Result<Ref> {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        encoder.write_all(bytes)?;
        let id = self.next.bump();
        self.pdf.stream(id, &encoder.finish()?).filter(Filter::FlateDecode);
        Ok(id)
    }

    fn hatch(&mut self, hatch: &Hatch, to_page: [f32; 6]) -> Ref {
        let (id, tile, mut content) = (self.next.bump(), TILE as f32, Content::new());
        let strokes = Outline::Open(hatch.strokes.iter().map(Vec::from).collect());
        draw(&mut content, &strokes, Stroke::HATCH);
        self.pdf
            .tiling_pattern(id, &content.finish())
            .paint_type(PaintType::Colored)
            .tiling_type(TilingType::ConstantSpacing)
            .bbox(Rect::new(0.0, 0.0, tile, tile))
            .x_step(tile)
            .y_step(tile)
            .matrix(to_page)
            .resources();
        id
    }

    fn font(&mut self, typeface: &Typeface, used: &Glyphs) -> Result<Ref> {
        let subset = subsetter::subset(typeface.file, 0, &used.numbers);
        let program = self.stream(&subset.ok().context("cannot embed the font")?)?;
        let mut characters = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        used.characters.iter().for_each(|(&number, &it)| characters.pair(number, it));
        let characters = self.stream(&characters.finish())?;

        let name = format!("{}+{}", subset_tag(used), typeface.name);
        let name = Name(name.as_bytes());
        let [font, descendant, descriptor] = [(); 3].map(|()| self.next.bump());
        self.pdf
            .type0_font(font)
            .base_font(name)
            .encoding_predefined(Name(b"Identity-H"))
            .descendant_font(descendant)
            .to_unicode(characters);
        let advances = used.numbers.remapped_gids().map(|id| typeface.advance(GlyphId(id)));
        self.pdf
            .cid_font(descendant)
            .subtype(CidFontType::Type2)
            .base_font(name)
            .system_info(IDENTITY)
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(0, advances.map(|ems| rounded(1e3 * ems)));
        let (face, metric) = (&typeface.face, |units: i16| rounded(1e3 * typeface.ems(units)));
        let ttf_parser::Rect { x_min, y_min, x_max, y_max } = face.global_bounding_box();
        self.pdf
            .font_descriptor(descriptor)
            .name(name)
            .flags(FontFlags::SYMBOLIC)
            .bbox(Rect::new(metric(x_min), metric(y_min), metric(x_max), metric(y_max)))
            .italic_angle(0.0)
            .ascent(metric(face.ascender()))
            .descent(metric(face.descender()))
            .cap_height(metric(face.capital_height().unwrap_or(face.ascender())))
            .stem_v(80.0)
            .font_file2(program);
        Ok(font)
    }
}

/// Six capitals that tell this subset from another figure's, when a paper holds both.
fn subset_tag(used: &Glyphs) -> String {
    let glyphs = used.numbers.remapped_gids();
    let hash = glyphs.fold(0u64, |hash, id| hash.wrapping_mul(65_599).wrapping_add(id.into()));
    (0..6).map(|place| char::from(b'A' + (hash / 26u64.pow(place) % 26) as u8)).collect()
}
