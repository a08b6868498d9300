use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::marker::PhantomData;
use std::sync::{Arc, Weak};
use std::{any, fmt, ptr, slice, str};

/// The functions of lapidary.h. A size that cannot be negative passes as a `usize`.
mod c {
    use std::ffi::{c_char, c_void};

    pub type Model = *const c_void;
    pub type Session = *mut c_void;
    pub type Data = *const c_void;
    pub type Shape = *const usize;

    #[rustfmt::skip]
    unsafe extern "C" {
        pub fn lapidary_last_error() -> *const c_char;

        pub fn lapidary_input_count(model: Model) -> i32;
        pub fn lapidary_required_input_count(model: Model) -> i32;
        pub fn lapidary_output_count(model: Model) -> i32;
        pub fn lapidary_input_info(model: Model, index: i32, name: &mut *const c_char, dtype: &mut i32, shape: &mut *const i64, rank: &mut i32) -> i32;
        pub fn lapidary_output_info(model: Model, index: i32, name: &mut *const c_char, dtype: &mut i32, shape: &mut *const i64, rank: &mut i32) -> i32;
        pub fn lapidary_input_kind(model: Model, index: i32, kind: &mut i32, is_optional: &mut i32, key_dtype: &mut i32) -> i32;
        pub fn lapidary_output_kind(model: Model, index: i32, kind: &mut i32, is_optional: &mut i32, key_dtype: &mut i32) -> i32;
        pub fn lapidary_input_dim_name(model: Model, index: i32, axis: i32, name: &mut *const c_char) -> i32;
        pub fn lapidary_output_dim_name(model: Model, index: i32, axis: i32, name: &mut *const c_char) -> i32;
        pub fn lapidary_find_input(model: Model, name: *const c_char, index: &mut i32) -> i32;
        pub fn lapidary_find_output(model: Model, name: *const c_char, index: &mut i32) -> i32;

        pub fn lapidary_get_model_text(model: Model, field: i32, text: &mut Data, length: &mut usize) -> i32;
        pub fn lapidary_get_model_version(model: Model, version: &mut i64) -> i32;
        pub fn lapidary_metadata_count(model: Model) -> i32;
        pub fn lapidary_get_metadata(model: Model, index: i32, key: &mut Data, key_length: &mut usize, value: &mut Data, value_length: &mut usize) -> i32;

        pub fn lapidary_session_create(model: Model, options: *const c_char, session: &mut Session) -> i32;
        pub fn lapidary_session_destroy(session: Session);
        pub fn lapidary_run(session: Session) -> i32;
        pub fn lapidary_cancel(session: Session) -> i32;
        pub fn lapidary_resume(session: Session) -> i32;

        pub fn lapidary_reset_input(session: Session, index: i32) -> i32;
        pub fn lapidary_set_input(session: Session, index: i32, dtype: i32, shape: Shape, rank: i32, data: Data, bytes: usize) -> i32;
        pub fn lapidary_set_input_keys(session: Session, index: i32, dtype: i32, count: usize, keys: Data, bytes: usize) -> i32;
        pub fn lapidary_start_sequence(session: Session, index: i32) -> i32;
        pub fn lapidary_append_to_sequence(session: Session, index: i32, dtype: i32, shape: Shape, rank: i32, data: Data, bytes: usize) -> i32;

        pub fn lapidary_output_present(session: Session, index: i32, is_present: &mut i32) -> i32;
        pub fn lapidary_get_output(session: Session, index: i32, shape: &mut Shape, rank: &mut i32, data: &mut Data) -> i32;
        pub fn lapidary_get_output_keys(session: Session, index: i32, count: &mut usize, keys: &mut Data) -> i32;
        pub fn lapidary_get_sequence_length(session: Session, index: i32, length: &mut usize) -> i32;
        pub fn lapidary_get_sequence_tensor(session: Session, index: i32, position: usize, shape: &mut Shape, rank: &mut i32, data: &mut Data) -> i32;

        pub fn lapidary_state_count(model: Model) -> i32;
        pub fn lapidary_state_info(model: Model, index: i32, name: &mut *const c_char, dtype: &mut i32, shape: &mut *const i64, rank: &mut i32, growing_axis: &mut i32) -> i32;
        pub fn lapidary_find_state(model: Model, name: *const c_char, index: &mut i32) -> i32;
        pub fn lapidary_reset_state(session: Session) -> i32;
        pub fn lapidary_truncate_state(session: Session, length: i64) -> i32;
        pub fn lapidary_get_state_length(session: Session, length: &mut usize) -> i32;
        pub fn lapidary_get_state(session: Session, index: i32, shape: &mut Shape, rank: &mut i32, data: &mut Data) -> i32;
        pub fn lapidary_set_state(session: Session, index: i32, dtype: i32, shape: Shape, rank: i32, data: Data, bytes: usize) -> i32;
    }
}

/// The `LAPIDARY_ERROR_` codes of lapidary.h.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An index out of range, an unknown name, or another kind of value.
    Argument = 1,
    /// An option that is unknown or malformed.
    Option,
    /// A dtype, a shape or a number of elements that does not suit the model.
    Tensor,
    /// An index out of range in the data, or a text that is no number.
    Data,
    /// An input that is not set, or an output that has no value.
    State,
    /// Memory ran out, or would exceed the option `memory_limit`.
    Memory,
    /// The machine lacks the CPU, GPU, driver or library that the model needs.
    Unsupported,
    /// The CUDA driver or cuBLASLt reported a failure.
    Device,
    /// A function that `--extern-op` has bound reported a failure.
    Extern,
    /// The weights file is missing, cut short, or not this library's.
    Weights,
    /// A [`Canceller`] has stopped the run.
    Cancelled,
}

/// A failure and its message. The session stays usable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// What a call that can fail returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

fn fail<T>(kind: ErrorKind, message: String) -> Result<T> {
    Err(Error { kind, message })
}

/// Takes what a function of the C API has just returned on this thread.
fn check(status: i32) -> Result<()> {
    let kind = match status {
        0 => return Ok(()),
        1 => ErrorKind::Argument,
        2 => ErrorKind::Option,
        3 => ErrorKind::Tensor,
        4 => ErrorKind::Data,
        5 => ErrorKind::State,
        6 => ErrorKind::Memory,
        8 => ErrorKind::Device,
        9 => ErrorKind::Extern,
        10 => ErrorKind::Weights,
        11 => ErrorKind::Cancelled,
        _ => ErrorKind::Unsupported,
    };
    // SAFETY: the message ends in a zero byte, and only this thread's next call changes it.
    let message = unsafe { CStr::from_ptr(c::lapidary_last_error()) };
    fail(kind, message.to_string_lossy().into_owned())
}

fn to_c_string(text: &str, kind: ErrorKind) -> Result<CString> {
    CString::new(text).or_else(|_| fail(kind, format!("{text:?} holds a zero byte")))
}

/// The library refuses an index or a rank that is this large.
fn to_i32(number: usize) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

/// # Safety
///
/// Unless `count` is 0, `data` must point to that many elements, which stay unchanged for `'a`.
unsafe fn view<'a, T>(data: *const T, count: usize) -> &'a [T] {
    match count {
        0 => &[],
        // SAFETY: the caller's promise.
        _ => unsafe { slice::from_raw_parts(data, count) },
    }
}
