; Column form fuses what opt does. With no target there are 8 registers of one double each.
; RUN: matrixopt -passes=matrix-fuse %s | FileCheck %s --check-prefixes=CHECK,WEIGHED
; RUN: matrixopt -passes=matrix-fuse -force-fuse-matrix %s | FileCheck %s --check-prefixes=CHECK,FORCED
; RUN: matrixopt -passes=matrix-fuse -fuse-matrix=false %s | FileCheck %s --check-prefix=OFF
; RUN: matrixopt -passes=matrix-fuse -fuse-matrix-tile-size=0 %s | FileCheck %s --check-prefix=OFF

; OFF-NOT: !matrixopt.fused

define <4 x double> @transposed_right_factor(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: @transposed_right_factor(
; CHECK-NEXT: %t = {{.*}}, !matrixopt.fused
; CHECK-NOT: !matrixopt.fused
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 2, i32 3)
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v6f64.v6f64(<6 x double> %a, <6 x double> %t, i32 2, i32 3, i32 2)
  ret <4 x double> %c
}

define <4 x double> @transposed_left_factor(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: @transposed_left_factor(
; CHECK-NOT: !matrixopt.fused
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v6f64.v6f64(<6 x double> %t, <6 x double> %b, i32 2, i32 3, i32 2)
  ret <4 x double> %c
}

define void @too_large_for_the_registers(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: @too_large_for_the_registers(
; CHECK-NEXT: %a = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %b = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %c = {{.*}}, !matrixopt.fused
  %a = load <9 x double>, ptr %A, align 8
  %b = load <9 x double>, ptr %B, align 8
  %c = call <9 x double> @llvm.matrix.multiply.v9f64.v9f64.v9f64(<9 x double> %a, <9 x double> %b, i32 3, i32 3, i32 3)
  store <9 x double> %c, ptr %C, align 8
  ret void
}

define void @fits_the_registers(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: @fits_the_registers(
; WEIGHED-NOT: !matrixopt.fused
; FORCED: %c = {{.*}}, !matrixopt.fused
  %a = load <4 x double>, ptr %A, align 8
  %b = load <4 x double>, ptr %B, align 8
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %a, <4 x double> %b, i32 2, i32 2, i32 2)
  store <4 x double> %c, ptr %C, align 8
  ret void
}

define <9 x double> @product_has_another_user(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: @product_has_another_user(
; CHECK-NOT: !matrixopt.fused
  %a = load <9 x double>, ptr %A, align 8
  %b = load <9 x double>, ptr %B, align 8
  %c = call <9 x double> @llvm.matrix.multiply.v9f64.v9f64.v9f64(<9 x double> %a, <9 x double> %b, i32 3, i32 3, i32 3)
  store <9 x double> %c, ptr %C, align 8
  ret <9 x double> %c
}

define void @factor_is_no_load(<9 x double> %a, ptr %B, ptr %C) {
; CHECK-LABEL: @factor_is_no_load(
; CHECK-NOT: !matrixopt.fused
  %b = load <9 x double>, ptr %B
  %c = call <9 x double> @llvm.matrix.multiply.v9f64.v9f64.v9f64(<9 x double> %a, <9 x double> %b, i32 3, i32 3, i32 3)
  store <9 x double> %c, ptr %C
  ret void
}

define void @volatile(ptr %A, ptr %C) {
; CHECK-LABEL: @volatile(
; CHECK-NOT: !matrixopt.fused
  %a = load volatile <9 x double>, ptr %A
  %c = call <9 x double> @llvm.matrix.multiply.v9f64.v9f64.v9f64(<9 x double> %a, <9 x double> %a, i32 3, i32 3, i32 3)
  store <9 x double> %c, ptr %C
  ret void
}
