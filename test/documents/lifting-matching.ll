; A transpose's arguments are its operand's shape, so the one hoisted out of a sum keeps them
; (LLVM pull request 81507).
; RUN: matrixopt -passes=lower-matrix-intrinsics -matrix-print-after-transpose-opt -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --match-full-lines

; CHECK: Dump after matrix transpose optimization:

define <6 x double> @lift_through_add_matching(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: define <6 x double> @lift_through_add_matching(<6 x double> %a, <6 x double> %b) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[SUM:%.+]] = fadd <6 x double> %a, %b
; CHECK-NEXT:   [[T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[SUM]], i32 3, i32 2)
; CHECK-NEXT:   ret <6 x double> [[T]]
entry:
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <6 x double> @lift_through_add_matching_loaded(ptr %a.ptr, ptr %b.ptr) {
; CHECK-LABEL: define <6 x double> @lift_through_add_matching_loaded(ptr %a.ptr, ptr %b.ptr) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[A:%.+]] = load <6 x double>, ptr %a.ptr, align 64
; CHECK-NEXT:   [[B:%.+]] = load <6 x double>, ptr %b.ptr, align 64
; CHECK-NEXT:   [[SUM:%.+]] = fadd <6 x double> [[A]], [[B]]
; CHECK-NEXT:   [[T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[SUM]], i32 3, i32 2)
; CHECK-NEXT:   ret <6 x double> [[T]]
entry:
  %a = load <6 x double>, ptr %a.ptr
  %b = load <6 x double>, ptr %b.ptr
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

; Aᵀ·Bᵀ is (B·A)ᵀ: here a 3x2 Aᵀ by a 2x3 Bᵀ.
define <9 x double> @lift_through_multiply(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: define <9 x double> @lift_through_multiply(<6 x double> %a, <6 x double> %b) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[PRODUCT:%.+]] = call <9 x double> @llvm.matrix.multiply.v9f64.v6f64.v6f64(<6 x double> %b, <6 x double> %a, i32 3, i32 2, i32 3)
; CHECK-NEXT:   [[T:%.+]] = call <9 x double> @llvm.matrix.transpose.v9f64(<9 x double> [[PRODUCT]], i32 3, i32 3)
; CHECK-NEXT:   ret <9 x double> [[T]]
entry:
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
  %product = call <9 x double> @llvm.matrix.multiply.v9f64.v6f64.v6f64(<6 x double> %a.t, <6 x double> %b.t, i32 3, i32 2, i32 3)
  ret <9 x double> %product
}
