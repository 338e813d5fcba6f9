// The document that an upsert starts from: the fields that its filter fixes by equality. Belongs to one operation.
#pragma once

#include "core/document.hpp"
#include "query/match/predicate.hpp"

namespace mayfly {

enum class SeedFields : uint8_t { All, OnlyId };

// The order of the fields is that of an update's new fields. mongod leaves it to a hash table.
Document upsertSeed(const Predicate& filter, SeedFields fields, QueryContext& context);

}  // namespace mayfly
