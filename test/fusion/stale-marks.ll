; Marks are output only: wrong ones change nothing, and matrix-fuse replaces them.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=matrix-fuse %s | FileCheck %s
; RUN: matrixopt -mtriple=x86_64-linux-gnu < %s > %t.marked
; RUN: sed -e 's/, !matrixopt.fused !0$//' %s | matrixopt -mtriple=x86_64-linux-gnu | diff - %t.marked

; CHECK: %p = {{.*}}, i32 20), !matrixopt.fused
; CHECK: %q = {{.*}}, i32 20){{$}}
define void @two_products(ptr %A, ptr %B, ptr noalias %C) {
  %a = load <400 x float>, ptr %A
  %b = load <400 x float>, ptr %B
  %p = call <400 x float> @llvm.matrix.multiply(<400 x float> %a, <400 x float> %a, i32 20, i32 20, i32 20), !matrixopt.fused !0
  %q = call <400 x float> @llvm.matrix.multiply(<400 x float> %b, <400 x float> %b, i32 20, i32 20, i32 20), !matrixopt.fused !0
  %s = fadd <400 x float> %p, %q
  store <400 x float> %s, ptr %C
  ret void
}

!0 = !{}
