// mongod's limits, which `hello` advertises and the server enforces.
#pragma once

#include <cstdint>

namespace mayfly {

inline constexpr int32_t kMaxDocumentBytes = 16 * 1024 * 1024;
// A command or a reply may wrap a document of the largest size.
inline constexpr int32_t kMaxCommandBytes = kMaxDocumentBytes + 16 * 1024;
// What $lookup, $graphLookup or $facet may gather into one row.
inline constexpr int32_t kMaxGatheredBytes = 100 * 1024 * 1024;
// A document that exists only between two pipeline stages.
inline constexpr int32_t kMaxIntermediateBytes = 125 * 1024 * 1024;
inline constexpr int32_t kMaxMessageBytes = 48'000'000;
inline constexpr int32_t kMaxWriteBatch = 100'000;
inline constexpr int kMaxNesting = 200;
// Less than kMaxNesting, so that a stored document still fits inside a reply or an event.
inline constexpr int kMaxStoredNesting = 180;

}  // namespace mayfly
