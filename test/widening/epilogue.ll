; A loop that shifts and narrows each element of a product is fused with it.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=znver4 %s | FileCheck %s

define void @narrow(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-NOT: alloca
; CHECK: @llvm.x86.avx512.vpdpwssd.512(
; CHECK: ashr <16 x i32> {{.*}}, splat (i32 7)
; CHECK: trunc <16 x i32> {{.*}} to <16 x i8>
; CHECK-NOT: extractelement
entry:
  %a = load <64 x i16>, ptr %A, align 2
  %a.wide = sext <64 x i16> %a to <64 x i32>
  %b = load <64 x i16>, ptr %B, align 2
  %b.wide = sext <64 x i16> %b to <64 x i32>
  %c = call <256 x i32> @llvm.matrix.multiply.v256i32.v64i32.v64i32(<64 x i32> %a.wide, <64 x i32> %b.wide, i32 16, i32 4, i32 16)
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi <256 x i8> [ poison, %entry ], [ %new, %loop ]
  %sum = extractelement <256 x i32> %c, i64 %i
  %shifted = ashr i32 %sum, 7
  %byte = trunc i32 %shifted to i8
  %new = insertelement <256 x i8> %old, i8 %byte, i64 %i
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 256
  br i1 %done, label %exit, label %loop

exit:
  store <256 x i8> %new, ptr %C, align 1
  ret void
}
