// The families of expression operators, each defined at the end of its file. Constant data.
#pragma once

#include "query/expression/operator.hpp"

namespace mayfly {

extern const OperatorFamily kArithmeticOperators;
extern const OperatorFamily kBindingOperators;
extern const OperatorFamily kComparisonOperators;
extern const OperatorFamily kLogicOperators;
extern const OperatorFamily kMergingOperators;
extern const OperatorFamily kMetadataOperators;
extern const OperatorFamily kStatisticOperators;

}  // namespace mayfly
