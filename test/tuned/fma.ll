; There are fused multiply-adds only where the input or the user allows them.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell %s | FileCheck %s --check-prefixes=CHECK,EXACT
; RUN: matrixopt -mtriple=aarch64-linux-gnu %s | FileCheck %s --check-prefixes=CHECK,EXACT
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 -matrix-allow-contract %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,ALLOWED

define void @no_flags(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @no_flags(
; EXACT-NOT: {{@llvm.fm|contract}}
; EXACT: fadd <
; EXACT-NOT: {{@llvm.fm|contract}}
; ALLOWED: call contract <{{[0-9]+}} x double> @llvm.fmuladd
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @reassoc_is_not_enough(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @reassoc_is_not_enough(
; EXACT-NOT: {{@llvm.fm|contract}}
; EXACT: fadd reassoc <
; EXACT-NOT: {{@llvm.fm|contract}}
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call reassoc <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @allowed_by_the_call(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @allowed_by_the_call(
; CHECK: call nnan contract <{{[0-9]+}} x double> @llvm.fmuladd
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call nnan contract <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}
