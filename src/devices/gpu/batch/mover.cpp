#include "devices/gpu/batch/mover.hpp"

#include "devices/gpu/instrument/layout.hpp"

namespace warpdiff::batch {

static_assert(sizeof(Move) == 24 && offsetof(Move, size) == 16 && sizeof(MoveRun) == 8);
static_assert(Staging::kAlignment == 16 && Staging::kCapacity % 16 == 0);

const char* mover_ptx() {
  return R"(
.version 7.0
.target sm_75
.address_size 64
.visible .entry run_moves(.param .u64 moves, .param .u64 runs)
{
  .reg .pred %copies, %p;
  .reg .b32 %first, %left, %size, %fill, %wide_end, %at, %step, %r, %v<4>;
  .reg .b64 %move, %run, %to, %from, %source, %target;
  ld.param.u64 %move, [moves];
  ld.param.u64 %run, [runs];
  mov.u32 %r, %ctaid.x;
  mad.wide.u32 %run, %r, 8, %run;
  ld.global.v2.u32 {%first, %left}, [%run];
  mad.wide.u32 %move, %first, 24, %move;
  mov.u32 %step, %ntid.x;
next_move:
  ld.global.u64 %to, [%move];
  ld.global.u64 %from, [%move+8];
  ld.global.v2.u32 {%size, %fill}, [%move+16];
  setp.eq.u32 %copies, %fill, 0;
  prmt.b32 %v0, %fill, 0, 0;
  mov.b32 %v1, %v0;
  mov.b32 %v2, %v0;
  mov.b32 %v3, %v0;

  // 16 bytes at a time as far as alignment allows, then one at a time.
  or.b64 %source, %to, %from;
  and.b64 %source, %source, 15;
  setp.eq.u64 %p, %source, 0;
  and.b32 %wide_end, %size, -16;
  selp.b32 %wide_end, %wide_end, 0, %p;
  mov.u32 %at, %tid.x;
  shl.b32 %at, %at, 4;
wide:
  setp.ge.u32 %p, %at, %wide_end;
  @%p bra wide_done;
  mad.wide.u32 %source, %at, 1, %from;
  mad.wide.u32 %target, %at, 1, %to;
  @%copies ld.global.v4.u32 {%v0, %v1, %v2, %v3}, [%source];
  st.global.v4.u32 [%target], {%v0, %v1, %v2, %v3};
  mad.lo.u32 %at, %step, 16, %at;
  bra wide;
wide_done:
  mov.u32 %at, %tid.x;
  add.u32 %at, %at, %wide_end;
narrow:
  setp.ge.u32 %p, %at, %size;
  @%p bra narrow_done;
  mad.wide.u32 %source, %at, 1, %from;
  mad.wide.u32 %target, %at, 1, %to;
  @%copies ld.global.u8 %v0, [%source];
  st.global.u8 [%target], %v0;
  add.u32 %at, %at, %step;
  bra narrow;
narrow_done:
  bar.sync 0;
  add.u64 %move, %move, 24;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %p, %left, 0;
  @%p bra next_move;
  ret;
}

// Each thread copies 16 bytes, and zeroes 16 others.
.visible .entry transfer(.param .u64 to, .param .u64 from, .param .u32 size, .param .u64 zeros, .param .u32 zeros_size)
{
  .reg .pred %p;
  .reg .b32 %at, %size, %block, %threads, %v<4>;
  .reg .b64 %to, %from;
  mov.u32 %at, %tid.x;
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mad.lo.u32 %at, %block, %threads, %at;
  shl.b32 %at, %at, 4;

  ld.param.u64 %to, [zeros];
  ld.param.u32 %size, [zeros_size];
  setp.lt.u32 %p, %at, %size;
  mad.wide.u32 %to, %at, 1, %to;
  @%p st.global.v4.u32 [%to], {0, 0, 0, 0};

  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  ld.param.u32 %size, [size];
  setp.lt.u32 %p, %at, %size;
  mad.wide.u32 %to, %at, 1, %to;
  mad.wide.u32 %from, %at, 1, %from;
  @%p ld.global.v4.u32 {%v0, %v1, %v2, %v3}, [%from];
  @%p st.global.v4.u32 [%to], {%v0, %v1, %v2, %v3};
  ret;
}
)";
}

Mover::Mover(gpu::Context& context) : context_(context) {
  CUmodule module = context.load_module(mover_ptx());
  run_moves_ = context.function_in(module, "run_moves");
  transfer_ = context.function_in(module, "transfer");
}

void Mover::launch(Address moves, Address runs, std::size_t run_count) {
  std::array<void*, 2> arguments{&moves, &runs};
  context_.launch(run_moves_, {nullptr, dim3(run_count), dim3(kThreads), 0, arguments.data()});
}

void Mover::upload(const Staging& inputs, const Staging& outputs) {
  transfer(inputs.device(0), reinterpret_cast<Address>(inputs.host(0)), inputs.used(), outputs.device(0),
           outputs.used());
}

void Mover::download(const Staging& outputs) {
  transfer(reinterpret_cast<Address>(outputs.host(0)), outputs.device(0), outputs.used(), 0, 0);
}

void Mover::transfer(Address to, Address from, std::uint32_t size, Address zeros, std::uint32_t zeros_size) {
  constexpr unsigned kBytesOfBlock = kThreads * Staging::kAlignment;
  const unsigned blocks = align_up(std::max(size, zeros_size), kBytesOfBlock) / kBytesOfBlock;
  std::array<void*, 5> arguments{&to, &from, &size, &zeros, &zeros_size};
  if (blocks != 0) context_.launch(transfer_, {nullptr, dim3(blocks), dim3(kThreads), 0, arguments.data()});
}

}  // namespace warpdiff::batch
