//! What a dump's figures rest on, in sentences that go wherever the figures do.

use super::{Census, Dump, Layout, RegionSize};
use crate::support::text;

impl Dump {
    pub fn assumed(&self) -> Vec<String> {
        let Census { frame_references, unknown_chunks, cut_arrays, layout, .. } = self.census;
        let Layout { header, reference, is_from_dump, .. } = layout;
        let counted = |count: u64, one, many| text::counted(count as usize, one, many);
        let bound =
            if unknown_chunks + cut_arrays > 0 { " for the references in the dump" } else { "" };
        let sentences = [
            Some(self.region_size.in_words()),
            Some(format!(
                "Every region is taken to be old and to have a set, and dead objects count, so the \
                 count of entries is an upper bound{bound}: G1 remembers nothing from young regions, \
                 and keeps sets only for those that it may collect."
            )),
            (!is_from_dump).then(|| {
                format!(
                    "Headers are taken to be {header} bytes and references {reference}, since the dump \
                     does not say."
                )
            }),
            (frame_references > 0).then(|| {
                format!(
                    "The frames of unmounted virtual threads hold {}, placed as if a thread's frames \
                     were all of one size.",
                    counted(frame_references, "reference", "references")
                )
            }),
            (unknown_chunks > 0).then(|| {
                format!(
                    "The dump lacks the references in the frames of {}, so their entries are missing; \
                     JDK 25 dumps those of unmounted virtual threads.",
                    counted(unknown_chunks, "stack chunk", "stack chunks")
                )
            }),
            (cut_arrays > 0).then(|| {
                let arrays = counted(cut_arrays, "array", "arrays");
                format!("The VM has cut short {arrays} of 4 GiB or more in the dump, so the rest is missing.")
            }),
        ];
        sentences.into_iter().flatten().collect()
    }
}

impl RegionSize {
    fn in_words(self) -> String {
        let size = text::size(self.bytes());
        match (self.given, self.shown) {
            (_, Some(shown)) if shown == self.bytes() => {
                format!("Regions are {size}, as the objects' addresses show.")
            }
            (_, Some(shown)) => format!(
                "Regions are {size}, as --region says, though the objects' addresses show {}.",
                text::size(shown)
            ),
            (Some(_), None) => format!("Regions are {size}, as --region says."),
            (None, None) => format!(
                "Regions are taken to be {size}, since the objects' addresses show no size; give \
                 --region the one that -Xlog:gc+init prints."
            ),
        }
    }
}
