; Load, load, multiply, store is done a tile at a time, unrolled or as a nest of loops.
; RUN: matrixopt -passes=lower-matrix-intrinsics -fuse-matrix-tile-size=2 %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,UNROLLED
; RUN: matrixopt -passes=lower-matrix-intrinsics -fuse-matrix-tile-size=2 -fuse-matrix-use-loops %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,LOOPS
; RUN: matrixopt -passes=lower-matrix-intrinsics -fuse-matrix=false %s | FileCheck %s --check-prefixes=CHECK,WHOLE

target triple = "x86_64-unknown-linux-gnu"

; The loops' sums start from -0.0, which changes no first product.
define void @even(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @even(
; UNROLLED-NOT: {{br |<6 x double>}}
; UNROLLED: store <2 x double>
; UNROLLED: load <2 x double>
; UNROLLED-COUNT-16: store <2 x double>
; UNROLLED-NOT: {{br |<6 x double>}}

; LOOPS: {{^}}rows:
; LOOPS: {{^}}cols:
; LOOPS: {{^}}inner:
; LOOPS: phi <2 x double> [ splat (double -0.000000e+00),
; LOOPS: br i1 {{.*}}label %inner
; LOOPS-COUNT-2: store <2 x double>
; LOOPS: br i1 {{.*}}label %cols,
; LOOPS: br i1 {{.*}}label %rows,
; LOOPS-NOT: store

; WHOLE-COUNT-12: load <6 x double>
; WHOLE-NOT: = load
; WHOLE-COUNT-6: store <6 x double>
; CHECK: ret void
  %a = load <36 x double>, ptr %A, align 8
  %b = load <36 x double>, ptr %B, align 8
  %c = call <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(<36 x double> %a, <36 x double> %b, i32 6, i32 6, i32 6)
  store <36 x double> %c, ptr %C, align 8
  ret void
}

; The fifth row is a tile of its own, and the fifth step of the sum follows the inner loop.
define void @ragged(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @ragged(
; UNROLLED: store <2 x double>
; UNROLLED: store {{double|<1 x double>}}
; LOOPS: br i1 {{.*}}label %inner
; LOOPS: fmul <2 x double>
; LOOPS: store <2 x double>
; LOOPS: store {{double|<1 x double>}}
; WHOLE-COUNT-5: store <5 x double>
; CHECK: ret void
  %a = load <25 x double>, ptr %A, align 8
  %b = load <25 x double>, ptr %B, align 8
  %c = call <25 x double> @llvm.matrix.multiply.v25f64.v25f64.v25f64(<25 x double> %a, <25 x double> %b, i32 5, i32 5, i32 5)
  store <25 x double> %c, ptr %C, align 8
  ret void
}

define void @store_under_a_condition(ptr noalias %A, ptr noalias %B, ptr noalias %C, i1 %wanted) {
; CHECK-LABEL: @store_under_a_condition(
; CHECK-NOT: store <
; CHECK: br i1 %wanted
; CHECK: store <
entry:
  %a = load <36 x double>, ptr %A, align 8
  %b = load <36 x double>, ptr %B, align 8
  %c = call <36 x double> @llvm.matrix.multiply.v36f64.v36f64.v36f64(<36 x double> %a, <36 x double> %b, i32 6, i32 6, i32 6)
  br i1 %wanted, label %then, label %exit
then:
  store <36 x double> %c, ptr %C, align 8
  br label %exit
exit:
  ret void
}
