#include "core/document.hpp"

#include <new>

#include "core/builder.hpp"

namespace mayfly {

Document::Document(DocView view)
    : buffer_(Ref<Buffer>::adopt(new(::operator new(sizeof(Buffer) + view.size())) Buffer)) {
  std::memcpy(reinterpret_cast<char*>(buffer_.get() + 1), view.data(), view.size());
}

Document Document::of(std::initializer_list<Field> fields) {
  Builder builder;
  builder.add(fields);
  return Document(builder.finish());
}

}  // namespace mayfly
