//! No input may panic or hang the reader of recordings, and one that it accepts must play with
//! nothing lost.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    cardmark::fuzzing::play(bytes);
});
