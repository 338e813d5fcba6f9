// The page's files, which cmake/assets.cmake puts into the binary.
#pragma once

#include <span>
#include <string_view>

namespace mayfly {

struct Asset {
  std::string_view name;
  std::string_view bytes;
};

std::span<const Asset> assets();

}  // namespace mayfly
