#include "compiler/Diagnostics.h"

#include "dialects/onnx/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Unicode.h"

using namespace mlir;
using namespace lapidary;
namespace json = llvm::json;

static StringRef getSeverityName(DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return "error";
  case DiagnosticSeverity::Warning:
    return "warning";
  case DiagnosticSeverity::Note:
  case DiagnosticSeverity::Remark:
    return "note";
  }
  llvm_unreachable("unknown severity");
}

/// Returns the length of the character that `text` starts with, or 0 if that is
/// not printable or is not UTF-8.
static size_t getPrintableLength(StringRef text) {
  const llvm::UTF8 *next = text.bytes_begin();
  llvm::UTF32 code = 0;
  if (llvm::convertUTF8Sequence(&next, text.bytes_end(), &code,
                                llvm::strictConversion) != llvm::conversionOK)
    return 0;
  return llvm::sys::unicode::isPrintable(static_cast<int>(code))
             ? next - text.bytes_begin()
             : 0;
}

std::string lapidary::printable(StringRef text) {
  std::string result;
  while (!text.empty()) {
    size_t length = getPrintableLength(text);
    if (length == 0)
      result += "\\x" + llvm::toHex(text.take_front(), /*LowerCase=*/true);
    result += text.take_front(length);
    text = text.drop_front(std::max<size_t>(length, 1));
  }
  return result;
}

json::Value lapidary::toJsonString(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

DiagnosticReport::DiagnosticReport(MLIRContext &context, StringRef modelPath)
    : modelPath(modelPath),
      handler(&context, [this](Diagnostic &diagnostic) { add(diagnostic); }) {
  context.printOpOnDiagnostic(false);
}

void DiagnosticReport::add(const Diagnostic &diagnostic) {
  Location loc = diagnostic.getLocation();
  Entry entry{.severity = getSeverityName(diagnostic.getSeverity()),
              .message = diagnostic.str(),
              .position = dyn_cast<FileLineColLoc>(loc)};
  for (const Diagnostic &note : diagnostic.getNotes())
    entry.notes.push_back(note.str());

  // Of fused nodes, the first speaks for all.
  if (auto subject = loc->findInstanceOf<NameLoc>()) {
    entry.subjects.insert(subject.getName());
    if (auto detail = dyn_cast<NameLoc>(subject.getChildLoc()))
      entry.detail = detail.getName();
  }

  if (!isRole(entry.detail) && !entry.subjects.empty()) {
    auto [known, isNew] = entryIndices.try_emplace(
        {entry.severity, entry.detail, entry.message}, entries.size());
    if (!isNew) {
      entries[known->second].subjects.insert(entry.subjects.front());
      return;
    }
  }
  entries.push_back(std::move(entry));
}

void DiagnosticReport::print(const Entry &entry, raw_ostream &os) const {
  std::string line = modelPath;
  if (entry.position)
    line += llvm::formatv(":{0}:{1}", entry.position.getLine(),
                          entry.position.getColumn());
  line += llvm::formatv(": {0}: ", entry.severity);
  if (isRole(entry.detail))
    line += llvm::formatv("{0} '{1}': ", entry.detail, entry.subjects.front());
  else if (!entry.detail.empty())
    line += llvm::formatv("node '{0}' ({1}): ", entry.subjects.front(),
                          entry.detail);
  else if (!entry.subjects.empty())
    line += llvm::formatv("node '{0}': ", entry.subjects.front());
  os << printable(line + entry.message) << '\n';

  std::vector<std::string> notes = entry.notes;
  if (size_t count = entry.subjects.size(); count > 1) {
    std::string more = count == 2
                           ? "1 more node uses it"
                           : std::to_string(count - 1) + " more nodes use it";
    if (notes.empty())
      notes.push_back(more);
    else
      notes.front().insert(0, more + "; ");
  }
  for (const std::string &note : notes)
    os << "  note: " << printable(note) << '\n';
}

void DiagnosticReport::print(raw_ostream &os) const {
  for (const Entry &entry : entries)
    print(entry, os);
}

json::Array DiagnosticReport::toJson() const {
  json::Array array;
  for (const Entry &entry : entries) {
    json::Object object{
        {"severity", entry.severity},
        {"message", toJsonString(entry.message)},
        {"notes", json::Array(llvm::map_range(entry.notes, toJsonString))}};
    if (entry.position) {
      object["line"] = entry.position.getLine();
      object["column"] = entry.position.getColumn();
    }
    if (isRole(entry.detail)) {
      object[entry.detail.str()] = toJsonString(entry.subjects.front());
    } else if (!entry.subjects.empty()) {
      object["node"] = toJsonString(entry.subjects.front());
      object["more_nodes"] = json::Array(
          llvm::map_range(llvm::drop_begin(entry.subjects), toJsonString));
      NodeDetail detail(entry.detail);
      object["op"] = toJsonString(detail.op);
      if (detail.opset)
        object["opset"] = *detail.opset;
    }
    array.push_back(std::move(object));
  }
  return array;
}
