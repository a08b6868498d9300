#include "compiler/import/Catalog.h"

#include "compiler/import/NodeImporter.h"
#include "compiler/import/Signatures.h"
#include "compiler/import/model/Types.h"
#include "compiler/import/nodes/Schemas.h"
#include "compiler/import/upgrades/Upgrades.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"
#include "dialects/onnx/schemas/Schemas.h"

#include "llvm/ADT/MapVector.h"

#include <set>

using namespace mlir;
using ::onnx::TensorProto;

namespace lapidary {

using namespace importer;

namespace {

class Cataloguer {
public:
  explicit Cataloguer(HasLowering hasLowering);

  Operator describe(const std::string &domain, const std::string &name);

private:
  OperatorForm describe(const OpSchema &schema, int64_t opset);
  SmallVector<Type> getTypes(const Formal &formal);
  Type chooseType(const Formal &formal, Type wanted);
  bool imports(const OpSchema &schema, int64_t opset, Type wanted);

  HasLowering hasLowering;
  MLIRContext context{MLIRContext::Threading::DISABLED};
  ScopedDiagnosticHandler silencer;
  /// Every type that a value can have, by the spelling that schemas use.
  llvm::StringMap<Type> typesBySpelling;
};

} // namespace

Cataloguer::Cataloguer(HasLowering hasLowering)
    : hasLowering(hasLowering),
      silencer(&context, [](Diagnostic &) { return success(); }) {
  context.loadDialect<onnx::OnnxDialect>();
  auto add = [&](Type innermost) {
    for (Type type : {innermost, Type(onnx::SequenceType::get(innermost))})
      for (Type variant : {type, Type(onnx::OptionalType::get(type))})
        typesBySpelling[spellType(variant)] = variant;
  };
  for (const Dtype &dtype : allDtypes()) {
    Type element = onnx::getElementType(&context, dtype.code);
    add(UnrankedTensorType::get(element));
    for (int32_t key : {TensorProto::INT64, TensorProto::STRING})
      add(onnx::MapType::get(&context, onnx::getElementType(&context, key),
                             element));
  }
}

/// Returns the types that `formal` allows, in the order of their names.
SmallVector<Type> Cataloguer::getTypes(const Formal &formal) {
  SmallVector<Type> types;
  for (::onnx::DataType spelling : formal.GetTypes())
    if (Type type = typesBySpelling.lookup(*spelling))
      types.push_back(type);
  llvm::sort(types, [](Type lhs, Type rhs) {
    return StringRef(onnx::describeType(lhs))
               .compare_numeric(onnx::describeType(rhs)) < 0;
  });
  return types;
}

/// Returns `wanted` if `formal` allows it, or else a common type that it does.
Type Cataloguer::chooseType(const Formal &formal, Type wanted) {
  Type floats = UnrankedTensorType::get(Float32Type::get(&context));
  for (Type type : {wanted, floats})
    if (accepts(formal, type))
      return type;
  return getTypes(formal).front();
}

static AttributeProto makeSample(const OpSchema::Attribute &attribute) {
  AttributeProto sample;
  sample.set_name(attribute.name);
  sample.set_type(attribute.type);
  sample.set_i(1);
  sample.add_ints(1);
  return sample;
}

/// Whether a node with all of the operator's inputs, each of the type `wanted`
/// if it can be, gets through the importer.
bool Cataloguer::imports(const OpSchema &schema, int64_t opset, Type wanted) {
  ::onnx::ModelProto model;
  ::onnx::OperatorSetIdProto &imported = *model.add_opset_import();
  imported.set_domain(schema.domain());
  imported.set_version(opset);
  NodeProto &node = *model.mutable_graph()->add_node();
  node.set_domain(schema.domain());
  node.set_op_type(schema.Name());
  for (const Formal &input : schema.inputs())
    node.add_input(input.GetName());
  for (int index : llvm::seq(std::max(schema.min_output(), 1)))
    node.add_output("result " + std::to_string(index));
  model.mutable_graph()->add_output()->set_name(node.output(0));
  for (const auto &[name, attribute] : schema.attributes())
    if (attribute.required)
      *node.add_attribute() = makeSample(attribute);

  Block block;
  Scope scope(*model.mutable_graph());
  for (const Formal &input : schema.inputs())
    scope.defineInput(input.GetName(),
                      block.addArgument(chooseType(input, wanted),
                                        UnknownLoc::get(&context)));
  ConstantReader constants(&context, {});
  NodeBuilder builder(block, &context, constants);
  NodeImporter(model, builder, Externs(), hasLowering).importGraph(scope);
  return !NodeBuilder::isRejected(llvm::cantFail(scope.lookUp(node.output(0))));
}

OperatorForm Cataloguer::describe(const OpSchema &schema, int64_t opset) {
  Route route = findRoute(schema, hasLowering);
  OperatorForm form{.firstOpset = opset, .compiles = route != Route::None};
  form.signature = describeSignature(schema);
  if (route == Route::Lowering)
    form.loweredAs = getOpName(getSuccessor(schema));
  if (!form.compiles)
    return form;

  llvm::MapVector<StringRef, TypeParameter> parameters;
  for (const Formal &formal :
       llvm::concat<const Formal>(schema.inputs(), schema.outputs())) {
    TypeParameter &parameter = parameters[formal.GetTypeStr()];
    parameter.values.push_back(formal.GetName());
    if (parameter.values.size() > 1)
      continue;
    for (Type type : getTypes(formal))
      if (route != Route::Body || imports(schema, opset, type))
        parameter.types.push_back(onnx::describeType(type));
    form.compiles &= !parameter.types.empty();
  }
  if (form.compiles)
    llvm::append_range(form.parameters, llvm::make_second_range(parameters));
  return form;
}

Operator Cataloguer::describe(const std::string &domain,
                              const std::string &name) {
  Operator entry{domain, name, qualifyName(domain, name)};
  const OpSchema *previous = nullptr;
  for (int64_t opset = 1; opset <= getNewestOpset(domain).value_or(1);
       ++opset) {
    const OpSchema *schema = getSchema(domain, name, opset);
    if (schema != std::exchange(previous, schema))
      entry.forms.push_back(describe(*schema, opset));
    if (schema)
      entry.forms.back().lastOpset = opset;
  }

  const OpSchema &newest = *previous;
  if (schemas::isContrib(newest))
    entry.origin = Operator::Origin::OnnxRuntime;
  else if (!::onnx::OpSchemaRegistry::Schema(name, domain))
    entry.origin = Operator::Origin::Retired;
  if (const OpSchema &successor = getSuccessor(newest); &successor != &newest)
    entry.successor = successor.Name();
  if (!entry.forms.back().compiles) {
    Limitation limitation = getLimitation(newest);
    entry.limitation = limitation.reason + "; " + limitation.advice;
  }
  return entry;
}

std::vector<Operator> listOperators(HasLowering hasLowering) {
  std::vector<OpSchema> standard = ::onnx::OpSchemaRegistry::get_all_schemas();
  std::set<std::pair<std::string, std::string>> names;
  for (ArrayRef<OpSchema> family :
       {ArrayRef(standard), getRetiredSchemas(), schemas::getContribSchemas()})
    for (const OpSchema &schema : family)
      names.emplace(schema.domain(), schema.Name());

  Cataloguer cataloguer(hasLowering);
  std::vector<Operator> operators;
  operators.reserve(names.size());
  for (const auto &[domain, name] : names)
    operators.push_back(cataloguer.describe(domain, name));
  return operators;
}

} // namespace lapidary
