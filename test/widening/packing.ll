; Where factors are packed, and what the remark says.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64 %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64 -pass-remarks=lower-matrix-intrinsics %s -o /dev/null 2>&1 \
; RUN:   | FileCheck %s --check-prefix=REMARK
; REMARK: widening multiply: pmaddwd

; Column 0 and column 1 are interleaved here and now.
define void @constant(ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @constant(
; CHECK: bitcast <4 x i32> <i32 327681, i32 393218, i32 458755, i32 -65532> to <8 x i16>
; CHECK: @llvm.x86.sse2.pmadd.wd(
  %b = load <2 x i16>, ptr %B, align 2
  %wide = sext <2 x i16> %b to <2 x i32>
  %c = call <4 x i32> @llvm.matrix.multiply.v4i32.v8i32.v2i32(<8 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 -1>, <2 x i32> %wide, i32 4, i32 2, i32 1)
  store <4 x i32> %c, ptr %C, align 4
  ret void
}

define void @once_before_the_loop(ptr noalias %A, ptr noalias %B, ptr noalias %C, i64 %n) {
; CHECK-LABEL: @once_before_the_loop(
; CHECK: shufflevector <8 x i16> {{.*}} <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
; CHECK: loop:
; CHECK-NOT: shufflevector <{{[0-9]+}} x i16>
; CHECK: @llvm.x86.sse2.pmadd.wd(
entry:
  %a = load <8 x i16>, ptr %A, align 2
  %a.wide = sext <8 x i16> %a to <8 x i32>
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr [2 x i16], ptr %B, i64 %i
  %b = load <2 x i16>, ptr %from, align 2
  %b.wide = sext <2 x i16> %b to <2 x i32>
  %c = call <4 x i32> @llvm.matrix.multiply.v4i32.v8i32.v2i32(<8 x i32> %a.wide, <2 x i32> %b.wide, i32 4, i32 2, i32 1)
  %to = getelementptr [4 x i32], ptr %C, i64 %i
  store <4 x i32> %c, ptr %to, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop

exit:
  ret void
}
