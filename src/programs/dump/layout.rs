//! The sizes of headers and references in the VM that wrote a dump.
//!
//! The format does not say, but the static fields of the JDK's `Unsafe` do.

use serde::Serialize;

/// In bytes.
#[derive(Clone, Copy, PartialEq, Debug, Serialize)]
pub(crate) struct Layout {
    pub header: u64,
    pub reference: u64,
    /// Where an object array's first element is.
    pub array_header: u64,
    /// Whether the dump told, or these are HotSpot's defaults.
    pub is_from_dump: bool,
}

impl Layout {
    pub(super) const DEFAULT: Self =
        Self { header: 12, reference: 4, array_header: 16, is_from_dump: false };

    /// From JDK 9, and before it.
    pub(super) const TELLING_CLASSES: [&[u8]; 2] =
        [b"jdk/internal/misc/Unsafe", b"sun/misc/Unsafe"];

    /// From one of those classes, if it had been initialised.
    pub(super) fn from_statics(value_of: impl Fn(&[u8]) -> Option<u64>) -> Option<Self> {
        let reference = value_of(b"ARRAY_OBJECT_INDEX_SCALE").filter(|it| matches!(it, 4 | 8))?;
        let base = |name| value_of(name).filter(|base| matches!(base, 12 | 16 | 20 | 24));
        // An array's length follows the header, and padding follows only the largest header.
        let header = (base(b"ARRAY_INT_BASE_OFFSET")? - 4).min(16);
        let array_header = base(b"ARRAY_OBJECT_BASE_OFFSET")?;
        Some(Self { header, reference, array_header, is_from_dump: true })
    }
}
