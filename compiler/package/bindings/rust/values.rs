/// Elements in row-major order, borrowed or owned, and their shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor<'a, T: Clone> {
    data: Cow<'a, [T]>,
    shape: Vec<usize>,
}

impl<'a, T: Clone> Tensor<'a, T> {
    /// Takes a slice or a `Vec`, and copies neither. With an empty shape, the tensor is a scalar.
    /// A run checks that the shape counts the elements.
    pub fn new(data: impl Into<Cow<'a, [T]>>, shape: &[usize]) -> Self {
        let (data, shape) = (data.into(), shape.to_vec());
        Self { data, shape }
    }

    /// The elements.
    pub fn data(&self) -> &[T] {
        &self.data
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Copies the elements if they are borrowed, so that an output outlasts the next run.
    pub fn into_owned<'b>(self) -> Tensor<'b, T> {
        let (data, shape) = (Cow::Owned(self.data.into_owned()), self.shape);
        Tensor { data, shape }
    }
}

/// A map, or a sequence of maps that have the same keys.
#[derive(Clone, Debug, PartialEq)]
pub struct Map<'a, K, V: Clone> {
    /// Strings or `i64`s, such as a classifier's labels.
    pub keys: Vec<K>,
    /// Of shape `[keys]`, or for a sequence of maps `[maps, keys]`.
    pub values: Tensor<'a, V>,
}

/// A value for an input, which is borrowed for `'a`: a `&Tensor`, a `&[Tensor]` for a sequence, a
/// `&Map`, or an `Option` of one of those.
pub trait Input<'a> {
    /// # Safety
    ///
    /// No other thread may be using `session`, and it may not read the input after `'a`.
    #[doc(hidden)]
    unsafe fn set(self, session: *mut c_void, slot: &Slot) -> Result<()>;
}

/// The value of an output, which lasts for `'s`: a `Tensor`, a `Vec<Tensor>` for a sequence, a
/// `Map`, or an `Option` of one of those.
pub trait Output<'s>: Sized {
    /// # Safety
    ///
    /// No other thread may be using `session`, and it may neither run nor end within `'s`.
    #[doc(hidden)]
    unsafe fn get(session: *mut c_void, slot: &Slot) -> Result<Self>;
}

impl Slot {
    fn expect_kind(&self, kinds: &[Kind]) -> Result<()> {
        let needed = match self.kind {
            kind if kinds.contains(&kind) => return Ok(()),
            Kind::Tensor => "a Tensor",
            Kind::Sequence => "a sequence of Tensors",
            Kind::Map | Kind::MapSequence => "a Map",
        };
        fail(ErrorKind::Argument, format!("{self} is {needed}"))
    }

    fn expect_element<T: Element>(&self, dtype: Dtype) -> Result<()> {
        if T::DTYPES.contains(&dtype) {
            return Ok(());
        }
        let given = any::type_name::<T>();
        let message = format!("{self} has elements of {dtype:?}, which {given} does not hold");
        fail(ErrorKind::Tensor, message)
    }

    /// Returns the dtype of the keys.
    fn expect_map<K: Element, V: Element>(&self) -> Result<Dtype> {
        self.expect_kind(&[Kind::Map, Kind::MapSequence])?;
        let keys = self.key_dtype.expect("a map has keys");
        self.expect_element::<K>(keys)?;
        self.expect_element::<V>(self.dtype)?;
        Ok(keys)
    }
}

/// Wraps round for a shape that the library refuses.
fn count_elements(shape: &[usize]) -> usize {
    shape.iter().copied().fold(1, usize::wrapping_mul)
}

type SetTensor = unsafe extern "C" fn(c::Session, i32, i32, c::Shape, i32, c::Data, usize) -> i32;

impl<T: Element> Tensor<'_, T> {
    /// # Safety
    ///
    /// As for `Input::set`, and `T` must hold the slot's dtype.
    unsafe fn give(&self, set: SetTensor, session: c::Session, slot: &Slot) -> Result<()> {
        let (shape, length) = (self.shape(), self.data.len());
        // Given half the strings, the library would take their lengths for the other pointers.
        if slot.dtype == Dtype::String && length != count_elements(shape) {
            let message = format!("{slot} has {length} strings, but the shape {shape:?}");
            return fail(ErrorKind::Tensor, message);
        }
        let (dtype, rank) = (slot.dtype as i32, to_i32(shape.len()));
        // SAFETY: the library checks the shape against the model and against `bytes`.
        lend(slot.dtype, &self.data, |data, bytes| unsafe {
            set(
                session,
                slot.index,
                dtype,
                shape.as_ptr(),
                rank,
                data,
                bytes,
            )
        })
    }
}

impl<'a, T: Element> Input<'a> for &'a Tensor<'_, T> {
    unsafe fn set(self, session: *mut c_void, slot: &Slot) -> Result<()> {
        slot.expect_kind(&[Kind::Tensor])?;
        slot.expect_element::<T>(slot.dtype)?;
        // SAFETY: the caller's promise.
        unsafe { self.give(c::lapidary_set_input, session, slot) }
    }
}

