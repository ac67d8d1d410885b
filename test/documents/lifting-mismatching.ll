; LLVM pull request 81507 hoists two transposes that disagree, with the first one's dimensions.
; That changes the values (see lifting-mismatching-values.ll), so by default both stay.
; RUN: matrixopt -matrix-shape-conflict=first-operand \
; RUN:   -passes=lower-matrix-intrinsics -matrix-print-after-transpose-opt -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --match-full-lines
; RUN: matrixopt -passes=lower-matrix-intrinsics -matrix-print-after-transpose-opt -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=KEPT

define <6 x double> @lift_through_add_mismatching_1(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: define <6 x double> @lift_through_add_mismatching_1(<6 x double> %a, <6 x double> %b) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[SUM:%.+]] = fadd <6 x double> %a, %b
; CHECK-NEXT:   [[T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[SUM]], i32 1, i32 6)
; CHECK-NEXT:   ret <6 x double> [[T]]
; KEPT-LABEL: @lift_through_add_mismatching_1(
; KEPT:        [[AT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 1, i32 6)
; KEPT-NEXT:   [[BT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
; KEPT-NEXT:   [[SUM:%.+]] = fadd <6 x double> [[AT]], [[BT]]
; KEPT-NEXT:   ret <6 x double> [[SUM]]
entry:
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 1, i32 6)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <6 x double> @lift_through_add_mismatching_1_loaded(ptr %a.ptr, ptr %b.ptr) {
; CHECK-LABEL: define <6 x double> @lift_through_add_mismatching_1_loaded(ptr %a.ptr, ptr %b.ptr) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[A:%.+]] = load <6 x double>, ptr %a.ptr, align 64
; CHECK-NEXT:   [[B:%.+]] = load <6 x double>, ptr %b.ptr, align 64
; CHECK-NEXT:   [[SUM:%.+]] = fadd <6 x double> [[A]], [[B]]
; CHECK-NEXT:   [[T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[SUM]], i32 1, i32 6)
; CHECK-NEXT:   ret <6 x double> [[T]]
; KEPT-LABEL: @lift_through_add_mismatching_1_loaded(
; KEPT:        [[AT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 1, i32 6)
; KEPT-NEXT:   [[BT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
; KEPT-NEXT:   [[SUM:%.+]] = fadd <6 x double> [[AT]], [[BT]]
; KEPT-NEXT:   ret <6 x double> [[SUM]]
entry:
  %a = load <6 x double>, ptr %a.ptr
  %b = load <6 x double>, ptr %b.ptr
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 1, i32 6)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <6 x double> @lift_through_add_mismatching_2(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: define <6 x double> @lift_through_add_mismatching_2(<6 x double> %a, <6 x double> %b) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[SUM:%.+]] = fadd <6 x double> %a, %b
; CHECK-NEXT:   [[T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[SUM]], i32 3, i32 2)
; CHECK-NEXT:   ret <6 x double> [[T]]
; KEPT-LABEL: @lift_through_add_mismatching_2(
; KEPT:        [[AT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
; KEPT-NEXT:   [[BT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 6, i32 1)
; KEPT-NEXT:   [[SUM:%.+]] = fadd <6 x double> [[AT]], [[BT]]
; KEPT-NEXT:   ret <6 x double> [[SUM]]
entry:
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 6, i32 1)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <6 x double> @lift_through_add_mismatching_2_loaded(ptr %a.ptr, ptr %b.ptr) {
; CHECK-LABEL: define <6 x double> @lift_through_add_mismatching_2_loaded(ptr %a.ptr, ptr %b.ptr) {
; CHECK-NEXT: entry:
; CHECK-NEXT:   [[A:%.+]] = load <6 x double>, ptr %a.ptr, align 64
; CHECK-NEXT:   [[B:%.+]] = load <6 x double>, ptr %b.ptr, align 64
; CHECK-NEXT:   [[SUM:%.+]] = fadd <6 x double> [[A]], [[B]]
; CHECK-NEXT:   [[T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[SUM]], i32 3, i32 2)
; CHECK-NEXT:   ret <6 x double> [[T]]
; KEPT-LABEL: @lift_through_add_mismatching_2_loaded(
; KEPT:        [[AT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
; KEPT-NEXT:   [[BT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 6, i32 1)
; KEPT-NEXT:   [[SUM:%.+]] = fadd <6 x double> [[AT]], [[BT]]
; KEPT-NEXT:   ret <6 x double> [[SUM]]
entry:
  %a = load <6 x double>, ptr %a.ptr
  %b = load <6 x double>, ptr %b.ptr
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 6, i32 1)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}
