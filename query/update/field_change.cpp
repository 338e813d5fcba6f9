#include "query/update/field_change.hpp"

#include <algorithm>
#include <string>

namespace mayfly {
namespace {

using enum FieldChange::Kind;

void writeField(std::string_view name, const FieldChange& change, Builder& out) {
  const auto writeNested = [&] { writeChanged(change.before, change.nested, out); };
  if (change.kind == Set) {
    out.add(name, change.after);
  } else if (change.kind == Append) {
    out.addArray(name, [&] {
      out.addAll(change.before.asDocument());
      size_t position = change.before.asArray().count();
      for (const Value element : change.after.asArray()) out.add(std::to_string(position++), element);
    });
  } else if (change.kind == Nested && change.before.isArray()) {
    out.addArray(name, writeNested);
  } else if (change.kind == Nested) {
    out.addObject(name, writeNested);
  }
}

void writeOldFields(DocView before, const std::vector<FieldChange>& changes, Builder& out) {
  std::vector<const FieldChange*> inPlace;
  for (const FieldChange& change : changes) {
    if (!change.before.isMissing()) inPlace.push_back(&change);
  }
  std::sort(inPlace.begin(), inPlace.end(), [](auto* a, auto* b) { return a->name.data() < b->name.data(); });

  // A field is a type byte, a terminated name and a value.
  const char* copied = before.data() + sizeof(uint32_t);
  for (const FieldChange* change : inPlace) {
    out.addEncoded({copied, change->name.data() - 1});
    writeField(change->name, *change, out);
    copied = change->name.data() + change->name.size() + 1 + change->before.encodedSize();
  }
  out.addEncoded({copied, before.data() + before.size() - 1});
}

// The letter under which a diff lists a change: deleted, updated, inserted or a sub-diff.
char sectionOf(const FieldChange& change) {
  if (change.kind == Remove) return 'd';
  if (change.before.isMissing()) return 'i';
  return change.kind == Set || change.logWhole ? 'u' : 's';
}

void writeSubDiff(std::string_view name, const FieldChange& change, Builder& out) {
  out.addObject("s" + std::string(name), [&] {
    writeDiff(change.before.type(), change.nested, out);
    if (change.kind != Append) return;
    size_t position = change.before.asArray().count();
    for (const Value element : change.after.asArray()) out.add("u" + std::to_string(position++), element);
  });
}

void writeArrayDiff(const std::vector<FieldChange>& changes, Builder& out) {
  out.add("a", true);
  for (const FieldChange& change : changes) {
    if (change.kind == Truncate) {
      out.add("l", static_cast<int32_t>(change.position));
    } else if (sectionOf(change) == 's') {
      writeSubDiff(std::to_string(change.position), change, out);
    } else {
      writeField("u" + std::to_string(change.position), change, out);
    }
  }
}

void writeObjectDiff(const std::vector<FieldChange>& changes, Builder& out) {
  for (const char section : {'d', 'u', 'i'}) {
    const auto belongs = [&](const FieldChange& change) { return sectionOf(change) == section; };
    if (std::none_of(changes.begin(), changes.end(), belongs)) continue;
    out.addObject({&section, 1}, [&] {
      for (const FieldChange& change : changes) {
        if (!belongs(change)) continue;
        if (change.kind == Remove) out.add(change.name, false);
        writeField(change.name, change, out);
      }
    });
  }
  for (const FieldChange& change : changes) {
    if (sectionOf(change) == 's') writeSubDiff(change.name, change, out);
  }
}

}  // namespace

void writeChanged(Value before, const std::vector<FieldChange>& changes, Builder& out) {
  if (!before.isMissing()) writeOldFields(before.asDocument(), changes, out);
  const auto isNew = [](const FieldChange& change) { return change.before.isMissing(); };
  const auto firstNew = std::find_if(changes.begin(), changes.end(), isNew);
  if (!before.isArray()) {
    for (auto change = firstNew; change != changes.end(); ++change) {
      if (isNew(*change)) writeField(change->name, *change, out);
    }
  } else if (firstNew != changes.end()) {
    size_t length = before.asArray().count();
    for (auto change = firstNew; change != changes.end(); ++change) {
      while (length < change->position) out.add(std::to_string(length++), Value::null());
      writeField(std::to_string(length++), *change, out);
    }
  }
}

void writeDiff(Type container, const std::vector<FieldChange>& changes, Builder& out) {
  if (container == Type::Array) {
    writeArrayDiff(changes, out);
  } else {
    writeObjectDiff(changes, out);
  }
}

}  // namespace mayfly
