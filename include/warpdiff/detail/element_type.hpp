// What the library needs to know of a C++ type to draw, compare and print it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names; its headers are slow to parse
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace warpdiff {
class Extents;
}

namespace warpdiff::detail {

// Saved inputs hold these numbers, so add new types only at the end.
enum class Scalar : std::uint8_t {
  opaque,  // one byte of a type that has no known structure
  boolean,
  text,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f16,
  bf16,
  f32,
  f64,
  e4m3,
  e5m2,
  character,  // a Unicode scalar value, in 32 bits
};

constexpr bool is_float_scalar(Scalar scalar) { return scalar >= Scalar::f16 && scalar <= Scalar::e5m2; }

// An element is `components` scalars in a row: 1 for an int, 2 for an int2, sizeof(T) for an opaque T.
struct ElementType {
  Scalar scalar = Scalar::opaque;
  std::uint32_t components = 1;
};

// A view of host memory.
struct Elements {
  ElementType type;
  const void* data = nullptr;
  std::size_t count = 0;
  const char* enum_spelling = nullptr;  // if the elements are enums; see enum_spelling.hpp
  const Extents* shape = nullptr;       // if they are those of a tensor, in row-major order
};

template <class T>
constexpr Scalar integer_scalar() {
  constexpr bool kSigned = std::is_signed_v<T>;
  switch (sizeof(T)) {
    case 1: return kSigned ? Scalar::i8 : Scalar::u8;
    case 2: return kSigned ? Scalar::i16 : Scalar::u16;
    case 4: return kSigned ? Scalar::i32 : Scalar::u32;
    case 8: return kSigned ? Scalar::i64 : Scalar::u64;
    default: return Scalar::opaque;
  }
}

template <class T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_same_v<T, bool>) return Scalar::boolean;
  if constexpr (std::is_enum_v<T>) return scalar_of<std::underlying_type_t<T>>();
  if constexpr (std::is_integral_v<T>) return integer_scalar<T>();
  if constexpr (std::is_same_v<T, float>) return Scalar::f32;
  if constexpr (std::is_same_v<T, double>) return Scalar::f64;
  if constexpr (std::is_same_v<T, __half>) return Scalar::f16;
  if constexpr (std::is_same_v<T, __nv_bfloat16>) return Scalar::bf16;
  if constexpr (std::is_same_v<T, __nv_fp8_e4m3>) return Scalar::e4m3;
  if constexpr (std::is_same_v<T, __nv_fp8_e5m2>) return Scalar::e5m2;
  return Scalar::opaque;
}

// A vector type is recognised by its members x, y, z and w, since the names of these types vary with the toolkit.
template <class T>
using ComponentOf = std::remove_cv_t<decltype(T::x)>;

#define WARPDIFF_DETECT_COMPONENT(trait, member, index)                                                     \
  template <class T, class = void>                                                                          \
  struct trait : std::false_type {};                                                                        \
  template <class T>                                                                                        \
  struct trait<T, std::enable_if_t<std::is_standard_layout_v<T> &&                                          \
                                   std::is_same_v<decltype(&T::member), ComponentOf<T> T::*>>> /* NOLINT */ \
      : std::bool_constant<offsetof(T, member) == (index) * sizeof(ComponentOf<T>)> {}
WARPDIFF_DETECT_COMPONENT(HasX, x, 0);
WARPDIFF_DETECT_COMPONENT(HasY, y, 1);
WARPDIFF_DETECT_COMPONENT(HasZ, z, 2);
WARPDIFF_DETECT_COMPONENT(HasW, w, 3);
#undef WARPDIFF_DETECT_COMPONENT

template <class T>
constexpr ElementType element_type() {
  if constexpr (scalar_of<T>() != Scalar::opaque) return {scalar_of<T>(), 1};
  if constexpr (HasX<T>::value) {
    constexpr std::uint32_t kCount = 1 + HasY<T>::value + HasZ<T>::value + HasW<T>::value;
    constexpr Scalar kScalar = scalar_of<ComponentOf<T>>();
    if (kScalar != Scalar::opaque && sizeof(T) == kCount * sizeof(ComponentOf<T>)) return {kScalar, kCount};
  }
  return {Scalar::opaque, static_cast<std::uint32_t>(sizeof(T))};
}

template <class T>
constexpr bool kIsOpaque = element_type<T>().scalar == Scalar::opaque;

template <class T>
constexpr bool kIsVector = !kIsOpaque<T> && scalar_of<T>() == Scalar::opaque;

template <class T, bool = kIsVector<T>>
struct ComponentType {
  using Type = T;
};
template <class T>
struct ComponentType<T, true> {
  using Type = ComponentOf<T>;
};

// The type of one component: float for a float4, and also for a float.
template <class T>
using Component = typename ComponentType<T>::Type;

// Whether one number can stand for every component of T, which has no such conversion of its own.
template <class T, class Number>
using IfBroadcasts =
    std::enable_if_t<kIsVector<T> && std::is_convertible_v<Number, Component<T>> && !std::is_convertible_v<Number, T>>;

template <class T, class Number>
T broadcast(Number number) {
  T vector;
  vector.x = static_cast<Component<T>>(number);
  if constexpr (HasY<T>::value) vector.y = vector.x;
  if constexpr (HasZ<T>::value) vector.z = vector.x;
  if constexpr (HasW<T>::value) vector.w = vector.x;
  return vector;
}

}  // namespace warpdiff::detail
