// tex, tld4 and txq.
//
// A fetch becomes several ops. The first finds each lane's taps, which are the texels that it blends, and puts their
// weights and stored bits into registers. Then one op for each result converts or filters those.
//
// The size of a texel is known only at run time. So the first op is followed by helper ops, one load for each format,
// which it runs directly. Their guard is always false, so they never run otherwise.
#include <utility>

#include "devices/sim/textures/cube_faces.hpp"
#include "devices/sim/textures/texture_instructions.hpp"

namespace warpdiff::sim {
namespace {

constexpr unsigned kChannels = 4;

// The registers of the first op. Op::mode is its FetchForm.
enum FetchRegister : std::uint8_t { kTapAddress, kTextureHandle, kLayer, kCoordinates, kLevel = 6, kOffsets };

// What a tap's register of weight holds. It is all zero for the tap after a lane's last.
struct TapUse {
  enum Kind : std::uint8_t { kUnused, kUnfiltered, kFiltered };

  std::uint16_t weight;
  std::uint8_t quad;
  Kind kind;
  std::array<ChannelType, kChannels> types;
};
static_assert(sizeof(TapUse) == sizeof(std::uint64_t));

// Its more_registers have, for each tap, the weight and then the channels.
RegisterRef weight_register(const std::vector<RegisterRef>& taps, unsigned tap) { return taps[(1 + kChannels) * tap]; }
RegisterRef channel_register(const std::vector<RegisterRef>& taps, unsigned tap, unsigned channel) {
  return taps[(1 + kChannels) * tap + 1 + channel];
}

FetchOperands fetch_operands_of(const Op& op, Warp& warp, unsigned lane) {
  const auto at = [&](unsigned index) { return warp.values<std::uint32_t>(op.registers[index])[lane]; };
  FetchOperands operands{.layer = at(kLayer), .level = at(kLevel)};
  for (unsigned axis = 0; axis < 3; ++axis) {
    operands.coordinates[axis] = at(kCoordinates + axis);
    operands.offsets[axis] = static_cast<std::int32_t>(at(kOffsets + axis));
  }
  return operands;
}

// Loads a tap's texels from the addresses in kTapAddress.
void load_tap(const Op& op, Warp& warp, LaneMask lanes, const Texture& texture, unsigned tap) {
  const devices::TexelFormat format = texture.image().format;
  const Op& load = (&op)[1 + 3 * std::countr_zero(format.channel_size) + std::countr_zero(format.channels)];
  load.run(load, warp, lanes);
  for (unsigned channel = 0; channel < format.channels; ++channel) {
    const RegisterRef from = load.registers[1 + channel];
    const RegisterRef to = channel_register(op.more_registers, tap, channel);
    for_each_lane(
        lanes, [&](unsigned lane) { warp.values<std::uint32_t>(to)[lane] = warp.values<std::uint32_t>(from)[lane]; });
    if (warp.is_watched()) warp.state().announce(&Observer::on_register_copy, warp, to, from, lanes);
  }
}

void fill_tap(const Op& op, Warp& warp, LaneMask lanes, const Texture& texture, const std::array<Taps, kWarpSize>& taps,
              unsigned tap) {
  auto* uses = warp.values<std::uint64_t>(weight_register(op.more_registers, tap));
  std::array<ChannelType, kChannels> types{};
  for (unsigned channel = 0; channel < kChannels; ++channel) types[channel] = channel_type_of(texture, channel);
  LaneMask in_memory = 0;
  LaneMask in_border = 0;
  for_each_lane(lanes, [&](unsigned lane) {
    uses[lane] = 0;
    if (tap >= taps[lane].count || taps[lane].all[tap].address == Tap::kUnused) return;
    const auto [address, weight, quad] = taps[lane].all[tap];
    const TapUse::Kind kind = taps[lane].is_filtered ? TapUse::kFiltered : TapUse::kUnfiltered;
    uses[lane] = std::bit_cast<std::uint64_t>(TapUse{weight, quad, kind, types});
    warp.values<Address>(op.registers[kTapAddress])[lane] = address;
    (address != Tap::kBorder ? in_memory : in_border) |= kLaneBits[lane];
  });
  if ((in_memory | in_border) == 0) return;
  const unsigned channels = texture.image().format.channels;
  for (unsigned channel = 0; channel < kChannels; ++channel) {
    const RegisterRef reg = channel_register(op.more_registers, tap, channel);
    if (channel >= channels) {
      warp.broadcast(reg, lanes, 0);
    } else if (in_border != 0) {
      warp.broadcast(reg, in_border, stored_border(texture, channel));
    }
  }
  if (in_memory != 0) load_tap(op, warp, in_memory, texture, tap);
}

void note_approximate_fetch(const Warp& warp) {
  warp.state().case_state->result.note_unchecked(
      "texture-rounding",
      "a fetch met a cubemap very close to where a texel or its weight changes, or blended levels with a maxAnisotropy "
      "of 2; a GPU may round the other way");
}

void fetch_taps(const Op& op, Warp& warp, LaneMask all_lanes) {
  const auto form = std::bit_cast<FetchForm>(op.mode);
  for_each_texture(op, warp, all_lanes, /*is_surface=*/false, [&](const Texture& texture, LaneMask lanes) {
    require_geometry(op, warp, texture, form.geometry);
    if (texture.image().width == 0 && !texture.is_over_linear_memory)
      note_unspecified_texture_use(warp, "a kernel fetched from a texture over pitched memory whose width is 0");
    std::array<Taps, kWarpSize> taps;
    unsigned most = 0;
    for_each_lane(lanes, [&](unsigned lane) {
      find_taps(texture, form, fetch_operands_of(op, warp, lane), taps[lane]);
      if (taps[lane].is_approximate) note_approximate_fetch(warp);
      most = std::max(most, taps[lane].count);
    });
    // One unused tap marks the end, except in a gather, whose results each start at a tap of their own.
    const unsigned count =
        form.kind == FetchForm::kGather ? form.most_taps : std::min<unsigned>(most + 1, form.most_taps);
    for (unsigned tap = 0; tap < count; ++tap) fill_tap(op, warp, lanes, texture, taps, tap);
  });
}

// registers[0] is the result, and more_registers has pairs of a TapUse and a channel's bits. A lane's used taps come
// first. Op::mode is the channel.
void blend_taps(const Op& op, Warp& warp, LaneMask lanes) {
  const std::vector<RegisterRef>& pairs = op.more_registers;
  for_each_lane(lanes, [&](unsigned lane) {
    const auto use_of = [&](std::size_t tap) {
      return std::bit_cast<TapUse>(warp.values<std::uint64_t>(pairs[2 * tap])[lane]);
    };
    const auto bits_of = [&](std::size_t tap) { return warp.values<std::uint32_t>(pairs[2 * tap + 1])[lane]; };
    const TapUse first = use_of(0);
    const ChannelType type = first.types[op.mode];
    std::uint32_t& result = warp.values<std::uint32_t>(op.registers[0])[lane];
    if (type == ChannelType::absent || first.kind == TapUse::kUnfiltered) {
      result = type != ChannelType::absent ? unfiltered_value(type, bits_of(0)) : 0;
      return;
    }
    std::array<WeightedChannel, Taps::kMost> texels;
    std::size_t count = 0;
    for (; count < pairs.size() / 2 && use_of(count).kind != TapUse::kUnused; ++count)
      texels[count] = {bits_of(count), use_of(count).weight, use_of(count).quad};
    result = filtered_value(type, std::span(texels).first(count));
  });
}

void emit_texel_loads(Decoder& d, RegisterRef address) {
  const bool was_guarded = std::exchange(d.op().is_guarded, true);
  const RegisterRef guard = std::exchange(d.op().guard, d.symbols().constant(0, RegisterRef::kPredicateSize));
  std::array<RegisterRef, kChannels> channels;
  for (RegisterRef& channel : channels) channel = d.symbols().new_register(4);
  for (const char* type : {"b8", "b16", "b32"}) {
    const ptx::Access load{.space = ptx::Space::global, .type = *ptx::type_named(type)};
    for (const unsigned count : {1, 2, 4}) emit_access(d, load, address, 0, std::span(channels).first(count));
  }
  d.op().is_guarded = was_guarded;
  d.op().guard = guard;
  d.op().access = {};
}

// Adds the level and the offsets as the op's next registers.
void add_level_and_offsets(Decoder& d, FetchForm form) {
  const RegisterRef zero = d.symbols().constant(0, 4);
  const bool has_level = form.kind == FetchForm::kAtLevel;
  if (has_level && form.has_integer_coordinates) throw Error("a level with integer coordinates");
  d.add_register(has_level ? d.source(d.operand(2), 4, /*is_float=*/true) : zero);
  const std::size_t place = 2 + (has_level ? 1 : 0) + (form.kind == FetchForm::kWithGradients ? 2 : 0);
  const bool has_offsets = d.operand_count() > place;
  if (has_offsets && (d.operand_count() > place + 1 || d.operand(place).kind != ptx::Operand::kVector))
    throw Error("depth comparison");
  const unsigned axes = axes_of(form.geometry);
  for (unsigned axis = 0; axis < 3; ++axis)
    d.add_register(has_offsets && axis < axes ? d.source(d.elements(place, axes == 3 ? 4 : axes)[axis], 4) : zero);
}

std::uint8_t most_taps_of(FetchForm form) {
  if (form.has_integer_coordinates) return 1;
  if (form.kind == FetchForm::kGather) return 4 * taps_per_gathered_texel(form.geometry);
  // A line has two texels, and the border above them. Any fetch may blend two levels, if minMipmapLevelClamp says so.
  return 2 * (form.geometry == Geometry::line ? 3 : 1 << axes_of(form.geometry));
}

// Emits the first op and its helpers, and returns the registers of the taps.
std::vector<RegisterRef> emit_fetch_of_taps(Decoder& d, FetchForm::Kind kind) {
  FetchForm form{.geometry = take_geometry(d), .kind = kind};
  d.expect_one_of({"v4"});
  if (d.take_type().size != 4) throw Error("results of half precision");
  form.has_integer_coordinates = d.expect_one_of({"f32", "s32"}) == 1;
  if (kind == FetchForm::kGather && axes_of(form.geometry) != 2) throw Error("this geometry");
  if (form.has_integer_coordinates && (is_cube(form.geometry) || kind == FetchForm::kGather))
    throw Error("integer coordinates here");
  form.most_taps = most_taps_of(form);

  const TextureAddress address = decode_texture_address(d, d.operand(1), form.geometry, !form.has_integer_coordinates);
  const RegisterRef tap_address = d.symbols().new_register(sizeof(Address));
  for (const RegisterRef reg : {as_result(tap_address), address.handle, address.layer}) d.add_register(reg);
  for (const RegisterRef reg : address.coordinates) d.add_register(reg);
  add_level_and_offsets(d, form);
  std::vector<RegisterRef> taps;
  for (unsigned tap = 0; tap < form.most_taps; ++tap) {
    taps.push_back(d.symbols().new_register(sizeof(TapUse)));
    for (unsigned channel = 0; channel < kChannels; ++channel) taps.push_back(d.symbols().new_register(4));
  }
  std::ranges::transform(taps, std::back_inserter(d.op().more_registers), as_result);
  d.op().mode = std::bit_cast<std::uint32_t>(form);
  d.emit(fetch_taps, Flow::fallible);
  d.op().mode = 0;
  emit_texel_loads(d, tap_address);
  return taps;
}

// Each result of a gather has taps of its own, and takes the same channel. Each other result takes all taps.
void emit_fetch_results(Decoder& d, const std::vector<RegisterRef>& taps, std::optional<unsigned> gathered_channel) {
  const unsigned count = taps.size() / (1 + kChannels) / (gathered_channel ? kChannels : 1);
  const ptx::Operand& whole = d.operand(0);
  const bool tells_residency = whole.kind == ptx::Operand::kPair;
  const std::vector<ptx::Operand>& results = tells_residency ? whole.items[0].items : whole.items;
  if (results.size() != kChannels) throw Error("these results");
  for (unsigned index = 0; index < kChannels; ++index) {
    d.add_register(d.destination(results[index], 4));
    const unsigned channel = gathered_channel.value_or(index);
    const unsigned first = gathered_channel ? index * count : 0;
    std::vector<RegisterRef>& pairs = d.op().more_registers;
    for (unsigned tap = first; tap < first + count; ++tap)
      pairs.insert(pairs.end(), {weight_register(taps, tap), channel_register(taps, tap, channel)});
    d.op().mode = channel;
    d.emit(blend_taps);
  }
  if (!tells_residency) return;
  // There are no sparse arrays, so every texel is resident.
  d.add_register(d.destination(whole.items[1], RegisterRef::kPredicateSize));
  d.emit([](const Op& op, Warp& warp, LaneMask lanes) { warp.set_predicate(op.registers[0], lanes, kAllLanes); });
}

void decode_tex(Decoder& d) {
  const auto kind = static_cast<FetchForm::Kind>(d.take_one_of({"base", "level", "grad"}).value_or(0));
  emit_fetch_results(d, emit_fetch_of_taps(d, kind), std::nullopt);
}

void decode_tld4(Decoder& d) {
  const unsigned channel = d.expect_one_of({"r", "g", "b", "a"});
  emit_fetch_results(d, emit_fetch_of_taps(d, FetchForm::kGather), channel);
}

// Layers count along the first axis that the texels leave free. Only a surface counts the faces of cubes.
std::array<std::size_t, 3> queried_extent(const Texture& texture, const devices::Image& image) {
  if (image.is_layered() && image.height == 0) return {image.width, image.depth, 0};
  if (texture.is_surface || texture.is_over_linear_memory) return {image.width, image.height, image.depth};
  if (!image.is_cubemap()) return {image.width, image.rows(), image.depth};
  return {image.width, image.height, image.is_layered() ? image.depth / kCubeFaces : 0};
}

// txq and suq. registers: the result, the handle and the level. Op::mode is the axis.
void query_extent(const Op& op, Warp& warp, LaneMask all_lanes) {
  for_each_texture(op, warp, all_lanes, op.instruction->opcode == "suq", [&](const Texture& texture, LaneMask lanes) {
    for_each_lane(lanes, [&](unsigned lane) {
      const std::size_t level = warp.get(op.registers[2], lane);
      const bool exists = level < texture.levels.size();
      warp.set(op.registers[0], lane, exists ? queried_extent(texture, texture.levels[level])[op.mode] : 0);
    });
  });
}

// ptxas answers the other queries from a table that only texture references have.
void decode_extent_query(Decoder& d) {
  const bool has_level = d.take("level");
  d.op().mode = d.expect_one_of({"width", "height", "depth"});
  d.expect_one_of({"b32"});
  d.expect_operands(has_level ? 3 : 2);
  if (d.operand(1).items.size() != 1) throw Error("this form of address");
  d.add_register(d.destination(d.operand(0), 4));
  d.add_register(d.source(d.operand(1).items[0], 8));
  d.add_register(has_level ? d.source(d.operand(2), 4) : d.symbols().constant(0, 4));
  d.emit(query_extent, Flow::fallible);
}

}  // namespace

void add_texture_opcodes(OpcodeTable& table) {
  table.insert(
      {{"tex", decode_tex}, {"tld4", decode_tld4}, {"txq", decode_extent_query}, {"suq", decode_extent_query}});
}

}  // namespace warpdiff::sim
