//! Measures and wraps text. Nothing is ever cut short.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

use super::style::{ALARM, Colour, INK};

pub(super) const LINE_HEIGHT: f64 = 14.0;

/// A face of DejaVu Sans Condensed. A PDF embeds it. An SVG asks for Helvetica, which is about as
/// wide, and has whatever font the viewer finds fitted to this one's width.
pub(super) struct Typeface {
    pub name: &'static str,
    pub file: &'static [u8],
    pub face: Face<'static>,
}

/// The regular face, then the bold.
pub(super) static TYPEFACES: LazyLock<[Typeface; 2]> = LazyLock::new(|| {
    let files = [
        ("DejaVuSansCondensed", dejavu::sans_condensed::regular()),
        ("DejaVuSansCondensed-Bold", dejavu::sans_condensed::bold()),
    ];
    files.map(|(name, file)| Typeface {
        name,
        file,
        face: Face::parse(file, 0).expect("the built-in font is sound"),
    })
});

impl Typeface {
    /// A length in the font's own units, as a share of its size.
    pub fn ems(&self, units: impl Into<f64>) -> f64 {
        units.into() / f64::from(self.face.units_per_em())
    }

    pub fn advance(&self, glyph: GlyphId) -> f64 {
        self.ems(self.face.glyph_hor_advance(glyph).unwrap_or(0))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Font {
    pub size: f64,
    pub bold: bool,
    pub colour: Colour,
}

impl Font {
    pub const TITLE: Self = Self { size: 11.5, bold: true, colour: INK };
    pub const LABEL: Self = Self { size: 11.0, bold: false, colour: INK };
    pub const NOTE: Self = Self { size: 10.0, bold: false, colour: Colour(0x444444) };
    pub const ALARM: Self = Self { size: 10.0, bold: true, colour: ALARM };

    /// The room that text needs, even where an SVG's viewer does not fit it to a width.
    pub fn width(self, text: &str) -> f64 {
        // Capitals are wider in Helvetica.
        let least = |character: char| if character.is_uppercase() { 0.72 * self.size } else { 0.0 };
        text.chars().map(|character| self.advance(character).max(least(character))).sum()
    }

    /// The width of text as a PDF sets it.
    pub fn natural_width(self, text: &str) -> f64 {
        text.chars().map(|character| self.advance(character)).sum()
    }

    fn advance(self, character: char) -> f64 {
        let typeface = &TYPEFACES[usize::from(self.bold)];
        let glyph = typeface.face.glyph_index(character);
        self.size * glyph.map_or(1.0, |glyph| typeface.advance(glyph))
    }

    /// The width of the widest piece that `wrap` would rather not break.
    pub fn widest_word(self, text: &str) -> f64 {
        super::largest(words(text).map(|word| self.width(word.trim_end())))
    }

    /// Breaks lines at spaces, then after hyphens and dots, and within a word only if it must.
    pub fn wrap(self, text: &str, width: f64) -> Vec<String> {
        let fits = |piece: &str| self.width(piece.trim_end()) <= width;
        let pieces = text.trim().split_inclusive(' ');
        let pieces = pieces.flat_map(|it| if fits(it) { vec![it] } else { words(it).collect() });
        let pieces = pieces.flat_map(|it| match fits(it) {
            true => vec![it],
            false => it.split_inclusive(|_| true).collect(),
        });
        let (mut lines, mut used) = (Vec::<String>::new(), 0.0);
        for piece in pieces {
            match lines.last_mut() {
                Some(line) if used + self.width(piece.trim_end()) <= width => line.push_str(piece),
                _ => {
                    lines.push(piece.to_owned());
                    used = 0.0;
                }
            }
            used += self.width(piece);
        }
        lines.iter().map(|line| line.trim().to_owned()).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive([' ', '-', '.', '/', '_'])
}
