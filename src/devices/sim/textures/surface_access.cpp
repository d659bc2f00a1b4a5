// suld, sust and sured. Each becomes three ops. The first turns the coordinates into an address, the second keeps the
// lanes that are to access it, and the third is a plain load, store or atomic under that guard.
#include <fmt/format.h>

#include "devices/sim/memory/memory_access.hpp"
#include "devices/sim/textures/texture_instructions.hpp"

namespace warpdiff::sim {
namespace {

using devices::Image;

enum class Boundary : std::uint8_t { trap, clamp, zero };
enum SurfaceReduction : std::uint8_t { kSurfaceAdd, kSurfaceMin, kSurfaceMax, kSurfaceAnd, kSurfaceOr };

// The registers of the first op. Op::mode is its Geometry, Op::target its Boundary, and more_registers are the results
// of a load, which it sets to zero.
enum SurfaceRegister : std::uint8_t { kSurfaceAddress, kSurfaceHandle, kIsInside, kByteOffset, kRow, kSlice };

// The offset in a row, the row, and the slice or layer.
using SurfacePosition = std::array<std::int64_t, 3>;

// Announces the access against the part of the array that it has left.
void trap_outside_surface(const Op& access, Warp& warp, unsigned lane, const Texture& surface,
                          const SurfacePosition& position, const SurfacePosition& nearest) {
  const Image& image = surface.image();
  auto [x, y, z] = position;
  Extent left{.begin = image.begin, .size = image.size(), .name = surface.name};
  if (z != nearest[2]) {
    x = y = 0;
  } else if (y != nearest[1]) {
    left.begin = image.row_at(0, z);
    left.size = (image.rows() - 1) * image.pitch + image.row_size();
    if (image.slices() > 1) left.name += fmt::format("[{}]", z);
    x = nearest[0];
  } else {
    left.begin = image.row_at(y, z);
    left.size = image.row_size();
    if (image.slices() > 1) left.name += fmt::format("[{}]", z);
    if (image.height != 0) left.name += fmt::format("[{}]", y);
  }
  const BadAccess bad{
      .site = warp.site(access, lane), .warp = warp, .address = image.row_at(y, z) + x, .nearest = &left};
  warp.state().announce(&Observer::on_out_of_bounds_access, bad);
}

// Returns whether the lane is to access memory.
bool locate_lane_on_surface(const Op& op, Warp& warp, unsigned lane, const Texture& surface) {
  const Op& access = (&op)[2];
  const Image& image = surface.image();
  const auto at = [&](unsigned index) { return std::int64_t{warp.values<std::int32_t>(op.registers[index])[lane]}; };
  SurfacePosition position{at(kByteOffset), at(kRow), at(kSlice)};
  const auto boundary = static_cast<Boundary>(op.target);
  // A GPU reads 16 bits of a layer. An access that should trap is a finding whatever those are.
  if (has_layers(static_cast<Geometry>(op.mode))) position[2] &= boundary == Boundary::trap ? UINT32_MAX : UINT16_MAX;
  for (const RegisterRef result : op.more_registers) warp.set(result, lane, 0);

  const std::int64_t size = access.access.size();
  const auto whole_accesses = static_cast<std::int64_t>(image.row_size()) / size;
  const SurfacePosition nearest{
      std::clamp<std::int64_t>(position[0], 0, std::max<std::int64_t>(whole_accesses - 1, 0) * size),
      std::clamp<std::int64_t>(position[1], 0, static_cast<std::int64_t>(image.rows()) - 1),
      std::clamp<std::int64_t>(position[2], 0, static_cast<std::int64_t>(image.slices()) - 1)};
  if (whole_accesses == 0 || (position != nearest && boundary != Boundary::clamp)) {
    if (boundary == Boundary::trap) trap_outside_surface(access, warp, lane, surface, position, nearest);
    return false;
  }
  warp.set(op.registers[kSurfaceAddress], lane, image.row_at(nearest[1], nearest[2]) + nearest[0]);
  return true;
}

void locate_on_surface(const Op& op, Warp& warp, LaneMask all_lanes) {
  for_each_texture(op, warp, all_lanes, /*is_surface=*/true, [&](const Texture& surface, LaneMask lanes) {
    const auto geometry = static_cast<Geometry>(op.mode);
    require_geometry(op, warp, surface, geometry);
    if (axes_of(geometry) != surface.image().axes())
      note_unspecified_texture_use(warp,
                                   "a kernel used a surface with more or fewer coordinates than its array has axes");
    LaneMask inside = 0;
    for_each_lane(
        lanes, [&](unsigned lane) { inside |= locate_lane_on_surface(op, warp, lane, surface) ? kLaneBits[lane] : 0; });
    warp.set_predicate(op.registers[kIsInside], lanes, inside);
  });
}

// Emits the first two ops, and gives the current op their guard. Returns the register that holds the address.
RegisterRef emit_surface_address(Decoder& d, const ptx::Operand& operand, std::span<const RegisterRef> loaded) {
  if (d.take("p")) throw Error("formatted access to a surface");
  d.expect_one_of({"b"});
  const Geometry geometry = take_geometry(d);
  const TextureAddress place = decode_texture_address(d, operand, geometry, /*is_float=*/false);
  const RegisterRef address = d.symbols().new_register(sizeof(Address));
  const RegisterRef is_inside = d.symbols().new_register(RegisterRef::kPredicateSize);
  const RegisterRef slice = has_layers(geometry) ? place.layer : place.coordinates[2];
  for (const RegisterRef reg :
       {as_result(address), place.handle, as_result(is_inside), place.coordinates[0], place.coordinates[1], slice})
    d.add_register(reg);
  Op& op = d.op();
  op.more_registers.assign(loaded.begin(), loaded.end());
  op.mode = static_cast<std::uint32_t>(geometry);
  op.target = d.take_one_of({"trap", "clamp", "zero"}).value_or(0);
  d.emit(locate_on_surface, Flow::fallible);
  op.mode = op.target = 0;

  const RegisterRef accesses = d.symbols().new_register(RegisterRef::kPredicateSize);
  const RegisterRef guard = op.is_guarded ? op.guard : is_inside;
  for (const RegisterRef reg : {as_result(accesses), is_inside, guard}) d.add_register(reg);
  op.is_guarded = false;
  d.emit([](const Op& both, Warp& warp, LaneMask lanes) {
    warp.set_predicate(both.registers[0], lanes, warp.predicate(both.registers[1]) & warp.predicate(both.registers[2]));
  });
  op.is_guarded = true;
  op.guard = accesses;
  return address;
}

void decode_surface_load_or_store(Decoder& d) {
  const bool is_load = d.instruction().opcode == "suld";
  d.expect_operands(2);
  d.take_one_of({"ca", "cg", "cs", "cv", "wb", "wt"});
  const std::optional<std::size_t> vector = d.take_one_of({"v2", "v4"});
  const ptx::Access access{
      .kind = is_load ? ptx::Access::kLoad : ptx::Access::kStore, .space = ptx::Space::global, .type = d.take_type()};
  std::vector<RegisterRef> elements;
  for (const ptx::Operand& element : d.elements(is_load ? 0 : 1, vector ? 2 << *vector : 1))
    elements.push_back(is_load ? d.wide_destination(element, access.type) : d.wide_source(element, access.type));
  const RegisterRef address =
      emit_surface_address(d, d.operand(is_load ? 1 : 0), std::span(elements).first(is_load ? elements.size() : 0));
  emit_access(d, access, address, 0, elements);
}

template <class T>
T reduced_on_surface(SurfaceReduction reduction, T old, T operand) {
  switch (reduction) {
    case kSurfaceAdd: return static_cast<T>(static_cast<std::uint64_t>(old) + operand);
    case kSurfaceMin: return std::min(old, operand);
    case kSurfaceMax: return std::max(old, operand);
    case kSurfaceAnd: return old & operand;
    default: return old | operand;
  }
}

// The registers are those of a red: the address, a result that nothing reads, and the operand.
template <class T>
void reduce_on_surface(const Op& op, Warp& warp, LaneMask lanes) {
  for_each_access(op, warp, lanes, [&](unsigned lane, std::uint8_t* bytes) {
    if (bytes == nullptr) return;
    const T fresh = reduced_on_surface(static_cast<SurfaceReduction>(op.mode), load_unaligned<T>(bytes),
                                       warp.values<T>(op.registers[2])[lane]);
    std::memcpy(bytes, &fresh, sizeof fresh);
  });
}

void decode_sured(Decoder& d) {
  d.expect_operands(2);
  const ptx::Type type = d.take_type();
  if (!type.is_integer() || (type.size != 4 && type.size != 8)) throw Error("this type");
  const RegisterRef operand = d.source(d.elements(1, 1)[0], type.size);
  const RegisterRef address = emit_surface_address(d, d.operand(0), {});
  for (const RegisterRef reg : {address, as_result(d.symbols().new_register(type.size)), operand}) d.add_register(reg);
  Op& op = d.op();
  op.mode = d.expect_one_of({"add", "min", "max", "and", "or"});
  op.role = Role::access;
  op.access = {.kind = ptx::Access::kAtomic, .space = ptx::Space::global, .type = type, .used_size = type.size};
  op.ordering = {.scope = MemoryScope::device};
  op.polls = true;
  const bool is_signed = type.kind == ptx::Type::kSigned;
  if (type.size == 4) return d.emit(is_signed ? reduce_on_surface<std::int32_t> : reduce_on_surface<std::uint32_t>);
  d.emit(is_signed ? reduce_on_surface<std::int64_t> : reduce_on_surface<std::uint64_t>);
}

}  // namespace

void add_surface_opcodes(OpcodeTable& table) {
  table.insert(
      {{"suld", decode_surface_load_or_store}, {"sust", decode_surface_load_or_store}, {"sured", decode_sured}});
}

}  // namespace warpdiff::sim
