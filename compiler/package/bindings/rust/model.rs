/// What an input or an output holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A [`Tensor`].
    Tensor,
    /// Any number of tensors, each of its own shape.
    Sequence,
    /// A [`Map`], whose values have the shape `[keys]`.
    Map,
    /// A [`Map`] with a row of values for each map, as ZipMap gives.
    MapSequence,
}

/// One size of a shape that the model declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dimension {
    /// A size that never changes.
    Fixed(usize),
    /// A size that each run has its own of, with its name, which may be empty.
    Dynamic(Text<'static>),
}

/// An input or an output of the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// Its name in the model.
    pub name: Text<'static>,
    /// What it holds.
    pub kind: Kind,
    /// That of the tensor, of each tensor of the sequence, or of the map's values.
    pub dtype: Dtype,
    /// That of the map's keys.
    pub key_dtype: Option<Dtype>,
    /// `None` if only a run can tell the rank.
    pub shape: Option<Vec<Dimension>>,
    /// Whether its type lets the value be absent.
    pub is_optional: bool,
    /// Whether it is an input that keeps a default unless it is set.
    pub has_default: bool,
}

/// What the model says of itself. A text that it leaves out is empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// The tool that wrote the model.
    pub producer_name: Text<'static>,
    /// That tool's version.
    pub producer_version: Text<'static>,
    /// The name of the main graph.
    pub graph_name: Text<'static>,
    /// The model's namespace, such as `org.example`.
    pub domain: Text<'static>,
    /// The model's `doc_string`.
    pub description: Text<'static>,
    /// The main graph's `doc_string`.
    pub graph_description: Text<'static>,
    /// ONNX's `model_version`.
    pub version: Option<i64>,
    /// ONNX's `metadata_props`.
    pub properties: BTreeMap<&'static [u8], Text<'static>>,
}

impl Metadata {
    /// The value of one of the properties.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Text<'static>> {
        self.properties.get(key.as_ref()).copied()
    }
}

/// What the model says of itself.
pub fn metadata() -> Metadata {
    let text = |field| {
        let (mut text, mut length) = (ptr::null(), 0);
        // SAFETY: the text lasts as long as the model, which is for ever.
        unsafe {
            c::lapidary_get_model_text(model(), field, &mut text, &mut length);
            Text(view(text.cast(), length))
        }
    };
    let property = |index| {
        let (mut key, mut k, mut value, mut v) = (ptr::null(), 0, ptr::null(), 0);
        // SAFETY: likewise.
        unsafe {
            c::lapidary_get_metadata(model(), index, &mut key, &mut k, &mut value, &mut v);
            (view(key.cast(), k), Text(view(value.cast(), v)))
        }
    };
    let mut version = i64::MAX;
    // SAFETY: these only read the model.
    let count = unsafe {
        c::lapidary_get_model_version(model(), &mut version);
        c::lapidary_metadata_count(model())
    };
    Metadata {
        producer_name: text(1),
        producer_version: text(2),
        graph_name: text(3),
        domain: text(4),
        description: text(5),
        graph_description: text(6),
        version: (version != i64::MAX).then_some(version),
        properties: (0..count).map(property).collect(),
    }
}

/// The model's inputs. Those with defaults come last.
pub fn inputs() -> Vec<Port> {
    INPUTS.list()
}

/// The model's outputs.
pub fn outputs() -> Vec<Port> {
    OUTPUTS.list()
}

/// Names an input, an output or a state: a `usize`, a `&str` or a `&String`.
#[derive(Clone, Copy, Debug)]
pub enum PortId<'a> {
    /// Its place in [`inputs`], [`outputs`] or [`states`].
    Index(usize),
    /// Its name in the model.
    Name(&'a str),
}

impl From<usize> for PortId<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl<'a, S: AsRef<str> + ?Sized> From<&'a S> for PortId<'a> {
    fn from(name: &'a S) -> Self {
        Self::Name(name.as_ref())
    }
}

type Find = unsafe extern "C" fn(c::Model, *const c_char, &mut i32) -> i32;

impl PortId<'_> {
    fn to_index(self, find: Find) -> Result<i32> {
        let name = match self {
            Self::Index(place) => return Ok(to_i32(place)),
            Self::Name(name) => to_c_string(name, ErrorKind::Argument)?,
        };
        let mut index = 0;
        // SAFETY: each such function only reads the model and the name.
        check(unsafe { find(model(), name.as_ptr(), &mut index) })?;
        Ok(index)
    }
}