impl<'a, T: Element> Input<'a> for &'a [Tensor<'_, T>] {
    unsafe fn set(self, session: *mut c_void, slot: &Slot) -> Result<()> {
        slot.expect_kind(&[Kind::Sequence])?;
        slot.expect_element::<T>(slot.dtype)?;
        // SAFETY: the caller's promise.
        unsafe {
            check(c::lapidary_start_sequence(session, slot.index))?;
            self.iter()
                .try_for_each(|tensor| tensor.give(c::lapidary_append_to_sequence, session, slot))
        }
    }
}

impl<'a, K: Element, V: Element> Input<'a> for &'a Map<'_, K, V> {
    unsafe fn set(self, session: *mut c_void, slot: &Slot) -> Result<()> {
        let (dtype, count) = (slot.expect_map::<K, V>()?, self.keys.len());
        // SAFETY: the caller's promise.
        unsafe {
            lend(dtype, &self.keys, |keys, bytes| {
                c::lapidary_set_input_keys(session, slot.index, dtype as i32, count, keys, bytes)
            })?;
            self.values.give(c::lapidary_set_input, session, slot)
        }
    }
}

/// `None` leaves an optional absent, and an input with a default at that.
impl<'a, I: Input<'a>> Input<'a> for Option<I> {
    unsafe fn set(self, session: *mut c_void, slot: &Slot) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Some(value) => value.set(session, slot),
                None => check(c::lapidary_reset_input(session, slot.index)),
            }
        }
    }
}

/// A tensor of the latest run, where it lies in the session's memory.
struct Stored<'s> {
    shape: &'s [usize],
    data: c::Data,
}

impl<'s> Stored<'s> {
    /// Finds a tensor, a map's values, or the tensor at a position of a sequence.
    ///
    /// # Safety
    ///
    /// As for `Output::get`.
    unsafe fn find(session: c::Session, slot: &Slot, position: Option<usize>) -> Result<Self> {
        let (mut shape, mut rank, mut data) = (ptr::null(), 0, ptr::null());
        let (index, s, r, d) = (slot.index, &mut shape, &mut rank, &mut data);
        // SAFETY: the caller's promise.
        let shape = unsafe {
            check(match position {
                Some(at) => c::lapidary_get_sequence_tensor(session, index, at, s, r, d),
                None => c::lapidary_get_output(session, index, s, r, d),
            })?;
            view(shape, rank as usize)
        };
        Ok(Self { shape, data })
    }

    /// # Safety
    ///
    /// `dtype` must be the tensor's, and `T` must hold it.
    unsafe fn read<T: OutputElement<'s>>(self, dtype: Dtype) -> Tensor<'s, T> {
        // SAFETY: the caller's promise.
        let data = unsafe { T::read(dtype, self.data, count_elements(self.shape)) };
        Tensor::new(data, self.shape)
    }
}

impl<'s, T: OutputElement<'s>> Output<'s> for Tensor<'s, T> {
    unsafe fn get(session: *mut c_void, slot: &Slot) -> Result<Self> {
        slot.expect_kind(&[Kind::Tensor])?;
        slot.expect_element::<T>(slot.dtype)?;
        // SAFETY: the caller's promise.
        unsafe { Ok(Stored::find(session, slot, None)?.read(slot.dtype)) }
    }
}

impl<'s, T: OutputElement<'s>> Output<'s> for Vec<Tensor<'s, T>> {
    unsafe fn get(session: *mut c_void, slot: &Slot) -> Result<Self> {
        slot.expect_kind(&[Kind::Sequence])?;
        slot.expect_element::<T>(slot.dtype)?;
        let mut length = 0;
        // SAFETY: the caller's promise.
        unsafe {
            let status = c::lapidary_get_sequence_length(session, slot.index, &mut length);
            check(status)?;
            (0..length)
                .map(|at| Ok(Stored::find(session, slot, Some(at))?.read(slot.dtype)))
                .collect()
        }
    }
}

impl<'s, K: OutputElement<'s>, V: OutputElement<'s>> Output<'s> for Map<'s, K, V> {
    unsafe fn get(session: *mut c_void, slot: &Slot) -> Result<Self> {
        let dtype = slot.expect_map::<K, V>()?;
        let (mut count, mut keys) = (0, ptr::null());
        // SAFETY: the caller's promise.
        unsafe {
            let status = c::lapidary_get_output_keys(session, slot.index, &mut count, &mut keys);
            check(status)?;
            let keys = K::read(dtype, keys, count).into_owned();
            let values = Stored::find(session, slot, None)?.read(slot.dtype);
            Ok(Map { keys, values })
        }
    }
}

impl<'s, O: Output<'s>> Output<'s> for Option<O> {
    unsafe fn get(session: *mut c_void, slot: &Slot) -> Result<Self> {
        let mut present = 0;
        // SAFETY: the caller's promise.
        unsafe {
            let status = c::lapidary_output_present(session, slot.index, &mut present);
            check(status)?;
            (present != 0).then(|| O::get(session, slot)).transpose()
        }
    }
}
