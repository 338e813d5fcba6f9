// The parser of each $jsonSchema keyword, by the file that defines it. One that constrains nothing gives null.
#pragma once

#include "query/match/schema/schema.hpp"
#include "query/match/type_set.hpp"

namespace mayfly {

// scalar_rules.cpp
TypeSet parseTypeNames(const Keyword& keyword);
SchemaRulePtr parseTypeKeyword(const Keyword& keyword);
SchemaRulePtr parseBound(const Keyword& keyword);
SchemaRulePtr parseExclusiveBound(const Keyword& keyword);
SchemaRulePtr parseMultipleOf(const Keyword& keyword);
SchemaRulePtr parsePattern(const Keyword& keyword);
// The least or most characters, items or properties.
SchemaRulePtr parseCountLimit(const Keyword& keyword);

// equality_rules.cpp
SchemaRulePtr parseEnum(const Keyword& keyword);
SchemaRulePtr parseUniqueItems(const Keyword& keyword);

// array_rules.cpp
SchemaRulePtr parseItems(const Keyword& keyword);
SchemaRulePtr parseAdditionalItems(const Keyword& keyword);

// object_rules.cpp
SchemaRulePtr parseProperties(const Keyword& keyword);
SchemaRulePtr parsePatternProperties(const Keyword& keyword);
SchemaRulePtr parseAdditionalProperties(const Keyword& keyword);
SchemaRulePtr parseRequired(const Keyword& keyword);
SchemaRulePtr parseDependencies(const Keyword& keyword);

// logical_rules.cpp
SchemaRulePtr parseCombination(const Keyword& keyword);
SchemaRulePtr parseNotKeyword(const Keyword& keyword);

// schema.cpp
// An array of strings that is not empty and repeats none.
std::vector<std::string_view> parseDistinctNames(const Keyword& keyword);

}  // namespace mayfly
