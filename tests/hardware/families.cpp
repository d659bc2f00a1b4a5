// The table of forms. After a change here or in operands.cpp, record again: see docs/instructions.md.
#include "forms.hpp"

#define SIGNED ".{s16,s32,s64}"
#define INTEGER ".{u16,u32,u64,s16,s32,s64}"
#define ANY_INTEGER ".{u8,u16,u32,u64,s8,s16,s32,s64}"
#define LONG ".{u32,s32,u64,s64}"
#define BITS ".{b16,b32,b64}"
#define ROUND ".{rn,rz,rm,rp}"
#define WHOLE ".{rni,rzi,rmi,rpi}"
#define FTZ "{,.ftz}"
#define SAT "{,.sat}"
#define F16 ".{f16,f16x2}"
#define BF16 ".{bf16,bf16x2}"
#define ORDER ".{eq,ne,lt,le,gt,ge}"
#define FLOAT_ORDER ".{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}"
#define BOTH "; selp.u32 d, 1, 0, p; @q add.u32 d, d, 2"
#define GLOBAL(atomic) " [out], a; " atomic "; ld.global.T d, [out]"
#define SHARED(atomic) " [cell], a; " atomic "; ld.shared.T d, [cell]"

namespace warpdiff::hardware {

std::vector<Family> all_families() {
  return {
      {"integer", "{add,sub,mul.lo,mul.hi,div,rem,min,max}" INTEGER, "T T T"},
      {"integer", "{neg,abs}" SIGNED, "T T"},
      {"integer", "{add.sat,sub.sat,min.relu,max.relu}.s32", "T T T"},
      {"integer", "{mad.lo,mad.hi,sad}" INTEGER, "T T T T"},
      {"integer", "{mad,mad24}.hi.sat.s32", "T T T T"},
      {"integer", "mul.wide.{u16,u32,s16,s32}", "W T T"},
      {"integer", "mad.wide.{u16,u32,s16,s32}", "W T T W"},
      {"integer", "mul24.{lo,hi}.{u32,s32}", "T T T"},
      {"integer", "mad24.{lo,hi}.{u32,s32}", "T T T T"},
      {"integer", "{dp4a,dp2a.lo,dp2a.hi}.{u32,s32}.{u32,s32}", "T T T T"},

      {"carry", "{add,sub}.cc" LONG, "T T T"},
      {"carry", "mad.{lo,hi}.cc" LONG, "T T T T"},
      {"carry", "{add,sub}.cc" LONG " t, a, b; {addc,subc}.T d, c, e", "T T T T T"},
      {"carry", "add.cc" LONG " t, a, b; addc.cc.T u, c, e; addc.T d, u, u", "T T T T T"},
      {"carry", "sub.cc" LONG " t, a, b; subc.cc.T u, c, e; subc.T d, u, a", "T T T T T"},
      {"carry", "mad.{lo,hi}.cc" LONG " t, a, b, c; madc.{lo,hi}.T d, a, b, e", "T T T T T"},
      {"carry", "add.cc" LONG " t, a, e; madc.{lo,hi}.cc.T u, a, b, c; addc.T d, u, u", "T T T T T"},

      {"bits", "{and,or,xor}.{pred,b16,b32,b64}", "T T T"},
      {"bits", "{not,mov}.{pred,b16,b32,b64}", "T T"},
      {"bits", "cnot" BITS, "T T"},
      {"bits", "{shl,shr}" BITS, "T T count"},
      {"bits", "shr" INTEGER, "T T count"},
      {"bits", "shf.{l,r}.{wrap,clamp}.b32", "T T T count"},
      {"bits", "lop3.b32 d, a, b, c, {0x1e,0x80,0x96,0xca,0xe8,0x01}", "T T T T"},
      {"bits", "prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}", "b32 b32 b32 b32"},
      {"bits", "{popc,clz}.{b32,b64}", "u32 T"},
      {"bits", "brev.{b32,b64}", "T T"},
      {"bits", "bfind{,.shiftamt}" LONG, "u32 T"},
      {"bits", "bfe" LONG, "T T count count"},
      {"bits", "bfi.{b32,b64}", "T T T count count"},
      {"bits", "bmsk.{clamp,wrap}.b32", "T count count"},
      {"bits", "szext.{clamp,wrap}.{u32,s32}", "T T count"},

      {"float", "{add,sub,mul}{,.rn,.rz,.rm,.rp}" FTZ SAT ".f32", "T T T"},
      {"float", "{add,sub,mul}{,.rn,.rz,.rm,.rp}.f64", "T T T"},
      {"float", "{fma,mad}" ROUND "{.f32,.ftz.f32,.sat.f32,.ftz.sat.f32,.f64}", "T T T T"},
      {"float", "div" ROUND ".{f32,ftz.f32,f64}", "T T T"},
      {"float", "{rcp,sqrt}" ROUND ".{f32,ftz.f32,f64}", "T T"},
      {"float", "{neg,abs}.{f32,ftz.f32,f64}", "T T"},
      {"float", "{min,max}" FTZ "{,.NaN}{,.xorsign.abs}.f32", "T T T"},
      {"float", "{min.f64,max.f64,copysign.f32,copysign.f64}", "T T T"},
      {"float", "testp.{finite,infinite,number,notanumber,normal,subnormal}.{f32,f64}", "pred T"},

      {"half", "{add,sub,mul}{,.rn}" FTZ SAT F16, "T T T"},
      {"half", "{add,sub,mul}{,.rn}" BF16, "T T T"},
      {"half", "fma.rn" FTZ "{,.sat,.relu}" F16, "T T T T"},
      {"half", "fma.rn{,.relu}" BF16, "T T T T"},
      {"half", "{neg,abs}" FTZ F16, "T T"},
      {"half", "{neg,abs}" BF16, "T T"},
      {"half", "{min,max}" FTZ "{,.NaN}{,.xorsign.abs}" F16, "T T T"},
      {"half", "{min,max}{,.NaN}{,.xorsign.abs}" BF16, "T T T"},

      {"fusion", "mul{,.rn}.{f32,f16,f16x2,bf16,bf16x2} t, a, b; {add,sub}{,.rn}.T d, t, c", "T T T T"},
      // Which of two NaNs a double sum passes on depends on the order that ptxas gives its operands.
      {"fusion", "mul{,.rn}.f64 t, a, b; {add,sub}{,.rn}.T d, t, c; setp.nan.T p, d, d; @p mov.b64 d, -1", "T T T T"},
      {"fusion", "mul.{f32,f64,f16,f16x2,bf16,bf16x2} t, a, b; add.T d, c, t", "T T T T"},
      {"fusion", "mul.{f64,f16x2,bf16,bf16x2} t, a, b; sub.T d, c, t", "T T T T"},
      {"fusion", "mul" FTZ SAT ".{f32,f16} t, a, b; sub" FTZ SAT ".T d, c, t", "T T T T"},
      {"fusion", "mul.{f32,f64,f16} t, a, b; mul.T u, c, e; {add,sub}.T d, t, u", "T T T T T"},
      {"fusion", "mul.{f32,f64,f16} u, c, e; mul.T t, a, b; {add,sub}.T d, t, u", "T T T T T"},
      {"fusion", "mul.f32 t, a, b; add.rn.T a, a, c; sub.T d, t, a", "T T T T"},
      {"fusion", "mul.f32 t, a, b; st.volatile.global.T [in], t; sub.T d, t, c", "T T T T"},

      {"approximate", "div.{approx,full}" FTZ ".f32", "T T T"},
      {"approximate", "{rcp,sqrt,rsqrt,ex2,lg2,sin,cos}.approx" FTZ ".f32", "T T"},
      {"approximate", "{rcp.approx.ftz,rsqrt.approx.ftz,rsqrt.approx}.f64", "T T"},
      {"approximate", "tanh.approx.{f32,f16,f16x2,bf16,bf16x2}", "T T"},
      {"approximate", "ex2.approx.{f16,f16x2,ftz.bf16,ftz.bf16x2}", "T T"},

      {"comparison", "setp" ORDER INTEGER, "pred T T"},
      {"comparison", "setp.{lo,ls,hi,hs}.{u16,u32,u64}", "pred T T"},
      {"comparison", "setp.{eq,ne}" BITS, "pred T T"},
      {"comparison", "setp" FLOAT_ORDER ".{f32,ftz.f32,f64,f16,ftz.f16,bf16}", "pred T T"},
      {"comparison", "setp" FLOAT_ORDER ".{f16x2,ftz.f16x2,bf16x2} p|q, a, b" BOTH, "u32 T T"},
      {"comparison", "setp.lt.{s32,u64,f32,f64} p|q, a, b" BOTH, "u32 T T"},
      {"comparison", "setp.le.{and,or,xor}.{s32,f32,f64,f16x2,bf16x2} p|q, a, b, {c,!c}" BOTH, "u32 T T pred"},
      {"comparison", "setp.gt.{and,or,xor}.{u16,s64,f32,f16,bf16}", "pred T T pred"},
      {"comparison", "set.{eq,lt}.{u32,s32,f32,f16,bf16}.{u16,u32,u64,s16,s32,s64}", "D T T"},
      {"comparison", "set.{ge,neu}.{u32,s32,f32,f16,bf16}.{f32,f64}", "D T T"},
      {"comparison", "set.{ge,neu}.{u16,s16,u32,s32}.bf16", "D T T"},
      {"comparison", "set.{ge,neu}.{u16,s16,u32,s32,f16,bf16}.f16", "D T T"},
      {"comparison", "set.{gt,equ}" FTZ ".{f16x2,u32,s32}.f16x2", "D T T"},
      {"comparison", "set.{gt,equ}.{bf16x2,u32,s32}.bf16x2", "D T T"},
      {"comparison", "set.le.ftz.{u32.f32,f32.f32,f16.f16,u32.f16}", "D T T"},
      {"comparison", "set.lt.{and,or,xor}.{u32.s32,f32.f32,f16.f16,f16x2.f16x2}", "D T T pred"},
      {"comparison", "selp.{b16,b32,b64,u32,s64,f32,f64}", "T T T pred"},
      {"comparison", "slct.{b16,u32,s64,f32,f64}.{s32,f32}", "D D D T"},
      {"comparison", "slct.ftz.{b32,f32}.f32", "D D D T"},

      {"conversion", "cvt" ANY_INTEGER ANY_INTEGER, "D T"},
      {"conversion", "cvt.sat.{u8,u16,u32,u64}.{s8,s16,s32,s64}", "D T"},
      {"conversion", "cvt.sat.{u8,s8}.{u16,u32,u64}", "D T"},
      {"conversion", "cvt.sat.{u16,s16}.{u32,u64}", "D T"},
      {"conversion", "cvt.sat.{s8.u8,s16.u16,s32.u32,s64.u64,u32.u64,s32.u64}", "D T"},
      {"conversion", "cvt.sat.{s8.s16,s8.s32,s8.s64,s16.s32,s16.s64,s32.s64}", "D T"},
      {"conversion", "cvt" WHOLE ANY_INTEGER ".{f16,f32,f64}", "D T"},
      {"conversion", "cvt" WHOLE INTEGER ".bf16", "D T"},
      {"conversion", "cvt" WHOLE "{.ftz,.sat}" ANY_INTEGER ".f32", "D T"},
      {"conversion", "cvt" ROUND ".{f16,f32,f64}" ANY_INTEGER, "D T"},
      {"conversion", "cvt" ROUND ".bf16" INTEGER, "D T"},
      {"conversion", "cvt.rn.sat.{f16,f32,f64}.{s32,u64}", "D T"},
      {"conversion", "cvt{,.rni,.rzi,.rmi,.rpi}" FTZ SAT ".f32.f32", "D T"},
      {"conversion", "cvt{,.rni,.rzi,.rmi,.rpi}" SAT ".{f16.f16,f64.f64}", "D T"},
      {"conversion", "cvt" WHOLE ".bf16.bf16", "D T"},
      {"conversion", "cvt" FTZ SAT ".{f32.f16,f64.f32}", "D T"},
      {"conversion", "cvt.{f64.f16,sat.f64.f16,f32.bf16,ftz.f32.bf16,f64.bf16}", "D T"},
      {"conversion", "cvt" ROUND FTZ SAT ".{f16.f32,f32.f64}", "D T"},
      {"conversion", "cvt" ROUND ".{f16.f64,sat.f16.f64,bf16.f64,bf16.f32,ftz.bf16.f32,bf16.f16,f16.bf16}", "D T"},
      {"conversion", "cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32", "D T"},
      {"conversion", "cvt.{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2}.f32", "D T T"},
      {"conversion", "cvt.{rna,rna.satfinite,rn,rz,rn.relu,rz.relu}.tf32.f32", "D T"},
      {"conversion", "cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f32", "D T T"},
      {"conversion", "cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.f16x2", "D T"},
      {"conversion", "cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2}", "D T"},

      {"warp", "shfl.sync.{up,down,bfly,idx}.b32 d|p, a, b, c, -1; @p not.b32 d, d", "T T count T"},
      {"warp", "vote.sync.ballot.b32 d, {a,!a}, -1", "T pred"},
      {"warp", "vote.sync.{all,any,uni}.pred d, a, -1", "T T"},
      {"warp", "redux.sync.{add,min,max}.{u32,s32} d, a, -1", "T T"},
      {"warp", "redux.sync.{and,or,xor}.b32 d, a, -1", "T T"},
      {"warp", "match.{any,all}.sync.{b32,b64} d, a, -1", "u32 T"},
      {"warp", "match.all.sync.{b32,b64} d|p, a, -1; @p add.u32 d, d, 2", "u32 T"},

      {"atomic", "st.global.{u32,s32,u64,s64}" GLOBAL("atom.global.{min,max}.T t, [out], b"), "T T T"},
      {"atomic", "st.global.{u32,s32,u64,f32,f64}" GLOBAL("atom.global.add.T t, [out], b"), "T T T"},
      {"atomic", "st.shared.{u32,s32,u64,f32,f64}" SHARED("atom.shared.add.T t, [cell], b"), "T T T"},
      {"atomic", "st.global.u32" GLOBAL("atom.global.{inc,dec}.T t, [out], b"), "T T T"},
      {"atomic", "st.global.{b32,b64}" GLOBAL("atom.global.{and,or,xor,exch}.T t, [out], b"), "T T T"},
      {"atomic", "st.global" BITS GLOBAL("atom.global.cas.T t, [out], b, c"), "T T T T"},
  };
}

}  // namespace warpdiff::hardware
