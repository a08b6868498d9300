/// What a session keeps from run to run, by `--state`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct State {
    /// That of the input which it feeds.
    pub name: Text<'static>,
    /// That of its elements.
    pub dtype: Dtype,
    /// A dynamic size is `None`.
    pub shape: Vec<Option<usize>>,
    /// `None` if its size stays the same.
    pub growing_axis: Option<usize>,
}

/// The model's states.
pub fn states() -> Vec<State> {
    let describe = |index| {
        let found = find_state(PortId::Index(index));
        let (slot, growing_axis) = found.expect("the model has counted this state");
        let sizes = slot.sizes.unwrap_or_default().iter();
        State {
            name: Text(slot.name.to_bytes()),
            dtype: slot.dtype,
            shape: sizes.map(|size| usize::try_from(*size).ok()).collect(),
            growing_axis,
        }
    };
    // SAFETY: this only reads the model.
    let count = unsafe { c::lapidary_state_count(model()) };
    (0..count as usize).map(describe).collect()
}

/// Returns the axis along which it grows too.
fn find_state(state: PortId<'_>) -> Result<(Slot, Option<usize>)> {
    let index = state.to_index(c::lapidary_find_state)?;
    let (mut name, mut dtype, mut shape) = (ptr::null(), 0, ptr::null());
    let (mut rank, mut axis) = (0, 0);
    // SAFETY: the library checks the index, and gives what lasts for ever.
    let (name, sizes) = unsafe {
        let (n, d, s) = (&mut name, &mut dtype, &mut shape);
        let status = c::lapidary_state_info(model(), index, n, d, s, &mut rank, &mut axis);
        check(status)?;
        (CStr::from_ptr(name), view(shape, rank as usize))
    };
    let slot = Slot {
        noun: "state",
        index,
        name,
        kind: Kind::Tensor,
        dtype: Dtype::from_code(dtype).expect("the library is newer than its module"),
        key_dtype: None,
        sizes: Some(sizes),
        is_optional: false,
    };
    Ok((slot, axis.try_into().ok()))
}

impl Session {
    /// Makes every state what it is in a new session.
    pub fn reset_state(&mut self) -> Result<()> {
        // SAFETY: the session is borrowed exclusively.
        check(unsafe { c::lapidary_reset_state(self.0.0) })
    }

    /// Drops what lies past `length` from each state that grows.
    pub fn truncate_state(&mut self, length: usize) -> Result<()> {
        let length = length.try_into().unwrap_or(i64::MAX);
        // SAFETY: the session is borrowed exclusively.
        check(unsafe { c::lapidary_truncate_state(self.0.0, length) })
    }

    /// The length of the longest state that grows.
    pub fn state_length(&self) -> usize {
        let mut length = 0;
        // SAFETY: this only reads what changes under a `&mut Session`.
        unsafe { c::lapidary_get_state_length(self.0.0, &mut length) };
        length
    }

    /// A state, laid out as the model's input is. It borrows a copy that the session has made.
    pub fn state<'s, 'n, T: OutputElement<'s>>(
        &'s mut self,
        state: impl Into<PortId<'n>>,
    ) -> Result<Tensor<'s, T>> {
        let (slot, _) = find_state(state.into())?;
        slot.expect_element::<T>(slot.dtype)?;
        let (mut shape, mut rank, mut data) = (ptr::null(), 0, ptr::null());
        let (s, r, d) = (&mut shape, &mut rank, &mut data);
        // SAFETY: the copy lasts until the next such call, and the session is borrowed for `'s`.
        unsafe {
            check(c::lapidary_get_state(self.0.0, slot.index, s, r, d))?;
            let shape = view(shape, rank as usize);
            Ok(Stored { shape, data }.read(slot.dtype))
        }
    }

    /// Sets a state to a copy of `value`.
    pub fn set_state<'n, T: Element>(
        &mut self,
        state: impl Into<PortId<'n>>,
        value: &Tensor<'_, T>,
    ) -> Result<()> {
        let (slot, _) = find_state(state.into())?;
        slot.expect_element::<T>(slot.dtype)?;
        // SAFETY: the session is borrowed exclusively, and keeps no pointer to `value`.
        unsafe { value.give(c::lapidary_set_state, self.0.0, &slot) }
    }
}
