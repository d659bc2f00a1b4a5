#pragma once

#include <utility>
#include <variant>

namespace warpdiff {

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

// Calls the handler that takes the type which the variant holds. A type without a handler does not compile.
template <class Variant, class... Handlers>
decltype(auto) match(Variant&& variant, Handlers... handlers) {
  return std::visit(Overloaded<Handlers...>{std::move(handlers)...}, std::forward<Variant>(variant));
}

}  // namespace warpdiff
