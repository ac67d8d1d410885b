; The minimal pass neither rewrites transposes nor fuses.
; RUN: matrixopt -passes='lower-matrix-intrinsics<minimal>' %s | FileCheck %s --check-prefixes=CHECK,MINIMAL
; RUN: matrixopt -passes=lower-matrix-intrinsics %s | FileCheck %s --check-prefixes=CHECK,FULL

define <4 x double> @transposed_twice(<4 x double> %a) {
; CHECK-LABEL: @transposed_twice(
; MINIMAL-COUNT-8: insertelement
; FULL-NEXT: ret <4 x double> %a
  %t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %a, i32 2, i32 2)
  %tt = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %t, i32 2, i32 2)
  ret <4 x double> %tt
}

define void @load_multiply_store(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: @load_multiply_store(
; MINIMAL-NOT: ptrtoint
; MINIMAL-COUNT-5: store <5 x double>
; FULL: ptrtoint
  %a = load <25 x double>, ptr %A, align 8
  %b = load <25 x double>, ptr %B, align 8
  %c = call <25 x double> @llvm.matrix.multiply.v25f64.v25f64.v25f64(<25 x double> %a, <25 x double> %b, i32 5, i32 5, i32 5)
  store <25 x double> %c, ptr %C, align 8
  ret void
}

define <4 x double> @optnone(<4 x double> %a) noinline optnone {
; CHECK-LABEL: @optnone(
; CHECK-NOT: @llvm.matrix
  %t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %a, i32 2, i32 2)
  ret <4 x double> %t
}
