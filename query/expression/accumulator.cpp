#include "query/expression/accumulator.hpp"

#include "core/text.hpp"
#include "query/expression/accumulators/families.hpp"
#include "query/expression/names.hpp"
#include "query/expression/parser.hpp"

namespace mayfly {
namespace {

constexpr AccumulatorOperator kUnsupportedRows[] = {{"$accumulator"}};
constexpr AccumulatorFamily kUnsupported = kUnsupportedRows;

constexpr const AccumulatorFamily* kFamilies[] = {&kStatisticAccumulators, &kCollectingAccumulators,
                                                  &kSelectingAccumulators, &kPercentileAccumulators, &kUnsupported};

}  // namespace

std::span<const AccumulatorFamily* const> accumulatorFamilies() { return kFamilies; }

AccumulationPtr parseAccumulation(const Field& field, QueryContext& context) {
  if (!isOperatorObject(field.value))
    fail(ErrorCode{40234}, "the field '{}' must be an accumulator object", field.name);
  if (field.name.find('.') != std::string_view::npos) {
    fail(ErrorCode{40235}, "the name of the accumulated field '{}' may not contain '.'", field.name);
  }
  if (isOperatorName(field.name)) fail(ErrorCode{40236}, "the field name '{}' may not start with '$'", field.name);
  if (field.value.asDocument().count() > 1)
    fail(ErrorCode{40238}, "the field '{}' must have one accumulator", field.name);
  const auto [name, spec] = field.value.asDocument().first();
  if (spec.isArray()) fail(ErrorCode{40237}, "the accumulator {} takes one argument, not an array", name);
  for (const AccumulatorFamily* family : kFamilies) {
    for (const AccumulatorOperator& row : *family) {
      if (row.name != name) continue;
      if (row.parse == nullptr) failUnsupported(fmt::format("the accumulator {}", name));
      return row.parse(row.name, spec, context);
    }
  }
  fail(ErrorCode{15952}, "unknown group operator '{}'", name);
}

}  // namespace mayfly
