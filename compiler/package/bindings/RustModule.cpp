// The Rust wrapper is the files of rust/, one after another, and then what
// depends on the model or on the table of dtypes.

#include "compiler/package/bindings/RustModule.h"
#include "compiler/package/Ports.h"
#include "compiler/package/bindings/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace lapidary;
using namespace llvm;

// clang-format off
static const unsigned char commonCode[] = {
#embed "rust/api.rs" suffix(, '\n',)
#embed "rust/elements.rs" suffix(, '\n',)
#embed "rust/model.rs" suffix(, '\n',)
#embed "rust/values.rs" suffix(, '\n',)
#embed "rust/session.rs" suffix(, '\n',)
#embed "rust/state.rs" suffix(, '\n')
};
// clang-format on

/// The module keeps the fields private even from the file that includes it, and
/// takes the attributes that `include!` allows no file to start with.
static constexpr char frame[] =
    R"(// The model {0}, for Rust 1.82 or later. Lapidary generated this file.
// Link the program with the library {0}, static or shared.
//
//   {1}

pub use self::generated::*;

#[rustfmt::skip]
#[allow(dead_code, unsafe_code, clippy::too_many_arguments)]
mod generated {{

#[cfg(not(target_arch = "{6}"))]
compile_error!("the model is {6} code; build for that, or compile the model with another --target");

{2}{3}
unsafe extern "C" {{
    #[link_name = "{0}_model"]
    safe fn model() -> c::Model;
}

{4}
{5}
}
)";

static std::string variantOf(const Dtype &dtype) {
  return convertToCamelFromSnakeCase(dtype.name, /*capitalizeFirst=*/true);
}

/// The type that holds elements; `text` for strings.
static std::string elementOf(const Dtype &dtype, StringRef text) {
  if (dtype.code == LAPIDARY_STRING)
    return text.str();
  if (dtype.code == LAPIDARY_BOOL)
    return "bool";
  // Each C type's first letter is Rust's too, but that of double.
  return formatv("{0}{1}", dtype.cType == "double" ? 'f' : dtype.cType.front(),
                 8 * dtype.alignment);
}

static std::string writeDtypes() {
  std::string variants, all, bits, numbers;
  std::map<std::string, std::vector<std::string>> held;
  for (const Dtype &dtype : allDtypes()) {
    std::string variant = variantOf(dtype);
    variants += formatv("    /// ONNX's {0}.\n    {1} = {2},\n", dtype.name,
                        variant, dtype.code);
    all += formatv("    Dtype::{0},\n", variant);
    bits += formatv("            Self::{0} => {1},\n", variant, dtype.bits);
    if (dtype.code != LAPIDARY_STRING && dtype.code != LAPIDARY_BOOL)
      held[elementOf(dtype, "")].push_back(variant);
  }
  for (const auto &[type, dtypes] : held)
    numbers += formatv("number!({0}: {1});\n", type, join(dtypes, ", "));
  return formatv(R"(/// An element type, with ONNX's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dtype {{
{0}}

const DTYPES: &[Dtype] = &[
{1}];

impl Dtype {{
    fn bits(self) -> usize {{
        match self {{
{2}        }
    }
}

{3})",
                 variants, all, bits, numbers);
}

/// An input is borrowed, and an output borrows from the session.
static std::string typeOf(const Port &port, bool isInput) {
  StringRef life = isInput ? "'_" : "'s", text = isInput ? "&str" : "Text<'s>";
  std::string element = elementOf(dtypeOf(port), text);
  std::string type = formatv("Tensor<{0}, {1}>", life, element);
  if (hasKeys(port))
    type = formatv("Map<{0}, {1}, {2}>", life,
                   elementOf(*findDtype(port.keyDtype), text), element);
  else if (isSequence(port))
    type = formatv(isInput ? "[{0}]" : "Vec<{0}>", type);
  if (isInput)
    type = "&" + type;
  return port.isOptional ? "Option<" + type + ">" : type;
}

static std::string writeOutputs(ArrayRef<Port> ports) {
  std::string fields, reads;
  for (auto [index, port, name] :
       enumerate(ports, nameParameters("out", ports))) {
    std::string field = StringRef(name).lower();
    fields += formatv("    /// Output {0}.\n    pub {1}: {2},\n", index, field,
                      typeOf(port, /*isInput=*/false));
    reads += formatv("            {0}: results.get(PortId::Index({1}))?,\n",
                     field, index);
  }
  return formatv(
      R"(/// What a run gave. It borrows the session, which cannot run again while any of it is in use.
#[derive(Debug)]
pub struct Outputs<'s> {{
{0}    results: Results<'s>,
}

impl<'s> Outputs<'s> {{
    fn read(results: Results<'s>) -> Result<Self> {{
        Ok(Self {{
{1}            results,
        })
    }
}
)",
      fields, reads);
}

static std::string writeRun(ArrayRef<Port> inputs) {
  ArrayRef<Port> ports = inputs.take_while(isRequired);
  std::string parameters, sets;
  for (auto [index, port, name] :
       enumerate(ports, nameParameters("in", ports))) {
    std::string parameter = StringRef(name).lower();
    parameters += formatv("        {0}: {1},\n", parameter,
                          typeOf(port, /*isInput=*/true));
    sets += formatv("            .set({0}, {1})?\n", index, parameter);
  }
  return formatv(R"(impl Session {{
    /// Runs on these inputs. The others keep their defaults.
    pub fn run(
        &mut self,
{0}    ) -> Result<Outputs<'_>> {{
        self.inputs()
{1}            .run()
    }
}
)",
                 parameters, sets);
}

SourceFile lapidary::generateRust(const CompiledModel &model) {
  const Signature &signature = model.signature;
  return {model.name + ".rs",
          formatv(frame, model.name, listPorts(signature, "\n//   "),
                  toStringRef(ArrayRef(commonCode)), writeDtypes(),
                  writeOutputs(signature.outputs), writeRun(signature.inputs),
                  Triple::getArchTypeName(model.signature.triple.getArch()))};
}
