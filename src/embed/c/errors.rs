//! Turning errors and panics into a status and a message, and finding the misuse of pointers.

use std::cell::RefCell;
use std::error::Error as _;
use std::ffi::{CString, c_char, c_int};
use std::panic::{self, AssertUnwindSafe};

use crate::{Error, Result};

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
    static IDENTITY: u8 = const { 0 };
}

#[unsafe(no_mangle)]
pub extern "C" fn cardmark_error() -> *const c_char {
    MESSAGE.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the entry point `name`, and gives the message of its error or its panic.
#[inline(always)]
pub(super) fn contain<R>(name: &str, body: impl FnOnce() -> Result<R>) -> Result<R, String> {
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(outcome)) => Ok(outcome),
        Ok(Err(error)) => Err(keep(name, Some(error))),
        Err(_) => Err(keep(name, None)),
    }
}

#[inline(always)]
pub(super) fn status(name: &str, body: impl FnOnce() -> Result<()>) -> c_int {
    contain(name, body).map_or(-1, |()| 0)
}

#[cold]
fn keep(name: &str, error: Option<Error>) -> String {
    let cause = error.as_ref().and_then(Error::source).map(|it| format!(": {it}"));
    let problem = match error {
        None => "it panicked".to_owned(),
        Some(Error::Reentered) => "this thread is running or holds a pause already".to_owned(),
        Some(error) => error.to_string(),
    };
    let message = format!("cardmark_{name}: {problem}{}", cause.unwrap_or_default());
    let _ = MESSAGE.try_with(|kept| kept.replace(CString::new(&*message).unwrap_or_default()));
    message
}

#[cold]
pub(super) fn misuse(problem: &str) -> Error {
    Error::Invalid(problem.to_owned())
}

/// A number that no other living thread has, and that is never 0.
#[inline(always)]
pub(super) fn this_thread() -> usize {
    IDENTITY.with(|identity| std::ptr::from_ref(identity).addr())
}

/// # Safety
/// `pointer` is null, or valid for `'a`.
#[inline(always)]
pub(super) unsafe fn given<'a, T>(pointer: *const T) -> Result<&'a T> {
    // SAFETY: as the caller promises.
    unsafe { pointer.as_ref() }.ok_or_else(|| misuse("an argument is NULL"))
}

/// # Safety
/// `first` is null, or begins `count` items that are valid for `'a`.
pub(super) unsafe fn array<'a, T>(first: *const T, count: usize) -> Result<&'a [T]> {
    match (first.is_null(), count) {
        (_, 0) => Ok(&[]),
        (true, _) => Err(misuse("an array is NULL")),
        // SAFETY: as the caller promises.
        _ => Ok(unsafe { std::slice::from_raw_parts(first, count) }),
    }
}
