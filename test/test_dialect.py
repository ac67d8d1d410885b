"""Whatever the passes may emit in LLVM 22's spelling, each clang reads once it is respelled."""

import pytest
from launcher.support import every_clang, run

from matrixopt.ir.dialect import from_version, to_version

ORIGINAL = 'target triple = "x86_64-linux-gnu"\n\ndefine void @f() {\n  ret void\n}\n'
EMITTED = """target triple = "x86_64-linux-gnu"

@table = private constant [2 x <2 x i8>] [<2 x i8> splat (i8 1), <2 x i8> splat (i8 2)]
@text = constant [12 x i8] c"splat (i8 1)"

define internal fastcc void @f(ptr captures(none) %p, <4 x ptr> %each, <4 x i1> %m, i32 %i) strictfp {
  %slot = alloca [64 x i8], align 16
  call void @llvm.lifetime.start(ptr %slot)
  %a = call <4 x float> @llvm.masked.load(ptr align 8 %p, <4 x i1> %m, <4 x float> zeroinitializer)
  %b = call <4 x i32> @llvm.masked.load(ptr align 4 %p, <4 x i1> splat (i1 true), <4 x i32> poison)
  %c = call <4 x float> @llvm.masked.gather(<4 x ptr> align 4 %each, <4 x i1> %m, <4 x float> %a)
  %d = call <4 x float> @llvm.experimental.constrained.fmul(<4 x float> %a, <4 x float> %c, \
metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %e = call <4 x i32> @llvm.x86.sse2.pmadd.wd(<8 x i16> splat (i16 3), <8 x i16> splat (i16 -4))
  %bytes = call <4 x i32> @llvm.x86.avx512.vpdpbusd.128(<4 x i32> %e, <16 x i8> splat (i8 1), \
<16 x i8> splat (i8 2))
  %halves = bitcast <4 x i32> %bytes to <8 x i16>
  %words = call <4 x i32> @llvm.x86.avx512.vpdpwssd.128(<4 x i32> %e, <8 x i16> %halves, <8 x i16> %halves)
  %g = or disjoint <4 x i32> %b, splat (i32 bitcast (float 1.0 to i32))
  %sum = call i32 @llvm.vector.reduce.add(<4 x i32> %g)
  %pair = call { i32, i1 } @llvm.sadd.with.overflow(i32 %sum, i32 %i)
  %wide = zext nneg i32 %sum to i64
  %short = trunc nuw nsw i32 %sum to i8
  %less = icmp samesign ult i32 %sum, %i
  %q = getelementptr inbounds nuw i8, ptr %p, i64 %wide
  call void @llvm.masked.store(<4 x float> %d, ptr align 16 %q, <4 x i1> %m)
  call void @llvm.masked.scatter(<4 x i32> %e, <4 x ptr> align 4 %each, <4 x i1> %m)
  call void @llvm.memcpy(ptr %p, ptr %slot, i64 64, i1 false)
  call void @llvm.lifetime.end(ptr %slot)
  call void @llvm.trap()
  ret void
}
"""


@every_clang
def test_clang_reads_what_we_emit(clang):
    text = to_version(EMITTED, int(clang[-2:]), ORIGINAL)
    words = ("-w", "-xir", "-", "-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "-o", "-")
    printed = run(clang, *words, input=text).stdout
    for name in "load.v4f32.p0", "load.v4i32.p0", "gather.v4f32.v4p0", "scatter.v4i32.v4p0":
        assert f"@llvm.masked.{name}(" in printed
    assert "(ptr %p, i32 8, " in printed or "(ptr align 8 %p, " in printed
    assert 'c"splat (i8 1)"' in printed


@pytest.mark.parametrize(
    "old, new",
    [
        (
            "  %b = fmul <2 x float> %a, <float 1.0, float 1.0>",
            "  %b = fmul <2 x float> %a, splat (float 1.0)",
        ),
        ("  store <2 x i8> <i8 1, i8 1>, ptr %p", "  store <2 x i8> splat (i8 1), ptr %p"),
        ("  store <2 x i8> <i8 1, i8 12>, ptr %p", "  store <2 x i8> <i8 1, i8 12>, ptr %p"),
        (
            "  call void @llvm.dbg.value(metadata <2 x i8> %a, metadata !1, metadata !3), !dbg !2",
            "    #dbg_value(<2 x i8> %a, !1, !3, !2)",
        ),
    ],
)
def test_older_spellings_go_there_and_back(old, new):
    ours = from_version(ORIGINAL.replace("  ret", f"{old}\n  ret"), 16)
    assert new in ours.splitlines()
    assert old in to_version(ours, 16, ORIGINAL).splitlines()
