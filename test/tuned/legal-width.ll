; Clang's "min-legal-vector-width"="0" would cut our 512-bit vectors in two. Raising it also changes
; how wide vectors are passed, so a function that passes any keeps it, and works in 256 bits.
; RUN: matrixopt %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

%wrapped = type { <8 x double> }

define void @pointers_only(ptr noalias %A, ptr noalias %B, ptr noalias %C) #0 {
; CHECK-LABEL: @pointers_only(
; CHECK-SAME: [[RAISED:#[0-9]+]] {
; CHECK: fmul <8 x double>
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @takes_a_wide_vector(ptr noalias %A, ptr noalias %B, ptr noalias %C, <8 x double> %unused) #0 {
; CHECK-LABEL: @takes_a_wide_vector(
; CHECK-SAME: [[KEPT:#[0-9]+]] {
; CHECK-NOT: fmul <8 x double>
; CHECK: fmul <4 x double>
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret void
}

define void @passes_a_wide_vector(ptr noalias %A, ptr noalias %B, ptr noalias %C) #0 {
; CHECK-LABEL: @passes_a_wide_vector(
; CHECK-SAME: [[KEPT]] {
; CHECK: fmul <4 x double>
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  call void @use(<8 x double> zeroinitializer)
  ret void
}

define %wrapped @returns_one_in_a_struct(ptr noalias %A, ptr noalias %B, ptr noalias %C) #0 {
; CHECK-LABEL: @returns_one_in_a_struct(
; CHECK-SAME: [[KEPT]] {
  %a = load <256 x double>, ptr %A, align 8
  %b = load <256 x double>, ptr %B, align 8
  %c = call <256 x double> @llvm.matrix.multiply.v256f64.v256f64.v256f64(<256 x double> %a, <256 x double> %b, i32 16, i32 16, i32 16)
  store <256 x double> %c, ptr %C, align 8
  ret %wrapped zeroinitializer
}

define void @no_matrix_work() #0 {
; CHECK-LABEL: @no_matrix_work(
; CHECK-SAME: [[KEPT]] {
  ret void
}

declare void @use(<8 x double>)

; CHECK: attributes [[RAISED]] = { nounwind "min-legal-vector-width"="512" "target-cpu"="x86-64-v4" }
; CHECK: attributes [[KEPT]] = { nounwind "min-legal-vector-width"="0" "target-cpu"="x86-64-v4" }
attributes #0 = { nounwind "min-legal-vector-width"="0" "target-cpu"="x86-64-v4" }
