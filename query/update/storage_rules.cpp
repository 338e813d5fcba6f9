#include "query/update/storage_rules.hpp"

#include "core/builder.hpp"
#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/validate.hpp"
#include "query/match/parser.hpp"

namespace mayfly {
namespace {

bool isInPlaceInDbRef(const Field& field, std::string_view previous, std::string_view next) {
  if (field.name == "$ref") return field.value.isString() && next == "$id";
  if (field.name == "$id") return previous == "$ref";
  return field.name == "$db" && field.value.isString() && previous == "$id";
}

void checkNamesThroughout(Value value) {
  if (!value.isContainer()) return;
  checkStoredNames(value.asDocument());
  for (const Field& field : value.asDocument()) checkNamesThroughout(field.value);
}

}  // namespace

void checkStoredSize(size_t bytes, bool inserting) {
  if (bytes <= kMaxDocumentBytes) return;
  // mongod has a code for each place at which it notices.
  const ErrorCode slightlyOver = inserting ? ErrorCode{17420} : ErrorCode{17419};
  fail(bytes > kMaxCommandBytes ? ErrorCode::BSONObjectTooLarge : slightlyOver,
       "Resulting document after update is larger than {}", kMaxDocumentBytes);
}

void checkStoredDepth(Value value, int depth) {
  if (value.isContainer() ? nestsDeeperThan(value.asDocument(), kMaxStoredNesting - depth)
                          : depth > kMaxStoredNesting) {
    fail(ErrorCode::Overflow, "Document exceeds maximum nesting depth of {}", kMaxStoredNesting);
  }
}

void checkStoredNames(DocView object) {
  std::string_view previous;
  for (auto next = object.begin(); next != DocView::end();) {
    const Field field = *next;
    ++next;
    if (field.name.starts_with('$') && !isInPlaceInDbRef(field, previous, next != DocView::end() ? next->name : "")) {
      checkStoredName(field.name);
    }
    previous = field.name;
  }
}

void checkStoredName(std::string_view name) {
  if (!name.starts_with('$')) return;
  if (isDbRefField(name)) {
    fail(ErrorCode::InvalidDBRef, "'{}' is out of place: a DBRef is a string $ref, an $id, then perhaps a string $db",
         name);
  }
  fail(ErrorCode::DollarPrefixedFieldName, "The dollar ($) prefixed field '{}' is not valid for storage here", name);
}

void checkStoredId(Value id) {
  if (id.isArray() || id.is(Type::Regex) || id.is(Type::Undefined)) {
    fail(ErrorCode::InvalidIdField, "The '_id' value cannot be of type {}", typeName(id.type()));
  }
  checkNamesThroughout(id);
}

Document withIdFirst(Value id, DocView document, bool inserting) {
  Builder out;
  out.add("_id", id);
  for (const Field& field : document) {
    if (field.name != "_id") out.add(field.name, field.value);
  }
  checkStoredSize(out.finish().size(), inserting);
  return Document(out.finish());
}

}  // namespace mayfly
