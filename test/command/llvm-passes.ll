; Passes run in the order given: the transposes cancel only if sroa has run first.
; RUN: matrixopt -passes=sroa,matrix-transposes %s | FileCheck %s --check-prefix=CANCELLED
; RUN: matrixopt -sroa -matrix-transposes %s | FileCheck %s --check-prefix=CANCELLED
; RUN: matrixopt -passes=matrix-transposes,sroa %s | FileCheck %s --check-prefix=KEPT

; -O promotes before it lowers. A default<On> lowers only with -enable-matrix, as in opt.
; RUN: matrixopt -O2 -passes=matrix-transposes %s | FileCheck %s --check-prefix=CANCELLED
; RUN: matrixopt -passes='default<O2>' -enable-matrix %s | FileCheck %s --check-prefix=CANCELLED
; RUN: matrixopt -passes='default<O2>' %s | FileCheck %s --check-prefix=KEPT

; RUN: matrixopt -passes=sroa,lower-matrix-intrinsics -print-after-all -time-passes -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=STEPS

; CANCELLED-LABEL: @twice(
; CANCELLED-NEXT: ret <6 x float> %a

; KEPT-LABEL: @twice(
; KEPT-NEXT: call <6 x float> @llvm.matrix.transpose
; KEPT-NEXT: call <6 x float> @llvm.matrix.transpose

; STEPS: IR Dump After sroa on [module]
; STEPS: call <6 x float> @llvm.matrix.transpose
; STEPS: IR Dump After matrix-transposes on twice
; STEPS: ret <6 x float> %a
; STEPS: IR Dump After matrix-lower on twice
; STEPS: Pass execution timing report
; STEPS-DAG: % sroa
; STEPS-DAG: % matrix-lower
; STEPS: 100.0% Total

define <6 x float> @twice(<6 x float> %a) {
  %slot = alloca <6 x float>
  %t = call <6 x float> @llvm.matrix.transpose(<6 x float> %a, i32 2, i32 3)
  store <6 x float> %t, ptr %slot
  %again = load <6 x float>, ptr %slot
  %r = call <6 x float> @llvm.matrix.transpose(<6 x float> %again, i32 3, i32 2)
  ret <6 x float> %r
}
