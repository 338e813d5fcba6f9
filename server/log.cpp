#include "server/log.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <unistd.h>

#include <deque>
#include <filesystem>
#include <map>
#include <mutex>

#include "core/clock.hpp"
#include "server/logging/line.hpp"

namespace mayfly {
namespace {

constexpr size_t kRecentLines = 1024;
constexpr size_t kRecentBytes = size_t{1} << 20;
constexpr double kSavedSeconds = 10;
constexpr size_t kLongestSample = 200;

// Gives a file the time as a suffix, as mongod does. A device, a pipe or a link such as /dev/stdout stays in place.
void setAside(const std::string& path) {
  namespace fs = std::filesystem;
  if (!fs::is_regular_file(fs::symlink_status(path))) return;
  const std::string dated = fmt::format("{}.{:%FT%H-%M-%S}", path, fmt::gmtime(wallClockNow().millis / 1000));
  std::string target = dated;
  for (int number = 1; fs::exists(target); ++number) target = fmt::format("{}.{}", dated, number);
  fs::rename(path, target);
}

spdlog::logger loggerTo(const std::string& path) {
  spdlog::sink_ptr sink = std::make_shared<spdlog::sinks::stdout_sink_st>();
  if (!path.empty()) {
    // Lines quote users' queries, so a new file is for its owner alone.
    const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0) throw std::system_error(errno, std::generic_category(), "Cannot open the log file " + path);
    sink = std::make_shared<spdlog::sinks::basic_file_sink_st>(path);
    close(file);
  }
  spdlog::logger logger("mayfly", sink);
  logger.set_pattern("%v");
  logger.flush_on(spdlog::level::trace);
  return logger;
}

LogTopic parentOf(LogTopic topic) {
  return topic == LogTopic::Election || topic == LogTopic::InitialSync ? LogTopic::Replication : LogTopic::General;
}

}  // namespace

struct Log::State {
  // Of one place in the code.
  struct Allowance {
    double lines;
    Instant counted;
    int64_t dropped = 0;
    // Of the first line dropped.
    LogTopic topic = LogTopic::General;
    std::string sample;
  };

  explicit State(Options given) : options(std::move(given)), logger(loggerTo(options.path)) {
    verbosity.fill(kInherited);
    verbosity.front() = 0;
  }

  bool admits(LogTopic topic, std::string_view message, Place place) {
    if (options.rate == 0) return true;
    const Instant now = Instant::now();
    const auto rate = static_cast<double>(options.rate);
    Allowance& allowance =
        allowances.try_emplace({place.line(), place.file_name()}, Allowance{rate * kSavedSeconds, now}).first->second;
    const double seconds = static_cast<double>(now.microsSince(std::exchange(allowance.counted, now))) / 1e6;
    allowance.lines = std::min(allowance.lines + seconds * rate, rate * kSavedSeconds);
    if (allowance.lines >= 1) {
      --allowance.lines;
      return true;
    }
    if (allowance.dropped++ == 0) {
      allowance.topic = topic;
      allowance.sample = message.substr(0, kLongestSample);
    }
    return false;
  }

  void emit(std::string_view severity, LogTopic topic, std::string_view message, const LogFields& fields) {
    const LogLine line{wallClockNow(), severity, topic, message, fields};
    recent.push_back(asJson(line, options.usesUtc));
    recentBytes += recent.back().size();
    ++written;
    logger.log(spdlog::level::info, options.isJson ? recent.back() : asText(line, options.usesUtc));
    for (; recent.size() > kRecentLines || recentBytes > kRecentBytes; recent.pop_front())
      recentBytes -= recent.front().size();
  }

  void write(std::string_view severity, LogTopic topic, std::string_view message, const LogFields& fields,
             Place place) {
    const std::lock_guard lock(mutex);
    if (admits(topic, message, place)) emit(severity, topic, message, fields);
  }

  const Options options;
  std::atomic<bool> isQuiet{false};
  std::atomic<int64_t> written{0};

  // Taken before `mutex`, and held while the audit file's owner runs, which may log.
  std::mutex rotation;
  std::vector<std::pair<std::function<void()>, std::string>> auditFiles;

  std::mutex mutex;
  spdlog::logger logger;
  std::array<int, kLogTopics> verbosity{};
  std::map<std::pair<uint32_t, std::string_view>, Allowance> allowances;
  std::deque<std::string> recent;
  size_t recentBytes = 0;
  std::vector<std::string> startupWarnings;
};

Log::Log(Options options) {
  if (!options.path.empty() && !options.appends) setAside(options.path);
  state_ = std::make_unique<State>(std::move(options));
}

