// Looking at a write command's statements before its handler has checked them. A pure function.
#pragma once

#include <span>

#include "server/wire/message.hpp"

namespace mayfly {

// Those of a document sequence of that name, and then those of an array in the body.
template <typename Visit>
void forEachStatement(DocView body, std::span<const DocumentSequence> sequences, std::string_view field,
                      const Visit& visit) {
  for (const DocumentSequence& sequence : sequences) {
    if (sequence.name != field) continue;
    for (const DocView document : sequence.documents) visit(document);
  }
  if (const Value inBody = body[field]; inBody.isArray()) {
    for (const Value document : inBody.asArray()) visit(objectOrEmpty(document));
  }
}

}  // namespace mayfly
