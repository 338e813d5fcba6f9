// User variables. Parsing gives each name a slot; running reads and writes slots. Belongs to one QueryContext.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "core/value.hpp"

namespace mayfly {

class Variables {
 public:
  using Slot = size_t;

  // Names declared while it lives go out of sight with it. Their slots are never reused.
  class Scope {
   public:
    explicit Scope(Variables& variables) : variables_(variables), depth_(variables.visible_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { variables_.visible_.resize(depth_); }

   private:
    Variables& variables_;
    size_t depth_;
  };

  Slot declare(std::string_view name) {
    visible_.push_back({name, declared_});
    return declared_++;
  }
  // For a value that never changes, which parsing may fold. It must outlive the query.
  void declareConstant(std::string_view name, Value value) {
    const Slot slot = declare(name);
    set(slot, value);
    constant_.resize(slot + 1);
    constant_[slot] = true;
  }
  bool isConstant(Slot slot) const { return slot < constant_.size() && constant_[slot]; }
  std::optional<Slot> find(std::string_view name) const {
    for (size_t at = visible_.size(); at-- > 0;) {
      if (visible_[at].name == name) return visible_[at].slot;
    }
    return std::nullopt;
  }

  void set(Slot slot, Value value) {
    if (slot >= values_.size()) values_.resize(slot + 1);
    values_[slot] = value;
  }
  Value get(Slot slot) const { return values_[slot]; }

 private:
  struct Name {
    std::string_view name;
    Slot slot;
  };

  std::vector<Name> visible_;
  std::vector<Value> values_;
  std::vector<bool> constant_;
  size_t declared_ = 0;
};

}  // namespace mayfly
