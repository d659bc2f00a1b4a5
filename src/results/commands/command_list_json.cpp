// Each command is an object whose "type" is its index in the variant.
#include "results/commands/command_list_json.hpp"

#include <nlohmann/json.hpp>

#include "support/overloaded.hpp"

namespace warpdiff {
namespace {

using Json = nlohmann::json;

Json binary(ByteView bytes) { return Json::binary(Bytes(bytes.begin(), bytes.end())); }

Json json_of(const Launch& launch, const KernelCall& call) {
  Json json{{"grid", {launch.grid.x, launch.grid.y, launch.grid.z}},
            {"block", {launch.block.x, launch.block.y, launch.block.z}},
            {"shared_bytes", launch.dynamic_shared_bytes},
            {"is_cooperative", launch.is_cooperative},
            {"kernel", call.kernel.name},
            {"module", call.module},
            {"arguments", Json::array()}};
  if (call.kernel.max_dynamic_shared_bytes) json["max_shared_bytes"] = *call.kernel.max_dynamic_shared_bytes;
  for (const KernelArgument& argument : call.arguments)
    json["arguments"].push_back({{"type", argument.ptx_type}, {"value", binary(argument.value)}});
  return json;
}

Json json_of(const CommandList& commands, std::size_t position) {
  return match(
      commands.all()[position],
      [](const Allocate& one) -> Json {
        return {{"address", *one.address}, {"size", one.size}, {"kind", one.kind}, {"name", one.name}};
      },
      [](const Free& one) -> Json {
        return {{"address", one.address}, {"size", one.size}, {"kind", one.kind}, {"is_buffer", one.is_buffer}};
      },
      [](const Upload& one) -> Json {
        return {{"to", one.to}, {"bytes", binary(one.from)}};
      },
      [](const Download& one) -> Json {
        return {{"from", one.from}, {"bytes", binary(one.to)}};
      },
      [](const Copy& one) -> Json {
        return {{"to", one.to}, {"from", one.from}, {"size", one.size}};
      },
      [](const Fill& one) -> Json {
        return {{"to", one.to}, {"size", one.size}, {"byte", one.byte}, {"is_poison", one.is_poison}};
      },
      [&](const Launch& one) { return json_of(one, commands.call_at(position)); });
}

dim3 dimensions_in(const Json& json) { return {json.at(0), json.at(1), json.at(2)}; }

void add_launch(const Json& json, CommandList& commands) {
  KernelCall call{.kernel = {.name = json.at("kernel")}, .module = json.at("module")};
  if (json.contains("max_shared_bytes")) call.kernel.max_dynamic_shared_bytes = json.at("max_shared_bytes").get<int>();
  for (const Json& argument : json.at("arguments"))
    call.arguments.push_back({.ptx_type = argument.at("type"), .value = argument.at("value").get_binary()});
  commands.add(Launch{.grid = dimensions_in(json.at("grid")),
                      .block = dimensions_in(json.at("block")),
                      .dynamic_shared_bytes = json.at("shared_bytes"),
                      .is_cooperative = json.at("is_cooperative")},
               std::move(call));
}

template <class Type>
bool is_a(const Json& json) {
  return json.at("type") == Command(Type{}).index();
}

void add_command(const Json& json, CommandList& commands) {
  if (is_a<Allocate>(json)) {
    Address address = json.at("address");
    const std::string name = json.at("name");
    commands.add(Allocate{.address = &address, .size = json.at("size"), .kind = json.at("kind"), .name = name});
  } else if (is_a<Free>(json)) {
    commands.add(Free{.address = json.at("address"),
                      .size = json.at("size"),
                      .kind = json.at("kind"),
                      .is_buffer = json.at("is_buffer")});
  } else if (is_a<Upload>(json)) {
    commands.add(Upload{.to = json.at("to"), .from = json.at("bytes").get_binary()});
  } else if (is_a<Download>(json)) {
    Bytes bytes = json.at("bytes").get_binary();
    commands.add(Download{.to = bytes, .from = json.at("from")});
  } else if (is_a<Copy>(json)) {
    commands.add(Copy{.to = json.at("to"), .from = json.at("from"), .size = json.at("size")});
  } else if (is_a<Fill>(json)) {
    commands.add(
        Fill{.to = json.at("to"), .size = json.at("size"), .byte = json.at("byte"), .is_poison = json.at("is_poison")});
  } else {
    add_launch(json, commands);
  }
}

}  // namespace

void to_json(Json& json, const CommandList& commands) {
  json = Json::array();
  for (std::size_t position = 0; position < commands.size(); ++position) {
    json.push_back(json_of(commands, position));
    json.back()["type"] = commands.all()[position].index();
  }
}

void from_json(const Json& json, CommandList& commands) {
  commands = {};
  for (const Json& command : json) add_command(command, commands);
}

}  // namespace warpdiff