Log::~Log() { reportDropped(); }

void Log::info(std::string_view message, Place place) const { info(LogTopic::General, message, {}, place); }
void Log::warn(std::string_view message, Place place) const { warn(LogTopic::General, message, {}, place); }
void Log::error(std::string_view message, Place place) const { error(LogTopic::General, message, {}, place); }

void Log::info(LogTopic topic, std::string_view message, LogFields fields, Place place) const {
  const bool isChatter = topic == LogTopic::Access || topic == LogTopic::Network || topic == LogTopic::Replication ||
                         parentOf(topic) == LogTopic::Replication;
  if (!isChatter || !isQuiet()) state_->write("I", topic, message, fields, place);
}

void Log::warn(LogTopic topic, std::string_view message, LogFields fields, Place place) const {
  state_->write("W", topic, message, fields, place);
}

void Log::error(LogTopic topic, std::string_view message, LogFields fields, Place place) const {
  state_->write("E", topic, message, fields, place);
}

void Log::debug(int level, LogTopic topic, std::string_view message, LogFields fields, Place place) const {
  if (shows(level, topic)) state_->write(fmt::format("D{}", level), topic, message, fields, place);
}

void Log::startupWarning(std::string_view message, Place place) const {
  const std::lock_guard lock(state_->mutex);
  if (!state_->admits(LogTopic::General, message, place)) return;
  state_->emit("W", LogTopic::General, message, {});
  state_->startupWarnings.push_back(state_->recent.back());
}

int Log::verbosity(LogTopic topic) const {
  const std::lock_guard lock(state_->mutex);
  return state_->verbosity[static_cast<size_t>(topic)];
}

void Log::setVerbosity(LogTopic topic, int level) const {
  const std::lock_guard lock(state_->mutex);
  state_->verbosity[static_cast<size_t>(topic)] =
      std::clamp(level, topic == LogTopic::General ? 0 : kInherited, kMostVerbose);
  // Each topic comes after the one that it is part of.
  for (size_t each = 0; each < kLogTopics; ++each) {
    const int own = state_->verbosity[each];
    inForce_[each] = own != kInherited ? own : inForce_[static_cast<size_t>(parentOf(LogTopic(each)))].load();
  }
}

bool Log::isQuiet() const { return state_->isQuiet; }
void Log::setQuiet(bool isQuiet) const { state_->isQuiet = isQuiet; }

void Log::onReopen(std::function<void()> reopen, std::string path) const {
  const std::lock_guard lock(state_->rotation);
  state_->auditFiles.emplace_back(std::move(reopen), std::move(path));
}

bool Log::hasAuditFile() const {
  const std::lock_guard lock(state_->rotation);
  return !state_->auditFiles.empty();
}

bool Log::rotate(Files files) const {
  const std::lock_guard oneAtATime(state_->rotation);
  bool succeeded = true;
  const auto rotateOne = [&](const std::function<void()>& reopen, const std::string& path) {
    try {
      if (state_->options.rotationRenames && !path.empty()) setAside(path);
      reopen();
    } catch (const std::exception& failure) {
      error(LogTopic::General, "Log rotation failed", {{"reason", failure.what()}});
      succeeded = false;
    }
  };
  const std::string& ownPath = state_->options.path;
  const auto reopenOwn = [&] {
    spdlog::logger reopened = loggerTo(ownPath);
    const std::lock_guard lock(state_->mutex);
    state_->logger.swap(reopened);
  };
  if (files != Files::Audit && !ownPath.empty()) rotateOne(reopenOwn, ownPath);
  for (const auto& [reopen, path] : state_->auditFiles) {
    if (files != Files::Server) rotateOne(reopen, path);
  }
  if (succeeded) info("Log rotation finished");
  return succeeded;
}

void Log::reportDropped() const {
  const std::lock_guard lock(state_->mutex);
  for (auto& [place, allowance] : state_->allowances) {
    if (allowance.dropped == 0) continue;
    state_->emit("W", allowance.topic, "Lines were dropped by the rate limit",
                 {{"count", std::exchange(allowance.dropped, 0)}, {"like", allowance.sample}});
  }
}

std::vector<std::string> Log::recentLines() const {
  const std::lock_guard lock(state_->mutex);
  return {state_->recent.begin(), state_->recent.end()};
}

std::vector<std::string> Log::startupWarnings() const {
  const std::lock_guard lock(state_->mutex);
  return state_->startupWarnings;
}

int64_t Log::linesWritten() const { return state_->written; }

}  // namespace mayfly
