// The families of expression operators, each defined at the end of its file. Constant data.
#pragma once

#include "query/expression/operator.hpp"

namespace mayfly {

extern const OperatorFamily kArithmeticOperators;
extern const OperatorFamily kArrayOperators;
extern const OperatorFamily kBindingOperators;
extern const OperatorFamily kBitwiseOperators;
extern const OperatorFamily kComparisonOperators;
extern const OperatorFamily kConversionOperators;
extern const OperatorFamily kDateArithmeticOperators;
extern const OperatorFamily kDatePartOperators;
extern const OperatorFamily kInspectionOperators;
extern const OperatorFamily kLogicOperators;
extern const OperatorFamily kMergingOperators;
extern const OperatorFamily kMetadataOperators;
extern const OperatorFamily kObjectOperators;
extern const OperatorFamily kPercentileOperators;
extern const OperatorFamily kPowerOperators;
extern const OperatorFamily kRegexOperators;
extern const OperatorFamily kRoundingOperators;
extern const OperatorFamily kSearchingOperators;
extern const OperatorFamily kSelectionOperators;
extern const OperatorFamily kSetOperators;
extern const OperatorFamily kStatisticOperators;
extern const OperatorFamily kStringOperators;
extern const OperatorFamily kTrigonometryOperators;

}  // namespace mayfly
