// The parts that every format here is made of: little-endian numbers, counted strings and BSON documents.
// A reader trusts nothing: it throws an Error for bytes that end early or hold a malformed document. For one thread.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "core/document.hpp"
#include "core/error.hpp"
#include "core/validate.hpp"
#include "storage/log_entry.hpp"

namespace mayfly {

// The versions of peer frames, log entries and images that this release reads and writes.
struct Formats {
  int64_t oldest = 1;
  int64_t newest = 1;

  bool includes(int64_t format) const { return format >= oldest && format <= newest; }
};

class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(out) {}

  template <typename T>
    requires std::is_scalar_v<T>
  void put(T number) {
    out_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void putCount(size_t count) { put(static_cast<uint32_t>(count)); }
  void putBytes(std::string_view bytes) { out_ += bytes; }
  void putText(std::string_view text) {
    putCount(text.size());
    out_ += text;
  }
  // A null document is a length of zero.
  void put(const Document& document) { document ? void(out_ += document.view().bytes()) : putCount(0); }
  void put(const Uuid& id) { out_ += id.view(); }
  void put(const LogPosition& position) {
    put(position.term);
    put(position.index);
    put(position.timestamp.bits());
  }
  // Whatever `write` adds, as a counted string. The count includes `following` bytes that the caller supplies.
  template <typename Write>
  void putCounted(Write&& write, size_t following = 0) {
    const size_t start = out_.size();
    putCount(0);
    write();
    store(out_.data() + start, static_cast<uint32_t>(out_.size() - start - sizeof(uint32_t) + following));
  }

 private:
  std::string& out_;
};

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool atEnd() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(size_t bytes) {
    if (bytes > rest_.size()) fail(ErrorCode::ProtocolError, "the data ends early");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }
  template <typename T>
    requires std::is_arithmetic_v<T>
  T number() {
    return load<T>(take(sizeof(T)).data());
  }
  bool flag() { return number<uint8_t>() != 0; }
  // For an enumeration of one byte whose values run from zero to `last`.
  template <typename Choice>
  Choice choice(Choice last) {
    const auto value = number<uint8_t>();
    if (value > static_cast<uint8_t>(last)) fail(ErrorCode::ProtocolError, "{} is no known kind", value);
    return static_cast<Choice>(value);
  }
  uint32_t count() { return number<uint32_t>(); }
  std::string_view text() { return take(count()); }
  Document document() {
    if (ByteReader(rest_).count() == 0) return count(), Document();
    const DocView view = validateDocument(rest_);
    take(view.size());
    return Document(view);
  }
  Uuid uuid() { return load<Uuid>(take(sizeof(Uuid)).data()); }
  LogPosition position() { return {number<int64_t>(), number<LogIndex>(), Timestamp::fromBits(number<uint64_t>())}; }
  void expectFormat(std::string_view what) {
    const auto format = number<uint8_t>();
    if (!Formats{}.includes(format)) {
      fail(ErrorCode::ProtocolError, "{} has format {}, and this release reads formats {} to {}", what, format,
           Formats{}.oldest, Formats{}.newest);
    }
  }

 private:
  std::string_view rest_;
};

}  // namespace mayfly
