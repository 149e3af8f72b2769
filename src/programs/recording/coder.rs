//! Numbers and addresses as bytes that deflate well.
//!
//! Most addresses are a recent one or lie just beside it. Those go into one column with the other
//! numbers, where a loop of the program becomes a repeat. The rest are close to random, and are
//! kept apart, a column for each of their bytes.

use anyhow::{Context, Result, bail, ensure};

use super::MAX_ADDRESS;
use crate::heap::WORD;

/// How an address is given: as nothing, in full, or by its distance from the caller's guess or
/// from a recent address.
const NULL: u8 = 0;
const FAR: u8 = 1;
const GUESS: u8 = 2;
const LATEST: u8 = 3;

const RECENT: usize = 32;
const FAR_BYTES: usize = 6;
/// In words. Past this a distance takes as many bits as the address.
const NEAR: u64 = 1024;

/// The latest addresses that were not exact repeats.
#[derive(Default)]
struct Recent {
    addresses: [u64; RECENT],
    latest: usize,
}

impl Recent {
    #[inline]
    fn get(&self, age: usize) -> u64 {
        self.addresses[self.latest.wrapping_sub(age) % RECENT]
    }

    #[inline]
    fn push(&mut self, address: u64) {
        self.latest = (self.latest + 1) % RECENT;
        self.addresses[self.latest] = address;
    }
}

/// Fills one chunk.
#[derive(Default)]
pub(super) struct Encoder {
    control: Vec<u8>,
    far: [Vec<u8>; FAR_BYTES],
    recent: Recent,
}

impl Encoder {
    pub fn len(&self) -> usize {
        self.control.len()
    }

    /// LEB128.
    #[inline]
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.control.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.control.push(number as u8);
    }

    pub fn address(&mut self, address: Option<u64>, guess: u64) {
        let Some(address) = address else { return self.control.push(NULL) };
        let (mut mode, mut base) = (GUESS, guess);
        for age in 0..RECENT {
            if base == address {
                break;
            }
            if self.recent.get(age).abs_diff(address) < base.abs_diff(address) {
                (mode, base) = (LATEST + age as u8, self.recent.get(age));
            }
        }
        let distance = base.abs_diff(address) / WORD;
        if distance < NEAR {
            self.control.push(mode);
            self.number(distance << 1 | u64::from(address < base));
        } else {
            self.control.push(FAR);
            let bytes = (address / WORD).to_le_bytes();
            self.far.iter_mut().zip(bytes).for_each(|(column, byte)| column.push(byte));
        }
        if distance > 0 {
            self.recent.push(address);
        }
    }

    /// Hands the chunk's parts to `write`.
    pub fn finish<T>(self, write: impl FnOnce(&[&[u8]]) -> T) -> T {
        let far_count = (self.far[0].len() as u32).to_le_bytes();
        let far = self.far.iter().map(Vec::as_slice);
        write(
            &[&far_count[..]].into_iter().chain(far).chain([&self.control[..]]).collect::<Vec<_>>(),
        )
    }
}

/// Reads one chunk.
pub(super) struct Decoder<'a> {
    control: &'a [u8],
    far: &'a [u8],
    far_read: usize,
    recent: Recent,
}

impl<'a> Decoder<'a> {
    pub fn new(contents: &'a [u8]) -> Result<Self> {
        let split = |(far_count, rest): (&[u8; 4], &'a [u8])| {
            rest.split_at_checked(u32::from_le_bytes(*far_count) as usize * FAR_BYTES)
        };
        let (far, control) =
            contents.split_first_chunk().and_then(split).context("its columns are too short")?;
        Ok(Self { control, far, far_read: 0, recent: Recent::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.control.is_empty()
    }

    /// A number below `bound`.
    #[inline]
    pub fn number(&mut self, bound: u64, what: &str) -> Result<u64> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.byte()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 && number < bound {
                return Ok(number);
            } else if byte < 0x80 {
                break;
            }
        }
        bail!("{what} is out of range")
    }

    #[inline]
    pub fn address(&mut self, guess: u64) -> Result<Option<u64>> {
        let (address, is_repeat) = match self.byte()? {
            NULL => return Ok(None),
            FAR => (self.far_address()?, false),
            mode => {
                let age = mode.checked_sub(LATEST).map(usize::from);
                ensure!(age < Some(RECENT), "an address is given in an unknown way");
                let base = age.map_or(guess, |age| self.recent.get(age));
                let signed = self.number(2 * NEAR, "a distance")?;
                let bytes = (signed >> 1) * WORD;
                (if signed & 1 == 0 { base + bytes } else { base.wrapping_sub(bytes) }, bytes == 0)
            }
        };
        ensure!(address < MAX_ADDRESS, "an address is out of range");
        if !is_repeat {
            self.recent.push(address);
        }
        Ok(Some(address))
    }

    fn far_address(&mut self) -> Result<u64> {
        let count = self.far.len() / FAR_BYTES;
        ensure!(self.far_read < count, "its columns are too short");
        let byte = |column| u64::from(self.far[column * count + self.far_read]) << (8 * column);
        let word: u64 = (0..FAR_BYTES).map(byte).sum();
        self.far_read += 1;
        Ok(word * WORD)
    }

    #[inline]
    fn byte(&mut self) -> Result<u8> {
        self.control.split_off_first().copied().context("a chunk ends inside a record")
    }
}

/// The low bits of a store's first number. Its site is above them.
pub(super) mod flags {
    pub const ELIDED: u64 = 1;
    pub const COPY: u64 = 2;
    pub const NEW_THREAD: u64 = 4;
    pub const BITS: u32 = 3;
}

/// What a site last stored, and into what: the guesses for its next store.
#[derive(Clone, Copy, Default)]
pub(super) struct Guesses {
    pub holder: u64,
    pub value: u64,
}
