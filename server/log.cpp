#include "server/log.hpp"

#include <fmt/chrono.h>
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

std::string asJson(const spdlog::details::log_msg& entry) {
  std::string text;
  for (const char c : entry.payload) text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  const auto millis = std::chrono::duration_cast<std::chrono::milliseconds>(entry.time.time_since_epoch()).count();
  return fmt::format(R"({{"t":{{"$date":"{:%FT%T}.{:03}+00:00"}},"s":"{}","c":"-","id":0,"ctx":"mayfly","msg":"{}"}})",
                     fmt::gmtime(millis / 1000), millis % 1000, spdlog::level::to_short_c_str(entry.level), text);
}

}  // namespace

struct Log::Sinks {
  void write(spdlog::level::level_enum level, std::string_view message) {
    ++written;
    logger.log(level, escaped(message));
  }

  std::atomic<int64_t> written{0};
  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> recent =
      std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(kRecentLines);
  spdlog::logger logger{"mayfly", {std::make_shared<spdlog::sinks::stdout_sink_mt>(), recent}};
};

Log::Log() : sinks_(std::make_unique<Sinks>()) {
  sinks_->logger.set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %L %v");
  sinks_->logger.flush_on(spdlog::level::trace);
}

Log::~Log() = default;

void Log::info(std::string_view message) const { sinks_->write(spdlog::level::info, message); }
void Log::warn(std::string_view message) const { sinks_->write(spdlog::level::warn, message); }
void Log::error(std::string_view message) const { sinks_->write(spdlog::level::err, message); }

std::vector<std::string> Log::recentLines() const {
  std::vector<std::string> lines;
  for (const auto& entry : sinks_->recent->last_raw()) lines.push_back(asJson(entry));
  return lines;
}

int64_t Log::linesWritten() const { return sinks_->written; }

}  // namespace mayfly
