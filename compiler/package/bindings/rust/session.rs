/// Owns a `lapidary_session`.
#[derive(Debug)]
struct Handle(c::Session);

// SAFETY: a session may move between threads.
unsafe impl Send for Handle {}
// SAFETY: any thread may cancel and resume, and to ask for the state's length changes nothing.
// Every other call is made under a `&mut Session`, by a type that is not `Sync` or by one that
// needs `&mut self` for it.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: nothing refers to the session any more.
        unsafe { c::lapidary_session_destroy(self.0) }
    }
}

/// The memory and the threads that run the model. Sessions share the weights, and may run at once.
#[derive(Debug)]
pub struct Session(Arc<Handle>);

impl Session {
    /// Takes options such as `""`, `"threads=2"` or `"device=0;memory_limit=2G"`.
    pub fn new(options: &str) -> Result<Self> {
        let options = to_c_string(options, ErrorKind::Option)?;
        let mut session = ptr::null_mut();
        // SAFETY: the options end in a zero byte.
        check(unsafe { c::lapidary_session_create(model(), options.as_ptr(), &mut session) })?;
        Ok(Self(Arc::new(Handle(session))))
    }

    /// Starts a run whose inputs are given one by one. None is left from an earlier run.
    pub fn inputs<'a>(&mut self) -> Inputs<'_, 'a> {
        let handle = &*self.0;
        // SAFETY: the session is borrowed exclusively. This is done here, and not by a
        // destructor, since one that is forgotten would leave the session a dangling pointer.
        unsafe {
            for index in 0..c::lapidary_input_count(model()) {
                c::lapidary_reset_input(handle.0, index);
            }
        }
        let values = PhantomData;
        Inputs { handle, values }
    }

    /// What another thread can stop this session's runs with.
    pub fn canceller(&self) -> Canceller {
        Canceller(Arc::downgrade(&self.0))
    }

    /// The `lapidary_session`, for what only the C API has, such as device memory.
    pub fn as_mut_ptr(&mut self) -> *mut c_void {
        self.0.0
    }
}

/// Stops a session's runs, from any thread. It does nothing once the session is dropped.
#[derive(Clone, Debug)]
pub struct Canceller(Weak<Handle>);

impl Canceller {
    /// Makes runs fail with [`ErrorKind::Cancelled`], the one in progress too, until `resume`.
    pub fn cancel(&self) {
        self.signal(c::lapidary_cancel);
    }

    /// Undoes `cancel`.
    pub fn resume(&self) {
        self.signal(c::lapidary_resume);
    }

    fn signal(&self, function: unsafe extern "C" fn(c::Session) -> i32) {
        if let Some(handle) = self.0.upgrade() {
            // SAFETY: any thread may call these while the session exists.
            unsafe { function(handle.0) };
        }
    }
}

/// The inputs of one run. It borrows the session for `'s`, and the values for `'a`.
#[derive(Debug)]
#[must_use = "nothing runs until `run` is called"]
pub struct Inputs<'s, 'a> {
    handle: &'s Handle,
    values: PhantomData<&'a ()>,
}

impl<'s, 'a> Inputs<'s, 'a> {
    /// Sets an input, by its index or its name.
    pub fn set<'n>(self, input: impl Into<PortId<'n>>, value: impl Input<'a>) -> Result<Self> {
        let slot = INPUTS.slot(input.into())?;
        // SAFETY: only `run` reads the input, and `self` cannot outlive `'a`.
        unsafe { value.set(self.handle.0, &slot) }?;
        Ok(self)
    }

    /// Sets an input to a tensor that the previous run gave, as for a KV cache. Numbers are not
    /// copied.
    pub fn feed_back<'n>(
        self,
        input: impl Into<PortId<'n>>,
        output: impl Into<PortId<'n>>,
    ) -> Result<Self> {
        let (input, output) = (INPUTS.slot(input.into())?, OUTPUTS.slot(output.into())?);
        input.expect_kind(&[Kind::Tensor])?;
        output.expect_kind(&[Kind::Tensor])?;
        let (session, dtype) = (self.handle.0, output.dtype);
        // SAFETY: an output is valid until the next run returns, and may be an input of that run.
        check(unsafe {
            let Stored { shape, data } = Stored::find(session, &output, None)?;
            let bytes = dtype.bytes(count_elements(shape));
            let (shape, rank) = (shape.as_ptr(), to_i32(shape.len()));
            c::lapidary_set_input(session, input.index, dtype as i32, shape, rank, data, bytes)
        })?;
        Ok(self)
    }

    /// Runs the model. The outputs borrow the session's memory, but none of the inputs'.
    pub fn run(self) -> Result<Outputs<'s>> {
        // SAFETY: every input that is set is still borrowed, and no output is.
        check(unsafe { c::lapidary_run(self.handle.0) })?;
        Outputs::read(Results(self.handle, PhantomData))
    }
}

/// A session that has run, and is borrowed exclusively for `'s`.
#[derive(Debug)]
struct Results<'s>(&'s Handle, PhantomData<Cell<()>>);

impl<'s> Results<'s> {
    fn get<O: Output<'s>>(&self, output: PortId<'_>) -> Result<O> {
        let slot = OUTPUTS.slot(output)?;
        // SAFETY: the session is borrowed for `'s`, and the `Cell` keeps `self` to one thread.
        unsafe { O::get(self.0.0, &slot) }
    }
}

impl<'s> Outputs<'s> {
    /// An output by its index or its name, such as `outputs.get::<Tensor<f32>>("logits")`.
    pub fn get<'n, O: Output<'s>>(&self, output: impl Into<PortId<'n>>) -> Result<O> {
        self.results.get(output.into())
    }
}
