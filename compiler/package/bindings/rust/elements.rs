/// A string of ONNX's, which may hold any bytes. It prints as UTF-8, as far as it is that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<'a>(pub &'a [u8]);

impl<'a> Text<'a> {
    /// The text, if it is UTF-8.
    pub fn to_str(self) -> Result<&'a str, str::Utf8Error> {
        str::from_utf8(self.0)
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(self.0))
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.to_str() {
            Ok(text) => write!(formatter, "{text:?}"),
            Err(_) => write!(formatter, "b\"{}\"", self.0.escape_ascii()),
        }
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl Dtype {
    fn from_code(code: i32) -> Option<Self> {
        DTYPES.iter().copied().find(|dtype| *dtype as i32 == code)
    }

    /// What `count` elements take in the C API, where a string is a pointer and a length.
    fn bytes(self, count: usize) -> usize {
        match self {
            Self::String => count * 2 * size_of::<usize>(),
            _ => (count * self.bits()).div_ceil(8),
        }
    }
}

/// What holds the elements of an input. A float of 16 or 8 bits is its bits, a complex number is
/// two floats, and elements of 6, 4 and 2 bits are packed into `u8`s. A string is a `&str`, a
/// `String` or a [`Text`].
///
/// # Safety
///
/// A slice of a type of your own, such as `half::f16`, must be laid out as the C API lays out
/// each of its `DTYPES`, with no padding.
pub unsafe trait Element: Clone {
    /// The dtypes that it holds.
    const DTYPES: &'static [Dtype];

    #[doc(hidden)]
    fn text(&self) -> &[u8] {
        &[]
    }
}

/// What holds the elements of an output, which lasts for `'s`. A string is a [`Text`].
///
/// # Safety
///
/// Any bits must be a value of a type of your own, and it may need no more alignment than one
/// element of its dtypes has.
pub unsafe trait OutputElement<'s>: Element + 's {
    /// # Safety
    ///
    /// `data` must hold `count` elements of `dtype`, one of `DTYPES`, for `'s`.
    #[doc(hidden)]
    unsafe fn read(dtype: Dtype, data: *const c_void, count: usize) -> Cow<'s, [Self]> {
        // SAFETY: the promises of the caller and of the implementation.
        Cow::Borrowed(unsafe { view(data.cast(), dtype.bytes(count) / size_of::<Self>()) })
    }
}

macro_rules! number {
    ($type:ty: $($dtype:ident),+) => {
        // SAFETY: C holds these dtypes in arrays of the same type.
        unsafe impl Element for $type {
            const DTYPES: &'static [Dtype] = &[$(Dtype::$dtype),+];
        }
        // SAFETY: any bits are a number.
        unsafe impl OutputElement<'_> for $type {}
    };
}

// SAFETY: both are a byte that holds 0 or 1.
unsafe impl Element for bool {
    const DTYPES: &'static [Dtype] = &[Dtype::Bool];
}

// SAFETY: the bytes are converted, since a model or an extern operator may give any.
unsafe impl<'s> OutputElement<'s> for bool {
    unsafe fn read(_: Dtype, data: *const c_void, count: usize) -> Cow<'s, [Self]> {
        // SAFETY: the caller's promise.
        let bytes: &[u8] = unsafe { view(data.cast(), count) };
        bytes.iter().map(|byte| *byte != 0).collect()
    }
}

macro_rules! string {
    ($type:ty: $bytes:expr) => {
        // SAFETY: `lend` lays strings out itself.
        unsafe impl Element for $type {
            const DTYPES: &'static [Dtype] = &[Dtype::String];

            fn text(&self) -> &[u8] {
                $bytes(self)
            }
        }
    };
}

string!(&str: str::as_bytes);
string!(String: String::as_bytes);
string!(Text<'_>: |text: &Self| text.0);

// SAFETY: the pointers and the lengths are converted.
unsafe impl<'s> OutputElement<'s> for Text<'s> {
    unsafe fn read(_: Dtype, data: *const c_void, count: usize) -> Cow<'s, [Self]> {
        let pointers = data.cast::<*const u8>();
        // SAFETY: the library gives a pointer for each string, and then a length for each.
        unsafe {
            let lengths = view(pointers.wrapping_add(count).cast::<usize>(), count);
            let texts = view(pointers, count).iter().zip(lengths);
            texts.map(|(text, n)| Text(view(*text, *n))).collect()
        }
    }
}

/// Calls a function of the C API with the address and the size of `elements`. Numbers stay where
/// they are, and the library copies strings.
fn lend<T: Element>(
    dtype: Dtype,
    elements: &[T],
    call: impl FnOnce(c::Data, usize) -> i32,
) -> Result<()> {
    if dtype != Dtype::String {
        return check(call(elements.as_ptr().cast(), size_of_val(elements)));
    }
    let texts = elements.iter().map(T::text);
    let pointers = texts.clone().map(|text| text.as_ptr() as usize);
    let words: Vec<usize> = pointers.chain(texts.map(<[u8]>::len)).collect();
    check(call(words.as_ptr().cast(), size_of_val(words.as_slice())))
}
