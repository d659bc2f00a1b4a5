// The untyped calls that the templates of the target API reduce to. Each acts on the case that is running.
#pragma once

#include <driver_types.h>

#include <string_view>

#include <warpdiff/detail/comparison.hpp>
#include <warpdiff/detail/domain.hpp>

namespace warpdiff::detail {

// A callback that returns memory for `count` elements, or for `count` bytes of a UTF-8 string. The draw of a list calls
// it once for each row.
using MakeRoom = void* (*)(void* destination, std::size_t count);

void draw(const Domain& domain, void* destination, MakeRoom make_room);
std::size_t draw_option(const Domain& domain);
[[noreturn]] void discard();

// If `contents` is null, the buffer is filled with the poison byte. `offset` counts elements.
void* make_buffer(std::string_view name, std::size_t count, std::size_t element_size, const void* contents,
                  std::size_t offset);
void declare_piece(std::string_view name, const void* device, std::size_t count, std::size_t element_size,
                   bool is_kept);
void fill_buffer(void* device, std::size_t count, std::size_t element_size, const void* element);
void download(void* host, const void* device, std::size_t bytes);
cudaStream_t stream();

void expect(bool holds, std::string_view what, const char* file, unsigned line);
void expect_success(cudaError_t status, std::string_view what);
void expect_room(std::string_view name, std::size_t size, std::size_t wanted);
void expect_equal(const Compared& compared);
void expect_same_bits(const Compared& compared);
void expect_same_elements(const Compared& compared);
void expect_string(const Compared& compared);
void expect_near(const Compared& compared, const Tolerance& tolerance);
void expect_within(const Compared& compared, const Elements& bounds);
void expect_none_rejected(const Compared& compared, std::size_t first, std::size_t rejected);

// See warpdiff::tolerance_from.
Tolerance tolerance_from(const Elements& plain, const Elements& exact, double sum_of_terms, Scalar sum, double factor);

// Tensors. `elements` are all those of the shape, in row-major order and without gaps.

// Draws the value "NAME.layout", unless `allowed` leaves no choice.
TensorLayout draw_layout(std::string_view name, const Extents& shape, const Layouts& allowed);
// `element` gives the name, the type and the range. The elements repeat along each dimension that is broadcast.
void draw_tensor(const Domain& element, const TensorLayout& layout, void* destination, MakeRoom make_room);

// These allocate the layout's storage, and return the address of the first element. From then on, a store into a gap is
// a finding. If `elements` is null, the tensor holds poison.
void* make_tensor(std::string_view name, const TensorLayout& layout, std::size_t element_size, const void* elements);
void* make_filled_tensor(std::string_view name, const TensorLayout& layout, std::size_t element_size,
                         const void* element);
// `device` is the address of the first element of a tensor, or of a view into one.
void download_tensor(void* elements, const void* device, const TensorLayout& layout, std::size_t element_size);

// These copy between elements and the layout's storage on the host. `spread_tensor` fills the gaps with the poison.
void spread_tensor(void* storage, const void* elements, const TensorLayout& layout, std::size_t element_size);
void gather_tensor(void* elements, const void* storage, const TensorLayout& layout, std::size_t element_size);

// The number of elements. It ends the case with an error if the host cannot hold a tensor of that shape.
std::size_t checked_count(std::string_view name, const Extents& shape, std::size_t element_size);
void require_same_shape(std::string_view name, const Extents& of_tensor, const Extents& of_layout);
// "out[:, 2:5]". It reports a mismatch if the tensor has no such part.
std::string name_slice(std::string_view name, const Extents& shape, std::size_t dimension, std::size_t first,
                       std::size_t count);
[[noreturn]] void throw_bad_dimension(std::string_view name, const Extents& shape, std::size_t dimension);
[[noreturn]] void throw_bad_coordinates(std::string_view name, const Extents& shape, const Extents& coordinates);

// These end the case with an error unless an mdspan can stand for the tensor. A dynamic extent is SIZE_MAX.
void require_mdspan_shape(std::string_view name, const TensorLayout& layout, const Extents& static_extents,
                          std::size_t largest_index);
void require_mdspan_strides(std::string_view name, const TensorLayout& layout, const Extents& strides);

}  // namespace warpdiff::detail
