#include "auth/key_file.hpp"

#include <sstream>

#include "core/error.hpp"

namespace mayfly {
namespace {

constexpr size_t kShortestKey = 6;
constexpr size_t kLongestKey = 1024;
constexpr size_t kMostKeys = 2;
constexpr int32_t kIterations = 15'000;
constexpr size_t kSaltBytes = 28;
constexpr std::string_view kKeyLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";

// Every member has the same, so that it derives its key once and not for each peer. Releases must agree on it.
std::string commonSalt() { return hashOf(Hash::Sha256, "Mayfly key file").substr(0, kSaltBytes); }

std::vector<std::string> keysIn(std::string_view text) {
  std::vector<std::string> keys;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);) {
    line.resize(std::min(line.find('#'), line.size()));
    std::erase_if(line, [](unsigned char c) { return std::isspace(c) != 0 || c == '"' || c == '\''; });
    if (line.empty() || line == "---") continue;
    if (line.starts_with('-') || keys.empty()) keys.emplace_back();
    keys.back() += line.substr(line.starts_with('-') ? 1 : 0);
  }
  return keys;
}

}  // namespace

std::vector<Credential> parseKeyFile(std::string_view text) {
  const std::vector<std::string> keys = keysIn(text);
  if (keys.empty() || keys.size() > kMostKeys)
    fail(ErrorCode::BadValue, "it has {} keys, and must have one or two", keys.size());
  std::vector<Credential> derived;
  for (const std::string& key : keys) {
    if (key.size() < kShortestKey || key.size() > kLongestKey)
      fail(ErrorCode::BadValue, "a key has from {} to {} characters, not {}", kShortestKey, kLongestKey, key.size());
    if (key.find_first_not_of(kKeyLetters) != std::string::npos)
      fail(ErrorCode::BadValue, "a key has only the characters of Base64; `openssl rand -base64 756` makes one");
    derived.push_back(Credential::derive(Hash::Sha256, key, commonSalt(), kIterations));
  }
  return derived;
}

// A random key gains nothing from being stretched.
Credential makeUnsharedKey() { return Credential::derive(Hash::Sha256, randomBytes(kSaltBytes), commonSalt(), 1); }

}  // namespace mayfly
