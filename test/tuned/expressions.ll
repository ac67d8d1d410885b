; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell %s | FileCheck %s

define void @small_product_is_straight_code(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: @small_product_is_straight_code(
; CHECK-NOT: {{br |alloca|ptrtoint}}
; CHECK: ret void
  %a = load <16 x float>, ptr %A, align 4
  %b = load <16 x float>, ptr %B, align 4
  %c = call <16 x float> @llvm.matrix.multiply.v16f32.v16f32.v16f32(<16 x float> %a, <16 x float> %b, i32 4, i32 4, i32 4)
  store <16 x float> %c, ptr %C, align 4
  ret void
}

; C += |A·B| needs no temporary, and no overlap check between C and itself.
define void @update_in_place(ptr noalias %A, ptr noalias %B, ptr %C) {
; CHECK-LABEL: @update_in_place(
; CHECK-NOT: {{alloca|ptrtoint}}
; CHECK: @llvm.fabs.v4f64
; CHECK-NOT: {{alloca|ptrtoint}}
; CHECK: ret void
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = load <256 x double>, ptr %C, align 8
  %product = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  %size = call <256 x double> @llvm.fabs.v256f64(<256 x double> %product)
  %sum = fadd <256 x double> %c, %size
  store <256 x double> %sum, ptr %C, align 8
  ret void
}

define void @transposed_right_factor_is_read_in_place(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @transposed_right_factor_is_read_in_place(
; CHECK-NOT: alloca
; CHECK: ret void
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %t = call <256 x double> @llvm.matrix.transpose.v256f64(<256 x double> %b, i32 16, i32 16)
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %t, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @large_transpose_is_a_loop_of_shuffles(ptr noalias %A, ptr noalias %C) {
; CHECK-LABEL: @large_transpose_is_a_loop_of_shuffles(
; CHECK: phi i64
; CHECK-NOT: {{extractelement|load float}}
; CHECK: shufflevector
; CHECK-NOT: {{extractelement|load float}}
; CHECK: ret void
  %a = load <65536 x float>, ptr %A, align 4
  %t = call <65536 x float> @llvm.matrix.transpose.v65536f32(<65536 x float> %a, i32 256, i32 256)
  store <65536 x float> %t, ptr %C, align 4
  ret void
}

; Five powers take turns in two temporaries.
define void @temporaries_are_reused(ptr noalias %A, ptr noalias %C) {
; CHECK-LABEL: @temporaries_are_reused(
; CHECK-COUNT-2: alloca
; CHECK-NOT: alloca
  %a = load <256 x double>, ptr %A, align 8
  %a2 = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %a, i32 16, i32 16, i32 16)
  %a3 = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a2, <256 x double> %a, i32 16, i32 16, i32 16)
  %a4 = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a3, <256 x double> %a, i32 16, i32 16, i32 16)
  %a5 = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a4, <256 x double> %a, i32 16, i32 16, i32 16)
  %a6 = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a5, <256 x double> %a, i32 16, i32 16, i32 16)
  store <256 x double> %a6, ptr %C, align 8
  ret void
}

define fastcc <256 x double> @by_value(<256 x double> noundef %a) {
; CHECK-LABEL: define fastcc <256 x double> @by_value(<256 x double> noundef %a)
; CHECK: phi <4 x double>
; CHECK: ret <256 x double>
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %a, i32 16, i32 16, i32 16)
  ret <256 x double> %c
}
