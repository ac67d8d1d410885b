; Only the needed elements of a product are computed, and equal ones only once. That needs no check.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell -passes=matrix-elements -pass-remarks=matrix %s 2>%t | FileCheck %s
; RUN: FileCheck %s --check-prefix=REMARK < %t

; REMARK: %a·%b takes 8 of 512 multiply-adds: only 1 of its 64 elements is needed
; CHECK-LABEL: @element(
; CHECK-COUNT-8: fmul double
; CHECK-NOT: fmul
; CHECK-NOT: @llvm.matrix.multiply
; CHECK: ret double
define double @element(ptr %p, ptr %q) {
  %a = load <64 x double>, ptr %p
  %b = load <64 x double>, ptr %q
  %ab = call <64 x double> @llvm.matrix.multiply(<64 x double> %a, <64 x double> %b, i32 8, i32 8, i32 8)
  %e = extractelement <64 x double> %ab, i64 10
  ret double %e
}

; The need goes back through a chain: one column of the result takes one column of B·C.
; REMARK: takes 64 of 512 multiply-adds: only 8 of its 64 elements are needed
; REMARK: takes 32 of 512 multiply-adds: only 4 of its 64 elements are needed
; CHECK-LABEL: @block(
; CHECK-COUNT-24: fmul <4 x double>
; CHECK-NOT: fmul
; CHECK: ret <4 x double>
define <4 x double> @block(ptr %p, ptr %q, ptr %r) {
  %a = load <64 x double>, ptr %p
  %b = load <64 x double>, ptr %q
  %c = load <64 x double>, ptr %r
  %bc = call <64 x double> @llvm.matrix.multiply(<64 x double> %b, <64 x double> %c, i32 8, i32 8, i32 8)
  %abc = call <64 x double> @llvm.matrix.multiply(<64 x double> %a, <64 x double> %bc, i32 8, i32 8, i32 8)
  %top = shufflevector <64 x double> %abc, <64 x double> poison, <4 x i32> <i32 8, i32 9, i32 10, i32 11>
  ret <4 x double> %top
}

; REMARK: %a·%aᵀ takes 3264 of 6144 multiply-adds: it is symmetric
; CHECK-LABEL: @gram(
; CHECK-NOT: @llvm.matrix.multiply
; CHECK: ret void
define void @gram(ptr %p, ptr noalias %out) {
  %a = load <384 x double>, ptr %p
  %at = call <384 x double> @llvm.matrix.transpose(<384 x double> %a, i32 16, i32 24)
  %g = call contract <256 x double> @llvm.matrix.multiply(<384 x double> %a, <384 x double> %at, i32 16, i32 24, i32 16)
  store <256 x double> %g, ptr %out
  ret void
}

; A·P·Aᵀ is not symmetric bit for bit, so all of it is computed.
; REMARK-NOT: symmetric
; CHECK-LABEL: @sandwich(
; CHECK-COUNT-2: @llvm.matrix.multiply
define void @sandwich(ptr %p, ptr %q, ptr %out) {
  %a = load <256 x double>, ptr %p
  %m = load <256 x double>, ptr %q
  %at = call <256 x double> @llvm.matrix.transpose(<256 x double> %a, i32 16, i32 16)
  %am = call <256 x double> @llvm.matrix.multiply(<256 x double> %a, <256 x double> %m, i32 16, i32 16, i32 16)
  %s = call <256 x double> @llvm.matrix.multiply(<256 x double> %am, <256 x double> %at, i32 16, i32 16, i32 16)
  store <256 x double> %s, ptr %out
  ret void
}
