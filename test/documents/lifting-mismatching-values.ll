; The cases of lifting-mismatching.ll on constants. In each lane the tens come from A and the units from B.
; RUN: matrixopt -passes=lower-matrix-intrinsics,instcombine %s | FileCheck %s --check-prefixes=CHECK,KEPT
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=matrix-tuned,instcombine %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,KEPT
; RUN: matrixopt -matrix-shape-conflict=first-operand -passes=lower-matrix-intrinsics,instcombine %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,FIRST

@a = constant <6 x double> <double 10.0, double 20.0, double 30.0, double 40.0, double 50.0, double 60.0>
@b = constant <6 x double> <double 1.0, double 2.0, double 3.0, double 4.0, double 5.0, double 6.0>

define <6 x double> @mismatching_1() {
; CHECK-LABEL: @mismatching_1(
; KEPT-NEXT:  ret <6 x double> <double 1.100000e+01, double 2.400000e+01, double 3.200000e+01, double 4.500000e+01, double 5.300000e+01, double 6.600000e+01>
; FIRST-NEXT: ret <6 x double> <double 1.100000e+01, double 2.200000e+01, double 3.300000e+01, double 4.400000e+01, double 5.500000e+01, double 6.600000e+01>
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> <double 10.0, double 20.0, double 30.0, double 40.0, double 50.0, double 60.0>, i32 1, i32 6)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> <double 1.0, double 2.0, double 3.0, double 4.0, double 5.0, double 6.0>, i32 3, i32 2)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <6 x double> @mismatching_1_loaded() {
; CHECK-LABEL: @mismatching_1_loaded(
; KEPT-NEXT:  ret <6 x double> <double 1.100000e+01, double 2.400000e+01, double 3.200000e+01, double 4.500000e+01, double 5.300000e+01, double 6.600000e+01>
; FIRST-NEXT: ret <6 x double> <double 1.100000e+01, double 2.200000e+01, double 3.300000e+01, double 4.400000e+01, double 5.500000e+01, double 6.600000e+01>
  %a = load <6 x double>, ptr @a
  %b = load <6 x double>, ptr @b
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 1, i32 6)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <6 x double> @mismatching_2() {
; CHECK-LABEL: @mismatching_2(
; KEPT-NEXT:  ret <6 x double> <double 1.100000e+01, double 4.200000e+01, double 2.300000e+01, double 5.400000e+01, double 3.500000e+01, double 6.600000e+01>
; FIRST-NEXT: ret <6 x double> <double 1.100000e+01, double 4.400000e+01, double 2.200000e+01, double 5.500000e+01, double 3.300000e+01, double 6.600000e+01>
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> <double 10.0, double 20.0, double 30.0, double 40.0, double 50.0, double 60.0>, i32 3, i32 2)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> <double 1.0, double 2.0, double 3.0, double 4.0, double 5.0, double 6.0>, i32 6, i32 1)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <6 x double> @mismatching_2_loaded() {
; CHECK-LABEL: @mismatching_2_loaded(
; KEPT-NEXT:  ret <6 x double> <double 1.100000e+01, double 4.200000e+01, double 2.300000e+01, double 5.400000e+01, double 3.500000e+01, double 6.600000e+01>
; FIRST-NEXT: ret <6 x double> <double 1.100000e+01, double 4.400000e+01, double 2.200000e+01, double 5.500000e+01, double 3.300000e+01, double 6.600000e+01>
  %a = load <6 x double>, ptr @a
  %b = load <6 x double>, ptr @b
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 6, i32 1)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}
