#include "server/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace mayfly {
namespace {

constexpr size_t kRecentLines = 1024;

std::string escaped(std::string_view message) {
  std::string line;
  for (const char c : message) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      line += fmt::format("\\x{:02x}", c);
    } else {
      line += c;
    }
  }
  return line;
}

}  // namespace

struct Log::Sinks {
  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> recent =
      std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(kRecentLines);
  spdlog::logger logger{"mayfly", {std::make_shared<spdlog::sinks::stdout_sink_mt>(), recent}};
};

Log::Log() : sinks_(std::make_unique<Sinks>()) {
  sinks_->logger.set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %L %v");
  sinks_->logger.flush_on(spdlog::level::trace);
}

Log::~Log() = default;

void Log::info(std::string_view message) const { sinks_->logger.log(spdlog::level::info, escaped(message)); }
void Log::warn(std::string_view message) const { sinks_->logger.log(spdlog::level::warn, escaped(message)); }
void Log::error(std::string_view message) const { sinks_->logger.log(spdlog::level::err, escaped(message)); }

std::vector<std::string> Log::recentLines() const {
  std::vector<std::string> lines = sinks_->recent->last_formatted();
  for (std::string& line : lines) line.pop_back();
  return lines;
}

}  // namespace mayfly
