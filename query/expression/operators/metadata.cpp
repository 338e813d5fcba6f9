// The operators whose argument is not an expression: $literal, $meta and $rand.

#include <algorithm>

#include "core/text.hpp"
#include "query/expression/operators/families.hpp"
#include "query/expression/parser.hpp"

namespace mayfly {
namespace {

ExpressionPtr parseLiteral(const Operator& /*row*/, Value spec, ExpressionParser& /*parser*/) {
  return makeConstant(spec);
}

template <auto Member>
class MetadataField final : public Expression {
 public:
  Value evaluate(const Frame& frame) const override {
    const Metadata* metadata = frame.row.metadata;
    return metadata != nullptr && metadata->*Member ? Value(*(metadata->*Member)) : Value();
  }
};

template <Value Metadata::* Member>
class MetadataValue final : public Expression {
 public:
  Value evaluate(const Frame& frame) const override {
    return frame.row.metadata != nullptr ? frame.row.metadata->*Member : Value();
  }
};

// What only Atlas Search and time-series collections set. Elsewhere it is missing, on mongod too.
constexpr std::string_view kNeverSet[] = {
    "searchScore",       "searchHighlights",        "searchScoreDetails",     "searchSequenceToken",
    "vectorSearchScore", "timeseriesBucketMinTime", "timeseriesBucketMaxTime"};

ExpressionPtr parseMeta(const Operator& /*row*/, Value spec, ExpressionParser& parser) {
  if (!spec.isString()) fail(ErrorCode{17307}, "$meta takes a string, not {}", describe(spec));
  const std::string_view name = spec.asString();
  parser.noteRowRead();
  if (name == "recordId") return std::make_unique<MetadataField<&Metadata::recordId>>();
  if (name == "randVal") return std::make_unique<MetadataField<&Metadata::randomValue>>();
  if (name == "textScore" && parser.context().hasTextScore)
    return std::make_unique<MetadataField<&Metadata::textScore>>();
  if (name == "geoNearDistance" && parser.context().hasGeoNearMetadata)
    return std::make_unique<MetadataField<&Metadata::geoNearDistance>>();
  if (name == "geoNearPoint" && parser.context().hasGeoNearMetadata)
    return std::make_unique<MetadataValue<&Metadata::geoNearPoint>>();
  if (name == "textScore" || name == "geoNearDistance" || name == "geoNearPoint") {
    fail(ErrorCode{40218}, "the query needs the metadata '{}', but nothing in it provides that", name);
  }
  if (name == "indexKey") {
    parser.context().wantsIndexKey = true;
    return std::make_unique<MetadataValue<&Metadata::indexKey>>();
  }
  if (name == "sortKey") {
    parser.context().wantsSortKey = true;
    return std::make_unique<MetadataValue<&Metadata::sortKey>>();
  }
  if (name == "score" || name == "scoreDetails")
    fail(ErrorCode::FailedToParse, "$meta: \"{}\" needs MongoDB 8.1", name);
  if (std::count(std::begin(kNeverSet), std::end(kNeverSet), name) != 0) return makeConstant({});
  fail(ErrorCode{17308}, "$meta knows no {}", describe(spec));
}

Value randomFraction(const OperatorCall& call) { return call.frame().query.random.fraction(); }

ExpressionPtr parseRandom(const Operator& row, Value spec, ExpressionParser& /*parser*/) {
  if (!spec.isContainer()) fail(ErrorCode{10065}, "$rand takes an empty object, not {}", describe(spec));
  if (!spec.asDocument().empty()) fail(ErrorCode{3040501}, "$rand takes no arguments");
  return makeCall(row, {});
}

constexpr Operator kOperators[] = {
    {"$const", parseLiteral}, Operator::unsupported("$function"),     {"$literal", parseLiteral},
    {"$meta", parseMeta},     {"$rand", parseRandom, randomFraction},
};

}  // namespace

const OperatorFamily kMetadataOperators{"Literals, metadata and others", kOperators};

}  // namespace mayfly
