; Subscripts that would keep a large matrix flat, which takes the back end minutes.
; RUN: matrixopt -mtriple=x86_64-linux-gnu %s | FileCheck %s

; CHECK-LABEL: @column_through_a_cast(
; CHECK-NOT: <1024 x
; CHECK: ret void
define void @column_through_a_cast(ptr %A, ptr noalias %v) {
  %a = load <1024 x double>, ptr %A
  %columns = bitcast <1024 x double> %a to <32 x i2048>
  %bits = extractelement <32 x i2048> %columns, i64 2
  %column = bitcast i2048 %bits to <32 x double>
  %p = call <32 x double> @llvm.matrix.multiply(<1024 x double> %a, <32 x double> %column, i32 32, i32 32, i32 1)
  store <32 x double> %p, ptr %v
  ret void
}

; CHECK-LABEL: @element_of_a_splat(
; CHECK-NOT: extractelement <1024 x
; CHECK: ret double %x
define double @element_of_a_splat(ptr %A, double %x, i64 %i) {
  %first = insertelement <1024 x double> poison, double %x, i64 0
  %splat = shufflevector <1024 x double> %first, <1024 x double> poison, <1024 x i32> zeroinitializer
  %a = load <1024 x double>, ptr %A
  %p = call <1024 x double> @llvm.matrix.multiply(<1024 x double> %a, <1024 x double> %splat, i32 32, i32 32, i32 32)
  store <1024 x double> %p, ptr %A
  %e = extractelement <1024 x double> %splat, i64 %i
  ret double %e
}
