// The `errInfo.details` of a refused write. The expected values are mongod 8.0's.
#include "query/match/validation_details.hpp"

#include "core/text.hpp"
#include "core/thread_runner.hpp"
#include "tests/unit/support.hpp"

namespace mayfly {
namespace {

struct DetailsCase {
  const char* validator;
  const char* document;
  const char* details;
};

constexpr DetailsCase kCases[] = {
    {R"({"a": {"$gt": 5, "$mod": [2, 0]}, "b": 1})", R"({"_id": 1, "a": ["x", "y"]})",
     R"({"operatorName": "$and", "clausesNotSatisfied": [{"index": 0, "details": {"operatorName": "$gt",
         "specifiedAs": {"a": {"$gt": 5}}, "reason": "comparison failed", "consideredValues": ["x", "y"]}},
         {"index": 1, "details": {"operatorName": "$mod", "specifiedAs": {"a": {"$mod": [2, 0]}},
         "reason": "type did not match", "consideredType": "string", "expectedTypes": ["decimal", "double",
         "int", "long"], "consideredValues": ["x", "y"]}}, {"index": 2, "details": {"operatorName": "$eq",
         "specifiedAs": {"b": 1}, "reason": "field was missing"}}]})"},
    {R"({"$or": [{"a": {"$not": {"$lt": 5}}}, {"$nor": [{"a": {"$in": [1, 2]}}]},
         {"$expr": {"$eq": ["$a", 1]}}]})",
     R"({"_id": 1, "a": 2})",
     R"({"operatorName": "$or", "clausesNotSatisfied": [{"index": 0, "details": {"operatorName": "$not",
         "details": {"operatorName": "$lt", "specifiedAs": {"a": {"$lt": 5}},
         "reason": "comparison succeeded", "consideredValue": 2}}}, {"index": 1,
         "details": {"operatorName": "$nor", "clausesSatisfied": [{"index": 0,
         "details": {"operatorName": "$in", "specifiedAs": {"a": {"$in": [1, 2]}},
         "reason": "matching value found in array", "consideredValue": 2}}]}}, {"index": 2,
         "details": {"operatorName": "$expr", "specifiedAs": {"$expr": {"$eq": ["$a", 1]}},
         "reason": "expression did not match", "expressionResult": false}}]})"},
    {R"({"$jsonSchema": {"title": "Order", "required": ["total"], "additionalProperties": false,
         "properties": {"_id": {}, "tags": {"description": "short words", "uniqueItems": true,
         "items": {"maxLength": 2}}}}})",
     R"({"_id": 1, "tags": ["ab", "ab", "abc"], "x": 1})",
     R"({"operatorName": "$jsonSchema", "title": "Order",
         "schemaRulesNotSatisfied": [{"operatorName": "properties",
         "propertiesNotSatisfied": [{"propertyName": "tags", "description": "short words",
         "details": [{"operatorName": "uniqueItems", "specifiedAs": {"uniqueItems": true},
         "reason": "found a duplicate item", "consideredValue": ["ab", "ab", "abc"], "duplicatedValue": "ab"},
         {"operatorName": "items", "reason": "At least one item did not match the sub-schema", "itemIndex": 2,
         "details": [{"operatorName": "maxLength", "specifiedAs": {"maxLength": 2},
         "reason": "specified string length was not satisfied", "consideredValue": "abc"}]}]}]},
         {"operatorName": "additionalProperties", "specifiedAs": {"additionalProperties": false},
         "additionalProperties": ["x"]}, {"operatorName": "required", "specifiedAs": {"required": ["total"]},
         "missingProperties": ["total"]}]})"},
    {R"({"$jsonSchema": {"properties": {"a": {"oneOf": [{"minimum": 1}, {"maximum": 9}],
         "anyOf": [{"bsonType": "long"}]}}, "dependencies": {"a": ["b"]}}})",
     R"({"_id": 1, "a": 5})",
     R"({"operatorName": "$jsonSchema", "schemaRulesNotSatisfied": [{"operatorName": "properties",
         "propertiesNotSatisfied": [{"propertyName": "a", "details": [{"operatorName": "anyOf",
         "schemasNotSatisfied": [{"index": 0, "details": [{"operatorName": "bsonType",
         "specifiedAs": {"bsonType": "long"}, "reason": "type did not match", "consideredValue": 5,
         "consideredType": "int"}]}]}, {"operatorName": "oneOf", "reason": "more than one subschema matched",
         "matchingSchemaIndexes": [0, 1]}]}]}, {"operatorName": "dependencies",
         "failingDependencies": [{"conditionalProperty": "a", "missingProperties": ["b"]}]}]})"},
};

TEST_CASE("a failed validation is explained in mongod's words") {
  for (const DetailsCase& given : kCases) {
    ThreadRunner thread;
    Operation operation(thread);
    QueryContext context(operation);
    const Document validator = parseExtendedJson(given.validator);
    const Document document = parseExtendedJson(given.document);
    const Document details =
        explainValidationFailure(*parseFilter(validator.view(), context), document.view(), context);
    CHECK(describe(details.value()) == describe(parseExtendedJson(given.details).value()));
  }
}

}  // namespace
}  // namespace mayfly