/// The functions that describe the inputs, or those for the outputs. All only read the model,
/// check their indices, and give what lasts for ever.
struct Side {
    noun: &'static str,
    count: unsafe extern "C" fn(c::Model) -> i32,
    required_count: unsafe extern "C" fn(c::Model) -> i32,
    find: Find,
    info: GetInfo,
    kind: unsafe extern "C" fn(c::Model, i32, &mut i32, &mut i32, &mut i32) -> i32,
    dim_name: unsafe extern "C" fn(c::Model, i32, i32, &mut *const c_char) -> i32,
}

type GetInfo = unsafe extern "C" fn(
    c::Model,
    i32,
    &mut *const c_char,
    &mut i32,
    &mut *const i64,
    &mut i32,
) -> i32;

static INPUTS: Side = Side {
    noun: "input",
    count: c::lapidary_input_count,
    required_count: c::lapidary_required_input_count,
    find: c::lapidary_find_input,
    info: c::lapidary_input_info,
    kind: c::lapidary_input_kind,
    dim_name: c::lapidary_input_dim_name,
};

static OUTPUTS: Side = Side {
    noun: "output",
    count: c::lapidary_output_count,
    required_count: c::lapidary_output_count,
    find: c::lapidary_find_output,
    info: c::lapidary_output_info,
    kind: c::lapidary_output_kind,
    dim_name: c::lapidary_output_dim_name,
};

/// What each call needs to know of a port, which takes no allocation.
#[doc(hidden)]
pub struct Slot {
    noun: &'static str,
    index: i32,
    name: &'static CStr,
    kind: Kind,
    dtype: Dtype,
    key_dtype: Option<Dtype>,
    sizes: Option<&'static [i64]>,
    is_optional: bool,
}

impl fmt::Display for Slot {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} '{}'", self.noun, Text(self.name.to_bytes()))
    }
}

impl Side {
    fn slot(&self, port: PortId<'_>) -> Result<Slot> {
        let index = port.to_index(self.find)?;
        let (mut name, mut dtype, mut shape, mut rank) = (ptr::null(), 0, ptr::null(), 0);
        let (mut kind, mut optional, mut keys) = (0, 0, 0);
        // SAFETY: see `Side`.
        let (name, sizes) = unsafe {
            let status = (self.info)(model(), index, &mut name, &mut dtype, &mut shape, &mut rank);
            check(status)?;
            (self.kind)(model(), index, &mut kind, &mut optional, &mut keys);
            let sizes = usize::try_from(rank).map(|rank| view(shape, rank));
            (CStr::from_ptr(name), sizes.ok())
        };
        let kinds = [Kind::Tensor, Kind::Sequence, Kind::Map, Kind::MapSequence];
        Ok(Slot {
            noun: self.noun,
            index,
            name,
            kind: kinds[kind as usize - 1],
            dtype: Dtype::from_code(dtype).expect("the library is newer than its module"),
            key_dtype: Dtype::from_code(keys),
            sizes,
            is_optional: optional != 0,
        })
    }

    fn dimension(&self, index: i32, axis: i32, size: i64) -> Dimension {
        if let Ok(size) = size.try_into() {
            return Dimension::Fixed(size);
        }
        let mut name = c"".as_ptr();
        // SAFETY: see `Side`.
        unsafe {
            (self.dim_name)(model(), index, axis, &mut name);
            Dimension::Dynamic(Text(CStr::from_ptr(name).to_bytes()))
        }
    }

    fn list(&self) -> Vec<Port> {
        // SAFETY: see `Side`.
        let (count, required) = unsafe { ((self.count)(model()), (self.required_count)(model())) };
        let describe = |index: i32| {
            let slot = self.slot(PortId::Index(index as usize));
            let slot = slot.expect("the model has counted this port");
            let dimension = |(axis, size): (i32, &i64)| self.dimension(index, axis, *size);
            Port {
                name: Text(slot.name.to_bytes()),
                kind: slot.kind,
                dtype: slot.dtype,
                key_dtype: slot.key_dtype,
                shape: (slot.sizes).map(|sizes| (0..).zip(sizes).map(dimension).collect()),
                is_optional: slot.is_optional,
                has_default: index >= required,
            }
        };
        (0..count).map(describe).collect()
    }
}
