; Each function is tuned for the CPU, features and width that it names.
; RUN: matrixopt %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

define void @feature_added(ptr noalias %A, ptr noalias %B, ptr noalias %C) "target-cpu"="x86-64" "target-features"="+avx2" {
; CHECK-LABEL: @feature_added(
; CHECK: fmul <4 x double>
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @feature_removed(ptr noalias %A, ptr noalias %B, ptr noalias %C) "target-cpu"="x86-64-v4" "target-features"="-avx512f" {
; CHECK-LABEL: @feature_removed(
; CHECK-NOT: <8 x double>
; CHECK: fmul <4 x double>
; CHECK-NOT: <8 x double>
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @prefers_256(ptr noalias %A, ptr noalias %B, ptr noalias %C) "target-cpu"="x86-64-v4" "prefer-vector-width"="256" {
; CHECK-LABEL: @prefers_256(
; CHECK-NOT: <8 x double>
; CHECK: fmul <4 x double>
; CHECK-NOT: <8 x double>
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @prefers_more_than_it_has(ptr noalias %A, ptr noalias %B, ptr noalias %C) "target-cpu"="haswell" "prefer-vector-width"="512" {
; CHECK-LABEL: @prefers_more_than_it_has(
; CHECK-NOT: <8 x double>
; CHECK: fmul <4 x double>
; CHECK-NOT: <8 x double>
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}
