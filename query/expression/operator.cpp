#include "query/expression/operator.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "query/expression/operators/families.hpp"

namespace mayfly {
namespace {

constexpr const OperatorFamily* kFamilies[] = {
    &kArithmeticOperators, &kArrayOperators,      &kBindingOperators,        &kBitwiseOperators,
    &kComparisonOperators, &kConversionOperators, &kDateArithmeticOperators, &kDatePartOperators,
    &kInspectionOperators, &kLogicOperators,      &kMergingOperators,        &kMetadataOperators,
    &kObjectOperators,     &kPercentileOperators, &kPowerOperators,          &kRegexOperators,
    &kRoundingOperators,   &kSearchingOperators,  &kSelectionOperators,      &kSetOperators,
    &kStatisticOperators,  &kStringOperators,     &kTrigonometryOperators,
};

}  // namespace

std::array<Value, NamedArguments::kMost> NamedArguments::read(std::string_view owner, Value spec) const {
  if (!spec.isObject()) fail(notAnObject, "{} takes an object of named arguments, not {}", owner, describe(spec));
  std::array<Value, kMost> arguments;
  for (const Field& field : spec.asDocument()) {
    const auto* parameter = std::find_if(std::begin(parameters), std::end(parameters),
                                         [&](const Parameter& known) { return known.name == field.name; });
    if (parameter == std::end(parameters) || field.name.empty()) {
      fail(unknownName, "{} has no argument named {}", owner, describe(field.name));
    }
    arguments[parameter - std::begin(parameters)] = field.value;
  }
  for (size_t position = 0; position < kMost; ++position) {
    const Parameter& parameter = parameters[position];
    if (parameter.ifAbsent != ErrorCode::Ok && arguments[position].isMissing()) {
      fail(parameter.ifAbsent, "{} requires the argument '{}'", owner, parameter.name);
    }
  }
  return arguments;
}

std::span<const OperatorFamily* const> operatorFamilies() { return kFamilies; }

const Operator* findOperator(std::string_view name) {
  for (const OperatorFamily* family : kFamilies) {
    for (const Operator& row : family->operators) {
      if (row.name == name) return &row;
    }
  }
  return nullptr;
}

}  // namespace mayfly
